"""The backend that a run talks to. A call goes through cache, retry, replica, capacity, pacing and budget."""

from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from camel_rp.backends.batch.batcher import Batcher
from camel_rp.backends.budget import Budget, Ledger
from camel_rp.backends.cache import Cache
from camel_rp.backends.capacity import Capacity
from camel_rp.backends.embedded import Embedded
from camel_rp.backends.endpoint import Endpoint
from camel_rp.backends.failures import Unserved
from camel_rp.backends.pacing import Pacer, SharedLimit
from camel_rp.backends.prices import FREE, FlexPrice, ListedPrice, Price, batch_price, price_advice, price_of
from camel_rp.backends.replicas import Replicas
from camel_rp.backends.retry import Health, Retry
from camel_rp.core.agent import Model
from camel_rp.core.backend import Call, Json, Reply, Request, TextListener
from camel_rp.core.batches import BatchNotes
from camel_rp.core.errors import CallFailed, UsageError
from camel_rp.core.halt import Halt
from camel_rp.core.settings.credentials import addresses_of
from camel_rp.core.start_up import starting_up

Send = Callable[[str, Price | None], Awaitable[Reply]]
"""Makes one attempt at a base URL, here or on a worker, and prices the reply."""


@dataclass(frozen=True)
class Policy:
    rpm: float | None = None
    tpm: float | None = None
    patience: float = 60
    cache: Path | None = None
    batch_wait: float | None = None


@dataclass(frozen=True)
class _Route:
    """One model, and the endpoints that serve it."""

    replicas: Replicas
    retry: Retry
    prices: dict[str, Price | None]
    """By base URL, since replicas may be at different providers."""
    batch_price: Callable[[], Price | None]
    """Worked out when it is first needed, since loading the list is slow."""


