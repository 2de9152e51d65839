"""Counting what has passed, and telling whether another attempt is called for."""

import asyncio
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager

from camel_rp.core.errors import Parked
from camel_rp.store.marks import SURPLUS, UNCHECKED

_BENEFIT_OF_THE_DOUBT = 3
"""Passes assumed at the start, so that the rate begins at 1 and a new run starts no more than its target."""
_FEWEST_TO_GIVE_UP, _LATEST, _HARDLY_ANY = 50, 300, 0.02


class Target:
    def __init__(self, wanted: int | None) -> None:
        self.wanted = wanted
        self.kept = 0
        self.surplus = 0
        self.rejected = Counter[str]()
        """By the name of the check."""
        self.latest = deque[bool](maxlen=_LATEST)
        """Whether each of the latest new conversations passed."""
        self.parked: set[str] = set()
        """Attempts that wait for a batch, or whose judge does."""
        self._under_way = 0
        self._news = asyncio.Event()

    @property
    def is_met(self) -> bool:
        return self.wanted is not None and self.kept >= self.wanted

    @property
    def is_hopeless(self) -> bool:
        latest = self.latest
        return bool(self.wanted) and len(latest) >= _FEWEST_TO_GIVE_UP and sum(latest) < _HARDLY_ANY * len(latest)

    def count(self, rejection: str, sign: int) -> None:
        if not rejection:
            self.kept += sign
        elif rejection == SURPLUS.name:
            self.surplus += sign
        elif rejection != UNCHECKED.name:
            self.rejected[rejection] += sign

    async def calls_for_another(self) -> bool:
        """Whether to begin another attempt.

        It waits while those under way may reach the target, or revive hope of it.
        """
        while not (self.is_met or (self.is_hopeless and not self._under_way)):
            passed = self.kept + self.surplus + _BENEFIT_OF_THE_DOUBT
            likely = (self._under_way + len(self.parked)) * passed / (passed + self.rejected.total())
            if self.wanted is None or (self.kept + likely < self.wanted and not self.is_hopeless):
                return True
            if not self._under_way:
                break
            self._news.clear()
            await self._news.wait()
        return False

    @contextmanager
    def attempt(self, conversation: str) -> Iterator[None]:
        self.parked.discard(conversation)
        self._under_way += 1
        try:
            yield
        except Parked:
            self.parked.add(conversation)
            raise
        finally:
            self._under_way -= 1
            self._news.set()
