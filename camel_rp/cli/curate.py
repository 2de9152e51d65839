"""`camel-rp curate`"""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from camel_rp.cli.options import concurrency_option, listed, model_options, spending_options
from camel_rp.core.text import printable


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option(
    "--stop-reason",
    "stop_reasons",
    multiple=True,
    callback=listed,
    metavar="NAME",
    help="Keep only these. [default: those that export takes]",
)
@click.option("--include-stopped", is_flag=True, default=None, help="Keep every stop reason but error.")
@click.option(
    "--tests",
    multiple=True,
    callback=listed,
    metavar="passed|failed|not_run",
    help="Keep only the company's projects with this verdict.",
)
@click.option("--min-turns", type=int, metavar="N", help="Leave out conversations with fewer turns. [default: 1]")
@click.option("--max-turns", type=int, metavar="N", help="Leave out conversations with more turns.")
@click.option("--min-chars", type=int, metavar="N", help="Leave out shorter conversations, counting all messages.")
@click.option("--max-chars", type=int, metavar="N", help="Leave out longer ones.")
@click.option("--keep-duplicates", is_flag=True, default=None, help="Do not look for copies.")
@click.option("--similarity", type=float, metavar="S", help="Of near-copies, 0.5 to 1 (exact only). [default: 0.6]")
@click.option("--decontaminate", multiple=True, metavar="FILE", help="Leave out what overlaps with this benchmark.")
@click.option("--ngram", type=int, metavar="N", help="Words in a row that make an overlap. [default: 13]")
@click.option("--encoding", metavar="NAME", help="Of the benchmark file. [default: utf-8]")
@click.option("--judge", is_flag=True, default=None, help="Have --model score what the filters keep, from 1 to 10.")
@click.option("--rubric", metavar="FILE", help="What the judge looks for, in plain text.")
@click.option("--min-score", type=float, metavar="S", help="Leave out lower scores. Alone, it uses the last judge's.")
@click.option("--compare", is_flag=True, default=None, help="Have --model judge final answers against single replies.")
@click.option("--compare-size", type=int, metavar="N", help="Conversations to compare. [default: 100]")
@click.option("--answer-model", metavar="NAME", help="Writes the compared answers. [default: the run's assistant]")
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
@concurrency_option("Calls")
@model_options
@spending_options("the total cost of judging and comparing this run")
def curate(folder: Path, as_json: bool, decontaminate: tuple[str, ...], **flags: Any) -> None:
    """Mark the conversations that exports should leave out. Nothing is deleted.

    Each call replaces the marks of the last one, so give all the filters that you want each time.
    """
    from camel_rp.dataset.curate import curate as curate_run

    report = curate_run(folder, decontaminate=decontaminate or None, **flags)
    click.echo(json.dumps(asdict(report)) if as_json else printable(str(report)))
    sys.exit(bool(report.failed))
