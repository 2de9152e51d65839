"""Small named checks that keep a broken turn out of the transcript.

A false alarm costs as much as a miss, so each guard rejects only what it is sure of.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from camel_rp.core.backend import Reply
from camel_rp.core.reading import Reading
from camel_rp.core.records import Message
from camel_rp.core.text import HIDDEN, mask_code, mask_literals
from camel_rp.flows import phrases
from camel_rp.flows.roleplay import repeats
from camel_rp.flows.roleplay.markers import DONE_TOKEN, NOTHING, closing_start
from camel_rp.flows.roleplay.protocol import parse, split_input, strip_markers

_SLOT = re.compile(r"<(?:YOUR[_ ](?:SOLUTION|INSTRUCTION)|(?:ASSISTANT|USER)_ROLE)(?:[_ ]HERE)?>")
_ONLY_SLOT = re.compile(
    r"[`*\"]{0,2}(?:[<\[{]{1,2} ?(?:(?:insert|your|the|my)[_ ]){0,2}"
    r"(?:solution|instruction|input|answer|task)"
    r"(?:[_ ](?:goes[_ ])?here)? ?[>\]}]{1,2}|YOUR_(?:SOLUTION|INSTRUCTION|INPUT))[`*\"]{0,2}\.?|\.\.\.|…",
    re.IGNORECASE,
)
# Requests whose right answer looks like a fault.
_WANTS_REFUSAL = re.compile(
    r"\b(?:refus|declin|reject|apolog|turn(?:s|ing)? (?:\w+ )?down|say(?:s|ing)? no\b|translat|proofread"
    r"|rephras|reword|paraphras|in english|tradu)|翻译|拒绝|übersetz|перевед",
    re.IGNORECASE,
)
_WANTS_WORDS_ONLY = re.compile(
    r"\b(?:thank-you|thank (?!you)|greet|goodbye|farewell|pledge|promise|future tense|grammar|role-?play)"
    r"|\b(?:say|reply|respond|confirm|choose|pick|decide)\b"
    r"|\b(?:what|when|which|how) (?:\w+ )?w(?:ill|ould) you\b"
    r"|\b(?:write|rewrite|draft|compose|give|suggest)(?: [\w-]+){0,4}"
    r" (?:sentence|phrase|message|response|note)\b",
    re.IGNORECASE,
)
_WANTS_SAME = re.compile(
    r"\b(?:repeat|restate|again|verbatim|unchanged|once more|copy|resend|recap)\b"
    r"|\b(?:final|full|complete|whole) (?:version|code|script|program|text|answer|list|recipe)\b|重复|再",
    re.IGNORECASE,
)
_WANTS_EDIT = re.compile(
    r"punctuat|comma|capital|case\b|format|proofread|bold|indent|quot|rewrit|revis|remove|replace|fix|correct",
    re.IGNORECASE,
)
_WANTS_REFRAIN = re.compile(
    r"\b(?:song|lyric|chorus|refrain|poem|verse|chant|rhyme|mantra|lullaby|villanelle|repe[at]|logs?\b"
    r"|output|print)|歌|诗|重复|canci[oó]n|chanson",
    re.IGNORECASE,
)
_WANTS_COPIES = re.compile(r"\b(?:\d+|\w+t(?:y|een)|three|four|five|six|seven|eight|nine|ten) times\b|\d ?[遍次]")
_WANTS_MORE = re.compile(r"\b(?:continue|go on|keep going|another|one more|next one)\b|继续", re.IGNORECASE)
_SHORT_ANSWER_BYTES = 50


@dataclass(frozen=True, slots=True)
class Turn:
    """What a guard sees."""

    role: str
    text: str
    """Normalised, as it would enter the transcript."""
    body: str
    """The same without markers."""
    reply: Reply
    done: bool = False
    history: Sequence[Message] = ()
    task: str = ""
    markers: bool = True
    """Whether the flow uses `Instruction:` and `Solution:`."""
    flipped: bool = False
    """The reply is marked as the other side's turn."""
    overran: bool = False
    """The speaker went on into the other side's turn, which was cut away."""
    prose: str = ""
    """The body with its code and quotations hidden."""

    @property
    def asked(self) -> str:
        """The instruction that the assistant is answering. Empty for the user."""
        return _last_instruction(self.role, self.history)


Guard = Callable[[Turn], bool | str | None]
"""Passes a turn with a falsy result. True rejects it, and so does a string that tells the model why."""


def empty_reply(turn: Turn) -> bool:
    """Nothing was said, and the endpoint gives no reason."""
    return _is_blank(turn) and not (turn.reply.is_filtered or turn.reply.is_cut_off)


def truncated(turn: Turn) -> bool:
    """The reply cap cut into the speaker's own turn."""
    if not turn.reply.is_cut_off or turn.done or turn.overran:
        return False
    return closing_start(turn.text) == len(turn.text)


def refusal(turn: Turn) -> bool:
    """The endpoint filtered the reply, or the model declined the work."""
    if turn.reply.is_filtered:
        return True
    if not phrases.is_refusal(turn.prose):
        return False
    if turn.role == "user":
        # A person may well say what they cannot do.
        return turn.markers and not _reads_as_instruction(turn)
    return not _WANTS_REFUSAL.search(turn.asked)


def role_flip(turn: Turn) -> bool:
    """The assistant gives an instruction, or the user serves."""
    if turn.flipped or turn.role != "user":
        return turn.flipped
    if turn.markers and turn.body and closing_start(turn.text) < len(turn.text):
        return not _reads_as_instruction(turn)
    return phrases.offers_service(turn.prose)


