"""`camel-rp export`"""

from pathlib import Path
from typing import Any

import click

from camel_rp.cli.options import Flag, Verb, flags_of
from camel_rp.export.options import ExportOptions


@click.command(cls=Verb)
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A folder, or a .jsonl file.")
@flags_of(ExportOptions)
@click.option("--no-system", cls=Flag, heading="Rows", is_flag=True, help="Write no system prompt.")
def export(folders: tuple[Path, ...], out: Path, no_system: bool, **options: Any) -> None:
    """Write runs as a dataset that a trainer takes as it is."""
    from camel_rp.export.exporter import export as export_runs
    from camel_rp.text.strings import printable

    if no_system:
        if options["system"]:
            raise click.UsageError("Give either --system or --no-system.")
        options["system"] = ""
    given = {name: value for name, value in options.items() if value is not None}
    click.echo(printable(str(export_runs(folders, out, **given))), err=True)
