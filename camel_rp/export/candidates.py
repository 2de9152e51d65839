"""The conversations of one run as an export sees them: each is a dialogue, or has a reason to be left out."""

from collections.abc import Sequence

from camel_rp.core.journal import Step
from camel_rp.core.marks import FLAWED, rejecting
from camel_rp.core.records import Record
from camel_rp.export.dialogue import Dialogue, JoiningPrompts, needs_speaker, speakers_of
from camel_rp.export.flaws import Reach
from camel_rp.export.formats import WORDS_ONLY
from camel_rp.export.options import ExportOptions
from camel_rp.export.system_message import SystemMessage
from camel_rp.flows.registry import BUILT_IN
from camel_rp.flows.stored import export_style
from camel_rp.flows.traits import ExportStyle
from camel_rp.store import samples
from camel_rp.store.reader import RunReader, Setup

NEEDS_SPEAKER = "needs_speaker"


class Candidates:
    def __init__(self, reader: RunReader, setup: Setup, options: ExportOptions, system: SystemMessage) -> None:
        self._reader, self._options, self._system = reader, options, system
        self._flow = setup.flow
        self._joining = JoiningPrompts(setup.prompts)
        self._own_style = ExportStyle(**reader.meta("export_style") or {})
        self.reach = Reach(reader, options)
        self._best = self._best_of_each_task() if options["best_of_samples"] else None

    def admit(self, record: Record, steps: Sequence[Step]) -> Dialogue | str:
        """Its dialogue, or why it is left out."""
        found = self._exportable(record, steps)
        is_outranked = self._best is not None and record.id not in self._best
        return "not_best" if is_outranked and isinstance(found, Dialogue) else found

    def as_a_failure(self, record: Record, steps: Sequence[Step]) -> Dialogue | None:
        """Its dialogue, if nothing but its marks keeps it out."""
        found = self._exportable(record.model_copy(update={"marks": []}), steps)
        return found if isinstance(found, Dialogue) else None

    def read(self, conversation: str) -> Dialogue:
        """The dialogue of a conversation, even if it is left out."""
        return self._dialogue(*samples.trace(self._reader, conversation))

    def _best_of_each_task(self) -> set[str]:
        best = set()
        for *ahead, last in samples.ranked(self._reader):
            traces = (samples.trace(self._reader, name) for name in ahead if not self._reader.rejections(name))
            found = (self._exportable(*trace) for trace in traces)
            best.add(next((each.record.id for each in found if isinstance(each, Dialogue)), last))
        return best

    def _exportable(self, record: Record, steps: Sequence[Step]) -> Dialogue | str:
        if reason := self._objection(record):
            return reason
        speaker = self._options["speaker"]
        if not speaker and needs_speaker(record, self._style(record)):
            return NEEDS_SPEAKER
        if speaker and speaker not in speakers_of(record):
            return "other_speakers"
        if not (dialogue := self._dialogue(record, steps)).turns:
            return FLAWED if dialogue.is_cut else "no_answer"
        if self._options["format"] in WORDS_ONLY and any(turn.calls for turn in dialogue.turns):
            return "tool_calls"
        return dialogue

    def _objection(self, record: Record) -> str:
        if record.is_replay and not self._options["include_forks"]:
            return "fork"
        if record.stop_reason == "error" or not (record.completed or self._options["include_stopped"]):
            return record.stop_reason
        if record.is_all_flawed and not self.reach.of(record).messages:
            return FLAWED
        reasons = [name for name in rejecting(record.marks) if name != FLAWED]
        return f"curated: {reasons[0]}" if reasons else ""

    def _dialogue(self, record: Record, steps: Sequence[Step]) -> Dialogue:
        return Dialogue(record, steps, self._options, self._style(record), self._joining, self._system, self.reach)

    def _style(self, record: Record) -> ExportStyle:
        is_own_flow = record.flow == self._flow and record.flow not in BUILT_IN
        return self._own_style if is_own_flow else export_style(record)
