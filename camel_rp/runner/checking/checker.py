"""Marking each conversation of a run as it ends, and trying a task again where it failed."""

from collections.abc import AsyncIterator, Awaitable, Callable, Container, Iterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from camel_rp.backends.router import Router
from camel_rp.checks.answers.check import is_for_the_judge, settled
from camel_rp.checks.copies import Copies
from camel_rp.checks.judge import Assess, judge
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.errors import Parked, Paused
from camel_rp.core.marks import FLAWED
from camel_rp.core.records import Record
from camel_rp.runner.admission import unpriced_cost
from camel_rp.runner.checking.attempts import Attempts
from camel_rp.runner.checking.in_force import InForce
from camel_rp.runner.checking.judging import rubrics_in, task_to_judge, task_to_settle
from camel_rp.runner.checking.live_judge import Ledgers, live_judge
from camel_rp.runner.checking.plan import CheckPlan
from camel_rp.runner.checking.side_run import spent
from camel_rp.runner.checking.target import Target
from camel_rp.runner.queue import Work
from camel_rp.store.marks import CHECKED, SURPLUS, TALLY, UNCHECKED, key_of_checks
from camel_rp.store.schema import SIDE_RUNS
from camel_rp.store.standings import Standing, standings
from camel_rp.store.tally import judges_of
from camel_rp.store.totals import Counts, Tally
from camel_rp.store.writer import RunWriter
from camel_rp.text.terminal import say

RunConversation = Callable[[Work], Awaitable[Record | bool]]
"""Has one conversation. If it did not end: whether to take more work."""
_LONGEST_EXAMPLE = 300


class Checker:
    def __init__(
        self, plan: CheckPlan, store: RunWriter, ledgers: Ledgers, judges: Mapping[str, Assess], settle: Assess | None
    ) -> None:
        options = plan.options
        self.ledger = ledgers
        self.spent_elsewhere = spent((store.reader.folder / SIDE_RUNS).glob("*"))
        self._earlier_judges = judges_of(store.reader.folder, but=[each.folder for each in plan.side_runs])
        self.target = Target(options["target"])
        self._plan, self._store, self._key, self._settle = plan, store, plan.key, settle
        bar = {"keep_unscored": options["keep_unscored"], "every_need": plan.wants_every_need}
        self._judge = judge(judges, options["min_score"], **bar) if judges else None
        self._copies = (
            None if options["keep_duplicates"] else Copies(options["similarity"]).check_for("", store.reader.transcript)
        )
        self._standings: dict[str, Standing] = {}
        self._attempts = Attempts(store.reader, self._standings, plan.attempts)
        self._examples: dict[str, str] = {}

    async def start(self) -> None:
        """Take up the stored marks, if these same checks made them."""
        store = self._store
        store.hold_until_checked(also_stored=key_of_checks(store.reader) != self._key)
        store.note(CHECKED, self._plan.in_force)
        store.note(TALLY, {"key": self._key, "tally": {"target": self.target.wanted}})
        await store.commit()
        for conversation, standing in standings(store.reader).items():
            self._set(conversation, standing)
        self.target.parked = set(store.batches.conversations()) & self._standings.keys()
        self._meet_the_target_exactly()
        if self._copies:
            for record in store.reader.records(briefed=False):
                if (passed := self._standings.get(record.id)) and passed.has_passed:
                    self._copies([PlainRecord(record)])
        await store.commit()

    def states(self, given_up: Container[str]) -> Iterator[tuple[str, str, str]]:
        """Each task's state, for the queue. Conversations that have begun since `start` are picked up first."""
        if self._store.totals["run", "conversations"] > len(self._standings):
            self._standings.update(standings(self._store.reader) | self._standings)
        return self._attempts.states(given_up)

    def unchecked(self) -> list[str]:
        return [name for name, each in self._standings.items() if each.needs_check and each.state == "ended"]

    async def check_stored(self, conversation: str) -> None:
        record = self._store.reader.record(conversation)
        assert record
        is_new = conversation in self.target.parked
        with self.target.attempt(conversation):
            await self._check(record)
        if is_new:
            self.target.latest.append(self._standings[conversation].has_passed)

    async def attempt_until_passed(self, first: Work, run: RunConversation) -> Record | bool:
        """Attempt a task until it passes or may not be attempted again.

        Returns whether to take more work, or the record of an attempt that ended in an error.
        """
        while work := self._attempts.next_of(first):
            before = self._standings.get(work.id)
            is_paid_for = work.state == "open" or work.id in self.target.parked or bool(before and before.has_passed)
            if not (is_paid_for or await self.target.calls_for_another()):
                return False
            with self.target.attempt(work.id):
                record = await run(work)
                if isinstance(record, bool):
                    return record
                state, by_hand = "failed" if record.error else "ended", before.by_hand if before else None
                self._set(work.id, Standing(state, work.parent[0], needs_check=True, by_hand=by_hand, is_in_doubt=True))
                if record.error:
                    return record  # The next start of the run resumes this attempt.
                await self._check(record)
                self.target.latest.append(self._standings[work.id].has_passed)
        if not self.target.parked.isdisjoint(self._attempts.stored(first.id)):
            raise Parked
        return True

    def passed_attempt(self, first: str) -> str | None:
        """The id of the attempt that passed. Empty if none did, and None if the last one has not ended."""
        stored = self._attempts.stored(first)
        if not stored or self._standings[stored[-1]].state != "ended":
            return None
        return next((attempt for attempt in stored if self._standings[attempt].has_passed), "")

    def report(self) -> Tally:
        """From memory, for the progress bar."""
        target, judges = self.target, [*self._earlier_judges, *(store.totals for store in self.ledger.stores[1:])]
        counts = Counts(target.kept, target.surplus, target.rejected.total())
        return Tally.of(target.wanted, counts, +target.rejected, self._store.totals, judges)

    def conclude(self) -> None:
        """Say why a target was missed."""
        target = self.target
        if not target.wanted or target.is_met:
            return
        why = ""
        for name, count in (+target.rejected).most_common(1):
            example = f", such as {self._examples[name]}" if name in self._examples else "."
            why = f" {name} rejects most: {count:,}{example}"
        if target.is_hopeless:
            raise Paused(
                f"Hardly anything passes: {sum(target.latest)} of the last {len(target.latest)}.{why}\n"
                "Read some with camel-rp show, and mend the check, the tasks or the prompts."
            )
        say(
            f"The tasks ran out at {target.kept:,} of {target.wanted:,}.{why}\n"
            "For more, add tasks, or raise --attempts, --samples or --limit."
        )

    def describe_for_the_card(self) -> None:
        ended = self._store.totals.sum("stop_reason")
        self._store.note("curation", self._plan.described() | {"conversations_curated": ended})

    async def _check(self, record: Record) -> None:
        marks = await self._plan.checks.marks(record, self._store.reader.steps)
        if self._settle and is_for_the_judge(marks):
            marks = await settled(marks, record, self._settle)
        standing = self._standings[record.id]
        # An evaluation wants the judge's verdicts on a flawed conversation too.
        if self._judge and not any(mark.rejects and not (record.evaluated and mark.name == FLAWED) for mark in marks):
            marks += await self._judge(record)
        # Copies last, so that nothing is dropped as the copy of a conversation that is itself left out.
        if self._copies and standing.by_hand is not False and not any(mark.rejects for mark in marks):
            marks += filter(None, self._copies([PlainRecord(record)]))
        self._set(record.id, standing._replace(rejection=UNCHECKED.name))
        checked = standing.with_marks(marks, completed=record.completed and not record.is_all_flawed)
        if checked.has_passed and self.target.is_met and not checked.by_hand:
            marks.append(SURPLUS)
            checked = checked._replace(rejection=SURPLUS.name)
        self._store.replace_marks(record.id, marks)
        self._set(record.id, checked)
        for mark in (mark for mark in marks if mark.rejects):
            self._examples[mark.name] = f"{record.id}: {' '.join(mark.reason[:_LONGEST_EXAMPLE].split())}"

    def _meet_the_target_exactly(self) -> None:
        """Mark or unmark conversations as surplus, since the target may have changed since the last start."""
        target, everyone = self.target, list(self._standings.items())
        for conversation, standing in everyone:
            if standing.rejection == SURPLUS.name and not target.is_met:
                self._store.set_surplus(conversation, is_surplus=False)
                self._set(conversation, standing._replace(rejection=""))
        for conversation, standing in reversed(everyone):
            if target.wanted and target.kept > target.wanted and not (standing.rejection or standing.by_hand):
                self._store.set_surplus(conversation, is_surplus=True)
                self._set(conversation, standing._replace(rejection=SURPLUS.name))

    def _set(self, conversation: str, standing: Standing) -> None:
        if former := self._standings.get(conversation):
            self.target.count(former.rejection, -1)
        self.target.count(standing.rejection, 1)
        self._standings[conversation] = standing


