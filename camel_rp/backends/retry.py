"""The one retry layer. It tells a request that cannot be served from an endpoint that is down."""

import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from math import inf
from time import monotonic

from camel_rp.backends.failures import Forbidden, TimedOut, Transient, Unserved
from camel_rp.core.backend import Reply
from camel_rp.core.errors import CallFailed, Paused
from camel_rp.core.halt import Halt

_FIRST_WAIT, _LONGEST_WAIT = 0.2, 4.0
_LONGEST_WAIT_FOR_CAPACITY = 60.0
_LONGEST_HINT = 120.0
STRIKES = 10
_MAY_BE_THE_REQUEST = (200, 500)
"""A healthy endpoint fails with these (200 with an error inside) when it cannot handle one particular request."""
_NO_CAPACITY = (429, 498)
_POLL_SECONDS = 0.05


@dataclass
class Health:
    """Of one endpoint, over all its models."""

    is_answering: Callable[[], bool]
    """Whether a call is in flight."""
    failing_since: float = inf
    """The first failure since the last success."""
    failing: int = 0
    """Requests that are being retried."""


class Retry:
    """For one model at one endpoint."""

    def __init__(self, patience: float, health: Health, halt: Halt, *, waits_for_capacity: bool = False) -> None:
        self._patience, self._health, self._halt = patience, health, halt
        self._waits_for_capacity = waits_for_capacity
        """The flex tier answers 429 whenever it is busy. That never counts as a failure, however long it lasts."""
        self._last_good_start = -inf
        self._gave_up = False
        """A call was given up, and none has succeeded since."""

    async def until_answered(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        started = monotonic()
        try:
            try:
                return await self._try(attempt)
            except Transient as fault:
                self._health.failing += 1
                try:
                    return await self._persist(attempt, fault, started)
                finally:
                    self._health.failing -= 1
        except Forbidden as refusal:
            raise Unserved(refusal.said, refusal) from None

    async def _try(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        self._halt.check()
        started = monotonic()
        try:
            reply = await attempt()
        except Transient as fault:
            self._health.failing_since = (
                inf if self._is_expected(fault) else min(self._health.failing_since, monotonic())
            )
            raise
        self._health.failing_since, self._gave_up = inf, False
        self._last_good_start = max(self._last_good_start, started)
        return reply

    async def _persist(self, attempt: Callable[[], Awaitable[Reply]], fault: Transient, started: float) -> Reply:
        first = previous = monotonic()
        strikes, backoff = 1, _FIRST_WAIT
        while strikes < STRIKES:
            if fault.wait > max(self._patience, _LONGEST_HINT) and not self._is_expected(fault):
                raise Paused(f"The endpoint asks for a wait of {fault.wait:,.0f} s: {fault}")
            await self._halt.sleep(fault.wait + random.uniform(backoff / 2, backoff))
            try:
                return await self._try(attempt)
            except Transient as again:
                fault = again
            if await self._has_lost_patience():
                raise self._giving_up(fault, since=started if isinstance(fault, TimedOut) else first)
            strikes += self._is_to_blame(fault, first, previous)
            longest = _LONGEST_WAIT_FOR_CAPACITY if self._is_expected(fault) else _LONGEST_WAIT
            previous, backoff = monotonic(), min(2 * backoff, longest)
        self._gave_up = True
        raise CallFailed(f"A request failed {STRIKES} times. The last failure: {fault}")

    def _is_expected(self, fault: Transient) -> bool:
        return self._waits_for_capacity and fault.status in _NO_CAPACITY

    async def _has_lost_patience(self) -> bool:
        """Whether the endpoint has failed for too long. Calls in flight are waited for, since it may only be slow."""
        while monotonic() - self._health.failing_since >= self._patience:
            if not self._health.is_answering():
                return True
            await self._halt.sleep(_POLL_SECONDS)
        return False

    def _giving_up(self, fault: Transient, since: float) -> Exception:
        pause = Paused(f"No call has succeeded for {self._patience:g} s (--patience). The last failure: {fault}")
        if fault.status in _NO_CAPACITY or not (fault.status or fault.maybe_billed):
            return pause
        message = f"A request kept failing. The last failure: {fault}"
        return Unserved(message, pause, others_were_served=self._last_good_start > since)

    def _is_to_blame(self, fault: Transient, first: float, previous: float) -> bool:
        """Whether the failure counts against the request, rather than against the endpoint."""
        if fault.status in _NO_CAPACITY:
            return False
        if fault.status in _MAY_BE_THE_REQUEST:
            return self._last_good_start > first or (self._health.failing == 1 and not self._gave_up)
        return self._last_good_start > previous
