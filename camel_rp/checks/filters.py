"""The checks that cost nothing."""

from collections.abc import Collection

from camel_rp.checks.check import Check, rejection
from camel_rp.checks.plain import plain
from camel_rp.checks.turns import turns_begun
from camel_rp.core.marks import Mark
from camel_rp.core.records import Record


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
        return rejection("turns", _outside(turns_begun(record), "turn(s)", fewest, most))

    return check


def length(fewest: int, most: int | None) -> Check:
    async def check(record: Record) -> Mark | None:
        return rejection("length", _outside(plain(record).characters, "characters", fewest, most))

    return check


def _outside(count: int, unit: str, fewest: int, most: int | None) -> str:
    if count < fewest:
        return f"It has {count:,} {unit}, fewer than {fewest:,}."
    return f"It has {count:,} {unit}, more than {most:,}." if most and count > most else ""
