"""Telling work that is announced from work that is delivered."""

import re
from string import punctuation

from camel_rp.core.text import HIDDEN
from camel_rp.flows.turns import phrases, questions, requests
from camel_rp.flows.turns.phrases import caseless

_LONGEST = 1500
_CUE_WORDS = frozenset(
    {"i", "we", "step", "here", "wait", "hold", "stand", "bear", "tuned", "moment", "minute", "second", "coming"}
    | {"understood", "noted", "instruction", "instructions", "voy", "vamos", "vais", "allons", "vou", "werde"}
)
_CUE_PHRASES = ("let me", "on it", "got it", "will do")
"""Every announcement below holds a cue. Looking for them first spares most replies the patterns."""
_PUNCTUATION_TO_SPACES = bytes.maketrans(punctuation.encode(), b" " * len(punctuation))
_PUTS_OFF = caseless(
    r"(?:i(?:'ll| will| shall|'m going to| am going to)|we(?:'ll| will)|let me) "
    r"(?:(?:now|then|soon|first|just|gladly) )?"
    r"(?:get (?:back|started|right|to work|on)|work on|look into|think about|start working|begin working"
    r"|(?:do|handle|take care of|start on) (?:that|this|it|so)\b|follow up|keep you|let you know"
    r"|(?:send|share|have|finish|deliver|answer|reply|respond|post)\b.*\b(?:soon|later|tomorrow)"
    r"|.*\b(?:shortly|right away|in a (?:moment|minute|bit)|get back to you|(?:it|this|that) ready|for you\Z))"
    r"|(?:i'm|i am|we're|we are) (?:\w+ )?(?:working on|on it|looking into|ready\b)|(?:working )?on it\Z"
    r"|(?:please )?(?:wait|hold on|stand by|bear with me|stay tuned)(?: (?:a|one) moment| while i .*)?\Z"
    r"|(?:just (?:a|one) (?:moment|minute|second)|one moment)(?:,? please| while .*)?\Z"
    r"|(?:i'd|i would|i'll) be (?:happy|glad) to (?:help|assist|do)\b|i need (?:some|more) time\b"
    r"|i can (?:do|help(?: you)? with) (?:that|this)\Z"
    r"|give me a (?:moment|minute|second)|coming (?:right up|soon)\Z|(?:will do|understood|noted|got it)\Z"
    r"|(?:please )?(?:provide|give me|send) (?:me )?(?:the|your|an) (?:next |first )?instruction"
    r"|我(?:会|将|马上|稍后).{0,20}(?:稍后|尽快|回复|处理|准备)|请稍[等候]"
)
_PLANS_WORK = caseless(
    r"(?:i(?:'ll| will| shall|'m going to| am going to)|let me) (?:now |first |then )?"
    r"(?:(?:start|begin) by \w+|write|create|prepare|draft|put|set up|provide|develop|build|design|make|come up"
    r"|implement|research|look up|send|generate|give|list|compile|help|start|begin)\b"
    r"(?!.*(?:[:=]|\d|\b(?:because|since|using|by|so that)\b))"
)
_HANDS_OVER = caseless(r"here(?:'s| is| are) [^\n:]{0,80}:\Z")
_COMMITS = caseless(
    r"\b(?:(?:i|we)(?: \w+ly| also| then)?(?:'ll| will| shall| (?:plan|intend|need) to|(?:'m|'re| am| are) going to)"
    r"|let me|my (?:first|next) step (?:is|will be) to)"
    r"(?: (?:\w+ly|now|then|also|first|next|be|need to|have to|proceed (?:to|with|by)|go ahead and"
    r"|make sure to|(?:start|begin)(?: by| to| with)?)\b)*+ (?P<verb>\w+)"
    r"|\b(?:voy a|vamos a|je vais|nous allons|ich werde|werde ich|vou)\b|我们?(?:将|会)"
)
# Work that happens elsewhere, so that to name it delivers nothing.
_LEGWORK = caseless(
    r"(?:gather|collect|research|analy[sz]|review|investigat|conduct|contact|reach|consult|coordinat|collaborat|compil"
    r"|prepar|examin|assess|evaluat|identif|search|look|stud[yi]|explor|obtain|survey|schedul|arrang|work|monitor"
    r"|verif|check|find|report|updat|inform|notif)(?:e|y|ing)?\Z"
)
_FOREIGN_LEGWORK = caseless(
    r"recopil|investig|anali[zs]|prepar|prépar|recueill|rassembl|analys|sammeln|收集|研究|分析|整理"
)
_FORESEES = caseless(
    r"(?:this|that|these|it|they|the|my|our|doing so|you)\b[^,]{0,60}?(?:\b(?:will|should|may take)|'ll)\b"
    r"|(?:please )?(?:allow|give) me\b|(?:thank you|thanks) for your patience|i understand\b"
)
_DELIVERS = caseless(r"[:=：]|\b(?:because|since)\b")
_FIGURE = re.compile(r"\d++(?![\d -]*+(?:business )?(?:minute|hour|day|week))")
_BULLET = re.compile(r"^ {0,3}(?:\d{1,2}[.)]|[-•]) ", re.MULTILINE)
_PROMISES_THE_PLAN = caseless(
    r"(?:\bwill|'ll|going to) (?:\w+ ){1,3}(?:an?|the|your|that) (?:[\w-]+ ){0,3}(?:plan|strategy|approach|outline)\b"
)
_WORD = re.compile(r"\w+")


