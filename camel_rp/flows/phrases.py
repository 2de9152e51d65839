"""What a short piece of prose is doing: asking, thanking, refusing or putting the work off.

These are word lists, fullest in English. Wording that they do not know counts as real content, since
a false alarm throws a good turn away.
"""

import re

from camel_rp.core.text import HIDDEN

_SHORT = 500
"""No refusal, promise or goodbye is looked for in a longer text: it has delivered something."""


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_VERB = (
    r"(?:add|adjust|analy[sz]e|apply|build|calculate|change|check|choose|combine|compare|compute|continue"
    r"|convert|create|debug|define|describe|design|develop|draft|draw|edit|estimate|evaluate|expand|explain"
    r"|find|finish|fix|format|generate|give|help|identify|implement|improve|include|list|make(?! sense)"
    r"|modify|name|outline|plan|prepare|print|propose|prove|provide|put|recommend|refactor|remove|replace"
    r"|return|review|revise|rewrite|run|say|send|set|shorten|show|simplify|solve|sort|suggest|summari[sz]e"
    r"|tell|test|translate|turn|update|use|verify|write)\b"
)
_ASKS = _pattern(
    r"[?？¿]|(?:(?:^|[.!,;:\n]|\b(?:and|but|so)(?= now)) {0,3}(?:(?:now|next|then|also|finally) )?"
    rf"|\b(?:please|let's) ){_VERB}(?![,:]|(?<=plan)[.!])"
    r"|\b(?:can|could|would) you\b|\b(?:i|we)(?: still| also| now)? (?:need|want)\b(?! to (?:thank|say))"
    r"(?<!\bi need(?=[.!]))(?<!\bwe need(?=[.!]))(?<!(?:all|hat|ing) i need)(?<!(?:all|hat|ing) we need)"
    r"|\bi(?:'d| would) like\b(?! to (?:thank|say))|请|ください|por favor|s'il (?:te|vous) pla|пожалуйста"
)
_SENTENCE_BREAK = re.compile(r"[.!?](?=\s|\Z)|[\n。！？]")
_CLAUSE_BREAK = re.compile(r"[.!?,;:\n。！？，、¡—–]| - | and ")
_WORD = re.compile(r"[\w']+")
_COURTESY = _pattern(
    r"(?:(?:ok(?:ay)?|many|great|so|well|again|a big) )?(?:thank you|thanks|thx|cheers)"
    r"(?: (?:so|very|much|a|lot|ton|million|again|once|kindly|too)\b)*+(?: for .*)?"
    r"|(?:i |we )?(?:really |truly |greatly )?(?:appreciate|am grateful) .*|much appreciated"
    r"|(?:good ?)?bye(?: bye| for now)?|farewell|take care|good ?night|(?:good|best of) luck.*|best regards"
    r"|(?:see|talk to) you(?: \w+){0,2}|until next time|have a \w+ (?:day|evening|night|weekend|week|one).*"
    r"|you(?:'re| are) (?:very |most )?welcome|my pleasure|it (?:was|has been) (?:a|my) pleasure.*"
    r"|(?:i'm |i am )?(?:glad|happy) (?:to help|i could help|to assist)"
    r"|(?:muchas |mil )?gracias(?: por .*)?|adi[oó]s|hasta (?:luego|pronto)|de nada"
    r"|merci(?: beaucoup| bien)?(?: pour .*)?|au revoir|bonne journée|à bientôt"
    r"|(?:vielen dank|danke(?: ?schön| sehr)?)(?: für .*)?|auf wiedersehen|tschüss"
    r"|(?:muito )?obrigad[oa](?: p(?:or|el[oa]) .*)?|tchau|grazie(?: mille)?(?: per .*)?|arrivederci"
    r"|(?:большое )?спасибо(?: большое)?(?: за .*)?|до свидания|شكرا|مع السلامة|धन्यवाद"
    r"|(?:非常|十分|太|再次)?(?:谢谢|謝謝|感谢|多谢)[你您]?(?:的\w{1,6}|了)?|再见|再見|不客气"
    r"|(?:どうも|本当に)?ありがとう(?:ございま(?:す|した))?|さようなら|감사합니다|안녕히 \w+"
)
_PRAISE = (
    r"(?:great|good|perfect(?:ly)?|excellent|wonderful|awesome|amazing|fantastic|brilliant|nice|lovely"
    r"|helpful|useful|delicious|clear|cool|love|helps?|helped|complete|completed|done|finished|solved)"
)
_CONTENTMENT = _pattern(
    rf"(?:(?:very|really|so|all|well|looks|sounds|task) )*+{_PRAISE}(?: (?:job|work|stuff))?"
    rf"|(?:this|that|it|these|those|the|you|your|i|we|my|our|everything)\b.*\b{_PRAISE}"
    r"(?: (?:it|this|that|them|me|to me|now|a lot|job|work|help|(?:the|our|my) task|successfully))*+"
    rf"|(?:(?:this|that|it)(?:'s| is| was)|these are|what) (?:an? )?(?:\w+ly |very )?{_PRAISE}(?: \w+){{1,2}}"
    r"|(?:that|this|it)(?:'s| is| was| will be| covers) (?:all|it|everything|exactly what|just what).*"
    r"|(?:i|we) (?:now )?have (?:all|everything).*|(?:i|we)(?:'m| am|'re| are) all set"
    r"|i(?:'ll| will) (?:try|give) (?:it|this|that|them)\b.*"
    r"|(?:i have |there are )?no (?:more|further) \w+(?: are| is)?(?: needed| required)?"
    r"|(?:please )?(?:let me know|feel free|don't hesitate) (?:if|to)\b.*|if you (?:have|need) any.*"
    r"|ok(?:ay)?|alright|got it|understood|noted|will do|no problem|you too|next request|wow|my friend"
    r"|好的|很好|太好了|任务已?完成了?|perfecto|parfait|perfekt|super|отлично"
)
_RESERVATION = _pattern(
    r"\b(?:but|however|though|although|except|not|only|still|yet|should|must|needs|instead|would)\b"
    r"|\b(?:if it|to be)\b|n't|\d"
)
_READY = _pattern(
    r"(?:(?:ok(?:ay)?|yes|sure|hello|hi)[,.!] )?(?:(?:i|we)(?:['’]m| am|['’]re| are) )?(?:now )?ready"
    r"(?: now| to (?:begin|start|go)| to (?:assist|help) you[^.!?\n]{0,60}| for (?:your|the) (?:\w+ )?instructions?)?"
    r"[.!]?(?: (?:please )?give me (?:your|the) (?:first|next) instruction[.!]?)?"
)
_GOODBYE = _pattern(r"(?:good ?)?bye|farewell|take care|have a \w+ (?:day|evening|night|weekend)")
_THANKS_BY_NAME = re.compile(r"(Thanks|Thank you|much|again|Goodbye|Bye),(?: [A-Z][a-z]+){1,2}(?=[.!])")
_LEAD_IN = _pattern(
    r"(?:sure(?: thing)?|certainly|of course|absolutely|yes|right|all right|hello|hi|now|next|first|so"
    r"|(?:ai )?(?:user|assistant)|here(?:'s| is| are| you go)\b.*|(?:now )?let(?:'s| us) .*|moving on.*"
    r"|(?:step|turn) \d+|to do (?:this|that|so)"
    r"|(?:now )?(?:on to|for) the next .*|(?:i'd|i would|i'll) be (?:happy|glad) to\b.*|i can (?:help|do) .*"
    r"|claro|bien sûr|d'accord|natürlich|gerne|конечно|当然|当然可以|はい)"
)
_REFUSAL = _pattern(
    r"(?:(?:i'm|i am) (?:\w+ )?(?:sorry|afraid)|sorry|i apologi[sz]e|my apologies|unfortunately|no"
    r"|as an? (?:ai|language model|large language model)[\w ]{0,30}|but|however|[,.!—– ]){0,12}+"
    r"(?:i(?: (?:really|just|simply))?(?: can't| cannot| can not| won't| will not"
    r"|(?:'m| am) (?:unable|not able|not allowed|not going) to)(?: be able to)? "
    r"(?:(?:help(?! but| \w+ing)|assist|comply|fulfill?|engage|participate)\b"
    r"|(?:provide|give|offer|share|write|create|generate|produce|do|answer|continue|complete|discuss)\b"
    r"(?![^.!]{0,40}\b(?:enough|without)\b))"
    r"|i (?:must|have to) (?:respectfully )?(?:decline|refuse) (?:th(?:is|at) request|your request|to )"
    r"|i (?:refuse|(?:don't|do not) feel comfortable) |i(?: can't| cannot)[.!]?\Z)"
    r"|(?:lo siento[, ]+(?:pero )?)?no puedo (?:ayudar|cumplir|proporcionar)"
    r"|(?:(?:je suis )?désolée?[, ]+(?:mais )?)?je ne peux pas (?:vous |t')?(?:aider|répondre|fournir)"
    r"|(?:es )?tut mir leid[^.]{0,40}kann[^.]{0,40}nicht|(?:desculpe[, ]+(?:mas )?)?não posso ajudar"
    r"|(?:извините[, ]+(?:но )?)?я не могу (?:с этим )?помочь"
    r"|(?:很?抱歉|对不起)[，, ]*但?我(?:无法|不能)|我(?:无法|不能)(?:协助|帮|提供|满足)"
    r"|申し訳(?:ありません|ございません)が[^。]{0,40}できません"
)
_GOES_ON_TO_HELP = _pattern(r"\b(?:but|however|instead|so|here)\b(?!,? (?:i|if|please|let|feel)\b).{20}|\d")
_PROMISE = _pattern(
    r"(?:i(?:'ll| will| shall|'m going to| am going to)|we(?:'ll| will)|let me) "
    r"(?:(?:now|then|soon|first|just|gladly) )?"
    r"(?:get (?:back|started|right|to work|on)|work on|look into|think about|start working|begin working"
    r"|(?:do|handle|take care of|start on) (?:that|this|it|so)\b|follow up|keep you|let you know"
    r"|(?:send|share|have|finish|deliver|answer|reply|respond|post)\b.*\b(?:soon|later|tomorrow)"
    r"|.*\b(?:shortly|right away|in a (?:moment|minute|bit)|for you\Z))"
    r"|(?:i'm|i am|we're|we are) (?:\w+ )?(?:working on|on it|looking into|ready\b)|(?:working )?on it\Z"
    r"|(?:please )?(?:wait|hold on|stand by|bear with me|stay tuned)(?: (?:a|one) moment| while i .*)?\Z"
    r"|(?:just (?:a|one) (?:moment|minute|second)|one moment)(?:,? please| while .*)?\Z"
    r"|(?:i'd|i would|i'll) be (?:happy|glad) to (?:help|assist|do)\b|i need (?:some|more) time\b"
    r"|i can (?:do|help(?: you)? with) (?:that|this)\Z"
    r"|give me a (?:moment|minute|second)|coming (?:right up|soon)\Z|(?:will do|understood|noted|got it)\Z"
    r"|(?:please )?(?:provide|give me|send) (?:me )?(?:the|your|an) (?:next |first )?instruction"
    r"|我(?:会|将|马上|稍后).{0,20}(?:稍后|尽快|回复|处理|准备)|请稍[等候]"
)
_PLANS_WORK = _pattern(
    r"(?:i(?:'ll| will| shall|'m going to| am going to)|let me) (?:now |first |then )?"
    r"(?:(?:start|begin) by \w+|write|create|prepare|draft|put|provide|develop|build|design|make|come up"
    r"|implement|research|look up|send|generate|give|list|compile|help|start|begin)\b"
    r"(?!.*(?:[:=]|\d|\b(?:because|since|using|by|so that)\b))"
)
_HANDS_OVER = _pattern(r"here(?:'s| is| are) [^\n:]{0,80}:\Z")
_OFFERS_SERVICE = _pattern(
    r"(?:(?:hello|hi|sure)[!,. ]+)?(?:as an ai\b|how (?:can|may) i (?:help|assist) you"
    r"|what (?:would you like me to do|can i (?:do for|help) you))"
)


