"""Real signals to a real process."""

import signal
import threading
import time

import pytest

import camel_rp as rp
from tests.support.endpoints import wait_until
from tests.support.runs import by_id, dialogue, generate, spawn, task_file, tasks


def command_for(endpoint, count, *flags):
    return ["generate", task_file(count), "--out", "run", "--no-specify", "--concurrency", 4, *endpoint.flags, *flags]


def stop_after(calls, endpoint, command, number):
    """The endpoint itself sends the signal, so that it meets the run at work."""
    script, due = endpoint.script, len(endpoint.requests) + calls
    sent = threading.Lock()

    def signalling(request):
        if len(endpoint.requests) >= due and sent.acquire(blocking=False):
            process.send_signal(number)
        return script(request)

    endpoint.script = signalling
    with spawn(*command) as process:
        said = process.communicate()[1]
    endpoint.script = script
    return process.returncode, said


def test_kill_9_costs_only_the_calls_in_flight(scripted, cli):
    endpoint = scripted(dialogue())
    command = command_for(endpoint, 16)
    for calls in (19, 26):
        assert stop_after(calls, endpoint, command, signal.SIGKILL)[0] == -signal.SIGKILL
    assert cli(*command).exit_code == 0
    generate(scripted(dialogue()), tasks(16), "clean")
    assert by_id() == by_id("clean")
    assert len(endpoint.requests) <= 80 + 2 * 4


def test_a_killed_call_counts_against_the_budget(scripted, cli):
    endpoint = scripted(lambda request: {"message": {"content": dialogue()(request)}, "usage": billed})
    billed = {"prompt_tokens": 100, "completion_tokens": 1000}
    command = command_for(endpoint, 16, "--price", "0,1000", "--max-tokens", 1000, "--budget", 30)
    stop_after(7, endpoint, command, signal.SIGKILL)
    assert rp.Run("run").status().unsettled >= 1
    assert cli(*command).exit_code == 3
    assert 20 <= len(endpoint.requests) <= 30


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_keeps_the_replies_in_flight(scripted, cli, number):
    endpoint = scripted(lambda request: time.sleep(0.02) or dialogue()(request))
    command = command_for(endpoint, 12)
    code, said = stop_after(10, endpoint, command, number)
    assert (code, "Traceback" in said) == (130, False)
    assert "run the same command again" in said
    assert cli(*command).exit_code == 0
    assert (len(by_id()), len(endpoint.requests)) == (12, 60)


def test_ctrl_c_does_not_wait_for_an_endpoint_that_hangs(scripted):
    over = threading.Event()
    endpoint = scripted(lambda request: over.wait(120) and "Too late.")
    with spawn(*command_for(endpoint, 2)) as process:
        try:
            wait_until(lambda: endpoint.requests)
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
        finally:
            over.set()
