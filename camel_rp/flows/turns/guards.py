"""Small named guards that keep a broken turn out of the transcript. They check form, and leave meaning to a model.

A false alarm costs as much as a miss, so each guard rejects only what it is sure of.
"""

import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from camel_rp.core.backend import Reply
from camel_rp.core.records import Message
from camel_rp.core.replies.reading import Reading
from camel_rp.flows.turns import repeats
from camel_rp.flows.turns.markers import closing_start
from camel_rp.flows.turns.protocol import Parsed, split_input, strip_markers
from camel_rp.text.strings import HIDDEN, mask_code, mask_literals

VERDICTS = ("mistake", "flake")
"""The guards that the AI user applies, as its verdict on an answer."""

_SLOT = re.compile(r"<(?:YOUR[_ ](?:SOLUTION|INSTRUCTION)|(?:ASSISTANT|USER)_ROLE)(?:[_ ]HERE)?>")
_ONLY_SLOT = re.compile(
    r"[`*\"]{0,2}(?:[<\[{]{1,2} ?(?:(?:insert|your|the|my)[_ ]){0,2}"
    r"(?:solution|instruction|input|answer|task)"
    r"(?:[_ ](?:goes[_ ])?here)? ?[>\]}]{1,2}|YOUR_(?:SOLUTION|INSTRUCTION|INPUT))[`*\"]{0,2}\.?",
    re.IGNORECASE,
)
# In bytes, which weigh a Chinese character about as much as the letters that it stands for.
_SHORTEST_REPEAT = {"assistant": 50, "user": 30}


@dataclass(frozen=True, slots=True)
class Turn:
    """What a guard sees."""

    role: str
    text: str
    """As it would enter the transcript."""
    body: str
    """The same without markers."""
    reply: Reply
    done: bool = False
    history: Sequence[Message] = ()
    task: str = ""
    markers: bool = True
    """Whether the speakers write `Instruction:` and `Solution:` themselves, as in the paper's protocol."""
    flipped: bool = False
    """The reply is marked as the other side's turn."""
    overran: bool = False
    """The speaker went on into the other side's turn, which was cut away."""
    may_repeat: bool = False
    """Its system prompt is the user's own, which may prescribe the words of a refusal."""

    @classmethod
    def of(
        cls, parsed: Parsed, role: str, reply: Reply, history: Sequence[Message], task: str, *, markers: bool
    ) -> "Turn":
        return cls(
            role, parsed.text, parsed.body, reply, parsed.done, history, task, markers, parsed.flipped, parsed.overran
        )

    @property
    def prose(self) -> str:
        """The body with its code and quotations hidden."""
        return mask_literals(self.body)

    @property
    def asked(self) -> str:
        """The message that the assistant is answering. Empty for the user."""
        return self.history[-1].content if self.role == "assistant" and self.history else ""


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
    """The endpoint filtered the reply. One that declines in words is an answer like any other."""
    return turn.reply.is_filtered


def role_flip(turn: Turn) -> bool:
    """The reply has the other side's marker: `Instruction:` for a solution, or `Solution:` for an instruction."""
    return turn.flipped


def repetition(turn: Turn) -> bool:
    """An exact repeat of an answer, or a loop. In the paper's protocol, also a repeat or an echo of an instruction."""
    if not turn.body or not (turn.role == "assistant" or turn.markers):
        return False
    if (not turn.may_repeat and _repeats_earlier(turn)) or _copies_passages(turn) or (turn.markers and _echoes(turn)):
        return True
    return repeats.loops(mask_code(turn.body).replace(HIDDEN, ""), turn.asked or turn.task)


def placeholder(turn: Turn) -> bool:
    """A slot of the protocol was copied instead of filled."""
    parts = turn.body.split("\n\n", 2) if turn.role == "user" and turn.markers else [turn.body]
    if _ONLY_SLOT.fullmatch(parts[0]) or parts[-1] == "<YOUR_INPUT>":
        return True
    if turn.body in ("...", "…"):
        return turn.role == "assistant" or turn.markers
    slot = _SLOT.search(turn.body) and _SLOT.search(turn.prose)
    return bool(slot and slot[0] not in turn.asked and slot[0] not in turn.task)


def early_done(turn: Turn) -> bool:
    """The user ends the conversation before any answer."""
    return turn.done and not any(message.role == "assistant" for message in turn.history)


GUARDS: tuple[Guard, ...] = (empty_reply, truncated, refusal, role_flip, repetition, placeholder, early_done)


def read_turn(turn: Turn, guards: Sequence[Guard]) -> Reading:
    """Name the first guard that rejects a turn."""
    for guard in guards:
        if objection := guard(turn):
            return rejected(turn, guard, objection)
    # `empty_reply` leaves a blank with a known cause to a later guard, which may be switched off.
    if _is_blank(turn) and empty_reply in guards:
        return Reading(turn.text, fault=empty_reply.__name__)
    return Reading(turn.text, done=turn.done)


def is_async(guard: Callable[..., object]) -> bool:
    return inspect.iscoroutinefunction(guard) or inspect.iscoroutinefunction(type(guard).__call__)


async def first_objection(turn: Turn, guards: Sequence[Guard | AsyncGuard]) -> Reading | None:
    for guard in guards:
        found = guard(turn)
        if objection := await found if inspect.isawaitable(found) else found:
            return rejected(turn, guard, objection)
    return None


def rejected(turn: Turn, guard: object, objection: bool | str) -> Reading:
    name = getattr(guard, "__name__", type(guard).__name__)
    return Reading(turn.text, fault=name, detail=objection if isinstance(objection, str) else "")


def _is_blank(turn: Turn) -> bool:
    return not turn.done and not turn.body.strip("\u200b\ufeff\ufffd\x00 \t\r\n")


def _repeats_earlier(turn: Turn) -> bool:
    opening = turn.body[:30].partition("\n")[0]
    alike = (message for message in turn.history if message.role == turn.role and opening in message.content)
    is_the_same = any(turn.body in (message.content, strip_markers(message.content, turn.role)) for message in alike)
    return is_the_same and len(turn.body.encode(errors="replace")) >= _SHORTEST_REPEAT[turn.role]


def _echoes(turn: Turn) -> bool:
    """Whether it repeats the other side's last message. Returning only the input is fine: it may need no change."""
    if not turn.history or (last := turn.history[-1]).role == turn.role:
        return False
    request = strip_markers(split_input(last.content)[0], last.role) if last.role == "user" else ""
    return turn.body in (strip_markers(last.content, last.role), request)


def _copies_passages(turn: Turn) -> bool:
    return turn.body.startswith("<passages>") and "<passages>" not in turn.asked
