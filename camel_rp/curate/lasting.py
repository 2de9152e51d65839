"""What the checks of `generate` found. A curation that does not name such a check leaves its marks standing."""

from collections.abc import Iterable

from camel_rp.checks import judge
from camel_rp.core.marks import Mark
from camel_rp.store.marks import CHECKED, STALE, SURPLUS, UNCHECKED, marks_named
from camel_rp.store.reader import RunReader


class LastingMarks:
    def __init__(self, reader: RunReader, run_again: Iterable[str]) -> None:
        checked = reader.meta(CHECKED) or {}
        replaced = {judge.NAME, *run_again}
        self.names = [name for name in checked.get("marks", ()) if name not in replaced]
        self.min_score: float | None = checked.get("min_score")
        self.keep_unscored = bool(checked.get("keep_unscored"))
        standing = {*self.names, SURPLUS.name, *([UNCHECKED.name, STALE.name] if self.names else [])}
        self._marks = marks_named(reader, standing.__contains__) if checked else {}
        judged = marks_named(reader, judge.NAME.__eq__) if self.min_score else {}
        self.judged_bad = {conversation for conversation, [mark] in judged.items() if mark.rejects}
        """The attempt that mends one of these resembles it, and must not be taken for its copy."""

    def of(self, conversation: str) -> list[Mark]:
        return self._marks.get(conversation, [])
