"""A hard cap on spending: a call is sent only once its worst case is committed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from camel_rp.backends.failures import Transient
from camel_rp.backends.prices import Price, Tokens
from camel_rp.core.agent import Model
from camel_rp.core.backend import BYTES_PER_TOKEN, EMBEDDED, Call, Reply
from camel_rp.core.errors import Error
from camel_rp.core.halt import Halt, Halted

_MARGIN = 1.05
_MOST_FOR_A_LONGER_PROMPT = 0.25
"""The largest share that is added to the dearest cost so far, for a prompt longer than any before it."""
_HEADROOM = 3
"""Once replies have cost more than their worst case, calls overlap only if the money covers this many times each."""
_MOST_HIDDEN_TOKENS = 128_000
"""The longest output that models allow. One that reasons outside the reply cap may bill this much for a call."""


class OverBudget(Exception):
    """The money left cannot cover this conversation's next call. It stays open."""


class Ledger(Protocol):
    async def reserve(self, conversation: str, usd: float) -> None:
        """Returns once it is committed. The conversation's next step settles it."""

    def release(self, conversation: str) -> None:
        """The call cost nothing."""

    def forfeit(self, conversation: str) -> None:
        """The call may have been billed for an unknown sum, so its whole reservation stays spent."""

    def latest_replies(self, model: str, role: str) -> Sequence[Reply]:
        """The tokens and cost of its recent replies in that role, so that a restart knows how it bills."""


@dataclass
class _Bills:
    """What a model's replies have cost in one role. Hidden reasoning and stated charges can exceed any worst case."""

    model: str
    count: int = 0
    total: float = 0
    dearest: float = 0
    longest_prompt: float = 1
    prompt_share: float = 0
    """The prompt's share of the tokens in the dearest reply."""
    has_overrun: bool = False
    """Some reply has cost more than its worst case."""
    in_flight: int = 0

    def add(self, reply: Reply, cost: float, worst: float, prompt_bytes: float) -> None:
        self.count += 1
        self.total += cost
        self.longest_prompt = max(self.longest_prompt, prompt_bytes)
        self.has_overrun |= cost > worst * 1.001
        if cost > self.dearest:
            self.dearest = cost
            self.prompt_share = reply.prompt_tokens / (reply.prompt_tokens + reply.completion_tokens or 1)

    @property
    def usual_overrun(self) -> float:
        """The average cost of a reply, once one has cost more than its worst case. Until then 0."""
        return self.total / self.count if self.has_overrun else 0

    def likely_worst(self, prompt_bytes: float) -> float:
        """What the next reply may cost: the dearest so far, a margin, and more where costs vary widely.

        It is 0 until a reply has cost more than its worst case.
        """
        if not self.has_overrun:
            return 0
        growth = min(self.prompt_share * max(prompt_bytes / self.longest_prompt - 1, 0), _MOST_FOR_A_LONGER_PROMPT)
        return self.dearest * (_MARGIN + growth) + self.dearest - self.total / self.count


