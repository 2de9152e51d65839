"""A conversation's steps, grouped under what they led to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from camel_rp.core.journal import Step

_REVIEWER = "reviewer"


@dataclass
class StepGroup:
    kind: str
    """`message`, `note`, `effect` or `done`; or, with no step of its own, `unused` or `superseded`."""
    main: int | None = None
    steps: list[int] = field(default_factory=list)
    """Positions in the conversation's steps, since a reopening uses a number twice."""
    turn: int = 1
    """Counted as a check counts its first bad turn."""


def groups_of(steps: Sequence[Step]) -> list[StepGroup]:
    groups: list[StepGroup] = []
    waiting: list[int] = []
    set_aside, closing = StepGroup("superseded"), _closing(steps)
    last: StepGroup | None = None
    for place, step in enumerate(steps):
        if step.superseded:
            groups += [] if set_aside.steps else [set_aside]
            set_aside.steps.append(place)
            continue
        waiting.append(place)
        if last and _follows(step, steps[last.main or 0]):
            (_calling(groups, step, steps) or last).steps += waiting
        elif kind := "done" if step is closing else _kind(step):
            groups.append(last := StepGroup(kind, place, _without_remains(last, waiting, steps, step.agent)))
        else:
            continue
        waiting = []
    if waiting:
        final = steps[waiting[-1]]
        waiting = _without_remains(last, waiting, steps, final.agent if final.reading and final.reading.fault else "")
    return _with_turns([*groups, StepGroup("unused", None, waiting)] if waiting else groups, steps)


def _kind(step: Step) -> str:
    return "message" if step.role else "note" if step.note else "effect" if step.kind == "step" else ""


def _follows(step: Step, main: Step) -> bool:
    """A tool's result comes after the reply that called it, and a critic's pick after the reply that it chose."""
    return step.role == "tool" or (step.kind == "pick" and step.result.get("chosen") == main.number)


def _calling(groups: list[StepGroup], result: Step, steps: Sequence[Step]) -> StepGroup | None:
    """In an imported trace, other agents may have spoken between a call and its result."""
    caller = result.request.get("caller")
    return next((g for g in reversed(groups) if g.kind == "message" and steps[g.main or 0].agent == caller), None)


def _without_remains(last: StepGroup | None, waiting: list[int], steps: Sequence[Step], next_agent: str) -> list[int]:
    """Gives the last group the calls that came after its message: further candidates, and its review."""
    if not last or last.kind not in ("message", "done"):
        return waiting
    agents = {steps[last.main or 0].agent, _REVIEWER} - {next_agent}
    remains = list(takewhile(lambda place: steps[place].kind == "call" and steps[place].agent in agents, waiting))
    last.steps += remains
    return waiting[len(remains) :]


def _closing(steps: Sequence[Step]) -> Step | None:
    live = [step for step in steps if not step.superseded]
    passed_over = {number for step in live if step.kind == "pick" for number in step.result.get("rejected", ())}
    after_the_last_message = takewhile(lambda step: not step.role, reversed(live))
    done = [step for step in after_the_last_message if step.reading and step.reading.done and not step.reading.fault]
    return done[0] if done and done[0].number not in passed_over else None


def _with_turns(groups: list[StepGroup], steps: Sequence[Step]) -> list[StepGroup]:
    turn = 1
    for group in groups:
        group.turn = turn
        said = [steps[place] for place in group.steps if steps[place].role and not steps[place].superseded]
        turn += sum(step.message.ends_turn for step in said)
    return groups
