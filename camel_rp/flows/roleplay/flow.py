"""The role play: an AI user instructs, and an AI assistant solves."""

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.records import Task
from camel_rp.core.transcript import spoken
from camel_rp.flows.roleplay import preparation, task_parts
from camel_rp.flows.roleplay.base import RolePlayBase
from camel_rp.flows.roleplay.manners import MANNER, manner_of
from camel_rp.flows.roleplay.speakers import Speakers
from camel_rp.flows.turns.protocol import strip_markers


class RolePlay(RolePlayBase):
    """Two agents act a task out, one instruction and one solution a turn."""

    async def __call__(self, chat: Chat, task: Task) -> str:
        chat.variables |= {"original_task": task.text, "dialogue_language": self.options["language"]}
        chat.variables |= {"plan": "", "structured": self.options["structured"], "is_one_piece": False}
        chat.variables["grounded"] = chat.engine.grounding.has_documents
        chat.variables |= {"take_stock": self._takes_stock(chat), "manner_names": self._manner(chat, task)}
        chat.variables["manner_in_words"] = chat.prompt(MANNER) if chat.variables["manner_names"] else ""
        self._set_task(chat, chat.variables["task"])
        chat.variables["lacks_material"] = task_parts.lacks_material(task.text)
        if self.options["specify"]:
            self._set_task(chat, await preparation.specify(chat))
        if self.options["plan"]:
            chat.variables["plan"] = await preparation.plan(chat)
        chat.variables["is_one_piece"] = self._is_one_piece(chat, task)
        is_reminded = chat.engine.grounding.remembers and "user" not in self.options["human"]
        speakers = Speakers(chat, self, task, await chat.lookups.said_before() if is_reminded else [])
        if not chat.messages:
            await self._open(chat, task)
        try:
            stop_reason = await self._converse(speakers)
        finally:
            speakers.drop_unanswered()
        if self.options["final_answer"] and speakers.turns:
            await self._conclude(chat)
        return stop_reason

    def _set_task(self, chat: Chat, text: str) -> None:
        # The examples that go with `enumerates` are in English, and a small model answers in their language.
        enumerates = not self.options["language"] and task_parts.enumerates(text)
        chat.variables |= {"task": text, "task_so_far": text, "enumerates": enumerates}

    def _is_one_piece(self, chat: Chat, task: Task) -> bool:
        """Whether the AI user is to ask for all of it at once. What a specifier adds are facts, and no pieces."""
        has_pieces = chat.variables["task"] == task.text and task_parts.has_pieces(task.text)
        is_directed = chat.variables["plan"] or "user" in self.options["human"]
        return chat.variables["take_stock"] and not (has_pieces or is_directed)

    async def _open(self, chat: Chat, task: Task) -> None:
        if self.options["first_message"] == "task":
            await chat.say(Agent("user"), task.text, "user")

    # The prompt has the last word on both, so a stored run, or a user's own prompt, goes on as it was written.

    def _takes_stock(self, chat: Chat) -> bool:
        return self.options["take_stock"] and "take_stock" in _known_to_the_user(chat)

    def _manner(self, chat: Chat, task: Task) -> str:
        if "manner_in_words" not in _known_to_the_user(chat) or "user" in self.options["human"]:
            return ""
        return manner_of(chat, task, chat.engine.role_models.model_for(Agent("user")).seed)

    async def _converse(self, speakers: Speakers) -> str:
        while True:
            if not speakers.awaits_solution:
                if speakers.is_played_out:
                    return "task_done"
                if speakers.turns >= speakers.last_turn:
                    return "max_turns"
                if not await speakers.instruct():
                    return "task_done"
            await speakers.solve()

    async def _conclude(self, chat: Chat) -> None:
        chat.tape.closing_from = chat.tape.next_number
        dialogue = [(message.role, strip_markers(message.content, message.role)) for message in spoken(chat.messages)]
        await chat.ask(Agent("summarizer"), chat.prompt("summarizer", dialogue=dialogue), remember="final_answer")

    def record_fields(self, chat: Chat) -> Json:
        source = "human" if "user" in self.options["human"] else "plan" if Speakers.follows_plan(chat, self) else "user"
        return {
            "instructions_from": source if self.markers else "",
            MANNER: chat.variables["manner_names"],
        } | chat.notes


def _known_to_the_user(chat: Chat) -> set[str]:
    """The embedded model has grammars of its own, and can follow no more than the shortest prompt."""
    is_embedded = chat.engine.role_models.model_for(Agent("user")).is_local
    return set() if is_embedded else chat.engine.prompts.variables("user")
