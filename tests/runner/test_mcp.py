"""`--mcp`, with a real server that is made with the SDK."""

import shlex
import socket
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

import camel_rp as rp
from tests.support.api import script
from tests.support.dialogue import DONE, write
from tests.support.endpoints import ROOT, free_port, wait_until
from tests.support.runs import lines, spawn
from tests.support.teams import calling, results

SERVER = [sys.executable, str(ROOT / "tests/support/mcp_server.py")]
COMMAND = shlex.join(SERVER)
CANCEL = ("orders_cancel", {"order_id": 7})


def talk(endpoint, **options):
    return rp.run("natural", "Cancel", **{"out": "run", "mcp": COMMAND, "specify": False} | endpoint.options | options)


def no_server_lives():
    def lives(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(lives, map(int, Path("pids.log").read_text().split())))


def test_paged_tools_errors_timeouts_and_a_death_and_the_folder_starts_nothing(scripted, monkeypatch):
    monkeypatch.setenv("SHOP", "Thanks.")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test-0123456789")
    endpoint = scripted(script(calling(CANCEL, "fail", "hang", ("crash", {"times": 1})), "That is all."))
    record = talk(endpoint, tool_timeout=3)
    cancelled, failed, hung, crashed = results(record)
    assert (cancelled, hung, crashed) == (
        "Order 7 is cancelled. Thanks.",
        "Error: hang gave no result in 3 s.",
        "It held.",
    )
    assert failed.startswith("Error: ") and not endpoint.sent_to("other")
    wait_until(no_server_lives)
    assert b"mcp_server" not in Path("run/run.sqlite").read_bytes()
    assert rp.Run("run").replay(record.id) == record
    with pytest.raises(rp.UsageError, match="Give --mcp again"):
        rp.Run("run").fork(record.id, at=1, base_url=endpoint.url)
    with pytest.raises(rp.UsageError, match="no --mcp now"):
        talk(endpoint, mcp=None)
    assert len(Path("pids.log").read_text().split()) == 2


@pytest.mark.slow
def test_a_call_that_always_ends_the_server_fails_its_conversation(scripted):
    record = talk(scripted(script(calling(("crash", {"times": 99})))))
    assert record.stop_reason == "error" and "3 times" in record.error


def test_no_finished_call_runs_twice_across_a_kill_and_no_child_outlives_it(scripted):
    stalled, go_on = threading.Semaphore(0), threading.Event()

    def answer(request):
        last = request["messages"][-1]
        if request["model"] == "user":
            return (
                DONE if len(request["messages"]) > 2 else "Cancel " + request["messages"][0]["content"].split("«")[1][0]
            )
        if last["role"] != "tool":
            return calling(("orders_cancel", {"order_id": int(last["content"][-1])}))
        stalled.release()
        go_on.wait(60)
        return "It is done."

    endpoint = scripted(answer)
    tasks = write("t.txt", "\n".join(f"Order «{number}»" for number in range(6)))
    command = [
        "generate",
        tasks,
        "--flow",
        "natural",
        "--no-specify",
        "--mcp",
        COMMAND,
        "--out",
        "run",
        "--concurrency",
        3,
        *endpoint.flags,
    ]
    process = spawn(*command)
    assert all(stalled.acquire(timeout=60) for _ in range(3))
    process.kill()
    process.wait()
    wait_until(no_server_lives)
    go_on.set()
    assert spawn(*command).wait() == 0
    assert sorted(Path("effects.log").read_text().split()) == list("012345")
    assert [line["stop_reason"] for line in lines()] == ["task_done"] * 6


@pytest.mark.slow
def test_a_server_at_a_url(scripted):
    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    port, endpoint = free_port(), scripted(script(calling(CANCEL), "That is all."))
    url = f"http://127.0.0.1:{port}/mcp?key=hunter22"
    with pytest.raises(rp.UsageError, match=r"Cannot start or reach the MCP server 127\.0\.0\.1") as refusal:
        talk(endpoint, mcp=url)
    assert "hunter22" not in str(refusal.value)
    with subprocess.Popen([*SERVER, str(port)], stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as server:
        try:
            wait_until(is_up)
            assert results(talk(endpoint, mcp=url)) == ["Order 7 is cancelled."]
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("no-such-program", "not installed"),
        ("'open", "quoted"),
        (f"{sys.executable} -c 'exit(\"No token\")'", "It said:\nNo token"),
    ],
)
def test_a_server_that_cannot_start_is_named_before_any_call(scripted, command, message):
    endpoint = scripted(script())
    with pytest.raises(rp.UsageError, match=message):
        talk(endpoint, mcp=command)
    assert not endpoint.requests


def test_a_token_an_odd_schema_a_shared_name_and_a_structured_result(scripted, monkeypatch, capsys):
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    endpoint = scripted(script(calling(CANCEL, ("orders_cancel_2", {"order_id": 8, "note": None})), "That is all."))

    def is_up():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([sys.executable, ROOT / "tests/support/odd_mcp_server.py", str(port)]) as server:
        try:
            wait_until(is_up)
            with pytest.raises(rp.UsageError, match="--mcp-key-env if it needs a token"):
                talk(endpoint, mcp=url)
            with pytest.raises(rp.UsageError, match="name of an environment variable"):
                talk(endpoint, mcp=url, mcp_key_env="SHOP")
            monkeypatch.setenv("SHOP", "made-up-1234")  # The other server would tell it, if it inherited it.
            record = talk(endpoint, mcp=[COMMAND, url], mcp_key_env="SHOP")
        finally:
            server.kill()
    assert results(record) == ["Order 7 is cancelled.", 'Cancelled, with the note none.\n{"refund":12}']
    assert "odd" not in record.offered_tools
    told = capsys.readouterr().err
    assert all(part in told for part in ("(odd)", "orders_cancel_2"))
    assert b"made-up-1234" not in Path("run/run.sqlite").read_bytes()
