"""The messages that each side of a role play is sent: the dialogue from its seat, and the notes that go with it."""

from itertools import islice
from operator import indexOf, itemgetter

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.records import Message
from camel_rp.flows.roleplay import unwritten
from camel_rp.flows.roleplay.base import RolePlayBase
from camel_rp.flows.roleplay.handout import Handout
from camel_rp.flows.roleplay.lists import Lists

_TURNS_LEFT, _PUT_OFF, _LEFT_OUT = "turns_left", "put_off", "left_out"
_ROLE = itemgetter("role")
_ONE_TURN = 2


class Views:
    def __init__(self, chat: Chat, flow: RolePlayBase, *, has_tools: bool) -> None:
        self._chat, self._flow, self._has_tools = chat, flow, has_tools
        self._kickoff = chat.prompt("kickoff")
        self.lists = Lists(chat.tape)
        self.handout = Handout(chat, self.lists, has_tools=has_tools, has_window=bool(flow.options["window"]))
        self._last: dict[str, tuple[int, list[Json]]] = {}
        """By agent: how many messages had been said at its last request, and that request."""

    def of(self, agent: Agent, said: list[Message], told: Json) -> list[Json]:
        """`told` is from a `to_tell`, if it has one. Where it can, this only adds to its last request."""
        chat, (seen, known) = self._chat, self._last.get(agent.name, (0, []))
        if not (known and said is chat.messages and seen < len(said) and said[seen].speaker == agent.name):
            seen, known = 0, []
        opening = self._kickoff if known or agent.name == "user" else ""
        messages = chat.view(agent, self._flow.seated(said[seen:]), opening, named=False)
        if known:
            del messages[: indexOf(map(_ROLE, messages), "assistant")]
        if _TURNS_LEFT in told:
            self._tell_turns_left(messages, said[seen:], told, is_added=bool(known))
        elif agent.name == "assistant":
            self.handout.remind(messages, said[seen:], told, is_added=bool(known))
        messages = known + messages
        if chat.lookups.looks_up(agent):
            self._remind(agent, messages, said)
        else:
            self._last[agent.name] = len(said), messages
        return messages

    def to_tell(self, turns_left: int, last_asked: int) -> Json:
        """Kept with the call, which so stays the same after a raised limit, or an upgrade that reads lists anew."""
        recorded = upcoming.request if (upcoming := self._chat.tape.upcoming) else {}
        told: Json = {_TURNS_LEFT: recorded.get(_TURNS_LEFT, turns_left)}
        if _PUT_OFF in recorded:
            told[_PUT_OFF] = recorded[_PUT_OFF]
        elif self.handout.is_divided:
            told[_PUT_OFF] = self.handout.pieces_left()
        elif len(listed := self.lists.at(last_asked)) > 1:
            instruction, answer = self._chat.tape.steps[last_asked - 1].text, self._chat.messages[-1].content
            told[_PUT_OFF] = unwritten.put_off(listed, self._chat.variables["task"], instruction, answer)
        if left_out := recorded.get(_LEFT_OUT) if recorded else self._left_out():
            told[_LEFT_OUT] = left_out
        return told

    def _left_out(self) -> str:
        """Of a task that was asked for whole, by the first answer."""
        said, variables = self._chat.messages, self._chat.variables
        if len(said) != _ONE_TURN or not self._flow.markers or not variables["is_one_piece"]:
            return ""
        return unwritten.left_out(variables["original_task"], said[0].content, said[1].content)

    def _has_skipped(self, pieces: int, step: int) -> bool:
        """Whether there had been fewer turns than pieces by that step."""
        turns = (message for message in self._chat.messages if message.role == "user" and message.step <= step)
        return len(list(islice(turns, pieces))) < pieces

    def _remind(self, agent: Agent, messages: list[Json], said: list[Message]) -> None:
        if reminder := self._chat.lookups.reminder(agent, said, has_markers=self._flow.markers):
            for question in (message for message in messages if message["role"] == "user"):
                question["content"] += f"\n\n{reminder}"

    def _tell_turns_left(self, messages: list[Json], said: list[Message], told: Json, *, is_added: bool) -> None:
        """After each message that the AI user has answered too, so that a request still extends the one before.

        The note gives the user its last list back, since a small model that draws it up afresh never ends.
        """
        chat = self._chat
        asked = [message.step for message in said if message.role == "user"]
        each_told = [chat.tape.steps[step - 1].request for step in asked] + [told]
        heard = [message for message in messages if message["role"] == "user"]
        sees_the_start = len(said) == len(chat.messages)
        first_list = self.lists.at(chat.messages[0].step) if chat.messages else []
        for message, then, last in zip(heard, each_told[is_added:], [0, *asked][is_added:], strict=False):
            if count := then.get(_TURNS_LEFT):
                note = chat.prompt(
                    "turns_left",
                    turns_left=count,
                    is_first=sees_the_start and not last,
                    is_second=bool(last) and last == chat.messages[0].step,
                    is_third=len(chat.messages) > _ONE_TURN and last == chat.messages[_ONE_TURN].step,
                    first_list=first_list if last else [],
                    has_code=bool(last) and "```" in chat.messages[1].content,
                    has_skipped=self._has_skipped(len(first_list), last),
                    is_divided=bool(last) and self.handout.is_divided,
                    to_do=self.lists.at(last),
                    put_off=then.get(_PUT_OFF, []) if last else [],
                    left_out=then.get(_LEFT_OUT, ""),
                    was_asked="?" in message["content"] or "？" in message["content"],
                    has_tools=self._has_tools,
                )
                message["content"] += f"\n\n{note}"