class Budget:
    def __init__(self, limit: float, spent: float, ledger: Ledger, halt: Halt) -> None:
        self.limit = limit
        self.spent = spent
        self.by_conversation: dict[str, float] = {}
        """What each conversation that is under way has cost."""
        self.dearest_call = 0.0
        self.on_first_bill: Callable[[], None] = lambda: None
        self._ledger, self._halt = ledger, halt
        self._bills: dict[tuple[str, str, Price], _Bills] = {}
        self._held: dict[str, float] = {}
        self._held_sum = 0.0
        self._queue = asyncio.Lock()
        self._settled = asyncio.Event()

    @property
    def has_seen_a_bill(self) -> bool:
        return any(bills.count for bills in self._bills.values())

    @property
    def usual_overrun(self) -> float:
        return max((bills.usual_overrun for bills in self._bills.values()), default=0)

    async def spend(self, call: Call, price: Price, send: Callable[[], Awaitable[Reply]]) -> Reply:
        conversation, bills = call.conversation, self._bills_of(call.model, price)
        worst = _worst_case(call.model, price, call.prompt_bytes)
        cost = reserved = await self._hold(call, bills, worst)
        try:
            await self._ledger.reserve(conversation, reserved)
            reply = await send()
            cost = reply.cost or 0
            self._note_bill(bills, call, reply, worst)
            return reply
        except BaseException as error:
            if isinstance(error, Error | Halted) or (isinstance(error, Transient) and not error.maybe_billed):
                cost = 0
                self._ledger.release(conversation)
            else:
                self._ledger.forfeit(conversation)
            raise
        finally:
            bills.in_flight -= 1
            self._settle(conversation, cost)

    def set_aside(self, call: Call, price: Price) -> float:
        """Reserve money for a call in a batch. The sum counts as spent until the call is answered.

        No call of a batch can be stopped once the first bill shows hidden reasoning. So each also sets aside the most
        that such reasoning could cost, halved for every reply that the role has had. Under a tight budget, the first
        batches are therefore small.
        """
        bills, needed = self._bills_of(call.model, price), self.dearest_likely(call, price)
        if needed > (left := self.limit - self.spent - self._held_sum):
            raise OverBudget
        hidden = price.at_worst(Tokens(0, _MOST_HIDDEN_TOKENS)) * 0.5**bills.count
        reserved = min(max(needed, _HEADROOM * bills.usual_overrun) + hidden, left)
        self.spent += reserved
        self.dearest_call = max(self.dearest_call, needed)
        return reserved

    def dearest_likely(self, call: Call, price: Price) -> float:
        """The call's worst case, or more if earlier replies have exceeded theirs."""
        seen = self._likely_worst(call, self._bills_of(call.model, price))
        return max(_worst_case(call.model, price, call.prompt_bytes), seen)

    def settle_set_aside(
        self, call: Call, price: Price | None, reserved: float, cost: float | None, reply: Reply | None
    ) -> None:
        """If the cost is unknown, what was set aside stays spent."""
        self.spent -= reserved
        self._charge(call.conversation, reserved if cost is None else cost)
        if reply and price:
            self._note_bill(
                self._bills_of(call.model, price), call, reply, _worst_case(call.model, price, call.prompt_bytes)
            )

    def _note_bill(self, bills: _Bills, call: Call, reply: Reply, worst: float) -> None:
        cost = reply.cost or 0
        if reply.completion_tokens or reply.finish == EMBEDDED or cost > worst:
            bills.add(reply, cost, worst, call.prompt_bytes)
            if bills.count == 1:
                self.on_first_bill()

    def _bills_of(self, model: Model, price: Price) -> _Bills:
        if (key := (model.model, model.role, price)) not in self._bills:
            bills = self._bills[key] = _Bills(model.model)
            for reply in self._ledger.latest_replies(model.model, model.role):
                size = reply.prompt_tokens * BYTES_PER_TOKEN
                # It may have been bought at a lower rate, such as that of a batch.
                cost = max(price.of(Tokens(reply.prompt_tokens, reply.completion_tokens)), reply.cost or 0)
                bills.add(reply, cost, _worst_case(model, price, size), size)
            if bills.count:
                self.on_first_bill()
        return self._bills[key]

    def _likely_worst(self, call: Call, bills: _Bills) -> float:
        """The likely worst cost, by this model's replies in any role. For a role with no reply yet, by any model's."""
        like = (other for other in self._bills.values() if other.model == bills.model or not bills.count)
        return max(other.likely_worst(call.prompt_bytes) for other in like)

    async def _hold(self, call: Call, bills: _Bills, worst: float) -> float:
        """Waits until the call can be afforded, and returns what is set aside for it."""
        async with self._queue:
            while True:
                seen = self._likely_worst(call, bills)
                needed = max(worst, seen)
                headroom = _HEADROOM if seen and self._held else 1
                is_affordable = self.spent + (self._held_sum + needed) * headroom <= self.limit
                # Only bills show whether the worst case holds, so a role gets one call at once, and one more per reply.
                if is_affordable and bills.in_flight <= bills.count:
                    break
                if not self._held:
                    raise OverBudget
                self._settled.clear()
                await self._settled.wait()
            self._halt.check()
            self.dearest_call = max(self.dearest_call, needed)
            bills.in_flight += 1
            self._held[call.conversation] = needed
            self._held_sum += needed
            return needed

    def _settle(self, conversation: str, cost: float) -> None:
        self._held_sum -= self._held.pop(conversation)
        self._charge(conversation, cost)

    def _charge(self, conversation: str, cost: float) -> None:
        self.spent += cost
        if conversation in self.by_conversation:
            self.by_conversation[conversation] += cost
        self._settled.set()


def _worst_case(model: Model, price: Price, prompt_bytes: float) -> float:
    """A prompt has at most as many tokens as bytes, and a reply as many as its cap."""
    return price.at_worst(Tokens(prompt_bytes, (model.reply_cap or 0) * int(model.extra_body.get("n") or 1)))
