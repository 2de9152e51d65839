"""The spans of OTLP JSON, and the model call that one describes under the GenAI or the OpenInference convention."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.core.given import Said
from camel_rp.importing.flaws import finish_flaw
from camel_rp.importing.incoming import objects, schemas, text, unix_time
from camel_rp.importing.messages import read_message
from camel_rp.sources.taskfile.values import column_name, parsed

_SESSION = ("gen_ai.conversation.id", "session.id")
_NO_MODEL_CALL = ("invoke_agent", "invoke_workflow", "create_agent", "execute_tool")
_ROLE_OF_EVENT = {f"gen_ai.{role}.message": role for role in ("system", "user", "assistant", "tool")}
_FAILED = (2, "STATUS_CODE_ERROR")
_NANO = 10**9


@dataclass
class Span:
    """A span, or a log record, which holds one event of the span that has its id."""

    trace: str
    id: str
    parent: str = ""
    name: str = ""
    started: float = 0
    ended: float = 0
    attributes: Json = field(default_factory=dict)
    events: list[tuple[str, Json]] = field(default_factory=list)
    has_failed: bool = False

    @property
    def session(self) -> str:
        return _first(self.attributes, *_SESSION)

    @property
    def agent(self) -> str:
        is_agent = self._kind == "AGENT"
        return _first(self.attributes, "gen_ai.agent.name", "agent.name") or (self.name if is_agent else "")

    @property
    def tool(self) -> str:
        """The name of the tool that this span ran. Empty for any other span."""
        if self._kind != "TOOL" and self.attributes.get("gen_ai.operation.name") != "execute_tool":
            return ""
        return _first(self.attributes, "gen_ai.tool.name", "tool.name") or self.name.removeprefix("execute_tool ")

    @property
    def call_id(self) -> str:
        return _first(self.attributes, "gen_ai.tool.call.id", "tool.id", "tool_call.id")

    @property
    def arguments(self) -> Any:
        return parsed(_first(self.attributes, "gen_ai.tool.call.arguments", "input.value"))

    @property
    def seconds(self) -> float:
        return max(self.ended - self.started, 0)

    @property
    def _kind(self) -> str:
        return text(self.attributes.get("openinference.span.kind")).upper()

    @property
    def model(self) -> str:
        return _first(self.attributes, "gen_ai.response.model", "gen_ai.request.model", "llm.model_name")

    @property
    def wraps_calls(self) -> bool:
        """Whether it is an agent's or a tool's span, which may repeat the messages of the model calls within it."""
        return self.attributes.get("gen_ai.operation.name") in _NO_MODEL_CALL


@dataclass
class ModelCall:
    span: Span
    system: str
    tools: list[Json]
    heard: list[Said]
    said: list[Said]
    agent: str = ""
    ancestry: list[Span] = field(default_factory=list)
    """Its own span, and those round it, from the inside out."""


def is_otlp(row: Any) -> bool:
    return isinstance(row, dict) and (_field(row, "resource_spans"), _field(row, "resource_logs")) != (None, None)


def spans_in(batch: Json) -> Iterator[Span]:
    for span in _within(batch, "resource_spans", "scope_spans", "spans"):
        events = [(text(event.get("name")), _attributes(event)) for event in _within(span, "events")]
        trace, own, parent = (text(_field(span, f"{name}_id")) for name in ("trace", "span", "parent_span"))
        started, ended = (_seconds(_field(span, f"{edge}_time_unix_nano")) for edge in ("start", "end"))
        has_failed = any(status.get("code") in _FAILED for status in objects(span.get("status"), "spans"))
        yield Span(trace, own, parent, text(span.get("name")), started, ended, _attributes(span), events, has_failed)
    for log in _within(batch, "resource_logs", "scope_logs", "log_records"):
        attributes, body = _attributes(log), parsed(_unwrapped(log.get("body")))
        name = text(_field(log, "event_name") or attributes.get("event.name"))
        event = name, attributes | (body if isinstance(body, dict) else {})
        started = _seconds(_field(log, "time_unix_nano"))
        yield Span(text(_field(log, "trace_id")), text(_field(log, "span_id")), started=started, events=[event])


def model_call(span: Span) -> ModelCall | None:
    given = dict(span.attributes)
    heard, said = [], []
    for name, event in span.events:
        body = parsed(event.get("gen_ai.event.content"))
        body = body if isinstance(body, dict) else event
        if isinstance(body.get("content"), dict) and "parts" in body["content"]:  # Gemini's own message.
            body = body | body["content"] | {"message": body["content"], "content": None}
        if name in _ROLE_OF_EVENT:
            heard.append({"role": _ROLE_OF_EVENT[name], "tool_call_id": body.get("id")} | body)
        elif name == "gen_ai.choice" and not body.get("index"):
            choice = {"role": "assistant", "finish_reason": body.get("finish_reason")}
            said += [choice | message for message in objects(body.get("message"), "messages")]
        else:
            given |= event
    heard = _messages(given, "input", "prompt") or heard
    said = _messages(given, "output", "completion") or said
    if not (heard or said):
        return None
    inputs = [each for message in heard for each in read_message(message)]
    instructions = parsed(given.get("gen_ai.system_instructions"))
    systems = [*read_message({"role": "system", "content": instructions}), *(m for m in inputs if m.role == "system")]
    listed = [tool["tool"].get("json_schema") for tool in _listed(given, "llm.tools") if "tool" in tool]
    # Further outputs are other choices for the same turn.
    outputs = [each for message in said[:1] for each in read_message({"role": "assistant"} | message)]
    for each in outputs:
        each.flaw = each.flaw or (_flaw_of_call(span, given) if each.role == "assistant" else "")
    return ModelCall(
        span,
        "\n\n".join(dict.fromkeys(message.content for message in systems if message.content)),
        schemas(given.get("gen_ai.tool.definitions") or listed),
        [message for message in inputs if message.role != "system"],
        outputs,
    )


def _flaw_of_call(span: Span, attributes: Json) -> str:
    names = ("gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "llm.finish_reason")
    finish = parsed(next(filter(None, map(attributes.get, names)), ""))
    flaw = finish_flaw(next(iter(finish), "") if isinstance(finish, list) else finish)
    return flaw or ("error" if span.has_failed or attributes.get("error.type") else "")


def _messages(attributes: Json, side: str, former_name: str) -> list[Json]:
    """A call's input or output messages, under the GenAI convention, its flat forerunner, or OpenInference."""
    return (
        objects(attributes.get(f"gen_ai.{side}.messages"), "messages (a span may have been truncated)")
        or _listed(attributes, f"gen_ai.{former_name}")
        or [_openinference(each.get("message", {})) for each in _listed(attributes, f"llm.{side}_messages")]
    )


