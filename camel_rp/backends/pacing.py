"""Spacing requests evenly, under the user's limit or one that is found from headers and refusals."""

from collections.abc import Awaitable, Callable
from math import inf
from time import monotonic

from camel_rp.backends.call import Call
from camel_rp.backends.faults import Transient
from camel_rp.backends.line import Line
from camel_rp.backends.rates import CATCH_UP_SECONDS, UNDER_STATED, RateFinder
from camel_rp.core.backend import BYTES_PER_TOKEN, Reply
from camel_rp.core.halt import Halt

_TOGETHER_SECONDS = 5


class SharedLimit:
    """A limit on all the models of an endpoint together. Its sign is that several are refused at about one time."""

    def __init__(self) -> None:
        self.finder = RateFinder()
        self.line = Line()
        self._last_refusals: dict[str, float] = {}

    def explains_refusal(self, model: str) -> bool:
        self._last_refusals[model] = now = monotonic()
        return sum(now - then < _TOGETHER_SECONDS for then in self._last_refusals.values()) > 1


class Pacer:
    """For one model at one endpoint."""

    def __init__(self, rpm: float | None, tpm: float | None, shared: SharedLimit, halt: Halt) -> None:
        self._token_rate = self._most_tokens = (tpm or inf) / 60
        self._finder, self._shared, self._halt = RateFinder((rpm or inf) / 60), shared, halt
        self._line = Line()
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
        own_ticket, shared_ticket = await self._take_turn(rank, expected)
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

    async def _take_turn(self, rank: int, tokens: float) -> tuple[int, int]:
        own, shared = self._finder, self._shared.finder
        async with self._line.at_front(rank):
            await self._wait_for(lambda: self._tokens_free_at)
            held_by_own = await self._wait_for(lambda: own.next_slot)
            async with self._shared.line.at_front(rank):
                held_by_shared = await self._wait_for(lambda: shared.next_slot)
            now = monotonic()
            self._tokens_free_at = max(self._tokens_free_at, now - CATCH_UP_SECONDS) + tokens / self._token_rate
            return own.take_slot(now, was_held=held_by_own), shared.take_slot(now, was_held=held_by_shared)

    async def _wait_for(self, moment: Callable[[], float]) -> bool:
        """Returns whether it had to."""
        was_held = False
        while (wait := moment() - monotonic()) > 0:
            was_held = True
            # In short naps, since a reply may meanwhile raise the rate or give tokens back.
            await self._halt.sleep(min(wait, 1))
        return was_held
