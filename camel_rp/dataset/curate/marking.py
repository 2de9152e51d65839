"""The marks of one curation, from the first filter to the judge."""

from collections import Counter
from collections.abc import Mapping

from camel_rp.dataset.curate.filters import Filters
from camel_rp.dataset.curate.judge import NOT_JUDGED, Score
from camel_rp.dataset.curate.profile import Spread
from camel_rp.dataset.curate.report import Scores
from camel_rp.dataset.curate.sample import Sample
from camel_rp.store.marks import Mark, Marked, kept_by_hand
from camel_rp.store.reader import BY_HAND, RunReader

_REJECTED_BY_HAND = Mark(BY_HAND, True, None, "A person rejected it.")
_LONGEST_EXAMPLE = 200


class Marking:
    def __init__(self, reader: RunReader, filters: Filters) -> None:
        self._by_hand = kept_by_hand(reader)
        self._filtered: list[Marked] = []
        self.passed: dict[str, str] = {}
        """The edition of each conversation that the free filters keep, by its id."""
        self.forks: set[str] = set()
        for sample in map(Sample, reader.records()):
            record = sample.record
            self._filtered.append(Marked.of(record, filters.marks(sample, self._by_hand.get(record.id))))
            if not self._rejection(self._filtered[-1]):
                self.passed[record.id] = sample.edition
            if record.parent:
                self.forks.add(record.id)
        self.conversations = self._filtered
        self._scores: dict[str, Score] | None = None

    def score(self, by_edition: Mapping[str, Score], min_score: float | None) -> None:
        self._scores = scores = {name: by_edition.get(edition, NOT_JUDGED) for name, edition in self.passed.items()}
        self.conversations = [
            each._replace(marks=[*each.marks, scores[each.id].mark(min_score)]) if each.id in scores else each
            for each in self._filtered
        ]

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
        values = [score.value for score in self._scores.values() if score.value is not None]
        return Scores(len(values), len(self._scores) - len(values), Spread.of(values))

    def count_failed(self) -> int:
        return sum(score.failed for score in (self._scores or {}).values())

    def _rejection(self, conversation: Marked) -> Mark | None:
        if conversation.id in self._by_hand:
            return None if self._by_hand[conversation.id] else _REJECTED_BY_HAND
        return next((mark for mark in conversation.marks if mark.rejects), None)
