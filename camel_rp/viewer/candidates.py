"""A critic sees its candidates shuffled, and its reason cites them by those numbers."""

from collections.abc import Sequence

from camel_rp.core.journal import Step
from camel_rp.flows.stored import as_numbered


def candidate_numbers(steps: Sequence[Step]) -> dict[int, int]:
    """The number under which the critic saw each candidate, by its step."""
    numbers: dict[int, int] = {}
    answer = ""
    for step in (step for step in steps if not step.superseded):
        if step.kind == "pick":
            shown = as_numbered(step.result, answer)
            numbers |= {candidate: number for number, candidate in enumerate(shown, 1)}
        answer = str(step.result) if step.kind == "human" else step.text
    return numbers
