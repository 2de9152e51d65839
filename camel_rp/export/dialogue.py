"""From a record to the messages that a trainer sees, whatever the format."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

from camel_rp.core.backend import Json
from camel_rp.core.given import IMPORTED
from camel_rp.core.journal import ORIGIN, Step
from camel_rp.core.passages.retrieval import ASIDE, RETRIEVAL
from camel_rp.core.perspective import Perspective
from camel_rp.core.prompts import Prompts
from camel_rp.core.records import BRIEF, Message, Record
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.tool_use.failed_calls import invalid_results, without_mended_calls
from camel_rp.core.transcript import opens_itself
from camel_rp.export.flaws import Reach, has_a_row_a_turn, masked_steps, with_revisions_settled
from camel_rp.export.messages import RowMessage, as_two_sides, telling_its_step, turns_of, verbatim
from camel_rp.export.options import ExportOptions
from camel_rp.export.system_message import SystemMessage
from camel_rp.flows.registry import BUILT_IN
from camel_rp.flows.stored import input_of, without_markers
from camel_rp.flows.traits import ExportStyle
from camel_rp.sources.files import shipped
from camel_rp.store.rows import dumps

_NAMES = ("continue", "handoff", "handed_over", "grounded")


class JoiningPrompts:
    """The words that stand between turns to keep them alternating, as the run had them."""

    def __init__(self, stored: Mapping[str, str]) -> None:
        common = shipped("prompts") / "common"
        self._prompts = Prompts({n: stored.get(n) or (common / f"{n}.txt").read_text("utf-8") for n in _NAMES})
        self._blanks = {variable: "" for name in _NAMES for variable in self._prompts.variables(name)}
        self._fixed = {name: self._prompts.render(name) for name in _NAMES if not self._prompts.variables(name)}

    def render(self, record: Record, name: str, **variables: object) -> str:
        if name in self._fixed:
            return self._fixed[name]
        task = {"task": record.task, "assistant_role": record.assistant_role, "user_role": record.user_role}
        return self._prompts.render(name, **(self._blanks | record.metadata | task | variables))


class Dialogue:
    def __init__(
        self,
        record: Record,
        steps: Sequence[Step],
        options: ExportOptions,
        style: ExportStyle,
        joining: JoiningPrompts,
        system: SystemMessage,
        reach: Reach,
    ) -> None:
        self.speaker = options["speaker"] or next(iter(speakers_of(record)), "")
        self._is_among_others = style.sides == "team" or (style.sides == "either" and bool(options["speaker"]))
        reached = reach.of(record)
        self.is_cut = reached is not record
        record = with_revisions_settled(reached, self.is_own, can_mask=reach.can_mask)
        self.record, self._style = record, style
        self.steps = {step.number: step for step in steps if not step.superseded}
        self._masked = masked_steps(record) if reach.can_mask and record.flaw else set()
        self.tools: list[Json] = record.tools.get(self.speaker, [])
        self._prompt = partial(joining.render, record)
        # An import keeps its own system prompt. An imported role play gets ours, with the task, except in `camel`
        # format.
        is_given = record.flow == IMPORTED and (not record.instructions_from or options["format"] == "camel")
        saw_the_row = record.protocol == BRIEF and self.speaker in record.system_prompts
        self.system = system.of(record, style, self.speaker, is_own=self._is_among_others or is_given or saw_the_row)
        self._shown = self._retrievals() if record.sources else []
        if self._shown and not options["context"]:
            self._shown = []
            for reads, recalls in ((True, True), (True, False), (False, True)):
                if self.system.endswith(advice := self._prompt("grounded", reads=reads, recalls=recalls)):
                    self.system = self.system.removesuffix(advice).rstrip()
        fits = options["format"] != "alpaca" or _is_in_pairs(record.messages)
        self._is_verbatim = is_given and fits and not (options["speaker"] or self._shown)
        if self._is_verbatim:
            self.tools = list({dumps(tool): tool for tools in record.tools.values() for tool in tools}.values())
        self._strips_markers = not (options["keep_markers"] or self._is_verbatim)
        self._keeps_reasoning = options["keep_reasoning"]
        self._needs_steps = self._keeps_reasoning or bool(self._masked) or has_a_row_a_turn(options)
        self.turns = self._answered_turns()
        """They alternate, from the user's to the assistant's, unless imported. Empty if the speaker said nothing."""
        if self._keeps_reasoning or self._masked:
            self._annotate()

    @property
    def closing(self) -> list[RowMessage]:
        """The words with which an imported conversation's user ended the task."""
        last = self.steps[max(self.steps)]
        is_closing = self._is_verbatim and not self.is_cut and last.kind == "say" and not last.role
        return [RowMessage("user", last.text)] if is_closing else []

    def before(self, number: int) -> list[RowMessage]:
        """The transcript up to a step. Where no user opened it, the task does."""
        said = self._said([message for message in self.record.messages if message.step < number])
        task = self.record.specified_task or self.record.task
        shown = [step for step in self._shown if step.number < number]
        own_reply = telling_its_step if self._needs_steps else lambda _: None
        if self._is_among_others:
            is_named = self._style.sides == "team" or len(_voices(self.record) - {self.speaker}) > 1
            view = Perspective(self.speaker, self._prompt, own_reply, named=is_named)
            return turns_of(view.of("", "" if opens_itself(said) else task, said, shown))
        view = Perspective("assistant", self._prompt, own_reply, named=False)
        opening = "" if said and said[0].role == "user" else task
        turns = turns_of(view.of("", opening, as_two_sides(said, self._masked), shown))
        return turns[:-1] if said and said[-1].role == "assistant" else turns

    def is_own(self, message: Message) -> bool:
        return message.role == "assistant" and (message.speaker == self.speaker or not self._is_among_others)

    def words(self, step: Step) -> str:
        return self._unmarked(_parted(step)[1] if self._keeps_reasoning else step.text, "assistant")

    def answer(self, step: Step) -> RowMessage:
        return RowMessage("assistant", self.words(step), reasoning=_parted(step)[0] if self._keeps_reasoning else "")

    def _unmarked(self, text: str, role: str) -> str:
        return without_markers(self.record, text, role) if self._strips_markers else text

    def last_request(self) -> tuple[str, str]:
        """The last answered turn of the user, as an instruction and its input."""
        content = self.turns[-2].content
        given = self.steps[min(self.steps)].request.get(ORIGIN, {}).get("input")
        if given and (content == given or content.endswith(f"\n\n{given}")):
            return content.removesuffix(given).removesuffix("\n\n"), given
        if self._strips_markers and self.record.instructions_from:
            for message in reversed(self.record.messages):
                if message.role == "user" and without_markers(self.record, message.content, "user") == content:
                    given = input_of(message.content)
                    if given and content.endswith(f"\n\n{given}"):
                        return content.removesuffix(f"\n\n{given}"), given
                    break
        return content, ""

    def _retrievals(self) -> list[Step]:
        """The retrievals shown to the row's speaker. A side call's count only if the flow then says its result."""
        own, found = [message for message in self.record.messages if self.is_own(message)], []
        for step in (step for step in self.steps.values() if step.kind == RETRIEVAL):
            answer = next((each for each in own if each.step > step.number and each.speaker == step.agent), None)
            if answer and (ASIDE not in step.request or self.steps[answer.step].kind == "say"):
                found.append(step)
        return found

    def _answered_turns(self) -> list[RowMessage]:
        if self._is_verbatim:
            return verbatim(map(self._worded, self.record.messages) if self._keeps_reasoning else self.record.messages)
        turns = self.before(max((message.step for message in self.record.messages), default=0) + 1)
        own = [index for index, turn in enumerate(turns) if turn.role == "assistant"]
        if own and self._ends_in_a_call() and not turns[own[-1]].calls:
            own.pop()  # That one is filler between a handoff and the next turn, and not the speaker's.
        return turns[: own[-1] + 1 if own else 0]

    def _annotate(self) -> None:
        said = self._said(self.record.messages) if self._keeps_reasoning else []
        unread = [message.step for message in reversed(said) if self.is_own(message)]
        for turn in (turn for turn in self.turns if turn.role == "assistant"):
            thoughts = []
            while unread and unread[-1] <= turn.step:
                thoughts.append(_parted(self.steps[unread.pop()])[0])
            turn.reasoning, turn.is_masked = "\n\n".join(filter(None, thoughts)), turn.step in self._masked

    def _said(self, messages: list[Message]) -> list[Message]:
        if invalid := invalid_results(messages, self.steps):
            messages = without_mended_calls(messages, invalid)
        worded = map(self._worded, messages)
        return [message for message in worded if message.content or message.tool_calls or message.role == "tool"]

    def _worded(self, message: Message) -> Message:
        if message.role == "tool":
            return message
        if self._keeps_reasoning and self.is_own(message):
            content = self.words(self.steps[message.step])
        else:
            content = self._unmarked(message.content, message.role)
        return Message(message.step, message.speaker, message.role, content, message.tool_calls)

    def _ends_in_a_call(self) -> bool:
        return bool(next((m.tool_calls for m in reversed(self.record.messages) if self.is_own(m)), ""))


