"""`camel-rp prompts`"""

import shlex

import click

from camel_rp.cli.options import Verb


@click.command(cls=Verb)
@click.argument("folder", metavar="DIR", type=click.Path(readable=False))
def prompts(folder: str) -> None:
    """Copy the shipped prompts into a folder, to edit them."""
    from camel_rp.flows.prompt_files import copy_shipped
    from camel_rp.sources.files import expanded
    from camel_rp.text.strings import printable

    if not folder.strip():
        raise click.UsageError("DIR is empty. Name a folder, such as my-prompts.")
    path = expanded(folder)
    copies = copy_shipped(path)
    lines = [f"Copied {len(copies.new):,} prompt(s) to {path}."]
    if copies.same:
        lines.append(f"Already there: {len(copies.same):,}.")
    if copies.different:
        lines.append(f"Left as they are, since they differ from the shipped ones: {', '.join(copies.different)}.")
        lines.append("To have a shipped one back, delete the file and run this again.")
    lines.append(f"Edit them, then add --prompts {shlex.quote(str(path))} to run, generate, tasks, curate or export.")
    lines.append("The embedded model reads NAME.small.txt where there is one.")
    click.echo(printable("\n".join(lines)), err=True)
