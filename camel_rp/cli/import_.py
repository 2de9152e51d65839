"""`camel-rp import`"""

from typing import Any

import click

from camel_rp.cli.options import Verb, flags_of
from camel_rp.importing.options import ImportOptions
from camel_rp.sources.files import expanded


@click.command("import", cls=Verb)
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--out", required=True, metavar="DIR", help="The run folder.")
@flags_of(ImportOptions)
def import_(files: tuple[str, ...], out: str, **flags: Any) -> None:
    """Make a run of conversations from elsewhere. The same command again adds only what is new.

    It reads the messages of OpenAI, Anthropic, Gemini and TRL, ChatGPT's export, ShareGPT, Alpaca, Hermes, CAMEL,
    AutoGen, Swarm and OpenTelemetry traces. A FILE may also be a folder, hf:NAME, or - for standard input.
    """
    from camel_rp.api import import_run

    import_run(files, out=expanded(out), **{name: value for name, value in flags.items() if value is not None})
