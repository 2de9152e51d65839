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
    """Its conversation, and one more for each side call."""
    by_id = _joined(spans)
    calls = list(filter(None, map(model_call, by_id.values())))
    calls = [call for call in calls if not call.span.wraps_calls] or calls
    if not any(call.said for call in calls):
        raise Unreadable("no span has a model's reply. Have the instrumentation capture the content of messages.")
    if not spans[0].trace:
        raise Unreadable("records without a traceId cannot be told apart. Trace the calls, as well as logging them.")
    session = max(span.session for span in spans)
    columns = {"trace_id": spans[0].trace} | ({"session_id": session} if session else {})
    calls = _each_once(sorted(calls, key=lambda call: call.span.started))
    for call in calls:
        call.agent = _agent_of(call.span, by_id) or next((said.speaker for said in call.said), "") or "assistant"
    aside = side_calls(calls)
    main = [call for place, call in enumerate(calls) if place not in aside]
    groups = [main, *([calls[place]] for place in sorted(aside))]
    return [_conversation(group, columns) for group in groups if any(call.said for call in group)]


def _conversation(calls: list[ModelCall], columns: Json) -> Incoming:
    history = _History(incoming := Incoming(columns=columns))
    for call in calls:
        history.add(call)
    return incoming


def _each_once(calls: list[ModelCall]) -> list[ModelCall]:
    """Two instrumentations may have seen one call, and only one of them how it ended."""
    found = calls[:1]
    for call in calls[1:]:
        if call.span.started < found[-1].span.ended and _outline(call) == _outline(found[-1]):
            for first, second in zip(found[-1].said, call.said, strict=False):
                first.flaw = first.flaw or second.flaw
        else:
            found.append(call)
    return found


def _joined(spans: list[Span]) -> dict[tuple[str, str], Span]:
    """A log record gives its event to its span. A span that was exported twice counts once."""
    by_id = {(span.trace, span.id or str(place)): span for place, span in enumerate(spans) if span.ended or span.name}
    replies = 0
    for log in (span for span in spans if not (span.ended or span.name)):
        # Without a span's id, a call's records are those up to its reply.
        if (owner := by_id.setdefault((log.trace, log.id or f"reply {replies}"), log)) is not log:
            owner.events += log.events
        replies += any(name in _REPLIES for name, _ in log.events)
    return by_id


def _agent_of(span: Span, by_id: dict[tuple[str, str], Span]) -> str:
    for _ in by_id:  # Bounded, since parents may form a circle.
        if span.agent or (span.trace, span.parent) not in by_id:
            break
        span = by_id[span.trace, span.parent]
    return span.agent


class _History:
    def __init__(self, incoming: Incoming) -> None:
        self._incoming = incoming
        self._gists: list[bytes] = []
        self._callers: dict[str, str] = {}
        self._ended = 0.0

    def add(self, call: ModelCall) -> None:
        span, incoming, speaker = call.span, self._incoming, call.agent
        for heard in self._news(call.heard, speaker):
            heard.speaker = heard.speaker or (speaker if heard.role == "assistant" else "")
            heard.started = min(self._ended or span.started, span.started) if heard.role == "tool" else span.started
            heard.seconds, self._ended = span.started - heard.started, span.started
            self._keep(heard)
            if heard.role == "tool" and self._callers[heard.call_id] != speaker:
                heard.handoff = speaker  # One agent called, and another goes on with the result.
        for said in call.said:
            said.speaker, said.model = speaker, span.model
            said.started, said.seconds = span.started, max(span.ended - span.started, 0)
            self._keep(said)
        incoming.own_systems.setdefault(speaker, call.system)
        offered = incoming.own_tools.setdefault(speaker, [])
        offered += [tool for tool in call.tools if tool not in offered]
        self._ended = span.ended

    def _keep(self, said: Said) -> None:
        self._gists += gists_of(said)
        self._incoming.add(said)
        self._callers |= {call["id"]: said.speaker for call in said.calls}

    def _news(self, heard: list[Said], speaker: str) -> list[Said]:
        """What follows the last message that is known already. A newcomer's own briefing is new wherever it stands."""
        said = self._incoming.said
        if len(heard) == 1 and said and said[-1].speaker == speaker and not said[-1].calls:
            return heard  # Its calls carry no history, so the same words were said again.
        news: list[Said] = []
        position = 0
        for message in heard:
            forms = forms_of(message)
            found = next((at for at in range(position, len(self._gists)) if self._gists[at] in forms), None)
            if found is None:
                news.append(message)
            else:
                position = found + 1
                news = [] if speaker in self._incoming.own_systems else news
        return news


def _outline(call: ModelCall) -> list[list[bytes]]:
    return list(map(gists_of, call.heard + call.said))
