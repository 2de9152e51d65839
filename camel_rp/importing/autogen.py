"""The messages and events of an AutoGen `TaskResult`."""

from typing import Any

from camel_rp.core.backend import Json
from camel_rp.core.given import Said
from camel_rp.importing.incoming import Incoming, call_of, objects, text, unix_time
from camel_rp.importing.messages import read_message

_PEOPLE = ("user", "user_proxy", "userproxy", "human")
_CALLS, _RESULTS, _THOUGHT = "ToolCallRequestEvent", "ToolCallExecutionEvent", "ThoughtEvent"


def is_event(row: Any) -> bool:
    return isinstance(row, dict) and bool(row.get("source")) and "content" in row and not row.get("role")


def read_events(events: list[Json], incoming: Incoming) -> None:
    people = {*_PEOPLE, *(text(e.get("source")).lower() for e in events if e.get("type") == "UserInputRequestedEvent")}
    thought, last_time = "", 0.0
    for event in events:
        kind, source = text(event.get("type")), text(event.get("source"))
        role = "user" if source.lower() in people else "assistant"
        if kind == _THOUGHT:
            thought += text(event.get("content"))
            continue
        # An event is stamped when it is complete, so its work began with the one before.
        ended = unix_time(event.get("created_at"))
        for said in _read(event, kind, role, incoming.said[-1] if incoming.said else None):
            if said.role != "tool":
                said.speaker, said.reasoning, thought = source, thought, ""
            said.started = min(last_time or ended, ended)
            said.seconds, last_time = ended - said.started, ended or last_time
            incoming.add(said)


def _read(event: Json, kind: str, role: str, last: Said | None) -> list[Said]:
    content = event.get("content")
    follows_result = last is not None and last.role == "tool"
    if kind == _CALLS:
        return [Said("assistant", calls=list(map(call_of, objects(content, "tool calls"))))]
    if kind == _RESULTS:
        return list(map(_result, objects(content, "tool results")))
    if kind == "HandoffMessage" and last and follows_result:
        last.handoff = text(event.get("target"))
        return [] if content == last.content else [Said(role, text(content))]
    if kind.endswith("Event") or (kind == "ToolCallSummaryMessage" and follows_result):
        return []  # Bookkeeping, or the results once more.
    return list(read_message({"role": role, "content": content}))


def _result(given: Json) -> Said:
    result = Said("tool", text(given.get("content")), text(given.get("name")), call_id=text(given.get("call_id")))
    result.has_failed = bool(given.get("is_error"))
    return result
