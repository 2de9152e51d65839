"""Requests in the short form that the journal keeps, and the way back."""

from collections import deque
from collections.abc import Mapping
from hashlib import sha256
from typing import Any

import orjson

from camel_rp.core.agent import Model
from camel_rp.core.backend import Json, Request
from camel_rp.core.journal import ORIGIN, Step
from camel_rp.core.overlap import common_length, passages, run_at
from camel_rp.core.settings.credentials import without_secrets

_WORTH_A_REFERENCE = 40
_LOOK_BACK = 60
_KEY_LENGTH = 16
_Sent = tuple[int, list[Json], tuple[list[Json] | None, Json | None]]
"""A request's step, its messages, and its tools and schema."""
_NO_REQUEST: _Sent = (0, [], (None, None))


def digest(*parts: Any) -> str:
    return sha256(_sorted_json(parts)).hexdigest()[:_KEY_LENGTH]


def request_key(request: Request) -> str:
    return digest(*_settings(request), request.messages)


def _settings(request: Request) -> tuple[Any, ...]:
    """The settings in a request's hash. Not the reply cap, address, API or secrets: a restart may change those."""
    model = request.model
    sampling = (model.temperature, model.top_p, without_secrets(model.extra_body), *model.effort)
    return model.model, sampling, request.schema, request.tools


def _sorted_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


class RunningKey:
    """The `request_key` of each of an agent's requests. Where one extends the last, only what it adds is hashed."""

    def __init__(self) -> None:
        self._opening, self._hash = b"", sha256()
        self._messages: list[Json] = []
        self._model: Model | None = None
        self._schema: Json | None = None

    def of(self, request: Request) -> str:
        opening, known = self._opening, len(self._messages)
        if request.model is not self._model or request.schema is not self._schema or request.tools is not None:
            opening = _sorted_json((*_settings(request), [])).removesuffix(b"]]")
            self._model, self._schema = request.model if request.tools is None else None, request.schema
        if opening != self._opening or request.messages[:known] != self._messages:
            self._opening, self._messages, self._hash = opening, [], sha256(opening)
        if added := request.messages[len(self._messages) :]:
            self._hash.update((b"," if self._messages else b"") + _sorted_json(added)[1:-1])
            self._messages += added
        closed = self._hash.copy()
        closed.update(b"]]")
        return closed.hexdigest()[:_KEY_LENGTH]


class Packer:
    """Writes a request as the start of the agent's previous one, plus what is new.

    Where a message holds the text of a step, it gets that step's number instead, or `{"in": [step, start, stop]}` for
    the text without its markers. What the previous request has in another place is referred to as well: a run of its
    messages as `[start, stop]`, since a window moves them, and a passage of one as `{"of": [message, start, stop]}`,
    since a critic gets the whole dialogue in one message.
    """

    def __init__(self) -> None:
        self._previous: dict[str, _Sent] = {}
        self._step_of: dict[str, int | Json] = {}
        self._recent: deque[str] = deque(maxlen=_LOOK_BACK)

    def know(self, step: Step) -> None:
        self._know(step.text, step.number)

    def know_part(self, step: Step, part: str) -> None:
        if (start := step.text.find(part)) >= 0:
            self._know(part, {"in": [step.number, start, start + len(part)]})

    def _know(self, text: str, reference: int | Json) -> None:
        if len(text) >= _WORTH_A_REFERENCE and text not in self._step_of:
            self._step_of[text] = reference
            self._recent.append(text)

    def pack(self, agent: str, request: Request) -> Json:
        base, previous, previous_rules = self._previous.get(agent, _NO_REQUEST)
        shared = common_length(previous, request.messages)
        packed = {"from": base, "keep": shared, "add": self._entries(previous, request.messages, shared)}
        if (request.tools or None, request.schema or None) != previous_rules:
            named = {"tools": request.tools, "schema": request.schema}
            packed["rules"] = {name: value for name, value in named.items() if value}
        return packed

    def sent(self, step: Step, request: Request) -> None:
        self._previous[step.agent] = step.number, request.messages, (request.tools or None, request.schema or None)

    def _entries(self, previous: list[Json], messages: list[Json], shared: int) -> list[list[Any]]:
        entries: list[list[Any]] = []
        position = searched = shared
        while position < len(messages):
            if searched < len(previous) and (run := run_at(previous, messages, position, searched)):
                entries.append([run.start, run.stop])
                position, searched = position + run.stop - run.start, run.stop
            else:
                replaced = previous[position]["content"] if position < len(previous) else None
                entries.append(self._entry(messages[position], position, replaced))
                position += 1
        return entries

    def _entry(self, message: Json, position: int, replaced: str | None) -> list[Any]:
        entry = [message["role"], self._short(message["content"], position, replaced)]
        if len(message) > 2:
            entry.append({name: value for name, value in message.items() if name not in ("role", "content")})
        return entry

    def _short(self, content: str | None, position: int, replaced: str | None) -> Any:
        if not content or content in self._step_of:
            return self._step_of.get(content or "", content)
        pieces = passages(replaced, content) if replaced else [content]
        parts: list[Any] = [
            piece if isinstance(piece, str) else {"of": [position, piece.start, piece.stop]} for piece in pieces
        ]
        written_out = content
        for text in reversed(self._recent):
            if text not in written_out:
                continue
            for index, part in enumerate(parts):
                if isinstance(part, str) and text in part:
                    before, _, after = part.partition(text)
                    parts[index : index + 1] = before, self._step_of[text], after
                    written_out = "".join([part for part in parts if isinstance(part, str)])
                    break
        return content if len(parts) == 1 else [part for part in parts if part]


