"""Telling a broken server from bad tasks, so that a broken server does not use the tasks up.

After a streak of failures no conversation begins. Those under way then decide: one good ending lifts the hold, and
if there is none, the run pauses.
"""

import asyncio
from collections import Counter, deque
from dataclasses import dataclass

from camel_rp.backends.failures import Forbidden, Unserved
from camel_rp.core.backend import CONTEXT_LIMIT, Reply
from camel_rp.core.errors import Error, Paused, Refused
from camel_rp.core.records import Record
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.runner.conversation import has_crashed
from camel_rp.runner.queue import Work
from camel_rp.store.writer import RunWriter

_STOPS_ALIKE = 20
_CRASHES = 5
"""So many crashes of the flow pause a run in which no conversation has completed yet."""
_UNSERVED, _FORBIDDEN = 2, 5
"""How many in a row are too many. A 403 comes at once, and any other fault takes all of --patience."""
_SHOWN = 300
_CAUSES = {
    "empty_reply": "The server's chat template or stop tokens most likely do not fit the model.",
    "truncated": "The reply cap or the server's context is too small for a whole reply. Raise --max-tokens.",
    "refusal": "The model or a content filter declines these tasks or prompts.",
    CONTEXT_LIMIT: "The first prompt does not fit the server's context. Give the model a larger one.",
}
_ALL_REASONING = (
    "All its text is reasoning. Either the server's reasoning parser does not fit the model, or the model thinks until"
    " its tokens run out. Change the parser, turn thinking off, or raise --max-tokens."
)
_OTHER_CAUSE = "The model does not keep to the form that is asked for. Check its chat template, or use a stronger one."


@dataclass(frozen=True)
class _Doubt:
    """A conversation whose call was never served. Its error is recorded only once the server is known to work."""

    record: Record
    reopen_from: int
    failure: Unserved
    is_suspect: bool
    """There is already reason to blame the task."""


class Breaker:
    def __init__(self, store: RunWriter, concurrency: int) -> None:
        self._store = store
        self._doubted_before = set(store.reader.meta("doubted") or ())
        self._had_good_before = store.reader.has_completed()
        self._had_good = False
        self._under_way = 0
        self._left = asyncio.Event()
        self._streak = Counter[str]()
        self._recent_stops = deque[Record](maxlen=2 * (concurrency + _STOPS_ALIKE))
        self._doubts: list[_Doubt] = []
        self._pause: Error | None = None
        self._crashes: list[Record] = []
        self._has_completed = self._had_good_before

    async def may_begin(self) -> bool:
        while not self._pause and (self._is_holding or self._is_crashing):
            if self._under_way:
                self._left.clear()
                await self._left.wait()
            else:
                self._pause = self._explain()
        return not self._pause

    def doubts(self, conversation: str) -> bool:
        return any(doubt.record.id == conversation for doubt in self._doubts)

    def enter(self) -> None:
        self._under_way += 1

    def note_parked(self) -> None:
        """Reset the streak: a batch's failures arrive together, and mean little while other conversations go on."""
        self._streak.clear()

    def leave(self) -> None:
        self._under_way -= 1
        self._left.set()

    async def finish(self, work: Work, record: Record, reopen_from: int, failure: Unserved | None) -> None:
        """Store the record, unless its error may yet turn out to be the server's."""
        failed_before = work.state == "failed" or work.id in self._doubted_before
        if failure and record.error:
            self._doubts.append(_Doubt(record, reopen_from, failure, failed_before or failure.others_were_served))
            self._store.note("doubted", sorted(self._doubted_before.union(doubt.record.id for doubt in self._doubts)))
            return
        await self._store.finish(record, reopen_from)
        reason = record.stop_reason
        self._has_completed |= record.completed
        if not record.completed:
            self._recent_stops.append(record)
        if has_crashed(record) and not (self._has_completed or failed_before):
            self._crashes.append(record)
        if record.completed or record.turns:
            self._had_good = True
            self._streak.clear()
            await self._blame_the_tasks()
        # A task that failed before is blamed itself and adds nothing to the streak, or it would pause every start.
        elif not (failed_before and (self._had_good or (self._had_good_before and reason != "empty_reply"))):
            self._streak[reason] += 1
            if self._streak[reason] >= _STOPS_ALIKE:
                self._store.try_again(stop.id for stop in self._recent_stops if stop.stop_reason == reason)

    async def conclude(self) -> None:
        """At the end of a run, pause if the server is still in doubt, and otherwise record the held errors."""
        unexplained = sum(not doubt.is_suspect for doubt in self._doubts)
        is_trusted = unexplained <= 1 if self._had_good else self._had_good_before and not unexplained
        if self._pause or self._is_holding or (self._doubts and not is_trusted):
            raise self._pause or self._explain()
        await self._blame_the_tasks()

    @property
    def _is_holding(self) -> bool:
        unexplained = Counter(
            isinstance(doubt.failure.for_the_run, Forbidden) for doubt in self._doubts if not doubt.is_suspect
        )
        return self._is_stalled or unexplained[True] >= _FORBIDDEN or unexplained[False] >= _UNSERVED

    @property
    def _is_crashing(self) -> bool:
        return len(self._crashes) >= _CRASHES and not self._has_completed

    @property
    def _is_stalled(self) -> bool:
        return max(self._streak.values(), default=0) >= _STOPS_ALIKE

    async def _blame_the_tasks(self) -> None:
        doubts, self._doubts = self._doubts, []
        await asyncio.gather(*(self._store.finish(doubt.record, doubt.reopen_from) for doubt in doubts))

    def _explain(self) -> Error:
        if self._is_crashing and not self._is_stalled:
            return Paused(
                f"The flow raised in each of {len(self._crashes):,} conversations, so no more were begun. The last one"
                f" said: {self._crashes[-1].error}\nMend it, and they go on from the replies that they have."
            )
        if not self._is_stalled:
            return self._doubts[-1].failure.for_the_run
        ((reason, count),) = self._streak.most_common(1)
        record = next(stop for stop in reversed(self._recent_stops) if stop.stop_reason == reason)
        if Refused.WORDS in record.error:
            return Paused(
                f"{count} conversations in a row were refused, so no more were begun. {record.error}\n"
                "A change of model or sampling needs a new --out."
            )
        replies = [step.reply for step in self._store.reader.steps(record.id) if step.reply and not step.superseded]
        evidence = (
            f"The last one said: {record.error}" if record.error or not replies else _diagnosis(reason, replies[-1])
        )
        return Paused(
            f"{count} conversations in a row stopped as {reason} before one good turn. {evidence}\n"
            "The next start tries them again. A change of model or sampling needs a new --out."
        )


def _diagnosis(reason: str, reply: Reply) -> str:
    thought, answer = split_reasoning(reply.text)
    is_all_reasoning = (thought or reply.reasoning) and not answer.strip()
    fields = {
        "finish_reason": reply.finish,
        "content": reply.text,
        "reasoning": reply.reasoning,
        "refusal": reply.refusal,
    }
    raw = ", ".join(f"{name}={text[:_SHOWN]!r}" for name, text in fields.items() if text or name == "content")
    return f"A raw reply:\n  {raw}\n{_ALL_REASONING if is_all_reasoning else _CAUSES.get(reason, _OTHER_CAUSE)}"
