"""What the readers of a run need to know about the flow that made it. No code of the user's own is imported."""

from collections.abc import Iterator, Sequence

from camel_rp.core.backend import Json
from camel_rp.core.journal import EDITED, OUTLINE, Step
from camel_rp.core.records import BRIEF, Message, Record
from camel_rp.flows.registry import BUILT_IN, DEFAULT, built_in
from camel_rp.flows.roleplay.critic import as_numbered
from camel_rp.flows.roleplay.outline import Outline
from camel_rp.flows.roleplay.own_system import OWN_SYSTEM
from camel_rp.flows.roleplay.preparation import SPECIFIED_TASK
from camel_rp.flows.roleplay.stock import stock_in
from camel_rp.flows.traits import ExportStyle
from camel_rp.flows.turns.protocol import split_input, strip_markers

__all__ = [
    "OWN_SYSTEM",
    "as_numbered",
    "brief_in",
    "declared_routes",
    "export_style",
    "input_of",
    "members",
    "moves_by_step",
    "revisions_in",
    "to_do_at",
    "without_markers",
]


def export_style(record: Record) -> ExportStyle:
    if record.flow in BUILT_IN:
        return built_in(record.flow).export_style
    return built_in(DEFAULT).export_style if record.instructions_from else ExportStyle()


def without_markers(record: Record, text: str, role: str) -> str:
    is_the_task = role == "user" and text == record.task
    return strip_markers(text, role) if record.instructions_from and not is_the_task else text


def input_of(request: str) -> str:
    """The part of a user's message that is material to work on, and no instruction."""
    return split_input(request)[1]


def revisions_in(record: Record) -> dict[Message, list[Message]]:
    return built_in(record.flow).revisions_in(record.messages) if record.flow in BUILT_IN else {}


def to_do_at(step: Step) -> list[str]:
    """What the AI user listed as still to do, before it spoke."""
    return stock.to_do if step.agent == "user" and (stock := stock_in(step.bought)) else []


def brief_in(steps: Sequence[Step]) -> Step | None:
    """The specified task, where only the AI user was given it."""
    is_private = any(step.request[OUTLINE]["protocol"] == BRIEF for step in steps if OUTLINE in step.request)
    return next((step for step in steps if step.note == SPECIFIED_TASK and is_private and not step.superseded), None)


def moves_by_step(steps: Sequence[Step]) -> dict[int, str]:
    """The move that the plan suggested for each message of the AI user."""
    moves: dict[int, str] = {}
    outline, turns = None, 0
    for step in (step for step in steps if not step.superseded):
        outline = Outline(**step.request[OUTLINE]) if OUTLINE in step.request else outline
        is_its_own = step.role == "user" and step.bought and EDITED not in step.request
        if outline and is_its_own and (place := outline.place_after(turns)) is not None:
            moves[step.number] = outline.moves[place]
        turns += step.role == "user"
    return moves


def members(options: Json) -> list[str]:
    """The agents that a team's stored options name."""
    return [agent["name"] for agent in options.get("agents", ())]


def declared_routes(options: Json) -> Iterator[tuple[str, str, str]]:
    """The kind, source and target of each handoff or tool that a team's stored options allow."""
    for agent in options.get("agents", ()):
        yield from (("handoff", agent["name"], taker) for taker in agent["handoffs"])
        yield from (("tool", agent["name"], tool["name"]) for tool in agent["tools"])
