"""Endpoints that serve the same models. A conversation stays on one, so that its prefix cache hits."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from time import monotonic

from camel_rp.backends.failures import TimedOut, Transient, Unreachable
from camel_rp.core.backend import Json, Reply

_FAILURES_IN_A_ROW = 5
_FIRST_REST, _LONGEST_REST = 1.0, 30.0


@dataclass
class _Replica:
    url: str
    address: str
    conversations: int = 0
    in_flight: int = 0
    calls: int = 0
    failures: int = 0
    in_a_row: int = 0
    rest: float = 0
    """How long it is left out for. 0 while it is in use."""
    try_at: float = 0
    was_refused: bool = False


class Replicas:
    def __init__(self, addresses: Mapping[str, str]) -> None:
        """`addresses` gives each base URL in the form that may be shown."""
        self._all = [_Replica(url, address) for url, address in addresses.items()]
        self._homes: dict[str, _Replica] = {}

    async def attempt(self, conversation: str, send: Callable[[str], Awaitable[Reply]]) -> Reply:
        replica = self._home(conversation)
        calls_before = replica.calls
        replica.in_flight += 1
        try:
            reply = await send(replica.url)
        except Unreachable as refusal:
            replica.was_refused = True
            if all(other.was_refused and not other.calls for other in self._all):
                raise
            self._failed(replica, is_down=True)
            raise Transient(str(refusal)) from None
        except TimedOut:
            self._failed(replica, is_down=replica.calls == calls_before)
            raise
        except Transient as fault:
            if fault.status != 429:
                self._failed(replica, is_down=not fault.status and not fault.maybe_billed)
            raise
        finally:
            replica.in_flight -= 1
        replica.calls += 1
        replica.in_a_row = replica.rest = 0
        return reply

    def leave(self, conversation: str) -> None:
        if home := self._homes.pop(conversation, None):
            home.conversations -= 1

    def report(self) -> list[Json]:
        """The state of each replica. Empty if there is only one."""
        return [
            {"address": r.address, "up": not r.rest, "open": r.conversations, "calls": r.calls, "failures": r.failures}
            for r in self._all * (len(self._all) > 1)
        ]

    def _home(self, conversation: str) -> _Replica:
        if (home := self._homes.get(conversation)) and not home.rest:
            return home
        self.leave(conversation)
        now = monotonic()
        # A failed replica gets one trial conversation after its rest. If all rest, the one nearest its end is taken.
        usable = [r for r in self._all if not r.rest or (r.try_at <= now and not r.in_flight)]
        if usable:
            home = min(usable, key=lambda replica: (replica.conversations, replica.calls))
        else:
            home = min(self._all, key=lambda replica: replica.try_at)
        if home.rest:
            home.rest = min(2 * home.rest, _LONGEST_REST)
            home.try_at = now + home.rest
        home.conversations += 1
        self._homes[conversation] = home
        return home

    def _failed(self, replica: _Replica, *, is_down: bool) -> None:
        replica.failures += 1
        replica.in_a_row += 1
        if not replica.rest and (is_down or replica.in_a_row >= _FAILURES_IN_A_ROW):
            replica.rest = _FIRST_REST
        replica.try_at = monotonic() + replica.rest
