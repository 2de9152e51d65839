"""What makes a stage repeat: a reviewer, a person, and the tests."""

from collections.abc import Sequence
from functools import partial

from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.requests import digest
from camel_rp.flows.company import markdown
from camel_rp.flows.company.documents import Diagnosis, Review
from camel_rp.flows.company.file_replies import syntax_error
from camel_rp.flows.company.markdown import Item
from camel_rp.flows.company.project import Project
from camel_rp.flows.company.stages import Stage
from camel_rp.flows.company.workspace import as_read, read_file
from camel_rp.text.fences import fenced
from camel_rp.tools.execution import Limits, run_tests

PERSON, TESTS = "person", "tests"
_APPROVED, _RUN = "Approved.", "run_tests"
_YES = ("", "y", "yes", "ok", "okay", "approve", "approved")
_OUTCOMES = {
    "passed": "The tests passed.",
    "failed": "The tests failed.",
    "no_tests": "No test ran, which is not a pass.",
    "timeout": "The tests were stopped at the time limit.",
    "flood": "The tests were stopped for printing without end.",
}


async def review(project: Project, stage: Stage, item: Item) -> None:
    reviewer = stage.reviewer
    assert reviewer

    async def make(name: str) -> str:
        documents = project.documents(stage.reads, but=item.path)
        file = markdown.as_message(item.path, project.files[item.path])
        found = await project.ask(
            reviewer, project.chat.prompt("review", reading=documents, file=file, brief=item.brief), Review, name
        )
        if found.approved:
            return _APPROVED
        return "\n".join([f"`{item.path}` needs changes:", *(f"- {change}" for change in found.changes)])

    for _ in range(stage.reviews):
        said = await project.hand_in(reviewer.name, partial(make, project.draft_name(reviewer, item.path)))
        if said == _APPROVED:
            return
        await project.write(stage, item, said)


async def approve(project: Project, stage: Stage, item: Item, *, lists_files: bool) -> None:
    """A person approves the file, edits it in the workspace, or says what is to change."""
    chat, folder = project.chat, project.folder
    place = folder and folder / item.path

    def read(*_: object) -> str | None:
        return read_file(folder, item.path) if folder else as_read(project.files[item.path])

    async def make() -> str:
        current, problem = project.files[item.path], ""
        shown = "" if chat.engine.watcher else markdown.as_message(item.path, current)
        while True:
            question = chat.prompt("approve", file=shown, place=place, problem=problem)
            answer = (await chat.consult(PERSON, question)).strip()
            saved = await chat.step("read_edit", read, item.path, len(chat.messages))
            is_edited = saved not in (None, as_read(current))
            if answer.lower().rstrip(".!") not in _YES:
                if not is_edited:
                    return answer
                problem = f"You have edited {item.path}. To ask for changes instead, undo your edit."
            elif saved is None:
                problem = f"{place} is missing, is a link, or is not UTF-8 text."
            elif not (problem := _fault(item.path, saved, lists_files)):
                return markdown.as_message(item.path, saved) if is_edited else _APPROVED

    while (said := await project.hand_in(PERSON, make, "user")) != _APPROVED and not markdown.file_in(said):
        await project.write(stage, item, said)


def _fault(path: str, content: str, lists_files: bool) -> str:
    try:
        if lists_files:
            markdown.listed_files(content)
    except ValueError as error:
        return f"In {path}, {error}."
    return syntax_error(path, content)


async def test_and_mend(
    project: Project,
    tester: tuple[Stage, Sequence[Item]],
    mender: tuple[Stage, Sequence[Item]],
    limits: Limits | None,
    rounds: int,
) -> None:
    """Run the tests and mend failures. With no `limits` nothing runs, but a fork still replays inherited rounds."""

    async def make() -> str:
        assert limits
        files, tests = project.files, [item.path for item in tester[1]]
        result = await project.chat.step(
            _RUN, lambda *_: run_tests(files, tests, limits), digest(files), len(project.chat.messages)
        )
        return _OUTCOMES[result["outcome"]] + (f"\n\n{fenced(result['output'])}" if result["output"] else "")

    for rounds_left in range(rounds, -1, -1):
        if not limits and not project.has_inherited(TESTS):
            return
        report = await project.hand_in(TESTS, make, "user")
        if report.startswith(_OUTCOMES["passed"]) or not rounds_left:
            return
        if report.startswith(_OUTCOMES["no_tests"]):
            for item in tester[1]:
                await project.write(tester[0], item, report)
        else:
            await _mend(project, *mender, [item.path for item in tester[1]], report)


async def _mend(project: Project, stage: Stage, items: Sequence[Item], tests: list[str], report: str) -> None:
    """The role may rewrite only its own files. If it could rewrite the tests, it could pass without a fix."""
    paths = [item.path for item in items]

    async def diagnose(name: str) -> str:
        prompt = project.chat.prompt(
            "diagnose", reading=project.documents([*paths, *tests]), report=report, paths=paths
        )
        found = await project.ask(stage.role, prompt, Diagnosis, name)
        return f"The cause: {found.cause}\n\nTo change: {', '.join(f'`{path}`' for path in found.files)}"

    if len(items) > 1:
        said = await project.hand_in(stage.role.name, partial(diagnose, project.draft_name(stage.role, "diagnosis")))
        items = [item for item in items if f"`{item.path}`" in said.rpartition("\n")[2]] or items
        report += f"\n\n{said}"
    for item in items:
        await project.write(stage, item, report, also=tests)


def outcome_of_tests(chat: Chat) -> str:
    """The outcome of the last run of the tests, or `not_run` if a file has changed since."""
    runs = [step for step in chat.tape.played if step.kind == "step" and step.agent == _RUN]
    if not runs or any(m.step > runs[-1].number and markdown.file_in(m.content) for m in chat.messages):
        return "not_run"
    result: Json = runs[-1].result
    return "passed" if result["outcome"] == "passed" else "failed"
