"""`camel-rp evaluate`"""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import click

from camel_rp.cli.generate import reporting_a_pause, run_folder
from camel_rp.cli.options import Verb, flags_of
from camel_rp.core.errors import Error
from camel_rp.evaluation.options import NOT_FOR_A_MEASUREMENT, EvaluateOptions
from camel_rp.sources.files import expanded
from camel_rp.text.strings import printable

if TYPE_CHECKING:
    from camel_rp.evaluation.figures import Evaluation


@click.command(cls=Verb)
@click.argument("tasks")
@click.option("--out", metavar="DIR", help="The run folder. [required]")
@click.option("--dry-run", is_flag=True, default=None, help="Check the inputs and estimate the cost. Makes no call.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@click.option("--flow", metavar="NAME", help="roleplay, natural, code or qa. [default: the given run's, or roleplay]")
@flags_of(EvaluateOptions, without=NOT_FOR_A_MEASUREMENT)
def evaluate(tasks: str, as_json: bool, **flags: Any) -> None:
    """Measure an assistant's pass rate, with no repair or second draw.

    TASKS is a task file, or an earlier run, whose AI users and system prompt are used again.
    """
    from camel_rp import api
    from camel_rp.evaluation.measurement import BelowTheBar, Measurement
    from camel_rp.jobs.config import with_config
    from camel_rp.runner.blocking import wait_for
    from camel_rp.runner.dry_run import dry_run
    from camel_rp.runner.progress import about_failures
    from camel_rp.store.reader import RunReader
    from camel_rp.text.terminal import say

    options = with_config(flags, EvaluateOptions)
    folder, flow = options.pop("out", None), options.pop("flow", "")
    if options.pop("dry_run", False):
        place = expanded(folder) if folder else None
        planned = Measurement.prepare(flow, tasks, place, options)
        click.echo(printable(str(wait_for(dry_run(planned.job, planned.tasks, place, planned.plan)))))
        return
    out = run_folder(folder)
    try:
        with reporting_a_pause(out):
            found = api.evaluate(flow, tasks, out=out, **options)
    except BelowTheBar as below:
        _print(below.evaluation, as_json)
        raise
    _print(found, as_json)
    with RunReader(out) as reader:
        if failures := about_failures(reader.errors()):
            say(failures)
    if not found.measured:
        raise Error("No conversation could be measured. Mend the cause above.")


def _print(found: "Evaluation", as_json: bool) -> None:
    from camel_rp.text.terminal import say

    say(f"Saved in {found.folder}. camel-rp status gives the cost, and camel-rp show a conversation.")
    click.echo(json.dumps(asdict(found)) if as_json else printable(str(found)))
