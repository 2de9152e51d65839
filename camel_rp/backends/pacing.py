"""Spacing requests evenly, under the user's limit or one that is found from headers and refusals."""

import asyncio
from bisect import bisect
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from heapq import heappop, heappush
from itertools import count
from math import inf
from time import monotonic

from camel_rp.backends.failures import Transient
from camel_rp.core.backend import BYTES_PER_TOKEN, Call, Reply
from camel_rp.core.halt import Halt


class PriorityLock:
    """Goes to the lowest rank first, and among equals to whoever came first."""

    def __init__(self) -> None:
        self.is_taken = False
        self._waiting: list[tuple[int, int, asyncio.Future[None]]] = []
        self._arrivals = count()

    @asynccontextmanager
    async def held(self, rank: int) -> AsyncIterator[None]:
        if self.is_taken:
            await self._wait(rank)
        self.is_taken = True
        try:
            yield
        finally:
            self._call_next()

    async def _wait(self, rank: int) -> None:
        called = asyncio.get_running_loop().create_future()
        heappush(self._waiting, (rank, next(self._arrivals), called))
        try:
            await called
        except asyncio.CancelledError:
            if not called.cancelled():
                self._call_next()
            raise

    def _call_next(self) -> None:
        while self._waiting:
            if not (called := heappop(self._waiting)[-1]).done():
                called.set_result(None)
                return
        self.is_taken = False


CATCH_UP_SECONDS = 0.05
"""If a request leaves up to this late, the next ones keep their schedule."""

_BACKGROUND_SHARE = 0.1
"""A busy endpoint may answer this share of requests with 429 at any pace. Only more than that suggests a limit."""
_EVIDENCE = 6
"""The pace is cut after this many 429s beyond that share."""
_MEMORY_SECONDS = 60
_CUT, _SLOWEST = 0.95, 1 / 20
_FIRST_GROWTH, _ACCELERATION, _FASTEST_GROWTH = 0.001, 1.25, 0.25
UNDER_STATED = 0.99
_TRUST_STATED_SECONDS = 30


class RateFinder:
    """Finds the requests a second that an endpoint takes: it backs off at a run of 429s, then probes ever faster."""

    def __init__(self, most: float = inf) -> None:
        self._most, self._stated = most, 0.0
        self._last_slot = -inf
        self._tickets = 0
        self._accepted: deque[float] = deque()
        """When the requests of the last minute went out, less those that were refused."""
        self._restart(inf)

    def _restart(self, rate: float) -> None:
        self._rate = min(rate, self._most)
        self.next_slot = self._last_slot + 1 / self._rate
        self._last_before_restart = self._last_refused = self._tickets
        self._evidence = 0.0
        self._growth, self._grow_at = _FIRST_GROWTH, monotonic() + 1

    def take_slot(self, now: float, *, was_held: bool) -> int:
        """Returns the request's ticket: its place in the order of sending."""
        slot = self.next_slot
        self._last_slot = slot if slot > now - CATCH_UP_SECONDS else now
        self._accepted.append(now)
        while self._accepted[0] < now - _MEMORY_SECONDS:
            self._accepted.popleft()
        while now >= self._grow_at:
            self._grow_at += 1
            if was_held:
                self._rate = min(self._rate * (1 + self._growth), self._most)
                self._growth = min(self._growth * _ACCELERATION, _FASTEST_GROWTH)
        self.next_slot = self._last_slot + 1 / self._rate
        self._tickets += 1
        return self._tickets

    def refused(self, ticket: int) -> None:
        if self._accepted:
            self._accepted.pop()
        if ticket <= self._last_before_restart:
            return
        # Requests between 429s wear the evidence down. Elapsed time would mislead, as 429s come in bunches.
        self._evidence = max(self._evidence - _BACKGROUND_SHARE * abs(ticket - self._last_refused), 0) + 1
        self._last_refused = ticket
        if self._evidence >= _EVIDENCE:
            self._restart(max(min(self._likely_limit(), self._rate) * _CUT, _SLOWEST))

    def stated(self, per_second: float) -> None:
        if per_second != self._stated and self._most == inf:
            self._stated = per_second
            self._restart(per_second * UNDER_STATED)
            self._grow_at += _TRUST_STATED_SECONDS

    def _likely_limit(self) -> float:
        """Requests a second that were accepted lately, or over the last minute if that is clearly more."""
        now, accepted = monotonic(), self._accepted
        counts = {span: len(accepted) - bisect(accepted, now - span) for span in (1, 3, 10, _MEMORY_SECONDS)}
        span = next((span for span, count in counts.items() if count >= _EVIDENCE), _MEMORY_SECONDS)
        return max(counts[span] / span, _CUT * len(accepted) / _MEMORY_SECONDS)


