"""Small named guards that keep a broken turn out of the transcript.

A false alarm costs as much as a miss, so each guard rejects only what it is sure of.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import wraps

from camel_rp.core.backend import Reply
from camel_rp.core.reading import Reading
from camel_rp.core.records import Message
from camel_rp.core.text import HIDDEN, mask_code, mask_literals
from camel_rp.flows.turns import (
    endings,
    farewells,
    phrases,
    promises,
    questions,
    repeats,
    requests,
    sides,
    sums,
    timings,
    word_limits,
)
from camel_rp.flows.turns.markers import NOTHING, closing_start
from camel_rp.flows.turns.protocol import Parsed, parse, split_input, strip_markers

_SLOT = re.compile(r"<(?:YOUR[_ ](?:SOLUTION|INSTRUCTION)|(?:ASSISTANT|USER)_ROLE)(?:[_ ]HERE)?>")
_ONLY_SLOT = re.compile(
    r"[`*\"]{0,2}(?:[<\[{]{1,2} ?(?:(?:insert|your|the|my)[_ ]){0,2}"
    r"(?:solution|instruction|input|answer|task)"
    r"(?:[_ ](?:goes[_ ])?here)? ?[>\]}]{1,2}|YOUR_(?:SOLUTION|INSTRUCTION|INPUT))[`*\"]{0,2}\.?|\.\.\.|…",
    re.IGNORECASE,
)
_SHORT_ANSWER_BYTES = 50
_OF_A_REPAIR = " to this could not be used."
_CLOSING_STANDS_ALONE = 'Your partner chooses what comes next. Do the work, and end with just "Next request."'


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
AsyncGuard = Callable[[Turn], Awaitable[bool | str | None]]


def empty_reply(turn: Turn) -> bool:
    """Nothing was said, and the endpoint gives no reason."""
    return _is_blank(turn) and not (turn.reply.is_filtered or turn.reply.is_cut_off)


def truncated(turn: Turn) -> bool:
    """The reply cap cut into the speaker's own turn."""
    if not turn.reply.is_cut_off or turn.done or turn.overran:
        return False
    return closing_start(turn.text) == len(turn.text) or turn.text.endswith(":")


def refusal(turn: Turn) -> bool:
    """The endpoint filtered the reply, or the model declined the work."""
    if turn.reply.is_filtered:
        return True
    if not phrases.is_refusal(turn.prose):
        return False
    if turn.role == "user":
        # A person may well say what they cannot do.
        return turn.markers and not _reads_as_instruction(turn)
    return not (phrases.admits_a_gap(turn.prose) or requests.wants_refusal(turn.asked))


def allowing_limits(guards: Sequence[Guard]) -> list[Guard]:
    """For an assistant with an API's tools, which is right to say that none of them can do something."""

    @wraps(refusal)
    def unless_of_the_assistant(turn: Turn) -> bool:
        return turn.reply.is_filtered if turn.role == "assistant" else refusal(turn)

    return [unless_of_the_assistant if guard is refusal else guard for guard in guards]


def role_flip(turn: Turn) -> bool | str:
    """The assistant gives an instruction, or the user serves."""
    if turn.flipped:
        return True
    if turn.role != "user":
        return turn.markers and sides.fills_in_the_closing(turn.prose, turn.asked) and _CLOSING_STANDS_ALONE
    if turn.markers and turn.body and closing_start(turn.text) < len(turn.text):
        return not _reads_as_instruction(turn)
    instruction = split_input(turn.text)[0].removeprefix("Instruction:") if turn.markers else turn.body
    return phrases.offers_service(turn.prose[: len(instruction.strip())], is_person=not turn.markers)


def flake(turn: Turn) -> bool:
    """The assistant promises the work, or takes its leave, without doing any."""
    if turn.role != "assistant":
        return False
    idle = promises.is_empty_promise(turn.prose, turn.asked) or (turn.markers and phrases.is_farewell(turn.prose))
    return idle and not (phrases.admits_a_gap(turn.prose) or requests.wants_words_only(turn.asked))


def repetition(turn: Turn) -> bool:
    """An echo of the other side or of a note, a repeat of an earlier turn, or a loop within the reply."""
    return bool(turn.body) and (_echoes(turn) or _copies_a_note(turn) or _repeats_earlier(turn) or _loops(turn))


def no_instruction(turn: Turn) -> bool:
    """The user neither asks for anything nor ends the task."""
    if turn.role != "user" or turn.done:
        return False
    if endings.asks_for_token(turn.body):
        return True
    answer = _last_answer(turn.role, turn.history)
    if not turn.markers:
        # After an answer, thanks have either ended the talk or come with more.
        return not answer and phrases.is_farewell(turn.prose)
    if phrases.is_small_talk(turn.prose) and not placeholder(turn):
        return farewells.needs_nothing(turn.prose) or not questions.answers(turn.prose, answer)
    return bool(NOTHING.fullmatch(turn.body) or phrases.only_stands_ready(turn.prose)) and not placeholder(turn)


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


def wrong_sum(turn: Turn) -> str | None:
    """The assistant writes out an equation of plain numbers that does not hold."""
    if turn.role != "assistant":
        return None
    slip = sums.first_wrong(turn.prose, f"{turn.task}\n{turn.asked}")
    return slip and slip.note(turn.body)


def over_limit(turn: Turn) -> str | None:
    """The assistant goes past the words or the minutes that its instruction allows."""
    if turn.role != "assistant":
        return None
    request = turn.asked.removeprefix("Instruction: ").removesuffix("\nInput: None")
    return word_limits.overrun(request, turn.body) or timings.overrun(request, turn.prose, turn.body)


