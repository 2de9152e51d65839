"""The side calls before the dialogue: the task specifier and the planner."""

import re
from dataclasses import replace

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import Form
from camel_rp.core.verdict import Verdict, plain
from camel_rp.flows.roleplay import grammars, phrases

_SPECIFIER, _PLANNER = Agent("specifier"), Agent("planner")
_LABEL = re.compile(r"\A[*#_ ]*(?:more )?(?:specific|specified|concrete) task[*_]*[:：][*_]*\s*", re.IGNORECASE)
_PLANNED_STEP = re.compile(r"^ {0,3}\d{1,2}[.)] +(\S.*)", re.MULTILINE)


async def specify(chat: Chat) -> str:
    form = Form(_judge_task, pattern=grammars.TASK)
    return await chat.ask(_SPECIFIER, chat.prompt("specifier"), form=form, remember="specified_task")


async def plan(chat: Chat) -> str:
    form = Form(_judge_plan, pattern=grammars.PLAN)
    return await chat.ask(_PLANNER, chat.prompt("planner"), form=form, remember="plan")


def planned_steps(plan: str) -> list[str]:
    return [step.strip() for step in _PLANNED_STEP.findall(plan)]


def _judge_task(reply: Reply) -> Verdict:
    verdict = _judge_side_call(reply)
    text = _LABEL.sub("", verdict.text)
    return replace(verdict, text=text, fault=verdict.fault or ("" if text else "empty_reply"))


def _judge_plan(reply: Reply) -> Verdict:
    verdict = _judge_side_call(reply)
    steps = [step.lower() for step in planned_steps(verdict.text)]
    return replace(verdict, fault=verdict.fault or ("repetition" if len(set(steps)) < len(steps) else ""))


def _judge_side_call(reply: Reply) -> Verdict:
    verdict = plain(reply)
    return replace(verdict, fault="refusal") if not verdict.fault and phrases.is_refusal(verdict.text) else verdict
