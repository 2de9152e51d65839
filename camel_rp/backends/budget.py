"""A hard cap on spending: a call is sent only once its worst case is committed."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol

from camel_rp.backends.call import Call
from camel_rp.backends.faults import Transient
from camel_rp.backends.prices import Price
from camel_rp.core.backend import Reply
from camel_rp.core.errors import Error
from camel_rp.core.halt import Halt, Halted


class OverBudget(Exception):
    """The money left cannot cover this conversation's next call. It stays open."""


class Ledger(Protocol):
    async def reserve(self, conversation: str, usd: float) -> None:
        """Returns once it is committed. The conversation's next step settles it."""

    def release(self, conversation: str) -> None:
        """The call cost nothing."""

    def forfeit(self, conversation: str) -> None:
        """The call may have been billed, and nobody will say how much."""


def worst_case(call: Call, price: Price) -> float:
    """A prompt has at most as many tokens as bytes, and a reply as many as its cap."""
    model = call.model
    return price.of(call.prompt_bytes, (model.reply_cap or 0) * int(model.extra_body.get("n") or 1))


class Budget:
    def __init__(self, limit: float, spent: float, ledger: Ledger, halt: Halt) -> None:
        self.limit = limit
        self.spent = spent
        self.by_conversation: dict[str, float] = {}
        """What each conversation that is under way has cost."""
        self.dearest_call = 0.0
        self._ledger, self._halt = ledger, halt
        self._held: dict[str, float] = {}
        self._held_sum = 0.0
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    async def spend(self, conversation: str, worst: float, call: Callable[[], Awaitable[Reply]]) -> Reply:
        await self._hold(conversation, worst)
        cost = worst
        try:
            await self._ledger.reserve(conversation, worst)
            reply = await call()
            cost = reply.cost or 0
            return reply
        except BaseException as error:
            if isinstance(error, Error | Halted) or (isinstance(error, Transient) and not error.maybe_billed):
                cost = 0
                self._ledger.release(conversation)
            else:
                self._ledger.forfeit(conversation)
            raise
        finally:
            self._settle(conversation, cost)

    async def _hold(self, conversation: str, worst: float) -> None:
        self.dearest_call = max(self.dearest_call, worst)
        async with self._queue:
            while self.spent + self._held_sum + worst > self.limit:
                if not self._held:
                    raise OverBudget
                self._settled.clear()
                await self._settled.wait()
            self._halt.check()
            self._held[conversation] = worst
            self._held_sum += worst

    def _settle(self, conversation: str, cost: float) -> None:
        self._held_sum -= self._held.pop(conversation)
        self.spent += cost
        if conversation in self.by_conversation:
            self.by_conversation[conversation] += cost
        self._settled.set()
