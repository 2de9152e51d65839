"""Every file, socket and process that the code aims at here is the test's own, and every key is made up."""

import json
import socket
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.tools import confinement
from camel_rp.tools.execution import Limits, run_tests
from tests.support.company import build, fenced, flags, said_by, script, task_list

landlockpy = pytest.importorskip("landlockpy")

KEY = "made-up-0123456789-abcdefghij"


def ran(code, *, unconfined=False):
    files = {"test_it.py": f"def test_it():\n{textwrap.indent(code, '    ')}", "child.py": CHILD}
    return run_tests(files, ["test_it.py"], Limits(60, 2048, "", unconfined))


def assert_only_confinement_stops(code):
    result = ran(code)
    assert result["outcome"] == "failed" and "PermissionError" in result["output"] and KEY not in result["output"]
    assert ran(code, unconfined=True)["outcome"] == "passed"


@pytest.fixture
def private():
    Path("private").write_text(KEY)
    return Path("private").resolve()


@pytest.fixture
def forgetful():
    """What the machine can do is found once for each process."""
    confinement._working_prefix.cache_clear()
    yield
    confinement._working_prefix.cache_clear()


@pytest.mark.parametrize(
    "code",
    [
        "print(open(PATH).read())",
        "open(PATH, 'w')",
        "open(PATH + '.new', 'w')",
        "os.truncate(PATH, 0)",
        "os.remove(PATH)",
        "os.listdir(os.path.dirname(PATH))",
        "os.symlink(PATH, 'link'); open('link').read()",
    ],
)
def test_files_outside_its_folder_are_out_of_reach(private, code):
    assert_only_confinement_stops(f"import os\nPATH = {str(private)!r}\n{code}")


def test_it_cannot_change_the_permissions_of_a_file(private):
    before = private.stat().st_mode
    assert ran(f"import os\nos.chmod({str(private)!r}, 0o777)")["outcome"] == "passed"
    assert private.stat().st_mode == before


@pytest.mark.parametrize(("code", "abi"), [("print(open('/proc/PID/environ').read())", 3), ("os.kill(PID, 0)", 6)])
def test_another_process_is_out_of_reach(code, abi):
    if landlockpy.abi_version() < abi:
        pytest.skip("This kernel's Landlock is too old for that.")
    command = [sys.executable, "-c", "import sys; sys.stdin.read()"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env={"OPENAI_API_KEY": KEY}) as holder:
        assert_only_confinement_stops("import os\n" + code.replace("PID", str(holder.pid)))


