"""One conversation for the page: its turns and steps. Its requests are loaded separately."""

from collections import Counter
from collections.abc import Sequence

import orjson

from camel_rp.core.backend import Json
from camel_rp.core.journal import EDITED, Step
from camel_rp.core.requests import rules_of, unpack
from camel_rp.jobs.not_stored import missing_from
from camel_rp.store import browse
from camel_rp.store.reader import RunReader
from camel_rp.store.routes import routes_of
from camel_rp.viewer.web.graph import graph
from camel_rp.viewer.web.lineage import last_shared, other_attempts
from camel_rp.viewer.web.step_details import step_details
from camel_rp.viewer.web.step_groups import groups_of
from camel_rp.viewer.web.verdicts import needs, verdicts


def conversation(reader: RunReader, name: str) -> Json:
    """`name` is an id, or the start of one."""
    found = reader.find(name)
    seq, steps, record, setup = reader.seq(found), reader.steps(found), reader.record(found), reader.setup(found)
    said = [step.message for step in steps if step.role and not step.superseded]
    messages = record.messages if record else said
    calls = Counter(step.agent for step in steps if step.bought and EDITED not in step.request)
    summary = browse.summary(reader, seq)
    return {
        **summary,
        **other_attempts(reader, record),
        "error": record.error if record else "",
        "metadata": reader.task(found).metadata,
        "context": record.context if record else {},
        "system_prompts": {agent: text for agent, text in record.system_prompts.items() if text} if record else {},
        "tools": record.tools if record else {},
        "remarks": browse.remarks(reader, seq),
        "verdicts": verdicts(reader, record),
        "needs": needs(reader, record),
        "forks": reader.forks_of(found),
        "needed_to_fork": [each._asdict() for each in missing_from(setup)],
        "parent_step": record.parent_step if record else None,
        "shared": last_shared(reader, summary["parent"], steps),
        "unrecorded": sorted({message.step for message in said} - {message.step for message in messages}),
        "steps": step_details(steps),
        "parts": groups_of(steps),
        "graph": graph(setup, Counter(routes_of(messages)), calls),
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


def _as_of(step: Step, steps: Sequence[Step]) -> dict[int, Step]:
    return {other.number: other for other in steps if other.started <= step.started}
