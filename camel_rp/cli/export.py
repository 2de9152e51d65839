"""`camel-rp export`"""

from pathlib import Path
from typing import Any

import click


@click.command()
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--out", required=True, type=click.Path(path_type=Path), help="A folder, or a .jsonl file.")
@click.option(
    "--format",
    type=click.Choice(["hf", "messages", "sharegpt", "alpaca", "preference", "camel"]),
    help="[default: hf for a folder, messages for a .jsonl file]",
)
@click.option("--speaker", metavar="NAME", help="In a team, the agent whose words are the assistant's.")
@click.option("--keep-markers", is_flag=True, help="Keep Instruction:, Solution: and the other markers.")
@click.option("--keep-reasoning", is_flag=True, help="Put the assistant's reasoning first, in <think> tags.")
@click.option("--include-stopped", is_flag=True, help="Add the good turns of conversations that were stopped.")
@click.option("--include-forks", is_flag=True, help="Add the forks that replay made.")
@click.option("--system", metavar="TEXT", help="The system message. [default: roles and task, or the speaker's own]")
@click.option("--no-system", is_flag=True, help="Write no system message.")
@click.option("--test-size", type=float, metavar="N", help="Hold out this share (0.1) or number (50) of the tasks.")
@click.option("--seed", type=int, metavar="N", help="Decides which tasks are held out. [default: 0]")
@click.option("--license", metavar="ID", help="The licence for the card, such as cc-by-4.0.")
@click.option("--push", metavar="REPO", help="Upload data and card to this Hugging Face dataset.")
@click.option("--public", is_flag=True, help="Upload to a public dataset. [default: private]")
def export(folders: tuple[Path, ...], out: Path, no_system: bool, **options: Any) -> None:
    """Write runs as a dataset that a trainer takes as it is."""
    from camel_rp.core.text import printable
    from camel_rp.dataset.export import export as export_runs

    if no_system:
        if options["system"]:
            raise click.UsageError("Give either --system or --no-system.")
        options["system"] = ""
    given = {name: value for name, value in options.items() if value is not None}
    click.echo(printable(str(export_runs(folders, out, **given))), err=True)
