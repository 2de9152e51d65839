"""The tasks and simulated users of an earlier run, as the tasks of another."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.given import IMPORTED
from camel_rp.core.journal import CLOSING, OUTLINE, Step
from camel_rp.core.records import Continuation, Rerun
from camel_rp.core.requests import digest
from camel_rp.flows.base import Flow
from camel_rp.flows.registry import BUILT_IN, built_in
from camel_rp.sources.system_prompt import SystemPrompt
from camel_rp.store.reader import RunReader


class EarlierRun:
    def __init__(self, folder: Path, out: Path | None) -> None:
        if out and out.resolve() == folder.resolve():
            raise UsageError(f"The new conversations need a folder of their own. Choose another --out than {out}.")
        self._folder = folder
        rows = defaultdict[str, list[str]](list)
        with RunReader(folder) as run:
            flow, options, first = run.setup().flow, run.setup().options, next(run.tasks(), None)
            for conversation, row, _ in sorted(run.states(), key=lambda state: run.seq(state[0])):
                rows[row].append(conversation)
        if not first:
            raise UsageError(f"{folder} has no conversation. Finish it first, or name a task file.")
        if isinstance(first, Continuation):
            raise UsageError(f"{folder} extends another run. Name that one as the tasks, and give --extend again.")
        if flow != IMPORTED and not (flow in BUILT_IN and "evaluation" in built_in(flow).option_type.__annotations__):
            raise UsageError(f"{folder} holds no role play, so it has no user to meet again. Name a task file.")
        self.flow = "" if flow == IMPORTED else flow
        self._rows = {row: _samples(row, conversations) for row, conversations in rows.items()}
        self._samples = max(map(len, self._rows.values()))
        self._system = {name: SystemPrompt(options[name]) for name in ("system", "system_column") if options.get(name)}

    def under(self, given: Json) -> Json:
        """The given options, with this run's samples and system prompt where they name none."""
        names_a_prompt = "system" in given or "system_column" in given
        return {"samples": self._samples} | ({} if names_a_prompt else self._system) | given

    def tasks(self, flow: Flow) -> Iterator[Rerun]:
        if self.flow not in ("", flow.name):
            raise UsageError(f"The people of {self._folder} are those of --flow {self.flow}. Give that, or no --flow.")
        with RunReader(self._folder) as run:
            for row, conversations in self._rows.items():
                task, people = run.task(conversations[0]), [_person(run.steps(each)) for each in conversations]
                first_row = task.row if isinstance(task, Rerun) else row
                yield Rerun(task.text, task.assistant_role, task.user_role, task.metadata, first_row, people)


def _samples(row: str, conversations: list[str]) -> list[str]:
    """The first attempt of each of a row's samples, in order. An imported conversation has no sample number."""
    numbered = (digest(row, number) for number in range(1, len(conversations) + 1))
    return [conversation for conversation in numbered if conversation in conversations] or conversations[:1]


def _person(steps: list[Step]) -> Json:
    """The simulated user's outline, notes and opening message, as far as the conversation got."""
    live = [step for step in steps if not (step.superseded or CLOSING in step.request)]
    return {
        "outline": next((step.request[OUTLINE] for step in live if OUTLINE in step.request), None),
        "notes": [
            (step.agent, step.note, step.text, step.reply.text if step.reply else "") for step in live if step.note
        ],
        "opening": next((step.text for step in live if step.role == "user"), ""),
    }
