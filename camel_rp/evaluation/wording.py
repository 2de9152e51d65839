"""The figures of an evaluation, in words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from camel_rp.runner.progress import percent
from camel_rp.text.strings import short_line

if TYPE_CHECKING:
    from camel_rp.evaluation.figures import Cause, Evaluation, Rate
    from camel_rp.evaluation.pairing import Pairing

_MOST_VALUES, _MOST_EXAMPLES, _LONGEST_TEXT, _ID = 20, 5, 80, 8
WHOSE = {"user": "the AI user", "judge": "the judge", "error": "a failed call"}


def report(found: "Evaluation") -> str:
    head = [f"Pass rate: {rate(found)}"]
    if (k := len(found.pass_k)) > 1:
        head.append(f"pass^{k}: {percent(found.pass_k[k])} of the tasks pass {k} times out of {k}")
    needs = [
        (f"{each.failed:,} of {each.judged:,}", each.example[:_ID], _line(each.need))
        for each in found.failed_needs[:_MOST_EXAMPLES]
    ]
    sections: dict[str, Sequence[Sequence[str]]] = {
        "Failed by": _causes(found.failed_by, {}),
        "Not counted, since the fault is not the assistant's": _causes(found.apart, WHOSE),
        "By move": _rates(found.by_move),
        **{f"By {column}": _rates(rates) for column, rates in found.by.items()},
        "Needs that fail most": needs,
    }
    return "\n\n".join(["\n".join(head), *(_table(title, rows) for title, rows in sections.items() if rows)])


def column(found: "Evaluation") -> dict[str, str]:
    """An evaluation's figures as one column of `compare`."""
    k = len(found.pass_k)
    return {
        "Passed": f"{found.passed:,} of {found.measured:,}",
        "Pass rate": "unknown" if found.pass_rate is None else percent(found.pass_rate),
        "95% interval": _interval(found),
        **({f"pass^{k}": percent(found.pass_k[k])} if k > 1 else {}),
        "Not counted": f"{sum(cause.count for cause in found.apart.values()):,}",
        **{f"Failed by {name}": f"{cause.count:,}" for name, cause in found.failed_by.items()},
    }


def rate(found: "Rate") -> str:
    if found.pass_rate is None:
        return "unknown, since nothing was measured"
    return f"{percent(found.pass_rate)} ({found.passed:,} of {found.measured:,}), 95% interval {_interval(found)}"


def changes(pairing: "Pairing") -> Iterator[str]:
    for side, better in (("B", pairing.better_in_b), ("A", pairing.better_in_a)):
        rows = [(f"A {each.a[:_ID]}", f"B {each.b[:_ID]}", _line(each.task)) for each in better[:_MOST_EXAMPLES]]
        if rows:
            yield _table(f"Better in {side}" + ", among others" * (len(better) > len(rows)), rows) + "\n"


def paired(pairing: "Pairing") -> Iterator[str]:
    a, b = len(pairing.better_in_a), len(pairing.better_in_b)
    if pairing.difference is None:
        yield "No task was measured in both. To pair them, give evaluate the one run as the tasks of the other."
        return
    yield (
        f"Of {pairing.tasks:,} paired task(s), B does better on {b:,} and A on {a:,}."
        f" From A to B, their pass rate changes by {pairing.difference * 100:+.1f} points."
    )
    p_value = "p < 0.001" if pairing.p_value < 0.001 else f"p = {pairing.p_value:.2g}"
    if pairing.could_be_chance:
        yield f"The difference could be chance ({p_value})."
    else:
        yield f"{'A' if a > b else 'B'} is better on more tasks than chance would explain ({p_value})."
    if pairing.unpaired:
        yield f"{pairing.unpaired:,} task(s) were not measured in both, and are left out."
    if pairing.other_people:
        yield (
            f"On {pairing.other_people:,} task(s) the two met different people."
            " For the same ones, give evaluate the one run as the tasks of the other."
        )


def _interval(found: "Rate") -> str:
    return " to ".join(map(percent, found.interval)) if found.interval else "-"


def _causes(causes: Mapping[str, "Cause"], names: Mapping[str, str]) -> list[Sequence[str]]:
    return [
        (names.get(name, name), f"{each.count:,}", f"such as {each.example[:_ID]}: {_line(each.reason)}")
        for name, each in causes.items()
    ]


def _rates(rates: Mapping[str, "Rate"]) -> list[Sequence[str]]:
    rows: list[Sequence[str]] = [
        (_line(name) or "(none)", percent(each.pass_rate or 0), f"{each.passed:,} of {each.measured:,}")
        for name, each in list(rates.items())[:_MOST_VALUES]
    ]
    return rows + [(f"{len(rates) - len(rows):,} more are in --json", "", "")] * (len(rates) > len(rows))


def _table(title: str, rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return "\n  ".join([f"{title}:", *lines])


def _line(text: str) -> str:
    return short_line(text, _LONGEST_TEXT)
