"""`camel-rp curate`"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from camel_rp.cli.options import Verb, flags_of
from camel_rp.curate.options import CurateFlags
from camel_rp.text.strings import printable


@click.command(cls=Verb)
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@flags_of(CurateFlags)
def curate(folders: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Mark the conversations that exports should leave out. Nothing is deleted.

    Each call replaces the filters of the last one. Checks such as --decontaminate, --min-score and --keep-if stay in
    force until you --lift them. Given several runs, it also finds copies across them, and keeps the one in the run that
    is named first.
    """
    from camel_rp.curate.curation import curate as curate_runs

    distinct, failed = list({folder.resolve(): folder for folder in folders}.values()), 0
    for folder, report in zip(distinct, curate_runs(distinct, **flags), strict=True):
        in_words = f"{folder}\n{report}\n" if len(distinct) > 1 else str(report)
        click.echo(json.dumps(asdict(report)) if as_json else printable(in_words))
        failed += report.failed
    sys.exit(bool(failed))
