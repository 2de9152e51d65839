"""The one retry layer. It tells a request that cannot be served from an endpoint that is down."""

import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from time import monotonic

from camel_rp.backends.faults import Transient
from camel_rp.core.backend import Reply
from camel_rp.core.errors import CallFailed, Paused
from camel_rp.core.halt import Halt

_FIRST_WAIT, _LONGEST_WAIT = 0.2, 4.0
_LONGEST_HINT = 120.0
_STRIKES = 10
_MAY_BE_THE_REQUEST = (200, 500)
"""Statuses that a healthy endpoint gives to a request that it chokes on."""


@dataclass
class Health:
    """Of one endpoint, over all its models."""

    last_success: float = float("-inf")
    failing: int = 0
    """Requests that are being retried."""


class Retry:
    """For one model at one endpoint."""

    def __init__(self, patience: float, health: Health, halt: Halt) -> None:
        self._patience, self._health, self._halt = patience, health, halt
        self._last_good_start = float("-inf")
        self._gave_up = False
        """A call was given up, and none has succeeded since."""

    async def until_answered(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        try:
            return await self._try(attempt)
        except Transient as fault:
            self._health.failing += 1
            try:
                return await self._persist(attempt, fault)
            finally:
                self._health.failing -= 1

    async def _try(self, attempt: Callable[[], Awaitable[Reply]]) -> Reply:
        self._halt.check()
        started = monotonic()
        reply = await attempt()
        self._health.last_success, self._gave_up = monotonic(), False
        self._last_good_start = max(self._last_good_start, started)
        return reply

    async def _persist(self, attempt: Callable[[], Awaitable[Reply]], fault: Transient) -> Reply:
        first = previous = monotonic()
        strikes, backoff = 1, _FIRST_WAIT
        while strikes < _STRIKES:
            if fault.wait > max(self._patience, _LONGEST_HINT):
                raise Paused(f"The endpoint asks for a wait of {fault.wait:,.0f} s: {fault}")
            await self._halt.sleep(fault.wait + random.uniform(backoff / 2, backoff))
            try:
                return await self._try(attempt)
            except Transient as again:
                fault = again
            if monotonic() - max(first, self._health.last_success) >= self._patience:
                raise Paused(f"No call has succeeded for {self._patience:g} s (--patience). The last failure: {fault}")
            strikes += self._is_to_blame(fault, first, previous)
            previous, backoff = monotonic(), min(2 * backoff, _LONGEST_WAIT)
        self._gave_up = True
        raise CallFailed(f"A request failed {_STRIKES} times. The last failure: {fault}")

    def _is_to_blame(self, fault: Transient, first: float, previous: float) -> bool:
        """Whether the failure counts against the request, rather than against the endpoint."""
        if fault.status == 429:
            return False
        if fault.status in _MAY_BE_THE_REQUEST:
            return self._last_good_start > first or (self._health.failing == 1 and not self._gave_up)
        return self._last_good_start > previous
