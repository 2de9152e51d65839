"""Whether an answer keeps to the words that its request allows. A limit counts only if it is for the whole answer."""

import re

_UNIT = re.compile(r"\d[- ]word", re.IGNORECASE)
_A_LIMIT = re.compile(
    r"(?:(?:\b(?:in|it|this|answer|using|of|to|be|stay)|,) "
    r"(?P<most>under|within|at most|(?:no more|not? longer|fewer|less) than|up to|max(?:imum)?(?: of)?)"
    r"|\b(?:write|draft|compose|give|provide|create)(?: me)? an?"
    r"(?: (?:answer|reply|summary|explanation|description) of)?|\bin)"
    r" (?P<count>[1-9]\d{1,3})[- ]words?\b(?P<or_less> or (?:less|fewer)| max| at (?:the )?most)?"
    r"(?! or (?:more|so))[^.?!]*",
    re.IGNORECASE,
)
_MAY_BE_FOR_A_PART = re.compile(
    r"\b(?:each|every|per|both|also|plus|then|followed|versions|options|examples|alternatives|tips|advice|least"
    r"|and (?:an?|one|\d+|give|list|explain|add|write|say|tell|show|translate)|with (?:an?|\d+)|how (?:do|can|should) I"
    r"|(?:\d+|two|three|four|five|six) (?!words)(?:\w+ )?\w+s)\b|: ",
    re.IGNORECASE,
)
_ASKS_FOR_MORE = re.compile(r"\?|[.!] (?!I have|We have|For |So that|Do not|Don't|Keep|Use|Make|Avoid)\w")
_LONGEST_REQUEST = 400
# A title, a greeting and a signature may stand beside the text, and "a 100-word story" means about 100.
_WORDS_BESIDE, _SHARE_OVER_A_ROUND_FIGURE, _WORDS_IN_A_SENTENCE = 10, 0.25, 25


def overrun(request: str, answer: str) -> str | None:
    """What to tell a model that has written too much. It cannot count words, but keeps to a number of sentences."""
    if "word" not in request or len(request) > _LONGEST_REQUEST or "\n" in request or "```" in answer:
        return None
    if len(_UNIT.findall(request)) != 1 or not (limit := _A_LIMIT.search(request)):
        return None
    if _MAY_BE_FOR_A_PART.search(request, 0, limit.end()) or _ASKS_FOR_MORE.search(request.rstrip("?"), limit.end()):
        return None
    most = int(limit["count"])
    slack = 0 if limit["most"] or limit["or_less"] else most * _SHARE_OVER_A_ROUND_FIGURE
    words = sum(any(map(str.isalnum, each)) for each in answer.split())
    if words <= most + slack + _WORDS_BESIDE * _has_more_than_the_text(answer):
        return None
    count = max(round(most / _WORDS_IN_A_SENTENCE), 1)
    sentences = f"{count} sentences" if count > 1 else "one short sentence"
    return f"It had {words} words, and the limit is {most}. Give the text alone, in {sentences}, with no word count."


def _has_more_than_the_text(answer: str) -> bool:
    return any(0 < len(line.split()) <= _WORDS_BESIDE for line in answer.splitlines())
