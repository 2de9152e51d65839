"""Finding the requests a second that an endpoint takes: back off at a run of 429s, then probe ever faster."""

from bisect import bisect
from collections import deque
from math import inf
from time import monotonic

CATCH_UP_SECONDS = 0.05
"""How much of a late wake-up the following requests may make good."""

_BACKGROUND_SHARE = 0.1
"""Up to this share of 429s is noise. Only the excess over it adds up to evidence of a limit."""
_EVIDENCE = 6
_MEMORY_SECONDS = 60
_CUT, _SLOWEST = 0.95, 1 / 20
_FIRST_GROWTH, _ACCELERATION, _FASTEST_GROWTH = 0.001, 1.25, 0.25
UNDER_STATED = 0.99
_TRUST_STATED_SECONDS = 30


class RateFinder:
    def __init__(self, most: float = inf) -> None:
        self._most, self._stated = most, 0.0
        self._last_slot = -inf
        self._tickets = 0
        self._accepted: deque[float] = deque()
        """When the requests of the last minute went out, less those that were refused."""
        self._restart(inf)

    def _restart(self, rate: float) -> None:
        self._rate = min(rate, self._most)
        self._last_before_restart = self._last_refused = self._tickets
        self._evidence = 0.0
        self._growth, self._grow_at = _FIRST_GROWTH, monotonic() + 1

    @property
    def next_slot(self) -> float:
        return self._last_slot + 1 / self._rate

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
        self._tickets += 1
        return self._tickets

    def refused(self, ticket: int) -> None:
        if self._accepted:
            self._accepted.pop()
        if ticket <= self._last_before_restart:
            return
        # By tickets and not by the clock, since refusals come back sooner than replies, and in bunches.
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
        """What got through in the shortest span that tells. A limit that is counted by the minute comes in spurts."""
        now, accepted = monotonic(), self._accepted
        counts = {span: len(accepted) - bisect(accepted, now - span) for span in (1, 3, 10, _MEMORY_SECONDS)}
        span = next((span for span, count in counts.items() if count >= _EVIDENCE), _MEMORY_SECONDS)
        return max(counts[span] / span, _CUT * len(accepted) / _MEMORY_SECONDS)
