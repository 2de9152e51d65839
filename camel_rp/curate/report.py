"""What curation found, as data and in words."""

from dataclasses import dataclass, field

from camel_rp.curate.best import Group
from camel_rp.curate.comparison import Comparison
from camel_rp.curate.people_report import beside_real_people
from camel_rp.curate.profile import Profile, Spread, Variety
from camel_rp.runner.progress import money
from camel_rp.text.strings import labelled

_GROUPS_AT_AN_END = 5


@dataclass(frozen=True)
class Scores:
    scored: int
    unscored: int
    spread: Spread | None


@dataclass(frozen=True)
class CurationReport:
    total: int
    """The conversations that had ended."""
    kept: int
    rejected: dict[str, int]
    """By the name of the mark."""
    examples: dict[str, str]
    """For each of those, one conversation's id and reason."""
    profile: Profile
    scores: Scores | None
    comparison: Comparison | None
    failed: int
    """Judgements and comparisons whose calls failed. Curating again retries them."""
    failures: str
    """What they said, and what to do."""
    cost: float | None
    """Of all judging in the run folder so far, in US dollars. None if a model has no known price."""
    groups: list[Group] = field(default_factory=list)
    """Under `best` or `by`. The largest first."""

    def __str__(self) -> str:
        profile = self.profile
        lines = {"Kept": f"{self.kept:,} of {self.total:,}"}
        lines |= {f"  {name}": f"{n:,} left out, such as {self.examples[name]}" for name, n in self.rejected.items()}
        lines |= {
            "Tasks": _variety(profile.tasks),
            "Instructions": _variety(profile.instructions),
            "Turns": _spread(profile.turns),
            "Characters": _spread(profile.characters),
            "Tokens, about": _spread(profile.tokens),
            "Would be cut": ", ".join(f"{n:,} at {limit:,} tokens" for limit, n in profile.over_tokens.items() if n),
            "Tool calls": ", ".join(f"{name} {n:,}" for name, n in profile.tool_calls.items() if n),
            "Never called": ", ".join(name for name, n in profile.tool_calls.items() if not n),
            "Scores": _scores(self.scores),
            "Against one reply": wins_in_words(self.comparison),
            "Failed calls": f"{self.failed:,}. {self.failures}" if self.failed else "",
            "Cost of judging": money(self.cost) if self.scores or self.comparison or self.cost else "",
        }
        return "\n\n".join(
            filter(None, [labelled(lines, 19), _groups(self.groups), beside_real_people(profile.people)])
        )


def _groups(groups: list[Group]) -> str:
    if not groups:
        return ""
    is_by_column = groups[0].total is not None
    lines = [
        f"  {each.name[:60]}: {each.kept:,} kept, {each.passed:,} passed"
        + (f" of {each.total:,}" if each.total else "")
        + ("" if each.mean_score is None else f", mean score {each.mean_score:.1f}")
        for each in groups
    ]
    ends = _GROUPS_AT_AN_END * (4 if is_by_column else 1)
    if len(lines) > 2 * ends + 1:
        lines[ends:-ends] = [f"  ... and {len(lines) - 2 * ends:,} between these, which --json has"]
    return "\n".join(["By the column:" if is_by_column else "Groups, by their typical words:", *lines])


def _spread(spread: Spread | None) -> str:
    if not spread:
        return ""
    return f"{spread.least:,.9g} to {spread.most:,.9g}, median {spread.median:,.9g}, 90% up to {spread.p90:,.9g}"


def _variety(variety: Variety | None) -> str:
    if not variety:
        return ""
    openings = ", ".join(f'"{opening[:40]}" {share:.0%}' for opening, share in variety.openings.items())
    return (
        f"{variety.distinct:,} distinct of {variety.count:,}; {variety.distinct_word_pairs:.0%} of word pairs"
        f" distinct; they open with {openings}"
    )


def _scores(scores: Scores | None) -> str:
    if not scores:
        return ""
    return f"{scores.scored:,} scored, {scores.unscored:,} unscored; {_spread(scores.spread)}".removesuffix("; ")


def wins_in_words(found: Comparison | None) -> str:
    if not found:
        return ""
    counts = f"{found.wins:,} wins, {found.ties:,} ties, {found.losses:,} losses, {found.unscored:,} unscored"
    if not found.interval:
        return counts
    low, high = found.interval
    return f"{counts}; wins {found.win_rate:.0%} of those decided (95% interval {low:.0%} to {high:.0%})"