@asynccontextmanager
async def checker_for(plan: CheckPlan | None, store: RunWriter, router: Router) -> AsyncIterator[Checker | None]:
    in_force = InForce.of(store.reader)
    if not plan:
        if store.reader.meta(TALLY):
            store.note(TALLY, None)
        if left_off := [name for name in in_force.marks if name not in in_force.by_curate]:
            store.hold_until_checked(also_stored=False)
            say(
                f"This run has checks that this command lacks: {', '.join(left_off)}. New conversations are left out "
                "of exports until you give those again, or take them back with camel-rp curate --lift."
            )
        yield None
        return
    in_force.require_among(plan.in_force, store.reader.folder)
    async with AsyncExitStack() as stack:
        ledgers = Ledgers(store)
        rubrics = rubrics_in(plan.described()["judge"]) if plan.judges else []
        judges = {
            name: await stack.enter_async_context(live_judge(side_run, router, ledgers, partial(task_to_judge, rubric)))
            for (name, side_run), rubric in zip(plan.judges.items(), rubrics, strict=True)
        }
        settle = None
        if plan.settling and plan.checks.answer:
            task_of = partial(task_to_settle, plan.checks.answer)
            settle = await stack.enter_async_context(live_judge(plan.settling, router, ledgers, task_of))
        checker = Checker(plan, store, ledgers, judges, settle)
        for side_run, its_store in zip(plan.side_runs, ledgers.stores[1:], strict=True):
            if side_run.job.settings["budget"] is not None:
                checker.spent_elsewhere += unpriced_cost(side_run.job, its_store.totals, router)
        checker.describe_for_the_card()
        await checker.start()
        try:
            yield checker
        finally:
            checker.describe_for_the_card()
