"""The steps that a fork begins with."""

from collections.abc import Sequence
from dataclasses import replace

from camel_rp.core.backend import Reply
from camel_rp.core.drafts import SENT_BACK
from camel_rp.core.errors import UsageError
from camel_rp.core.journal import EDITED, OFFERED, ORIGIN, OUTLINE, RESTORED, Step
from camel_rp.core.records import Record
from camel_rp.core.replies.reading import Reading
from camel_rp.flows.base import Flow
from camel_rp.text.strings import storable


def live_steps(steps: Sequence[Step], at: int | None) -> tuple[list[Step], int]:
    """The steps that are not superseded, and `at`, which must be one of them and defaults to the last."""
    live = [step for step in steps if not step.superseded]
    if at is not None and not 0 <= at <= len(live):
        raise UsageError(f"The conversation has steps 1 to {len(live)}, so there is no step {at}. --trace shows them.")
    return live, len(live) if at is None else at


def inheritance(live: list[Step], at: int, record: Record | None, reopen_from: int) -> list[Step]:
    """Messages and notes are restored. Other steps are offered: reused only if the fork makes the same request."""
    unpicked = {step.result["chosen"] for step in live[at:] if step.kind == "pick"} - {at}
    # Failed attempts at the end must not be offered, or the fork would fail in the same way.
    has_failed = bool(record and not record.completed and reopen_from and at == len(live))
    steps = []
    for step in live[:at]:
        is_closing = 0 < reopen_from <= step.number
        if step.number in unpicked or (is_closing and not has_failed):
            steps.append(replace(step, inherited=OFFERED, role="", note=""))
        else:
            steps.append(replace(step, inherited=RESTORED if step.role or step.note or is_closing else OFFERED))
    return steps


def edited(live: list[Step], at: int, text: str, flow: Flow) -> Step:
    """Step `at`, with other words."""
    if not at or live[at - 1].kind not in ("call", "say", "tool", "human"):
        raise UsageError(f"Nothing was said at step {at}, so it cannot be edited. --trace shows the steps.")
    if not (text := storable(text.strip())):
        raise UsageError("The edit is empty. Give the text that is to stand at that step.")
    step = replace(live[at - 1], inherited="", request=live[at - 1].request | {EDITED: True})
    if step.kind == "tool":
        return replace(step, reading=Reading(text), result=step.result | {"error": False})
    if step.kind == "human":
        return replace(step, inherited=OFFERED, result=text)
    request = {name: value for name, value in step.request.items() if name in (EDITED, ORIGIN, OUTLINE)}
    said = Step(at, "say", step.agent, "", request, started=step.started)
    if (was := step.reply) and was.tool_calls and not (step.reading and step.reading.fault):
        # Keep its tool calls and handoffs, and the fields that the provider wants echoed.
        reply = Reply(text, reasoning=was.reasoning, cost=0, tool_calls=was.tool_calls, echo=was.echo)
        return replace(said, model=step.model, reply=reply, reading=Reading(text), role="assistant")
    # A rejected or unpicked reply has no role or note, so it borrows those of the agent's nearest kept reply.
    nearest = sorted(live, key=lambda other: (other.number < at, abs(other.number - at)))
    place = next((other for other in nearest if other.agent == step.agent and (other.role or other.note)), None)
    role = place.role if place else step.agent * (step.agent in ("user", "assistant"))
    heard = [other for other in live[: at - 1] if other.role or (other.reading and other.reading.detail == SENT_BACK)]
    if role == "user" and heard and not heard[-1].role:
        raise UsageError(
            f"Step {at} sent the answer of step {heard[-1].number} back, so no message can stand there. Edit that"
            " answer, or the message after the next one. --trace shows the steps."
        )
    reading = flow.as_said(text, role) if role else Reading(text)
    if reading.done or not (role or place):
        if step.kind != "call":
            raise UsageError(f"To end the conversation there, fork at step {at - 1} with a lower --max-turns.")
        ending = reading if reading.done else None  # Marked as read, so that no guard rejects the ending as too early.
        return replace(step, inherited=OFFERED, reply=Reply(text, cost=0), reading=ending, role="", note="")
    return replace(said, reading=reading, role=role, note=place.note if place else "")
