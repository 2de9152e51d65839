"""From what a user gave to a flow and its settings. `--config FILE.toml` has the same options as the flags."""

import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.core.passages.retrieval import EMBEDDER
from camel_rp.core.settings.credentials import addresses_of, without_secrets
from camel_rp.core.settings.options import Declared, RoleOptions, as_list, declared
from camel_rp.core.settings.validation import checked
from camel_rp.flows import registry
from camel_rp.flows.base import Flow
from camel_rp.flows.choosing import FlowLike, as_flow
from camel_rp.jobs.options import GenerateOptions, Settings
from camel_rp.sources.files import expanded, read_text
from camel_rp.text.strings import storable


class _OfAJob(Settings, registry.FlowOptions, total=False):
    pass


_OF_OTHER_VERBS = {
    "compare",
    "against_one_reply",
    "compare_size",
    "answer_model",
    "include_stopped",
    "best",
    "by",
    "fail_under",
}
ROLES_BESIDE_THE_FLOW = ("judge", "single_shot", EMBEDDER)


def with_config(options: Mapping[str, Any], kind: type = _OfAJob) -> dict[str, Any]:
    """The options that are set, over those of the file that `config` names.

    One file may serve every verb, so what it has for another verb than that of `kind` is passed over.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if "config" not in given:
        return given
    path = expanded(given.pop("config"))
    known = declared(GenerateOptions) | declared(kind)
    stored = _renamed(_renamed(_read(path), declared(GenerateOptions)), known)
    if "guards" in known and isinstance(stored.get("guards"), bool) != (known["guards"].hint is bool):
        stored.pop("guards", None)  # It is a switch of `curate`, and a list for the other verbs.
    for name in ("out", "flow"):
        if not isinstance(stored.get(name, ""), str):
            raise UsageError(f'{path} must give {name} as text, such as {name} = "name".')
    for name, value in stored.items():
        if isinstance(value, dict) and not (name in known and known[name].is_table):
            raise UsageError(f"{path} has a table [{name}]. A role's settings go under [roles.{name}].")
    if isinstance(roles := stored.get("roles"), dict):
        stored["roles"] = {
            name: _renamed(role, known) if isinstance(role, dict) else role for name, role in roles.items()
        }
    _drop_what_flags_outdate(stored, given)
    if "judge_model" in declared(kind) and "user_model" not in declared(kind):
        _leave_the_price_to_the_judge(stored, given)
    for name in (known.keys() | _OF_OTHER_VERBS) - declared(kind).keys():
        stored.pop(name, None)
    if "json" not in options:
        stored.pop("json", None)  # Only `run` prints a record.
    return stored | given


def _drop_what_flags_outdate(stored: dict[str, Any], given: Mapping[str, Any]) -> None:
    """Drop the file's key and API if a flag changes the address, and its prices if a flag changes address or model."""
    roles = _role_tables(stored)
    if stored.get("base_url") and given.get("base_url") and not _addresses(stored) & _addresses(given):
        for table in (stored, *(role for role in roles.values() if "base_url" not in role)):
            table.pop("api_key_env", None)
            table.pop("api", None)
            table.pop("price", None)
            if isinstance(table.get("extra_body"), dict):
                table["extra_body"] = without_secrets(table["extra_body"])
    if "model" in stored and given.get("model", stored["model"]) != stored["model"]:
        stored.pop("price", None)
    for name, role in roles.items():
        option = "embedding_model" if name == EMBEDDER else f"{name}_model"
        in_file = stored.get(option) or role.get("model")
        with_flags = given.get(option) or in_file or given.get("model")
        if (priced := in_file or stored.get("model")) and with_flags not in (None, priced):
            role.pop("price", None)


