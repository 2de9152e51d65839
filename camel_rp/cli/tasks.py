"""`camel-rp tasks`"""

from typing import Any

import click

from camel_rp.cli.options import Verb, flags_of
from camel_rp.core.errors import UsageError
from camel_rp.sources.files import expanded
from camel_rp.taskmaker.options import TaskFlags
from camel_rp.text.strings import printable


@click.command(cls=Verb)
@click.option("--out", metavar="FILE", help="The task file: .jsonl, .json, .csv or .tsv. [required]")
@click.option("--dry-run", is_flag=True, default=None, help="Show the size, a prompt and the cost. Makes no call.")
@flags_of(TaskFlags)
def tasks(out: str | None, **flags: Any) -> None:
    """Have a model write a task file for `generate`. The same command again continues where it stopped."""
    from camel_rp.runner.blocking import wait_for
    from camel_rp.taskmaker.command import make_tasks, preview, with_its_config

    options = with_its_config(flags)
    if options.pop("dry_run", False):
        click.echo(printable(wait_for(preview(options))))
    elif out:
        wait_for(make_tasks(options, expanded(out)))
    else:
        raise UsageError("Name the task file with --out FILE, such as --out tasks.jsonl.")
