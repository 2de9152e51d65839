"""Preference pairs: a kept turn of the assistant against each reply that lost to it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from camel_rp.core.backend import CONTEXT_LIMIT
from camel_rp.core.drafts import REVIEW, SENT_BACK
from camel_rp.core.journal import Step
from camel_rp.core.replies.reading import Reading
from camel_rp.export.dialogue import Dialogue
from camel_rp.export.messages import RowMessage

_CRITICS = ("model", "human")
# The model may have been right to refuse, and a pair would then teach it to make something up.
_NO_WORSE = (CONTEXT_LIMIT, "refusal")


@dataclass(frozen=True, slots=True)
class Pair:
    prompt: list[RowMessage]
    chosen: list[RowMessage]
    rejected: list[RowMessage]


def pairs(dialogue: Dialogue) -> Iterator[Pair]:
    passed_over = _passed_over(dialogue.steps)
    for message in dialogue.record.messages:
        kept = dialogue.steps[message.step]
        losers = [*_repaired(kept, dialogue.steps), *passed_over[kept.number]]
        if not dialogue.is_own(message) or message.tool_calls or not losers or not dialogue.words(kept):
            continue
        prompt = dialogue.before(kept.number)
        if prompt[-1].role == "assistant":
            continue
        seen = {"", dialogue.words(kept)}
        for loser in losers:
            if not loser.message.tool_calls and (words := dialogue.words(loser)) not in seen:
                seen.add(words)
                yield Pair(prompt, [dialogue.answer(kept)], [dialogue.answer(loser)])


def _passed_over(steps: Mapping[int, Step]) -> defaultdict[int, list[Step]]:
    """The candidates that lost, by the step that was picked. A fallback pick says nothing about quality."""
    found = defaultdict(list)
    for step in steps.values():
        if step.kind == "pick" and isinstance(pick := step.result, dict) and pick.get("by") in _CRITICS:
            found[pick["chosen"]] = [steps[number] for number in pick["rejected"] if number in steps]
    return found


def _was_read_and_rejected(reading: Reading) -> bool:
    """Whether the reviewer or the AI user rejected it. Their call then lies between the two attempts."""
    return reading.fault == REVIEW or reading.detail == SENT_BACK


def _repaired(kept: Step, steps: Mapping[int, Step]) -> list[Step]:
    attempts = []
    number, was_reviewed = kept.number - 1, False
    while (step := steps.get(number)) and step.reading and not step.role:
        if step.agent != kept.agent:
            was_reviewed = True
        elif not step.reading.fault or (was_reviewed and not _was_read_and_rejected(step.reading)):
            break
        else:
            attempts.append(step)
            was_reviewed = False
        number -= 1
    return [step for step in reversed(attempts) if step.reading and step.reading.fault not in _NO_WORSE]
