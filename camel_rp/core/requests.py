"""A transcript as one agent sees it, and requests in the short form that the journal keeps."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

import orjson

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json, Request
from camel_rp.core.journal import Step
from camel_rp.core.records import Message


def digest(*parts: Any) -> str:
    return sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:16]


def request_key(request: Request) -> str:
    """Leaves out the reply cap and the address, which may change between restarts."""
    model = request.model
    return digest(model.model, model.temperature, model.top_p, model.extra_body, request.schema, request.messages)


def perspective(agent: Agent, transcript: Sequence[Message], opening: str) -> list[Json]:
    """The agent's own words are the assistant's, and all else is the user's, strictly in turn."""
    messages: list[Json] = [{"role": "system", "content": agent.instructions}] if agent.instructions else []
    if opening:
        messages.append({"role": "user", "content": opening})
    for message in transcript:
        role = "assistant" if message.speaker == agent.name else "user"
        if messages and messages[-1]["role"] == role:
            messages[-1]["content"] += f"\n\n{message.content}"
        else:
            messages.append({"role": role, "content": message.content})
    return messages


def with_note(messages: list[Json], note: str) -> list[Json]:
    return [*messages[:-1], messages[-1] | {"content": f"{messages[-1]['content']}\n\n{note}"}]


class Packer:
    """Writes a request as the start of the agent's previous one, plus what is new.

    A message that repeats the text of a step becomes that step's number.
    """

    def __init__(self) -> None:
        self._previous: dict[str, tuple[int, list[Json]]] = {}
        self._step_of: dict[str, int] = {}

    def know(self, step: Step) -> None:
        self._step_of[step.text] = step.number

    def pack(self, agent: str, number: int, messages: list[Json]) -> Json:
        base, previous = self._previous.get(agent, (0, []))
        self._previous[agent] = number, messages
        shared, most = 0, min(len(previous), len(messages))
        while shared < most and previous[shared] == messages[shared]:
            shared += 1
        added = [[message["role"], self._short(message["content"])] for message in messages[shared:]]
        return {"from": base, "keep": shared, "add": added}

    def _short(self, content: str) -> str | int:
        return self._step_of.get(content, content)


def unpack(step: Step, steps: Mapping[int, Step]) -> list[Json]:
    """The messages of a call, exactly as they were sent."""
    chain = [step.request]
    while chain[-1]["keep"]:
        chain.append(steps[chain[-1]["from"]].request)
    messages: list[Json] = []
    for packed in reversed(chain):
        messages[packed["keep"] :] = [
            {"role": role, "content": steps[content].text if isinstance(content, int) else content}
            for role, content in packed["add"]
        ]
    return messages


def system_prompts(steps: Mapping[int, Step], speakers: set[str]) -> dict[str, str]:
    """The system prompt under which each speaker was first called."""
    found: dict[str, str] = {}
    for step in steps.values():
        if step.kind == "call" and step.agent in speakers and step.agent not in found and step.role:
            first = unpack(step, steps)[0]
            found[step.agent] = first["content"] if first["role"] == "system" else ""
    return found
