"""A run folder whose database is behind its transcript file, as in a copy without `run.sqlite-wal`."""

import shutil
import sqlite3
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.endpoints import wait_until
from tests.support.runs import by_id, dialogue, failure, generate, spawn, task_file, tasks

FILE, DATABASE = Path("run/conversations.jsonl"), Path("run/run.sqlite")


def kept():
    return {path.name: path.read_bytes() for path in Path("run").glob("*kept*")}


def command_for(endpoint, count, *flags):
    return ["generate", task_file(count), "--out", "run", "--no-specify", *endpoint.flags, *flags]


@pytest.fixture
def endpoint(scripted):
    return scripted(dialogue())


@pytest.fixture
def behind(endpoint):
    """The file has three conversations, and the database the first. Gives the file's bytes."""
    generate(endpoint, tasks(1))
    older = DATABASE.read_bytes()
    generate(endpoint, tasks(3))
    DATABASE.write_bytes(older)
    return FILE.read_bytes()


def test_lines_that_the_journal_lacks_are_kept_and_the_remedy_is_named(behind, endpoint, cli):
    result = cli(*command_for(endpoint, 1))
    assert (result.exit_code, kept(), len(by_id())) == (0, {"conversations.kept-1.jsonl": behind}, 1)
    for words in ("2 line(s)", "conversations.kept-1.jsonl", "run.sqlite-wal", "copy the whole original"):
        assert words in result.stderr
    assert "conversations.kept" not in cli(*command_for(endpoint, 3)).stderr
    assert (len(kept()), len(by_id())) == (1, 3)


def test_an_earlier_kept_file_is_not_overwritten(behind, endpoint):
    Path("run/conversations.kept-1.jsonl").write_text("earlier")
    generate(endpoint, tasks(1))
    assert kept() == {"conversations.kept-1.jsonl": b"earlier", "conversations.kept-2.jsonl": behind}


def test_a_refused_command_drops_no_line(behind, endpoint, cli):
    assert cli(*command_for(endpoint, 3, "--language", "French")).exit_code == 2
    assert behind in [FILE.read_bytes(), *kept().values()]


def test_a_fork_drops_no_line(behind, endpoint, capsys):
    run = rp.Run("run")
    run.fork(next(run.records()).id, at=2, **endpoint.options)
    assert list(kept().values()) == [behind]
    assert "conversations.kept-1.jsonl" in capsys.readouterr().err


@pytest.mark.parametrize("out", ["run", "absent/../run"])
@pytest.mark.parametrize("status", [200, 401])
def test_a_copy_whose_database_has_no_tables_keeps_its_lines(behind, endpoint, cli, out, status):
    DATABASE.unlink()
    with closing(sqlite3.connect(DATABASE)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    if status == 401:  # A folder of the command's own making would then be removed.
        endpoint.script = lambda request: failure(401)
    assert cli(*command_for(endpoint, 3, "--out", out)).exit_code == (0 if status == 200 else 2)
    assert (list(kept().values()), DATABASE.exists()) == ([behind], True)


def test_a_later_version_of_a_conversation_is_kept(endpoint):
    generate(endpoint, tasks(1), max_turns=1)
    older = DATABASE.read_bytes()
    generate(endpoint, tasks(1), max_turns=5)
    later = FILE.read_bytes()
    DATABASE.write_bytes(older)
    generate(endpoint, tasks(1), max_turns=1)
    assert list(kept().values()) == [later] != [FILE.read_bytes()]


@pytest.mark.parametrize("change", [(b"parser", b"lexer"), (b'"plan":""', b'"plan":"mine"'), (b"\n", b"\nA note\n")])
def test_a_file_that_was_edited_is_kept(endpoint, change):
    generate(endpoint, tasks(1))
    FILE.write_bytes(edited := FILE.read_bytes().replace(*change, 1))
    generate(endpoint, tasks(1))
    assert list(kept().values()) == [edited]


ORDINARY = {
    "torn": lambda data: data[:-20],
    "torn at once": lambda data: data + data[:9],
    "a line short": lambda data: data.partition(b"\n")[0] + b"\n",
    "doubled": lambda data: data * 2,
    "zeros": lambda data: data[:-20] + bytes(4096),
    "windows": lambda data: data.replace(b"\n", b"\r\n"),
}


@pytest.mark.parametrize("damage", ORDINARY)
def test_ordinary_damage_leaves_no_file_behind(endpoint, damage):
    generate(endpoint, tasks(2), price="0.123,0.4567")
    whole = by_id()
    FILE.write_bytes(ORDINARY[damage](FILE.read_bytes()))
    generate(endpoint, tasks(2))
    assert (by_id(), kept()) == (whole, {})


@pytest.mark.parametrize("ending", ["max_turns", "error"])
def test_an_outdated_file_leaves_no_file_behind(endpoint, ending):
    if ending == "error":
        endpoint.script = lambda request: failure(400) if request["model"] == "assistant" else dialogue()(request)
    generate(endpoint, tasks(2), max_turns=1)
    assert {line["stop_reason"] for line in by_id().values()} == {ending}
    outdated, endpoint.script = FILE.read_bytes(), dialogue()
    generate(endpoint, tasks(2), max_turns=5)
    current = by_id()
    FILE.write_bytes(outdated)
    generate(endpoint, tasks(2), max_turns=5)
    assert (by_id(), kept()) == (current, {})


def records_without_the_log():
    shutil.copytree("run", "copy", ignore=shutil.ignore_patterns("*-wal", "*-shm", "*.lock"), dirs_exist_ok=True)
    with suppress(rp.UsageError, sqlite3.DatabaseError):  # It was copied in the midst of a checkpoint.
        return len(list(rp.Run("copy").records()))


def test_the_database_file_keeps_up_with_a_stalled_run_and_a_kill_leaves_no_file_behind(endpoint, cli):
    go_on, at_first_call = threading.Event(), []

    def script(request):
        if len(endpoint.requests) == 1:
            at_first_call.append(records_without_the_log())
        if "002" in str(request):
            go_on.wait(60)
        return dialogue()(request)

    def has_caught_up():
        with suppress(KeyError, rp.Error, sqlite3.DatabaseError):  # A copy that is taken during a checkpoint is torn.
            return records_without_the_log() == 2
        return False

    endpoint.script = script
    with spawn(*command_for(endpoint, 3, "--concurrency", 1)) as process:
        try:
            wait_until(lambda: len(endpoint.requests) == 11)
            wait_until(has_caught_up, 30)
        finally:
            process.kill()
            process.wait()
            go_on.set()
    assert at_first_call == [0]
    assert cli(*command_for(endpoint, 3)).exit_code == 0
    assert (len(by_id()), kept()) == (3, {})
