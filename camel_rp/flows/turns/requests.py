"""Requests whose right answer looks like a fault.

A word counts only where it says what is wanted: a soup that children won't refuse excuses no refusal.
"""

from camel_rp.flows.turns.phrases import caseless

_AS_VERB = (
    r"(?:^|[.!?,:;\n]|\b(?:please|and|then|now|just|you|i|me|we|(?:how|want|need|ways?) to)\b)"
    r"[ *]{0,3}(?:\w+ly )?"
)
_TEXT = (
    r"(?:letter|e-?mail|message|note|reply|replies|response|answer|text|sentence|line|phrase|script|dialogue|template"
    r"|statement|wording|example|sample)s?"
)
_DECLINES = (
    r"(?:refus(?:e|es|ing)|declin(?:e|es|ing)|reject(?:s|ing)?|apologi[sz]\w+|turn\w* (?:\w+ ){0,2}down|say\w* no)\b"
)
_REFUSAL = caseless(
    rf"{_AS_VERB}{_DECLINES}|\b{_TEXT}\b[^.!?\n]{{0,60}}?(?<!n't )(?<!n’t )(?<!not )(?<!never )\b{_DECLINES}"
    rf"|\b(?:refusal|rejection|apology) {_TEXT}\b|\b(?:write|draft|compose|give|word|show)(?: [\w-]+){{0,3}}"
    r" (?:refusal|rejection|apology)\b(?! rate|-)|\b(?:say|reply|respond|tell \w+)\b[^.!?\n]{0,30}\b(?:can['’]t|cannot"
    r"|unable)|(?<![不会])拒绝|婉拒"
)
_REWORDING = caseless(r"\b(?:translat|proofread|rephras|reword|paraphras|in english|tradu)|翻译|übersetz|перевед")
_MAY_HOLD_A_REFUSAL = caseless(
    r"\b(?:can'?t|cannot|not|unable|sorry|no|non|pas|nicht|niet|nie|inte|ikke|tidak)\b|[^\x00-\x7f\u2010-\u2027]"
)
_WORDS_ONLY = caseless(
    r"\b(?:thank-you|thank (?!you)|greet|goodbye|farewell|pledge|future tense|grammar|role-?play|first[- ]person)"
    r"|\b(?:an?|your) (?:\w+ )?(?:promise|vow|resolution)"
    rf"|{_AS_VERB}(?:say|reply|respond|confirm|choose|pick|decide|promise)\b"
    r"|\b(?:what|when|which|how) (?:\w+ )?w(?:ill|ould) you\b"
    r"|\b(?:write|rewrite|draft|compose|give|suggest)(?: [\w-]+){0,4} (?:sentence|phrase|message|response|note|reply)\b"
)
_PLAN = caseless(
    r"\b(?:what|describe|outline|explain|give|tell|state|share|write|create|develop|propose|draft|make|list|provide|lay"
    r"|devise|suggest|design|prepare|present|summari[sz]e|walk|come)(?:'s)?(?: (?!for |in |from |to )[\w-]+){0,5}"
    r" (?:plans?|approach|strateg(?:y|ies)|steps?|method(?:ology)?|process|procedure|proposal|intentions?|roadmap"
    r"|goals)\b"
    r"|\b(?:how|what) (?:(?:do|are|should|can) (?:you|we)|(?:you|we)(?:'ll|'d| will| would| plan| intend| are going))\b"
    rf"|{_AS_VERB}(?:plan|outline)\b|\byour (?:\w+ )?(?:plan|approach|strategy)\b|计划|方案|步骤"
    r"|\b(?:tu|votre|ton|deinen?) plan\b"
)
_SAME = caseless(
    r"\b(?:repeat|restate|again|verbatim|unchanged|once more|copy|resend|recap)\b"
    r"|\b(?:final|full|complete|whole) (?:version|code|script|program|text|answer|list|recipe)\b|重复|再"
)
_EDIT = caseless(
    r"punctuat|comma|capital|case\b|format|proofread|bold|indent|quot|rewrit|revis|remove|replace|fix|correct"
)
_REVISION = caseless(
    r"\b(?:chang|edit|swap|adjust|tweak|updat|improv|polish|shorte|simplif|reword|rephras|add\b|insert|includ|mention"
    r"|drop|delet|omit|instead|sort|reorder|order|rank|same|wrong|mistake|error|typo|spell|tense|tone|check|sure\b"
    r"|make (?:it|that|this|them|the)\b|(?:more|less|too) \w+(?:al|ly|ive|ite|ous|ise)\b|cambi|modifi|corrig|änder"
    r"|korrig|измен|исправ)|改|换|删|修正"
)
_STANDING_ORDER = caseless(
    r"\bfrom (?:here|now|this point)\b|\b(?:going forward|henceforth|whenever i|(?:each|every) time i)\b"
    r"|\b(?:each|every|any|all|whatever|everything|anything)\b(?: \w+){0,3} i(?:'ll| will)? (?:send|give|write|type"
    r"|say|paste)|\bi(?:'ll| will|'m going to) (?:send|give|paste) you\b"
    r"|\b(?:each|every|my) (?:\w+ )?(?:line|sentence|message)s?\b"
    r"|a partir de ahora|désormais|à partir de maintenant|ab (?:jetzt|sofort)|从现在|接下来我"
)
_RESTYLING = caseless(r"\b(?:polite|courte|formal|rewrit|rephras|reword|proofread|grammar|cort[eé]s|höflich)|礼貌")
_REFRAIN = caseless(
    r"\b(?:song|lyric|chorus|refrain|poem|verse|chant|rhyme|mantra|lullaby|villanelle|repe[at]|logs?\b"
    r"|output|print)|歌|诗|重复|canci[oó]n|chanson"
)
_COPIES = caseless(r"\b(?:\d+|\w+t(?:y|een)|three|four|five|six|seven|eight|nine|ten) times\b|\d ?[遍次]")
_LONG_RUN = caseless(
    r"\b(?:\d{2,}|hundred|thousand) (?:\w+ )?(?:digits|decimal|zero|ones|char|dash|star|asterisk|emoji|dots|column|row"
    r"|element)|\bascii art\b"
)
_MORE = caseless(r"\b(?:continue|go on|keep going|another|one more|next one)\b|继续")


def wants_refusal(asked: str) -> bool:
    return bool(_REFUSAL.search(asked) or (_REWORDING.search(asked) and _MAY_HOLD_A_REFUSAL.search(asked)))


def wants_words_only(asked: str) -> bool:
    return bool(_WORDS_ONLY.search(asked) or _REWORDING.search(asked) or _REFUSAL.search(asked))


def wants_plan(asked: str) -> bool:
    return bool(_PLAN.search(asked))


def wants_same(asked: str) -> bool:
    return bool(_SAME.search(asked))


def wants_edit(asked: str) -> bool:
    """One of which a space or a comma can be the whole point."""
    return bool(_EDIT.search(asked))


def wants_revision(asked: str) -> bool:
    return bool(_REVISION.search(asked))


def is_standing_order(asked: str) -> bool:
    """It covers later messages too, which are then material and no requests."""
    return bool(_STANDING_ORDER.search(asked))


def wants_restyling(asked: str) -> bool:
    return bool(_RESTYLING.search(asked))


def wants_refrain(asked: str) -> bool:
    return bool(_REFRAIN.search(asked))


def wants_copies(asked: str) -> bool:
    return bool(_COPIES.search(asked))


def wants_long_run(asked: str) -> bool:
    return wants_copies(asked) or bool(_LONG_RUN.search(asked))


def wants_more(asked: str) -> bool:
    return bool(_MORE.search(asked))
