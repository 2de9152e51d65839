"""Finding where a reply gives its final answer. It is blind to the expected one, which the working may hold."""

import re
from typing import NamedTuple

_LONGEST = 600
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_LABEL = re.compile(
    r"""(?=[\#<acrb])(?:
      ^\#{4}\ *(?=[^\s:]{1,40}\ *$)(?=[^a-z]*$|.\ *$)  # GSM8K's, and not a Markdown heading
    | <answer>
    | \b(?<!this\ )(?<!that\ )(?<!your\ )(?:answer|(?:correct|right|best)\ (?:option|choice))
      (?:\ to\ (?:the|this|your)\ (?:question|problem))?[*_\ ]{0,4}
      (?:[:：=]|$|(?<=\ )(?:is|would\ be)\b(?!\ (?:correct|right|consistent|reasonable|based|rounded))[*_\ ]{0,4}:?)
    )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_SENTENCE_END = re.compile(r"\n|</answer>|(?<=[.!?])(?<!\b(?:Mr|Ms|Dr|St|Mt)\.)(?<!Mrs\.) |(?<=[.!?]\*\*) |(?<=。)")
_BULLET = re.compile(r"^ {0,8}(?:[-*•]|\d{1,2}[.)]) +(?=\S)", re.MULTILINE)
_ITEM = re.compile(r"• (?!.*(?:=|[Tt]otal))|\W*[A-J]\) ")
_WORD = re.compile(r"\w")
_CHATTER = re.compile(
    r"\W*(?:(?:please )?let me know|feel free|if you (?:have|need|want|would)|(?:i )?hope|next request|thank|"
    r"(?:great|good) (?:question|luck|job)|(?:it seems (?:that )?)?the problem (?:is|was|has)\D*$|no assumption\D*$|"
    r"you['’]re welcome\D*$|(?:i['’]m )?(?:glad|happy) )",
    re.IGNORECASE,
)
_SECOND_THOUGHT = re.compile(
    r"(?:^|[.!?] )[^\w\n]{0,4}(?:or|no,|(?:but )?wait|actually|oops|sorry|correction|hmm|maybe|perhaps)(?!\w)"
    r"|\b(?:(?:my|i made an?) (?:mistake|error)|on second thought|(?:that|this|which)(?: is|['’]s| was) "
    r"(?:wrong|incorrect|not (?:right|correct))|(?:could|might|may) also be|not sure|it should be \d+)\b",
    re.IGNORECASE | re.MULTILINE,
)
_DOUBT = re.compile(
    r"\b(?:maybe|perhaps|possibly|no way|disagree|might|either|guess|unsure|not sure|suppose|assume|whether|"
    r"if the answer|(?:not|don['’]t) (?:think|believe|know)|"
    r"(?:is|was|['’]s) (?:wrong|incorrect)|(?:wrong|incorrect) answer)\b",
    re.IGNORECASE,
)
_BESIDE_A_BOX = re.compile(r"\b(?:not|isn['’]t|or)\W{0,12}(?:\w ?=\W{0,4})?$|\\neq?\W{0,4}$", re.IGNORECASE)
_AFTER_A_BOX = re.compile(r"\W{0,8}(?:\w+\W{1,8})?or\b", re.IGNORECASE)
_EXPLANATION = re.compile(
    r",? (?:because|since)\b|, (?:as|which)\b(?!.*\b(?:gives|makes|leaves|means)\b)", re.IGNORECASE
)


class Conclusion(NamedTuple):
    """Each part is empty if the reply has none, doubts it or takes it back."""

    marked: str = ""
    """What the last box holds, or what follows the last label such as `Answer:`."""
    is_boxed: bool = False
    opening: str = ""
    closing: str = ""
    """The last sentence that is no pleasantry. With a label, it comes after the marked one."""


def conclusion(reply: str) -> Conclusion:
    box, label = _last(_BOX, reply), _last(_LABEL, reply)
    if box and (not label or label.start() < box.start() or not _WORD.search(reply, label.end())):
        return _boxed(reply, box)
    sentences = _sentences(reply[label.end() :] if label else reply)
    if not sentences:
        return Conclusion()
    is_upheld = not _SECOND_THOUGHT.search("\n".join(sentences[1:]))
    first = _firm(sentences[0], sentences[1:2]) if is_upheld else ""
    while sentences and (sentences[-1].endswith("?") or _CHATTER.match(sentences[-1])):
        if _SECOND_THOUGHT.search(sentences.pop()):
            return Conclusion()
    last = _firm(sentences[-1], sentences[-2:-1]) if len(sentences) > bool(label) else ""
    if not label:
        return Conclusion(opening=first, closing=last)
    if _DOUBT.search(_sentence_before(reply, label.start()) + label[0]) or not first:
        return Conclusion()
    return Conclusion(marked=first, closing=last)


def without_explanation(statement: str) -> str:
    return _EXPLANATION.split(statement, maxsplit=1)[0]


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return max(pattern.finditer(text), key=re.Match.start, default=None)


def _sentences(text: str) -> list[str]:
    parts = _SENTENCE_END.split(_BULLET.sub("• ", text))
    return [part.strip().rstrip(".!。") for part in parts if _WORD.search(part)]


def _sentence_before(text: str, end: int) -> str:
    return _SENTENCE_END.split(text[max(end - _LONGEST, 0) : end])[-1]


def _firm(sentence: str, neighbours: list[str]) -> str:
    is_one_of_a_list = sum(bool(_ITEM.match(each)) for each in [sentence, *neighbours]) == 2
    if len(sentence) > _LONGEST or is_one_of_a_list or sentence.endswith("?") or _DOUBT.search(sentence):
        return ""
    return sentence.removeprefix("• ")


def _boxed(reply: str, box: re.Match[str]) -> Conclusion:
    content, before = _braced(reply, box.end()), _sentence_before(reply, box.start())
    after = reply[box.end() + len(content) + 1 :]
    has_a_rival = any(_braced(before, other.end()) != content for other in _BOX.finditer(before))
    is_hedged = _BESIDE_A_BOX.search(reply[max(box.start() - 20, 0) : box.start()]) or _AFTER_A_BOX.match(after)
    if has_a_rival or is_hedged or _DOUBT.search(before) or _SECOND_THOUGHT.search(after):
        return Conclusion()
    return Conclusion(marked=content.strip(), is_boxed=True)


def _braced(text: str, start: int) -> str:
    depth = 1
    for length, character in enumerate(text[start : start + _LONGEST]):
        depth += (character == "{") - (character == "}")
        if not depth:
            return text[start : start + length]
    return ""
