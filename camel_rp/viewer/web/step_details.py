"""Each step as the page shows it."""

from collections.abc import Sequence
from dataclasses import asdict

from camel_rp.core.backend import Json
from camel_rp.core.journal import EDITED, Step
from camel_rp.core.passages.retrieval import RETRIEVAL, is_shown, text_of
from camel_rp.flows.stored import brief_in, moves_by_step, to_do_at
from camel_rp.viewer.candidates import candidate_numbers
from camel_rp.viewer.web.markup import to_html

_AS_STORED = ("number", "kind", "agent", "role", "note", "started", "superseded", "text", "result")


def step_details(steps: Sequence[Step]) -> list[Json]:
    numbers, texts = candidate_numbers(steps), _passage_texts(steps)
    brief, moves = brief_in(steps), moves_by_step(steps)
    return [
        _step(step)
        | {
            "candidate": None if step.superseded else numbers.get(step.number),
            "is_brief": step is brief,
            "move": "" if step.superseded else moves.get(step.number, ""),
            "to_do": to_do_at(step),
            "passages": [_passage(place, texts) for place in step.result] if step.kind == RETRIEVAL else [],
        }
        for step in steps
    ]


def _step(step: Step) -> Json:
    is_prose, is_edited = (step.role and step.role != "tool") or step.note, EDITED in step.request
    return {name: getattr(step, name) for name in _AS_STORED} | {
        "inherited": bool(step.inherited),
        "edited": is_edited,
        # An edit is stored with the model and the time of what it replaced.
        "model": "" if is_edited else step.model,
        "seconds": 0 if is_edited else step.seconds,
        "html": to_html(step.text) if is_prose else "",
        "request": None if step.kind == "call" else step.request,
        "reply": asdict(step.reply) if step.reply else None,
        "fault": step.reading.fault if step.reading else "",
        "flaw": step.reading.flaw if step.reading else "",
        "objection": step.reading.detail if step.reading else "",
        "done": bool(step.reading and step.reading.done),
    }


def _passage_texts(steps: Sequence[Step]) -> dict[str, str]:
    """By key. A passage that is retrieved again has its text in the first retrieval only."""
    retrievals = (step for step in steps if step.kind == RETRIEVAL)
    return {place["key"]: text_of(place, step) for step in retrievals for place in step.result if is_shown(place)}


def _passage(place: Json, texts: dict[str, str]) -> Json:
    return {name: place[name] for name in ("file", "heading", "recalled")} | {"text": texts.get(place["key"], "")}
