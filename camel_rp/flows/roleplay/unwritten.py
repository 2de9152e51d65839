"""The parts of a task that its dialogue has not touched, told by their words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from camel_rp.core.records import Message
from camel_rp.flows.roleplay.stems import LENGTH, stems_of, telling
from camel_rp.flows.roleplay.unasked import Unasked, count_tests

_LONG_WORD = re.compile(r"\w{7,}")
_SENTENCE_END = re.compile(r"[.!?](?:\s+|\Z)|\n")
_PART_END = re.compile(r"[,;] (?:and |then )?| and (?=an? |\d+ [^\W\d])")
_NO_PIECE = re.compile(r"(?:so|but|keep) |(?:My|Our|We|They|It)\b.* (?:is|are|has|have) ")
_COUNTED = re.compile(r"(?:\b[Aa]dd|\b[Pp]lus|, and) (\d{1,2} ([^\W\d][^,;]{0,80}))\Z")
# A tone, a limit or a place for something is a condition, which a good answer meets without naming it.
_ADDED_THING = re.compile(
    r"(?:, (?:with|including|plus)| and(?! the)) ((?:an?|the|\d{1,2}) "
    r"(?![\w ]{0,20}\b(?:tone|style|voice|limit|budget)\b)"
    r"(?![\w '-]{1,80} (?:first|last|on top|at the (?:top|bottom|start|end)|in (?:bold|capitals|\w* ?order))\.?\Z)"
    r"[\w '-]{1,80})\.?\Z"
)
_SECOND_OF_A_PAIR = re.compile(r"\A\w+ an? (?:\w+ ){1,3}and (\w+) for ")
_CHOICE = re.compile(
    r"(?:Choose|Decide|Pick|Settle on) (?:between |whether to )?(.{1,80}?) (?:or|and) (.{1,80}?)"
    r"(?: (?:for|in|as|on|when) |\Z)"
)
_SHARE_THAT_NAMES, _WORDS_FOR_ONE = 0.75, 3


def words(task: str, said: Sequence[Message]) -> list[str]:
    """The long words of the task that nobody has used yet."""
    dialogue = _text_of(said).casefold()
    return [word for word in _LONG_WORD.findall(task.casefold()) if word[:LENGTH] not in dialogue]


def put_off(listed: Sequence[str], task: str, instruction: str, answer: str) -> list[str]:
    """What a turn leaves of the list that came with it.

    A user may ask for another piece than the first, and an assistant often does more than it is asked.
    """
    first, asked, of_the_task = stems_of(listed[0]), stems_of(instruction), telling(task)
    used = asked | stems_of(_with_implied(answer))
    rest = listed if first and first.isdisjoint(asked) and first & of_the_task else listed[1:]
    left = (piece for piece in rest if not (stems := stems_of(piece)) or (stems & of_the_task or stems) - used)
    return not_in(left, task, instruction, answer)


def not_in(pieces: Iterable[str], task: str, instruction: str, answer: str) -> list[str]:
    """Those that the answer has not given unasked."""
    unasked = Unasked(task)
    unasked.add(instruction, answer)
    return [piece for piece in pieces if piece not in unasked]


def forgotten(listed: Iterable[str], task: str, said: Sequence[Message]) -> list[str]:
    """The listed pieces that nobody has spoken of. Only words from the task count, since a list may invent work."""
    used, of_the_task, found = stems_of(_text_of(said)), stems_of(task) - {"finish"}, {}
    for piece in listed:
        stems = telling(piece) & of_the_task - {"i"}
        if (unused := frozenset(stems - used)) and 2 * len(unused) >= len(stems):
            found[unused] = piece
    return list(found.values())


def passed_over(task: str, said: Sequence[Message]) -> list[str]:
    """The parts of an enumeration in the task that have words of their own, of which nobody has used one.

    Only the sentence that was asked about counts, since others give background, and a counted thing that ends the task.
    """
    if not _PART_END.search(task):
        return []
    asked = _text_of([message for message in said if message.role == "user"]).casefold()
    sentence = max(_SENTENCE_END.split(task), key=lambda each: sum(stem in asked for stem in stems_of(each)))
    # In lower case an acronym, which tends to hold for every part, is too short to count.
    parts = {part: telling(part.casefold()) for part in _PART_END.split(sentence) if not _NO_PIECE.match(part)}
    holders, dialogue = Counter(stem for stems in parts.values() for stem in stems), _text_of(said).casefold()
    own = {part: [stem for stem in stems if holders[stem] == 1] for part, stems in parts.items()}
    found = [part for part, stems in own.items() if len(stems) > 1 and not any(stem in dialogue for stem in stems)]
    # A dialogue that has touched no part is in other words than the task, as in another language.
    if len(found) == len(parts):
        return []
    return found or _counted_last(task, dialogue)


def _counted_last(task: str, dialogue: str) -> list[str]:
    last = _SENTENCE_END.split(task.rstrip(".!? "))[-1]
    thing = None if _NO_PIECE.match(last) else _COUNTED.search(last)
    stems = telling(thing[2]) if thing else set()
    return [thing[1]] if thing and stems and not any(stem in dialogue for stem in stems) else []


def left_out(task: str, instruction: str, answer: str) -> str:
    """A further thing that the task names, if it was asked for and the answer has none of its own words."""
    if not (found := _ADDED_THING.search(task) or _SECOND_OF_A_PAIR.match(task)):
        return ""
    own = telling(found[1].casefold()) - stems_of(task[: found.start(1)])
    is_missing = own and own <= stems_of(instruction) and own.isdisjoint(stems_of(_with_implied(answer)))
    return found[1] if is_missing else ""


def leaves_out(message: str, goal: str) -> bool:
    """Whether it lacks an option of a choice, or two thirds of the words of a goal in a script with spaces."""
    stems, said = telling(goal) if goal.isascii() else set(), stems_of(message)
    options = map(telling, choice.groups()) if (choice := _CHOICE.match(goal)) else ()
    is_too_little = len(stems) >= _WORDS_FOR_ONE and _WORDS_FOR_ONE * len(stems & said) < len(stems)
    return is_too_little or any(option and option.isdisjoint(said) for option in options)


def are_all_old(listed: Sequence[str], earlier: Sequence[Sequence[str]], said: Sequence[Message]) -> bool:
    """Whether each piece has had its turn: its words are among those of one turn's piece and request."""
    requests = (message.content for message in said if message.role == "user")
    turns = [stems_of(" ".join([*pieces[:1], request])) for pieces, request in zip(earlier, requests, strict=True)]
    each = (telling(piece) for piece in listed)
    return all(stems and any(stems <= turn for turn in turns) for stems in each)


def names_an_old_piece(request: str, earlier: Sequence[Sequence[str]]) -> bool:
    """Whether it has nearly all the words of a piece that has had its turn."""
    asked, old = stems_of(request), (telling(pieces[0]) for pieces in earlier if pieces)
    return any(len(stems) > 1 and len(stems & asked) >= _SHARE_THAT_NAMES * len(stems) for stems in old)


def _text_of(said: Sequence[Message]) -> str:
    return _with_implied(" ".join(message.content for message in said))


def _with_implied(text: str) -> str:
    """Tests need not be headed as such."""
    return f"{text} tests" if count_tests(text) else text
