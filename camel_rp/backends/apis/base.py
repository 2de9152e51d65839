"""What an API has to provide, and the parts that several share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from camel_rp.backends.schemas import strict
from camel_rp.backends.wire import Answer
from camel_rp.core.backend import Json

CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")


class Stream(Protocol):
    """Gathers the events of a stream into the body that an unstreamed call would get."""

    finish: str
    """Empty until an event has ended the reply."""

    def add(self, event: Json, /) -> str:
        """Returns the text that the event adds to the reply."""

    def body(self) -> Json: ...


@dataclass(frozen=True)
class Api:
    name: str
    route: str
    stream: Callable[[], Stream]
    write: Callable[[Json], Json]
    """From the body of a chat request to its own."""
    read: Callable[[Answer, Json], Answer]
    """From its own answer to that of the chat API. It gets the chat request too."""
    schema: Callable[[bytes], Json | None] = strict
    """A reply's schema as it takes them, or None if it has no way to say this one."""
    usual: Json = field(default_factory=dict)
    """Fields of every request."""
    usual_cap: int | None = None
    """Where a request must have a reply cap."""
    headers: Mapping[str, str] = field(default_factory=dict)
    rpm_header: str = "x-ratelimit-limit-requests"
    check: Callable[[], None] = lambda: None
    """Raises if it cannot be used on this machine."""


def caps_in(body: Json) -> dict[str, int]:
    return {name: body[name] for name in CAPS if isinstance(body.get(name), int)}


def shared_fields(chat: Json) -> Json:
    """The fields of a chat request that the other APIs take unchanged. A seed and `stream_options` are dropped."""
    reworded = ("messages", "tools", "response_format", "reasoning_effort", "seed", "stream_options", *CAPS)
    return {name: value for name, value in chat.items() if name not in reworded}


def in_order(outline: list[Json], parts: Mapping[str, list[Json]]) -> list[Json]:
    """An earlier reply's parts in their original order, to send back.

    `outline` has its reasoning in full, and a placeholder for each other part. `parts` fills those by type.
    """
    left = {kind: list(each) for kind, each in parts.items()}
    ordered = []
    for place in outline:
        if place["type"] not in left or "content" in place:
            ordered.append(place)
        elif left[place["type"]]:
            ordered.append(left[place["type"]].pop(0) | place)
    return ordered + [part for each in left.values() for part in each]


def completion(message: Json, finish: str, usage: Json) -> Json:
    return {"choices": [{"message": message, "finish_reason": finish}], "usage": usage}
