"""What the assistant left open, and whether the user takes it up. The same words can be thanks or an answer."""

import re

from camel_rp.core.text import mask_literals
from camel_rp.flows.turns import phrases
from camel_rp.flows.turns.phrases import caseless

_TAIL = 400
_SENTENCE = re.compile(r"[^.!?\n。！？]++[?？]?")
_CHECK = caseless(
    r"\b(?:anything|something) else\b|\b(?:any|other|more|further) questions\b|\bis that (?:all|everything)\b"
    r"|\b(?:does|did|is|was|would|will) (?:that|this|it) (?:all )?(?:help|make sense|sound|work|answer|clear|ok"
    r"|alright)"
    r"|\bsounds? good\b|\bhow does (?:that|this) sound|\bwhat(?:'s| is) next|\A\W*(?:ok(?:ay)?|alright|right)\W*\Z"
    r"|algo más|autre chose|还有(?:什么|其他)"
)
_OFFER = caseless(
    r"\b(?:(?:shall|should|may) (?:i|we)|would you like|do you want|want (?:me|an?|some)|would it help|like me to"
    r"|if you(?:'d| would)? (?:like|want|wish))\b|quieres|te gustaría|voulez-vous|veux-tu|soll ich|möchte|хотите"
    r"|需要我|要我"
)
_ALTERNATIVES = caseless(r"\b(?:which|what|where|when|who|how|or)\b")
_WANTS_DETAILS = caseless(
    r"\b(?:(?:tell|send|give|show) me|let me know (?=wh|how (?:many|much)|your|the)"
    r"|(?:please|you(?: can| could)?) (?:provide|share|send|paste|attach|upload|specify|describe|confirm|clarify)"
    r"|i(?:'ll| will)?(?: first| just)? need (?:to know|your|you to))\b"
    r"(?![^.!?\n]{0,25}\b(?:instructions?|requests?|moment|minute|second|time|days?|hours?|weeks?|if|think|goes)\b)"
)
_GO_AHEAD = caseless(
    r"(?:(?:yes|yeah|yep|sure|ok|okay|please|do|just) )*+(?:go ahead|go for it|go on|carry on|proceed|continue)\b.*"
    r"|(?:(?:yes|yeah|yep|sure|ok|okay|please|let's) )*+do (?:it|that|so)(?: please| now| thanks)*+"
    r"|(?:yes|yeah|sure) (?:please|pls|plz)\b.*|please(?: do)?|adelante|allez y|vas y|ja bitte|давай(?:те)?|继续吧?"
)
_YES = caseless(
    r"(?:(?:oh|ah|um|well) )?(?:yes|yeah|yea|yep|yup|sure|absolutely|definitely|of course|why not|sí|si|oui|ja|gerne?"
    r"|sim|да|(?:that|it)(?:'d| would) (?:be|help)|(?:i|we)(?:'d| would) (?:love|like|appreciate))\b|是的|好啊|要|はい"
)
_NO = caseless(r"(?:no|nope|nah|not really|none|non|nein|нет)\b(?! (?:problem|worries|more|further))|没有")
_AGREES = caseless(r"(?:(?:that|this) )?sounds? \w+.*|(?:good|great) idea")
_OKAY = caseless(r"ok(?:ay)?|alright|好的?|vale|d'accord")
_NAMES_A_THING = caseless(r"(?:the|my|our)\b(?! task)|(?:i|we)\b.*\b(?:the|my|our|an?)\b(?! task| lot| help)")


def is_check(sentence: str) -> bool:
    """A question that only rounds a reply off."""
    return bool(_CHECK.search(sentence))


def asks_for_details(masked: str) -> bool:
    return any(_is_question(sentence) and not _is_offer(sentence) for sentence in _last_sentences(masked))


def is_open_question(previous: str) -> bool:
    return asks_for_details(mask_literals(previous))


def answers(masked: str, previous: str) -> bool:
    """The user accepts what the `previous` message offered, or tells what it asked."""
    clauses = phrases.clauses_of(masked[:_TAIL])
    if any(map(_GO_AHEAD.fullmatch, clauses)):
        return True
    left_open = _last_sentences(mask_literals(previous))
    says_yes = any(map(_YES.match, clauses))
    if any(_is_question(sentence) and not _is_offer(sentence) for sentence in left_open):
        told = (clause for clause in clauses if not phrases.is_courtesy(clause))
        return says_yes or any(_NO.match(c) or _NAMES_A_THING.match(c) or phrases.names_a_choice(c) for c in told)
    if not any(map(_is_offer, left_open)):
        return False
    agrees = any(map(_AGREES.fullmatch, clauses)) and len(clauses) <= 2
    return says_yes or agrees or (bool(clauses) and all(map(_OKAY.fullmatch, clauses)))


def _last_sentences(masked: str) -> list[str]:
    return _SENTENCE.findall(phrases.plain(masked[-_TAIL:]))


def _is_question(sentence: str) -> bool:
    return (sentence.endswith(("?", "？")) or bool(_WANTS_DETAILS.search(sentence))) and not is_check(sentence)


def _is_offer(sentence: str) -> bool:
    """One that yes or no would answer."""
    offer = _OFFER.search(sentence)
    if not offer or is_check(sentence):
        return False
    return not (_ALTERNATIVES.search(sentence, 0, offer.start()) or (" or " in sentence and sentence.endswith("?")))
