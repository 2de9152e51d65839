"""Agents, and the settings of the models that serve them."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, field_validator

LOCAL_PREFIX = "local:"


class Model(BaseModel):
    """Which model answers, where, and how it samples. A field left unset is not sent."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str = ""
    base_url: str = ""
    api_key_env: str = ""
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)
    max_tokens: int | None = Field(None, gt=0)
    seed: int | None = None
    timeout: float = Field(600, gt=0)
    extra_body: dict[str, Any] = {}
    price: tuple[NonNegativeFloat, ...] | None = Field(None, min_length=2, max_length=3)
    """US dollars per million tokens: input, output and, if it differs, cached input."""

    @field_validator("price", mode="before")
    @classmethod
    def _split_price(cls, price: Any) -> Any:
        return price.replace("$", "").split(",") if isinstance(price, str) else price

    @property
    def reply_cap(self) -> int | None:
        in_body = self.extra_body.get("max_completion_tokens") or self.extra_body.get("max_tokens")
        return self.max_tokens or (in_body if isinstance(in_body, int) else None)

    @property
    def is_local(self) -> bool:
        return self.model.startswith(LOCAL_PREFIX)


@dataclass(frozen=True)
class Agent:
    """A speaker. It has no memory and no client: the chat holds those."""

    name: str
    instructions: str = ""
    _: KW_ONLY
    description: str = ""
    model: str | None = None
    temperature: float | None = None
    max_tokens: int | None = None
