"""What an export does about answers that are context, and no training target."""

from collections.abc import Callable
from dataclasses import replace

from camel_rp.core.given import IMPORTED
from camel_rp.core.marks import CONTAMINATED
from camel_rp.core.records import Message, Record
from camel_rp.export.options import ExportOptions
from camel_rp.flows.stored import revisions_in
from camel_rp.runner.checking.in_force import InForce
from camel_rp.store.reader import RunReader


def has_a_row_a_turn(options: ExportOptions) -> bool:
    return options["per_turn"] or options["format"] in ("kto", "prompts")


class Reach:
    """How far into a flawed conversation the rows of one run go."""

    def __init__(self, reader: RunReader, options: ExportOptions) -> None:
        self.can_mask = has_a_row_a_turn(options) or options["format"] == "openai"
        checks, filters = set(InForce.of(reader).marks) - {"tests"}, reader.meta("curation") or {}
        self.is_checked = bool(checks or filters.get("max_turns") or filters.get("max_chars"))
        """Whether the run has checks. They read no further than the first flaw, so what follows is unchecked."""
        self._takes_the_flaw = options["format"] == "kto" and CONTAMINATED not in checks
        """A bad example need pass no check, but it must not show a benchmark's text."""

    def of(self, record: Record) -> Record:
        """The part of a record that rows may use. It is the same object if nothing is cut."""
        if not record.flaw or (self.can_mask and not self.is_checked):
            return record
        if not self._takes_the_flaw:
            return record.before_flaw()
        end = next(count for count, message in enumerate(record.messages, 1) if message.flaw)
        return record if end == len(record.messages) else record.model_copy(update={"messages": record.messages[:end]})


def masked_steps(record: Record) -> set[int]:
    """The steps not to train on: a flawed answer and the calls of its turn or, in an import, just what is marked."""
    if record.flow == IMPORTED:
        return {message.step for message in record.messages if message.flaw}
    turns: list[list[Message]] = [[]]
    for message in record.messages:
        turns[-1].append(message)
        if message.ends_turn:
            turns.append([])
    return {each.step for turn in turns if any(each.flaw for each in turn) for each in turn if each.role == "assistant"}


def with_revisions_settled(record: Record, is_own: Callable[[Message], bool], *, can_mask: bool) -> Record:
    """The speaker's work that was later changed is masked, or else left out with the talk about it.

    It is no flaw of the record, since the checks must read the finished project.
    """
    if not (outdated := {work: talk for work, talk in revisions_in(record).items() if is_own(work)}):
        return record
    if can_mask:
        messages = [replace(each, flaw="rewritten") if each in outdated else each for each in record.messages]
    else:
        left_out = set(outdated).union(*outdated.values())
        messages = [each for each in record.messages if each not in left_out]
    return record.model_copy(update={"messages": messages})
