"""Flags, made from the options' declarations. One that is not given is None, so that a config file can set it."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any, Literal, TypeVar, get_args, get_origin

import click

from camel_rp.core.settings.options import Declared, as_list, declared
from camel_rp.flows.registry import BUILT_IN, DEFAULT

Command = TypeVar("Command", bound=Callable[..., Any])

_FIRST = "To begin"

flow_option = click.option(
    "--flow", metavar="NAME", help=f"{', '.join(BUILT_IN)}, or module:function. [default: {DEFAULT}]"
)


class Flag(click.Option):
    def __init__(self, *arguments: Any, heading: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.heading = heading


class Verb(click.Command):
    """Its help has the flags in groups. Those that the verb declares itself come first.

    Of the groups in `described_by_run` it only names the flags, at the end, since few users of this verb need them.
    """

    def __init__(self, *arguments: Any, described_by_run: Sequence[str] = (), **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.described_by_run = described_by_run

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = defaultdict[str, list[tuple[str, str]]](list, {_FIRST: []})
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                groups[getattr(parameter, "heading", _FIRST)].append(row)
        only_named = {heading: groups.pop(heading) for heading in self.described_by_run}
        for heading, rows in groups.items():
            with formatter.section(heading):
                formatter.write_dl(rows)
        for heading, rows in only_named.items():
            with formatter.section(heading):
                formatter.write_text(f"{', '.join(flag for flag, _ in rows)}. See camel-rp run --help.")


def flags_of(kind: type, *, without: Container[str] = ()) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for name, declaration in reversed(declared(kind).items()):
            if declaration.option.flag is not None and name not in without:
                command = _flag(name, declaration)(command)
        return command

    return decorate


def _flag(name: str, declaration: Declared) -> Callable[[Command], Command]:
    option, kind = declaration.option, declaration.types[0] if len(declaration.types) == 1 else str
    spelling = option.flag or f"--{name.replace('_', '-')}"
    settings: dict[str, Any] = {"metavar": option.metavar or None}
    if kind is bool:
        spelling += "" if option.default is False else f"/--no-{spelling[2:]}"
        settings |= {"is_flag": True, "default": None}
    elif declaration.is_table:
        settings |= {"multiple": True, "callback": _pairs}
    elif get_origin(kind) is Sequence:
        settings |= {"multiple": True, "callback": partial(_listed, commas=option.commas)}
    elif get_origin(kind) is Literal:
        settings |= {"type": click.Choice(get_args(kind))}
    elif kind in (int, float):
        settings |= {"type": kind, "metavar": option.metavar or "N"}
    elif option.bare:
        settings |= {"is_flag": False, "flag_value": option.bare}
    default = option.usually or ("on" if option.default is True else option.default)
    text = option.help + (f" [default: {default}]" if default else "")
    heading = _FIRST if option.first else declaration.heading
    return click.option(spelling, name, cls=Flag, heading=heading, help=text, **settings)


def _listed(_context: click.Context, _flag: click.Parameter, values: tuple[str, ...], *, commas: bool) -> Any:
    return [item for value in values for item in as_list(value, commas=commas)] or None


def _pairs(_context: click.Context, _flag: click.Parameter, values: tuple[str, ...]) -> dict[str, str] | None:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as OURS=THEIRS, such as task=question.")
    return dict(value.split("=", 1) for value in values) or None
