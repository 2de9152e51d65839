"""The job that made a stored conversation, with whatever the user now changes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.core.given import IMPORTED
from camel_rp.core.tool_use.schemas import SchemaTool
from camel_rp.flows import toolset
from camel_rp.flows.choosing import FlowLike, as_flow
from camel_rp.flows.own_code import code_name
from camel_rp.flows.registry import BUILT_IN, GOES_ON, built_in, implied_by
from camel_rp.jobs.job import STORED, UNGROUNDED, Job
from camel_rp.jobs.not_stored import check_flow, own_code
from camel_rp.sources.system_prompt import SystemPrompt
from camel_rp.store.reader import Setup


def stored_job(stored: Setup, flow: FlowLike, options: Mapping[str, Any]) -> Job:
    given = {name: value for name, value in options.items() if value is not None}
    check_flow(stored, flow)
    flow = GOES_ON if flow == "" and stored.flow == IMPORTED and not implied_by(given) else flow
    can_be_remade = stored.flow in BUILT_IN and not built_in(stored.flow).is_own_code
    if flow == "" and not implied_by(given):
        if not can_be_remade:
            raise UsageError(
                f"This conversation was made by your own code ({stored.flow}), which a run folder does not hold."
                " Name it again with --flow module:name or --config FILE."
            )
        flow = stored.flow
    if can_be_remade and (upgraded := built_in(stored.flow)().upgraded(stored.options)):
        # The stored prompts belong to an older release's dialogue, so keep only the user's own.
        stored = replace(stored, options=upgraded, prompts={name: stored.prompts[name] for name in stored.own_prompts})
    if flow == stored.flow and can_be_remade:
        given = _stored_options(stored, given) | given
        if "tools" in built_in(flow).parsers and own_code(stored, "tools"):
            given["tools"] = _beside_stored_schemas(stored.options["tools"], toolset.load(given["tools"]))
    given = _only(UNGROUNDED.keys() - {"documents"}, stored.options) | given
    # The folder may be someone else's, so it gives no address or key. Its prices are for the models that it had.
    job = Job.prepare(flow, _over_stored_models(stored, STORED, flow, given))
    if job.served_by == stored.casting.get("served_by"):
        job = Job.prepare(flow, _over_stored_models(stored, STORED | {"price"}, flow, given))
    if job.flow.name != stored.flow:
        return replace(job, has_stored_documents=bool(stored.options.get("documents")))
    job = job.continuing(stored)
    return replace(job, own={name: stored.prompts[name] for name in stored.own_prompts} | job.own)


def _over_stored_models(stored: Setup, kept: set[str], flow: FlowLike, given: dict[str, Any]) -> dict[str, Any]:
    """The given options, over those settings of the stored models that are named in `kept`."""
    stored_roles = {name: _only(kept, role) for name, role in stored.casting.get("roles", {}).items()}
    given_roles = given.get("roles", {})
    seats = as_flow(flow, given).seats() or stored_roles
    options = _only(kept, stored.casting.get("default", {})) | given
    if isinstance(given_roles, dict) and all(isinstance(role, dict) for role in given_roles.values()):
        roles = {name: role for name, role in stored_roles.items() if name in seats}
        options["roles"] = roles | {name: roles.get(name, {}) | role for name, role in given_roles.items()}
    return options


def _only(names: set[str], settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if name in names}


def _stored_options(stored: Setup, given: Mapping[str, Any]) -> dict[str, Any]:
    kind = built_in(stored.flow)
    defaults = kind().describe()
    changed = {name: value for name, value in stored.options.items() if value != defaults.get(name, value)}
    if "system" in changed:
        changed["system"] = SystemPrompt(changed["system"])
    if "system" in given:  # Or the row's cell would outrank it.
        changed.pop("system_column", None)
    for name in kind.parsers:
        if missing := own_code(stored, name):
            del changed[name]
            if name not in given:
                flags = " ".join(f"{each.flag} MODULE:{each.name or 'NAME'}" for each in missing)
                raise UsageError(
                    f"This conversation used code of your own, which a run folder does not hold. Give {flags}."
                )
    return changed


def _beside_stored_schemas(stored: list[Any], given: list[Any]) -> list[Any]:
    """The stored tools in their order, with each function's name replaced by the function that is given again."""
    if any(isinstance(tool, SchemaTool) for tool in given):
        return given
    functions = {code_name(tool): tool for tool in given}
    kept = [tool if isinstance(tool, dict) else functions.pop(tool, None) for tool in stored]
    return [*filter(None, kept), *functions.values()]
