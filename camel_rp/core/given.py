"""Steps for messages that needed no call: an imported conversation, or the start of one that is extended."""

from dataclasses import dataclass, field

from camel_rp.core.backend import Json, Reply
from camel_rp.core.journal import ORIGIN, Step
from camel_rp.core.replies.reading import Reading

IMPORTED = "imported"
"""In place of a flow's name."""
LONGEST_TASK = 1000
"""Of an opening message, so many characters stand as the task."""
THREAD_COLUMNS = tuple(
    f"{name}{ending}"
    for name in ("conversation", "session", "thread", "chat", "dialogue", "dialog", "conv")
    for ending in ("_id", "id")
)
"""Rows that share a value in one of these are of one conversation."""


@dataclass(slots=True)
class Said:
    role: str
    """`user`, `assistant` or `tool`; or `system`, for such a message after the first."""
    content: str = ""
    speaker: str = ""
    """For a result, the tool."""
    calls: list[Json] = field(default_factory=list)
    """Each has an `id`, a `name`, and `arguments` as text."""
    call_id: str = ""
    """Of the call that a result answers."""
    handoff: str = ""
    has_failed: bool = False
    reasoning: str = ""
    model: str = ""
    started: float = 0
    seconds: float = 0
    flaw: str = ""

    @classmethod
    def of(cls, step: Step) -> "Said":
        message = step.message
        reasoning = step.reply.reasoning if step.reply else ""
        words = (message.role, message.content, message.speaker, message.calls, message.tool_call_id, message.handoff)
        return cls(*words, message.has_failed, reasoning, step.model, step.started, step.seconds, message.flaw)


def given_steps(said: list[Said], origin: Json | None = None, first: int = 1) -> list[Step]:
    """A step for each message. The first also stores `origin`: record fields such as `system_prompts`."""
    steps: list[Step] = []
    calls: dict[str, Json] = {}
    for number, each in enumerate(said, first):
        step = Step(number, "say", each.speaker or each.role, "", {}, each.model)
        step.reading = Reading(each.content, flaw=each.flaw)
        step.role, step.started, step.seconds = each.role, each.started, each.seconds
        if each.calls or each.reasoning:
            step.reply = Reply(each.content, reasoning=each.reasoning, cost=0, tool_calls=each.calls)
        for call in each.calls:
            calls[call["id"]] = {"caller": step.agent, "id": call["id"], "arguments": call["arguments"]}
        if each.role == "tool":
            step.kind, step.request = "tool", dict(calls[each.call_id])
            step.result = {"error": each.has_failed} | ({"handoff": each.handoff} if each.handoff else {})
        steps.append(step)
    if origin is not None:
        steps[0].request[ORIGIN] = origin
    return steps
