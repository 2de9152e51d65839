"""`camel-rp replay`"""

import sys
from pathlib import Path
from typing import Any

import click

from camel_rp.cli.options import Verb, flags_of, flow_option
from camel_rp.core.errors import UsageError
from camel_rp.jobs.options import RunOptions


@click.command(cls=Verb)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("conversation", metavar="ID")
@click.option("--at", type=int, metavar="STEP", help="The last step to keep. [default: the last]")
@click.option("--edit", metavar="TEXT", help="With --continue: replace what was said at that step.")
@click.option("--continue", "go_on", is_flag=True, help="Go on live, as a new conversation, and print its id.")
@flow_option
@flags_of(RunOptions)
def replay(folder: Path, conversation: str, at: int | None, edit: str | None, go_on: bool, **flags: Any) -> None:
    """Play a conversation back, or continue it differently.

    Playing back makes no call. Settings are the conversation's own, unless a flag changes them.
    """
    if go_on:
        sys.exit(_fork(folder, conversation, at, edit, flags))
    if edit is not None:
        raise UsageError("An edit makes a new conversation. Add --continue.")
    _play_back(folder, conversation, at)
    if any(value is not None for value in flags.values()):
        click.echo("This was the stored conversation. Your settings take effect only with --continue.", err=True)


def _play_back(folder: Path, prefix: str, at: int | None) -> None:
    from camel_rp.runner.rewind.inheritance import live_steps
    from camel_rp.store.reader import RunReader
    from camel_rp.text.terminal import say
    from camel_rp.viewer.live import closing
    from camel_rp.viewer.terminal import print_head, print_steps

    with RunReader(folder) as run, run.snapshot():
        conversation = run.find(prefix)
        (steps, at), record, task = (
            live_steps(run.steps(conversation), at),
            run.record(conversation),
            run.task(conversation),
        )
    print_head(conversation, task, record)
    print_steps(steps[:at], steps[:at])
    is_whole = record and at == len(steps)
    say(
        closing(record, folder)
        if record and is_whole
        else f"At step {at} of {len(steps)}. --continue goes on from here."
    )


def _fork(folder: Path, prefix: str, at: int | None, edit: str | None, flags: dict[str, Any]) -> bool:
    """Returns whether it failed. The dialogue goes to stderr, so that stdout is the new id alone."""
    from camel_rp.api import Run
    from camel_rp.jobs.config import with_config
    from camel_rp.text.terminal import say
    from camel_rp.viewer.live import LivePrinter, closing

    if edit is not None and at is None:
        raise UsageError("Say which step to edit, with --at STEP.")
    options = with_config(flags)
    options.pop("out", None)
    with LivePrinter(stderr=True) as printer:
        record = Run(folder).fork(prefix, at=at, edit=edit, on_event=printer, **options)
    printer.finish(record)
    say(closing(record, folder))
    click.echo(record.id)
    return bool(record.error)
