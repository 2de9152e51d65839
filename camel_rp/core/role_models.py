"""Which model serves which agent."""

from dataclasses import dataclass, field
from typing import Any

from camel_rp.core.agent import Agent, Model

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
    _resolved: dict[tuple[Any, ...], Model] = field(default_factory=dict, repr=False)

    def model_for(self, agent: Agent) -> Model:
        key = (agent.name, agent.model, agent.temperature, agent.max_tokens)
        if key not in self._resolved:
            self._resolved[key] = self._resolve(agent)
        return self._resolved[key]

    def embedder(self, role: str) -> Model:
        """It is reached as the others are, and takes none of their sampling."""
        reached = self.default.model_dump(include={"base_url", "api_key_env", "timeout", "price"})
        return Model(**reached | self.roles.get(role, {}))

    def _resolve(self, agent: Agent) -> Model:
        own = {"model": agent.model, "temperature": agent.temperature, "max_tokens": agent.max_tokens}
        given = {name: value for name, value in own.items() if value is not None}
        model = Model(**(self.default.model_dump() | given | self.roles.get(agent.name, {})))
        if model.is_local and agent.name in self.file_writers:
            model = model.model_copy(update={"extra_body": _FOR_CODE | model.extra_body})
        if model.reply_cap:
            return model
        return Model(**dict(model) | {"max_tokens": _LOCAL_REPLY_CAP if model.is_local else self.reply_cap})