def needs_every_step(options: ExportOptions) -> bool:
    """Whether the rows need all steps. If not, a dialogue without tools or passages reads only its first."""
    return options["keep_reasoning"] or options["format"] in ("preference", "kto", "camel")


def speakers_of(record: Record) -> list[str]:
    """The speakers whose side an export can take."""
    return list({message.speaker: None for message in record.messages if message.role == "assistant"})


def needs_speaker(record: Record, style: ExportStyle) -> bool:
    """Whether a row that takes no one's side would join several agents into one."""
    if record.flow == IMPORTED or len(speakers_of(record)) < 2:
        return False
    if style.sides == "team" or record.tools:
        return True
    in_a_row = (a.role == b.role == "assistant" and a.speaker != b.speaker for a, b in pairwise(record.messages))
    return record.flow not in BUILT_IN and any(in_a_row)


def _is_in_pairs(said: Sequence[Message]) -> bool:
    return [message.role for message in said] == ["user", "assistant"] * (len(said) // 2)


def _voices(record: Record) -> set[str]:
    return {message.speaker for message in record.messages if message.role != "tool"}


def _parted(step: Step) -> tuple[str, str]:
    """A step's reasoning and its words. An imported message may still have reasoning inside its text."""
    within, words = split_reasoning((step.bought or step).text)
    in_a_field = step.reply.reasoning.strip() if step.reply else ""
    if step.bought or not within:
        return in_a_field or within, step.text
    return "\n\n".join(dict.fromkeys(filter(None, (in_a_field, within)))), words
