"""The flags that several verbs share. A flag that is not given is None, so that a config file can set it."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def _together(*options: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def listed(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",")] or None


def _pairs(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> dict[str, str] | None:
    if not all("=" in value for value in values):
        raise click.BadParameter("write it as OURS=THEIRS, such as task=question.")
    return dict(value.split("=", 1) for value in values) or None


model_options = _together(
    click.option("--model", metavar="NAME", help="For every role without its own. local:NAME runs on this machine."),
    click.option(
        "--base-url",
        multiple=True,
        callback=lambda _context, _option, urls: urls or None,
        metavar="URL",
        help="An OpenAI-compatible endpoint. Repeat it for replicas. [default: OPENAI_BASE_URL, or OpenAI]",
    ),
    click.option("--api-key-env", metavar="NAME", help="The variable that holds the key. [default: OPENAI_API_KEY]"),
    click.option("--max-tokens", type=int, metavar="N", help="The longest reply."),
    click.option("--temperature", type=float, metavar="T", help="Sent only if given."),
    click.option("--seed", type=int, metavar="N", help="Each draw gets its own seed, derived from this."),
    click.option("--timeout", type=float, metavar="SECONDS", help="For one request. [default: 600]"),
    click.option("--prompts", metavar="DIR", help="A folder of prompts that replace the shipped ones."),
    click.option("--config", metavar="FILE.toml", help="Sets any flag, and settings per role."),
)


def spending_options(capped: str = "the run folder's total cost") -> Callable[[Command], Command]:
    per_model = "a minute, for each model. [default: find the limit]"
    return _together(
        click.option("--budget", type=float, metavar="USD", help=f"A hard cap on {capped}."),
        click.option(
            "--price", metavar="IN,OUT", help="US dollars per million tokens. A third number prices cached input."
        ),
        click.option("--rpm", type=float, metavar="N", help=f"Requests {per_model}"),
        click.option("--tpm", type=float, metavar="N", help=f"Tokens {per_model}"),
        click.option(
            "--patience", type=float, metavar="SECONDS", help="Pause after this long without a success. [default: 60]"
        ),
    )


def concurrency_option(counted: str) -> Callable[[Command], Command]:
    return click.option("--concurrency", type=int, metavar="N", help=f"{counted} at once. [default: 32]")


task_file_options = _together(
    click.option(
        "--column",
        "columns",
        multiple=True,
        callback=_pairs,
        metavar="OURS=THEIRS",
        help="Map a column, as in task=question.",
    ),
    click.option("--encoding", metavar="NAME", help="Of the task file. [default: utf-8]"),
)

flow_options = _together(
    click.option(
        "--flow",
        metavar="NAME",
        help="roleplay, code, qa, natural, group, company, or module:function. [default: roleplay]",
    ),
    click.option("--assistant", metavar="ROLE", help="The AI assistant's role, where the task names none."),
    click.option("--user", metavar="ROLE", help="The AI user's role, where the task names none."),
    click.option("--assistant-model", metavar="NAME", help="The AI assistant's model."),
    click.option("--user-model", metavar="NAME", help="The AI user's model."),
    click.option("--max-turns", type=int, metavar="N", help="A turn is an instruction and its solution. [default: 20]"),
    click.option("--specify/--no-specify", default=None, help="Make the task concrete first. [default: on]"),
    click.option("--plan/--no-plan", default=None, help="Plan the steps first. [default: for the embedded model]"),
    click.option("--human", multiple=True, callback=listed, metavar="SEAT", help="Take a seat yourself, such as user."),
    click.option("--language", metavar="NAME", help="The language of the dialogue."),
    click.option("--window", type=int, metavar="N", help="Send only the last N turns."),
    click.option("--structured", is_flag=True, default=None, help="The AI user replies under a JSON schema."),
    click.option("--final-answer", is_flag=True, default=None, help="Gather the solutions into one answer."),
    click.option("--critic", type=click.Choice(["model", "human"]), help="Draw each turn several times, and pick one."),
    click.option("--candidates", type=int, metavar="N", help="Draws for the critic. [default: 3]"),
    click.option(
        "--critic-for",
        type=click.Choice(["assistant", "user", "both"]),
        help="Whose turns the critic picks. [default: assistant]",
    ),
    click.option(
        "--guard",
        "guards",
        multiple=True,
        callback=listed,
        metavar="MODULE:FUNCTION",
        help="Add a guard of your own.",
    ),
    click.option(
        "--no-guard",
        "guards_off",
        multiple=True,
        callback=listed,
        metavar="NAME",
        help="Switch a guard off, or all.",
    ),
)

cache_option = click.option("--cache", metavar="DIR", help="Reuse replies from earlier runs that asked the same.")

company_options = _together(
    click.option(
        "--approve",
        multiple=True,
        callback=listed,
        metavar="ROLE",
        help="Company: approve or edit a role's files, or all.",
    ),
    click.option(
        "--execute", is_flag=True, default=None, help="Company: run the generated tests here. This is no sandbox."
    ),
    click.option("--wrapper", metavar="COMMAND", help="Company: run them under this, such as docker run or bwrap."),
    click.option("--fix-rounds", type=int, metavar="N", help="Company: rounds of mending failed tests. [default: 3]"),
    click.option(
        "--test-timeout", type=float, metavar="SECONDS", help="Company: for a run of the tests. [default: 60]"
    ),
    click.option(
        "--test-memory", type=int, metavar="MB", help="Company: for each process of the tests. [default: 2048]"
    ),
)
