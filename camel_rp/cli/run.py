"""`camel-rp run`"""

import re
import shlex
import sys
from typing import Any

import click

from camel_rp.cli.options import Verb, flags_of, flow_option
from camel_rp.core.errors import UsageError
from camel_rp.jobs.options import RunOptions

_TASK_FILE = re.compile(r"\S+\.(jsonl|ndjson|json|csv|tsv|xlsx|parquet|txt)", re.IGNORECASE)


@click.command(cls=Verb)
@click.argument("task")
@click.option("--out", metavar="DIR", help="The run folder. [default: a new one under data/]")
@click.option("--json", "as_json", is_flag=True, default=None, help="Print the record instead of the dialogue.")
@flow_option
@flags_of(RunOptions)
@click.pass_context
def run(ctx: click.Context, /, task: str, as_json: bool | None, **flags: Any) -> None:
    """Act out one TASK, and watch it."""
    from camel_rp import api
    from camel_rp.jobs.config import with_config
    from camel_rp.store.transcripts import line_of
    from camel_rp.text.terminal import say
    from camel_rp.viewer.live import LivePrinter, closing

    if _TASK_FILE.fullmatch(task):
        raise UsageError(f"run takes one task in words. For a task file, use: camel-rp generate {task} --out DIR")
    options = with_config(flags | {"json": as_json})
    if options.pop("dry_run", False):
        raise UsageError("The config file sets dry-run, which only generate has. Take it out of the file.")
    if not (out := options.pop("out", None)):
        out = api.new_folder()
        ctx.meta["how_to_go_on"] = f"To continue, run the same command with --out {shlex.quote(str(out))}"
    flow = options.pop("flow", "")
    if options.pop("json", False):
        record = api.run(flow, task, out=out, **options)
        click.echo(line_of(record), nl=False)
    else:
        with LivePrinter() as printer:
            record = api.run(flow, task, out=out, on_event=printer, **options)
        printer.finish(record)
    say(closing(record, out))
    sys.exit(bool(record.error))
