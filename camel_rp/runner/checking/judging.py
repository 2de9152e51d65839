"""The side runs in which the judge scores conversations, one for each rubric, and settles answers that are in doubt."""

import os
import re
from collections.abc import Mapping
from os import fspath
from pathlib import Path
from typing import Annotated, Any

from typing_extensions import TypedDict

from camel_rp.checks.answers.check import AnswerCheck
from camel_rp.checks.judge import NAME, Assessment, TurnAssessment
from camel_rp.checks.plain import PlainRecord
from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Record, Task
from camel_rp.core.requests import digest
from camel_rp.core.settings.options import Option, StrPath
from camel_rp.runner.checking.side_run import JUDGE, SideFlow, SideRun
from camel_rp.sources.files import expanded, read_text, shipped
from camel_rp.text.strings import storable

_MOST_RUBRIC_BYTES = 100_000
_SENTENCE = re.compile(r"\s|[.!?。！？]\Z")
_PATH = re.compile(r".{0,250}\.(?i:txt|md|text|rst)|\S*[/\\]\S*(?: \S+)?|\S+ \S*[/\\]\S*|\.+")
_SHOWN = ("dialogue", "places", "system_prompts", "tools", "sources")


class _Rubric(TypedDict):
    own_rubric: Annotated[str, Option("", "The user's, in place of the shipped one.")]


class Judging(SideFlow):
    option_type = _Rubric
    name = NAME
    uses = ("judge", "rubric")
    variables = frozenset({"rubric", *_SHOWN})
    most_turns = 1

    def callers(self) -> list[Agent]:
        return [JUDGE]

    async def __call__(self, chat: Chat, task: Task) -> str:
        shown = {name: task.metadata.get(name, {}) for name in _SHOWN}
        prompt = chat.prompt("judge", rubric=self.options["own_rubric"] or chat.prompt("rubric"), **shown)
        # A prompt that does not ask for the turn is a stored run's or the user's own, and keeps its schema.
        output = TurnAssessment if "first_bad_turn" in chat.engine.prompts.texts["judge"] else Assessment
        await chat.say(JUDGE, (await chat.ask(JUDGE, prompt, output=output)).model_dump_json())
        return "task_done"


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
    is_wanted = options["answer_column"] and (options["judge"] or options["judge_model"])
    return SideRun(run_folder, _Settling(), settings) if is_wanted else None


def task_to_settle(check: AnswerCheck, conversation: PlainRecord) -> Task:
    """A corrected cell makes it another task."""
    accepted = check.accepted(conversation.record)
    edition = f"{conversation.edition}-{digest(accepted)}"
    about = {"edition": edition, "dialogue": conversation.dialogue, "accepted": accepted}
    return Task(conversation.record.task, metadata=about)


def assessment_in(finding: Record) -> TurnAssessment | str:
    if not finding.messages:
        return finding.error or finding.stop_reason
    return TurnAssessment.model_validate_json(finding.messages[-1].content)


def judgings(run_folder: Path, options: Mapping[str, Any], settings: Json) -> dict[str, SideRun]:
    """By the name of the rubric. Empty if the judge is off."""
    if not (options["judge"] or options["judge_model"]):
        return {}
    rubrics = dict(map(_rubric_and_name, options["rubric"])) or {"": "rubric"}
    names = list(rubrics.values())
    return {
        name + f" {place + 1}" * (names.count(name) > 1): SideRun(run_folder, Judging(own_rubric=text), settings)
        for place, (text, name) in enumerate(rubrics.items())
    }


def described(judges: Mapping[str, SideRun], of_answers: SideRun | None) -> Json:
    """For the dataset card, and for a later --min-score."""
    first, *others = (
        {"rubric": run.job.flow.describe()["own_rubric"] or run.job.prompts.texts["rubric"], "folder": run.folder.name}
        | ({"name": name} if len(judges) > 1 else {})
        for name, run in judges.items()
    )
    model = next(iter(judges.values())).job.models[JUDGE.name].model
    answers = {"answers": of_answers.folder.name} if of_answers else {}
    return {"model": model} | first | ({"others": others} if others else {}) | answers


def _rubric_and_name(given: StrPath) -> tuple[str, str]:
    """A mistyped path must not pass for a rubric, so text is what reads as a sentence."""
    is_text = isinstance(given, str) and _SENTENCE.search(given.strip()) and not _PATH.fullmatch(given.strip())
    if not is_text or os.path.isfile(given):  # noqa: PTH113 - Path.is_file raises for a name that is too long.
        return _read_rubric(given), Path(given).stem
    if len(text := storable(str(given).strip())) > _MOST_RUBRIC_BYTES:
        raise UsageError(f"The rubric has over {_MOST_RUBRIC_BYTES:,} characters. Shorten it.")
    return text, "rubric"


def _read_rubric(given: StrPath) -> str:
    path, ours = expanded(given), {file.stem: file for file in (shipped("prompts") / "rubrics").glob("*.txt")}
    if not path.is_file() and (name := fspath(given).strip().lower()).isidentifier():
        if name not in ours:
            raise UsageError(f"There is no rubric {name!r}. Name a file, or one of: {', '.join(sorted(ours))}.")
        path = ours[name]
    if not (rubric := read_text(path, "rubric", _MOST_RUBRIC_BYTES).strip()):
        raise UsageError(f"{given} is empty. Write what makes a conversation good, or leave --rubric out.")
    return rubric