def _openinference(message: Json) -> Json:
    parts = [each.get("message_content") for each in message.get("contents", ())]
    calls = [each.get("tool_call") for each in message.get("tool_calls", ())]
    legacy = {"name": message.get("function_call_name"), "arguments": message.get("function_call_arguments_json")}
    return {"content": parts} | message | {"tool_calls": calls or ([legacy] if legacy["name"] else [])}


def _listed(attributes: Json, prefix: str) -> list[Json]:
    """The list that flat keys such as `PREFIX.0.role` spell out."""
    tree: Json = {}
    for key, value in attributes.items():
        if key.startswith(f"{prefix}.") and key[len(prefix) + 1 :][:1].isdecimal():
            *path, leaf = key.removeprefix(f"{prefix}.").split(".")
            branch = tree
            for name in path:
                branch = branch.setdefault(name, {})
            branch[leaf] = value
    found = _with_lists(tree)
    return found if isinstance(found, list) else []


def _with_lists(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(map(str.isdecimal, tree)):
        return [_with_lists(tree[index]) for index in sorted(tree, key=int)]
    return {name: _with_lists(inner) for name, inner in tree.items()}


def _within(outer: Json, name: str, *deeper: str) -> Iterator[Json]:
    for inner in objects(_field(outer, name), "spans"):
        yield from _within(inner, *deeper) if deeper else [inner]


def _field(message: Json, name: str) -> Any:
    """Protobuf's JSON has each name in camel case, or as it is declared."""
    camel, lower = _spellings(name)
    return message.get(camel, message.get(name, message.get(lower)))


@cache
def _spellings(name: str) -> tuple[str, str]:
    first, *rest = name.split("_")
    camel = first + "".join(map(str.title, rest))
    return camel, column_name(camel)


def _attributes(holder: Json, name: str = "attributes") -> Json:
    return {text(pair.get("key")): _unwrapped(pair.get("value")) for pair in objects(holder.get(name), "attributes")}


def _unwrapped(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if (items := _field(value, "array_value")) is not None:
        return list(map(_unwrapped, objects(items.get("values"), "attributes")))
    if (pairs := _field(value, "kvlist_value")) is not None:
        return _attributes(pairs, "values")
    if (integer := _field(value, "int_value")) is not None:
        return int(integer)
    return next((inner for inner in value.values() if inner is not None), None)


def _seconds(nanoseconds: Any) -> float:
    return unix_time(int(nanoseconds or 0) / _NANO)


def _first(attributes: Json, *names: str) -> str:
    return next((text(attributes[name]) for name in names if attributes.get(name)), "")
