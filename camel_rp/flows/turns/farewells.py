"""Telling a user who has finished from one who is polite on the way to more.

Each clause must be of a kind that people say as they leave. Any other may be a new fact, so the talk goes on.
"""

import re

from camel_rp.core.text import HIDDEN
from camel_rp.flows.turns import phrases, questions
from camel_rp.flows.turns.phrases import caseless

_LONGEST = 900
_BREAK = caseless(
    r"[,;:，、¡—–…]|\.\.+| - | (?=but |though |although |except )"
    r"| (?:and|so) (?=(?:i|we|it|that|this|you|my|the|thanks?|have)\b)"
)
_WORD = re.compile(r"[\w']+")
_FILLER = caseless(
    r"(?:(?:oh|ah+|aw+|wow|ok|okay|k|alright|all right|right|well|so|and|anyway|honestly|seriously|really|lol|haha\w*"
    r"|yes|yeah|yep|yup|nope|nah|no(?= thank| that| i\b|\Z)|phew|man|mate|dude|buddy|again|now|then|omg|for now"
    r"|(?:great|cool|perfect|awesome|nice|got it)(?= thank| thx| ty\b| i'?ll| that| will)|i (?:think|guess))(?: |\Z))*+"
)
_THANKS = caseless(
    r"(?:(?:many|big|huge|a big|(?:i )?(?:just )?want(?:ed)? to(?: say)?|i can't) )?"
    r"(?:thank (?:you|u)|thanks|thankyou|thanx|thx|tnx|tysm|ty|cheers|ta)\b"
    r"(?: (?:so+|very|much|a|lot|ton|bunch|million|heaps|again|once|enough|anyway|tho(?:ugh)?)\b)*+(?: for\b.*)? ?"
    r"|(?:i |we )?(?:\w+ly |do )?appreciate\b.*|(?:i'm|i am) (?:\w+ )?(?:grateful|thankful)\b.*"
)
_GOODBYE = caseless(
    r"(?:good ?)?bye\b.*|take care|see (?:you|ya)\b.*|cya|ttyl|later|(?:talk|speak) (?:to you )?(?:soon|later)"
    r"|good ?night|have a (?:\w+ ){1,4}(?:day|evening|night|weekend|week|one)\b.*"
    r"|(?:i )?(?:gotta|have to|got to|must) (?:go|run|dash)"
    r"|adi[oó]s|hasta \w+|au revoir|à bientôt|tschüss|auf wiedersehen|tchau|ciao|до свидания|再见|さようなら"
)
_NEEDS_NOTHING = caseless(
    r"\b(?:that|this)(?:'?s| is| was| will be|'ll be| should be) (?:all|it|everything|enough|plenty)"
    r"(?: (?:i|we|for|from)\b.*)?\Z"
    r"|\b(?:i|we)(?:'?m| am|'re| are) (?:all )?(?:set|good|done|sorted)(?: now| here| for \w+| to go)?\Z"
    r"|\b(?:no (?:more|further|other)|nothing (?:else|more|further|left|needs)"
    r"|(?:don't|do not) (?:need|have) any(?:thing)? (?:else|more|other))\b"
    r"|\b(?:everything|all|what)(?: that)? (?:i|we) (?:need|want|was (?:looking|hoping|after))"
    r"|\banswers? (?:all )?my questions?"
)
_INTENDS = caseless(
    r"(?:(?:i|we)(?:'ll| will|(?:'?m| am|'re| are) (?:\w+ly )?(?:(?-i:going to(?! [A-Z]))|gonna|off to|about to)"
    r"| plan to)|ill|will|gonna|going to|off to|time to|let me(?= try| give| go| get)|wish me"
    r"|(?:i )?(?:can'?t|cannot) wait|(?:i'?m |i am )?(?:\w+ )?(?:excited|looking forward|ready) to|fingers crossed)\b"
    r"(?! (?:\w+ly |also )?(?:need|want|only|paste|send you|wait|have(?! a (?:go|look)| to (?:try|give))"
    r"|be(?! sure| back| in touch| trying| using| fine))\b)"
    r"|(?:lo |la )?(?:voy a prob|probar|intentar)|je vais (?:essayer|tester)|(?:das )?(?:probiere|werde) ich"
    r"|ich (?:werde|probiere)|vou (?:tentar|testar)|попробую|我.{0,6}试"
)
_IF_NEED_BE = caseless(r"\b(?:if|in case|whenever|when|should) (?:i|we|anything|something|it|that|there)\b.*")
_PLEASED = caseless(
    r"\b(?:help(?:s|ed|ful)|(?:big|huge|great|real) help|useful|great|perfect(?:ly)?|excellent|wonderful|awesome"
    r"|amazing"
    r"|fantastic|brilliant|good|nice|lovely|clear(?:er|s|ed)?|sense|life ?saver|saved|relie(?:f|ved)|reassuring|doable"
    r"|manageable|easier|better|confident|spot on|the best|a star|the trick|work(?:s|ed|ing)|fixed|solved|sorted|love"
    r"|learn(?:ed|t)|understand|get it|thorough|delicious|glad|happy|solid|handy|gone|given me|gives me"
    r"|prepared|less (?:stress|overwhelm|daunt)\w+)\b"
)
_OF_THE_ANSWER = caseless(
    r"(?:that|thats|this|it|its|these|those|they|you|youre|your|everything|all|what|such|very|super|much|sounds?|looks?"
    r"|makes|works|worked|good to|(?:i|we|im)(?:'m|'ve| am| have)?(?: \w+ly| already| now| so| much)* (?:feel\w*|glad"
    r"|happy"
    r"|relieved|learn\w+|understand|get it|love (?:it|that|this|the|your|how))|my \w+ (?:will|is going to|are going to)"
    r"|the(?= .*\b(?:helps|helped|helpful|useful|sense|worked|now|gone|sounds?|looks?)\b))\b"
)
_PLEASED_ABROAD = caseless(
    r"(?:\w+ ){0,4}(?:útil|utile|hilfreich|geholfen|ayudado|ayuda mucho|aidé|genial|perfeito|помогло|полезно)"
    r"|das hilft(?: mir| sehr)*|.{0,6}(?:有帮助|有用|明白了)|助かりました"
)
_HARMLESS_NEGATIVE = caseless(
    r"\b(?:can'?t|cannot) (?:wait|thank)|\bcouldn't have"
    r"|\b(?:didn't|did not|hadn't|had not|never|wouldn't have|never would have)"
    r" (?:even )?(?:know|knew|thought|think|reali[sz]ed?|considered)|\bnot bad|\bno (?:problem|worries)|\bwon't forget"
    r"|\b(?:error|problem|issue|bug)s? (?:is|are|has|have) (?:now )?(?:gone|fixed|solved)"
    r"|\b(?:fixed|solved) (?:the|my) \w+|\bwithout (?:any )?(?:errors?|problems?)"
)
_OBJECTS = caseless(
    r"n't\b|\b(?:not|never|dont|doesnt|didnt|isnt|cant|wont|but|however|though|although|except|only|still|yet|too \w+"
    r"|wrong"
    r"|errors?|fails?|failed|missing|lacks?|unclear|confus\w+|problem|would|should(?! (?:help|work|do))|could|must"
    r"|needs?|actually|also|btw|by the way|forgot|almost|partly|mostly|allergic)\b"
)
_ASKS_WITHOUT_A_MARK = caseless(
    r"\b(?:how|what|where|why|which|when) (?:do|does|can|about|should|would|if|else)\b|\bhow (?:long|many|often)\b"
    r"|\b(?:can|could|do|shall) (?:i|u)\b|\bis (?:it|there)\b|\bany (?:tips|ideas?|advice|chance|suggestions?)\b"
    r"|\bwonder(?:ing)?\b|\bcurious\b|\b(?:one (?:more|last|other)|another|quick) (?:thing|question)|\bin advance\b"
    r"|\bpl[sz]\b"
)
_SUBJECT = caseless(
    r"(?:i|we|you|it|he|she|they|this|that|these|those|there|the|my|our|your|everything|everyone|all|both|each|every"
    r"|nothing|no|overall|together)\b"
)
_SETS_THE_SCENE = caseless(r"(?:with|as|since|at|given|having|based|in|after)\b")
_LEFT_TO_DO = caseless(
    r"\b(?:next|remain(?:s|ing)|left|last (?:thing|step|item)|final (?:thing|step|task)|goal is|(?:task|job) is to"
    r"|ha(?:s|ve) to|(?:will|to) be|want|wish)\b"
)
_APPROVES = caseless(
    r"\b(?:cover|sensible|suffic|enough|satisf|me(?:et|t)s?\b|fulfil|achiev|accomplish|reach|address|comprehensive"
    r"|complete|finish|done|ready|conclu|wrap|success|correct|exactly|fine|well|all\b|every|end\b|close\b|suit|fits?\b)"
)
_FINISHED = caseless(
    r"\b(?:is|are|been|now|all|task|we're) (?:\w+ly |now )?(?:complete|completed|done|finished|over|accomplished)\b"
    r"|\b(?:concludes|completes|wraps up|covers everything)\b|\b(?:its|an|the) end\Z"
    r"|已经?.{0,4}(?:完成|结束)|\A任务(?:完成|结束)|完了しました|\b(?:está|ha sido|hemos|est|avons|ist|sind) (?:\w+ )?"
    r"(?:complet|complèt|termin|finaliz|conclu|abgeschlossen|erledigt|fertig)|завершен|выполнен"
)


