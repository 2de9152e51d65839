"""When a group chat ends. Conditions are checked between turns, and combine with `|` and `&`."""

import inspect
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.core.tool_use.functions import legal_name, tool_of
from camel_rp.core.transcript import Transcript, spoken

__all__ = ["handoff", "messages", "text", "timeout", "tokens", "tool", "when"]

Predicate = Callable[[Transcript], Any]


@dataclass(frozen=True)
class Condition:
    description: str
    reason: Callable[[Transcript], str]
    """The stop reason, or nothing while the chat is to go on."""

    def __or__(self, other: "Condition | Predicate") -> "Condition":
        second = when(other)
        return Condition(f"({self} | {second})", lambda said: self.reason(said) or second.reason(said))

    def __and__(self, other: "Condition | Predicate") -> "Condition":
        second = when(other)

        def both(said: Transcript) -> str:
            reasons = self.reason(said), second.reason(said)
            return "+".join(dict.fromkeys(reasons)) if all(reasons) else ""

        return Condition(f"({self} & {second})", both)

    def __ror__(self, other: Predicate) -> "Condition":
        return when(other) | self

    def __rand__(self, other: Predicate) -> "Condition":
        return when(other) & self

    def __bool__(self) -> bool:
        raise UsageError("Combine stop conditions with | and &, not with `or` and `and`.")

    def __repr__(self) -> str:
        return self.description


def messages(count: int) -> Condition:
    """This many messages have been said. The task, tool calls and their results do not count."""
    _check_positive("messages", count)
    return _named("messages", count, lambda said: len(spoken(said)) >= count)


def text(words: str, speakers: str | Collection[str] = ()) -> Condition:
    """A message holds these words, whole. The task and the results of tools do not count."""
    if not isinstance(words, str) or not words:
        raise UsageError("stop.text needs the words to look for.")
    if not isinstance(speakers, Collection) or not all(isinstance(name, str) for name in speakers):
        raise UsageError("Give the speakers of stop.text by name.")
    names = [speakers] if isinstance(speakers, str) else sorted(speakers)
    return _named(
        "text",
        [words, *names],
        lambda said: any(
            m.role != "tool" and (not names or m.speaker in names) and _holds(m.content, words) for m in said
        ),
    )


def tokens(count: int) -> Condition:
    """The conversation's calls have used this many tokens, in and out."""
    _check_positive("tokens", count)
    return _named("tokens", count, lambda said: said.tokens >= count)


def handoff(to: str = "") -> Condition:
    """The conversation has been handed to this agent, or to anyone."""
    return _named("handoff", to, lambda said: any(m.handoff and to in ("", m.handoff) for m in said))


def tool(name: str | Callable[..., Any]) -> Condition:
    """This tool has run without an error."""
    wanted = legal_name(name) if isinstance(name, str) else tool_of(name).name
    return _named("tool", wanted, lambda said: wanted in said.tools_run)


def timeout(seconds: float) -> Condition:
    """The conversation's steps have taken this long. Time between restarts does not count."""
    _check_positive("timeout", seconds)
    return _named("timeout", seconds, lambda said: said.seconds >= seconds)


def when(predicate: Condition | Predicate) -> Condition:
    """A function of the transcript returns true. The stop reason is its name, or the text that it returns."""
    if isinstance(predicate, Condition):
        return predicate
    if not callable(predicate):
        raise UsageError(f'{predicate!r} is no stop condition. Use one such as rp.stop.text("DONE"), or a function.')
    name = str(getattr(predicate, "__name__", "function")).replace("<lambda>", "function")
    if inspect.iscoroutinefunction(predicate):
        raise UsageError(f"The stop condition {name} is async. Write it as a plain function of the transcript.")

    def reason(said: Transcript) -> str:
        outcome = predicate(said)
        return outcome if isinstance(outcome, str) else name if outcome else ""

    return Condition(name, reason)


def _holds(message: str, words: str) -> bool:
    """Whether the message has these as whole words, so that DONE does not match ABANDONED.

    Word boundaries apply only to digits and scripts with capitals, since most other scripts join their words.
    """

    def joins(left: str, right: str) -> bool:
        return all(side.isupper() or side.islower() or side.isdecimal() for side in (left, right))

    places = (found.span() for found in re.finditer(re.escape(words), message))
    return any(
        not joins(message[start - 1 : start], words[0]) and not joins(words[-1], message[end : end + 1])
        for start, end in places
    )


def _named(reason: str, setting: object, predicate: Predicate) -> Condition:
    return Condition(f"{reason}({setting!r})", lambda said: reason if predicate(said) else "")


def _check_positive(name: str, amount: object) -> None:
    if not isinstance(amount, int | float) or not amount > 0:
        raise UsageError(f"stop.{name} needs a number above 0, not {amount!r}.")
