"""Drawing a turn several times, and having a model or a person pick one."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from camel_rp.core.agent import Agent
from camel_rp.core.backend import CONTEXT_LIMIT, Json, Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.errors import Stop
from camel_rp.core.journal import Step
from camel_rp.core.replies.reading import INVALID_OUTPUT, Reading, json_objects, plain
from camel_rp.core.requests import digest
from camel_rp.flows.roleplay import grammars
from camel_rp.flows.roleplay.options import RolePlayOptions
from camel_rp.flows.roleplay.own_system import dialogue_to_check
from camel_rp.text.strings import storable

CRITIC = Agent("critic")

_CHOICE_FIELD = re.compile(r"(?:^|[{,.])[^\w\n]{0,4}choice\W{1,8}(?:candidate|option)?\W{0,4}(\d{1,2})\b", re.I | re.M)
_LABELLED = re.compile(r"\b(?:choice|answer|best|winner)\W{0,8}(?:is )?(?:candidate|option)?\W{0,4}(\d{1,2})\b", re.I)
_DECLARED = re.compile(r"\b(?:choose|pick|select|prefer)\W{1,4}(?:candidate|option)?\W{0,4}(\d{1,2})\b", re.I)
_LEADING = re.compile(r"\A\W{0,4}(?:candidate|option)?\W{0,4}(\d{1,2})\b", re.I)
_OF_A_MODEL = (_CHOICE_FIELD, _LABELLED, _DECLARED, _LEADING)
# A person leads with the number, and the reason after it may hold other numbers.
_OF_A_PERSON = (_LEADING, _DECLARED, _LABELLED)
_REASON_LABEL = re.compile(r"\A\W{0,4}reason\W{0,3}:\**\s*", re.I)
_CHOICE_LINE = re.compile(r"^[^\w\n]{0,4}choice\b.{0,30}$", re.I | re.M)


async def best_draft(
    chat: Chat, agent: Agent, messages: list[Json], rules: ReplyRules, options: RolePlayOptions
) -> Step:
    candidates = await _draw(chat, agent, messages, rules, options["candidates"])
    if len(candidates) == 1:
        return candidates[0]
    # Critics favour a position, so the order is shuffled; by a hash, so that it is the same on resume and in a fork.
    candidates.sort(key=lambda step: digest(chat.variables["task"], step.number, step.text))
    shown = {"speaker": agent.name, "candidates": [step.text or "<TASK_DONE>" for step in candidates]}
    if options["critic"] == "human":
        by, (index, reason) = "human", await _ask_person(chat, shown, len(candidates))
    else:
        by, index, reason = await _ask_model(chat, agent, shown, len(candidates), options["window"])
    chosen = candidates.pop(index)
    pick = {
        "chosen": chosen.number,
        "rejected": [step.number for step in candidates],
        "reason": reason,
        "by": by,
    }
    await chat.log("pick", CRITIC.name, pick)
    return chosen


def as_numbered(pick: Json, answer: str) -> list[int]:
    """The candidates' steps, in the order in which the critic saw them. Empty if its answer names none."""
    others = pick["rejected"]
    patterns = _OF_A_PERSON if pick["by"] == "human" else _OF_A_MODEL
    choice = 1 if pick["by"] == "fallback" else _choice(answer, len(others) + 1, patterns)
    return [*others[: choice - 1], pick["chosen"], *others[choice - 1 :]] if choice else []


async def _draw(chat: Chat, agent: Agent, messages: list[Json], rules: ReplyRules, count: int) -> list[Step]:
    """The distinct drafts that pass the guards. The first must: a turn that cannot be repaired is not drawn again."""
    drafts = [await chat.draft(agent, messages, rules)]
    if drafts[0].message.tool_calls:
        return drafts
    for _ in range(count - 1):
        try:
            drafts.append(await chat.draft(agent, messages, rules))
        except Stop:
            break
    return list({step.text: step for step in drafts if not step.message.tool_calls}.values())


async def _ask_model(chat: Chat, agent: Agent, shown: Json, count: int, window: int | None) -> tuple[str, int, str]:
    recent = chat.messages[-2 * window - 1 :] if window else chat.messages
    prompt = chat.prompt("critic", dialogue=dialogue_to_check(chat, agent.name, recent), **shown)
    try:
        answer = await chat.ask(CRITIC, prompt, rules=ReplyRules(partial(_read, count), pattern=grammars.choice(count)))
    except Stop as stop:
        cause = "The candidates outgrew its context" if stop.reason == CONTEXT_LIMIT else "It named no candidate"
        return "fallback", 0, f"{cause} ({stop.reason})."
    return "model", (_choice(answer, count) or 1) - 1, _reason(answer)


async def _ask_person(chat: Chat, shown: Json, count: int) -> tuple[int, str]:
    question = chat.prompt("critic_human", last=chat.messages[-1].content if chat.messages else "", **shown)
    answer = await chat.consult(CRITIC.name, question)
    while not (choice := _choice(answer, count, _OF_A_PERSON)):
        answer = await chat.consult(CRITIC.name, f"Type a number from 1 to {count}.\n\n{question}")
    return choice - 1, _LEADING.sub("", answer).lstrip(" .,:-")


def _read(count: int, reply: Reply) -> Reading:
    reading = plain(reply)
    if reading.fault or _choice(reading.text, count):
        return reading
    return replace(reading, fault=INVALID_OUTPUT, detail=f"End with `Choice: N`, where N is from 1 to {count}.")


def _choice(answer: str, count: int, patterns: Sequence[re.Pattern[str]] = _OF_A_MODEL) -> int | None:
    for pattern in patterns:
        if found := pattern.findall(answer):
            return int(found[-1]) if 1 <= int(found[-1]) <= count else None
    return None


def _reason(answer: str) -> str:
    for found in json_objects(answer):
        if found.get("reason") and "choice" in map(str.lower, found):
            return storable(str(found["reason"]))
    return _REASON_LABEL.sub("", _CHOICE_LINE.sub("", answer).strip())
