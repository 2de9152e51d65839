"""A broken server does not use up the tasks, and a bad task does not stop the run."""

import threading

import pytest

import camel_rp as rp
from tests.support.runs import by_id, dialogue, failure, generate, lines, naming_the_task, task_file, tasks

OVERFLOW = failure(400, code="context_length_exceeded")


def reasons():
    return rp.Run("run").status().stop_reasons


def test_empty_replies_pause_the_run_and_all_complete_once_it_is_mended(scripted, cli):
    endpoint = scripted(lambda _: "")
    command = ["generate", task_file(400), "--out", "run", "--no-specify", "--cache", "cache", *endpoint.flags]
    for start in (1, 2):
        paused = cli(*command)
        assert (paused.exit_code, len(endpoint.requests) <= 200 * start) == (3, True)
        assert "finish_reason='stop', content=''" in paused.stderr
        assert "chat template" in paused.stderr
    endpoint.script = dialogue(1)
    assert cli(*command).exit_code == 0
    assert (reasons(), len(by_id())) == ({"task_done": 400}, 400)


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (
            {"message": {"content": None, "reasoning_content": "Let me see."}},
            "(?s)Let me see.*All its text is reasoning",
        ),
        ({"message": {"content": "Instruction: Write"}, "finish_reason": "length"}, "Raise --max-tokens"),
        (OVERFLOW, "larger"),
        (failure(400), "It went wrong"),
    ],
)
def test_the_pause_names_the_likely_cause(scripted, reply, shown):
    endpoint = scripted(lambda _: reply)
    with pytest.raises(rp.Paused, match=shown):
        generate(endpoint, tasks(30), concurrency=1)
    assert len(lines()) == 20
    endpoint.script = dialogue(1)
    assert generate(endpoint, tasks(30)).status().stop_reasons == {"task_done": 30}


def test_a_server_that_breaks_midway_loses_no_conversation(scripted):
    endpoint = scripted(lambda request: "" if len(endpoint.requests) > 60 else dialogue(3)(request))
    with pytest.raises(rp.Paused, match="empty_reply"):
        generate(endpoint, tasks(80), concurrency=8)
    endpoint.script = dialogue(3)
    assert generate(endpoint, tasks(80)).status().stop_reasons == {"task_done": 80}


def test_quick_failures_beside_a_slow_good_conversation_pause_nothing(scripted):
    many_failed = threading.Event()

    def script(request):
        if len(endpoint.requests) > 20:
            many_failed.set()
        return many_failed.wait(30) and naming_the_task(1)(request) if "000" in str(request) else OVERFLOW

    endpoint = scripted(script)
    assert generate(endpoint, tasks(30), concurrency=4).status().stop_reasons == {"context_limit": 29, "task_done": 1}


@pytest.mark.parametrize("bad_first", [True, False])
def test_a_block_of_bad_tasks_pauses_only_once(scripted, bad_first):
    endpoint = scripted(lambda request: OVERFLOW if "Hopeless" in str(request) else dialogue(1)(request))
    bad = [f"Hopeless {task}" for task in tasks(20)]
    rows = bad + tasks(3) if bad_first else tasks(3) + bad
    with pytest.raises(rp.Paused):
        generate(endpoint, rows, concurrency=1)
    assert generate(endpoint, rows, concurrency=1).status().stop_reasons == {"context_limit": 20, "task_done": 3}


def test_retry_reopens_from_the_step_that_failed(scripted, cli):
    def script(request):
        late = len(request["messages"]) > 3
        if late and "002" not in str(request):
            return OVERFLOW if "000" in str(request) else ""
        return naming_the_task()(request)

    endpoint = scripted(script)
    command = ["generate", task_file(3), "--out", "run", "--no-specify", "--seed", 1, *endpoint.flags]
    cli(*command)
    endpoint.script, before = naming_the_task(), list(endpoint.requests)
    assert "1 more are reopened" in cli(*command, "--retry", "context_limit", "--dry-run").stdout
    assert cli(*command, "--retry", "context_limit").exit_code == 0
    assert (reasons(), len(endpoint.requests) - len(before)) == ({"task_done": 2, "empty_reply": 1}, 3)
    assert generate(endpoint, "tasks.txt", seed=1, retry=["empty_reply", "refusal"]).status().done == 3
    assert (reasons(), len(by_id())) == ({"task_done": 3}, 3)
    assert not [request for request in endpoint.requests[len(before) :] if request in before]


@pytest.mark.parametrize(("reason", "advice"), [("context_limt", "context_limit"), ("max_turns", "--max-turns")])
def test_retry_refuses_what_is_no_failure(scripted, reason, advice):
    endpoint = scripted(dialogue())
    generate(endpoint, tasks(1), max_turns=1)
    with pytest.raises(rp.UsageError, match=advice):
        generate(endpoint, tasks(1), max_turns=1, retry=reason)


@pytest.mark.parametrize("fault", [403, 503, 504, "timeout"])
@pytest.mark.parametrize(("bad", "concurrency"), [("000", 1), ("003", 1), ("002", 32)])
def test_one_task_that_is_never_served_ends_in_error(scripted, cli, fault, bad, concurrency):
    over = threading.Event()

    def script(request):
        if f"tool {bad}" not in str(request):
            return dialogue(1)(request)
        return over.wait(30) and "Too late." if fault == "timeout" else failure(fault)

    flags = ["--no-specify", "--patience", 0.2, "--concurrency", concurrency, *scripted(script).flags]
    try:
        for _ in range(2):
            result = cli(
                "generate", task_file(4), "--out", "run", *flags, "--timeout", 0.6 if fault == "timeout" else 60
            )
            assert (result.exit_code, reasons()) == (1, {"task_done": 3, "error": 1})
            assert "key" not in result.stderr
    finally:
        over.set()


def test_a_403_for_every_task_is_about_the_key(scripted):
    endpoint = scripted(lambda _: failure(403))
    for count in (1, 200):
        with pytest.raises(rp.UsageError, match="needs a key"):
            generate(endpoint, tasks(count))
    assert len(endpoint.requests) < 50


def test_an_outage_with_one_conversation_at_a_time_fails_none(scripted):
    endpoint = scripted(lambda request: failure(503) if len(endpoint.requests) > 4 else dialogue(1)(request))
    for _ in range(2):
        with pytest.raises(rp.Paused, match="--patience"):
            generate(endpoint, tasks(9), concurrency=1, patience=0.2)
        assert reasons() == {"task_done": 1}


def test_neighbouring_bad_tasks_pause_only_once(scripted):
    endpoint = scripted(lambda request: naming_the_task(1)(request) if "002" in str(request) else failure(504))
    with pytest.raises(rp.Paused):
        generate(endpoint, tasks(3), concurrency=1, patience=0.1)
    assert generate(endpoint, tasks(3), concurrency=1, patience=0.1).status().stop_reasons == {
        "error": 2,
        "task_done": 1,
    }