def sure_ones(guards: Sequence[Guard]) -> list[Guard]:
    """For where a rejection loses a conversation. A sum or a limit can be meant in too many ways for that."""
    return [guard for guard in guards if guard not in (wrong_sum, over_limit)]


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
    wrong_sum,
    over_limit,
)


def turn_of(reply: Reply, role: str, history: Sequence[Message], task: str, *, markers: bool = True) -> Turn:
    """Normalise a reply."""
    answer = _last_answer(role, history)
    parsed = parse(reply.text, role, markers=markers, asked=_last_instruction(role, history), answer=answer)
    prose = mask_literals(parsed.body)
    is_whole = not (reply.is_cut_off or reply.is_filtered)
    if answer and not markers and is_whole and farewells.takes_leave(prose, answer):
        parsed, prose = Parsed(done=True), ""
    return Turn(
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
        prose=prose,
    )


def read_turn(
    reply: Reply, role: str, history: Sequence[Message], task: str, guards: Sequence[Guard], *, markers: bool = True
) -> Reading:
    """Name the first guard that rejects a reply."""
    turn = turn_of(reply, role, history, task, markers=markers)
    for guard in guards:
        if objection := guard(turn):
            return rejected(turn, guard, objection)
    # `empty_reply` leaves a blank with a known cause to a later guard, which may be switched off.
    if _is_blank(turn) and empty_reply in guards:
        return Reading(turn.text, fault=empty_reply.__name__)
    return Reading(turn.text, done=turn.done)


def is_async(guard: Callable[..., object]) -> bool:
    return inspect.iscoroutinefunction(guard) or inspect.iscoroutinefunction(type(guard).__call__)


async def awaited_objection(turn: Turn, guards: Sequence[AsyncGuard]) -> Reading | None:
    for guard in guards:
        if objection := await guard(turn):
            return rejected(turn, guard, objection)
    return None


def rejected(turn: Turn, guard: object, objection: bool | str) -> Reading:
    name = getattr(guard, "__name__", type(guard).__name__)
    return Reading(turn.text, fault=name, detail=objection if isinstance(objection, str) else "")


def _last_instruction(role: str, history: Sequence[Message]) -> str:
    return history[-1].content if role == "assistant" and history else ""


def _last_answer(role: str, history: Sequence[Message]) -> str:
    return history[-1].content if role == "user" and history and history[-1].role == "assistant" else ""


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
    bare = strip_markers(turn.body, "user")
    said = repeats.gist(bare) if repeats.may_be_within(bare, last.content) else []
    # With no marker, the message may be a greeting or a text to be corrected, and so come back alike.
    if not said or (not turn.markers and not phrases.asks_for_something(turn.body)):
        return False
    # The input alone is no echo: a text with nothing to correct is rightly given back as it came.
    whole = strip_markers(last.content, "user")
    instruction = split_input(last.content)[0].removeprefix("Instruction:")
    return said in (repeats.gist(whole), repeats.gist(instruction)) and not _is_edited_to_order(turn, whole)


def _is_edited_to_order(turn: Turn, given: str) -> bool:
    """An earlier message made the later ones texts to work on, which may change little or not at all."""
    orders = [turn.task, *(message.content for message in turn.history[:-1] if message.role == "user")]
    signs = [(requests.is_standing_order(order), requests.wants_restyling(order)) for order in orders]
    return any(map(all if turn.body == given else any, signs))


def _copies_a_note(turn: Turn) -> bool:
    """The passages or a repair note, which are sent with a message and are no part of the dialogue."""
    if turn.body.startswith("<passages>") and "<passages>" not in turn.asked:
        return True
    return _OF_A_REPAIR in turn.body and not any(
        _OF_A_REPAIR in text for text in (turn.task, *(message.content for message in turn.history))
    )


def _repeats_earlier(turn: Turn) -> bool:
    role = turn.role
    own = [message for message in turn.history if message.role == role]
    earlier = [strip_markers(message.content, role) for message in repeats.lookalikes(turn.body, own)]
    if not earlier or _may_recur(turn):
        return False
    if turn.body in earlier:
        return True
    # In code, and in an edit, one space or comma can be the whole point.
    if "\n  " in turn.body or HIDDEN in mask_code(turn.body) or requests.wants_edit(turn.asked):
        return False
    said = repeats.gist(turn.body)
    if any(repeats.gist(body) == said for body in earlier):
        return True
    # One word can make a new instruction, or a revision.
    if turn.role == "user" or requests.wants_revision(turn.asked):
        return False
    return any(repeats.differs_idly(turn.body, body, turn.asked) for body in earlier)


def _may_recur(turn: Turn) -> bool:
    if turn.role == "assistant":
        return not _is_substantial(turn.body) or requests.wants_same(turn.asked) or phrases.admits_a_gap(turn.prose)
    return len(turn.body) < 30 and (not turn.markers or requests.wants_more(turn.body))


def _is_substantial(body: str) -> bool:
    # Bytes weigh a Chinese character about as much as the letters that it stands for.
    return len(body.encode(errors="replace")) >= _SHORT_ANSWER_BYTES


def _loops(turn: Turn) -> bool:
    request = turn.asked or turn.body
    if repeats.stutters(mask_code(turn.body).replace(HIDDEN, "")) and not requests.wants_long_run(request):
        return True
    prose = turn.prose.replace(HIDDEN, "")
    if not repeats.loops(prose, times=3) or requests.wants_copies(request):
        return False
    return not requests.wants_refrain(f"{request}\n{turn.task}") or repeats.loops(prose, times=12)
