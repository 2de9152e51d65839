"""A conversation's steps, grouped under what they led to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from camel_rp.core.journal import Step


@dataclass
class StepGroup:
    kind: str
    """`message`, `note`, `effect` or `done`; or, with no step of its own, `unused` or `superseded`."""
    main: int | None = None
    steps: list[int] = field(default_factory=list)
    """Positions in the conversation's steps, since a reopening uses a number twice."""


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
            last.steps += waiting
        elif kind := "done" if step is closing else _kind(step):
            groups.append(last := StepGroup(kind, place, waiting))
        else:
            continue
        waiting = []
    return [*groups, StepGroup("unused", None, waiting)] if waiting else groups


def _kind(step: Step) -> str:
    return "message" if step.role else "note" if step.note else "effect" if step.kind == "step" else ""


def _follows(step: Step, main: Step) -> bool:
    """A tool's result comes after the reply that called it, and a critic's pick after the reply that it chose."""
    return step.role == "tool" or (step.kind == "pick" and step.result.get("chosen") == main.number)


def _closing(steps: Sequence[Step]) -> Step | None:
    live = [step for step in steps if not step.superseded]
    passed_over = {number for step in live if step.kind == "pick" for number in step.result.get("rejected", ())}
    done = [step for step in live if step.reading and step.reading.done and not step.reading.fault and not step.role]
    return done[-1] if done and done[-1].number not in passed_over else None
