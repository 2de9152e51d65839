"""`camel-rp generate`"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from camel_rp.cli.options import Verb, flags_of, flow_option
from camel_rp.core.errors import Diverged, Paused, UsageError
from camel_rp.jobs.options import GenerateOptions
from camel_rp.sources.files import expanded
from camel_rp.text.strings import printable


@click.command(cls=Verb, described_by_run=["Software company"])
@click.argument("tasks_file")
@click.option("--out", metavar="DIR", help="The run folder. [required]")
@click.option("--dry-run", is_flag=True, default=None, help="Check the inputs and estimate the cost. Makes no call.")
@flow_option
@flags_of(GenerateOptions)
def generate(tasks_file: str, **flags: Any) -> None:
    """Act out every task in TASKS_FILE. The same command again continues where it stopped.

    \b
    A first run, with OPENAI_API_KEY set and your model's name for MODEL:
      camel-rp generate tasks/starter.jsonl --out data/run --model MODEL --limit 3
      camel-rp show data/run
      camel-rp export data/run --out data/chat.jsonl
    """
    from camel_rp import api
    from camel_rp.jobs.config import with_config

    options = with_config(flags, GenerateOptions)
    folder, flow = options.pop("out", None), options.pop("flow", "")
    if options.pop("dry_run", False):
        click.echo(printable(str(api.estimate(flow, tasks_file, out=folder, **options))))
        return
    out = run_folder(folder)
    with reporting_a_pause(out):
        api.generate(flow, tasks_file, out=out, **options)
    sys.exit(_report(out))


def run_folder(given: str | None) -> Path:
    if not given:
        raise UsageError("Name the run folder with --out DIR, such as --out data/run.")
    return expanded(given)


@contextmanager
def reporting_a_pause(out: Path) -> Iterator[None]:
    try:
        yield
    except (Paused, Diverged, KeyboardInterrupt):
        with suppress(UsageError, Paused):
            _report(out, is_paused=True)
        raise


def _report(folder: Path, *, is_paused: bool = False) -> bool:
    """Returns whether any conversation failed."""
    from camel_rp.evaluation.result import status_of
    from camel_rp.runner.progress import about_failures, summary
    from camel_rp.store.reader import RunReader
    from camel_rp.store.schema import TRANSCRIPTS
    from camel_rp.text.terminal import say

    with RunReader(folder) as reader:
        status, failures = status_of(reader), about_failures(reader.errors())
        usual = next(iter(status.stop_reasons), "error")
        is_mostly_stopped = usual != "error" and reader.ended_in_failure(usual)
    say(f"{summary(status)}\n{'Saved in:':<15}{folder / TRANSCRIPTS}")
    if is_mostly_stopped and not is_paused:
        say(f"Most stopped as {usual}. See why with camel-rp show, and try them again with --retry {usual}.")
    if failures:
        say(failures)
    is_met = status.checks and status.checks.target and status.checks.kept >= status.checks.target
    return bool(status.failed) and not is_met
