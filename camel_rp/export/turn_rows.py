"""The formats with a row for each turn: one to learn from, one with a label, or one to answer."""

from collections.abc import Iterator, Sequence

from camel_rp.checks.columns import items
from camel_rp.core.backend import Json
from camel_rp.core.records import Record
from camel_rp.export.chat import completion, prompt, tools_column
from camel_rp.export.dialogue import Dialogue
from camel_rp.export.messages import RowMessage
from camel_rp.export.pairs import pairs
from camel_rp.store.rows import dumps

# TRL gives a column of one of these names a meaning of its own.
_RESERVED = frozenset(
    {"prompt", "prompts", "completion", "completions", "completion_ids", "messages", "chosen", "rejected", "label"}
    | {"tools", "image", "images", "chat_template_kwargs", "environment", "environments"}
)


def targets(dialogue: Dialogue) -> Iterator[Json]:
    """A call is a row of its own, so that no tool's result is trained on."""
    for place, answer in _answers(dialogue.turns):
        if not answer.is_masked:
            yield _row(dialogue, dialogue.turns[:place], answer)


def kto(dialogue: Dialogue) -> Iterator[Json]:
    flawed = {message.step for message in dialogue.record.messages if message.flaw}
    for place, answer in _answers(dialogue.turns):
        # Of a call that only led up to a flawed answer, neither label is known.
        if not answer.is_masked or answer.step in flawed:
            yield _row(dialogue, dialogue.turns[:place], answer, label=not answer.is_masked)
    for pair in pairs(dialogue):
        yield _row(dialogue, pair.prompt, pair.rejected[0], label=False)


def kto_of_failure(dialogue: Dialogue, bad_turn: int | None) -> Iterator[Json]:
    """A bad example, from the answer that a check blamed or the only one. None after a call, which may be at fault."""
    endings = [message.step for message in dialogue.record.messages if message.ends_turn]
    blamed = endings[bad_turn - 1 : bad_turn] if bad_turn else endings * (len(endings) == 1)
    for place, answer in _answers(dialogue.turns):
        if answer.step in blamed and dialogue.turns[place - 1].role != "tool":
            yield _row(dialogue, dialogue.turns[:place], answer, label=False)


def prompts(dialogue: Dialogue, *, per_turn: bool) -> Iterator[Json]:
    record, turns = dialogue.record, dialogue.turns
    places = [place for place, _ in _answers(turns) if turns[place - 1].role == "user"]
    ours: Json = {"id": record.id, "task": record.task, "metadata": dumps(record.metadata)}
    ours |= tools_column(dialogue.tools) | needs_column(record)
    # As text, so that a column has one type.
    cells = {name: cell if isinstance(cell, str) else dumps(cell) for name, cell in _filled(record.metadata)}
    for place in places if per_turn else places[-1:]:
        yield {"prompt": prompt(dialogue.system, turns[:place]), **cells, **ours}


def needs_column(record: Record) -> Json:
    """The `needs` column: the needs that were judged, or else the brief's or the task's own."""
    needs = [verdict.need for verdict in record.need_verdicts] or record.needs or items(record.metadata.get("needs"))
    return {"needs": list(map(str, needs))} if needs else {}


def _filled(columns: Json) -> Iterator[tuple[str, object]]:
    return ((name, cell) for name, cell in columns.items() if cell is not None and name not in (*_RESERVED, "needs"))


def _answers(turns: Sequence[RowMessage]) -> Iterator[tuple[int, RowMessage]]:
    """The assistant's answers with their indexes. A greeting, and filler between two turns, are skipped."""
    is_asked = False
    for place, turn in enumerate(turns):
        is_asked = is_asked or turn.role == "user"
        if is_asked and turn.role == "assistant" and turn.step and (turn.content.strip() or turn.calls):
            yield place, turn


def _row(dialogue: Dialogue, before: Sequence[RowMessage], answer: RowMessage, **more: bool) -> Json:
    sides = {"prompt": prompt(dialogue.system, before), "completion": completion([answer])}
    return sides | more | tools_column(dialogue.tools)
