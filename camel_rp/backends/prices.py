"""What tokens cost. A price is looked up once, offline."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from camel_rp.core.agent import Model

_MILLION = 1_000_000


@dataclass(frozen=True, slots=True)
class _Rates:
    """US dollars per million tokens, for prompts of more than `start` tokens."""

    start: int
    input: float
    output: float
    cached: float


@dataclass(frozen=True, slots=True)
class Price:
    tiers: tuple[_Rates, ...]

    @classmethod
    def flat(cls, given: Sequence[float]) -> "Price":
        """From the rates for input, output and, if it differs, cached input."""
        return cls((_Rates(0, given[0], given[1], given[2] if len(given) > 2 else given[0]),))

    def of(self, prompt_tokens: float, completion_tokens: float, cached_tokens: float = 0, calls: float = 1) -> float:
        rates = self.tiers[0]
        for tier in self.tiers[1:]:
            if prompt_tokens / calls > tier.start:
                rates = tier
        cached = min(cached_tokens, prompt_tokens)
        return (
            (prompt_tokens - cached) * rates.input + cached * rates.cached + completion_tokens * rates.output
        ) / _MILLION


FREE = Price.flat((0, 0))


def price_of(model: Model, address: str = "") -> Price | None:
    if model.is_local:
        return FREE
    return Price.flat(model.price) if model.price else _listed_price(model.model, address)


def _listed_price(model: str, address: str) -> Price | None:
    """The provider's price at a known address; at any other, such as a gateway, that of the model's maker."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=1, output_tokens=1)
    with suppress(LookupError):
        return _from_listing(calc_price(usage, model, provider_api_url=address).model_price)
    with suppress(LookupError):
        return _from_listing(calc_price(usage, model).model_price)
    return None


def _from_listing(listing: Any) -> Price | None:
    if listing.input_mtok is None or listing.output_mtok is None:
        return None
    cached = listing.input_mtok if listing.cache_read_mtok is None else listing.cache_read_mtok
    rates = (listing.input_mtok, listing.output_mtok, cached)
    starts = sorted({0, *(tier.start for rate in rates for tier in getattr(rate, "tiers", ()))})
    return Price(tuple(_Rates(start, *(_rate_from(rate, start) for rate in rates)) for start in starts))


def _rate_from(rate: Any, start: int) -> float:
    reached = [tier.price for tier in getattr(rate, "tiers", ()) if tier.start <= start]
    return float(reached[-1] if reached else getattr(rate, "base", rate))
