"""What someone who watches a conversation is told."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from camel_rp.core.records import Record


@dataclass(frozen=True, slots=True)
class Event:
    kind: Literal["text", "rejected", "message", "tool_call", "tool_result", "handoff", "end"]
    """`text` streams a reply raw, `rejected` names the guard that refused it, and `message` is what was kept."""
    agent: str
    step: int
    text: str = ""
    record: Record | None = None
    """On the `end` event of a stream."""


Watcher = Callable[[Event], None]
