"""The run folder: its derived file, its one writer, its readers and its format."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.core.errors import UsageError
from tests.support.endpoints import wait_until
from tests.support.runs import by_id, dialogue, generate, lines, spawn, task_file, tasks

FILE = Path("run/conversations.jsonl")

DAMAGE = {
    "deleted": lambda data: FILE.unlink(),
    "emptied": lambda data: FILE.write_bytes(b""),
    "torn": lambda data: FILE.write_bytes(data[:-20]),
    "doubled": lambda data: FILE.write_bytes(data * 2),
    "altered": lambda data: FILE.write_bytes(data.replace(b"parser", b"PARSER", 1)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_the_transcript_file_is_rebuilt_from_the_journal(scripted, damage):
    endpoint = scripted(dialogue())
    generate(endpoint, [{"task": f"{task} \u2028 é", "weight": 0.1} for task in tasks(3)])
    data = FILE.read_bytes()
    DAMAGE[damage](data)
    generate(endpoint, [f"{task} \u2028 é" for task in tasks(3)])
    assert sorted(FILE.read_bytes().splitlines()) == sorted(data.splitlines())
    assert len(FILE.read_text().splitlines()) == 3
    assert len(endpoint.requests) == 15


def test_a_file_deleted_during_the_run_is_whole_at_its_end(scripted):
    def script(request):
        if len(endpoint.requests) == 7:
            FILE.unlink()
        return dialogue()(request)

    endpoint = scripted(script)
    generate(endpoint, tasks(3), concurrency=1)
    assert len(by_id()) == 3


def test_readers_work_during_a_run_and_a_second_writer_is_refused(scripted, cli):
    go_on = threading.Event()

    def script(request):
        if "002" in str(request):
            go_on.wait(60)
        return dialogue()(request)

    endpoint = scripted(script)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(generate, endpoint, tasks(3), concurrency=1)
        try:
            wait_until(lambda: len(endpoint.requests) == 11)
            run = rp.Run("run")
            assert len(list(run.records())) == len(lines()) == 2
            wait_until(lambda: run.status().seconds_left, 10)
            assert (run.status().running, run.status().done, run.status().total) == (True, 2, 3)
            assert "Time left:" in cli("status", "run").stdout
            with pytest.raises(UsageError, match="Another camel-rp is writing"):
                generate(endpoint, tasks(3))
        finally:
            go_on.set()
    assert (running.result().status().running, len(lines()), len(endpoint.requests)) == (False, 3, 15)


def test_a_newer_format_is_refused_by_name(scripted, cli):
    endpoint = scripted(dialogue())
    generate(endpoint, tasks(1))
    with closing(sqlite3.connect("run/run.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")
    for command in (["status", "run"], ["generate", task_file(2), "--out", "run", *endpoint.flags]):
        result = cli(*command)
        assert result.exit_code == 2
        assert "format 99, from a newer version" in result.stderr
    assert len(lines()) == 1


def test_a_folder_with_someone_elses_transcripts_is_not_overwritten(scripted):
    FILE.parent.mkdir()
    FILE.write_text("mine")
    with pytest.raises(UsageError, match="overwrite"):
        generate(scripted(dialogue()), tasks(1))
    assert FILE.read_text() == "mine"


def run_with_room_for(size, *arguments):
    resource = pytest.importorskip("resource")
    with spawn(*arguments) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, size))
        said = process.communicate()[1]
    assert (process.returncode, "Traceback" in said) == (3, False), said
    assert "disk is full" in said


@pytest.mark.parametrize("room", [1000, 1_000_000])
def test_a_full_disk_pauses_the_run(scripted, cli, room):
    endpoint = scripted(dialogue())
    command = ["generate", task_file(20), "--out", "run", "--no-specify", "--concurrency", 2, *endpoint.flags]
    run_with_room_for(room, *command)
    assert cli(*command).exit_code == 0
    assert len(by_id()) == 20
    assert len(endpoint.requests) <= 100 + 2


def test_no_room_for_the_task_list_pauses_the_run(scripted):
    Path("tasks.txt").write_text("\n".join(task + " and more" * 1000 for task in tasks(400)))
    run_with_room_for(100_000, "generate", "tasks.txt", "--out", "run", *scripted(dialogue()).flags)