class Router:
    def __init__(self, policy: Policy, halt: Halt, say: Callable[[str], None]) -> None:
        self._policy, self.halt, self._say = policy, halt, say
        self._senders = Senders(self.note_limits, say)
        self._budget: Budget | None = None
        self._cache: Cache | None = None
        self.batchers: list[Batcher] = []
        self._batcher_of: dict[str, Batcher] = {}
        self._ranks: dict[str, int] = {}
        self._routes: dict[tuple[object, ...], _Route] = {}
        self._replicas: dict[tuple[str, ...], Replicas] = {}
        self._health: dict[tuple[str, ...], Health] = {}
        self._capacities = defaultdict[str, Capacity](lambda: Capacity(halt))
        self._unserved: dict[str, Unserved] = {}
        self._pacers: dict[tuple[str, str], Pacer] = {}
        self._shared_limits = defaultdict[str, SharedLimit](SharedLimit)
        self._guesses_told: set[str] = set()

    def complete(self, request: Request, listener: TextListener | None = None) -> Awaitable[Reply]:
        call = Call.of(request, cached=bool(self._policy.cache))
        buy = partial(self._buy, call, partial(self._senders.send, request, listener))
        batcher = self._batcher_of.get(request.conversation)
        if batcher and request.model.model and not (request.model.is_local or request.embeds):
            buy = partial(self._from_a_batch, batcher, request, call, buy)
        reply = self._reuse_or(call, buy)
        return _told_if_cached(reply, listener) if listener else reply

    async def govern(self, call: Call, send: Send) -> Reply:
        """Decide whether, when and where `send` runs."""
        return await self._reuse_or(call, partial(self._buy, call, send))

    def batcher_for(self, notes: BatchNotes, models: Iterable[Model]) -> Batcher | None:
        """The batcher of a run folder. None if none of its calls is in a batch, or is to be."""
        models = [model for model in models if not model.is_local]
        if not (any(model.batch for model in models) or notes.batches() or notes.conversations()):
            return None
        policy = self._policy
        self.batchers.append(Batcher(notes, models, self._endpoint_of, policy.patience, policy.batch_wait, self._say))
        return self.batchers[-1]

    def enter(self, conversation: str, rank: int, batcher: Batcher | None = None) -> None:
        """Under a rate limit, the lowest rank is served first."""
        self._ranks[conversation] = rank
        if batcher:
            self._batcher_of[conversation] = batcher

    def unserved(self, conversation: str) -> Unserved | None:
        """The conversation's call that was given up, if the endpoint may be to blame and not the request."""
        return self._unserved.get(conversation)

    def is_answering(self, urls: Iterable[str] = ()) -> bool:
        """Whether a call is in flight, at one of these endpoints or at any."""
        return any(self._capacities[url].in_flight for url in urls or self._capacities)

    def leave(self, conversation: str) -> None:
        del self._ranks[conversation]
        self._batcher_of.pop(conversation, None)
        self._unserved.pop(conversation, None)
        for replicas in self._replicas.values():
            replicas.leave(conversation)

    def note_limits(self, url: str, model: str, rpm: float | None, tpm: float | None) -> None:
        self._pacer(url, model).stated(rpm, tpm)

    def limit_spending(self, limit: float, spent: float, ledger: Ledger) -> Budget:
        self._budget = Budget(limit, spent, ledger, self.halt)
        return self._budget

    def replica_report(self) -> list[Json]:
        return [replica for replicas in self._replicas.values() for replica in replicas.report()]

    def price(self, model: Model) -> Price | None:
        """The model's price at its first address. Raises if an address or the key is unusable."""
        return FREE if model.is_local else self._route(model).prices[_urls(model)[0]]

    def usual_price(self, model: Model) -> Price | None:
        """The batch rate, if the model's calls go out in batches."""
        return self._route(model).batch_price() if model.batch and not model.is_local else self.price(model)

    def price_for_budget(self, model: Model) -> Price:
        price = self.price(model)
        if not price or not (model.is_local or all(self._route(model).prices.values())):
            raise UsageError(f"--budget needs a price, and none is known for {model.model!r}. {price_advice(model)}")
        return price

    async def no_model(self, model: Model, who: str) -> UsageError:
        endpoint = self._endpoint_of(model)
        names = await endpoint.model_names()
        more = f" and {len(names) - 30} more" if len(names) > 30 else ""
        offer = f" {endpoint.address} offers: {', '.join(names[:30])}{more}." if names else ""
        return UsageError(f"No model is named for {who}. Give one with --model.{offer}")

    async def aclose(self) -> None:
        await self._senders.aclose()
        if self._cache:
            self._cache.close()

    def _endpoint_of(self, model: Model) -> Endpoint:
        """The model's endpoint, or the first of its replicas."""
        return self._senders.endpoint(_urls(model)[0], model)

    def _reuse_or(self, call: Call, buy: Callable[[], Awaitable[Reply]]) -> Awaitable[Reply]:
        if not (self._policy.cache and call.cache_key):
            return buy()
        self._cache = self._cache or Cache(self._policy.cache)
        addresses = [""] if call.model.is_local else sorted(addresses_of(call.model.base_url))
        return self._cache.reuse_or(call.cache_key, addresses, buy)

    async def _from_a_batch(
        self, batcher: Batcher, request: Request, call: Call, live: Callable[[], Awaitable[Reply]]
    ) -> Reply:
        self.halt.check()
        if self._budget:
            self.price_for_budget(call.model)
        return await batcher.reply(request, call, self._route(call.model).batch_price(), self._budget) or await live()

    async def _buy(self, call: Call, send: Send) -> Reply:
        if call.model.is_local:
            self.halt.check()
            return await send("", None)
        if not call.model.model:
            raise await self.no_model(call.model, "an agent")
        route = self._route(call.model)
        if self._budget:
            self.price_for_budget(call.model)
        paced = partial(self._paced, call, send, route)
        try:
            return await route.retry.until_answered(partial(route.replicas.attempt, call.conversation, paced))
        except Unserved as failure:
            self._unserved[call.conversation] = failure
            raise CallFailed(str(failure)) from None

    def _paced(self, call: Call, send: Send, route: _Route, url: str) -> Awaitable[Reply]:
        capacity, price, rank = self._capacities[url], route.prices[url], self._ranks.get(call.conversation, 0)
        attempt: Callable[[], Awaitable[Reply]] = partial(
            capacity.measure, call.model.timeout, partial(send, url, price)
        )
        if self._budget and price:
            attempt = partial(self._budget.spend, call, price, attempt)
        return capacity.in_slot(rank, partial(self._pacer(url, call.model.model).in_turn, call, rank, attempt))

    def _route(self, model: Model) -> _Route:
        reached_by = (model.base_url, model.api_key_env, model.has_own_address, model.api, model.model)
        priced_by = (model.price, model.price_is_borrowed, model.flex, str(model.extra_body.get("service_tier")))
        if (route := self._routes.get(key := reached_by + priced_by)) is None:
            route = self._routes[key] = self._new_route(model)
        return route

    def _new_route(self, model: Model) -> _Route:
        urls = _urls(model)
        endpoints = {url: self._senders.endpoint(url, model) for url in urls}
        addresses = {url: endpoint.address for url, endpoint in endpoints.items()}
        with starting_up():
            standard = {url: price_of(model, address) for url, address in addresses.items()}
        if (first := standard[urls[0]]) and first.is_guess:
            self._tell_of_guess(model, first, addresses[urls[0]])
        # Groq gives no discount for the flex tier.
        live = {
            url: FlexPrice(price) if price and model.flex and not endpoints[url].is_groq else price
            for url, price in standard.items()
        }
        health = self._health.setdefault(urls, Health(partial(self.is_answering, urls)))
        retry = Retry(self._policy.patience, health, self.halt, waits_for_capacity=model.flex)
        batched = cache(lambda: first and batch_price(model, first, addresses[urls[0]]))
        return _Route(self._replicas.setdefault(urls, Replicas(addresses)), retry, live, batched)

    def _tell_of_guess(self, model: Model, price: Price, address: str) -> None:
        if isinstance(price, ListedPrice):
            guess = f"No price is listed for {address}, so {model.model!r} is priced by its name: {price}."
            advice = f"{price_advice(model)} A server of your own takes --price 0,0."
        else:
            guess = f"No price is listed for {model.model!r}, so it takes that of --price."
            advice = f"If its own differs, set price under [roles.{model.role}] in a --config file."
        if guess not in self._guesses_told:
            self._guesses_told.add(guess)
            self._say(f"{guess} {advice}")

    def _pacer(self, url: str, model: str) -> Pacer:
        if (url, model) not in self._pacers:
            self._pacers[url, model] = Pacer(self._policy.rpm, self._policy.tpm, self._shared_limits[url], self.halt)
        return self._pacers[url, model]


