import signal
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support import company
from tests.support.company import asked, build, fenced, files_in, flags, said_by, script, task_list, workspace
from tests.support.dialogue import fields_of
from tests.support.endpoints import wait_until
from tests.support.runs import lines, spawn


@pytest.fixture
def tested(scripted):
    """Builds a project with this test file. Gives its verdict, and the report on the run."""

    def run(code, **more):
        endpoint = scripted(script(project_manager=task_list("calc.py"), qa=fenced(code)))
        record = build(endpoint, **{"execute": True, "fix_rounds": 0} | more)
        assert record.stop_reason == "task_done"
        return record.tests, "".join(said_by(record, "tests"))

    return run


def has_ended(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True, text=True, check=False).stdout
    return state.strip()[:1] in ("", "Z")


FAILURES = {
    "flooding": ("def test_a():\n    while True: print('x' * 999)", "printing without end"),
    "memory-hungry": ("def test_a():\n    bytearray(2**30)", "MemoryError"),
    "none": ("X = 1", "No test ran"),
    "skipped-only": ("import unittest\n@unittest.skip('later')\ndef test_a(): pass", "No test ran"),
    "exit-at-import": ("raise SystemExit(0)", "exited before its tests"),
    "exit-in-a-test": ("import os\ndef test_a(): os._exit(0)", "exited before its tests"),
    "async": ("async def test_a(): assert False", "AssertionError"),
    "plain-class": ("def test_a(): pass\nclass TestB:\n    def test_b(self): assert False", "AssertionError"),
    "code-lacks-a-name": ("from calc import absent", "The tests failed."),
    "keyboard": ("def test_a(): input()", "EOFError"),
}


@pytest.mark.parametrize(("code", "report"), FAILURES.values(), ids=FAILURES)
def test_these_do_not_pass(tested, code, report):
    verdict, said = tested(code, test_memory=256)
    assert verdict == "failed" and report in said and len(said) < 9000


@pytest.mark.slow
def test_an_endless_test_is_stopped(tested):
    verdict, said = tested("def test_a():\n    while True: pass", test_timeout=3)
    assert verdict == "failed" and "time limit" in said


def test_an_unguarded_call_of_unittest_main_does_no_harm(tested):
    assert (
        tested("import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\nunittest.main()")[0]
        == "passed"
    )


def test_nothing_runs_without_execute(tested):
    assert tested(f"open({str(Path('ran').resolve())!r}, 'w')", execute=False, unconfined=True) == ("not_run", "")
    assert not Path("ran").exists()


def test_the_tests_get_no_key_and_a_throwaway_copy(tested, monkeypatch):
    for name in ("OPENAI_API_KEY", "OTHER_TOKEN"):
        monkeypatch.setenv(name, "sk-made-up")
    verdict, said = tested("import os\ndef test_a():\n    print(os.environ.keys())\n    os.remove('calc.py')")
    assert verdict == "passed" and "PYTHONUTF8" in said and "sk-made-up" not in said
    assert list(Path("run/workspace").glob("*/calc.py"))


def test_the_report_holds_no_path_of_this_machine(tested):
    _, said = tested("import json, os\ndef test_a():\n    print(os.getcwd(), os.environ['HOME'])\n    json.loads('')")
    assert 'File "tests/test_project.py"' in said and "<python>/json/" in said
    assert not any(path in said for path in (tempfile.gettempdir(), sys.prefix, sysconfig.get_path("stdlib")))


@pytest.mark.parametrize("leaves_the_group", [False, True])
def test_a_child_that_is_left_behind_is_ended(tested, leaves_the_group):
    child = f"subprocess.Popen(['sleep', '600'], start_new_session={leaves_the_group})"
    verdict, said = tested(f"import subprocess\ndef test_a(): print('pid', {child}.pid)")
    assert verdict == "passed"
    wait_until(lambda: has_ended(said.partition("pid ")[2].split()[0]))


def test_a_wrapper_runs_the_tests_and_one_that_fails_buys_no_mending(scripted):
    wrapper, endpoint = Path("wrap"), scripted(script())
    wrapper.write_text("#!/bin/sh\necho No daemon; exit 125\n")
    wrapper.chmod(0o755)
    with pytest.raises(rp.UsageError, match="No daemon"):
        build(endpoint, execute=True, wrapper="./wrap {workspace}")
    assert len(endpoint.sent_to("engineer")) == 3
    wrapper.write_text(f'#!/bin/sh\nls "$1" > "{Path("listing").resolve()}"; shift; exec "$@"\n')
    assert build(endpoint, execute=True, wrapper="./wrap {workspace}").tests == "passed"
    assert "calc.py" in Path("listing").read_text() and len(endpoint.sent_to("qa")) == 1


def test_mending_is_bounded_and_cannot_touch_the_tests(scripted):
    def engineer(request):
        if "cause" in fields_of(request):
            return '{"cause": "The test is wrong.", "files": ["tests/test_project.py"]}'
        return fenced(company.BUGGY)

    record = build(scripted(script(engineer=engineer)), execute=True, fix_rounds=2)
    assert (record.stop_reason, record.tests, len(said_by(record, "tests"))) == ("task_done", "failed", 3)
    assert files_in(workspace(record))["tests/test_project.py"] == f"{company.TESTS}\n"


@pytest.mark.parametrize("first", ["X = 1", f"import made_up\n{company.TESTS}"], ids=["no-test", "unknown-module"])
@pytest.mark.slow
def test_a_test_file_that_cannot_run_goes_back_to_its_writer(scripted, first):
    endpoint = scripted(script(qa=lambda request: company.TESTS if "No test ran" in asked(request) else first))
    assert build(endpoint, execute=True).tests == "passed"


@pytest.mark.slow
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_ended_during_the_tests_it_leaves_no_process_and_resumes(scripted, cli, ending):
    mark = Path("pid").resolve()
    stall = (
        f"p = pathlib.Path({str(mark)!r})\nif not p.exists():\n    p.write_text(str(os.getpid()))\n    time.sleep(600)"
    )
    endpoint = scripted(script(qa=fenced(f"import os, pathlib, time\n{stall}\n{company.TESTS}")))
    command = ["run", "An adder", "--json", "--out", "run", "--execute", "--test-timeout", 600, *flags(endpoint)]
    command.append("--unconfined")  # To write the mark.
    process = spawn(*command)
    try:
        wait_until(lambda: mark.exists() and mark.read_text())
        process.send_signal(ending)
        process.communicate(timeout=30)
    finally:
        process.kill()
    wait_until(lambda: has_ended(mark.read_text()))
    assert cli(*command).exit_code == 0
    assert (lines()[0]["tests"], len(endpoint.sent_to("qa"))) == ("passed", 1)
