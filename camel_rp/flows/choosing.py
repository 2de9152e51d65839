"""From what a user names as the flow (an object, a name or a function) to a `Flow`."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Task
from camel_rp.core.settings.options import declared
from camel_rp.flows import registry
from camel_rp.flows.base import Flow
from camel_rp.flows.options import GuardOptions
from camel_rp.flows.own_code import code_name, import_code
from camel_rp.flows.turns import any_agent

FlowFunction = Callable[[Chat, Task], Awaitable[str | None]]
FlowLike = Flow | FlowFunction | str


class OwnFlow(Flow):
    """A user's own async function of a chat and a task."""

    option_type = GuardOptions
    parsers: ClassVar = {"guards": any_agent.load}

    def __init__(self, function: FlowFunction, **options: Any) -> None:
        super().__init__(**options)
        self._function = function

    def changed(self, **options: Any) -> Self:
        return type(self)(self._function, **self.given | options)

    @property
    def name(self) -> str:
        return code_name(self._function)

    async def __call__(self, chat: Chat, task: Task) -> str:
        reason: object = await self._function(chat, task)
        if reason is False:
            raise UsageError(
                f"The flow {self.name} returned False. Return a stop reason as text, such as 'weak', or None for"
                " task_done. curate --stop-reason then chooses among them."
            )
        return str(reason or "task_done")

    def guards_of_every_turn(self) -> Sequence[Any]:
        return tuple(self.options["guards"])

    def described_defaults(self) -> Json:
        return {"guards": []}

    def seats(self) -> list[str]:
        return []


def as_flow(flow: Any, options: Mapping[str, Any]) -> Flow:
    """The flow, given those options that it declares. `--extend` turns a role play into the `extend` flow."""
    chosen = _with_options(flow, options)
    if chosen.options.get("extend") and not chosen.takes_runs:
        return registry.built_in(registry.GOES_ON)(**chosen.given)
    return chosen


def _with_options(flow: Any, options: Mapping[str, Any]) -> Flow:
    if isinstance(flow, str):
        flow = named(flow or registry.implied_by(options) or registry.DEFAULT)
        if isinstance(flow, type) and issubclass(flow, Flow):
            return flow(**_own(flow.option_type, options))
    if isinstance(flow, Flow):
        return flow.changed(**_own(flow.option_type, options))
    if isinstance(flow, type) or not callable(flow):
        raise UsageError(f"{flow!r} is not a flow. Give one such as RolePlay(), or an async function of (chat, task).")
    return OwnFlow(flow, **_own(OwnFlow.option_type, options))


def named(name: str) -> Any:
    """A built-in flow's class, or whatever `module:name` stands for."""
    if name in registry.BUILT_IN:
        return registry.built_in(name)
    if ":" not in name:
        raise UsageError(f"There is no flow {name!r}. Choose {', '.join(registry.BUILT_IN)}, or module:function.")
    return import_code(name)


def _own(kind: type, options: Mapping[str, Any]) -> Json:
    return {name: options[name] for name in declared(kind) if name in options}
