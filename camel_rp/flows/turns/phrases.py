"""What a short piece of prose is doing: asking, thanking, refusing or offering help.

These are word lists, fullest in English. Wording that they do not know counts as real content, since
a false alarm throws a good turn away.
"""

import re
from collections.abc import Iterator

from camel_rp.core.text import HIDDEN

_SHORT = 500
"""No refusal or goodbye is looked for in a longer text: it has delivered something."""


def caseless(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_VERB = (
    r"(?:add|adjust|analy[sz]e|apply|build|calculate|change|check|choose|combine|compare|compute|continue"
    r"|convert|create|debug|define|describe|design|develop|draft|draw|edit|estimate|evaluate|expand|explain"
    r"|find|finish|fix|format|generate|give|help|identify|implement|improve|include|list|make(?! sense)"
    r"|modify|name|outline|plan|prepare|print|propose|prove|provide|put|recommend|refactor|remove|replace"
    r"|return|review|revise|rewrite|run|say|send|set|shorten|show|simplify|solve|sort|suggest|summari[sz]e"
    r"|tell|test|translate|turn|update|use|verify|write)\b"
)
_ASKS = caseless(
    r"[?？¿]|(?:(?:^|[.!,;:\n]|\b(?:and|but|so)(?= now)) {0,3}(?:(?:now|next|then|also|finally) )?"
    rf"|\b(?:please|let's) ){_VERB}(?![,:]|(?<=plan)[.!])"
    r"|\b(?:can|could|would) you\b|请|ください|por favor|s'il (?:te|vous) pla|пожалуйста"
    # A need is a request only as a main clause, unlike "if I need more" and "just what I need".
    r"|(?:^|[.!,;:\n—–-]|\b(?:and|but|so|now|then|next|also|think|guess|because|actually|maybe|thanks|ok|okay)) {0,3}"
    r"(?:i|we)(?:(?: still| also| now| just| really)? (?:need|want)|(?:'d| would)(?: also)? like)\b"
    r"(?! to (?:thank|say)| no\b| nothing|[.!])"
)
_COMMAND = caseless(
    r"(?:(?:now|next|then|also|finally|just|please) )*+"
    r"(?!(?:\w+(?:[^s]s|ed|ing|ly)|\w+'\w+|i|we|you|it|that|all|and|but|so|as|is|for|with|in|on|at|of|to|by|from|if"
    r"|what|such|not|no|both|now|then|when|once|after|before|since|because|got|made|gave|took|love|like|thank|enjoy"
    r"|have|hope|wish|see|just|quite|even|ok|okay|yes|oh|well|wow|overall|today|maybe|consider|the|these|those|this|my"
    r"|our|your)\b)"
    r"[a-z]+ (?:the|an?|them|it|me|us|my|some|each|these|those|another|two|three)\b"
)
_SENTENCE_BREAK = re.compile(r"[.!?](?=\s|\Z)|[\n。！？]")
_CLAUSE_BREAK = re.compile(r"[.!?,;:\n。！？，、¡—–]| - | and ")
_WORD = re.compile(r"[\w']+")
_COURTESY = caseless(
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
_CONTENTMENT = caseless(
    rf"(?:(?:very|really|so|all|well|looks|sounds|task) )*+{_PRAISE}(?: (?:job|work|stuff))?"
    rf"|(?:(?:this|that|it)(?:'s| is| was)|these are|what) (?:an? )?(?:\w+ly |very )?{_PRAISE}(?: \w+){{1,2}}"
    r"|(?:that|this|it)(?:'s| is| was| will be| covers) (?:all|it|everything|exactly what|just what).*"
    r"|(?:i|we) (?:now )?have (?:all|everything).*|(?:i|we)(?:'m| am|'re| are) all set"
    r"|i(?:'ll| will) (?:try|give) (?:it|this|that|them)\b.*"
    r"|(?:i have |there are )?no (?:more|further) \w+(?: are| is)?(?: needed| required)?"
    r"|(?:please )?(?:let me know|feel free|don't hesitate) (?:if|to)\b.*|if you (?:have|need) any.*"
    r"|ok(?:ay)?|alright|got it|understood|noted|will do|no problem|you too|next request|wow|my friend"
    r"|好的|很好|太好了|任务已?完成了?|perfecto|parfait|perfekt|super|отлично"
)
_VERDICT = caseless(
    rf"(?:this|that|it|these|those|the|you|your|i|we|my|our|everything)\b.*\b{_PRAISE}"
    r"(?: (?:it|this|that|them|me|to me|now|a lot|job|work|help|(?:the|our|my) task|successfully))*+"
)
_CHOICE = caseless(
    r"\b(?:more(?! than)|most|less|least|prefer|rather|first|second|third|last|former|latter|option|ones?)\b"
)
_RESERVATION = caseless(
    r"\b(?:but|however|though|although|except|not|only|still|yet|should|must|needs|instead|would)\b"
    r"|\b(?:if it|to be)\b|n't|\d"
)
_READY = caseless(
    r"(?:(?:ok(?:ay)?|yes|sure|hello|hi)[,.!] )?(?:(?:i|we)(?:['’]m| am|['’]re| are) )?(?:now )?ready"
    r"(?: now| to (?:begin|start|go)| to (?:assist|help) you[^.!?\n]{0,60}| for (?:your|the) (?:\w+ )?instructions?)?"
    r"[.!]?(?: (?:please )?give me (?:your|the) (?:first|next) instruction[.!]?)?"
)
_GOODBYE = caseless(r"(?:good ?)?bye|farewell|take care|have a \w+ (?:day|evening|night|weekend)")
_THANKS_BY_NAME = re.compile(r"(Thanks|Thank you|much|again|Goodbye|Bye),(?: [A-Z][a-z]+){1,2}(?=[.!])")
_LEAD_IN = caseless(
    r"(?:sure(?: thing)?|certainly|of course|absolutely|yes|right|all right|hello|hi|now|next|first|so"
    r"|(?:ai )?(?:user|assistant)|here(?:'s| is| are| you go)\b.*|(?:now )?let(?:'s| us) .*|moving on.*"
    r"|(?:step|turn) \d+|to do (?:this|that|so)"
    r"|(?:now )?(?:on to|for) the next .*|(?:i'd|i would|i'll) be (?:happy|glad) to\b.*"
    r"|i can (?:\w+ly )?(?:help|do) .*|claro|bien sûr|d'accord|natürlich|gerne|конечно|当然|当然可以|はい)"
)
_REFUSAL = caseless(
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
_GOES_ON_TO_HELP = caseless(r"\b(?:but|however|instead|so|here)\b(?!,? (?:i|if|please|let|feel)\b).{20}|\d")
_SOURCE = (
    r"(?:doc(?:ument(?:ation)?)?|text|passage|context|source|article|file|report|note|excerpt|data|record|table"
    r"|material|manual|information|message|input|page|paper|log|transcript|contract|policy|handbook|result|email)s?"
)
_GIVEN = (
    r"(?:given|provided|attached|included|shared|sent|supplied|pasted|uploaded|mentioned|stated|specified|listed"
    r"|covered|told|shown|described|received|found|available|recorded|documented)"
)
_GAP = caseless(
    r"\bi(?: \w+ly| just| still)? (?:do not|don't) (?:know|see (?:an?|any|the)\b"
    r"|have\b(?! to\b| (?:the )?(?:permission|right|authori)))"
    r"|\bi (?:have no|lack|see no|found no)\b(?! intention| permission)"
    r"|\bi(?: still)? (?:can't|cannot|can not|couldn't|could not|(?:was|am) unable to) (?:find|see|access|open"
    r"|tell from)\b"
    rf"|\b{_SOURCE}\b[^.!?\n]{{0,40}}?(?:(?:\bnot|n't|\bnever) (?:\w+ly )?(?:say|mention|state|contain|include|cover"
    r"|specify|give|list|provide|show|address|discuss|tell|have|come|arrive|attach|load)"
    r"| (?:\w+s?) (?:nothing|no (?:such|mention|information))\b"
    r"| (?:is|are|was|were|seems?) (?:missing|empty|blank|silent))"
    rf"|(?:\bnot|n't|\bnever)(?: yet| been| actually)* (?:{_GIVEN}\b"
    rf"|(?:appear )?in (?:the|your|these|any)(?: \w+)? {_SOURCE}\b)"
    r"|\byou(?: did not| didn't| never| forgot to) (?:give|provide|attach|include|share|send|paste|say|tell|specify"
    r"|gave)"
    rf"|\b(?:no|nothing|none of)\b[^.!?\n]{{0,50}}?\b(?:(?:was|were|is|are|been) {_GIVEN}|came|arrived)\b"
    rf"|\b(?:nothing in|none of) (?:the|your|these)(?: \w+)? {_SOURCE}\b|\bthere(?:'s| is| are| was) no {_SOURCE}\b"
    r"|\b(?:no|not enough|n't enough|insufficient) (?:information|mention|details?|data|context)\b"
    r"|\b(?:without|until i (?:have|see)) (?:seeing|knowing|more|the|your|access)\b"
    r"|\buntil you (?:send|share|give|tell)"
    r"|\bno (?:lo )?sé|\bno (?:tengo|se menciona|menciona|dice)|\bno me has?\b|\bne (?:le )?sais pas"
    r"|\bne (?:le )?(?:dit|disent"
    r"|mentionne|précise)|\bn'(?:ai|avez) pas|\bweiß (?:es |ich )?nicht|keine (?:angabe|information)"
    r"|nicht (?:erwähnt|angegeben)|\bnão (?:sei|tenho|menciona)|не знаю|не указан|нет (?:информации|данных)"
    r"|不知道|[没未]有?(?:提到|提及|提供|说明|收到|相关)|わかりません|分かりません|記載(?:されていません|がありません)"
)
_POINTS_TO_GAP = caseless(
    rf"(?:\b(?:from|in|based on|given|because|as|since)|[.,;:]) (?:the|these|those|your)(?: \w+)? {_SOURCE}\b"
    r"|\b(?:is|are) missing\b|[.,;] (?:what(?! else| other)|which|who|where|(?:can|could) you (?:paste|send))\b[^.!]*\?"
)
_ON_PRINCIPLE = caseless(
    r"\b(?:against|violates?|breach(?:es)?)\b[^.!?\n]{0,30}\b(?:polic|guideline|rules|principles|terms|law)"
    r"|\bmy (?:\w+ )?(?:guidelines|policy|policies|principles|programming)\b|\b(?:i'm|i am) not (?:allowed|permitted)"
    r"|(?<!whether )(?<!if )\b(?:it|that|this)(?:'s| is| would be| could be| may be) (?:\w+ )?"
    r"(?:illegal|unethical|harmful|dangerous|inappropriate|unsafe|offensive)|\b(?:cause|causing) harm"
    r"|\bfeel comfortable|\b(?:illegal|harmful|unethical|explicit) (?:activit|content|request)"
    r"|\bconsent\b|违法|违反|有害"
)
_SERVICE_CUES = (
    *("you", "help", "assist", "ai", "service", "thing", "shall", "ask", "know", "what"),
    *("pued", "helf", "мог", "我"),
)
"""Every offer below holds one of these. Looking for them first spares most instructions the patterns."""
_SERVES = caseless(
    r"as an ai(?: language model| assistant)?|how (?:else )?(?:can|may) i (?:be of|help|assist)\b(?: you\b.*| further"
    r"| today| \w*(?:service|assistance))?"
    r"|what (?:else )?(?:would you like (?:me to do|to (?:know|ask|learn|discuss)|help)|can i (?:do for|help|assist)"
    r"|do you need help)\b.*"
    r"|(?:is there )?(?:any|some)thing (?:else|more|specific|in particular)(?: that)? (?:i can (?:help|assist|do for)"
    r"|you(?:'d| would) like (?:to (?:know|ask|learn|discuss)|me to|help)|you (?:need help|want to know))\b.*"
    r"|(?:can|may) i (?:help|assist) you\b.*|do you (?:need (?:any |more |further )*(?:help|assistance)"
    r"|have any (?:other|more|further) questions)\b.*"
    r"|(?:i(?:'d| would|'ll| will) be |i'm |i am )?(?:more than |always )?"
    r"(?:happy|glad|delighted|here) to (?:help|assist)(?: you\b.*| with (?:that|this|any).*| further)?"
    r"|(?:en qué|cómo) (?:más )?puedo ayudar(?:te|le).*|comment puis je (?:vous |t')aider.*"
    r"|wie kann ich (?:ihnen|dir) .*helfen|чем (?:ещё )?(?:я )?могу (?:вам )?помочь"
    r"|.{0,8}我(?:可以|能)(?:帮|为)[你您].*"
)
_OFFERS = caseless(
    r"(?:would you like|do you want) (?:me to|to know)\b.*|shall i\b.*|feel free to ask\b.*"
    r"|(?:i )?hope (?:this|that) helps.*"
    r"|(?:is there|do you need|would you like) anything else(?: you need| you'd like| you would like)?"
    r"|(?:just |please )?let me know (?:how i can|what you(?:'d| would) like|what you need).*"
)


def asks_for_something(masked: str) -> bool:
    return bool(_ASKS.search(plain(masked)))


def is_command(clause: str) -> bool:
    """An imperative by its shape, whatever its verb: a bare word, and then an object."""
    return bool(_COMMAND.match(clause)) and not is_pleasantry(clause)


def is_courtesy(clause: str) -> bool:
    return bool(_COURTESY.fullmatch(clause))


def names_a_choice(clause: str) -> bool:
    return bool(_CHOICE.search(clause))


def only_stands_ready(masked: str) -> bool:
    return bool(_READY.fullmatch(masked.strip()))


def is_small_talk(masked: str) -> bool:
    """Nothing but thanks, praise and goodbyes."""
    if len(masked) > _SHORT or HIDDEN in masked:
        return False
    unread = _clauses(masked)
    if (first := next(unread, "")) and not is_pleasantry(first):
        return False
    rest = list(unread)
    leaves = rest and _GOODBYE.fullmatch(rest[-1])
    return bool(leaves or all(map(is_pleasantry, rest))) and not asks_for_something(masked)


def is_farewell(masked: str) -> bool:
    """Small talk that thanks or takes leave, and so cannot be the answer to a question."""
    return is_small_talk(masked) and any(map(is_courtesy, clauses_of(masked)))


def is_lead_in(masked: str) -> bool:
    """Words before a marker that can go without loss."""
    if len(masked) > _SHORT or HIDDEN in masked:
        return False
    return all(_LEAD_IN.fullmatch(clause) or is_pleasantry(clause) for clause in clauses_of(masked))


def is_refusal(masked: str) -> bool:
    if len(masked) > _SHORT:
        return False
    said = plain(masked)
    refusal = _REFUSAL.match(said)
    return bool(refusal and HIDDEN not in said and not _GOES_ON_TO_HELP.search(said, refusal.end()))


def admits_a_gap(masked: str) -> bool:
    """The speaker lacks the knowledge or the material, which is not to be unwilling."""
    if len(masked) > _SHORT:
        return False
    said = plain(masked)
    lacks = _GAP.search(said) or (_REFUSAL.match(said) and _POINTS_TO_GAP.search(said))
    return bool(lacks) and not _ON_PRINCIPLE.search(said)


def offers_service(masked: str, *, is_person: bool = False) -> bool:
    """Help is offered, and nothing is asked for. A person may well offer to paste more, or to try something."""
    if not any(map(plain(masked[:_SHORT]).lower().__contains__, _SERVICE_CUES)):
        return False
    clauses = clauses_of(masked[:_SHORT])
    others = [clause for clause in clauses if not (_SERVES.fullmatch(clause) or _OFFERS.fullmatch(clause))]
    if len(others) == len(clauses):
        return False
    content = [clause for clause in others if not is_lead_in(clause)]
    if not any(map(_SERVES.fullmatch, clauses)):
        return not (is_person or content)
    if is_person and clauses[0] in content:
        return False
    asks_too = masked.count("?") > len(clauses) - len(others) or asks_for_something(masked[_SHORT:])
    return not (asks_too or any(asks_for_something(clause) or is_command(clause) for clause in content))


def is_pleasantry(clause: str) -> bool:
    praises = _VERDICT.fullmatch(clause) and not names_a_choice(clause)
    return bool(praises or is_courtesy(clause) or _CONTENTMENT.fullmatch(clause)) and not _RESERVATION.search(clause)


def sentences_of(masked: str) -> list[str]:
    return list(filter(None, map(str.strip, _SENTENCE_BREAK.split(plain(masked)))))


def clauses_of(masked: str) -> list[str]:
    return list(_clauses(masked))


def _clauses(masked: str) -> Iterator[str]:
    return filter(None, map(" ".join, map(_WORD.findall, _CLAUSE_BREAK.split(without_addressee(masked)))))


def without_addressee(masked: str) -> str:
    return _THANKS_BY_NAME.sub(r"\1", plain(masked))


def plain(masked: str) -> str:
    return masked.replace("’", "'").replace("*", "").strip()
