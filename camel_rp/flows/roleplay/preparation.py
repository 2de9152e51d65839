"""The side calls before the dialogue: the specifier's brief, and the planner's steps."""

import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.replies.reading import INVALID_OUTPUT, Reading, closed_object, plain
from camel_rp.flows.roleplay import grammars
from camel_rp.flows.roleplay.fields import TEXT, TEXTS, fields_in, is_meant_as_json, text_of, texts_of

SPECIFIED_TASK = "specified_task"
_SPECIFIER, _PLANNER = Agent("specifier"), Agent("planner")
_BRIEF = closed_object({"case": TEXT, "needs": TEXTS, "opening": TEXT})
_PLANNED_STEP = re.compile(r"^ {0,3}\d{1,2}[.)] +(\S.*)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Brief:
    """What the AI user knows, and the assistant does not."""

    task: str
    """As it was given, with the particulars of this person's case."""
    needs: list[str] = field(default_factory=list)
    opening: str = ""


async def write_brief(chat: Chat, *, in_fields: bool) -> None:
    is_embedded = chat.engine.role_models.model_for(_SPECIFIER).is_local
    read = partial(_read_brief, chat.variables["task"])
    rules = ReplyRules(read, pattern=grammars.TASK) if is_embedded or not in_fields else ReplyRules(read, _BRIEF)
    await chat.ask(_SPECIFIER, chat.prompt("specifier"), rules=rules, remember=SPECIFIED_TASK)


def brief_of(chat: Chat) -> Brief:
    """The conversation's brief. One in plain words, or edited by a person, has no needs and no opening."""
    step = next((step for step in chat.tape.played if step.note == SPECIFIED_TASK), None)
    if not step:
        return Brief(chat.variables["task"])
    found = _brief_in(step.reply) if step.reply else {}
    return Brief(step.text, texts_of(found.get("needs")), text_of(found.get("opening")))


async def plan(chat: Chat) -> str:
    rules = ReplyRules(_read_plan, pattern=grammars.PLAN)
    return await chat.ask(_PLANNER, chat.prompt("planner"), rules=rules, remember="plan")


def planned_steps(plan: str) -> list[str]:
    return [step.strip() for step in _PLANNED_STEP.findall(plan)]


def _brief_in(reply: Reply) -> dict[str, Any]:
    return fields_in(reply.text, _BRIEF["properties"], telling=({"case"}, {"opening"}))


def _read_brief(task: str, reply: Reply) -> Reading:
    """Read a brief, keeping the original task in it word for word, so that nothing of it is lost."""
    reading = plain(reply)
    if reading.fault:
        return reading
    found = _brief_in(reply)
    if not found and is_meant_as_json(reading.text):
        return Reading(reading.text, INVALID_OUTPUT)
    case = text_of(found.get("case")) if found else reading.text
    return Reading(case if task.rstrip(".") in case else f"{task}\n\n{case}".strip())


def _read_plan(reply: Reply) -> Reading:
    reading = plain(reply)
    steps = [step.lower() for step in planned_steps(reading.text)]
    return replace(reading, fault=reading.fault or ("repetition" if len(set(steps)) < len(steps) else ""))
