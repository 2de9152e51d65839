"""Who may see a system prompt that was given with `--system` or `--system-column`."""

from collections.abc import Sequence

from camel_rp.core.agent import Agent
from camel_rp.core.chat import Chat
from camel_rp.core.records import Message

OWN_SYSTEM = "own system"
"""The variable that has its text. No template can spell the name, so the AI user's cannot quote it."""


def dialogue_to_check(chat: Chat, speaker: str, said: Sequence[Message]) -> list[tuple[str, str]]:
    """What the critic or the reviewer is shown: only what the speaker saw, since an objection goes back to it."""
    dialogue = chat.lookups.dialogue_of(Agent(speaker), said)
    system = chat.variables[OWN_SYSTEM] if speaker == "assistant" else ""
    return [("the assistant's system prompt", system), *dialogue] if system else dialogue
