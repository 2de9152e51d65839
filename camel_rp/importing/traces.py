"""From the spans of a trace or a session to one conversation, without the history that each call repeats."""

import sqlite3
from collections.abc import Iterator

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.given import Said
from camel_rp.importing.gists import forms_of, gists_of
from camel_rp.importing.incoming import Incoming
from camel_rp.importing.side_calls import side_calls
from camel_rp.importing.spans import ModelCall, Span, model_call, spans_in
from camel_rp.importing.tool_spans import ToolRuns, by_scope
from camel_rp.sources.taskfile.origin import Unreadable

_GROUP_TRACES = (
    "CREATE INDEX spans_by_trace ON spans (trace)",
    """CREATE TABLE traces AS SELECT trace, coalesce(nullif(max(session), ''), trace) AS name, min(rowid) AS first
       FROM spans GROUP BY trace""",
    "CREATE INDEX traces_by_name ON traces (name)",
)
_CONVERSATIONS = "SELECT name FROM traces GROUP BY name ORDER BY min(first)"
# CROSS fixes the order of the join. The other order reads every span for each conversation.
_SPANS = "SELECT place, span FROM traces CROSS JOIN spans USING (trace) WHERE name = ? ORDER BY started, spans.rowid"
_REPLIES = ("gen_ai.choice", "gen_ai.client.inference.operation.details")


class Traces:
    """Holds spans on disk until all are read, since those of one trace may be far apart."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._db = scratch
        self._db.execute("CREATE TABLE spans (trace TEXT, session TEXT, started REAL, place TEXT, span BLOB)")

    def add(self, batch: Json, place: str) -> None:
        rows = [(span.trace, span.session, span.started, place, orjson.dumps(span)) for span in spans_in(batch)]
        self._db.executemany("INSERT INTO spans VALUES (?, ?, ?, ?, ?)", rows)

    def __iter__(self) -> Iterator[tuple[str, list[Span]]]:
        """The place where each begins, and its spans."""
        for statement in _GROUP_TRACES:
            self._db.execute(statement)
        for (name,) in self._db.execute(_CONVERSATIONS):
            rows = self._db.execute(_SPANS, [name]).fetchall()
            yield f"{rows[0][0]}, trace {name[:40]!r}", [Span(**orjson.loads(span)) for _, span in rows]


def read_trace(spans: list[Span]) -> list[Incoming]:
    """Its conversation, and one more for each side call and each agent that was called as a tool."""
    by_id = _joined(spans)
    calls = list(filter(None, map(model_call, by_id.values())))
    calls = [call for call in calls if not call.span.wraps_calls] or calls
    if not any(call.said for call in calls):
        raise Unreadable("no span has a model's reply. Have the instrumentation capture the content of messages.")
    if not spans[0].trace:
        raise Unreadable("records without a traceId cannot be told apart. Trace the calls, as well as logging them.")
    session = max(span.session for span in spans)
    columns = {"trace_id": spans[0].trace} | ({"session_id": session} if session else {})
    for call in calls:
        call.ancestry = _ancestry(call.span, by_id)
    calls, runs = _each_once(sorted(calls, key=lambda call: call.span.started)), ToolRuns(by_id.values())
    for call in calls:
        call.agent = _named_agent(call) or next((said.speaker for said in call.said), "") or "assistant"
    groups = [group for scope in by_scope(calls) for group in _apart_from_side_calls(scope)]
    return [_conversation(group, columns, runs) for group in groups if any(call.said for call in group)]


def _apart_from_side_calls(calls: list[ModelCall]) -> list[list[ModelCall]]:
    aside = side_calls(calls)
    main = [call for place, call in enumerate(calls) if place not in aside]
    return [main, *([calls[place]] for place in sorted(aside))]


def _conversation(calls: list[ModelCall], columns: Json, runs: ToolRuns) -> Incoming:
    history = _History(incoming := Incoming(columns=columns), runs)
    for call in calls:
        history.add(call)
    return incoming


def _each_once(calls: list[ModelCall]) -> list[ModelCall]:
    """The calls without duplicates. Two instrumentations may have seen one call, and only one of them how it ended."""
    found = calls[:1]
    for call in calls[1:]:
        is_one_agents = len({_named_agent(call), _named_agent(found[-1])} - {""}) < 2
        if is_one_agents and call.span.started < found[-1].span.ended and _outline(call) == _outline(found[-1]):
            for first, second in zip(found[-1].said, call.said, strict=False):
                first.flaw = first.flaw or second.flaw
        else:
            found.append(call)
    return found


def _joined(spans: list[Span]) -> dict[tuple[str, str], Span]:
    """The spans by id, with each log record's event added to its span. A span exported twice counts once."""
    by_id = {(span.trace, span.id or str(place)): span for place, span in enumerate(spans) if span.ended or span.name}
    replies = 0
    for log in (span for span in spans if not (span.ended or span.name)):
        # Without a span's id, a call's records are those up to its reply.
        if (owner := by_id.setdefault((log.trace, log.id or f"reply {replies}"), log)) is not log:
            owner.events += log.events
        replies += any(name in _REPLIES for name, _ in log.events)
    return by_id


