"""`camel-rp compare`"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from camel_rp.cli.options import Verb, flags_of
from camel_rp.curate.options import CompareOptions
from camel_rp.text.strings import printable


@click.command(cls=Verb)
@click.argument("a", type=click.Path(path_type=Path))
@click.argument("b", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@flags_of(CompareOptions)
def compare(a: Path, b: Path, as_json: bool, **flags: Any) -> None:
    """Say which of two pilot runs is better, and at what cost. Two evaluations are paired task by task."""
    from camel_rp.curate.pilots import compare as compare_runs

    report = compare_runs(a, b, **flags)
    click.echo(json.dumps(asdict(report)) if as_json else printable(str(report)))
