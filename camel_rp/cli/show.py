"""`camel-rp show`"""

from pathlib import Path
from typing import Any

import click

from camel_rp.core.errors import UsageError


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.argument("conversation", metavar="[ID]", required=False)
@click.option("--trace", is_flag=True, help="With an ID: the tree of everything that happened.")
@click.option("--search", metavar="TEXT", help="Only those with this text in the task or a reply.")
@click.option("--stop-reason", "stop", metavar="NAME", help="Only those that ended so.")
@click.option("--repaired", "guard", metavar="GUARD", help="Only those in which this guard rejected a reply.")
@click.option("--min-turns", type=int, metavar="N", help="Only those with at least N turns.")
@click.option("--max-turns", type=int, metavar="N", help="Only those with at most N turns.")
@click.option(
    "--only",
    type=click.Choice(["kept", "rejected", "unmarked", "filtered", "forks", "open"]),
    help="Kept, rejected or unmarked by hand, filtered by curate, forks, or not yet ended.",
)
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="List at most N. [default: 50 on a terminal, else all]"
)
def show(folder: Path, conversation: str | None, trace: bool, limit: int | None, **filters: Any) -> None:
    """List the conversations of a run, or print one. The start of its ID will do."""
    from camel_rp.core.settings.validation import checked
    from camel_rp.store.browse import Query
    from camel_rp.store.reader import RunReader
    from camel_rp.viewer.listing import print_list
    from camel_rp.viewer.terminal import print_conversation

    with RunReader(folder) as run:
        if conversation is not None:
            print_conversation(run, run.find(conversation), trace=trace)
        elif trace:
            raise UsageError("--trace shows one conversation. Give its ID; camel-rp show DIR lists them.")
        else:
            print_list(
                run, checked(Query, {name: value for name, value in filters.items() if value is not None}), limit
            )
