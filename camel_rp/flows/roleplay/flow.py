"""The role play: an AI user instructs, and an AI assistant solves."""

from typing import ClassVar

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.records import Task
from camel_rp.core.transcript import spoken
from camel_rp.flows.roleplay import preparation
from camel_rp.flows.roleplay.options import RolePlayOptions
from camel_rp.flows.roleplay.protocol import strip_markers
from camel_rp.flows.roleplay.scene import Scene


class RolePlay(RolePlayOptions):
    """Two agents act a task out, one instruction and one solution a turn."""

    prompt_folders: ClassVar[tuple[str, ...]] = ("roleplay",)
    variables: ClassVar[frozenset[str]] = frozenset({"original_task", "plan", "dialogue_language", "structured"})

    async def __call__(self, chat: Chat, task: Task) -> str:
        chat.variables |= {"original_task": task.text, "dialogue_language": self.language}
        chat.variables |= {"plan": "", "structured": self.structured}
        if self.specify:
            chat.variables["task"] = await preparation.specify(chat)
        if self.plan:
            chat.variables["plan"] = await preparation.plan(chat)
        scene = Scene(chat, self)
        try:
            stop_reason = await self._converse(scene)
        finally:
            scene.drop_unanswered()
        if self.final_answer and scene.turns:
            await self._conclude(chat)
        return stop_reason

    async def _converse(self, scene: Scene) -> str:
        while True:
            if not scene.awaits_solution:
                if scene.is_played_out:
                    return "task_done"
                if scene.turns >= self.max_turns:
                    return "max_turns"
                if not await scene.instruct():
                    return "task_done"
            await scene.solve()

    async def _conclude(self, chat: Chat) -> None:
        chat.tape.closing_from = chat.tape.next_number
        dialogue = [(message.role, strip_markers(message.content, message.role)) for message in spoken(chat.messages)]
        await chat.ask(Agent("summarizer"), chat.prompt("summarizer", dialogue=dialogue), remember="final_answer")

    def record_fields(self, chat: Chat) -> Json:
        source = "human" if "user" in self.human else "plan" if Scene.follows_plan(chat, self) else "user"
        return {"instructions_from": source if self.markers else ""} | chat.notes
