"""Everything that a flag, a config file or a keyword argument can set, besides a flow's own fields."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError

from camel_rp.backends.wire import well_formed
from camel_rp.core.agent import Model
from camel_rp.core.errors import UsageError
from camel_rp.core.paths import expanded
from camel_rp.flows.base import Flow, as_list, bad_setting
from camel_rp.flows.registry import BUILT_IN, FlowLike, as_flow

Checked = TypeVar("Checked", bound=BaseModel)

_FLAGS = {"guards": "--guard", "guards_off": "--no-guard"}
"""Of the settings that are not named like their flag."""


class Settings(Model):
    """The inherited fields serve every role that has none of its own."""

    user_model: str = ""
    assistant_model: str = ""
    roles: dict[str, dict[str, Any]] = Field(default_factory=dict)
    prompts: Annotated[Path, AfterValidator(expanded)] | None = None
    cache: Annotated[Path, AfterValidator(expanded)] | None = None
    columns: dict[str, str] = Field(default_factory=dict)
    encoding: str = "utf-8"
    limit: int | None = Field(None, gt=0)
    samples: int = Field(1, gt=0)
    retry: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Stop reasons whose conversations are reopened, from the step that failed."""
    concurrency: int | None = Field(None, gt=0, le=100_000)
    rpm: float | None = Field(None, gt=0)
    tpm: float | None = Field(None, gt=0)
    patience: float = Field(60, gt=0)
    budget: float | None = Field(None, ge=0)
    ray: Annotated[str, BeforeValidator(lambda on: "local" * on if isinstance(on, bool) else on)] = ""
    """The address of a Ray cluster, or `local` to start one."""
    workers: int = Field(0, ge=0, le=10_000)
    """0 is one for each CPU of the cluster."""


def split_options(flow_like: FlowLike, options: Mapping[str, Any]) -> tuple[Flow, Settings]:
    """An option that names a field of the flow overrides it. One that is None is not set."""
    given = {name: value for name, value in options.items() if value is not None}
    flow = as_flow(flow_like, given)
    fields = type(flow).model_fields
    for name in given.keys() - fields.keys() - Settings.model_fields.keys():
        raise UsageError(_unknown(name, flow))
    for name, value in given.items():
        if isinstance(value, str) and name not in ("prompts", "cache") and well_formed(value) != value:
            raise UsageError(f"The value of {name} is not UTF-8 text. Type it again in a UTF-8 terminal.")
    if own := {name: given.pop(name) for name in fields.keys() & given.keys()}:
        flow = checked(type(flow), {name: getattr(flow, name) for name in flow.model_fields_set} | own)
    settings = checked(Settings, given)
    if settings.workers and not settings.ray:
        raise UsageError(
            "--workers are Ray's. Add --ray, or set how many conversations run at once with --concurrency."
        )
    for role, values in settings.roles.items():
        if flow.seats() and role not in flow.seats():
            raise UsageError(f"The {flow.name} flow has no role {role!r}. Its roles are: {', '.join(flow.seats())}.")
        checked(Model, values, f"roles.{role}.")
    return flow, settings


def checked(kind: type[Checked], values: Mapping[str, Any], prefix: str = "") -> Checked:
    try:
        return kind(**values)
    except ValidationError as error:
        raise bad_setting(kind, error, prefix) from None


def _unknown(name: str, flow: Flow) -> str:
    if name == "api_key":
        return "A key is never a setting. Put it in an environment variable, and name that with api_key_env."
    if owners := [its_name for its_name, other in BUILT_IN.items() if name in other.model_fields]:
        flag = f" ({_FLAGS[name]})" if name in _FLAGS else ""
        return f"The {flow.name} flow has no setting {name}{flag}. Leave it out, or use --flow {owners[0]}."
    close = get_close_matches(name, [*type(flow).model_fields, *Settings.model_fields], 1)
    return f"There is no setting {name!r}. " + (f"Did you mean {close[0]}?" if close else "See --help.")
