"""What a job had and its run folder does not hold, so that a fork must be given it again: code, servers, addresses."""

import os
from typing import Any, NamedTuple

from camel_rp.core.errors import UsageError
from camel_rp.core.given import IMPORTED
from camel_rp.core.settings.options import declared
from camel_rp.flows.choosing import FlowLike, OwnFlow
from camel_rp.flows.registry import BUILT_IN, built_in
from camel_rp.flows.stored import declared_routes
from camel_rp.flows.turns.any_agent import BUILT_IN_GUARDS
from camel_rp.jobs.job import REACHED, REACHING, Job
from camel_rp.store.reader import Setup


class Missing(NamedTuple):
    flag: str
    name: str = ""
    """Of the function, or of the roles that a config file has to place."""
    value: str = ""
    """The flag's value, if it is one of our own names and so safe to take from a folder."""


def missing_from(stored: Setup) -> list[Missing]:
    if stored.flow == IMPORTED:
        return [Missing("--model"), Missing("--base-url"), Missing("--api-key-env")]
    reached = [Missing(f"--{name.replace('_', '-')}") for name in _general(stored)]
    if apart := _apart(stored):
        reached.append(Missing("--config", ", ".join(apart)))
    if any(isinstance(tool, dict) and tool.get("is_served") for tool in stored.options.get("tools", ())):
        reached += [Missing("--mcp"), Missing("--mcp-key-env")]
    if stored.flow not in BUILT_IN:
        return [*reached, Missing("--flow", stored.flow), *own_code(stored, "guards")]
    if (kind := built_in(stored.flow)).is_own_code:
        return [*reached, Missing("--flow")]
    return reached + [each for option in kind.parsers for each in own_code(stored, option)]


def own_code(stored: Setup, option: str) -> list[Missing]:
    """The user's functions in this option, which a fork must be given again: a folder stores only their names."""
    kind, value = built_in(stored.flow) if stored.flow in BUILT_IN else OwnFlow, stored.options.get(option)
    if not value or (kind is not OwnFlow and value == kind().describe().get(option)):
        return []
    if (flag := declared(kind.option_type)[option].option.flag) is None:
        return [Missing("--flow")]
    names = [name for name in (value if isinstance(value, list) else [value]) if isinstance(name, str)]
    ours = BUILT_IN_GUARDS if kind is OwnFlow else {}
    return [Missing(flag or f"--{option.replace('_', '-')}", name, name * (name in ours)) for name in names]


def check_flow(stored: Setup, flow: FlowLike) -> None:
    """Raise if --flow names one of the conversation's tools or guards, which would be called as a flow."""
    if not isinstance(flow, str) or ":" not in flow or (name := flow.rpartition(":")[2]) == stored.flow:
        return
    of_agents = [target for kind, _, target in declared_routes(stored.options) if kind == "tool"]
    for option, names in (("tools", of_agents), *stored.options.items()):
        if option in ("tools", "guards") and name in names:
            remedy = "Name the team with --flow" if of_agents else f"Give it with --{option.replace('guards', 'guard')}"
            raise UsageError(f"{flow} is one of this conversation's {option}, and no flow. {remedy}.")


def check_addresses(stored: Setup, job: Job) -> None:
    """Raise if an endpoint must be given again. A folder stores none: someone else's could send your key to them."""
    hosted = [model for model in (*job.every_model, job.embedder) if model and not model.is_local]
    apart, roles = _apart(stored), job.role_models.roles
    for model in hosted:
        if apart.get(model.role) == model.model and roles.get(model.role, {}).keys().isdisjoint(REACHING):
            raise UsageError(
                f"The {model.role} had an endpoint or a key of its own, which a run folder does not keep."
                f" Give --config FILE, with its base_url under [roles.{model.role}]."
            )
    is_unchanged = job.role_models.default.model == stored.casting.get("default", {}).get("model")
    placed = [bool(model.base_url or os.environ.get("OPENAI_BASE_URL")) for model in hosted]
    # An older run does not say which roles had an address, so any one is enough.
    is_named = all(placed) or (any(placed) and REACHED not in stored.casting)
    if "base_url" in _general(stored) and is_unchanged and not is_named:
        raise UsageError("A run folder does not keep the endpoint's address. Give it again with --base-url.")


def _general(stored: Setup) -> list[str]:
    had = stored.casting.get(
        REACHED, {"default": ["base_url", "api_key_env"] * bool(stored.casting.get("had_address"))}
    )
    return [name for name in REACHING if name in had["default"]]


def _apart(stored: Setup) -> dict[str, Any]:
    """The model of each role that had an address, API or key of its own."""
    return dict(stored.casting.get(REACHED, {}).get("apart", {}))
