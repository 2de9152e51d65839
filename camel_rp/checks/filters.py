"""The checks that cost nothing."""

from collections.abc import Collection

from camel_rp.checks.check import Check, rejection
from camel_rp.checks.plain import plain
from camel_rp.checks.similar import NearDuplicates
from camel_rp.core.marks import Mark
from camel_rp.core.records import Record
from camel_rp.core.requests import digest


def stop_reason(wanted: Collection[str], *, include_stopped: bool) -> Check:
    async def check(record: Record) -> Mark | None:
        is_chosen = record.stop_reason in wanted if wanted else record.completed
        is_wanted = record.stop_reason != "error" if include_stopped else is_chosen
        return None if is_wanted else rejection("stop_reason", f"It ended in {record.stop_reason}.")

    return check


def tests(wanted: Collection[str]) -> Check:
    async def check(record: Record) -> Mark | None:
        if (outcome := record.tests or "not_run") in wanted:
            return None
        return rejection("tests", f"Its tests {outcome.replace('not_run', 'were not run')}.")

    return check


def turns(fewest: int, most: int | None) -> Check:
    async def check(record: Record) -> Mark | None:
        return rejection("turns", _outside(record.turns, "turn(s)", fewest, most))

    return check


def length(fewest: int, most: int | None) -> Check:
    async def check(record: Record) -> Mark | None:
        return rejection("length", _outside(plain(record).characters, "characters", fewest, most))

    return check


def _outside(count: int, unit: str, fewest: int, most: int | None) -> str:
    if count < fewest:
        return f"It has {count:,} {unit}, fewer than {fewest:,}."
    return f"It has {count:,} {unit}, more than {most:,}." if most and count > most else ""


class Copies:
    """It remembers each record that it passes. A fork is meant to resemble its parent, and is let through."""

    def __init__(self, similarity: float) -> None:
        self._first: dict[str, tuple[int, str]] = {}
        self._seen = NearDuplicates[tuple[int, str]](similarity) if similarity < 1 else None
        self._runs: list[str] = []

    def check_for(self, run: str) -> Check:
        """Runs may share ids, so each has a check of its own."""
        number = len(self._runs)
        self._runs.append(run)

        def named(other: tuple[int, str]) -> str:
            return other[1] if other[0] == number else f"{other[1]} in {self._runs[other[0]]}"

        async def check(record: Record) -> Mark | None:
            if record.is_replay:
                return None
            own = number, record.id
            if (original := self._first.setdefault(digest(plain(record).texts), own)) != own:
                return rejection("duplicate", f"It says the same as {named(original)}.")
            near = None if self._seen is None else self._seen.add(own, plain(record).text)
            if near is None or near == own:
                return None
            return rejection("near_duplicate", f"It says nearly the same as {named(near)}.")

        return check