def _ancestry(span: Span, by_id: dict[tuple[str, str], Span]) -> list[Span]:
    found = {id(span): span}
    while (parent := by_id.get((span.trace, span.parent))) and id(parent) not in found:  # Parents may form a circle.
        span = found[id(parent)] = parent
    return list(found.values())


def _named_agent(call: ModelCall) -> str:
    return next(filter(None, (span.agent for span in call.ancestry)), "")


class _History:
    def __init__(self, incoming: Incoming, runs: ToolRuns) -> None:
        self._incoming, self._runs = incoming, runs
        self._gists: list[bytes] = []
        self._unanswered: dict[str, tuple[Json, Said, Span]] = {}
        """By its id, each call of a tool, with the message and the model call that it came from."""

    def add(self, call: ModelCall) -> None:
        span, incoming, speaker = call.span, self._incoming, call.agent
        for heard in self._news(call.heard, speaker):
            heard.speaker = heard.speaker or (speaker if heard.role == "assistant" else "")
            heard.started = span.started
            self._keep(heard, span)
            if heard.role == "tool":
                self._complete(heard, call)
        for said in call.said:
            said.speaker, said.model, said.started, said.seconds = speaker, span.model, span.started, span.seconds
            self._keep(said, span)
        incoming.own_systems.setdefault(speaker, call.system)
        offered = incoming.own_tools.setdefault(speaker, [])
        offered += [tool for tool in call.tools if tool not in offered]

    def _keep(self, said: Said, span: Span) -> None:
        self._gists += gists_of(said)
        self._incoming.add(said)
        self._unanswered |= {call["id"]: (call, said, span) for call in said.calls}

    def _complete(self, result: Said, told: ModelCall) -> None:
        """Fill in a result's times and handoff. With no span of its own, a lone tool gets the gap between two calls."""
        call, asking, asked = self._unanswered.pop(result.call_id)
        if run := self._runs.claim(call, asked, told.span):
            result.started, result.seconds = run.started, run.seconds
            result.has_failed |= run.has_failed
        elif len(asking.calls) == 1:
            result.started = min(asking.started + asking.seconds, told.span.started)
            result.seconds = told.span.started - result.started
        if asking.speaker != told.agent:
            result.handoff = told.agent  # One agent called, and another goes on with the result.

    def _news(self, heard: list[Said], speaker: str) -> list[Said]:
        """The messages after the last one that is already known. For a new speaker, every unknown message."""
        said = self._incoming.said
        if len(heard) == 1 and said and said[-1].speaker == speaker and not said[-1].calls:
            return heard  # Its calls carry no history, so the same words were said again.
        news: list[Said] = []
        position, last_reply = 0, max((at for at, each in enumerate(heard) if each.role == "assistant"), default=-1)
        for place, message in enumerate(heard):
            # A result that is awaited is new, also if its words have been said before.
            is_awaited = message.role == "tool" and place > last_reply and message.call_id in self._unanswered
            forms = set() if is_awaited else forms_of(message)
            found = next((at for at in range(position, len(self._gists)) if self._gists[at] in forms), None)
            if found is None:
                news.append(message)
            else:
                position = found + 1
                news = [] if speaker in self._incoming.own_systems else news
        return news


def _outline(call: ModelCall) -> list[list[bytes]]:
    return list(map(gists_of, call.heard + call.said))
