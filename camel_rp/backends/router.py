"""The backend that a run talks to: it sends each request down its model's route."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from camel_rp.backends.budget import Budget, Ledger, worst_case
from camel_rp.backends.cache import Cache, cache_key
from camel_rp.backends.embedded import Embedded
from camel_rp.backends.endpoint import Endpoint
from camel_rp.backends.pacing import Pacer, SharedLimit
from camel_rp.backends.prices import FREE, Price, listed_price
from camel_rp.backends.retry import Health, Retry
from camel_rp.core.agent import Model
from camel_rp.core.backend import Reply, Request, TextListener
from camel_rp.core.errors import UsageError
from camel_rp.core.halt import Halt


@dataclass(frozen=True)
class Policy:
    rpm: float | None = None
    tpm: float | None = None
    patience: float = 60
    cache: Path | None = None


@dataclass(frozen=True)
class _Route:
    """One model at one endpoint."""

    endpoint: Endpoint
    retry: Retry
    pacer: Pacer
    price: Price | None


class Router:
    def __init__(self, policy: Policy, halt: Halt, say: Callable[[str], None]) -> None:
        self.ranks: dict[str, int] = {}
        """By conversation. Under a rate limit, the lowest is served first."""
        self._budget: Budget | None = None
        self._cache: Cache | None = None
        self._policy, self._halt = policy, halt
        self._embedded = Embedded(say)
        self._endpoints: dict[tuple[str, str], Endpoint] = {}
        self._routes: dict[tuple[object, ...], _Route] = {}
        self._pacers: dict[tuple[str, str], Pacer] = {}
        self._shared_limits = defaultdict[str, SharedLimit](SharedLimit)
        self._health = defaultdict[str, Health](Health)

    async def complete(self, request: Request, listener: TextListener | None = None) -> Reply:
        if not self._policy.cache:
            return await self._buy(request, listener)
        self._cache = self._cache or Cache(self._policy.cache)
        reply = await self._cache.reuse_or(cache_key(request), partial(self._buy, request, listener))
        if reply.from_cache and listener:
            listener(reply.text)
        return reply

    async def _buy(self, request: Request, listener: TextListener | None) -> Reply:
        if request.model.is_local:
            self._halt.check()
            return await self._embedded.complete(request, listener)
        if not request.model.model:
            raise await self.no_model(request.model, "an agent")
        route = self._route(request.model)
        attempt = partial(self._attempt, route, request, listener)
        rank = self.ranks.get(request.conversation, 0)
        return await route.retry.until_answered(partial(route.pacer.in_turn, request, rank, attempt))

    def limit_spending(self, limit: float, spent: float, ledger: Ledger) -> Budget:
        self._budget = Budget(limit, spent, ledger, self._halt)
        return self._budget

    def price(self, model: Model) -> Price | None:
        """Raises if the model's address or key is unusable."""
        return FREE if model.is_local else self._route(model).price

    def price_for_budget(self, model: Model) -> Price:
        if not (price := self.price(model)):
            raise UsageError(
                f"--budget needs a price, and none is known for {model.model!r}."
                " Give it as --price IN,OUT, in US dollars per million tokens."
            )
        return price

    async def no_model(self, model: Model, who: str) -> UsageError:
        endpoint = self._endpoint(model)
        names = await endpoint.model_names()
        more = f" and {len(names) - 30} more" if len(names) > 30 else ""
        offer = f" {endpoint.address} offers: {', '.join(names[:30])}{more}." if names else ""
        return UsageError(f"No model is named for {who}. Give one with --model.{offer}")

    async def aclose(self) -> None:
        await self._embedded.close()
        if self._cache:
            self._cache.close()
        for endpoint in self._endpoints.values():
            await endpoint.close()

    async def _attempt(self, route: _Route, request: Request, listener: TextListener | None) -> Reply:
        send = partial(self._send, route, request, listener)
        if not self._budget:
            return await send()
        worst = worst_case(request, self.price_for_budget(request.model))
        return await self._budget.spend(request.conversation, worst, send)

    async def _send(self, route: _Route, request: Request, listener: TextListener | None) -> Reply:
        reply = await route.endpoint.complete(request, listener)
        if route.price:
            reply.cost = route.price.of(reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens)
        return reply

    def _route(self, model: Model) -> _Route:
        key = (model.base_url, model.api_key_env, model.model, model.price)
        if key not in self._routes:
            endpoint = self._endpoint(model)
            price = Price.flat(model.price) if model.price else listed_price(model.model, endpoint.address)
            retry = Retry(self._policy.patience, self._health[model.base_url], self._halt)
            self._routes[key] = _Route(endpoint, retry, self._pacer(model.base_url, model.model), price)
        return self._routes[key]

    def _pacer(self, base_url: str, name: str) -> Pacer:
        if (base_url, name) not in self._pacers:
            shared = self._shared_limits[base_url]
            self._pacers[base_url, name] = Pacer(self._policy.rpm, self._policy.tpm, shared, self._halt)
        return self._pacers[base_url, name]

    def _endpoint(self, model: Model) -> Endpoint:
        key = (model.base_url, model.api_key_env)
        if key not in self._endpoints:
            self._endpoints[key] = Endpoint(*key, lambda name, *limits: self._pacer(key[0], name).stated(*limits))
        return self._endpoints[key]
