"""A run's conversations on the terminal, a line each."""

import shutil
import sys

from rich.cells import cell_len, set_cell_size

from camel_rp.core.backend import Json
from camel_rp.runner.progress import money
from camel_rp.store import browse
from camel_rp.store.reader import RunReader
from camel_rp.text.terminal import say
from camel_rp.viewer.terminal import excerpt

_ON_A_TERMINAL = 50
_COLUMNS = "{:<16}  {:<14}  {:>5}  {:>8}  {:>9}  {}"


def print_list(run: RunReader, query: browse.Query, limit: int | None) -> None:
    found = browse.matching(run, query)
    if not found:
        say("No conversation matches." if browse.count(run) else "The run has no conversations yet.")
        return
    shown = found[: limit or (_ON_A_TERMINAL if sys.stdout.isatty() else None)]
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    print(_COLUMNS.format("id", "stop reason", "turns", "tokens", "cost", "task"))
    for seq in shown:
        line = _line(browse.summary(run, seq))
        print(line if cell_len(line) <= width else set_cell_size(line, width - 1) + "…")
    sys.stdout.flush()  # A closed pipe or a full disk shows here, and not as Python exits.
    if len(shown) < len(found):
        say(f"These are {len(shown):,} of {len(found):,}. --limit N lists more.")


def _line(row: Json) -> str:
    is_left_out = row["kept"] is False or (row["filtered_by"] and not row["kept"])
    tags = {f"[fork of {row['parent'][:8]}] ": row["parent"], f"[{row['filtered_by'] or 'rejected'}] ": is_left_out}
    task = excerpt("".join(tag for tag, applies in tags.items() if applies) + row["task"])
    if row["stop_reason"] is None:
        return _COLUMNS.format(row["id"], "(open)", "", "", "", task)
    figures = (row["turns"], f"{row['tokens']:,}", money(row["cost"]))
    return _COLUMNS.format(row["id"], excerpt(row["stop_reason"]), *figures, task)