def takes_leave(masked: str, previous: str) -> bool:
    """Thanks or a goodbye, with no request, objection, new fact or answer to the `previous` message."""
    if len(masked) > _LONGEST or HIDDEN in masked:
        return False
    parts = _parts(masked)
    kinds = [_kind(part) for part in parts]
    if not ({"thanks", "goodbye"} & set(kinds) or {"pleased", "intends"} <= set(kinds)) or _asks(masked, parts):
        return False
    unknown = [index for index, kind in enumerate(kinds) if not kind]
    if unknown:
        # An aside is mere chat once the user goes on to leave.
        leaves_after = {"goodbye", "intends"} & set(kinds[unknown[-1] :])
        if not leaves_after or any(_objects(parts[index]) for index in unknown):
            return False
    if "goodbye" in kinds[-2:] and not questions.answers(masked, ""):
        return True
    return not (questions.answers(masked, previous) or (unknown and questions.is_open_question(previous)))


def is_closing_remark(masked: str) -> bool:
    """Statements that approve, and none of a fault or of work that is left."""
    if len(masked) > _LONGEST or HIDDEN in masked:
        return False
    parts = _parts(masked)
    unknown = [part for part in parts if not _kind(part)]
    if _asks(masked, parts) or any(_objects(part) or _LEFT_TO_DO.search(part) for part in unknown):
        return False
    approves = len(unknown) < len(parts) or any(words.search(masked) for words in (_APPROVES, _PLEASED, _FINISHED))
    return approves and all(map(_is_statement, phrases.sentences_of(masked)))


