"""`camel-rp view`"""

from pathlib import Path

import click


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("other", metavar="[OTHER]", required=False, type=click.Path(path_type=Path))
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), help="[default: 8642, or a free one]")
@click.option(
    "--html",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Write one self-contained page instead, with the first 200 conversations.",
)
def view(folder: Path, other: Path | None, port: int | None, html: Path | None) -> None:
    """Look through a run in the browser, also while it is going.

    With an OTHER run, it sets the two side by side, task by task.
    """
    from camel_rp.text.strings import printable
    from camel_rp.viewer.web.page import write_page

    if html:
        if port is not None:
            raise click.UsageError("Give either --port or --html.")
        if other:
            raise click.UsageError("--html writes one run. Leave it out to see two side by side.")
        held, total = write_page(folder, html)
        share = f"the first {held:,} of {total:,}" if held < total else f"{held:,}"
        click.echo(printable(f"Wrote {html} with {share} conversation{'' if total == 1 else 's'}."), err=True)
        return

    from camel_rp.viewer.web.server import serve

    def announce(address: str) -> None:
        click.echo(address)
        click.echo("Open that address in a browser. Ctrl-C stops the viewer.", err=True)

    serve([folder, other] if other else [folder], port, announce)
