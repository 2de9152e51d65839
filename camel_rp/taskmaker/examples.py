"""The conversations of a run that new tasks are to be like, in the form in which a model may see them."""

import re
from dataclasses import dataclass
from heapq import nsmallest
from pathlib import Path

from camel_rp.checks import copies
from camel_rp.checks.answers.check import is_for_the_judge
from camel_rp.checks.personal import personal_data
from camel_rp.checks.plain import PlainRecord
from camel_rp.checks.words import word_count
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import BY_HAND, CONTAMINATED
from camel_rp.core.records import Record
from camel_rp.core.requests import digest
from camel_rp.store.marks import NOT_BEST, STALE, SURPLUS, UNCHECKED
from camel_rp.store.reader import RunReader
from camel_rp.taskmaker.originals import Originals

MOST_EXAMPLES = 500
_MESSAGES_SHOWN, _LONGEST_MESSAGE, _MOST_WORDS = 8, 600, 1000
_NO_FAULT_OF_THE_ANSWERS = {
    *(*copies.NAMES, CONTAMINATED, "stop_reason", "turns", "length"),
    *(mark.name for mark in (NOT_BEST, STALE, SURPLUS, UNCHECKED)),
}
_LINK, _DIGIT = re.compile(r"(?:https?://|www\.)[!-~]+"), re.compile(r"\d")


@dataclass(frozen=True)
class Example:
    opening: str
    transcript: str
    failure: str
    message_words: list[int]
    """Of each of the user's messages."""


def read_examples(folder: Path, seed: int, *, failed: bool) -> tuple[list[Example], Originals]:
    """A sample, and the texts that no new task may come close to."""
    originals, reasons = Originals(), dict[str, str]()
    with RunReader(folder) as run:
        for record, _ in run.marked_traces(in_full=False):
            if record.is_replay:
                continue
            if failed:  # A new task must not resemble any task of the evaluation, even one that passed.
                originals.add(record.task, *_asked(record)[:1])
            reason = _failure(record) if failed else ""
            if record.messages and (reason if failed else record.kept):
                reasons[record.id] = reason
        # By hash, so that most of what was bought still serves when the run has grown.
        drawn = nsmallest(MOST_EXAMPLES, reasons, key=lambda conversation: digest(seed, conversation))
        records = list(filter(None, map(run.transcript, drawn)))
    if not records and failed:
        raise UsageError(f"No conversation of {folder} has failed a check. Check it first, or leave out --failed.")
    if not records:
        raise UsageError(f"{folder} has no kept conversation to take as an example. See camel-rp status {folder}.")
    for record in records:
        originals.add(record.task, *_asked(record))
    return [_example(record, reasons[record.id]) for record in records], originals


def _failure(record: Record) -> str:
    """Why its answers failed. Empty unless a check or a person faulted them, or they give no plain result."""
    deciding = [mark for mark in record.marks if mark.name == BY_HAND] or record.marks
    against = [mark for mark in deciding if mark.rejects and (not mark.is_unscored or is_for_the_judge([mark]))]
    reasons = [f"{mark.name}: {mark.reason}" for mark in against if mark.name not in _NO_FAULT_OF_THE_ANSWERS]
    return " ".join(reasons) or (record.flaw and f"An answer was found at fault: {record.flaw}.")


def _dialogue(record: Record) -> list[tuple[str, str]]:
    """Roles and words, also after a flaw. A task that no user says is the first message."""
    said = [(message.role, PlainRecord(record).text_of(message)) for message in record.messages]
    return said if any(role == "user" for role, _ in said) else [("user", record.task), *said]


def _asked(record: Record) -> list[str]:
    return [text for role, text in _dialogue(record) if role == "user"]


def _example(record: Record, failure: str) -> Example:
    asked = _asked(record)
    # The answers matter only where they went wrong.
    shown = [(role, text) for role, text in _dialogue(record) if failure or role == "user"]
    half = _MESSAGES_SHOWN if failure else _MESSAGES_SHOWN // 2
    ends = shown[:half] + shown[half:][-half:]
    transcript = "\n".join(f"<{role}>{_for_a_model(text)}</{role}>" for role, text in ends)
    lengths = [min(max(word_count(text), 1), _MOST_WORDS) for text in asked]
    return Example(_for_a_model(asked[0]), transcript, _for_a_model(failure), lengths)


def _for_a_model(text: str) -> str:
    """The text as a model may see it: shortened, and without personal data, links or digits."""
    for start, end, kind in reversed(personal_data(text)):
        text = f"{text[:start]}[{kind}]{text[end:]}"
    text = _DIGIT.sub("#", _LINK.sub("[link]", text))
    half = _LONGEST_MESSAGE // 2
    return text if len(text) <= _LONGEST_MESSAGE else f"{text[:half]} [...] {text[-half:]}"
