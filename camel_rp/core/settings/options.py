"""How an option is declared, and the options of a model.

An option is one line of a `TypedDict`. Its flag, config key, typed keyword, validation and help all come from there.
Files of options import no library, so that `--help` is quick.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from os import PathLike
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from typing_extensions import TypedDict

StrPath = str | PathLike[str]


class Option:
    def __init__(
        self,
        default: Any,
        help: str,
        metavar: str = "",
        *,
        flag: str | None = "",
        first: bool = False,
        usually: str = "",
        bare: str = "",
        commas: bool = True,
        parse: Callable[[Any], Any] | None = None,
        **limits: Any,
    ) -> None:
        self.default, self.help, self.metavar = default, help, metavar
        self.flag = flag
        """Its spelling, where that does not follow from the name. None if only a config file and Python have it."""
        self.first = first
        """A first run needs it, so it stands at the top of `--help`."""
        self.usually = usually
        """The default in words, where the value does not say it."""
        self.bare = bare
        """What the flag means without a value."""
        self.commas = commas
        """Whether one text may list several values."""
        self.parse = parse
        """Runs before the type is checked, and may raise `ValueError`."""
        self.limits = limits
        """As for pydantic's `Field`, such as `gt=0`."""


class Declared(NamedTuple):
    hint: Any
    option: Option
    heading: str
    """In `--help`. It is the docstring of the class that declares the option."""

    @property
    def types(self) -> list[Any]:
        is_union = get_origin(self.hint) in (Union, UnionType)
        return [kind for kind in (get_args(self.hint) if is_union else [self.hint]) if kind is not NoneType]

    @property
    def is_table(self) -> bool:
        return any(get_origin(kind) is Mapping for kind in self.types)


def declared(kind: type) -> dict[str, Declared]:
    return dict(_walk(kind))


def _walk(kind: type) -> Iterator[tuple[str, Declared]]:
    inherited = dict(
        pair for base in getattr(kind, "__orig_bases__", ()) if base is not TypedDict for pair in _walk(base)
    )
    for name, annotation in kind.__annotations__.items():
        heading = (kind.__doc__ or "").rstrip(".")
        yield name, inherited.get(name) or Declared(*get_args(annotation), heading)  # type: ignore[call-arg]


def as_list(value: Any, *, commas: bool = True) -> list[Any]:
    """An option that takes several values also takes one."""
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")] if commas else [value] * bool(value)
    return list(value) if isinstance(value, list | tuple | set) else [value]


def _rates(price: Any) -> tuple[float, ...] | None:
    if price is None:
        return None
    rates = tuple(float(str(rate).replace("$", "")) for rate in as_list(price))
    if len(rates) not in (2, 3, 4) or not all(0 <= rate < math.inf for rate in rates):
        raise ValueError("give two to four amounts")
    return rates


class ModelOptions(TypedDict, total=False):
    """Models."""

    model: Annotated[
        str, Option("", "For every role without its own. local:NAME runs on this machine.", "NAME", first=True)
    ]
    base_url: Annotated[
        Sequence[str],
        Option(
            (),
            "The endpoint. Repeat it for replicas.",
            "URL",
            usually="OPENAI_BASE_URL, or OpenAI",
            commas=False,
            first=True,
        ),
    ]
    api: Annotated[
        Literal["chat", "responses", "messages"] | None,
        Option(None, "The endpoint's API.", usually="responses at OpenAI, messages at Anthropic, or else chat"),
    ]
    api_key_env: Annotated[
        str,
        Option("", "The variable that holds the key.", "NAME", usually="OPENAI_API_KEY or ANTHROPIC_API_KEY"),
    ]
    reasoning_effort: Annotated[
        Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] | None,
        Option(None, "none, minimal, low, medium, high, xhigh or max. Sent only if given.", "LEVEL"),
    ]
    temperature: Annotated[float | None, Option(None, "Sent only if given.", "T", ge=0)]
    top_p: Annotated[float | None, Option(None, "Sent only if given.", flag=None, gt=0, le=1)]
    max_tokens: Annotated[int | None, Option(None, "The longest reply.", gt=0)]
    seed: Annotated[int | None, Option(None, "Each draw gets its own seed, derived from this.")]
    timeout: Annotated[float, Option(600, "For one request.", "SECONDS", gt=0)]
    extra_body: Annotated[Mapping[str, Any], Option({}, "More fields for every request.", flag=None)]
    price: Annotated[
        Sequence[float] | str | None,
        Option(None, "Of --model, in US dollars per million tokens. Cache rates may follow.", "IN,OUT", parse=_rates),
    ]
    flex: Annotated[bool, Option(False, "Ask for the flex tier: half the price, and slower.")]


class BatchedOptions(TypedDict, total=False):
    """Batch API."""

    batch: Annotated[bool, Option(False, "Send the calls in batches: half the price, and up to a day for each round.")]


class RoleOptions(ModelOptions, BatchedOptions, total=False):
    """All that may differ between roles."""