def _leave_the_price_to_the_judge(stored: dict[str, Any], given: Mapping[str, Any]) -> None:
    """For a verb that only judges: do not take the speakers' model or price in a shared file for the judge's."""
    roles = _role_tables(stored)
    names_a_judge = (stored | dict(given)).get("judge_model") or roles.get("judge", {}).get("model")
    if names_a_judge and "price" in given:
        stored.pop("model", None)
    elif "model" not in stored and (stored.keys() & {"user_model", "assistant_model"} or roles.keys() - {"judge"}):
        stored.pop("price", None)


def _role_tables(stored: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    roles = stored.get("roles")
    return {name: role for name, role in roles.items() if isinstance(role, dict)} if isinstance(roles, dict) else {}


def _addresses(options: Mapping[str, Any]) -> frozenset[str]:
    return addresses_of([str(url) for url in as_list(options["base_url"], commas=False)])


def split_options(flow_like: FlowLike, options: Mapping[str, Any]) -> tuple[Flow, Settings]:
    """The flow and the job's settings. An option overrides what the flow was made with, unless it is None."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        if isinstance(value, str) and name not in ("prompts", "cache", "documents") and storable(value) != value:
            raise UsageError(f"The value of {name} is not UTF-8 text. Type it again in a UTF-8 terminal.")
    flow = as_flow(flow_like, given)
    given = {name: value for name, value in given.items() if name not in flow.options}
    for name in given.keys() - declared(Settings).keys():
        raise UsageError(_unknown(name, flow))
    settings = checked(Settings, given)
    if settings["assistant_model"] and flow.options.get("assistant_function"):
        raise UsageError("The assistant has one seat. Give either --assistant-function or --assistant-model.")
    if settings["workers"] and not settings["ray"]:
        raise UsageError(
            "--workers are Ray's. Add --ray, or set how many conversations run at once with --concurrency."
        )
    for role, values in settings["roles"].items():
        if flow.seats() and role not in (*flow.seats(), *ROLES_BESIDE_THE_FLOW):
            raise UsageError(f"The {flow.name} flow has no role {role!r}. Its roles are: {', '.join(flow.seats())}.")
        checked(RoleOptions, values, f"roles.{role}.")
    return flow, settings


def suggestion(name: str, known: Iterable[str]) -> str:
    close = get_close_matches(name, list(known), 1)
    return f"Did you mean {close[0]}?" if close else "See --help."


def _unknown(name: str, flow: Flow) -> str:
    if name == "api_key":
        return "A key is never a setting. Put it in an environment variable, and name that with api_key_env."
    for owner in registry.BUILT_IN:
        if found := declared(registry.built_in(owner).option_type).get(name):
            flag = f" ({found.option.flag})" if found.option.flag else ""
            return f"The {flow.name} flow has no setting {name}{flag}. Leave it out, or use --flow {owner}."
    return f"There is no setting {name!r}. {suggestion(name, [*flow.options, *declared(Settings)])}"


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, "config file"))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f'{path} is not valid TOML: {error}. Lines look like: model = "name"') from None
    except RecursionError:
        raise UsageError(f"{path} is nested too deeply. Flatten it.") from None


def _renamed(table: Mapping[str, Any], known: Mapping[str, Declared]) -> dict[str, Any]:
    """The table under the options' Python names. A key may be spelt like its flag: `max-turns`, `no-specify`."""
    by_flag = {each.option.flag[2:].replace("-", "_"): name for name, each in known.items() if each.option.flag}
    options = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        if name in by_flag:
            name = by_flag[name]
            value = _as_pairs(value) if known[name].is_table else value
        elif name.startswith("no_") and isinstance(value, bool):
            name, value = name.removeprefix("no_"), not value
        options[name] = value
    return options


def _as_pairs(value: Any) -> Any:
    """Columns may be a table, or be written as for the flag: `"task=question"`."""
    pairs = value if isinstance(value, list) else [value]
    if all(isinstance(pair, str) and "=" in pair for pair in pairs):
        return dict(pair.split("=", 1) for pair in pairs)
    return value
