"""The side calls before the dialogue: the task specifier and the planner."""

import re
from dataclasses import replace

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.reading import Reading, plain
from camel_rp.flows import phrases
from camel_rp.flows.roleplay import grammars

_SPECIFIER, _PLANNER = Agent("specifier"), Agent("planner")
_LABEL = re.compile(r"\A[*#_ ]*(?:more )?(?:specific|specified|concrete) task[*_]*[:：][*_]*\s*", re.IGNORECASE)
_PLANNED_STEP = re.compile(r"^ {0,3}\d{1,2}[.)] +(\S.*)", re.MULTILINE)


async def specify(chat: Chat) -> str:
    rules = ReplyRules(_read_task, pattern=grammars.TASK)
    return await chat.ask(_SPECIFIER, chat.prompt("specifier"), rules=rules, remember="specified_task")


async def plan(chat: Chat) -> str:
    rules = ReplyRules(_read_plan, pattern=grammars.PLAN)
    return await chat.ask(_PLANNER, chat.prompt("planner"), rules=rules, remember="plan")


def planned_steps(plan: str) -> list[str]:
    return [step.strip() for step in _PLANNED_STEP.findall(plan)]


def _read_task(reply: Reply) -> Reading:
    reading = _read_side_call(reply)
    text = _LABEL.sub("", reading.text)
    return replace(reading, text=text, fault=reading.fault or ("" if text else "empty_reply"))


def _read_plan(reply: Reply) -> Reading:
    reading = _read_side_call(reply)
    steps = [step.lower() for step in planned_steps(reading.text)]
    return replace(reading, fault=reading.fault or ("repetition" if len(set(steps)) < len(steps) else ""))


def _read_side_call(reply: Reply) -> Reading:
    reading = plain(reply)
    return replace(reading, fault="refusal") if not reading.fault and phrases.is_refusal(reading.text) else reading
