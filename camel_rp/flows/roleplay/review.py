"""A model reads a turn for sense, which the guards cannot."""

from collections.abc import Sequence

from pydantic import BaseModel

from camel_rp.core.agent import Agent
from camel_rp.core.chat import Chat
from camel_rp.core.errors import Stop
from camel_rp.core.journal import Step
from camel_rp.core.records import Message
from camel_rp.flows.roleplay.own_system import dialogue_to_check

REVIEWER = Agent("reviewer")


class Review(BaseModel):
    reason: str
    ok: bool


async def objection(chat: Chat, earlier: Sequence[Message], draft: Step) -> str:
    """The reviewer's objection to a draft. Empty if it has none, or if it fails to answer."""
    if not draft.text or draft.message.tool_calls or not earlier:
        return ""
    dialogue = dialogue_to_check(chat, draft.agent, [message for message in earlier if message.content])
    prompt = chat.prompt("reviewer", dialogue=dialogue, speaker=draft.agent, message=draft.text)
    try:
        review = await chat.ask(REVIEWER, prompt, output=Review)
    except Stop:
        return ""
    return "" if review.ok else review.reason.strip() or "It did not do what this point of the conversation calls for."