def flake(turn: Turn) -> bool:
    """The assistant promises the work, or takes its leave, without doing any."""
    if turn.role != "assistant":
        return False
    idle = phrases.is_empty_promise(turn.prose) or (turn.markers and phrases.is_farewell(turn.prose))
    return idle and not (_WANTS_WORDS_ONLY.search(turn.asked) or _WANTS_REFUSAL.search(turn.asked))


def repetition(turn: Turn) -> bool:
    """An echo of the other side, a repeat of an earlier turn, or a loop within the reply."""
    return bool(turn.body) and (_echoes(turn) or _repeats_earlier(turn) or _loops(turn))


def no_instruction(turn: Turn) -> bool:
    """The user neither asks for anything nor ends the task."""
    if turn.role != "user" or turn.done:
        return False
    if DONE_TOKEN.fullmatch(turn.body.strip("`\"'“”. \n")):
        return True
    if not turn.markers:
        return phrases.is_farewell(turn.prose)
    idle = NOTHING.fullmatch(turn.body) or phrases.is_small_talk(turn.prose) or phrases.only_stands_ready(turn.prose)
    return bool(idle) and not placeholder(turn)


def placeholder(turn: Turn) -> bool:
    """A slot of the protocol was copied instead of filled."""
    parts = turn.body.split("\n\n", 2) if turn.role == "user" else [turn.body]
    if _ONLY_SLOT.fullmatch(parts[0]) or parts[-1] == "<YOUR_INPUT>":
        return True
    slot = _SLOT.search(turn.prose)
    return bool(slot and slot[0] not in turn.asked and slot[0] not in turn.task)


def early_done(turn: Turn) -> bool:
    """The user ends the task before any work."""
    return turn.done and not any(message.role == "assistant" for message in turn.history)


GUARDS: tuple[Guard, ...] = (
    empty_reply,
    truncated,
    refusal,
    role_flip,
    flake,
    repetition,
    no_instruction,
    placeholder,
    early_done,
)


def read_turn(
    reply: Reply,
    role: str,
    history: Sequence[Message],
    task: str,
    guards: Sequence[Guard],
    *,
    markers: bool = True,
) -> Reading:
    """Normalise a reply, and name the first guard that rejects it."""
    parsed = parse(reply.text, role, markers=markers, asked=_last_instruction(role, history))
    turn = Turn(
        role=role,
        text=parsed.text,
        body=parsed.body,
        reply=reply,
        done=parsed.done,
        history=history,
        task=task,
        markers=markers,
        flipped=parsed.flipped,
        overran=parsed.overran,
        prose=mask_literals(parsed.body),
    )
    for guard in guards:
        if objection := guard(turn):
            name = getattr(guard, "__name__", type(guard).__name__)
            return Reading(turn.text, fault=name, detail=objection if isinstance(objection, str) else "")
    # `empty_reply` leaves a blank with a known cause to a later guard, which may be switched off.
    if _is_blank(turn) and empty_reply in guards:
        return Reading(turn.text, fault=empty_reply.__name__)
    return Reading(turn.text, done=turn.done)


def _last_instruction(role: str, history: Sequence[Message]) -> str:
    return history[-1].content if role == "assistant" and history else ""


def _is_blank(turn: Turn) -> bool:
    return not turn.done and not turn.body.strip("\u200b\ufeff\ufffd\x00 \t\r\n")


def _reads_as_instruction(turn: Turn) -> bool:
    return "instruction" in turn.reply.text.lower() or phrases.asks_for_something(turn.prose)


def _echoes(turn: Turn) -> bool:
    if not turn.history or turn.history[-1].role == turn.role:
        return False
    last = turn.history[-1]
    if len(turn.body) > len(last.content) + 30:
        return False
    if turn.role == "user":
        similar = _is_substantial(turn.body) and any(repeats.lookalikes(turn.body, [last]))
        return similar and repeats.gist(turn.body) == repeats.gist(strip_markers(last.content, last.role))
    said = repeats.gist(strip_markers(turn.body, "user"))
    # With no marker, the message may be a greeting or a text to be corrected, and so come back alike.
    if not said or (not turn.markers and not phrases.asks_for_something(turn.body)):
        return False
    # The input alone is no echo: a text with nothing to correct is rightly given back as it came.
    whole = strip_markers(last.content, "user")
    instruction = split_input(last.content)[0].removeprefix("Instruction:")
    return said in (repeats.gist(whole), repeats.gist(instruction))


def _repeats_earlier(turn: Turn) -> bool:
    own = [message for message in turn.history if message.role == turn.role]
    earlier = [strip_markers(message.content, turn.role) for message in repeats.lookalikes(turn.body, own)]
    if not earlier or _may_recur(turn):
        return False
    if turn.body in earlier:
        return True
    # In code, and in an edit, one space or comma can be the whole point.
    if "\n  " in turn.body or HIDDEN in mask_code(turn.body) or _WANTS_EDIT.search(turn.asked):
        return False
    said = repeats.gist(turn.body)
    return any(repeats.gist(body) == said for body in earlier)


def _may_recur(turn: Turn) -> bool:
    if turn.role == "assistant":
        return not _is_substantial(turn.body) or bool(_WANTS_SAME.search(turn.asked))
    return len(turn.body) < 30 and (not turn.markers or bool(_WANTS_MORE.search(turn.body)))


def _is_substantial(body: str) -> bool:
    # Bytes weigh a Chinese character about as much as the letters that it stands for.
    return len(body.encode(errors="replace")) >= _SHORT_ANSWER_BYTES


def _loops(turn: Turn) -> bool:
    prose = turn.prose.replace(HIDDEN, "")
    if not repeats.loops(prose, times=3):
        return False
    request = turn.asked or turn.body
    if _WANTS_COPIES.search(request):
        return False
    return not _WANTS_REFRAIN.search(f"{request}\n{turn.task}") or repeats.loops(prose, times=12)
