"""Finding how many calls a server can carry. The limit is tested under a clock that skips ahead."""

import asyncio
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import camel_rp as rp
from camel_rp.backends.capacity import Capacity, Deadlines
from camel_rp.backends.failures import CacheFull, TimedOut, Transient
from camel_rp.core.backend import Reply
from camel_rp.core.halt import Halt
from tests.support.clock import run_on_a_skipping_clock
from tests.support.runs import dialogue, failure, generate, tasks

TIMEOUT = 3


def play(serve, *, conversations=32, calls=30):
    """Returns the seconds that it all took, the failures, and each call's latency."""
    latencies, failures = [], []

    async def main():
        loop, capacity, deadlines = asyncio.get_running_loop(), Capacity(Halt()), Deadlines()

        async def send(number):
            sent = loop.time()
            try:
                # The server goes on with a call that was dropped.
                await deadlines.within(TIMEOUT, asyncio.shield(serve(number)))
            except TimeoutError:
                raise TimedOut("No reply") from None
            latencies.append(loop.time() - sent)
            return Reply("Hello", completion_tokens=1)

        async def converse():
            number = 0
            while number < calls:
                try:
                    await capacity.in_slot(0, lambda n=number: capacity.measure(TIMEOUT, lambda: send(n)))
                    number += 1
                except Transient as fault:
                    failures.append(fault)
                await asyncio.sleep(0.001)

        await asyncio.gather(*(converse() for _ in range(conversations)))
        return loop.time()

    return run_on_a_skipping_clock(main), len(failures), latencies


@pytest.mark.parametrize("conversations", [32, 64])
def test_a_queue_is_kept_shorter_than_the_timeout(conversations):
    slots = asyncio.Semaphore(2)

    async def serve(_):
        async with slots:
            await asyncio.sleep(0.3)

    seconds, failures, latencies = play(serve, conversations=conversations)
    assert failures == 0
    assert max(latencies[len(latencies) // 4 :]) < TIMEOUT
    assert seconds < 1.05 * conversations * 30 * 0.3 / 2


@pytest.mark.parametrize(
    ("latency", "mean"),
    [
        (lambda _, chance: 0.05, 0.05),
        (lambda _, chance: 2.5, 2.5),
        (lambda number, chance: 2 if number % 2 else 0.05, 1.025),
        (lambda _, chance: chance.uniform(0.2, 2.8), 1.5),
    ],
    ids=["fast", "slow", "short and long in turn", "varied"],
)
def test_a_server_without_a_queue_is_not_slowed(latency, mean):
    chance = random.Random(0)
    seconds, failures, _ = play(lambda number: asyncio.sleep(latency(number, chance)), calls=100)
    assert (failures, seconds < 1.15 * 100 * mean) == (0, True)


def test_a_server_that_slows_all_its_calls_alike_is_given_fewer():
    active = []

    async def serve(_):
        active.append(None)
        left = 0.3
        while left > 0:
            await asyncio.sleep(0.05)
            left -= 0.05 * min(1, 2 / len(active))
        active.pop()

    assert play(serve)[1] < 0.1 * 32 * 30


def test_a_full_shared_cache_is_given_fewer():
    active = []

    async def serve(_):
        active.append(None)
        await asyncio.sleep(0.1)
        is_full = len(active) > 5
        await asyncio.sleep(0.1)
        active.pop()
        if is_full:
            raise CacheFull("Context size has been exceeded.", status=500)

    assert play(serve)[1] < 0.5 * 32 * 30


@pytest.mark.slow
def test_a_server_with_two_slots_makes_few_replies_in_vain(scripted):
    with ThreadPoolExecutor(2) as slots:
        endpoint = scripted(lambda request: slots.submit(time.sleep, 0.3).result() or dialogue(1)(request))
        status = generate(endpoint, tasks(64), timeout=3, patience=3).status()
    assert status.stop_reasons == {"task_done": 64}
    assert len(endpoint.requests) <= 1.15 * 64 * 3


def test_a_slow_call_outlasts_the_patience_of_others(scripted):
    """The server takes one call at a time, and turns the others away."""
    busy, turned_away = threading.Lock(), threading.Semaphore(0)

    def script(request):
        if not busy.acquire(blocking=False):
            turned_away.release()
            return failure(503)
        if request is endpoint.requests[0]:
            assert turned_away.acquire(timeout=30) and turned_away.acquire(timeout=30)
            time.sleep(0.5)
        busy.release()
        return dialogue(1)(request)

    endpoint = scripted(script)
    assert generate(endpoint, tasks(2), patience=0.1).status().stop_reasons == {"task_done": 2}


def test_a_pause_waits_for_the_replies_in_flight(scripted, monkeypatch):
    monkeypatch.setattr("camel_rp.runner.pool._GRACE_ON_PAUSE", 0)
    both_sent = threading.Barrier(2, timeout=30)

    def script(request):
        both_sent.wait()
        return failure(402) if "000" in str(request) else time.sleep(0.5) or dialogue(1)(request)

    with pytest.raises(rp.Paused):
        generate(scripted(script), tasks(2))
    assert rp.Run("run").status().usage.calls == 1


def test_as_many_calls_are_in_flight_as_the_concurrency_allows(scripted):
    everyone = threading.Barrier(16, timeout=20)

    def script(request):
        everyone.wait()
        return dialogue(1)(request)

    assert generate(scripted(script), tasks(16), concurrency=16, patience=1).status().stop_reasons == {"task_done": 16}