def unpack(step: Step, steps: Mapping[int, Step]) -> list[Json]:
    """The messages of a call, exactly as they were sent. `steps` are the conversation's, by number."""
    chain = [step.request]
    while _needs_previous(chain[-1]):
        chain.append(steps[chain[-1]["from"]].request)
    messages: list[Json] = []
    for packed in reversed(chain):
        messages[packed["keep"] :] = [each for entry in packed["add"] for each in _messages(entry, messages, steps)]
    return messages


def _needs_previous(packed: Json) -> bool:
    return bool(packed["keep"]) or any(
        isinstance(head, int) or (isinstance(content, list) and any(map(_is_a_passage, content)))
        for head, content, *_ in packed["add"]
    )


def _is_a_passage(part: Any) -> bool:
    return isinstance(part, dict) and "of" in part


def _messages(entry: list[Any], previous: list[Json], steps: Mapping[int, Step]) -> list[Json]:
    if isinstance(entry[0], int):
        return previous[entry[0] : entry[1]]
    role, content, *rest = entry
    return [{"role": role, "content": _expand(content, previous, steps), **(rest[0] if rest else {})}]


def rules_of(step: Step, steps: Mapping[int, Step]) -> Json:
    """The `tools` and the `schema` of a call, where it had them."""
    packed = step.request
    while "rules" not in packed and packed["from"]:
        packed = steps[packed["from"]].request
    return dict(packed.get("rules", {}))


def _expand(content: Any, previous: list[Json], steps: Mapping[int, Step]) -> Any:
    if isinstance(content, list):
        return "".join(_expand(part, previous, steps) for part in content)
    if _is_a_passage(content):
        message, start, stop = content["of"]
        return previous[message]["content"][start:stop]
    if isinstance(content, dict):
        number, start, stop = content["in"]
        return steps[number].text[start:stop]
    return steps[content].text if isinstance(content, int) else content


def _system_prompt(step: Step, steps: Mapping[int, Step]) -> str:
    """A call's system prompt. It is usually stored in full, which saves unpacking the request."""
    match step.request:
        case {"keep": 0, "add": [["system", str(prompt)], *_]}:
            return prompt
    first = unpack(step, steps)[0]
    return first["content"] if first["role"] == "system" else ""


def briefings(steps: Mapping[int, Step], speakers: set[str]) -> Json:
    """A record's `system_prompts` and `tools`: those under which each speaker first spoke.

    A fork may have been given another prompt, so there it is that of the first call that the fork made itself.
    """
    origin = steps[1].request.get(ORIGIN, {}) if 1 in steps else {}
    prompts, tools = dict(origin.get("system_prompts", {})), dict(origin.get("tools", {}))
    only_inherited = set[str]()
    for step in steps.values():
        # A remembered side call counts as speaking, since some flows reword its reply into the transcript.
        if step.kind != "call" or not (step.role or step.note) or step.agent not in speakers:
            continue
        if step.agent not in prompts:
            prompts[step.agent] = _system_prompt(step, steps)
            if offered := rules_of(step, steps).get("tools"):
                tools[step.agent] = offered
            if step.inherited:
                only_inherited.add(step.agent)
        elif step.agent in only_inherited and not step.inherited:
            prompts[step.agent] = _system_prompt(step, steps)
            only_inherited.remove(step.agent)
    return {"system_prompts": prompts, "tools": tools}
