"""The parts of a task that its dialogue has not touched, told by their words."""

import re
from collections.abc import Iterable, Sequence

from camel_rp.core.records import Message

_WORD, _LONG_WORD, _STEM = re.compile(r"\w{4,}"), re.compile(r"\w{7,}"), 6


def words(task: str, said: Sequence[Message]) -> list[str]:
    """The long words of the task that nobody has used yet."""
    dialogue = _text_of(said)
    return [word for word in _LONG_WORD.findall(task.casefold()) if word[:_STEM] not in dialogue]


def pieces(listed: Iterable[str], task: str, said: Sequence[Message]) -> list[str]:
    """The listed pieces that nobody has spoken of. Only words from the task count, since a list may invent work."""
    dialogue, of_the_task, found = _text_of(said), _stems(task), {}
    for piece in listed:
        stems = _stems(piece) & of_the_task
        unused = frozenset(stem for stem in stems if stem not in dialogue)
        if unused and 2 * len(unused) >= len(stems):
            found[unused] = piece
    return list(found.values())


def _stems(text: str) -> set[str]:
    return {word.removesuffix("s")[:_STEM] for word in _WORD.findall(text.casefold())}


def _text_of(said: Sequence[Message]) -> str:
    return " ".join(message.content for message in said).casefold()
