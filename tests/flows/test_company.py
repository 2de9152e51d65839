import json
import random
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import BaseModel

import camel_rp as rp
from tests.support import company
from tests.support.company import (
    BUGGY,
    MENDED,
    ROLES,
    asked,
    build,
    fenced,
    files_in,
    flags,
    options,
    said_by,
    script,
    task_list,
    workspace,
)
from tests.support.runs import lines, spawn, task_file

DOCUMENTS = ["docs/prd.md", "docs/design.md", "docs/tasks.md", "requirements.txt"]


def shown(request):
    return [line[7:-1] for line in asked(request).splitlines() if line.startswith("File: `")]


def write_one(endpoint, path, tasks):
    flow = rp.Company(stages=[rp.Stage(rp.Agent("writer"), reads=["idea"], writes=path)])
    return list(rp.generate(flow, tasks, out="run", base_url=endpoint.url, model="m", progress=False).records())


def test_a_planted_bug_fails_is_mended_and_passes(scripted):
    record = build(scripted(script()), execute=True)
    failure, success = said_by(record, "tests")
    assert failure.startswith("The tests failed.") and "AssertionError" in failure
    assert success.startswith("The tests passed.")
    assert (record.stop_reason, record.tests, lines()[0]["tests"]) == ("task_done", "passed", "passed")
    files = files_in(workspace(record))
    assert sorted(files) == sorted([*DOCUMENTS, *company.SOURCES, "tests/test_project.py"])
    assert (files["calc.py"], files["requirements.txt"]) == (f"{MENDED}\n", "rich\n")
    assert "- P0: It adds\n- P1: It has a name" in files["docs/prd.md"]
    assert "```mermaid\nclassDiagram\nclass Calc\n```" in files["docs/design.md"]


def test_each_role_sees_only_what_it_watches(scripted):
    build(endpoint := scripted(script()))
    seen = {role: [shown(request) for request in endpoint.sent_to(role)] for role in ROLES}
    design = "docs/design.md"
    assert seen == {
        "product_manager": [[]],
        "architect": [["docs/prd.md"]],
        "project_manager": [[design]],
        "engineer": [[design], [design, "calc.py"], [design]],
        "reviewer": [[design, "calc.py"], [design, "main.py"], [design, "about.py"]],
        "qa": [["docs/prd.md", "calc.py", "main.py", "about.py"]],
    }
    assert [request["model"] for request in endpoint.requests if "An adder" in str(request)] == ["product_manager"]


def test_each_role_has_its_own_settings(scripted):
    endpoint = scripted(script())
    roles = options(endpoint)["roles"] | {"engineer": {"model": "engineer", "max_tokens": 4321, "timeout": 5}}
    record = build(endpoint, roles=roles)
    assert {request["model"] for request in endpoint.requests if 4321 in request.values()} == {"engineer"}
    assert record.models == {role: role for role in ROLES}


def test_a_wrong_document_is_asked_for_again(scripted):
    designs = iter([company.DESIGN | {"class_diagram": ""}, company.DESIGN])
    record = build(endpoint := scripted(script(architect=lambda _: json.dumps(next(designs)))))
    assert (record.stop_reason, record.repairs) == ("task_done", {"invalid_output": 1})
    assert "class_diagram: " in asked(endpoint.sent_to("architect")[1])


@pytest.mark.parametrize(
    "path",
    ["../x", "{here}/x", "a/../../x", "..\\x", "C:x", "~/x", ".git/config", "a\0b", "", "NUL", "docs", "𠀀" * 70],
)
def test_a_bad_path_is_refused(scripted, path):
    record = build(endpoint := scripted(script(project_manager=task_list(path.format(here=Path.cwd())))))
    assert (record.stop_reason, record.completed, record.tests) == ("invalid_output", False, "not_run")
    assert len(endpoint.sent_to("project_manager")) == 3
    assert sorted(files_in(Path("run/workspace"))) == [f"{record.id}/docs/design.md", f"{record.id}/docs/prd.md"]
    assert [found.name for found in Path().iterdir()] == ["run"]


@pytest.mark.parametrize(
    ("reply", "fault"),
    [({"message": {"content": "```python\nx = 1"}, "finish_reason": "length"}, "truncated"), ("def (", "syntax_error")],
)
def test_a_cut_off_or_broken_file_is_never_written(scripted, reply, fault):
    record = build(endpoint := scripted(script(engineer=lambda _: reply)))
    assert (record.stop_reason, len(endpoint.sent_to("engineer"))) == (fault, 3)
    assert sorted(files_in(workspace(record))) == sorted(DOCUMENTS)


