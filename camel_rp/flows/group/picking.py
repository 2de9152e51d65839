"""Who speaks next. Each way of picking reads only the transcript."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.errors import Stop
from camel_rp.core.replies.reading import INVALID_OUTPUT, Reading, plain
from camel_rp.core.transcript import Transcript, last_round
from camel_rp.flows.group.team import SELECTOR, Team

Pick = str | Callable[[Transcript], Any]
_REGEX_SIGN = re.compile(r"[\\.+*?()|\[\]{}^$]")


async def next_speaker(chat: Chat, team: Team, said: Transcript, pick: Pick, repeat_speaker: bool) -> str:
    """Choose who speaks next, and log the choice and its cause in the trace."""
    speaker, by = await _choose(chat, team, said, pick, repeat_speaker)
    await chat.log("route", speaker, {"by": by})
    return speaker


async def _choose(chat: Chat, team: Team, said: Transcript, pick: Pick, repeat_speaker: bool) -> tuple[str, str]:
    if (calling := last_round(said)) and calling.handoff:
        return calling.handoff, "handoff"
    speakers = [message.speaker for message in said if message.role != "tool"]
    if not isinstance(pick, str):
        chosen = pick(said)
        return (chosen.name if isinstance(chosen, Agent) else str(chosen)), "function"
    if pick == "handoff":
        # After a person has answered, the agent that asked goes on.
        holder = next((name for name in reversed(speakers) if name in team.models), None)
        return (holder, "keeps the turn") if holder else (next(iter(team.models)), "first")
    last = next((name for name in reversed(speakers) if name in team.order), None)
    following = team.order[(team.order.index(last) + 1) % len(team.order)] if last else team.order[0]
    if pick == "round_robin":
        return following, "round_robin"
    candidates = [name for name in team.order if repeat_speaker or name != last] or team.order
    if len(candidates) == 1:
        return candidates[0], "only candidate"
    try:
        return await _ask_selector(chat, team, said, candidates), "selector"
    except Stop:
        return following, "fallback"


async def _ask_selector(chat: Chat, team: Team, said: Transcript, candidates: list[str]) -> str:
    dialogue = [(message.speaker, message.content) for message in said if message.role != "tool" and message.content]
    prompt = chat.prompt("selector", members=team.descriptions.items(), dialogue=dialogue, candidates=candidates)
    pattern = "|".join(_REGEX_SIGN.sub(r"\\\g<0>", name) for name in candidates)
    return await chat.ask(SELECTOR, prompt, rules=ReplyRules(partial(_read, team.order, candidates), pattern=pattern))


def _read(names: list[str], candidates: list[str], reply: Reply) -> Reading:
    reading = plain(reply)
    if reading.fault:
        return reading
    # An answer that reasons first names several, and ends with its choice.
    for text in (reading.text, reading.text.splitlines()[-1]):
        if len(named := _mentioned(text, names)) == 1 and named[0] in candidates:
            return Reading(named[0])
    return replace(reading, fault=INVALID_OUTPUT, detail=f"Give exactly one of these names: {', '.join(candidates)}.")


def _mentioned(text: str, names: list[str]) -> list[str]:
    if text in names:
        return [text]
    found = []
    # The longest first, so that "senior writer" does not also name "writer".
    for name in sorted(names, key=len, reverse=True):
        spelt = r"[\s_-]+".join(map(re.escape, re.split(r"[\s_-]+", name)))
        text, count = re.subn(rf"(?<![A-Za-z0-9]){spelt}(?![A-Za-z0-9])", "\0", text, flags=re.IGNORECASE)
        if count:
            found.append(name)
    return found