def is_empty_promise(masked: str, asked: str) -> bool:
    """Work is announced, and every other sentence is padding or more of the announcement."""
    if len(masked) > _LONGEST or HIDDEN in masked or not _may_announce(masked):
        return False
    sentences, promised = phrases.sentences_of(_BULLET.sub("", masked)), False
    for sentence in sentences:
        if _announces(sentence, asked):
            promised = True
        elif not (_is_padding(sentence) or _looks_ahead(sentence, asked)):
            return False
    if not promised or questions.asks_for_details(masked):
        return False
    if requests.wants_plan(asked):
        return bool(_PROMISES_THE_PLAN.search(sentences[0]) or all(map(_is_no_step, sentences)))
    return True


def _may_announce(masked: str) -> bool:
    if not masked.isascii():
        return True
    words = masked.encode().lower().translate(_PUNCTUATION_TO_SPACES, b"*").decode()
    return not _CUE_WORDS.isdisjoint(words.split()) or any(map(words.__contains__, _CUE_PHRASES))


def _core(sentence: str) -> str:
    opener, comma, rest = sentence.replace("，", ",").partition(",")
    return rest.strip() if comma and phrases.is_lead_in(opener) else sentence


def _announces(sentence: str, asked: str) -> bool:
    core = _core(sentence)
    if _HANDS_OVER.match(core) or (":" not in core and (_PUTS_OFF.match(core) or _PLANS_WORK.match(core))):
        return True
    commitment = _COMMITS.search(core)
    if not commitment or _delivers(core, asked):
        return False
    if not commitment["verb"]:
        return bool(_FOREIGN_LEGWORK.search(core))
    return bool(_LEGWORK.match(commitment["verb"])) or _restates(core[commitment.start("verb") :], asked)


def _restates(deed: str, asked: str) -> bool:
    """The instruction itself, put into the future."""
    words, known = _WORD.findall(deed.lower()), set(_WORD.findall(asked.lower()))
    return words[0] in known and sum(word in known for word in words) >= 0.7 * len(words)


def _looks_ahead(sentence: str, asked: str) -> bool:
    return bool(_COMMITS.search(sentence) or _FORESEES.match(_core(sentence))) and not _delivers(sentence, asked)


def _delivers(sentence: str, asked: str) -> bool:
    return bool(_DELIVERS.search(sentence)) or any(figure not in asked for figure in _FIGURE.findall(sentence))


def _is_padding(sentence: str) -> bool:
    return questions.is_check(sentence) or ("here" not in sentence.lower() and phrases.is_lead_in(sentence))


def _is_no_step(sentence: str) -> bool:
    return _is_padding(sentence) or bool(_PUTS_OFF.match(_core(sentence)) or _HANDS_OVER.match(_core(sentence)))