def test_fences_inside_code_never_cut_it_short(scripted):
    draw, cases = random.Random(8), {}
    inner = ["```", "```python", "````", "~~~", "```bash", "  ```", "x = 1", "", "Some words."]
    for number in range(150):
        strings = ["\n".join(draw.choices(inner, k=draw.randrange(6))) for _ in range(draw.randrange(1, 4))]
        code = "\n".join(f'text_{index} = """\n{text}\n"""' for index, text in enumerate(strings)) + "\nlast = 1"
        fence = draw.choice(["```", "````", "~~~"])
        before, after = draw.choice(["", "Here it is:\n\n"]), draw.choice(["", "\nRun it:\n```bash\npython a.py\n```"])
        wrapped = f"{before}{fence}{draw.choice(['python', 'py', ''])}\n{code}\n{fence}{after}"
        cases[f"Case {number}."] = code, draw.choice([wrapped, wrapped, wrapped, code])
    endpoint = scripted(lambda request: cases[asked(request).splitlines()[0].removeprefix("The idea: ")][1])
    written = {r.task: files_in(workspace(r)).get("a.py") for r in write_one(endpoint, "a.py", list(cases))}
    assert written == {task: f"{code}\n" for task, (code, _) in cases.items()}


README = "# Adder\n\n```bash\npython main.py\n```\n\nThat is all."


@pytest.mark.parametrize(
    ("path", "reply", "content"),
    [
        ("README.md", README, README),
        ("README.md", f"```markdown\n{README}\n```", README),
        ("Dockerfile", "Here:\n```dockerfile\nFROM python\n```\nBuild it:\n```sh\ndocker build .\n```", "FROM python"),
        ("a.js", "```js\nconst a = `\n```sh\nls\n```\n`;\n```", "const a = `\n```sh\nls\n```\n`;"),
    ],
)
def test_other_files_keep_their_fences(scripted, path, reply, content):
    [record] = write_one(scripted(lambda _: reply), path, ["Write"])
    assert files_in(workspace(record)) == {path: f"{content}\n"}


def test_a_file_that_is_listed_twice_is_written_once(scripted):
    build(endpoint := scripted(script(project_manager=task_list("calc.py", "./calc.py", "docs/prd.md"))))
    assert len(endpoint.sent_to("engineer")) == 1


def test_review_takes_two_rounds_at_most(scripted):
    never = {"changes": ["Use plus."], "approved": False}
    endpoint = scripted(script(project_manager=task_list("calc.py"), reviewer=never))
    record = build(endpoint)
    assert [message.speaker for message in record.messages[4:]] == [*["engineer", "reviewer"] * 2, "engineer", "qa"]
    assert all(part in asked(endpoint.sent_to("engineer")[1]) for part in ("Use plus.", BUGGY))
    assert files_in(workspace(record))["calc.py"] == f"{MENDED}\n"


def test_a_person_asks_for_changes_leaves_edits_and_comes_back(scripted, cli):
    endpoint = scripted(script())
    command = ["run", "An adder", "--out", "run", "--approve", "product_manager,architect", *flags(endpoint)]
    assert cli(*command, typed="Make it louder\n").exit_code == 3
    assert [request["model"] for request in endpoint.requests] == ["product_manager"] * 2
    assert "Make it louder" in asked(endpoint.requests[1])
    [prd] = Path("run/workspace").glob("*/docs/prd.md")
    prd.write_text("# Mine\n\n- `/help` explains it\n")
    result = cli(*command, typed="Shorter\n\nyes\n")
    assert result.exit_code == 0 and "undo your edit" in result.stderr
    assert "# Mine" in asked(endpoint.sent_to("architect")[0]) and len(endpoint.sent_to("product_manager")) == 2
    prd.unlink()
    assert cli(*command).exit_code == 0
    assert prd.read_text() == "# Mine\n\n- `/help` explains it\n"


def test_an_edit_is_checked_and_then_counts(scripted):
    edits = [
        ("docs/tasks.md", "- `../x.py`: Escape"),
        ("docs/tasks.md", "Nothing"),
        ("docs/tasks.md", "- `calc.py`: Add\n- `main.py`: Uses `calc.py`\n- `tests/test_project.py`: Pass"),
        ("calc.py", "def ("),
        ("calc.py", "def add(a, b):\r\n    return a * b"),
        ("main.py", company.MAIN),
    ]
    questions = []

    def person(_, question):
        path, content = edits[len(questions)]
        next(Path("run/workspace").iterdir()).joinpath(path).write_bytes(content.encode())
        questions.append(question)
        return ""

    record = build(scripted(script()), approve=["project_manager", "engineer"], person=person, execute=True)
    assert "not a plain relative path" in questions[1] and "no file is listed" in questions[2]
    assert "not valid Python" in questions[4]
    assert not any("File: `tests/" in said for said in said_by(record, "engineer"))
    files = files_in(workspace(record))
    assert (record.tests, files["calc.py"], "about.py" in files) == ("passed", f"{MENDED}\n", False)


