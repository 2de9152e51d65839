"""The side run in which the judge scores conversations."""

from typing import Annotated, Any

from typing_extensions import TypedDict

from camel_rp.checks.judge import NAME, Assessment, Output, judge
from camel_rp.core.agent import Agent
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.options import Option, StrPath
from camel_rp.core.records import Record, Task
from camel_rp.curate.side_run import JUDGE, SideFlow, examined
from camel_rp.sources.files import expanded, read_text
from camel_rp.store.marks import Mark

NOT_JUDGED = Mark(NAME, False, None, "unscored: not judged yet")
_MOST_RUBRIC_BYTES = 100_000


class _Rubric(TypedDict):
    own_rubric: Annotated[str, Option("", "The user's, in place of the shipped one.")]


class Judging(SideFlow):
    option_type = _Rubric
    name = NAME
    uses = ("judge", "rubric")
    most_turns = 1

    def callers(self) -> list[Agent]:
        return [JUDGE]

    async def __call__(self, chat: Chat, task: Task) -> str:
        async def ask(prompt: str, output: type[Output], /, **variables: Any) -> Output:
            return await chat.ask(JUDGE, chat.prompt(prompt, **variables), output=output)

        mark = await judge(ask, self.options["own_rubric"] or chat.prompt("rubric"))(examined(task))
        assert mark and mark.score
        await chat.say(JUDGE, Assessment(reason=mark.reason, score=mark.score).model_dump_json())
        return "task_done"


def mark_in(finding: Record) -> Mark:
    if not finding.messages:
        return Mark(NAME, False, None, f"unscored: {finding.error or finding.stop_reason}")
    assessment = Assessment.model_validate_json(finding.messages[-1].content)
    return Mark(NAME, False, assessment.score, assessment.reason)


def read_rubric(path: StrPath) -> str:
    if not (rubric := read_text(expanded(path), "rubric", _MOST_RUBRIC_BYTES).strip()):
        raise UsageError(f"{path} is empty. Write what makes a conversation good, or leave --rubric out.")
    return rubric
