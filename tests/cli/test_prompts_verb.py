"""`camel-rp prompts`, and the verbs that read its folder."""

from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.flows.registry import BUILT_IN
from camel_rp.jobs.job import Job
from camel_rp.sources.files import shipped
from tests.export.export_runs import contents, conversation, make_run
from tests.support.dialogue import by_position, lines_of, write


def test_it_copies_every_prompt_and_overwrites_none(cli):
    first = cli("prompts", "my prompts")
    assert contents(Path("my prompts")) == contents(shipped("prompts"))
    assert "--prompts 'my prompts'" in first.stderr

    write("my prompts/qa/user.txt", "Mine")
    Path("my prompts/code/user.txt").unlink()
    again = cli("prompts", "my prompts")
    assert (again.exit_code, "Copied 1 " in again.stderr, "ones: qa/user.txt." in again.stderr) == (0, True, True)
    assert contents(Path("my prompts")) == contents(shipped("prompts")) | {"qa/user.txt": b"Mine"}


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("file", "file is not a folder"),
        ("file/below", "file is not a folder"),
        ("taken", "taken/qa is not a folder"),
        ("", "DIR is empty"),
        ("n" * 300, "Cannot copy"),
        (shipped("prompts"), "shipped prompts themselves"),
    ],
)
def test_a_bad_folder_is_refused_and_nothing_is_written(cli, folder, message):
    write("file", "x"), write("taken/qa", "x")
    result = cli("prompts", folder)
    assert (result.exit_code, message in result.stderr, len(contents(Path()))) == (2, True, 2)


@pytest.mark.parametrize("model", ["remote", "local:small"])
@pytest.mark.parametrize("flow", BUILT_IN)
def test_the_unedited_copy_changes_no_flow(cli, flow, model):
    cli("prompts", "mine")
    made = rp.GroupChat([rp.Agent("a"), rp.Agent("b")]) if flow == "group" else flow
    assert Job.prepare(made, {"model": model, "prompts": "mine"}).setup == Job.prepare(made, {"model": model}).setup


def test_the_unedited_copy_buys_nothing_again_in_any_verb(cli, scripted):
    def answer(request):
        if request["model"] == "judge":
            return '{"reason": "Sound.", "score": 9, "first_bad_turn": null}'
        return "1. Plan a cheap winter soup for two." if request["model"] == "lister" else by_position(request)

    endpoint = scripted(answer)
    address = ["--base-url", endpoint.url]
    roles = ["--assistant-roles", write("a.txt", "Cook"), "--user-roles", write("u.txt", "Nurse")]
    commands = [
        ["tasks", *roles, "--per-pair", 1, "--out", "t.jsonl", "--model", "lister", *address],
        ["generate", "t.jsonl", "--out", "run", *endpoint.flags],
        ["curate", "run", "--judge", "--model", "judge", *address],
        ["export", "run", "--out", "out"],
    ]
    assert [cli(*command).exit_code for command in commands] == [0] * 4
    before = len(endpoint.requests), contents(Path("out"))
    cli("prompts", "mine")
    assert [cli(*command, "--prompts", "mine").exit_code for command in commands] == [0] * 4
    assert (len(endpoint.requests), contents(Path("out"))) == before


@pytest.mark.parametrize("path", ["mine/system.txt", "mine/export/system.txt"])
def test_one_folder_serves_generate_and_export(cli, scripted, path):
    cli("prompts", "mine")
    write(path, "A {{ tone or 'plain' }} {{ assistant_role }}.")
    tasks = [{"task": "Plan meals", "Tone": "warm"}, {"task": "Plan a move"}]
    run = rp.generate("roleplay", tasks, out="run", prompts="mine", **scripted(by_position).options)

    def systems(**options):
        run.export("rows.jsonl", prompts=Path("mine"), **options)
        return {row["messages"][0]["content"] for row in lines_of("rows.jsonl")}

    assert systems() == {"A warm Expert.", "A plain Expert."}
    assert systems(system="Mine") == {"Mine"}


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("other/system.txt", "Hi", "camel-rp prompts DIR"),
        ("mine/user.txt", "Hi", "neither system.txt nor export/system.txt"),
        ("mine/system.txt", " ", "is empty"),
        ("mine/system.txt", "{{ task", "line 1"),
        ("mine/system.txt", "Do {task}", "Write {{ task }}"),
        ("mine/system.txt", "{{ taks }}", "uses taks"),
    ],
)
def test_a_faulty_system_template_stops_the_export(cli, name, text, message):
    make_run(Path("run"), [conversation()])
    write(name, text)
    result = cli("export", "run", "--out", "rows.jsonl", "--prompts", "mine")
    assert (result.exit_code, message in result.stderr, Path("rows.jsonl").exists()) == (2, True, False)
