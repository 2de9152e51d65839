"""What goes wrong on a first try gets a short message with the remedy, and exit code 2."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.dialogue import by_position, lines_of, script, write
from tests.support.endpoints import free_port
from tests.support.runs import spawn


@pytest.fixture
def generate(cli):
    write("tasks.txt", "".join(f"Plan meal {number}\n" for number in range(20)))
    return lambda *flags: cli("generate", "tasks.txt", "--out", "run", "--concurrency", 2, *flags)


def assert_refused(result, *parts):
    message = result.stderr[result.stderr.index("Error: ") :]
    assert (result.exit_code, result.stdout) == (2, "")
    assert [part for part in parts if part not in message] == []
    assert len(message) < 400


def test_a_missing_key(generate, scripted):
    endpoint = scripted(script())
    assert_refused(generate(*endpoint.flags, "--api-key-env", "UNSET_KEY"), "UNSET_KEY is not set")
    assert endpoint.requests == []
    assert not Path("run").exists()


def test_a_wrong_key_stops_the_batch_and_is_neither_shown_nor_stored(generate, scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-wrong-key")
    endpoint = scripted(lambda _: {"status": 401, "body": {"error": {"message": "Incorrect API key: sk-wrong-key"}}})
    result = generate(*endpoint.flags)
    assert_refused(result, "OPENAI_API_KEY")
    assert len(endpoint.requests) <= 2
    assert "sk-wrong-key" not in result.stderr
    assert not any(b"sk-wrong-key" in path.read_bytes() for path in Path().glob("run/*"))


@pytest.mark.parametrize("flag", ["--model", "--user-model", "--assistant-model"])
def test_an_unknown_model_stops_the_batch_and_can_be_corrected(generate, scripted, flag):
    unknown = {"status": 404, "body": {"error": {"message": "No such model", "code": "model_not_found"}}}
    endpoint = scripted(lambda request: unknown if request["model"] == "typo" else by_position(request))
    assert_refused(generate(*endpoint.flags, flag, "typo"), "typo")
    assert len(endpoint.sent_to("typo")) <= 2
    assert generate(*endpoint.flags).exit_code == 0
    assert [record["stop_reason"] for record in lines_of("run/conversations.jsonl")] == ["task_done"] * 20
    assert len(endpoint.requests) - len(endpoint.sent_to("typo")) == 20 * 6


def test_an_endpoint_without_a_model_lists_what_it_offers(generate, scripted):
    assert_refused(generate("--base-url", scripted({"big": [], "small": []}).url), "--model", "big, small")


def test_a_refused_connection(generate):
    url = f"http://127.0.0.1:{free_port()}/v1"
    assert_refused(generate("--base-url", url, "--model", "any"), url, "--base-url")


@pytest.mark.parametrize("content", [None, "", "\n\n"])
def test_a_missing_or_empty_task_file(cli, scripted, content):
    if content is not None:
        write("mine.jsonl", content)
    assert_refused(cli("generate", "mine.jsonl", "--out", "run", *scripted(script()).flags), "mine.jsonl")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        ([" "], "task is empty"),
        (["tasks/starter.jsonl"], "camel-rp generate tasks/starter.jsonl"),
        (["x", "--max-turns", 0], "max_turns"),
        (["x", "--temperature", "nan"], "temperature"),
        (["x", "--flow", "chat"], "roleplay, code, qa, natural"),
        (["x", "--flow", "nowhere:flow"], "Cannot load"),
        (["x", "--prompts", "nowhere"], "needs a folder"),
        (["x", "--config", "nowhere.toml"], "Check its path"),
        (["x", "--price", "cheap"], "IN,OUT"),
        (["x", "--assistant", "caf\udce9"], "assistant"),
        (["x", "--language", "caf\udce9"], "language"),
        (["x", "--execute"], "--flow company"),
        (["x", "--flow", "company", "--no-guard", "flake"], "--no-guard"),
        (["x", "--critic-for", "user"], "Add --critic"),
        (["x", "--out", __file__], "it is a file"),
    ],
)
def test_bad_options(cli, scripted, arguments, part):
    endpoint = scripted(script())
    assert_refused(cli("run", *arguments, *endpoint.flags), part)
    assert endpoint.requests == []


def test_a_file_in_a_run_folder_is_not_taken_for_the_folder(generate, scripted, cli):
    generate(*scripted(by_position).flags, "--limit", 1)
    assert_refused(cli("status", "run/conversations.jsonl"), "Name run.")
    assert_refused(cli("export", "run", "--out", "-"), ".jsonl")


def test_a_record_whose_steps_are_gone_is_named_as_damage(generate, scripted, cli):
    generate(*scripted(by_position).flags)
    with closing(sqlite3.connect("run/run.sqlite")) as db, db:
        db.execute("DELETE FROM steps WHERE number = 3")
    for verb, *rest in (["curate"], ["view", "--html", "a.html"], ["export", "--out", "hf"]):
        assert_refused(cli(verb, "run", *rest), "run.sqlite is damaged")


def test_damage_deep_in_the_journal_is_named_by_every_verb(generate, scripted, cli):
    flags = scripted(by_position).flags
    generate(*flags)
    journal = Path("run/run.sqlite")
    journal.write_bytes(journal.read_bytes()[:16384].ljust(journal.stat().st_size, b"\xff"))
    for verb, *rest in (["status"], ["show"], ["curate"], ["view", "--html", "a.html"], ["export", "--out", "hf"]):
        assert_refused(cli(verb, "run", *rest), "run.sqlite is damaged")
    assert_refused(generate(*flags), "run.sqlite is damaged")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_output_that_cannot_be_written_gives_no_traceback(generate, scripted, monkeypatch):
    generate(*scripted(by_position).flags, "--limit", 1)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    with Path("/dev/full").open("w") as full:
        listing = spawn("show", "run", stdout=full)
    assert listing.communicate()[1] == "Error: Cannot write the output: No space left on device. Free some space.\n"
    assert listing.returncode == 2

    reading, writing = os.pipe()
    os.close(reading)
    listing = spawn("show", "run", stdout=writing)
    os.close(writing)
    assert listing.communicate()[1] == ""
