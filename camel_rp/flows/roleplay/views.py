"""The messages that each side of a role play is sent."""

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.records import Message
from camel_rp.flows.roleplay.base import RolePlayBase
from camel_rp.flows.roleplay.outline import Outline, moves_in
from camel_rp.flows.roleplay.stock import FINE, Stock, stock_in
from camel_rp.flows.turns.protocol import strip_markers


class Views:
    """In the paper's protocol, both sides see the transcript as it is, unless the system prompt is the user's own.

    Otherwise the assistant sees the plain words, as an exported row holds them. The AI user sees its own replies in
    JSON, and a note after each answer. A note stays, so that each request extends the one before.
    """

    def __init__(self, chat: Chat, flow: RolePlayBase, outline: Outline) -> None:
        self._chat, self._flow, self._outline = chat, flow, outline
        self._takes_stock = chat.variables["take_stock"]
        self._kickoff = chat.prompt("kickoff")
        self._plain: dict[int, Message] = {}
        self._for_the_user: dict[int, Message] = {}
        self._moves = {move.name: move.words for move in moves_in(chat.prompt("moves"))} if outline.moves else {}

    def of(self, agent: Agent, said: list[Message]) -> list[Json]:
        said = self._flow.seated(said)
        is_own = agent.name == "assistant" and self._chat.variables["is_own_assistant"]
        if self._takes_stock or is_own:
            said = list(map(self._to_the_user if agent.name == "user" else self._in_plain_words, said))
        opening = self._kickoff if agent.name == "user" else ""
        return self._chat.view(agent, said, opening, named=False, explains_passages=not is_own)

    def _in_plain_words(self, message: Message) -> Message:
        is_the_task = message.role == "user" and message.content == self._chat.variables["original_task"]
        if not self._flow.markers or message.role == "tool" or is_the_task:
            return message
        if message.step not in self._plain:
            words = strip_markers(message.content, message.role)
            self._chat.packer.know_part(self._chat.tape.steps[message.step - 1], words)
            self._plain[message.step] = message.worded(words)
        return self._plain[message.step]

    def _to_the_user(self, message: Message) -> Message:
        if message.step not in self._for_the_user:
            seen = self._in_plain_words(message)
            if message.role == "user":
                seen = seen.worded(self._as_its_reply(seen))
            elif message.ends_turn and (note := self._note_after(message)):
                seen = seen.worded(f"{seen.content}\n\n{note}")
            self._for_the_user[message.step] = seen
        return self._for_the_user[message.step]

    def _as_its_reply(self, message: Message) -> str:
        stock = stock_in(self._chat.tape.steps[message.step - 1].bought) or Stock(FINE, [], "")
        return Stock(stock.verdict, stock.to_do, message.content).as_json()

    def _note_after(self, answer: Message) -> str:
        outline = self._outline
        turns = sum(message.role == "user" and message.step < answer.step for message in self._chat.messages)
        if turns < outline.turns_before:
            return ""
        if (place := outline.place_after(turns)) is None:
            return self._chat.prompt("next_message", move="", words=0, is_last=True)
        is_last = outline.ends and place == len(outline.moves) - 1
        name, words = outline.moves[place], outline.words[place]
        return self._chat.prompt("next_message", move=self._moves.get(name, name), words=words, is_last=is_last)
