"""Under a budget, starting a conversation only if the money looks enough to finish it and the open ones."""

import asyncio

from camel_rp.backends.budget import Budget, Ledger
from camel_rp.backends.prices import Tokens, total
from camel_rp.backends.router import Router
from camel_rp.jobs.job import Job, cost_of_load
from camel_rp.store.reader import Averages
from camel_rp.store.totals import NANO, Totals
from camel_rp.store.writer import RunWriter

_GENEROUS_REPLY = 800
_MARGIN = 1.1
_OVERRUN = 0.1
"""What a conversation is still expected to need once it has outrun the average, as a share of that."""
_TOO_MUCH_TO_LEAVE = 0.25
"""With this share of the budget left, one more conversation begins in any case. A higher budget finishes it."""


class Admission:
    def __init__(self, budget: Budget, guess: float, calls: float, so_far: Averages, *, in_rounds: bool) -> None:
        """`guess` is a generous cost for one conversation of `calls` calls. Real costs outweigh it as they come in."""
        self._budget, self._guess, self._calls = budget, guess, calls
        self._finished, self._their_cost = so_far.priced, so_far.priced * so_far.cost
        self._queue = asyncio.Lock()
        self._news = asyncio.Event()
        budget.on_first_bill = self._news.set
        self._in_rounds = in_rounds
        """Whether calls go in batches, where waiting for a first bill would take a whole round."""
        self._parked: dict[str, float] = {}
        self._parked_cost = 0.0

    async def has_room(self) -> bool:
        """Whether the budget has room for one more conversation. If that is still unclear, wait for more costs."""
        budget = self._budget
        async with self._queue:
            while budget.by_conversation or self._parked:
                guess = max(self._guess, self._calls * budget.usual_overrun)
                expected = (guess + self._their_cost) / (1 + self._finished) * _MARGIN
                if (budget.has_seen_a_bill or self._finished or self._in_rounds) and self._is_enough(expected):
                    return True
                if not budget.by_conversation:
                    return False
                self._news.clear()
                await self._news.wait()
            has_plenty = budget.limit - budget.spent > _TOO_MUCH_TO_LEAVE * budget.limit
            return has_plenty or not self._finished or self._is_enough(self._their_cost / self._finished)

    def enter(self, conversation: str, spent: float = 0) -> None:
        self._budget.by_conversation[conversation] = spent
        self._parked_cost -= self._parked.pop(conversation, 0)

    def park(self, conversation: str) -> None:
        """Keep counting a conversation that leaves to wait for a batch."""
        self._parked[conversation] = self._budget.by_conversation[conversation]
        self._parked_cost += self._parked[conversation]

    def leave(self, conversation: str, *, finished: bool) -> None:
        cost = self._budget.by_conversation.pop(conversation)
        if finished:
            self._finished += 1
            self._their_cost += cost
        self._news.set()

    def _is_enough(self, expected: float) -> bool:
        budget = self._budget
        promised = sum(max(expected - spent, _OVERRUN * expected) for spent in budget.by_conversation.values())
        of_the_parked = len(self._parked) * expected
        promised += max(of_the_parked - self._parked_cost, _OVERRUN * of_the_parked)
        return budget.limit - budget.spent - promised >= expected + budget.dearest_call


def unpriced_cost(job: Job, totals: Totals, router: Router) -> float:
    """The cost, at today's prices, of the calls that were made while their model had no price."""
    cost = 0.0
    for name, prompt_tokens in totals.of("unpriced_prompt_tokens").items():
        price = router.price_for_budget(job.model_named(name))
        tokens = Tokens(prompt_tokens, totals["unpriced_completion_tokens", name])
        cost += total(price, tokens, totals.sum("calls") * prompt_tokens / totals.sum("prompt_tokens"))
    return cost


def start_budget(
    job: Job, store: RunWriter, router: Router, ledger: Ledger, spent_elsewhere: float
) -> Admission | None:
    """Put the router under the job's budget, counting all that the folder has spent."""
    if job.settings["budget"] is None:
        return None
    totals = store.totals
    spent = (totals["money", "cost"] + totals["money", "reserved"]) / NANO + spent_elsewhere
    spent += unpriced_cost(job, totals, router)
    budget = router.limit_spending(job.settings["budget"], spent, ledger)
    loads = job.loads(_GENEROUS_REPLY)
    guess = sum(
        cost_of_load(load, known)
        for role, load in loads.items()
        if job.models[role].model and (known := router.usual_price(job.models[role]))
    )
    calls = sum(load.calls for load in loads.values())
    return Admission(
        budget, guess or job.settings["budget"], calls, store.reader.averages(), in_rounds=bool(router.batchers)
    )
