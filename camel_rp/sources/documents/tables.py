"""Writing a table as Markdown, which has no merged cells: each row and column that a cell covers gets its text."""

import re
from itertools import takewhile
from typing import NamedTuple

from camel_rp.sources.documents.unreadable import Unreadable

_MOST_CHARACTERS = 30_000_000
_LINE_BREAKS, _BAR = re.compile(r"\n+"), re.compile(r"(?<!\\)\|")


class Cell(NamedTuple):
    text: str
    rows: int
    columns: int
    is_heading: bool


Row = list[Cell]


class Tables:
    """Those of one document, which share a limit: a few merged cells can cover millions of places."""

    def __init__(self) -> None:
        self._room = _MOST_CHARACTERS

    def markdown(self, groups: list[list[Row]]) -> str:
        """A cell reaches no further down than its group of rows."""
        rows = [row for group in groups for row in self._placed(group) if row]
        # A column in which no cell begins takes no room on the page.
        columns = sorted({at for row in rows for at, cell in row.items() if row.get(at - 1) is not cell})
        self._spend(3 * len(rows) * len(columns))
        titles, lines, headings = [], list[list[str]](), []
        for row in rows:
            cells = [row.get(column) for column in columns]
            texts = [cell.text if cell else "" for cell in cells]
            if len(cells) > 1 and all(cell is cells[0] for cell in cells):
                if not lines:
                    titles.append(texts[0])
                    continue
                texts[1:] = [""] * (len(texts) - 1)
            if any(texts) or not lines:
                lines.append(texts)
                headings.append(all(cell.is_heading or not cell.text for cell in row.values()))
        if not any(map(any, lines)):
            return "\n\n".join(titles)
        count = 1 if all(headings) else len(list(takewhile(bool, headings))) or 1
        header = [" / ".join(dict.fromkeys(filter(None, column))) for column in zip(*lines[:count], strict=True)]
        table = "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *lines[count:]])
        return "\n\n".join([*titles, table])

    def _placed(self, group: list[Row]) -> list[dict[int, Cell]]:
        grid: list[dict[int, Cell]] = [{} for _ in group]
        for top, row in enumerate(group):
            left = 0
            for cell in row:
                cell = cell._replace(text=_BAR.sub(r"\\|", _LINE_BREAKS.sub("<br>", cell.text)))
                while left in grid[top]:
                    left += 1
                covered = grid[top : top + cell.rows]
                self._spend((len(cell.text) + 3) * len(covered) * cell.columns)
                for places in covered:
                    places.update(dict.fromkeys(range(left, left + cell.columns), cell))
        return grid

    def _spend(self, characters: int) -> None:
        self._room -= characters
        if self._room < 0:
            raise Unreadable(f"its tables come to over the limit of {_MOST_CHARACTERS:,} characters. Split it")
