"""How the users of a run write, beside those of another run or real people, in words."""

from collections.abc import Iterable, Iterator

from camel_rp.curate.people import REAL_PEOPLE, People, Writing
from camel_rp.text.strings import in_columns

_SHARES = {
    "distinct_openings": ("distinct openings", "have an opening of their own"),
    "lower_case": ("begin in lower case", "begin in lower case"),
    "thanks": ("say thanks or please", "say thanks or please"),
    "questions": ("hold a question mark", "hold a question mark"),
}
"""Each with its words for the table, and for a sentence."""
_FEWEST_MESSAGES, _FEWEST_REPEATS = 10, 4
_LENGTH_FACTOR, _SHARE_GAP, _HABIT = 1.5, 0.2, 0.1
"""What stands out: a median that is so many times another, a gap between shares, and the share of a habit."""
_LONGEST_PHRASE = 40


def beside_real_people(people: People | None) -> str:
    if not people:
        return ""
    return _section({"This run": people, "Real people": REAL_PEOPLE}, _standing_out(people, REAL_PEOPLE, "real people"))


def side_by_side(a: People | None, b: People | None) -> str:
    if not (a and b):
        return ""
    in_a = (f"In A, {remark}" for remark in _habits(a, b))
    return _section({"A": a, "B": b}, [*in_a, *(f"In B, {remark}" for remark in _standing_out(b, a, "A"))])


def _section(runs: dict[str, People], remarks: Iterable[str]) -> str:
    a, b = (dict(_figures(people)) for people in runs.values())
    names = [name for name in a | b if a.get(name) or (b.get(name) and REAL_PEOPLE not in runs.values())]
    rows = [("How the users write", *runs)]
    rows += [(name, a.get(name) or "-", b.get(name) or "-") for name in names]
    return "\n".join([*in_columns(rows), *(f"Stands out: {remark}." for remark in remarks)])


def _figures(people: People) -> Iterator[tuple[str, str]]:
    yield "Turns, quartiles", ", ".join(map(str, people.turns or ()))
    for name, writing in (("First", people.first), ("Later", people.later)):
        if writing:
            yield f"{name}: words, quartiles", ", ".join(map(str, writing.words))
            yield from ((f"{name}: {label}", _percent(getattr(writing, key))) for key, (label, _) in _SHARES.items())
            yield f"{name}: distinct word pairs", _percent(writing.variety)
            yield f"{name}: commonest opening", "".join(_quoted(writing.opening))
            for place, phrase in enumerate(_quoted(writing.phrases), 1):
                yield f"{name}: common phrase {place}", phrase


def _standing_out(people: People, other: People, whose: str) -> Iterator[str]:
    yield from _habits(people, other)
    for name, own, theirs in _pairs(people, other):
        if not theirs or theirs.count < _FEWEST_MESSAGES:
            continue
        short, long = sorted((own.words[1], theirs.words[1]))
        if long > short * _LENGTH_FACTOR:
            yield f"{name} have a median of {own.words[1]:,} words, against {theirs.words[1]:,} for {whose}"
        for key, (_, saying) in _SHARES.items():
            share, usual = getattr(own, key), getattr(theirs, key)
            if share is not None and usual is not None and abs(share - usual) >= _SHARE_GAP:
                yield f"{share:.0%} of {name} {saying}, against {usual:.0%} for {whose}"


def _habits(people: People, other: People) -> Iterator[str]:
    """Words that many messages have, unless the other run has them about as often."""
    for name, own, theirs in _pairs(people, other):
        usual = theirs.opening | theirs.phrases if theirs else {}
        for phrase, share in (own.phrases | own.opening).items():
            if share >= max(_HABIT, 2 * usual.get(phrase, 0)) and round(share * own.count) >= _FEWEST_REPEATS:
                how = "begin with the same words," if phrase in own.opening else "have the words"
                yield f'{share:.0%} of {name} {how} "{phrase[:_LONGEST_PHRASE]}"'


def _pairs(people: People, other: People) -> Iterator[tuple[str, Writing, Writing | None]]:
    for name, own, theirs in (("first messages", people.first, other.first), ("follow-ups", people.later, other.later)):
        if own and own.count >= _FEWEST_MESSAGES:
            yield name, own, theirs


def _quoted(phrases: dict[str, float]) -> Iterator[str]:
    return (f'"{phrase[:_LONGEST_PHRASE]}" {share:.0%}' for phrase, share in phrases.items())


def _percent(share: float | None) -> str:
    return "" if share is None else f"{share:.0%}"