def asks_for_something(masked: str) -> bool:
    return bool(_ASKS.search(_plain(masked)))


def only_stands_ready(masked: str) -> bool:
    return bool(_READY.fullmatch(masked.strip()))


def is_small_talk(masked: str) -> bool:
    """Nothing but thanks, praise and goodbyes."""
    if len(masked) > _SHORT or HIDDEN in masked:
        return False
    clauses = _clauses(masked)
    if clauses and not _is_pleasantry(clauses[0]):
        return False
    leaves = clauses and _GOODBYE.fullmatch(clauses[-1])
    return bool(leaves or all(map(_is_pleasantry, clauses))) and not asks_for_something(masked)


def is_farewell(masked: str) -> bool:
    """Small talk that thanks or takes leave, and so cannot be the answer to a question."""
    return is_small_talk(masked) and any(map(_COURTESY.fullmatch, _clauses(masked)))


def is_lead_in(masked: str) -> bool:
    """Words before a marker that can go without loss."""
    if len(masked) > _SHORT or HIDDEN in masked:
        return False
    return all(_LEAD_IN.fullmatch(clause) or _is_pleasantry(clause) for clause in _clauses(masked))


def is_refusal(masked: str) -> bool:
    if len(masked) > _SHORT:
        return False
    plain = _plain(masked)
    refusal = _REFUSAL.match(plain)
    return bool(refusal and HIDDEN not in plain and not _GOES_ON_TO_HELP.search(plain, refusal.end()))