async def _told_if_cached(coming: Awaitable[Reply], listener: TextListener) -> Reply:
    if (reply := await coming).from_cache:
        listener(reply.text)
    return reply


def _urls(model: Model) -> tuple[str, ...]:
    return model.base_url or ("",)


OnLimits = Callable[[str, str, float | None, float | None], None]
"""Takes the base URL, the model, and the requests and tokens a minute that its headers state."""


class Senders:
    """The connections of one process. A Ray worker has these and no router."""

    def __init__(self, on_limits: OnLimits, say: Callable[[str], None]) -> None:
        self._on_limits, self._say = on_limits, say
        self._embedded = Embedded(say)
        self._endpoints: dict[tuple[object, ...], Endpoint] = {}

    def send(self, request: Request, listener: TextListener | None, url: str, price: Price | None) -> Awaitable[Reply]:
        if request.model.is_local:
            return self._embedded.complete(request, listener)
        return self.endpoint(url, request.model).complete(request, listener, price)

    def endpoint(self, url: str, model: Model) -> Endpoint:
        """Raises if the address or the key is unusable."""
        if (key := (url, model.api_key_env, model.has_own_address, model.api)) not in self._endpoints:
            on_limits, is_general = partial(self._on_limits, url), not model.has_own_address
            self._endpoints[key] = Endpoint(
                url, model.api_key_env, on_limits, self._say, is_general=is_general, api=model.api
            )
        return self._endpoints[key]

    async def aclose(self) -> None:
        await self._embedded.close()
        for endpoint in self._endpoints.values():
            await endpoint.close()
