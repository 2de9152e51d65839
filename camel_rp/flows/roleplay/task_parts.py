"""Finds the words of a task that each piece on the AI user's list stands for."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise
from operator import itemgetter

from camel_rp.flows.roleplay.stems import telling

# Within brackets and quotation marks, a comma ends nothing.
_ENCLOSED = r"""\([^()]*\)|\[[^\[\]]*\]|"[^"]*"|“[^“”]*”|`[^`]*`|(?<!\w)'[^']*'(?!\w)"""
_NO_END = r"(?<=\ba )(?:short|brief|simple|clear|friendly), |\b(?:Mrs?|Ms|Dr|Prof|St|No|vs|e\.g|i\.e|[A-Z])\. "
_JOINT = r"[,;:] | and (?=(?:an?|one|the|\d+) )"
_PART_OPENS = re.compile(f"{_ENCLOSED}|{_NO_END}|(?P<joint>{_JOINT})|(?P<sentence>(?<=[.?!]) (?![a-z]))")
_LEADS_IN = re.compile(r"\A[,;: ]*(?:(?:and|then|plus|also|finally|finish with|end with),? )*", re.IGNORECASE)
_NEXT_ITEM = re.compile(r", (?:then|plus|and (?:then|finally|an?|one|the|how|what|\d+)) ")
_ENUMERATES = re.compile(
    r", (?:and|then|plus) | and (?:an?|one|the|then|what|how|\d+) |[.?] (?:Add|Also|Then|Finally)\b"
)
_HAS_A_BREAK = re.compile(r"[,;:.?!]\s+\S")
_KEEPS_IT_WHOLE = re.compile(r"\b(?:function|method),? (?:called |named )?`?\w+\(|, (?:both|each|all) \w+ing ")
_CONDITIONS = re.compile(
    r"(?:(?<=[.?!])|, and) (?i:address|avoid|keep|leave|mention|use|make (?:it|sure)|do not|don't"
    r"|(?!I |we |you )(?:\w+ ){0,2}\w+ (?:should(?:n't)?|must(?:n't)?|ha(?:s|ve) to|needs? to|can(?:'t|not))) "
    r"(?![^.?!]{0,200}\b(?:add|also|plus|then|write|give)\b)[^.?!]*"
)
_NAMES_MATERIAL = re.compile(
    r"\A(?!Explain|Describe|Compare|Discuss).{0,200}?\b(?:the|our|my) (?!world|earth|sun|moon|body)[a-z]+['’]s "
    r"|\A(?:Analy[sz]e|Assess|Audit|Evaluate|Interpret|Review) (?!how|why|whether|the (?:\w+ ){1,2}of)"
    r".{0,60}\b(?:data|results|feedback|records|figures|sales)\b"
)
_MAY_HAVE_MATERIAL = re.compile(r"""[:"“`?\n]|[.!] \S|\d(?>\D*?[a-z ]{2})\D*+\d""")
_MOST_PARTS, _MOST_PIECES, _WEIGHT_OF_AN_OWN_WORD = 16, 4, 4


def enumerates(task: str) -> bool:
    """Whether it names several things, in English."""
    return bool(_ENUMERATES.search(task))


def has_pieces(task: str) -> bool:
    """A lone "and" is as often within one piece, as in "a jug with a lid and a spout". So are a function's cases.

    Conditions are no pieces, and pieces that share a closing condition cannot be asked for apart.
    """
    work = _CONDITIONS.sub("", task)
    return enumerates(work) and bool(_HAS_A_BREAK.search(work)) and not _KEEPS_IT_WHOLE.search(work)


def lacks_material(task: str) -> bool:
    """Whether it is one English sentence about somebody's data or affairs, and does not say what those are."""
    return bool(_NAMES_MATERIAL.search(task)) and not _MAY_HAVE_MATERIAL.search(task)


