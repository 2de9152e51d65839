"""What the checks made of one conversation, and of the whole run."""

from dataclasses import asdict

from camel_rp.core.backend import Json
from camel_rp.core.marks import FLAWED, NEED, Mark, need_verdicts
from camel_rp.core.records import Record
from camel_rp.evaluation.result import Result
from camel_rp.runner.progress import percent
from camel_rp.store import browse
from camel_rp.store.marks import STALE, UNCHECKED, key_of_checks
from camel_rp.store.reader import RunReader
from camel_rp.viewer.web.report import report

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
    if not key_of_checks(reader) and used.get("conversations_curated") != reader.totals().sum("stop_reason"):
        return []
    own = used.get("keep_if", [])
    chosen = [name for option, name in _CHECKS_BY_OPTION.items() if used.get(option)]
    return chosen + [f"keep_if:{name}" for name in own if own.count(name) == 1]


def outcome(reader: RunReader, result: Result | None = None) -> Json:
    """What is kept and rejected. It reads a row for each conversation, so it is served apart from the overview."""
    result = result or Result.of(reader)
    tally, rejections = result.tally, result.tally.rejected
    return asdict(tally) | {
        "pass_rate_in_words": None if tally.pass_rate is None else percent(tally.pass_rate),
        "report": report(result.evaluation) if result.evaluation else None,
        "repaired": browse.count_repaired(reader),
        "groups": [{"label": name, "count": n, "filter": {"group": name}} for name, n in browse.groups(reader).items()],
        "rejections": [{"label": name, "count": n, "filter": {"rejected_by": name}} for name, n in rejections.items()],
    }
