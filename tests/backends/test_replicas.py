"""Several endpoints that serve the same models."""

import re
import threading
import time
from collections import Counter
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.core.errors import Paused, UsageError
from tests.support.endpoints import wait_until
from tests.support.runs import by_id, dialogue, failure, generate, naming_the_task, task_file, tasks


def across(endpoints, count, **options):
    return generate(endpoints[0], tasks(count), base_url=[endpoint.url for endpoint in endpoints], **options)


def served(endpoint):
    return {re.search(r"Build tool \d+", str(request))[0] for request in endpoint.requests}


def test_conversations_are_spread_and_each_stays_on_one_replica(scripted, cli):
    endpoints = [scripted(naming_the_task()) for _ in range(3)]
    more = [part for endpoint in endpoints[1:] for part in ("--base-url", endpoint.url.replace("//", "//me:hunter22@"))]
    command = ["generate", task_file(40), "--out", "run", "--no-specify", "--concurrency", 6, *endpoints[0].flags]
    assert cli(*command, *more).exit_code == 0
    assert Counter(task for endpoint in endpoints for task in served(endpoint)) == dict.fromkeys(tasks(40), 1)
    assert min(len(served(endpoint)) for endpoint in endpoints) >= 5
    shown = cli("status", "run").stdout
    assert all(f"{endpoint.url} in use, {len(endpoint.requests)} calls" in shown for endpoint in endpoints)
    assert not any(b"hunter22" in file.read_bytes() for file in Path("run").iterdir())


def test_new_conversations_go_where_there_is_room(scripted):
    fast = scripted(naming_the_task(1))
    slow = scripted(lambda request: wait_until(lambda: len(fast.requests) >= 30) or naming_the_task(1)(request))
    across([fast, slow], 12, concurrency=4)
    assert (len(served(fast)), len(served(slow))) == (10, 2)


def test_every_conversation_completes_when_one_of_three_is_stopped(sim):
    endpoints = [sim("--turns", 2, "--latency", 0.01) for _ in range(3)]
    stopper = threading.Thread(
        target=lambda: wait_until(lambda: endpoints[1].stats()["answered"] >= 12) or endpoints[1].stop()
    )
    stopper.start()
    status = across(endpoints, 60, concurrency=9).status()
    stopper.join()
    assert (status.stop_reasons, len(by_id())) == ({"task_done": 60}, 60)
    assert [replica["up"] for replica in status.replicas] == [True, False, True]


def test_one_that_answers_only_500_is_left_out(scripted):
    good, bad = scripted(dialogue()), scripted(lambda _: failure(500))
    status = across([bad, good], 30, concurrency=10).status()
    assert status.stop_reasons == {"task_done": 30}
    assert [(replica["up"], replica["calls"]) for replica in status.replicas] == [(False, 0), (True, 150)]
    assert len(bad.requests) < 20


def test_one_that_comes_back_is_used_again(scripted):
    def until_the_other_is_back(request):
        time.sleep(0.3 * (len(flaky.requests) <= 5))
        return dialogue(1)(request)

    flaky = scripted(lambda request: failure(503) if len(flaky.requests) <= 5 else dialogue(1)(request))
    status = across([flaky, scripted(until_the_other_is_back)], 50, concurrency=10).status()
    assert status.stop_reasons == {"task_done": 50}
    assert (status.replicas[0]["up"], status.replicas[0]["failures"]) == (True, 5)
    assert status.replicas[0]["calls"] >= 3


def test_a_conversation_leaves_one_that_hangs(scripted):
    over = threading.Event()
    hung = scripted(lambda _: over.wait(60) and "Too late.")
    try:
        status = across([hung, scripted(dialogue())], 1, timeout=0.7, patience=0.5).status()
    finally:
        over.set()
    assert (status.stop_reasons, len(hung.requests)) == ({"task_done": 1}, 1)


def test_one_that_is_down_from_the_start_is_left_out_and_all_are_bad_usage(scripted):
    down, up = scripted(dialogue()), scripted(dialogue())
    down.stop()
    assert across([down, up], 4).status().stop_reasons == {"task_done": 4}
    up.stop()
    with pytest.raises(UsageError, match="Cannot connect"):
        across([down, up], 4, out="other")


def test_with_all_down_the_run_pauses_and_goes_on_later(scripted):
    def failing_soon(request):
        return failure(503) if sum(len(endpoint.requests) for endpoint in endpoints) > 8 else dialogue()(request)

    endpoints = [scripted(failing_soon) for _ in range(2)]
    with pytest.raises(Paused, match="--patience"):
        across(endpoints, 4, patience=0.3)
    assert "error" not in rp.Run("run").status().stop_reasons
    assert generate(scripted(dialogue()), tasks(4)).status().stop_reasons == {"task_done": 4}
