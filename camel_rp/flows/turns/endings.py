"""Whether a user's done token ends the task, or only stands near an instruction or is spoken of."""

import re

from camel_rp.core.text import mask_literals
from camel_rp.flows.turns import farewells, phrases, questions
from camel_rp.flows.turns.markers import DONE_TOKEN, NOTHING, find_done_tokens, marker_at
from camel_rp.flows.turns.phrases import caseless

_SHORT = 400
_WRAPPING = caseless(
    r"(?:```|~~~)[a-z]{1,12}(?=[ \t\r]*\n)|&(?:lt|gt|quot);|\\(?:boxed|text\w*)"
    r'|</?[a-z]+(?: [a-z]+="[^"]*")*>|\{\s*"[a-z]+":'
)
_WORD = re.compile(r"[^\W_]+")
_LABELS = r"(?:(?:ai|user|next|final|instruction|input|solution|request|none|null|n a|无|\d{1,3}) )*+"
_ONLY_TOKEN = re.compile(rf"{_LABELS}(?:(?:camel )?task done {_LABELS})+")
_SENTENCE_GAP = re.compile(r"(?<=[.!。！])\s*+")
_HEDGE = caseless(r"n['’]t\b|\b(?:not|never|when|until|once|if|before|after|yet)\b")
_SENTENCE_END = re.compile(r"[.!?\n。！？]")
_TOKEN_WORD = "DONETOKEN"
_SAYS_TOKEN = caseless(
    r"\b(?:say|repl[yi]|respond|answer|typ|writ|output|send|signal|confirm|mark|end|finish|clos|conclud|us|print|return"
    r"|stat|indicat|declar|giv|emit|issu|acknowledg|provid|enter)(?:e|es|s|ing)?\b"
    rf"|(?:tell me|回复|输出|回答|说) *{_TOKEN_WORD}|\b(?:respond[ea]|répond\w+|antworte\w*|ответь\w*)\b"
)
_OTHER_WORK = caseless(
    r"\b(?:an?|each|every) (?!(?:\w+ )?(?:signal|sign|token|reply|message|confirmation|close|end)\b)"
    r"|\b(?:script|function|code|program|bot|line|file|regex|prompt|constant|variable|test|string|log|loop|parser|agent"
    r"|model|explain|means?|why|what|how)s?\b"
)
_OF_ENDING = caseless(r"\b(?:finish|done|complet|end|over\b|conclu|clos|nothing)")


def is_only_token(text: str) -> bool:
    """Nothing but the token, in whatever wrapping, and labels with nothing behind them."""
    if len(text) > _SHORT or "?" in text or "done" not in text.lower():
        return False
    words = _WORD.findall(_WRAPPING.sub(" ", text).lower())
    return bool(_ONLY_TOKEN.fullmatch(" ".join(words) + " "))


def closes_with_wrapped_token(text: str, previous: str) -> bool:
    """A token in code or quotes is only shown, unless it follows words that say as much."""
    if len(text) > 2 * _SHORT or "DONE" not in text:
        return False
    marker = marker_at(text)
    for gap in _SENTENCE_GAP.finditer(text):
        if is_only_token(text[gap.end() :]):
            remark = mask_literals(text[marker.end if marker else 0 : gap.start()])
            return farewells.is_closing_remark(remark) and not questions.answers(remark, previous)
    return False


def token_ends_task(masked: str, token: re.Match[str], rest: str, previous: str, *, marked: bool) -> bool:
    """`token` is the last in `masked`, and `rest` is all that is said beside tokens and markers."""
    if NOTHING.fullmatch(rest):
        return True
    if questions.answers(rest, previous) and not farewells.needs_nothing(rest):
        return False
    if phrases.is_small_talk(rest):
        return True
    before = _SENTENCE_END.split(masked[: token.start()])[-1]
    after = _SENTENCE_END.split(masked[token.end() :])[0]
    is_mentioned = after.lstrip()[:1].islower() or (before.strip() and after.strip())
    is_hedged = _HEDGE.search(before) and (_SAYS_TOKEN.search(before[-15:]) or not farewells.is_closing_remark(before))
    if is_mentioned or is_hedged:
        return False
    if marked:
        return farewells.is_closing_remark(rest)
    # With no marker, a remark in wording that we do not know is taken for a closing one.
    return not (phrases.asks_for_something(rest) or farewells.gives_a_command(rest))


def asks_for_token(body: str) -> bool:
    """The user leaves it to the assistant to end the task, which it cannot."""
    if len(body) > _SHORT or not find_done_tokens(body):
        return False
    said = DONE_TOKEN.sub(f" {_TOKEN_WORD} ", body)
    if not _SAYS_TOKEN.search(said) or _OTHER_WORK.search(said):
        return False
    others = (clause for clause in phrases.clauses_of(said) if _TOKEN_WORD not in clause)
    work = (clause for clause in others if phrases.asks_for_something(clause) or phrases.is_command(clause))
    return all(_OF_ENDING.search(clause) and _SAYS_TOKEN.match(clause) for clause in work)