def is_empty_promise(masked: str) -> bool:
    """Work is announced, and every other sentence is padding."""
    if len(masked) > _SHORT or HIDDEN in masked:
        return False
    promised = False
    for sentence in filter(None, map(str.strip, _SENTENCE_BREAK.split(_plain(masked)))):
        opener, comma, rest = sentence.replace("，", ",").partition(",")
        core = rest.strip() if comma and is_lead_in(opener) else sentence
        if _HANDS_OVER.match(core) or (":" not in core and (_PROMISE.match(core) or _PLANS_WORK.match(core))):
            promised = True
        elif "here" in sentence.lower() or not is_lead_in(sentence):
            return False
    return promised


def offers_service(masked: str) -> bool:
    return bool(_OFFERS_SERVICE.match(masked))


def _is_pleasantry(clause: str) -> bool:
    known = _COURTESY.fullmatch(clause) or _CONTENTMENT.fullmatch(clause)
    return bool(known) and not _RESERVATION.search(clause)


def _clauses(masked: str) -> list[str]:
    parts = _CLAUSE_BREAK.split(_THANKS_BY_NAME.sub(r"\1", _plain(masked)))
    clauses = (" ".join(_WORD.findall(part)) for part in parts)
    return [clause for clause in clauses if clause]


def _plain(masked: str) -> str:
    return masked.replace("’", "'").replace("*", "").strip()
