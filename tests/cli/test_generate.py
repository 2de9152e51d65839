"""What `generate` and `status` show."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.runs import dialogue, spawn, task_file


@pytest.fixture
def endpoint(scripted):
    return scripted(dialogue())


@pytest.fixture
def command(endpoint):
    return ["generate", task_file(10), "--out", "run", "--no-specify", *endpoint.flags]


def test_a_dry_run_calls_nothing_and_writes_nothing(cli, endpoint, command):
    result = cli(*command, "--dry-run", "--samples", 2)
    assert result.exit_code == 0
    for shown in ("--- user.txt ---", "--- assistant.txt ---", "Build tool 000", "20 to go", "20 turns"):
        assert shown in result.stdout
    assert re.search(r"Cost: +unknown", result.stdout)
    assert (endpoint.requests, Path("run").exists()) == ([], False)


def test_a_dry_run_shows_the_specifiers_prompt(cli, endpoint):
    assert "--- specifier.txt ---" in cli("generate", task_file(1), "--out", "run", "--dry-run", *endpoint.flags).stdout


def test_a_dry_run_after_a_pilot_uses_its_averages(cli, endpoint, command):
    cli(*command, "--limit", 2)
    shown = cli(*command, "--dry-run", "--price", "1000,1000").stdout
    for expected in ("8 to go", "about 40\n", "about 4,000 in, 400 out", "about $4.40", "the 2 conversations"):
        assert expected in shown
    assert len(endpoint.requests) == 10


def test_a_dry_run_needs_no_key(cli):
    result = cli("generate", task_file(1), "--model", "gpt-4o-mini", "--dry-run")
    assert re.search(r"Cost: +about \$0\.0", result.stdout)


def test_a_dry_run_finds_what_a_real_one_would_refuse(cli, command):
    assert "--price" in cli(*command, "--dry-run", "--budget", 1).stderr
    cli(*command, "--limit", 1)
    assert "temperature" in cli(*command, "--dry-run", "--temperature", 1).stderr


def test_status_in_words_and_as_json(cli, endpoint, command):
    endpoint.script = lambda request: "" if len(endpoint.requests) == 1 else dialogue()(request)
    cli(*command, "--concurrency", 1, "--limit", 2, "--price", "1000,1000")
    words = cli("status", "run").stdout
    for shown in ("2 done, 0 failed, 0 to go", "empty_reply 1", "1,100 in, 110 out", "Cache hits:", "$1.21"):
        assert shown in words
    found = json.loads(cli("status", "run", "--json").stdout)
    assert (found["done"], found["cost"], found["usage"]["calls"], found["running"]) == (2, 1.21, 11, False)


def test_an_unknown_cost_is_not_zero(cli, command):
    assert re.search(r"Cost: +unknown", cli(*command, "--limit", 1).stderr)
    assert json.loads(cli("status", "run", "--json").stdout)["cost"] is None


def test_status_of_another_folder_is_refused(cli):
    result = cli("status", ".")
    assert (result.exit_code, "not a run folder" in result.stderr) == (2, True)


def test_off_a_terminal_progress_is_plain_lines(cli, command):
    result = cli(*command, "--rpm", 600)
    assert result.stdout == ""
    assert re.search(r"^\d+/10 done, .*time left", result.stderr, re.MULTILINE)
    assert not {"\r", "\x1b"} & set(result.stderr)


def test_the_bar_fits_a_terminal_of_80_columns(command):
    termios = pytest.importorskip("termios")
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    shown = b""
    with spawn(*command, "--price", "1000,1000", stderr=theirs), open(ours, "rb", 0) as terminal:  # noqa: PTH123
        os.close(theirs)
        with suppress(OSError):
            while chunk := terminal.read(4096):
                shown += chunk
    bar = next(line for line in shown.decode().split("\r") if line.startswith("10/10") and "$5.50" in line)
    assert len(bar.rstrip()) <= 80
    for part in ("left", "0 failed", "0 repairs", "5.50k tokens", "0% cached"):
        assert part in bar
