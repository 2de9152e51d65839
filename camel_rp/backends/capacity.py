"""Finding how many calls a server can carry at once, and not timing out those that it has merely queued."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic
from typing import TypeVar

from camel_rp.backends.failures import CacheFull, TimedOut, Transient
from camel_rp.backends.pacing import PriorityLock
from camel_rp.core.backend import Reply
from camel_rp.core.halt import Halt

Result = TypeVar("Result")

_SLOW_IN_A_ROW = 16
_NO_FASTER = 0.85
"""If halving the calls leaves latency above this share of what it was, the server is slow and not overloaded."""
_SENT_TOGETHER = 0.05
"""As a share of the timeout. Calls that leave so close together may reach the server in any order."""
_LATEST_EXPIRY = 0.01
"""As a share of the timeout. A call may time out this much too late, so that one timer event serves many."""


class Capacity:
    """Limits the calls in flight at one server, once all its replies come near the timeout or calls time out."""

    def __init__(self, halt: Halt) -> None:
        self.in_flight = 0
        self._halt, self._lock, self._freed = halt, PriorityLock(), asyncio.Event()
        self._limit = self._safe = inf
        """While replies are quick, the limit doubles up to `_safe` (half of what last failed), then grows slowly."""
        self._slots_taken = 0
        self._unqueued = inf
        """The latency of a call that meets no queue."""
        self._latencies = deque[float](maxlen=_SLOW_IN_A_ROW)
        self._cut_at = self._answered_at = self._last_answered_start = -inf
        self._latency_before_cut = 0.0
        """Kept after the limit is halved for slow replies, to see whether that made them faster."""

    async def in_slot(self, rank: int, work: Callable[[], Awaitable[Reply]]) -> Reply:
        if self._limit < inf:
            async with self._lock.held(rank):
                while self._slots_taken + 1 > self._limit:
                    self._freed.clear()
                    await self._freed.wait()
            self._halt.check()
        self._slots_taken += 1
        try:
            return await work()
        finally:
            self._slots_taken -= 1
            self._freed.set()

    async def measure(self, timeout: float, send: Callable[[], Awaitable[Reply]]) -> Reply:
        started = monotonic()
        self.in_flight += 1
        try:
            reply = await send()
            if reply.completion_tokens:  # A refusal comes at once, and says nothing about the server's load.
                self._answered(started, timeout)
            return reply
        except Transient as fault:
            if started > self._cut_at:
                self._failed(started, fault)
            raise
        finally:
            self.in_flight -= 1

    def _answered(self, started: float, timeout: float) -> None:
        self._answered_at = monotonic()
        self._last_answered_start = max(self._last_answered_start, started)
        latency = self._answered_at - started
        self._unqueued = min(self._unqueued, latency)
        if started < self._cut_at:
            if self._latency_before_cut:
                self._latency_before_cut = max(self._latency_before_cut, latency)
            return
        self._latencies.append(latency)
        too_slow = (self._unqueued + timeout) / 2
        if latency < too_slow:
            self._latency_before_cut = 0
            self._limit += 1 if self._limit < self._safe and latency < too_slow / 2 else 1 / self._limit
        elif len(self._latencies) == _SLOW_IN_A_ROW and (least := min(self._latencies)) > too_slow:
            if 0 < self._latency_before_cut * _NO_FASTER < least:
                self._unqueued, self._limit, self._latency_before_cut = least, inf, 0
            elif self.in_flight > 1:
                self._halve()
                self._latency_before_cut = least

    def _failed(self, started: float, fault: Transient) -> None:
        # If a later call has been answered, this one was not stuck in a queue, so the load is not the cause.
        has_queued = self._last_answered_start < started and (
            isinstance(fault, TimedOut) or (fault.status == 504 and monotonic() - started > 4 * self._unqueued)
        )
        if has_queued and self._limit < 2:
            self._limit = inf  # Even one call times out, so a limit would only make the others fail one by one.
        elif (has_queued or isinstance(fault, CacheFull)) and self.in_flight > 1:
            self._halve()
            self._safe = self._limit
            if has_queued and self._answered_at < started:
                self._limit = 1

    def _halve(self) -> None:
        self._limit = max(min(self._limit, self.in_flight) / 2, 1)
        self._cut_at, self._latency_before_cut = monotonic(), 0
        self._latencies.clear()


class Deadlines:
    """A call's timeout starts anew while the server is working off a queue of our own earlier calls.

    To drop such a call would gain nothing: most servers would still write its reply.
    """

    def __init__(self) -> None:
        self._late_answers = deque[tuple[float, float]](maxlen=1024)
        """For each call that took over half its timeout: when it was sent, and when it was answered."""
        self._waiting: dict[asyncio.Timeout, tuple[float, float]] = {}
        """For each call: when it was sent, and its timeout."""
        self._timer: asyncio.TimerHandle | None = None
        """Set for the earliest deadline. A timer for each call would cost more, and few calls ever time out."""

    async def within(self, seconds: float, answer: Awaitable[Result]) -> Result:
        """Raises TimeoutError."""
        loop = asyncio.get_running_loop()
        sent = loop.time()
        async with asyncio.Timeout(None) as limit:
            self._waiting[limit] = sent, seconds
            if not self._timer or sent + seconds < self._timer.when():
                self._look_again_at(sent + seconds)
            try:
                result = await answer
            finally:
                self._waiting.pop(limit, None)
                if not self._waiting:
                    self._look_again_at(inf)
        if loop.time() - sent > seconds / 2:
            self._late_answers.append((sent, loop.time()))
        return result

    def _look_again_at(self, moment: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_at(moment, self._expire) if moment < inf else None

    def _expire(self) -> None:
        now, soonest = asyncio.get_running_loop().time(), inf
        for limit, (sent, seconds) in list(self._waiting.items()):
            if (due := sent + seconds) <= now:
                ahead = (end for start, end in self._late_answers if start <= sent + seconds * _SENT_TOGETHER)
                due = max(ahead, default=-inf) + seconds
            if due <= now:
                del self._waiting[limit]
                limit.reschedule(now)
            else:
                soonest = min(soonest, max(due, now + seconds * _LATEST_EXPIRY))
        self._look_again_at(soonest)
