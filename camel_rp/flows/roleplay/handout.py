"""How much of the task the assistant of one role play has been shown. `portions` decides, and the journal keeps it."""

import re
from collections.abc import Sequence
from dataclasses import replace

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.records import Message
from camel_rp.flows.roleplay import portions, spending, unwritten
from camel_rp.flows.roleplay.lists import Lists
from camel_rp.flows.roleplay.portions import Portion
from camel_rp.flows.roleplay.stems import telling

_PORTION = "portion"
# "Can you write the second half?" asks for work.
_ABOUT_THE_WORK = re.compile(r"Instruction: (?:Why|What|How|Can you give me an example)\b.*\?\nInput: None\Z")


def assistant_prompt(chat: Chat, held_back: Sequence[str] = ()) -> str:
    return chat.prompt("assistant", task_so_far=portions.without(chat.variables["task"], held_back))


class Handout:
    def __init__(self, chat: Chat, lists: Lists, *, has_tools: bool, has_window: bool) -> None:
        self._chat, self._lists = chat, lists
        # Tools and passages come between an instruction and its answer, and may need all of the task.
        is_plain = chat.variables["take_stock"] and not (has_tools or chat.lookups.looks_up(Agent("assistant")))
        # A piece is shown in the note on its turn, which a window would drop.
        self._is_on = is_plain and not has_window and "task_so_far" in chat.engine.prompts.variables("assistant")

    @property
    def is_divided(self) -> bool:
        """Whether a part of the task was held back from the first answer."""
        return self._is_on and len(self._chat.messages) > 1 and bool(self._held_back(1))

    def to_tell(self, *, is_last: bool) -> Json:
        """Kept with the assistant's call, so that an upgrade that divides tasks anew does not change a stored run."""
        if not self._is_on:
            return {}
        if recorded := self._chat.tape.upcoming:
            return {_PORTION: recorded.request[_PORTION]} if _PORTION in recorded.request else {}
        portion = self._portion_for(len(self._chat.messages) - 1, is_last=is_last)
        asked = self._chat.messages[-1].content
        limit = spending.limit(self._chat.variables["task"], asked)
        portion = Portion(portion.reminder, portion.held_back, limit, self._is_a_question(asked))
        return {_PORTION: list(portion)} if any(portion) else {}

    def briefed(self, assistant: Agent, told: Json) -> Agent:
        """Its system prompt lacks what was held back from its first call, and so never changes."""
        held_back = self._held_back(1) if self.is_divided else _portion_in(told).held_back
        return replace(assistant, instructions=assistant_prompt(self._chat, held_back)) if held_back else assistant

    def remind(self, messages: list[Json], said: list[Message], told: Json, *, is_added: bool) -> None:
        """After each instruction that the assistant has answered too, so that a request extends the one before."""
        if not self._is_on:
            return
        answers = [self._chat.tape.steps[each.step - 1].request for each in said if each.role == "assistant"]
        heard = (message for message in messages if message["role"] == "user")
        for message, then in zip(heard, [*answers, told][is_added:], strict=False):
            words, _, limit, is_question = _portion_in(then)
            if words or limit or is_question:
                note = self._chat.prompt("portion", words=words, limit=limit, is_question=is_question)
                message["content"] += f"\n\n{note}"

    def pieces_left(self) -> list[str]:
        """After the last answer of a divided task. The user may have split the piece that it asked for."""
        said = self._chat.messages
        listed, at_first = self._lists.at(said[-2].step), list(map(telling, self._lists.at(said[0].step)))
        # Behind a piece that has had its turn, a like one is the next piece in other words.
        new = [] if len(said) > 2 and list(map(telling, listed[:1])) == at_first[:1] else listed[1:]
        split_off = [piece for piece in new if telling(piece) not in at_first and _are_akin(piece, listed[0])]
        return [*split_off, *self._still_open(len(said) - 1).values()]

    def _is_a_question(self, instruction: str) -> bool:
        """About a task that was asked for whole. A stored run's prompt has no words for that."""
        chat = self._chat
        if not (chat.variables["is_one_piece"] and len(chat.messages) > 1 and _ABOUT_THE_WORK.match(instruction)):
            return False
        return "is_question" in chat.engine.prompts.variables("portion")

    def _portion_for(self, index: int, *, is_last: bool) -> Portion:
        """For the instruction that has this place in the transcript."""
        task, asked = self._chat.variables["task"], self._chat.messages[index]
        if index == 0 and not is_last and (listed := self._lists.at(asked.step)):
            return portions.first(task, asked.content, listed)
        if self.is_divided and (held_back := list(self._still_open(index - 1))):
            earlier = [self._asked_at(each) for each in self._chat.messages[:index:2]]
            listed = self._lists.at(asked.step)
            open_ones = [each for each in listed if not any(set() < telling(each) <= old for old in earlier)]
            return portions.following(task, held_back, asked.content, open_ones, is_last=is_last)
        return Portion()

    def _asked_at(self, instruction: Message) -> set[str]:
        """Its words, and those of the piece whose turn it was."""
        return telling(" ".join([instruction.content, *self._lists.at(instruction.step)[:1]]))

    def _held_back(self, index: int) -> Sequence[str]:
        """From the answer that has this place. One that a person has put in has no call to tell it."""
        step = self._chat.tape.steps[self._chat.messages[index].step - 1]
        is_known = step.kind == "call" or index == 1
        return (_portion_in(step.request) if is_known else self._portion_for(index - 1, is_last=False)).held_back

    def _still_open(self, index: int) -> dict[str, str]:
        """What was held back from that answer, and is not in it all the same; each with its name on the list."""
        if not (held_back := self._held_back(index)):
            return {}
        asked, answer = self._chat.messages[index - 1 : index + 1]
        listed = portions.as_listed(held_back, self._lists.at(asked.step))
        left = unwritten.not_in(listed.values(), self._chat.variables["task"], asked.content, answer.content)
        return {passage: piece for passage, piece in listed.items() if piece in left}


def _portion_in(told: Json) -> Portion:
    return Portion(*told.get(_PORTION, ()))


def _are_akin(piece: str, other: str) -> bool:
    """As "weeks 1 and 2" and "weeks 3 and 4" are: each has words of its own, and most are shared."""
    words, others = telling(piece), telling(other)
    return bool(words - others and others - words) and 2 * len(words & others) > max(len(words), len(others))
