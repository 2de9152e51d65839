"""`camel-rp curate`"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from camel_rp.cli.options import Verb, flags_of
from camel_rp.core.text import printable
from camel_rp.curate.options import CurateFlags


@click.command(cls=Verb)
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@flags_of(CurateFlags)
def curate(folder: Path, as_json: bool, **flags: Any) -> None:
    """Mark the conversations that exports should leave out. Nothing is deleted.

    Each call replaces the marks of the last one, so give all the filters that you want each time.
    """
    from camel_rp.curate.curation import curate as curate_run

    report = curate_run(folder, **flags)
    click.echo(json.dumps(asdict(report)) if as_json else printable(str(report)))
    sys.exit(bool(report.failed))
