"""A transcript as one agent sees it: its own words are the assistant's, all else the user's, strictly in turn."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

import orjson
from pydantic_core import from_json

from camel_rp.core.backend import Json, Reply
from camel_rp.core.journal import Step
from camel_rp.core.records import Message
from camel_rp.core.tool_use.functions import legal_name


@dataclass(slots=True)
class Perspective:
    agent: str
    prompt: Callable[..., str]
    own_reply: Callable[[Message], Reply | None]
    """The reply behind one of the agent's messages, if the model that serves it now gave it."""
    named: bool

    def of(self, system: str, opening: str, transcript: Sequence[Message], shown: Sequence[Step] = ()) -> list[Json]:
        """The messages to send. The passages in `shown` go in front of the message that they were retrieved for."""
        messages: list[Json] = [{"role": "system", "content": system}] if system else []
        if opening:
            messages.append({"role": "user", "content": opening})
        caller = ""
        for message in transcript:
            if message.role != "tool":
                caller = message.speaker
                if caller == self.agent:
                    self._ensure_asked(messages)
                    shown = shown and _with_passages(messages[-1], shown, message.step)
                    messages.append(self._own(message))
                elif message.content and (self.named or not message.tool_calls):
                    self._hear(messages, f"{caller}: {message.content}" if self.named else message.content)
            elif caller == self.agent:
                messages.append({"role": "tool", "content": message.content, "tool_call_id": message.tool_call_id})
            elif message.handoff:
                self._hear(messages, self.prompt("handoff", giver=caller, taker=message.handoff))
        self._ensure_asked(messages)
        if shown:
            _with_passages(messages[-1], shown, inf)
        return messages

    def _own(self, message: Message) -> Json:
        own: Json = {"role": "assistant", "content": message.content}
        reply = self.own_reply(message)
        if reply and reply.echo:
            own |= {name: value or reply.reasoning for name, value in reply.echo.items()}
        if message.tool_calls:
            own["content"] = message.content or None
            own["tool_calls"] = [_as_sent(call) for call in (reply.tool_calls if reply else message.calls)]
        return own

    def _hear(self, messages: list[Json], text: str) -> None:
        last = messages[-1]["role"] if messages else ""
        if last == "user":
            messages[-1]["content"] += f"\n\n{text}"
            return
        if last == "tool":
            # Its turn ended in a handoff, and strict templates want the assistant after a tool.
            messages.append({"role": "assistant", "content": self.prompt("handed_over")})
        messages.append({"role": "user", "content": text})

    def _ensure_asked(self, messages: list[Json]) -> None:
        if not messages or messages[-1]["role"] not in ("user", "tool"):
            messages.append({"role": "user", "content": self.prompt("continue")})


def _with_passages(asked: Json, shown: Sequence[Step], before: float) -> Sequence[Step]:
    """Put the passages retrieved before step `before` in front of `asked`. Returns the later retrievals."""
    if asked["role"] != "user":
        return shown
    texts = dict.fromkeys(step.text for step in shown if step.number < before and step.text)
    asked["content"] = "\n\n".join([*texts, asked["content"]])
    return [step for step in shown if step.number > before]


def _as_sent(call: Json) -> Json:
    """A past tool call, made well-formed: servers refuse a whole request over one malformed call in it."""
    try:
        from_json(call["arguments"])  # Refuses nesting that is too deep to write out again.
        is_sound = isinstance(orjson.loads(call["arguments"]), dict)
    except ValueError:
        is_sound = False
    function = {"name": legal_name(call["name"]), "arguments": call["arguments"] if is_sound else "{}"}
    return {"id": call["id"], "type": "function", "function": function, **call.get("echo", {})}
