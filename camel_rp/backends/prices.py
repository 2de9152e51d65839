"""What tokens cost: by the user's rates, or by the list inside `genai-prices`, offline."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from camel_rp.core.agent import Model

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation

_MILLION = 1_000_000
_CACHE_WRITE_SURCHARGE = 1.25
"""Times the input rate, as OpenAI and Anthropic bill the tokens that they report as written to the cache."""
_HOUR_SURCHARGE = 2
"""The same for what Anthropic is asked to keep for an hour."""


@dataclass(frozen=True, slots=True)
class Tokens:
    """Of one call. `prompt` includes the tokens that were read from the cache or written to it."""

    prompt: float
    output: float
    cache_read: float = 0
    cache_write: float = 0
    for_an_hour: float = 0
    """Those of `cache_write` that are kept so long."""

    def split_over(self, calls: float) -> "Tokens":
        return Tokens(self.prompt / calls, self.output / calls, self.cache_read / calls, self.cache_write / calls)


@dataclass(frozen=True, slots=True)
class GivenPrice:
    rates: Sequence[float]
    """US dollars per million tokens: input, output and, optionally, cache reads and cache writes."""
    is_guess: bool = False
    """It was given for another model at the same address."""

    def of(self, tokens: Tokens, tier: str = "") -> float:
        unless_given = (self.rates[0], self.rates[0] * _CACHE_WRITE_SURCHARGE)
        per_input, per_output, per_read, per_write = (*self.rates, *unless_given[len(self.rates) - 2 :])
        written = min(tokens.cache_write, tokens.prompt - tokens.cache_read)
        fresh = tokens.prompt - tokens.cache_read - written
        prompt = fresh * per_input + tokens.cache_read * per_read + written * per_write
        if tokens.for_an_hour and len(self.rates) < 4:
            prompt += min(tokens.for_an_hour, written) * (per_input * _HOUR_SURCHARGE - per_write)
        return (prompt + tokens.output * per_output) / _MILLION

    def at_worst(self, tokens: Tokens) -> float:
        """A budget takes each byte of a prompt for a token, which more than covers the usual surcharge on writes."""
        per_input, per_output, *for_the_cache = self.rates
        return (tokens.prompt * max([per_input, *for_the_cache]) + tokens.output * per_output) / _MILLION

    def __str__(self) -> str:
        return f"${self.rates[0]:g} in and ${self.rates[1]:g} out per million tokens, as given"


@dataclass(frozen=True, slots=True)
class ListedPrice:
    provider: str
    model: str
    asked_tier: str
    dearest_time: datetime
    is_guess: bool
    """The list does not know the address, so this is what the maker of a model of that name charges."""

    def of(self, tokens: Tokens, tier: str = "") -> float:
        """The cost at this time of day, and at the service tier that the reply names."""
        return float(self._calculate(tokens, tier or self.asked_tier).total_price)

    def at_worst(self, tokens: Tokens) -> float:
        """At the dearest hour, with the whole prompt written to the cache, and no discount for the tier."""
        written = Tokens(tokens.prompt, tokens.output, cache_write=tokens.prompt)
        tier = "" if self.asked_tier == "flex" else self.asked_tier
        return max(float(self._calculate(each, tier, self.dearest_time).total_price) for each in (tokens, written))

    def __str__(self) -> str:
        listing = self._calculate(Tokens(0, 0), self.asked_tier)
        prices = listing.model_price
        rates: list[Any] = [prices.input_mtok, prices.output_mtok or 0]
        read, written = (float(getattr(rate, "base", rate)) for rate in rates)
        return (
            f"${read:g} in and ${written:g} out per million tokens,"
            f" from genai-prices' entry for {listing.model.id} hosted by {listing.provider.name}"
        )

    def _calculate(self, tokens: Tokens, tier: str, when: datetime | None = None) -> "PriceCalculation":
        from genai_prices import Usage, calc_price

        prompt = round(tokens.prompt)
        read = min(round(tokens.cache_read), prompt)
        written = min(round(tokens.cache_write), prompt - read)
        usage = Usage(
            input_tokens=prompt,
            output_tokens=round(tokens.output),
            cache_read_tokens=read,
            cache_write_tokens=written,
            **{"cache_write_1h_tokens": min(round(tokens.for_an_hour), written)} if tokens.for_an_hour else {},
        )
        context = {"service_tier": tier} if tier else None
        return calc_price(
            usage, self.model, provider_id=self.provider, genai_request_timestamp=when, price_context=context
        )


@dataclass(frozen=True, slots=True)
class BatchPrice:
    """Half the standard one. The list's own batch rates are not used: where it has none, it gives the standard."""

    standard: "Price"
    discounts_cache: bool
    is_guess = False

    def of(self, tokens: Tokens, tier: str = "") -> float:
        return self.standard.of(tokens if self.discounts_cache else replace(tokens, cache_read=0), "default") / 2

    def at_worst(self, tokens: Tokens) -> float:
        return self.standard.at_worst(tokens) / 2

    def __str__(self) -> str:
        return f"half of {self.standard}"


