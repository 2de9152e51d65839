"""The marks of one curation, from the first filter to the judge."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Sequence

from camel_rp.checks import Check
from camel_rp.checks.judge import held_to
from camel_rp.checks.plain import plain
from camel_rp.core.records import Record
from camel_rp.curate.judging import NOT_JUDGED, mark_in
from camel_rp.curate.profile import Spread
from camel_rp.curate.report import Scores
from camel_rp.store.marks import Mark, Marked, kept_by_hand
from camel_rp.store.reader import BY_HAND, RunReader

_REJECTED_BY_HAND = Mark(BY_HAND, True, None, "A person rejected it.")
_LONGEST_EXAMPLE = 200


class Marking:
    def __init__(self, reader: RunReader) -> None:
        self._reader, self._by_hand = reader, kept_by_hand(reader)
        self.conversations: list[Marked] = []
        self.passed: dict[str, str] = {}
        """The edition of each conversation that the free checks keep, by its id."""
        self.forks: set[str] = set()
        self.failed = 0
        """How many calls of the judge failed. They are made again next time."""
        self._scores: dict[str, Mark] | None = None

    async def check(self, checks: Sequence[Check], copies: Check | None) -> None:
        """Each conversation gets the mark of the first check that objects."""
        for record in self._reader.records():
            # Look for copies last, so that nothing is dropped as a copy of a conversation that is itself left out.
            last = [copies] if copies and self._by_hand.get(record.id) is not False else []
            marked = Marked.of(record, await _first_mark(record, [*checks, *last]))
            self.conversations.append(marked)
            if not self._rejection(marked):
                self.passed[record.id] = plain(record).edition
            if record.is_replay:
                self.forks.add(record.id)
            await asyncio.sleep(0)  # So that Ctrl-C need not wait for a large run.

    def score(self, findings: Iterable[tuple[str, Record]], min_score: float | None) -> None:
        found = {edition: (mark_in(finding), bool(finding.error)) for edition, finding in findings}
        results = {name: found.get(edition, (NOT_JUDGED, False)) for name, edition in self.passed.items()}
        self._scores = {name: held_to(min_score, mark) for name, (mark, _) in results.items()}
        self.failed = sum(has_failed for _, has_failed in results.values())
        for each in self.conversations:
            if each.id in self._scores:
                each.marks.append(self._scores[each.id])

    def kept(self) -> set[str]:
        return {each.id for each in self.conversations if not self._rejection(each)}

    def rejected(self) -> tuple[dict[str, int], dict[str, str]]:
        """The count and an example, by the name of the mark."""
        counts: Counter[str] = Counter()
        examples: dict[str, str] = {}
        for each in self.conversations:
            if mark := self._rejection(each):
                counts[mark.name] += 1
                examples.setdefault(mark.name, f"{each.id}: {' '.join(mark.reason[:_LONGEST_EXAMPLE].split())}")
        return dict(counts.most_common()), examples

    def scores(self) -> Scores | None:
        if self._scores is None:
            return None
        values = [mark.score for mark in self._scores.values() if mark.score is not None]
        return Scores(len(values), len(self._scores) - len(values), Spread.of(values))

    def _rejection(self, conversation: Marked) -> Mark | None:
        if conversation.id in self._by_hand:
            return None if self._by_hand[conversation.id] else _REJECTED_BY_HAND
        return next((mark for mark in conversation.marks if mark.rejects), None)


async def _first_mark(record: Record, checks: Sequence[Check]) -> list[Mark]:
    for check in checks:
        if mark := await check(record):
            return [mark]
    return []
