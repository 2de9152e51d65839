"""What someone who watches a conversation is told."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Event:
    kind: Literal["text", "rejected", "message"]
    """`text` streams a reply raw; `rejected` names a guard; `message` is what was kept."""
    agent: str
    step: int
    text: str = ""


Watcher = Callable[[Event], None]
