"""Faults: which are retried, which end a conversation, and which pause the run."""

import time

import pytest

import camel_rp as rp
from camel_rp.core.errors import Paused
from tests.support.runs import by_id, dialogue, failure, generate, lines, task_file, tasks

FAULTS = [
    *map(failure, (408, 409, 429, 500, 502, 503, 504, 529, 200)),
    {"body": {"choices": []}},
    {"finish_reason": "error"},
    {"headers": {"content-length": 9999}},
]


def test_every_passing_fault_is_retried(scripted):
    waiting = list(FAULTS)
    endpoint = scripted(lambda request: waiting.pop() if waiting else dialogue()(request))
    assert generate(endpoint, tasks(len(FAULTS))).status().stop_reasons == {"task_done": len(FAULTS)}
    assert len(endpoint.requests) == 6 * len(FAULTS)


def test_a_faulty_endpoint_gives_the_same_records(sim):
    faulty = sim("--turns", 1, "--faults", 0.2)
    generate(faulty, tasks(40))
    generate(sim("--turns", 1), tasks(40), "clean")
    assert by_id() == by_id("clean")
    assert faulty.stats()["answered"] == 120 < faulty.stats()["requests"]


@pytest.mark.parametrize("hint", [{"retry-after-ms": 500}, {"retry-after": 0.5}])
def test_a_hint_is_honoured(scripted, hint):
    times = []

    def script(request):
        times.append(time.monotonic())
        return failure(429, hint) if len(times) == 1 else dialogue(1)(request)

    generate(scripted(script), tasks(1))
    assert times[1] - times[0] >= 0.5


def test_a_hint_of_an_hour_pauses_the_run(scripted):
    with pytest.raises(Paused, match="3,600 s"):
        generate(scripted(lambda request: failure(429, {"retry-after": 3600})), tasks(1))


@pytest.mark.parametrize("fault", [failure(500), failure(503), failure(429), failure(429, code="insufficient_quota")])
def test_an_outage_pauses_the_run_and_fails_no_conversation(scripted, cli, fault):
    endpoint = scripted(lambda request: fault if len(endpoint.requests) > 22 else dialogue()(request))
    command = ["generate", task_file(10), "--out", "run", "--no-specify", "--concurrency", 3, *endpoint.flags]
    paused = cli(*command, "--patience", 0.3)
    assert paused.exit_code == 3
    assert "It went wrong" in paused.stderr
    assert "same command again" in paused.stderr
    assert {line["stop_reason"] for line in lines()} == {"task_done"}
    endpoint.script = dialogue()
    assert cli(*command).exit_code == 0
    assert rp.Run("run").status().usage.calls == 50


def test_a_server_that_goes_away_pauses_the_run(scripted):
    def script(request):
        if len(endpoint.requests) == 7:
            endpoint.stop()
        return dialogue()(request)

    endpoint = scripted(script)
    with pytest.raises(Paused, match="No call has succeeded"):
        generate(endpoint, tasks(5), concurrency=1, patience=0.3)
    assert (rp.Run("run").status().done, rp.Run("run").status().failed) == (1, 0)


@pytest.mark.slow
def test_an_outage_is_not_blamed_on_the_only_request_to_a_model(scripted):
    def script(request):
        return dialogue()(request) if "000" in str(request) and request["model"] == "user" else failure(500)

    with pytest.raises(Paused):
        generate(scripted(script), tasks(3), patience=25)
    assert lines() == []


@pytest.mark.slow
def test_a_request_that_always_fails_ends_only_its_conversation(scripted):
    endpoint = scripted(lambda request: failure(500) if "002" in str(request) else dialogue()(request))
    assert generate(endpoint, tasks(6)).status().stop_reasons == {"task_done": 5, "error": 1}