def test_the_same_command_restores_missing_files_and_keeps_edits(scripted):
    folder = workspace(build(endpoint := scripted(script())))
    before, calls = files_in(folder), len(endpoint.requests)
    (folder / "docs/prd.md").unlink()
    (folder / "calc.py").write_text("mine")
    build(endpoint)
    assert (files_in(folder), len(endpoint.requests)) == (before | {"calc.py": "mine"}, calls)


@pytest.mark.parametrize("link", ["docs", "calc.py", ".partial~", "."])
def test_links_in_a_run_from_someone_else_are_not_followed(scripted, link):
    folder = workspace(build(endpoint := scripted(script())))
    folder.rename("old")
    (outside := Path("outside").resolve()).mkdir()
    if link != ".":
        folder.mkdir()
    (folder / link).symlink_to(outside if link in ("docs", ".") else outside / "file")
    build(endpoint)
    assert list(outside.iterdir()) == []


@pytest.mark.slow
def test_a_fork_at_any_step_comes_to_the_same_files_in_its_own_workspace(scripted):
    parent = build(endpoint := scripted(script(project_manager=task_list("calc.py", "main.py"))))
    calls = []
    for at in range(parent.messages[-1].step + 1):
        fork = rp.Run("run").fork(parent.id, at=at, base_url=endpoint.url)
        assert fork.id != parent.id and files_in(workspace(fork)) == files_in(workspace(parent))
        calls.append(fork.usage.calls)
    assert calls == sorted(calls, reverse=True) and (calls[0], calls[-1]) == (parent.usage.calls, 0)


def test_a_fork_runs_tests_only_when_it_is_told_to(scripted):
    parent = build(endpoint := scripted(script()), execute=True)
    fork = rp.Run("run").fork(parent.id, at=2, base_url=endpoint.url)
    assert (fork.tests, said_by(fork, "tests")) == ("not_run", [])
    assert rp.Run("run").fork(fork.id, base_url=endpoint.url, execute=True).tests == "passed"
    assert rp.Run("run").fork(parent.id, base_url=endpoint.url).tests == "passed"
    assert rp.Run("run").replay(parent.id).tests == "passed"


@pytest.mark.parametrize("edit", ["X = 2", "File: `calc.py`\n\n```python\nX = 2\n```", "def ("])
def test_a_fork_edits_a_file(scripted, edit):
    parent = build(endpoint := scripted(script()))
    at = next(message.step for message in parent.messages if message.speaker == "engineer")
    fork = rp.Run("run").fork(parent.id, at=at, edit=edit, base_url=endpoint.url)
    if edit == "def (":
        assert "calc.py is not valid Python" in fork.error
    else:
        assert (fork.stop_reason, files_in(workspace(fork))["calc.py"]) == ("task_done", "X = 2\n")
    assert files_in(workspace(parent))["calc.py"] == f"{BUGGY}\n"


@pytest.mark.slow
def test_killed_at_each_call_it_resumes_to_the_same_workspace(scripted):
    whole = build(unbroken := scripted(script()), out="whole", execute=True)
    answer, seen, killed = script(), set(), threading.Event()

    def kill_at_each_new_request(request):
        if (key := json.dumps(request["messages"])) not in seen:
            seen.add(key)
            process.kill()
            killed.wait(30)
        return answer(request)

    endpoint = scripted(kill_at_each_new_request)
    codes = []
    while 0 not in codes and len(codes) < 20:
        process = spawn("generate", "-", "--out", "run", "--execute", *flags(endpoint), stdin=-1)
        killed.clear()
        process.communicate("An adder\n")
        killed.set()
        codes.append(process.returncode)
    assert codes == [-9] * len(unbroken.requests) + [0]
    assert len(endpoint.requests) == 2 * len(unbroken.requests)
    assert files_in(workspace(whole)) == files_in(workspace(whole, "whole")) and lines()[0]["tests"] == "passed"


