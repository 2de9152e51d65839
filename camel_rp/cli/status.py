"""`camel-rp status`"""

import json
from dataclasses import asdict

import click


@click.command()
@click.argument("folder", metavar="DIR")
@click.option("--json", "as_json", is_flag=True, help="Print it as JSON.")
def status(folder: str, as_json: bool) -> None:
    """Show how a run stands, also while it is going."""
    from camel_rp.api import Run
    from camel_rp.runner.progress import summary

    found = Run(folder).status()
    click.echo(json.dumps(asdict(found), indent=2) if as_json else summary(found))
