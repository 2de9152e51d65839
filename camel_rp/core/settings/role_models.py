"""Which model serves which agent, and which of the general settings it inherits."""

from dataclasses import dataclass, field
from typing import Any

from camel_rp.core.agent import Agent, Model
from camel_rp.core.settings.credentials import addresses_of, without_secrets

_LOCAL_REPLY_CAP = 400
# Under the usual penalty on repeated phrases, the embedded model misspells its own names. With none, it loops.
_FOR_CODE = {"dry_allowed_length": 16}


@dataclass
class RoleModels:
    default: Model
    roles: dict[str, dict[str, Any]] = field(default_factory=dict)
    """Settings by agent name. They outrank the agent's own, which outrank the default."""
    reply_cap: int | None = None
    """For a model at an endpoint that has none of its own."""
    file_writers: frozenset[str] = frozenset()
    """The agents whose replies are whole files."""
    priced_model: str = ""
    """The model that the general price is for, if the default names none at an endpoint."""
    lends_price: bool = True
    """Whether the general price stands in for other models at the general address that have no listed one."""
    _resolved: dict[tuple[Any, ...], Model] = field(default_factory=dict, init=False, repr=False)

    def model_for(self, agent: Agent) -> Model:
        key = (agent.name, agent.model, agent.temperature, agent.max_tokens)
        if key not in self._resolved:
            self._resolved[key] = self._resolve(agent)
        return self._resolved[key]

    def embedder(self, role: str) -> Model:
        """The embedding model. It inherits the general address, key and timeout, and no sampling settings."""
        reached = self.default.model_dump(include={"base_url", "api_key_env", "timeout", "price"})
        return self._inheriting(role, reached, self.roles.get(role, {}), may_borrow=False)

    def _resolve(self, agent: Agent) -> Model:
        own = {"model": agent.model, "temperature": agent.temperature, "max_tokens": agent.max_tokens}
        given = {name: value for name, value in own.items() if value is not None}
        settings = given | self.roles.get(agent.name, {})
        model = self._inheriting(agent.name, self.default.model_dump(), settings, may_borrow=self.lends_price)
        if model.is_local and agent.name in self.file_writers:
            model = model.model_copy(update={"extra_body": _FOR_CODE | model.extra_body})
        if model.reply_cap:
            return model
        return Model(**dict(model) | {"max_tokens": _LOCAL_REPLY_CAP if model.is_local else self.reply_cap})

    def _inheriting(self, role: str, general: dict[str, Any], own: dict[str, Any], *, may_borrow: bool) -> Model:
        """A role's own settings over the general ones.

        The key, API and price are not inherited at another address. Another model at the same address may only borrow
        the price.
        """
        model = Model(**general | own)
        inherited = general | {"role": role}
        if not addresses_of(model.base_url) <= addresses_of(self.default.base_url):
            extra_body = without_secrets(general.get("extra_body", {}))
            inherited |= {"has_own_address": True, "extra_body": extra_body}
            inherited |= {"api_key_env": "", "api": None, "price": None}
        elif model.model != (self.priced_model or self.default.model) and not own.get("price"):
            inherited |= {"price_is_borrowed": True} if may_borrow else {"price": None}
        return Model(**inherited | own)