def test_a_batch_is_curated_by_its_verdict_and_exported(scripted, cli):
    def product_manager(request):
        return json.dumps(company.PRD | {"goals": [asked(request).splitlines()[0]]})

    def qa(request):
        return fenced(company.TESTS + " + 1" * ("tool 001" in asked(request)))

    endpoint = scripted(script(product_manager=product_manager, qa=qa))
    assert (
        cli("generate", task_file(2), "--out", "run", "--execute", "--fix-rounds", 1, *flags(endpoint)).exit_code == 0
    )
    assert sorted(line["tests"] for line in lines()) == ["failed", "passed"]
    for verdicts, kept in [("not_run", 0), ("failed", 1), ("passed,failed", 2), ("passed", 1)]:
        result = cli("curate", "run", "--tests", verdicts, "--keep-duplicates", "--json")
        assert json.loads(result.stdout)["kept"] == kept
    assert cli("curate", "run", "--tests", "green").exit_code == 2
    assert cli("export", "run", "--speaker", "engineer", "--out", "rows.jsonl").exit_code == 0
    [row] = map(json.loads, Path("rows.jsonl").read_text().splitlines())
    system, first, *_, last = row["messages"]
    assert "Build tool 000" in first["content"] and system == endpoint.sent_to("engineer")[0]["messages"][0]
    assert [message["role"] for message in row["messages"][1:]] == ["user", "assistant"] * (len(row["messages"]) // 2)
    assert "Pure functions" in first["content"] and last["content"] == f"File: `calc.py`\n\n{fenced(MENDED)}"


def test_a_dry_run_and_a_budget(scripted, cli):
    endpoint = scripted(script())
    command = ["generate", task_file(2), "--out", "run", "--price", "1000,0", *flags(endpoint)]
    estimate = cli(*command, "--dry-run").stdout
    assert "about 28\n" in estimate and "projects of 5 files" in estimate
    assert not endpoint.requests and not Path("run").exists()
    assert cli(*command, "--budget", 2.5).exit_code == 3
    assert 0 < len(endpoint.requests) < 20
    assert endpoint.requests[0]["messages"][0]["content"] in estimate
    assert cli(*command, "--budget", 100).exit_code == 0
    assert (len(lines()), len(endpoint.requests)) == (2, 20)


def test_a_procedure_that_is_not_about_software(scripted):
    class Chapter(BaseModel):
        path: str
        summary: str

    class Outline(BaseModel):
        chapters: list[Chapter]

    outline = {"chapters": [{"path": "one.md", "summary": "Bees"}, {"path": "two.md", "summary": "Honey"}]}
    endpoint = scripted({"editor": [json.dumps(outline)], "author": ["First.", "Second."]})
    stages = [
        rp.Stage(rp.Agent("editor", model="editor"), reads=["idea"], writes="outline.md", output=Outline),
        rp.Stage(rp.Agent("author", model="author"), reads=["outline.md"], for_each="outline.md"),
    ]
    files = files_in(workspace(rp.run(rp.Company(stages=stages), "A book", out="run", base_url=endpoint.url)))
    assert (files["one.md"], files["two.md"]) == ("First.\n", "Second.\n")


@pytest.mark.parametrize(
    ("stage", "problem"),
    [
        ({"writes": "../x"}, "not a plain relative path"),
        ({}, "either writes or for_each"),
        ({"writes": "a", "reads": ["b"]}, "no earlier stage writes"),
        ({"writes": "a", "mended_by": "b"}, "no earlier stage"),
        ({"writes": "a", "output": dict}, "pydantic"),
        ({"writes": "a", "reviewer": "b"}, "reviewer"),
    ],
)
def test_a_bad_stage_is_explained(stage, problem):
    with pytest.raises(rp.UsageError, match=problem):
        rp.Company(stages=[rp.Stage(rp.Agent("writer"), **stage)])


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (["--approve", "boss"], "No role 'boss'"),
        (["--wrapper", "env"], "Add --execute"),
        (["--execute", "--wrapper", "./absent"], "not installed"),
        (["--execute", "--wrapper", "env 'a"], "Cannot read --wrapper"),
        (["--test-timeout", "nan"], "test_timeout"),
    ],
)
def test_bad_flags_are_refused_before_any_call(scripted, cli, bad, problem):
    result = cli("run", "An adder", *flags(endpoint := scripted(script())), *bad)
    assert (result.exit_code, endpoint.requests) == (2, []) and problem in result.stderr


def test_a_stored_id_is_never_used_as_a_path_out_of_the_folder(scripted):
    folder = workspace(build(endpoint := scripted(script()))).parent.parent
    with closing(sqlite3.connect(folder / "run.sqlite")) as db, db:
        db.execute("UPDATE conversations SET id = '../../escaped'")
    build(endpoint)
    assert not (folder.parent / "escaped").exists()