def needs_nothing(masked: str) -> bool:
    parts = _parts(masked[-_LONGEST:])
    return any(_kind(part) == "goodbye" or _FINISHED.search(part) for part in parts)


def gives_a_command(masked: str) -> bool:
    return any(phrases.is_command(part) and not _kind(part) for part in _parts(masked[-_LONGEST:]))


def _parts(masked: str) -> list[str]:
    """Clauses without their fillers. Thanks are parted from what follows them, as careless typing does not."""
    parts = []
    for sentence in phrases.sentences_of(phrases.without_addressee(masked)):
        for clause in _BREAK.split(sentence):
            words = _without_filler(" ".join(_WORD.findall(clause)))
            thanks = _THANKS.match(words)
            parts += [thanks[0].strip(), _without_filler(words[thanks.end() :])] if thanks else [words]
    return list(filter(None, parts))


def _is_statement(sentence: str) -> bool:
    """It opens with its subject, where an instruction opens with its verb."""
    parts = _parts(sentence)
    if len(parts) > 1 and _SETS_THE_SCENE.match(parts[0]):
        del parts[0]
    if not sentence.isascii() and _FINISHED.search(sentence):
        return True
    return not parts or bool(_kind(parts[0]) or _SUBJECT.match(parts[0]) or _FINISHED.search(parts[0]))


def _without_filler(clause: str) -> str:
    return _FILLER.sub("", clause, count=1)


def _kind(part: str) -> str:
    if _GOODBYE.fullmatch(part):
        return "goodbye"
    if _THANKS.fullmatch(part) or phrases.is_courtesy(part):
        return "thanks"
    if _NEEDS_NOTHING.search(part) and not _OBJECTS.search(_NEEDS_NOTHING.sub("", part).removeprefix("but ")):
        return "goodbye"
    if _IF_NEED_BE.match(part):
        return "condition"
    if _INTENDS.match(part):
        return "intends"
    if phrases.is_pleasantry(part) or _PLEASED_ABROAD.fullmatch(part):
        return "pleased"
    is_verdict = _OF_THE_ANSWER.match(part) and _PLEASED.search(part)
    is_exclamation = _PLEASED.match(part) and part.count(" ") < 2
    return "pleased" if (is_verdict or is_exclamation or _HARMLESS_NEGATIVE.search(part)) and not _objects(part) else ""


def _objects(part: str) -> bool:
    return bool(_OBJECTS.search(_HARMLESS_NEGATIVE.sub("", part)))


def _asks(masked: str, parts: list[str]) -> bool:
    if phrases.asks_for_something(masked) or any(map(_ASKS_WITHOUT_A_MARK.search, parts)):
        return True
    return gives_a_command(masked)
