"""The messages and events of an AutoGen `TaskResult`."""

from itertools import takewhile
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.core.given import Said
from camel_rp.importing.flaws import flaw_of
from camel_rp.importing.incoming import Incoming, call_of, objects, text, unix_time
from camel_rp.importing.messages import read_message

_PEOPLE = ("user", "user_proxy", "userproxy", "human")
_CALLS, _RESULTS, _THOUGHT = "ToolCallRequestEvent", "ToolCallExecutionEvent", "ThoughtEvent"


def is_event(row: Any) -> bool:
    return isinstance(row, dict) and bool(row.get("source")) and "content" in row and not row.get("role")


def read_events(events: list[Json], incoming: Incoming) -> None:
    people = {*_PEOPLE, *(text(e.get("source")).lower() for e in events if e.get("type") == "UserInputRequestedEvent")}
    thought, last_time = "", 0.0
    last: Json = {}
    for event in events:
        kind, source = text(event.get("type")), text(event.get("source"))
        role = "user" if source.lower() in people else "assistant"
        if kind == _THOUGHT:
            thought += text(event.get("content"))
            continue
        # An event is stamped when it is complete, so its work began with the one before.
        ended = unix_time(event.get("created_at"))
        follows_results = last.get("type") == _RESULTS and last.get("source") == event.get("source")
        results = takewhile(lambda said: said.role == "tool", reversed(incoming.said)) if follows_results else ()
        last = event
        for said in _read(event, kind, role, list(results)):
            if said.role != "tool":
                said.speaker, said.reasoning, thought = source, thought, ""
                said.flaw = flaw_of(event) if role == "assistant" else ""
            said.started = min(last_time or ended, ended)
            said.seconds, last_time = ended - said.started, ended or last_time
            incoming.add(said)


def _read(event: Json, kind: str, role: str, results: list[Said]) -> list[Said]:
    """An event's messages. `results` are the tool results that the same agent has just had, last first."""
    content = event.get("content")
    if kind == _CALLS:
        return [Said("assistant", calls=list(map(call_of, objects(content, "tool calls"))))]
    if kind == _RESULTS:
        return list(map(_result, objects(content, "tool results")))
    if kind == "HandoffMessage" and results:
        handing = next((result for result in results if result.content == content), results[0])
        handing.handoff = text(event.get("target"))
        return [] if content == handing.content else [Said(role, text(content))]
    if kind == "CodeExecutionEvent":
        content = "".join(text(result.get("output")) for result in objects(event.get("result"), "code results"))
    elif (kind.endswith("Event") and kind != "CodeGenerationEvent") or (kind == "ToolCallSummaryMessage" and results):
        return []  # Bookkeeping, or a summary that repeats the results.
    return list(read_message({"role": role, "content": content}))


def _result(given: Json) -> Said:
    result = Said("tool", text(given.get("content")), text(given.get("name")), call_id=text(given.get("call_id")))
    result.has_failed = bool(given.get("is_error"))
    return result