def of_later_pieces(task: str, first: str, later: Sequence[str]) -> list[str]:
    """A passage for each of the `later` pieces, or none unless they clearly follow one another in the task.

    A passage runs from the part that is most like its piece to the next passage, or to the end of its sentence.
    A piece that the task does not ask for gets none. A further item of the task's enumeration gets its own.
    """
    starts, sentences = _starts(task)
    if len(later) > _MOST_PIECES or len(starts) > _MOST_PARTS:
        return []
    parts, asked = [telling(task[start:end]) for start, end in pairwise([*starts, len(task)])], telling(first)
    of_the_first = [len(part & asked) for part in parts]
    scores = [
        [_WEIGHT_OF_AN_OWN_WORD * len(part & piece - asked) + len(part & piece) for part in parts]
        for piece in map(telling, later)
    ]
    opening = of_the_first.index(max(of_the_first))
    # As in "the cost of 250 and of 400 minutes", a piece that shares its part with the first cannot be held back.
    unplaced = (piece for piece, row in zip(later, scores, strict=True) if not any(row[opening + 1 :]))
    if any(telling(piece) & parts[opening] - asked for piece in unplaced):
        return []
    scores = _in_the_order_of_the_task(scores, after=opening)

    def fits(places: tuple[int, ...]) -> bool:
        cut, chosen, placed = places[0], [starts[place] for place in places], list(zip(scores, places, strict=False))
        return (
            all(0 < row[place] == max(row[cut:]) for row, place in placed)
            and all(other[place] <= row[place] for other in scores[len(places) :] for row, place in placed)
            and (max(of_the_first[:cut]) > max(of_the_first[cut:]) or not any(of_the_first[cut:]))
            and all(start in chosen for start in sentences if chosen[0] < start < chosen[-1])
        )

    def merit(places: tuple[int, ...]) -> tuple[int, ...]:
        """Of two that are as good, a bare "and" may be within one piece, and the later holds less back."""
        score = sum(row[place] for row, place in zip(scores, places, strict=False))
        return len(places), score, -sum(task.startswith(" and ", starts[place]) for place in places), *places

    choices = (places for count in range(len(scores)) for places in combinations(range(1, len(parts)), count + 1))
    if not (best := max(filter(fits, choices), key=merit, default=())):
        return []
    end = next((start for start in sentences if start > starts[best[-1]]), len(task))
    cuts = [starts[place] for place in best]
    cuts += [start for start in starts if cuts[0] < start < end and _NEXT_ITEM.match(task, start)]
    return [task[start:stop] for start, stop in pairwise([*sorted(set(cuts)), end])]


def part_before(task: str, passage: str) -> str:
    """The piece that comes first, or its last clause."""
    end = task.rindex(passage)
    return bare(task[max(start for start in _starts(task)[0] if start < end) : end])


def facts_before(task: str, passage: str) -> str:
    """The first sentence, if it has a figure and ends before the passage."""
    opening = task[: next(iter(_starts(task)[1]), 0)]
    return opening if passage not in opening and any(map(str.isdigit, opening)) else ""


def bare(passage: str) -> str:
    return _LEADS_IN.sub("", passage).rstrip(".?!")


def as_sentence(passage: str) -> str:
    words = bare(passage)
    return f"{words[:1].upper()}{words[1:]}{'?' if passage.endswith('?') else '.'}"


def _in_the_order_of_the_task(scores: list[list[int]], *, after: int) -> list[list[int]]:
    """Without the pieces that have no word of the task. If two are most like one part, the list's order stands."""
    best = [(max(range(after + 1, len(row)), key=row.__getitem__, default=0), row) for row in scores]
    in_order = sorted((each for each in best if each[0] and each[1][each[0]]), key=itemgetter(0))
    places = [place for place, _ in in_order]
    is_clear = len(set(places)) == len(places)
    return [row for _, row in in_order] if is_clear else scores


def _starts(task: str) -> tuple[list[int], list[int]]:
    """Where each part starts, with the comma or space before it, and where each sentence but the first does."""
    found = [each for each in _PART_OPENS.finditer(task) if each.lastgroup]
    return [0, *(each.start() for each in found)], [each.start() for each in found if each.lastgroup == "sentence"]
