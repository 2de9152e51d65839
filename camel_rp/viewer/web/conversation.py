"""One conversation for the page: its turns and steps. Its requests are loaded separately."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.journal import EDITED, Step
from camel_rp.core.requests import rules_of, unpack
from camel_rp.store import browse
from camel_rp.store.reader import RunReader
from camel_rp.store.routes import routes_of
from camel_rp.viewer.web.graph import graph
from camel_rp.viewer.web.markup import to_html
from camel_rp.viewer.web.step_groups import groups_of


def conversation(reader: RunReader, name: str) -> Json:
    """`name` is an id, or the start of one."""
    found = reader.find(name)
    seq, steps, record = reader.seq(found), reader.steps(found), reader.record(found)
    said = [step.message for step in steps if step.role and not step.superseded]
    messages = record.messages if record else said
    calls = Counter(step.agent for step in steps if step.reply)
    return browse.summary(reader, seq) | {
        "error": record.error if record else "",
        "metadata": reader.task(found).metadata,
        "context": record.context if record else {},
        "remarks": browse.remarks(reader, seq),
        "forks": reader.forks_of(found),
        "parent_step": record.parent_step if record else None,
        "shared": _last_shared(steps),
        "unrecorded": sorted({message.step for message in said} - {message.step for message in messages}),
        "steps": [_step(step) for step in steps],
        "parts": groups_of(steps),
        "graph": graph(reader.setup(found), routes_of(messages), calls),
    }


def requests(reader: RunReader, name: str) -> Json:
    """Each step's request, in order. Requests repeat each other, so they hold indexes into one list of `pieces`."""
    found = reader.find(name)
    steps, models = reader.steps(found), reader.setup(found).models
    places: dict[bytes, int] = {}

    def place(piece: Json) -> int:
        return places.setdefault(orjson.dumps(piece), len(places))

    def request(step: Step, known: dict[int, Step]) -> Json:
        # A step that a fork took over was made under its parent's settings.
        settings = {} if step.inherited else models.get(step.agent, {})
        return {
            "messages": [place(message) for message in unpack(step, known)],
            "rules": place(rules_of(step, known)),
            "settings": place({key: value for key, value in settings.items() if value not in (None, "", {})}),
        }

    live = {step.number: step for step in steps if not step.superseded}
    calls = [
        request(step, _as_of(step, steps) if step.superseded else live) if step.kind == "call" else None
        for step in steps
    ]
    return {"calls": calls, "pieces": [orjson.Fragment(piece) for piece in places]}


def _last_shared(steps: Sequence[Step]) -> int:
    """The number of the last step that a fork has in common with its parent."""
    taken = [step for step in steps if step.came_with_fork]
    return taken[-1].number - (EDITED in taken[-1].request) if taken else 0


def _as_of(step: Step, steps: Sequence[Step]) -> dict[int, Step]:
    return {other.number: other for other in steps if other.started <= step.started}


def _step(step: Step) -> Json:
    shown = ("number", "kind", "agent", "model", "role", "note", "started", "seconds", "superseded", "text", "result")
    is_prose = (step.role and step.role != "tool") or step.note
    return {name: getattr(step, name) for name in shown} | {
        "inherited": bool(step.inherited),
        "edited": EDITED in step.request,
        "html": to_html(step.text) if is_prose else "",
        "request": None if step.kind == "call" else step.request,
        "reply": asdict(step.reply) if step.reply else None,
        "fault": step.reading.fault if step.reading else "",
        "objection": step.reading.detail if step.reading else "",
    }
