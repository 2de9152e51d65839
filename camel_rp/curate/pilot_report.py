"""Two pilot runs side by side, as data and in words."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import unified_diff
from typing import Any

from camel_rp.curate.comparison import Comparison
from camel_rp.curate.people_report import side_by_side
from camel_rp.curate.profile import Profile, Spread, Variety
from camel_rp.curate.report import wins_in_words
from camel_rp.evaluation import wording
from camel_rp.evaluation.figures import Evaluation
from camel_rp.evaluation.pairing import Pairing
from camel_rp.runner.progress import money, percent
from camel_rp.text.strings import in_columns, short_line

_LINES_A_SIDE, _LONGEST_VALUE = 6, 40


@dataclass(frozen=True)
class Pilot:
    folder: str
    ended: int
    kept: int
    pass_rate: float
    cost_per_kept: float | None
    """In US dollars, with the judge's calls. None if a price is unknown, or nothing is kept."""
    tokens_per_kept: float | None
    profile: Profile
    repairs: dict[str, int]
    """Replies that were sent back, by fault."""
    evaluation: Evaluation | None


@dataclass(frozen=True)
class PilotReport:
    a: Pilot
    b: Pilot
    settings: dict[str, tuple[Any, Any]]
    """Those that differ, as they are in A and in B."""
    prompts: dict[str, tuple[str, str]]
    wins: Comparison | None
    """Of A over B, on the tasks that both kept."""
    paired: Pairing | None
    """Of two evaluations."""
    conclusions: list[str]
    """In words. They need no judge."""

    def __str__(self) -> str:
        a, b = map(_measures if self.paired else _figures, (self.a, self.b))
        rows = [
            ("", f"A: {self.a.folder}", f"B: {self.b.folder}"),
            *((name, a.get(name, "-"), b.get(name, "-")) for name in a | b),
        ]
        rows += [(name, _short(first), _short(second)) for name, (first, second) in self.settings.items()]
        lines = in_columns(rows)
        if not self.paired and (people := side_by_side(self.a.profile.people, self.b.profile.people)):
            lines += ["", people]
        for name, (first, second) in self.prompts.items():
            lines += ["", f"{name}.txt, from A to B:", *_changes(first, second)]
        return "\n".join([*lines, "", *self._conclusions()])

    def _conclusions(self) -> Iterator[str]:
        if self.paired:
            yield from wording.changes(self.paired)
        yield from self.conclusions
        if self.wins:
            yield preference(self.wins)
        elif not self.paired:
            yield "To learn whose conversations are better, add --judge-model NAME."


def preference(wins: Comparison) -> str:
    low, high = wins.interval or (0, 1)
    found = "prefers A" if low > 0.5 else "prefers B" if high < 0.5 else "has no clear preference"
    return f"The judge {found}. For A: {wins_in_words(wins)}."


def _changes(first: str, second: str) -> Iterator[str]:
    """The changed lines of a prompt. Each side has its own limit, so that removals do not hide additions."""
    changed = list(unified_diff(first.splitlines(), second.splitlines(), n=0))[2:]
    for sign in "-+":
        side = [f"  {line}" for line in changed if line.startswith(sign)]
        yield from side[:_LINES_A_SIDE]
        if len(side) > _LINES_A_SIDE:
            yield "  ..."


def _figures(pilot: Pilot) -> dict[str, str]:
    profile = pilot.profile
    return {
        "Kept": f"{pilot.kept:,} of {pilot.ended:,}",
        "Pass rate": percent(pilot.pass_rate),
        "Repairs": _short(", ".join(f"{fault} {count:,}" for fault, count in pilot.repairs.items()) or "none"),
        "Cost per kept": money(pilot.cost_per_kept),
        "Tokens per kept": "-" if pilot.tokens_per_kept is None else f"{pilot.tokens_per_kept:,.0f}",
        "Median turns": _median(profile.turns),
        "Median characters": _median(profile.characters),
        "Variety of instructions": _variety(profile.instructions),
    }


def _measures(pilot: Pilot) -> dict[str, str]:
    assert pilot.evaluation
    return wording.column(pilot.evaluation)


def _median(spread: Spread | None) -> str:
    return f"{spread.median:,.0f}" if spread else "-"


def _variety(variety: Variety | None) -> str:
    return f"{variety.distinct_word_pairs:.0%} of word pairs distinct" if variety else "-"


def _short(value: Any) -> str:
    return "not set" if value in (None, "", []) else short_line(str(value), _LONGEST_VALUE)
