"""What someone who watches a conversation is told."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Event:
    kind: Literal["start", "text", "rejected", "message"]
    """`start` opens a reply and `text` streams it raw; `rejected` names a guard; `message` is what was kept."""
    agent: str
    step: int
    text: str = ""


Watcher = Callable[[Event], None]
