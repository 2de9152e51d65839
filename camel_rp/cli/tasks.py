"""`camel-rp tasks`"""

from typing import Any

import click

from camel_rp.cli.options import concurrency_option, model_options, spending_options
from camel_rp.core.errors import UsageError
from camel_rp.core.paths import expanded
from camel_rp.core.text import printable


@click.command()
@click.option("--out", metavar="FILE", help="The task file: .jsonl, .json, .csv or .tsv. [required]")
@click.option("--flow", metavar="NAME", help="roleplay, code, qa or natural. [default: roleplay]")
@click.option("--topic", metavar="TEXT", help="What the tasks are about. The model writes the lists that you omit.")
@click.option("--count", type=int, metavar="N", help="How many tasks. [default: the grid, or 100 if it has over 1,000]")
@click.option("--per-pair", type=int, metavar="N", help="Tasks for each cell of the grid. [default: 10]")
@click.option("--assistant-roles", metavar="FILE", help="For roleplay: one role a line.")
@click.option("--user-roles", metavar="FILE", help="For roleplay: one role a line.")
@click.option("--languages", metavar="FILE", help="For code: one programming language a line.")
@click.option("--domains", metavar="FILE", help="For code: one field of work a line.")
@click.option("--topics", metavar="FILE", help="For qa: one topic a line.")
@click.option("--personas", metavar="FILE", help="For natural: one person a line.")
@click.option("--encoding", metavar="NAME", help="Of those lists. [default: utf-8]")
@click.option("--dry-run", is_flag=True, default=None, help="Show the size, a prompt and the cost. Makes no call.")
@concurrency_option("Calls")
@model_options
@spending_options("the total cost of this task file")
def tasks(out: str | None, **flags: Any) -> None:
    """Have a model write a task file for `generate`. The same command again continues where it stopped."""
    from camel_rp.batch.blocking import wait_for
    from camel_rp.batch.config import with_config
    from camel_rp.batch.taskmaker import make_tasks, prepare, preview

    options = with_config(flags)
    is_dry_run = options.pop("dry_run", False)
    plan, job = prepare(options)
    if is_dry_run:
        click.echo(printable(preview(plan, job)))
    elif out:
        wait_for(make_tasks(plan, job, expanded(out)))
    else:
        raise UsageError("Name the task file with --out FILE, such as --out tasks.jsonl.")
