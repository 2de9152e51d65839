"""The role play: an AI user instructs, and an AI assistant solves."""

from dataclasses import replace
from typing import ClassVar, Self

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.casting import Casting
from camel_rp.core.chat import Chat
from camel_rp.core.records import Task
from camel_rp.core.transcript import spoken
from camel_rp.core.verdict import Verdict
from camel_rp.flows.roleplay import critic, preparation
from camel_rp.flows.roleplay.options import RolePlayOptions
from camel_rp.flows.roleplay.protocol import parse, strip_markers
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

    def cast(self) -> list[Agent]:
        needed = {
            "specifier": self.specify,
            "planner": self.plan,
            "user": "user" not in self.human,
            "assistant": "assistant" not in self.human,
            critic.CRITIC.name: self.critic == "model",
            "summarizer": self.final_answer,
        }
        return [Agent(name) for name, is_needed in needed.items() if is_needed]

    def seats(self) -> list[str]:
        return ["specifier", "planner", "user", "assistant", critic.CRITIC.name, "summarizer"]

    def suited_to(self, casting: Casting) -> Self:
        if self.plan is not None:
            return self
        return self.model_copy(update={"plan": not self.human and casting.model_for(Agent("user")).is_local})

    def completed(self, task: Task) -> Task:
        return replace(
            task, assistant_role=task.assistant_role or self.assistant, user_role=task.user_role or self.user
        )

    def as_said(self, text: str, role: str) -> Verdict:
        parsed = parse(text, role, markers=self.markers)
        return Verdict(parsed.text or text, done=parsed.done)

    def describe(self) -> Json:
        # The roles are part of each task, and so of its id.
        return {name: value for name, value in super().describe().items() if name not in ("assistant", "user")}

    def record_fields(self, chat: Chat) -> Json:
        source = "human" if "user" in self.human else "plan" if Scene.follows_plan(chat, self) else "user"
        return {"instructions_from": source if self.markers else ""} | chat.notes
