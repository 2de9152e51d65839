"""What the checks made of one conversation, and of the whole run."""

from contextlib import suppress

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.marks import FLAWED, NEED, Mark, need_verdicts
from camel_rp.core.records import Record
from camel_rp.runner.checking import side_run
from camel_rp.store import browse
from camel_rp.store.marks import STALE, SURPLUS, TALLY, UNCHECKED
from camel_rp.store.reader import RunReader
from camel_rp.store.schema import SIDE_RUNS
from camel_rp.store.totals import Status

_CHECKS_BY_OPTION = {"answer_column": "answer", "calls_column": "calls", "run_code": "code"}


def verdicts(reader: RunReader, record: Record | None) -> list[Json]:
    """A conversation's verdicts, with those that reject first."""
    if not record:
        return []
    marks = [mark for mark in reader.marks(record.id) if not mark.name.startswith(NEED)]
    names = {mark.name for mark in marks}
    if record.completed and not record.is_replay and names.isdisjoint([STALE.name, UNCHECKED.name, FLAWED]):
        marks += [Mark(name, False, None, "") for name in _checks_of_everyone(reader) if name not in names]
    marks.sort(key=lambda mark: not mark.rejects)
    return [mark._asdict() | {"bad_turn": mark.bad_turn, "unscored": mark.is_unscored} for mark in marks]


def needs(reader: RunReader, record: Record | None) -> list[Json]:
    """A conversation's needs, each with its verdict once it has one."""
    if not record:
        return []
    return [each._asdict() for each in need_verdicts(reader.marks(record.id))] or [{"need": n} for n in record.needs]


def _checks_of_everyone(reader: RunReader) -> list[str]:
    """The checks that have seen every conversation. A pass leaves no mark, so only theirs can be inferred."""
    used = reader.meta("curation") or {}
    if not reader.meta(TALLY) and used.get("conversations_curated") != reader.totals().sum("stop_reason"):
        return []
    own = used.get("keep_if", [])
    chosen = [name for option, name in _CHECKS_BY_OPTION.items() if used.get(option)]
    return chosen + [f"keep_if:{name}" for name in own if own.count(name) == 1]


def outcome(reader: RunReader) -> Json:
    """What is kept and rejected. It reads a row for each conversation, so it is served apart from the overview."""
    # Not `reader.status()`: it tries the folder's lock, which the overview may be trying at the same moment.
    status, tally = Status.of(reader.totals()), (reader.meta(TALLY) or {}).get("tally", {})
    kept, rejections = browse.count_kept(reader), browse.rejections(reader)
    unchecked, surplus = rejections.pop(UNCHECKED.name, 0), rejections.pop(SURPLUS.name, 0)
    judging = None
    with suppress(UsageError):  # A judge's run may be just beginning.
        judging = side_run.cost((reader.folder / SIDE_RUNS).glob("judge-*"))
    cost = None if status.cost is None or judging is None else status.cost + judging
    tokens = status.usage.prompt_tokens + status.usage.completion_tokens + tally.get("judge_tokens", 0)
    return {
        "kept": kept,
        "target": tally.get("target"),
        "unchecked": unchecked,
        "surplus": surplus,
        "cost_per_kept": cost / kept if kept and cost is not None else None,
        "tokens_per_kept": tokens / kept if kept else None,
        "groups": [{"label": name, "count": n, "filter": {"group": name}} for name, n in browse.groups(reader).items()],
        "rejections": [{"label": name, "count": n, "filter": {"rejected_by": name}} for name, n in rejections.items()],
    }
