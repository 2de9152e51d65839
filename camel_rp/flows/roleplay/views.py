"""The messages that each side of a role play is sent: the dialogue from its seat, and the notes that go with it."""

from operator import indexOf, itemgetter

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json, Reply
from camel_rp.core.chat import Chat
from camel_rp.core.records import Message
from camel_rp.flows.roleplay import structured, unwritten
from camel_rp.flows.roleplay.base import RolePlayBase

TURNS_LEFT = "turns_left"
_ROLE = itemgetter("role")


class Views:
    def __init__(self, chat: Chat, flow: RolePlayBase, *, has_tools: bool) -> None:
        self._chat, self._flow, self._has_tools = chat, flow, has_tools
        self._kickoff = chat.prompt("kickoff")
        self._lists: dict[str, list[str]] = {}
        self._last: dict[str, tuple[int, list[Json]]] = {}
        """By agent: how many messages had been said at its last request, and that request."""

    def of(self, agent: Agent, said: list[Message], turns_left: int | None) -> list[Json]:
        """`turns_left` is for an AI user that takes stock. Where it can, this only adds to the agent's last request."""
        chat, (seen, known) = self._chat, self._last.get(agent.name, (0, []))
        if not (known and said is chat.messages and seen < len(said) and said[seen].speaker == agent.name):
            seen, known = 0, []
        opening = self._kickoff if known or agent.name == "user" else ""
        messages = chat.view(agent, self._flow.seated(said[seen:]), opening, named=False)
        if known:
            del messages[: indexOf(map(_ROLE, messages), "assistant")]
        if turns_left is not None:
            self._tell_turns_left(messages, said[seen:], turns_left, is_added=bool(known))
        messages = known + messages
        if chat.lookups.looks_up(agent):
            self._remind(agent, messages, said)
        else:
            self._last[agent.name] = len(said), messages
        return messages

    def list_at(self, step: int) -> list[str]:
        """What the AI user found missing when it spoke at that step."""
        reply = self._chat.tape.steps[step - 1].reply if step else None
        return self.list_in(reply) if reply else []

    def list_in(self, reply: Reply) -> list[str]:
        if reply.text not in self._lists:
            self._lists[reply.text] = structured.to_do_in(reply)
        return self._lists[reply.text]

    def _put_off(self, step: int, answer: str) -> list[str]:
        if len(listed := self.list_at(step)) < 2:
            return []
        return unwritten.put_off(listed, self._chat.variables["task"], self._chat.tape.steps[step - 1].text, answer)

    def _remind(self, agent: Agent, messages: list[Json], said: list[Message]) -> None:
        if reminder := self._chat.lookups.reminder(agent, said, has_markers=self._flow.markers):
            for question in (message for message in messages if message["role"] == "user"):
                question["content"] += f"\n\n{reminder}"

    def _tell_turns_left(self, messages: list[Json], said: list[Message], turns_left: int, *, is_added: bool) -> None:
        """After each message that the AI user has answered too, so that a request still extends the one before.

        The note gives the user its last list back, since a small model that draws it up afresh never ends.
        """
        chat = self._chat
        asked = [message.step for message in said if message.role == "user"]
        counts = [chat.tape.steps[step - 1].request.get(TURNS_LEFT) for step in asked] + [turns_left]
        heard = [message for message in messages if message["role"] == "user"]
        is_whole = len(said) == len(chat.messages)
        for message, count, last in zip(heard, counts[is_added:], [0, *asked][is_added:], strict=False):
            if count:
                note = chat.prompt(
                    "turns_left",
                    turns_left=count,
                    is_first=is_whole and not last,
                    is_second=bool(last) and last == chat.messages[0].step,
                    to_do=self.list_at(last),
                    put_off=self._put_off(last, message["content"]),
                    was_asked="?" in message["content"] or "？" in message["content"],
                    has_tools=self._has_tools,
                )
                message["content"] += f"\n\n{note}"