_TOGETHER_SECONDS = 5


class SharedLimit:
    """A limit on all the models of an endpoint together. It is assumed when several get a 429 at about one time."""

    def __init__(self) -> None:
        self.finder = RateFinder()
        self.lock = PriorityLock()
        self._last_refusals: dict[str, float] = {}

    def explains_refusal(self, model: str) -> bool:
        self._last_refusals[model] = now = monotonic()
        return sum(now - then < _TOGETHER_SECONDS for then in self._last_refusals.values()) > 1


class Pacer:
    """For one model at one endpoint."""

    def __init__(self, rpm: float | None, tpm: float | None, shared: SharedLimit, halt: Halt) -> None:
        self._token_rate = self._most_tokens = (tpm or inf) / 60
        self._finder, self._shared, self._halt = RateFinder((rpm or inf) / 60), shared, halt
        self._lock = PriorityLock()
        self._tokens_free_at = -inf
        self._usual_reply = 0.0

    def stated(self, rpm: float | None, tpm: float | None) -> None:
        """Take the limits from the endpoint's headers, where the user gave none."""
        if rpm:
            self._finder.stated(rpm / 60)
        if tpm and self._most_tokens == inf:
            self._token_rate = tpm / 60 * UNDER_STATED

    async def in_turn(self, call: Call, rank: int, send: Callable[[], Awaitable[Reply]]) -> Reply:
        expected = self._expected_tokens(call)
        own_ticket, shared_ticket = self._turn_at_once(expected) or await self._take_turn(rank, expected)
        used = 0
        try:
            reply = await send()
            used = reply.prompt_tokens + reply.completion_tokens
            self._usual_reply += (reply.completion_tokens - self._usual_reply) / 10
            return reply
        except Transient as fault:
            if fault.status == 429 and self._shared.explains_refusal(call.model.model):
                self._shared.finder.refused(shared_ticket)
            elif fault.status == 429:
                self._finder.refused(own_ticket)
            raise
        finally:
            if expected:
                self._tokens_free_at += (used - expected) / self._token_rate

    def _expected_tokens(self, call: Call) -> float:
        if self._token_rate == inf:
            return 0
        return call.prompt_bytes / BYTES_PER_TOKEN + self._usual_reply

    def _turn_at_once(self, tokens: float) -> tuple[int, int] | None:
        own, shared, now = self._finder, self._shared.finder, monotonic()
        is_queued = tokens or self._lock.is_taken or self._shared.lock.is_taken
        if is_queued or max(self._tokens_free_at, own.next_slot, shared.next_slot) > now:
            return None
        return own.take_slot(now, was_held=False), shared.take_slot(now, was_held=False)

    async def _take_turn(self, rank: int, tokens: float) -> tuple[int, int]:
        own, shared = self._finder, self._shared.finder
        async with self._lock.held(rank):
            await self._wait_for(lambda: self._tokens_free_at)
            held_by_own = await self._wait_for(lambda: own.next_slot)
            async with self._shared.lock.held(rank):
                held_by_shared = await self._wait_for(lambda: shared.next_slot)
            now = monotonic()
            self._tokens_free_at = max(self._tokens_free_at, now - CATCH_UP_SECONDS) + tokens / self._token_rate
            return own.take_slot(now, was_held=held_by_own), shared.take_slot(now, was_held=held_by_shared)

    async def _wait_for(self, moment: Callable[[], float]) -> bool:
        """Returns whether it had to wait."""
        was_held = False
        while (wait := moment() - monotonic()) > 0:
            was_held = True
            # In short naps, since a reply may meanwhile raise the rate or give tokens back.
            await self._halt.sleep(min(wait, 1))
        return was_held
