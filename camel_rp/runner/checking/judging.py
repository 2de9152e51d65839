"""The side runs in which the judge scores conversations, one for each rubric, and settles answers that are in doubt."""

from collections.abc import Mapping
from dataclasses import replace
from os import fspath
from pathlib import Path
from typing import Annotated, Any, ClassVar

from typing_extensions import TypedDict

from camel_rp.checks.answers.check import AnswerCheck
from camel_rp.checks.judge import NAME, Assessment, Finding, TurnAssessment
from camel_rp.checks.needs import finding_of, needs_of, reply_for
from camel_rp.checks.options import wants_a_judge
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.journal import OUTLINE
from camel_rp.core.records import Record, Task
from camel_rp.core.requests import digest
from camel_rp.core.settings.options import Option, StrPath
from camel_rp.runner.checking.side_run import JUDGE, SideFlow, SideRun, task_about
from camel_rp.sources.files import expanded, names_a_file, read_text, shipped
from camel_rp.text.strings import storable

_MOST_RUBRIC_BYTES = 100_000
_NEEDS, _NEEDS_IN_WORDS = "needs", "Each need on the task's own checklist is met."
_SHOWN = ("dialogue", "places", "system_prompts", "tools", "sources")


class _Rubric(TypedDict):
    own_rubric: Annotated[str, Option("", "The user's, in place of the shipped one.")]


class Judging(SideFlow):
    option_type = _Rubric
    name = NAME
    uses: ClassVar[tuple[str, ...]] = ("judge", "rubric", "material")
    variables = frozenset({"rubric", "material", "needs", *_SHOWN})
    most_turns = 1

    def callers(self) -> list[Agent]:
        return [JUDGE]

    async def __call__(self, chat: Chat, task: Task) -> str:
        # Steps before the OUTLINE stamp are an older release's. Reuse its reply, though the schema has changed.
        chat.take_over()
        if not chat.tape.outlined:
            chat.tape.stamp[OUTLINE] = {}
        if not chat.messages:
            chat.variables |= {name: task.metadata.get(name, {}) for name in _SHOWN}
            chat.variables["material"] = chat.prompt("material")
            await chat.say(JUDGE, (await self._assess(chat, task)).model_dump_json())
        return "task_done"

    async def _assess(self, chat: Chat, task: Task) -> TurnAssessment:
        prompt = chat.prompt("judge", rubric=self.options["own_rubric"] or chat.prompt("rubric"))
        return await chat.ask(JUDGE, prompt, output=TurnAssessment)


class _JudgingNeeds(Judging):
    name = f"{NAME}-{_NEEDS}"
    uses = (_NEEDS, "material")

    async def _assess(self, chat: Chat, task: Task) -> TurnAssessment:
        needs = task.metadata[_NEEDS]
        return finding_of(needs, await chat.ask(JUDGE, chat.prompt(_NEEDS, needs=needs), output=reply_for(len(needs))))


def task_to_judge(rubric: Json, conversation: PlainRecord) -> Task:
    """The judge's task for a conversation, under one of `rubrics_in`. Edited needs make it a new task."""
    task = task_about(conversation)
    if "needs_column" not in rubric:
        return task
    needs = needs_of(conversation.record, rubric["needs_column"])
    return replace(task, metadata=task.metadata | {_NEEDS: needs, "edition": f"{conversation.edition}-{digest(needs)}"})


class _Settling(SideFlow):
    name = f"{NAME}-answer"
    uses = ("answer",)
    variables = frozenset({"dialogue", "accepted"})
    most_turns = 1

    def callers(self) -> list[Agent]:
        return [JUDGE]

    async def __call__(self, chat: Chat, task: Task) -> str:
        prompt = chat.prompt("answer", **{name: task.metadata.get(name, []) for name in self.variables})
        await chat.say(JUDGE, (await chat.ask(JUDGE, prompt, output=Assessment)).model_dump_json())
        return "task_done"


def settling(run_folder: Path, options: Mapping[str, Any], settings: Json) -> SideRun | None:
    is_wanted = options["answer_column"] and wants_a_judge(options)
    return SideRun(run_folder, _Settling(), settings) if is_wanted else None


def task_to_settle(check: AnswerCheck, conversation: PlainRecord) -> Task:
    """The judge's task for an answer in doubt. An edit to the expected answer makes it a new task."""
    accepted = check.accepted(conversation.record)
    edition = f"{conversation.edition}-{digest(accepted)}"
    about = {"edition": edition, "dialogue": conversation.dialogue, "accepted": accepted}
    return Task(conversation.record.task, metadata=about)


def assessment_in(finding: Record) -> Finding | str:
    if not finding.messages:
        return finding.error or finding.stop_reason
    return Finding.model_validate_json(finding.messages[-1].content)


def judgings(run_folder: Path, options: Mapping[str, Any], settings: Json) -> dict[str, SideRun]:
    """The judge's side runs, by the name of the rubric. Empty if the judge is off."""
    if not wants_a_judge(options):
        return {}
    rubrics = dict(map(_rubric_and_name, options["rubric"]))
    if options["needs_column"]:
        rubrics[_NEEDS_IN_WORDS] = _NEEDS
    names, judges = list(rubrics.values()), {}
    for place, (text, name) in enumerate(rubrics.items() or [("", "rubric")], 1):
        flow = (_JudgingNeeds if text == _NEEDS_IN_WORDS else Judging)(own_rubric=text)
        judges[name + f" {place}" * (names.count(name) > 1)] = SideRun(run_folder, flow, settings)
    return judges


def rubrics_in(judge: Json) -> list[Json]:
    """Each rubric's entry in the result of `described`, in the order of the judges."""
    return [judge, *judge.get("others", ())]


def described(judges: Mapping[str, SideRun], of_answers: SideRun | None, needs_column: str) -> Json:
    """The judge's model, rubrics and folders, as stored for the dataset card and for a later --min-score."""
    first, *others = (
        {"rubric": run.job.flow.describe()["own_rubric"] or run.job.prompts.texts["rubric"], "folder": run.folder.name}
        | ({"name": name} if len(judges) > 1 else {})
        | ({"needs_column": needs_column} if isinstance(run.job.flow, _JudgingNeeds) else {})
        for name, run in judges.items()
    )
    model = next(iter(judges.values())).job.models[JUDGE.name].model
    answers = {"answers": of_answers.folder.name} if of_answers else {}
    return {"model": model} | first | ({"others": others} if others else {}) | answers


def _rubric_and_name(given: StrPath) -> tuple[str, str]:
    if names_a_file(given):
        return _read_rubric(given), Path(given).stem
    if len(text := storable(str(given).strip())) > _MOST_RUBRIC_BYTES:
        raise UsageError(f"The rubric has over {_MOST_RUBRIC_BYTES:,} characters. Shorten it.")
    return text, "rubric"


def _read_rubric(given: StrPath) -> str:
    path, ours = expanded(given), {file.stem: file for file in (shipped("prompts") / "rubrics").glob("*.txt")}
    if not path.is_file() and (name := fspath(given).strip().lower()).isidentifier():
        if name == _NEEDS:
            return _NEEDS_IN_WORDS
        if name not in ours:
            known = ", ".join(sorted([*ours, _NEEDS]))
            raise UsageError(f"There is no rubric {name!r}. Name a file, or one of: {known}.")
        path = ours[name]
    if not (rubric := read_text(path, "rubric", _MOST_RUBRIC_BYTES).strip()):
        raise UsageError(f"{given} is empty. Write what makes a conversation good, or leave --rubric out.")
    return rubric