@dataclass(frozen=True, slots=True)
class FlexPrice:
    """Half the standard one, for a reply that names the flex tier. A server may ignore the wish."""

    standard: "Price"
    is_guess = False

    def of(self, tokens: Tokens, tier: str = "") -> float:
        return self.standard.of(tokens, "default") / 2 if tier == "flex" else self.standard.of(tokens, tier)

    def at_worst(self, tokens: Tokens) -> float:
        return self.standard.at_worst(tokens)

    def __str__(self) -> str:
        return f"{self.standard}, and half of that at the flex tier"


Price = GivenPrice | ListedPrice | BatchPrice | FlexPrice
FREE = GivenPrice((0, 0))


def price_of(model: Model, address: str = "") -> Price | None:
    if model.is_local:
        return FREE
    if model.price and not model.price_is_borrowed:
        return GivenPrice(model.price)
    return _listed_price(model, address) or (GivenPrice(model.price, is_guess=True) if model.price else None)


def batch_price(model: Model, standard: Price, address: str = "") -> BatchPrice:
    """Many models bill cached tokens in a batch as fresh ones. The discount counts only where the list halves it."""
    from genai_prices import Usage, calc_price

    if not (listed := _listed_price(model, address)):
        return BatchPrice(standard, discounts_cache=False)
    cached = Usage(input_tokens=1000, cache_read_tokens=1000)
    live, batched = (
        calc_price(cached, listed.model, provider_id=listed.provider, price_context=context).total_price
        for context in (None, {"processing": "batch"})
    )
    return BatchPrice(standard, discounts_cache=2 * batched <= live)


def price_advice(model: Model) -> str:
    """How to give this model a price."""
    table = f"price = [IN, OUT] under [roles.{model.role}] in a --config file"
    return f"Give it in US dollars per million tokens: --price IN,OUT if it is the --model, or else {table}."


def total(price: Price, tokens: Tokens, calls: float) -> float:
    """The cost of tokens that were spread over several calls, since rates and fees go by the call."""
    return calls * price.of(tokens.split_over(calls)) if calls else 0


def _listed_price(model: Model, address: str) -> ListedPrice | None:
    """The provider's price at a known address; at any other, such as a gateway, that of the model's maker."""
    from genai_prices import Usage, calc_price

    usage, now = Usage(input_tokens=1000, output_tokens=1000), datetime.now(UTC)
    embeds = "embed" in model.model.lower()
    for url in (address, None) if address else (None,):
        with suppress(LookupError):
            found = calc_price(usage, model.model, provider_api_url=url)
            if found.model_price.input_mtok is None or (found.model_price.output_mtok is None and not embeds):
                return None
            hours = [now + timedelta(hours=hour) for hour in range(24)]
            dearest = max(hours, key=lambda hour: found.model.get_prices(hour).calc_price(usage)["total_price"])
            tier = str(model.extra_body.get("service_tier", ""))
            return ListedPrice(found.provider.id, model.model, tier, dearest, is_guess=not url)
    return None
