"""The role play: an AI user instructs, and an AI assistant solves."""

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.records import Task
from camel_rp.core.transcript import spoken
from camel_rp.flows.roleplay import preparation
from camel_rp.flows.roleplay.base import RolePlayBase
from camel_rp.flows.roleplay.protocol import strip_markers
from camel_rp.flows.roleplay.speakers import Speakers


class RolePlay(RolePlayBase):
    """Two agents act a task out, one instruction and one solution a turn."""

    async def __call__(self, chat: Chat, task: Task) -> str:
        chat.variables |= {"original_task": task.text, "dialogue_language": self.options["language"]}
        chat.variables |= {"plan": "", "structured": self.options["structured"]}
        if self.options["specify"]:
            chat.variables["task"] = await preparation.specify(chat)
        if self.options["plan"]:
            chat.variables["plan"] = await preparation.plan(chat)
        speakers = Speakers(chat, self)
        try:
            stop_reason = await self._converse(speakers)
        finally:
            speakers.drop_unanswered()
        if self.options["final_answer"] and speakers.turns:
            await self._conclude(chat)
        return stop_reason

    async def _converse(self, speakers: Speakers) -> str:
        while True:
            if not speakers.awaits_solution:
                if speakers.is_played_out:
                    return "task_done"
                if speakers.turns >= self.options["max_turns"]:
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
        return {"instructions_from": source if self.markers else ""} | chat.notes