@pytest.mark.parametrize(
    ("family", "kind", "address"),
    [
        (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        (socket.AF_UNIX, socket.SOCK_STREAM, "file"),
        (socket.AF_UNIX, socket.SOCK_STREAM, ""),
    ],
    ids=["tcp", "udp", "socket-file", "abstract-socket"],
)
def test_a_server_is_out_of_reach(family, kind, address):
    with socket.socket(family, kind) as server, tempfile.TemporaryDirectory() as folder:
        server.bind(f"{folder}/s" if address == "file" else address)
        if kind == socket.SOCK_STREAM:
            server.listen()
        client = f"socket.socket({int(family)}, {int(kind)})"
        assert_only_confinement_stops(f"import socket\n{client}.connect({server.getsockname()!r})")


def test_its_shared_memory_is_its_own_where_the_system_allows():
    if not confinement._working_prefix():
        pytest.skip("This system forbids user namespaces.")
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as ours:
        assert "FileNotFoundError" in ran(f"open({ours.name!r})")["output"]


CHILD = """import multiprocessing, sys
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        assert pool.map(abs, [-1, -2]) == [1, 2]
"""
ORDINARY = {
    "files": "import os, shutil, tempfile\nwith tempfile.TemporaryDirectory() as d:\n"
    "    shutil.copy2('child.py', d)\n    os.rename(d + '/child.py', 'moved')\nopen(os.devnull, 'w').write('x')",
    "numpy": "import numpy\nassert numpy.linalg.det(numpy.eye(300)) == 1",
    "processes": "import subprocess\nfor how in 'fork', 'spawn':\n"
    "    subprocess.run(['python', 'child.py', how], check=True)",
    "executor": "from concurrent.futures import ProcessPoolExecutor\n"
    "assert ProcessPoolExecutor(1).submit(abs, -1).result() == 1",
    "library": "import asyncio, getpass, mimetypes, secrets, sqlite3, ssl, uuid, zoneinfo\n"
    "asyncio.run(asyncio.sleep(0)); sqlite3.connect('a.db').execute('CREATE TABLE t (a)')\n"
    "zoneinfo.ZoneInfo('Asia/Tokyo'); mimetypes.guess_type('a.txt'); getpass.getuser(); uuid.uuid4()",
}


@pytest.mark.parametrize("code", ORDINARY.values(), ids=ORDINARY)
def test_ordinary_code_passes(code):
    result = ran(code)
    assert result["outcome"] == "passed", result["output"]


def test_it_is_confined_where_there_are_no_namespaces(forgetful, monkeypatch, private):
    monkeypatch.setattr(confinement, "_WITH_OWN_SHARED_MEMORY", ("false",))
    assert ran(ORDINARY["processes"])["outcome"] == "passed"
    assert_only_confinement_stops(f"open({str(private)!r})")


@pytest.mark.parametrize("variable", ["OPENAI_API_KEY", "ANY_NAME"])
def test_a_key_that_unconfined_code_prints_is_not_stored(scripted, private, monkeypatch, variable):
    monkeypatch.setenv(variable, KEY)
    code = f"def test_a():\n    raise ValueError(open({str(private)!r}).read())"
    endpoint = scripted(script(project_manager=task_list("calc.py"), qa=fenced(code)))
    record = build(endpoint, execute=True, unconfined=True, fix_rounds=0)
    assert "ValueError: [hidden]" in said_by(record, "tests")[0]
    assert not any(KEY.encode() in file.read_bytes() for file in Path("run").rglob("*") if file.is_file())


@pytest.mark.parametrize(("more", "kept"), [([], 0), (["--unconfined"], 1)])
def test_run_code_is_confined_unless_the_user_says_otherwise(cli, private, more, kept):
    reply = fenced(f"open({str(private)!r}, 'w')")
    chat = {"messages": [{"role": "user", "content": "Write."}, {"role": "assistant", "content": reply}]}
    Path("chats.jsonl").write_text(json.dumps(chat))
    assert cli("import", "chats.jsonl", "--out", "run").exit_code == 0
    assert json.loads(cli("curate", "run", "--run-code", "--json", *more).stdout)["kept"] == kept
    assert private.read_text() == ("" if kept else KEY)


@pytest.fixture
def old_kernel(forgetful, monkeypatch, tmp_path):
    """The library reports the Landlock of Linux 5.15."""
    (tmp_path / "old/landlockpy").mkdir(parents=True)
    (tmp_path / "old/landlockpy/__init__.py").write_text("def abi_version(): return 1")
    monkeypatch.delitem(sys.modules, "landlockpy", raising=False)
    monkeypatch.syspath_prepend(tmp_path / "old")


def test_without_confinement_every_verb_refuses_before_any_call(old_kernel, scripted, cli):
    parent = build(endpoint := scripted(script()))
    calls = len(endpoint.requests)
    Path("ideas.txt").write_text("An adder")
    for command in (
        ["run", "An adder", "--execute", *flags(endpoint)],
        ["generate", "ideas.txt", "--out", "new", "--execute", *flags(endpoint)],
        ["generate", "ideas.txt", "--out", "new", "--run-code", *flags(endpoint)],
        ["curate", "run", "--run-code"],
        ["replay", "run", parent.id, "--continue", "--at", 1, "--execute", "--base-url", endpoint.url],
    ):
        result = cli(*command)
        assert result.exit_code == 2 and "Linux 6.2" in result.stderr and "--unconfined" in result.stderr, command
    with pytest.raises(rp.UsageError, match="cannot be confined"):
        build(endpoint, out="new", execute=True)
    assert len(endpoint.requests) == calls


@pytest.mark.parametrize("way_out", [{"unconfined": True}, {"wrapper": "env"}])
def test_without_confinement_the_user_has_two_ways_out(old_kernel, scripted, way_out):
    assert build(scripted(script()), execute=True, **way_out).tests == "passed"


def test_a_fork_does_not_take_unconfined_from_the_folder(scripted, private):
    code = f"def test_a():\n    open({str(private)!r})"
    endpoint = scripted(script(project_manager=task_list("calc.py"), qa=fenced(code)))
    parent = build(endpoint, execute=True, unconfined=True, fix_rounds=0)
    at = next(message.step for message in parent.messages if message.speaker == "qa")
    fork = rp.Run("run").fork(parent.id, at=at, base_url=endpoint.url, execute=True)
    assert (parent.tests, fork.tests) == ("passed", "failed")
