"""What a role play tells the rest of the program about itself. The dialogue is in `flow`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import ClassVar, Unpack

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import REVIEW
from camel_rp.core.errors import UsageError
from camel_rp.core.journal import Step
from camel_rp.core.reading import Reading
from camel_rp.core.records import Message, Record, Task
from camel_rp.core.role_models import RoleModels
from camel_rp.core.schema_tools import SchemaTool
from camel_rp.flows import registry, toolset
from camel_rp.flows.base import Flow, code_name
from camel_rp.flows.own_code import functions
from camel_rp.flows.roleplay import critic, structured
from camel_rp.flows.roleplay.options import RolePlayOptions
from camel_rp.flows.traits import SYSTEM_TOKENS, Axis, ExportStyle, Grid, Load
from camel_rp.flows.turns.guards import GUARDS, is_async
from camel_rp.flows.turns.protocol import parse, split_input, strip_markers

_INSTRUCTION_TOKENS = 60
_STANDING_FOR_ALL = tuple(map(code_name, GUARDS[:9]))
"""A run stores `all` as the names of the first release's guards, and must still match after more are added."""


class RolePlayBase(Flow):
    options: RolePlayOptions
    option_type = RolePlayOptions
    parsers: ClassVar = {"guards": functions, "tools": toolset.load}
    prompt_folders: ClassVar[tuple[str, ...]] = ("roleplay",)
    variables = frozenset(
        {"original_task", "plan", "dialogue_language", "structured", "take_stock", "grounded"}
        | {"manner_names", "manner_in_words", "enumerates", "is_one_piece", "lacks_material"}
    )
    grid: ClassVar[Grid | None] = Grid((Axis("assistant_roles", "assistant_role"), Axis("user_roles", "user_role")))
    export_style = ExportStyle("pair")

    markers: ClassVar[bool] = True
    """Whether turns are marked `Instruction:` and `Solution:`."""
    length: ClassVar[int | None] = None
    """The number of turns after which the task is done, if that is not for the AI user to say."""

    def __init__(self, **options: Unpack[RolePlayOptions]) -> None:
        super().__init__(**options)
        if options.keys() & {"candidates", "critic_for"} and not self.options["critic"]:
            raise UsageError("Candidates need someone to pick among them. Add --critic model or --critic human.")
        if set(self.options["human"]) - {"user", "assistant"}:
            raise UsageError("Bad human: a person can take the seat 'user' or 'assistant'.")
        if self.options["first_message"] == "task":
            if options.get("specify"):
                raise UsageError("With --first-message task, the task stands word for word. Leave out --specify.")
            self.options["specify"] = False
        known, off = [code_name(guard) for guard in GUARDS], self.options["guards_off"]
        for name in (name for name in off if name not in (*known, "all")):
            raise UsageError(f"Bad guards_off: there is no guard {name!r}; the guards are {', '.join(known)}, or all.")
        are_all_off = "all" in off or set(off) >= set(_STANDING_FOR_ALL)
        self.options["guards_off"] = _STANDING_FOR_ALL if are_all_off else tuple(name for name in known if name in off)
        self.active_guards = [guard for guard in GUARDS if not (are_all_off or code_name(guard) in off)]
        own = functions(self.options["guards"])
        self.active_guards += [guard for guard in own if not is_async(guard)]
        self.async_guards = list(filter(is_async, own))

    def callers(self) -> list[Agent]:
        options = self.options
        needed = {
            "specifier": options["specify"],
            "planner": options["plan"],
            "user": "user" not in options["human"] and not (options["first_message"] == "task" and self.length == 1),
            "assistant": "assistant" not in options["human"],
            "critic": options["critic"] == "model",
            "reviewer": options["review"],
            "summarizer": options["final_answer"],
            "environment": any(isinstance(tool, SchemaTool) and not tool.is_served for tool in options["tools"]),
        }
        return [Agent(name) for name, is_needed in needed.items() if is_needed]

    def seats(self) -> list[str]:
        return ["specifier", "planner", "user", "assistant", "critic", "reviewer", "summarizer", "environment"]

    def readers(self) -> list[str]:
        return ["assistant"]

    def failure_reasons(self) -> list[str]:
        guards = (*GUARDS, *self.options["guards"])
        return list(dict.fromkeys([*super().failure_reasons(), *map(code_name, guards), REVIEW]))

    def suited_to(self, role_models: RoleModels) -> Flow:
        if self.options["extend"] and not self.takes_runs:
            return registry.built_in(registry.GOES_ON)(**self.given)
        if self.options["plan"] is not None:
            return self
        is_opened = self.options["human"] or self.options["first_message"] == "task"
        return self.changed(plan=not is_opened and role_models.model_for(Agent("user")).is_local)

    def with_default_roles(self, task: Task) -> Task:
        assistant, user = task.assistant_role or self.options["assistant"], task.user_role or self.options["user"]
        return replace(task, assistant_role=assistant, user_role=user)

    def check_task(self, task: Task) -> None:
        try:
            toolset.of_task(task)
        except UsageError as error:
            raise UsageError(f"The task {task.text[:60]!r}: {error}") from None

    def last_turn(self, chat: Chat, task: Task) -> int:
        return self.options["max_turns"]

    def seated(self, messages: list[Message]) -> list[Message]:
        """As the two seats see them: each spoken by the `user` or the `assistant`."""
        return messages

    def as_said(self, text: str, role: str) -> Reading:
        parsed = parse(text, role, markers=self.markers)
        return Reading(parsed.text or text, done=parsed.done)

    def describe(self) -> Json:
        # The roles are part of each task, and so of its id. A timeout may change between restarts.
        described = super().describe() | {"tools": toolset.described(self.options["tools"])}
        unsaid = {"assistant", "user", "tool_timeout", *([] if self.takes_runs else ["extend"])}
        return {name: value for name, value in described.items() if name not in unsaid}

    @property
    def most_turns(self) -> int:
        return self.length or self.options["max_turns"]

    def loads(self, reply_tokens: Mapping[str, int]) -> dict[str, Load]:
        if "assistant" not in reply_tokens:
            return super().loads(reply_tokens)
        options, turns, solution = self.options, self.most_turns, reply_tokens["assistant"]
        per_turn = solution + _INSTRUCTION_TOKENS
        history = sum(min(turn, options["window"] or turns) for turn in range(turns)) / turns * per_turn
        picked = [
            seat for seat in ("user", "assistant") if options["critic"] and options["critic_for"] in (seat, "both")
        ]
        draws = dict.fromkeys(picked, options["candidates"])
        calls_read_written = {
            "user": (
                (turns - (options["first_message"] == "task")) * draws.get("user", 1),
                history,
                _INSTRUCTION_TOKENS,
            ),
            "assistant": (
                turns * (draws.get("assistant", 1) + bool(options["tools"])),
                history + _INSTRUCTION_TOKENS,
                solution,
            ),
            "critic": (turns * len(picked), history + options["candidates"] * per_turn, _INSTRUCTION_TOKENS),
            "reviewer": (2 * turns - 1, history + per_turn, _INSTRUCTION_TOKENS),
            "environment": (turns, history / 2, _INSTRUCTION_TOKENS),
            "summarizer": (1, turns * per_turn, 2 * solution),
        }
        shapes = {name: calls_read_written.get(name, (1, 0, 2 * _INSTRUCTION_TOKENS)) for name in reply_tokens}
        return {name: Load(n, n * (SYSTEM_TOKENS + read), n * wrote) for name, (n, read, wrote) in shapes.items()}

    @classmethod
    def without_markers(cls, record: Record, text: str, role: str) -> str:
        is_the_task = role == "user" and text == record.task
        return strip_markers(text, role) if record.instructions_from and not is_the_task else text

    @classmethod
    def input_of(cls, request: str) -> str:
        return split_input(request)[1]

    @classmethod
    def stock_taken(cls, step: Step) -> list[str]:
        return structured.to_do_in(step.reply) if step.agent == "user" else []

    @classmethod
    def as_numbered(cls, pick: Json, answer: str) -> list[int]:
        return critic.as_numbered(pick, answer)
