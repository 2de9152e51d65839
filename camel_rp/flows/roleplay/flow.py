"""The role play: an AI user asks and reacts, and an AI assistant does the work."""

from dataclasses import asdict

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import Stop
from camel_rp.core.journal import ORIGIN, OUTLINE, Step
from camel_rp.core.records import Task
from camel_rp.core.transcript import spoken
from camel_rp.flows import toolset
from camel_rp.flows.roleplay import preparation
from camel_rp.flows.roleplay.base import RolePlayBase
from camel_rp.flows.roleplay.environment import column_as_text
from camel_rp.flows.roleplay.outline import Outline, draw_outline, protocol_of
from camel_rp.flows.roleplay.own_system import OWN_SYSTEM
from camel_rp.flows.roleplay.same_person import meet_again, their_outline
from camel_rp.flows.roleplay.speakers import Speakers
from camel_rp.flows.roleplay.stock import stock_in
from camel_rp.flows.turns.protocol import strip_markers

_USER = Agent("user")


class RolePlay(RolePlayBase):
    """Two agents act a task out, one message and one answer a turn."""

    async def __call__(self, chat: Chat, task: Task) -> str:
        chat.take_over()
        self._set_variables(chat, task)
        outline = self._outline(chat, task)
        await meet_again(chat, task)
        brief = await self._prepare(chat)
        speakers = Speakers(chat, self, task, outline)
        await self._open(chat, task)
        if brief.opening and speakers.user_is_a_model and chat.variables["take_stock"] and not chat.messages:
            await speakers.open_with(brief.opening)
        try:
            stop_reason = await self._converse(chat, speakers)
        finally:
            speakers.drop_unanswered()
        if self.options["final_answer"] and speakers.turns:
            await self._conclude(chat)
        return stop_reason

    async def _converse(self, chat: Chat, speakers: Speakers) -> str:
        while True:
            if is_new_answer := speakers.awaits_answer:
                await speakers.answer()
            if speakers.is_played_out:
                return "task_done"
            is_last, is_judged = speakers.turns >= speakers.last_turn, is_new_answer and self._is_judged(chat)
            if is_last and not is_judged:
                return "max_turns"
            if not speakers.user_is_a_model:
                if await speakers.ask_without_a_model():
                    continue
                return "task_done"
            reply = await (self._reaction(chat, speakers, is_last=is_last) if is_judged else speakers.draft_message())
            if reply and reply.reading and reply.reading.done:
                return "gave_up" if (stock := stock_in(reply.reply)) and stock.to_do else "task_done"
            if is_last or not reply:
                return "max_turns"
            chat.keep(reply, "user")

    async def _reaction(self, chat: Chat, speakers: Speakers, *, is_last: bool) -> Step | None:
        """The AI user's reply to an answer. An answer that it faults is drawn again once, and then stands as flawed."""
        for stands in (self.answers_stand, True):
            try:
                reply = await speakers.draft_message()
            except Stop:
                if is_last:
                    return None  # The conversation is complete, and lacks only the last verdict.
                raise
            if not (stock := stock_in(reply.reply)) or stock.verdict not in self.active_verdicts:
                break
            if stands:
                chat.mark_flawed(stock.verdict)
                break
            chat.send_back(stock.verdict)
            await speakers.answer(is_redrawn=True)
        return reply

    def _is_judged(self, chat: Chat) -> bool:
        """Whether the AI user judges the last answer.

        It does not with a person in a seat, for an older release's answer, or where it presses against a rule, since it
        would fault a right refusal.
        """
        outlined = chat.tape.outlined
        is_todays = outlined is not None and chat.messages[-1].step >= outlined.number
        is_judging = chat.variables["take_stock"] and self.active_verdicts and self.needs_a_user
        return bool(is_todays and is_judging and not (self.options["human"] or chat.variables["presses"]))

    def _set_variables(self, chat: Chat, task: Task) -> None:
        tools = toolset.of_task(task, self.options["tools"])
        # The embedded model has grammars of its own, and can follow no more than the shortest prompt.
        is_small = chat.engine.role_models.model_for(_USER).is_local and bool(self.callers())
        takes_stock = self.options["take_stock"] and not is_small
        is_checked = chat.engine.checked.keys() - {"needs"}
        system = chat.variables.get(OWN_SYSTEM) or self.own_system(task)
        chat.variables |= {
            OWN_SYSTEM: system,
            "has_own_system": bool(system),
            "is_own_assistant": bool(system or self.options["assistant_function"]),
            "presses": bool(system and task.metadata.get("rule")),
            "original_task": task.text,
            "dialogue_language": self.options["language"],
            "structured": self.options["structured"],
            "take_stock": takes_stock,
            "grounded": chat.engine.grounding.has_documents,
            "tool_names": list(Agent("assistant", tools=tools).toolbox) if tools else [],
            "known_facts": column_as_text(task, "facts") if tools or self.has_manners else "",
            "has_known_result": bool(is_checked or (tools and task.metadata.get("expected"))),
            "markers": self.markers,
            "earlier_talks": [],
            "plan": "",
            "needs": [],
        }

    def _outline(self, chat: Chat, task: Task) -> Outline:
        if stored := chat.tape.outlined:
            outline = Outline(**stored.request[OUTLINE])
        else:
            outline = their_outline(task, draw_outline(chat, self, task))
            chat.tape.stamp[OUTLINE] = asdict(outline)
            # A record reads its system prompt from a call, and a person makes none.
            if "assistant" in self.options["human"] and (system := self.own_system(task)):
                chat.tape.stamp[ORIGIN] = {"system_prompts": {"assistant": system}}
        chat.variables |= {OUTLINE: outline, "opening_words": outline.opening_words, "presses": outline.presses}
        chat.variables |= {"labels_answer": outline.labels_answer, "has_known_result": outline.has_known_result}
        chat.variables |= {"manner_names": outline.manner, "lower_case": outline.is_lower_case}
        chat.variables["manner_in_words"] = chat.prompt("manner") if outline.manner else ""
        return outline

    async def _prepare(self, chat: Chat) -> preparation.Brief:
        chat.variables["reply_form"] = chat.prompt("reply_form")
        if chat.engine.grounding.remembers and "user" not in self.options["human"]:
            chat.variables["earlier_talks"] = await chat.lookups.said_before()
        # A user who presses against a rule gets no needs, since they would give the rule away.
        given = chat.variables["needs"] = [] if chat.variables["presses"] else chat.variables[OUTLINE].needs
        chat.variables["brief_form"] = chat.prompt("brief_form")
        have_spoken = {step.agent for step in chat.tape.played if step.kind in ("call", "say")}
        if self.options["specify"] and have_spoken.isdisjoint(("user", "assistant")):
            await preparation.write_brief(chat, in_fields=chat.variables["take_stock"])
        brief = preparation.brief_of(chat)
        chat.variables |= {"task": brief.task, "needs": given or brief.needs}
        if self.options["plan"]:
            chat.variables["plan"] = await preparation.plan(chat)
        return brief

    async def _open(self, chat: Chat, task: Task) -> None:
        if self.options["first_message"] == "task" and not chat.messages:
            await chat.say(_USER, task.text, "user")

    async def _conclude(self, chat: Chat) -> None:
        chat.tape.closing_from = chat.tape.next_number
        dialogue = [(message.role, strip_markers(message.content, message.role)) for message in spoken(chat.messages)]
        await chat.ask(Agent("summarizer"), chat.prompt("summarizer", dialogue=dialogue), remember="final_answer")

    def record_fields(self, chat: Chat) -> Json:
        if not (outline := chat.variables.get(OUTLINE)):
            return {}
        source = "human" if "user" in self.options["human"] else "plan" if Speakers.follows_plan(chat, self) else "user"
        return {
            "instructions_from": source if self.markers else "",
            "protocol": outline.protocol if outline.protocol == protocol_of(chat) else "",
            "needs": outline.needs or chat.variables["needs"],
            "own_system": chat.variables["has_own_system"],
            "moves": outline.moves,
            "evaluated": self.options["evaluation"],
            "manner": outline.manner,
        } | chat.notes
