"""Under a budget, starting a conversation only if the money looks enough to finish it and the open ones."""

import asyncio

from camel_rp.backends.budget import Budget
from camel_rp.backends.router import Router
from camel_rp.batch.estimate import assumed_loads
from camel_rp.batch.job import Job
from camel_rp.store.reader import Averages
from camel_rp.store.totals import NANO
from camel_rp.store.writer import RunWriter

_GENEROUS_REPLY = 800
_MARGIN = 1.1
_OVERRUN = 0.1
"""What a conversation is still expected to need once it has outrun the average, as a share of that."""


class Admission:
    def __init__(self, budget: Budget, guess: float, so_far: Averages) -> None:
        """`guess` is a generous cost for one conversation. It fades as real ones finish."""
        self._budget, self._guess = budget, guess
        self._finished, self._their_cost = so_far.priced, so_far.priced * so_far.cost
        self._queue = asyncio.Lock()
        self._left = asyncio.Event()

    async def has_room(self) -> bool:
        """Waits while finishing conversations may still show that there is."""
        async with self._queue:
            while self._budget.by_conversation:
                if self._is_enough((self._guess + self._their_cost) / (1 + self._finished) * _MARGIN):
                    return True
                self._left.clear()
                await self._left.wait()
            return not self._finished or self._is_enough(self._their_cost / self._finished)

    def enter(self, conversation: str, spent: float = 0) -> None:
        self._budget.by_conversation[conversation] = spent

    def leave(self, conversation: str, *, finished: bool) -> None:
        cost = self._budget.by_conversation.pop(conversation)
        if finished:
            self._finished += 1
            self._their_cost += cost
        self._left.set()

    def _is_enough(self, expected: float) -> bool:
        budget = self._budget
        promised = sum(max(expected - spent, _OVERRUN * expected) for spent in budget.by_conversation.values())
        return budget.limit - budget.spent - promised >= expected + budget.dearest_call


def start_budget(job: Job, store: RunWriter, router: Router) -> Admission | None:
    """Put the router under the job's budget, counting all that the folder has spent."""
    if job.settings.budget is None:
        return None
    totals = store.totals
    spent = (totals["money", "cost"] + totals["money", "reserved"]) / NANO
    # Calls that were made before the model had a price count at today's.
    for name, prompt_tokens in totals.of("unpriced_prompt_tokens").items():
        price = router.price_for_budget(job.model_named(name))
        spent += price.of(prompt_tokens, totals["unpriced_completion_tokens", name], calls=totals.sum("calls"))
    budget = router.limit_spending(job.settings.budget, spent, store)
    guess = sum(
        known.of(load.prompt_tokens, load.completion_tokens, calls=load.calls)
        for role, load in assumed_loads(job, _GENEROUS_REPLY).items()
        if job.models[role].model and (known := router.price(job.models[role]))
    )
    return Admission(budget, guess or job.settings.budget, store.reader.averages())
