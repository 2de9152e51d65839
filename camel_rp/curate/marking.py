"""The marks of one curation, from the first filter to the judge."""

import asyncio
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import islice

from camel_rp.checks.answers.check import is_for_the_judge, settled
from camel_rp.checks.chosen import Checks
from camel_rp.checks.copies import FindCopies
from camel_rp.checks.judge import Assess, Judge
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.marks import BY_HAND, CONTAMINATED, FLAWED, Mark
from camel_rp.curate.best import Best
from camel_rp.curate.lasting import LastingMarks
from camel_rp.curate.profile import Profiler, Spread
from camel_rp.curate.report import Scores
from camel_rp.store.marks import GROUP, NOT_BEST, SURPLUS, Marked, kept_by_hand
from camel_rp.store.reader import RunReader

_REJECTED_BY_HAND = Mark(BY_HAND, True, None, "A person rejected it.")
_LONGEST_EXAMPLE = 200
_AT_ONCE = 32


class Marking:
    def __init__(self, reader: RunReader, lasting: LastingMarks, copies: FindCopies | None, best: Best | None) -> None:
        self._reader, self._lasting, self._copies, self._best = reader, lasting, copies, best
        self._by_hand = kept_by_hand(reader)
        self.conversations: dict[str, Marked] = {}
        self.passed: set[str] = set()
        """Those that the checks before the judge keep."""
        self.forks: set[str] = set()
        self.overruled: set[str] = set()
        """Those that a person kept before a benchmark's text was found in them."""
        self.profiler = Profiler(reader.totals().of("offered"))
        """Of the kept conversations."""
        self._scores: list[float | None] | None = None

    async def check(self, checks: Checks, *, is_last: bool) -> None:
        """Run the checks that need no model. `is_last` says that no judge follows, so that what passes is kept."""
        records = self._reader.records(briefed=checks.needs_briefings)
        while page := list(islice(records, _AT_ONCE)):
            checking = (checks.marks(record, self._reader.steps) for record in page)
            # A user's function or a run of code may take a while, and the filters are quickest without tasks.
            found = await asyncio.gather(*checking) if checks.of_correctness else [await each for each in checking]
            for record, marks in zip(page, found, strict=True):
                if self._by_hand.get(record.id):
                    marks = [self._overruling(record.id, mark) for mark in marks]
                self.conversations[record.id] = Marked.of(record, self._lasting.added_to(marks, record))
                if self._best:
                    self._best.see(record)
                if record.is_replay:
                    self.forks.add(record.id)
            said = list(map(PlainRecord, page))
            self._look_for_copies([each for each in said if each.whole.id not in self._lasting.judged_bad])
            for conversation in said:
                if not self._rejection(self.conversations[conversation.whole.id]):
                    self.passed.add(conversation.whole.id)
                    if is_last:
                        self._keep(conversation)
            await asyncio.sleep(0)  # So that Ctrl-C need not wait for a large run.

    @property
    def in_doubt(self) -> set[str]:
        """Those that only a judge's verdict on their answer could keep."""
        open_ones = (each for each in self.conversations.values() if each.id not in self._by_hand)
        return {each.id for each in open_ones if is_for_the_judge([m for m in each.marks if m.name != SURPLUS.name])}

    async def settle(self, assess: Assess) -> None:
        for conversation in self.among(self.in_doubt):
            record, marked = conversation.whole, self.conversations[conversation.record.id]
            marked.marks[:] = await settled(marked.marks, record, assess)
            if record.id not in self._lasting.judged_bad:
                self._look_for_copies([conversation])
            if not self._rejection(marked):
                self.passed.add(record.id)

    async def score(self, judge: Judge) -> None:
        self._scores = []
        for conversation in self.among(self.passed):
            record, marked = conversation.record, self.conversations[conversation.record.id]
            marks = await judge(record)
            marked.marks.extend(marks)
            self._scores.append(marks[0].score)
            if record.id in self._lasting.judged_bad:
                self._look_for_copies([conversation])
            if not self._rejection(marked):
                self._keep(conversation)

    def pick(self) -> None:
        """Mark what `--best` leaves out, and each conversation's group. Call it once all other marks are there."""
        if not self._best:
            return
        for conversation in self._best.choose():
            self.conversations[conversation].marks.append(NOT_BEST)
        for conversation, group in self._best.group_of.items():
            self.conversations[conversation].marks.append(Mark(GROUP, False, None, group))
        kept = (each.id for each in self.conversations.values() if not self._rejection(each))
        for record in filter(None, map(self._reader.record, kept)):
            self.profiler.add(PlainRecord(record))

    def _keep(self, conversation: PlainRecord) -> None:
        if self._best:
            marked = self.conversations[conversation.whole.id]
            self._best.offer(conversation, marked.marks, is_kept_by_hand=marked.id in self._by_hand)
        else:
            self.profiler.add(conversation)

    def among(self, ids: set[str]) -> Iterator[PlainRecord]:
        return (PlainRecord(record) for record in self._reader.records() if record.id in ids)

    def rejected(self) -> tuple[dict[str, int], dict[str, str]]:
        """The count and an example, by the name of the mark."""
        counts: Counter[str] = Counter()
        examples: dict[str, str] = {}
        for each in self.conversations.values():
            if mark := self._rejection(each):
                counts[mark.name] += 1
                examples.setdefault(mark.name, f"{each.id}: {' '.join(mark.reason[:_LONGEST_EXAMPLE].split())}")
        return dict(counts.most_common()), examples

    def kept_again(self, before: Mapping[str, str]) -> Counter[str]:
        """How many are kept of those that were left out, by the name of the mark that they had."""
        marked = (each for each in self.conversations.values() if each.id in before and each.id not in self._by_hand)
        return Counter(before[each.id] for each in marked if not self._rejection(each))

    def scores(self) -> Scores | None:
        if self._scores is None:
            return None
        values = [score for score in self._scores if score is not None]
        return Scores(len(values), len(self._scores) - len(values), Spread.of(values))

    def _overruling(self, conversation: str, mark: Mark) -> Mark:
        """Let a new `contaminated` mark overrule a person who kept the conversation without knowing of it."""
        if mark.name != CONTAMINATED:
            return mark
        earlier = {each.name: each for each in self._reader.marks(conversation)}
        if CONTAMINATED in earlier or BY_HAND not in earlier:
            return mark
        del self._by_hand[conversation]
        self.overruled.add(conversation)
        note = f"A person had kept it before, and may keep it again. {earlier[BY_HAND].reason}"
        return mark._replace(reason=f"{mark.reason} {note}".strip())

    def _look_for_copies(self, conversations: list[PlainRecord]) -> None:
        """Mark copies.

        This comes last, so that nothing is dropped as a copy of a conversation that is itself left out.
        """
        if not self._copies:
            return
        still_in = [each for each in conversations if not self._is_out(self.conversations[each.whole.id])]
        for conversation, mark in zip(still_in, self._copies(still_in), strict=True):
            if mark:
                self.conversations[conversation.whole.id].marks.append(mark)

    def _is_out(self, conversation: Marked) -> bool:
        is_rejected = any(mark.rejects and mark.name != SURPLUS.name for mark in conversation.marks)
        return is_rejected or self._by_hand.get(conversation.id) is False

    def _rejection(self, conversation: Marked) -> Mark | None:
        if conversation.id in self._by_hand and all(mark.name != FLAWED for mark in conversation.marks):
            return None if self._by_hand[conversation.id] else _REJECTED_BY_HAND
        return next((mark for mark in conversation.marks if mark.rejects), None)
