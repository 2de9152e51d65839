"""Cutting a page out of a list whose rows come and go.

A page begins after a row and not at a number, so that none is skipped when marks take earlier ones out of a filter.
A page that is being read keeps its rows in their order, and only grows at its end.
"""

from collections.abc import Sequence

from pydantic import BaseModel, Field

from camel_rp.core.backend import Json

PAGE_SIZE = 50
LARGEST = 10**9


class Paging(BaseModel):
    page: int = Field(1, ge=1, le=LARGEST)
    after: str = ""
    """The id of the row after which the page begins. It need not match any longer."""
    around: str = ""
    """The id of a row that the page is to hold."""
    hold: str = ""
    """Ids, with commas, that are listed also if they no longer match or have been pushed off the page."""
    shown: str = ""
    """The ids, with commas, that the page has on screen."""

    @property
    def held(self) -> set[str]:
        return {*self.hold.split(","), *self.shown.split(","), self.around} - {""}


Entry = tuple[str, bool]
"""A row's id, and whether it matches."""


def cut(ordered: Sequence[Entry], wish: Paging) -> tuple[list[str], Json]:
    """The ids on the page, and its place: `here`, `previous` and `next` each say how to ask for that page.

    `arrived` counts the rows that belong on it, and are left out since they would move those on screen.
    """
    held = wish.held
    listed = [name for name, matches in ordered if matches or name in held]
    start = (wish.page - 1) * PAGE_SIZE
    if wish.around in listed:
        start = listed.index(wish.around) // PAGE_SIZE * PAGE_SIZE
    elif wish.after in (names := [name for name, _ in ordered]):
        start = len(set(names[: names.index(wish.after) + 1]).intersection(listed))
    if start >= len(listed):
        start = max(len(listed) - 1, 0) // PAGE_SIZE * PAGE_SIZE
    rows, end = _rows(listed, start, wish)

    def beginning_at(place: int) -> Json:
        return {"after": listed[place - 1]} if place > 0 else {}

    number = 1 + pages_for(start)
    return rows, {
        "arrived": len(set(listed[start:end]).difference(rows)),
        "total": sum(matches for _, matches in ordered),
        "page": number,
        "pages": number + pages_for(max(len(listed) - end, 0)),
        "here": beginning_at(start),
        "previous": beginning_at(start - PAGE_SIZE) if start else None,
        "next": beginning_at(end) if end < len(listed) else None,
    }


def _rows(listed: list[str], start: int, wish: Paging) -> tuple[list[str], int]:
    """The page's rows, and where the next page begins. If a held row was pushed off the page, the page follows it."""
    held = wish.held
    places = {name: place for place, name in enumerate(listed) if name in held}
    rows = [name for name in dict.fromkeys(wish.shown.split(",")) if name in places]
    if not rows and not all(start <= place < start + PAGE_SIZE for place in places.values()):
        rows = list(places)
    end = max(places[name] for name in rows) + 1 if rows else start
    following = listed[end : end + max(PAGE_SIZE - len(rows), 0)]
    return rows + following, end + len(following)


def numbered(total: int, page: int) -> Json:
    """The place of a page in a list that grows only at its end. A page past the end gives the last one."""
    pages = max(1, pages_for(total))
    number = min(page, pages)

    def asking_for(page: int) -> Json | None:
        return None if not 1 <= page <= pages else {"page": page} if page > 1 else {}

    neighbours = {"here": asking_for(number), "previous": asking_for(number - 1), "next": asking_for(number + 1)}
    return {"total": total, "page": number, "pages": pages} | neighbours


def pages_for(rows: int) -> int:
    return -(-rows // PAGE_SIZE)
