"""Spacing requests evenly, under the user's limit or one that is found from headers and refusals."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic

from camel_rp.backends.faults import Transient
from camel_rp.core.backend import Reply, Request
from camel_rp.core.halt import Halt

_BYTES_PER_TOKEN = 4
_CATCH_UP_SECONDS = 0.05
"""How much of a late wake-up the following requests may make good."""

_BACKGROUND_SHARE = 0.1
"""Up to this share of 429s is noise. Only the excess over it adds up to evidence of a limit."""
_EVIDENCE = 6
_CUT, _DEEPEST_CUT, _SLOWEST = 0.93, 0.3, 1 / 20
_FIRST_GROWTH, _ACCELERATION, _FASTEST_GROWTH = 0.01, 1.15, 0.25
_UNDER_STATED = 0.99
_TRUST_STATED_SECONDS = 30


class RateFinder:
    """The requests a second that an endpoint takes. It backs off at a run of 429s, then probes ever faster."""

    def __init__(self) -> None:
        self.rate = inf
        self.epoch = 0
        """Rises at each change of course, so that refusals of earlier requests do not count twice."""
        self._stated = 0.0
        self._recent: deque[float] = deque(maxlen=500)
        self._restart(inf)

    def _restart(self, rate: float) -> None:
        self.rate = self._pace = rate
        self.epoch += 1
        self._recent.clear()
        self._evidence, self._sent, self._refused = 0.0, 0, 0
        self._growth, self._grow_at = _FIRST_GROWTH, monotonic() + 1

    def sent(self, now: float, pace: float, *, was_held: bool) -> None:
        self._recent.append(now)
        self._pace = pace
        self._evidence = max(self._evidence - _BACKGROUND_SHARE, 0)
        self._sent, self._refused = (self._sent + 1, self._refused) if self._evidence else (0, 0)
        if was_held and now >= self._grow_at:
            self.rate *= 1 + self._growth
            self._growth = min(self._growth * _ACCELERATION, _FASTEST_GROWTH)
            self._grow_at = now + 1

    def refused(self, epoch: int) -> None:
        if epoch != self.epoch:
            return
        self._evidence += 1
        self._refused += 1
        if self._evidence < _EVIDENCE:
            return
        observed = len(self._recent) / max(monotonic() - self._recent[0], 1)
        # In a burst, the refusals come back after all has been sent, and are a share of the whole burst.
        sent = self._sent if self._sent >= self._refused else len(self._recent)
        rate = self._pace if self._pace < 2 * observed else observed
        self._restart(max(rate * max(1 - self._refused / sent, _DEEPEST_CUT) * _CUT, _SLOWEST))

    def stated(self, per_second: float) -> None:
        if per_second != self._stated:
            self._stated = per_second
            self._restart(per_second * _UNDER_STATED)
            self._grow_at += _TRUST_STATED_SECONDS


class Pacer:
    """For one model at one endpoint."""

    def __init__(self, rpm: float | None, tpm: float | None, halt: Halt) -> None:
        self._most_requests, self._most_tokens = (rpm or inf) / 60, (tpm or inf) / 60
        self._token_rate = self._most_tokens
        self._finder, self._halt = RateFinder(), halt
        self._queue = asyncio.Lock()
        self._last_slot = self._tokens_free_at = -inf
        self._usual_reply = 0.0

    def stated(self, rpm: float | None, tpm: float | None) -> None:
        """Take the limits from the endpoint's headers, where the user gave none."""
        if rpm and self._most_requests == inf:
            self._finder.stated(rpm / 60)
        if tpm and self._most_tokens == inf:
            self._token_rate = tpm / 60 * _UNDER_STATED

    async def in_turn(self, request: Request, send: Callable[[], Awaitable[Reply]]) -> Reply:
        expected = self._expected_tokens(request)
        await self._wait(expected)
        epoch, used = self._finder.epoch, 0
        try:
            reply = await send()
            used = reply.prompt_tokens + reply.completion_tokens
            self._usual_reply += (reply.completion_tokens - self._usual_reply) / 10
            return reply
        except Transient as fault:
            if fault.status == 429:
                self._finder.refused(epoch)
            raise
        finally:
            if expected:
                self._tokens_free_at += (used - expected) / self._token_rate

    def _expected_tokens(self, request: Request) -> float:
        if self._token_rate == inf:
            return 0
        size = sum(len(str(message["content"]).encode()) for message in request.messages)
        return size / _BYTES_PER_TOKEN + self._usual_reply

    async def _wait(self, tokens: float) -> None:
        async with self._queue:
            was_held = False
            while True:
                now, pace = monotonic(), min(self._finder.rate, self._most_requests)
                slot = self._last_slot + 1 / pace
                if (wait := max(slot, self._tokens_free_at) - now) <= 0:
                    break
                was_held = slot > now and pace < self._most_requests
                # In short naps, since a reply may meanwhile raise the rate or give tokens back.
                await self._halt.sleep(min(wait, 1))
            late = now - _CATCH_UP_SECONDS
            self._last_slot = slot if slot > late else now
            self._tokens_free_at = max(self._tokens_free_at, late) + tokens / self._token_rate
            self._finder.sent(now, pace, was_held=was_held)
