"""Pacing, on a clock that the tests control. scripts/benchmarks/trials.py shows the speed."""

import asyncio
import random
import time
from itertools import pairwise

import pytest

from camel_rp.backends.pacing import RateFinder
from camel_rp.backends.router import Policy, Router
from camel_rp.core.agent import Model
from camel_rp.core.backend import Call, Reply
from camel_rp.core.halt import Halt
from camel_rp.jobs.job import Job
from tests.support.clock import run_on_a_skipping_clock
from tests.support.runs import dialogue, generate, tasks

URL = "http://127.0.0.1:1/v1"


def gaps(policy, *, stated=(None, None), tokens=0, at_once=True, timeout=600):
    """The seconds between ten requests, each of which is answered at once."""
    model, times = Model(model="m", base_url=URL, price=(0, 0), timeout=timeout), []

    async def send(url, price):
        times.append(asyncio.get_running_loop().time())
        return Reply("Soup.", prompt_tokens=tokens)

    async def main():
        router = Router(policy, Halt(), print)
        router.note_limits(URL, "m", *stated)
        calls = [router.govern(Call(model, str(number), 40, ""), send) for number in range(10)]
        for batch in [calls] if at_once else zip(calls):
            await asyncio.gather(*batch)

    run_on_a_skipping_clock(main)
    return [later - earlier for earlier, later in pairwise(times)]


def test_without_a_limit_nothing_waits():
    assert gaps(Policy()) == [0] * 9


def test_rpm_spaces_requests_evenly():
    assert gaps(Policy(rpm=6)) == pytest.approx([10] * 9)


def test_tpm_goes_by_the_tokens_that_were_used():
    assert gaps(Policy(tpm=30_000), tokens=5000, at_once=False)[1:] == pytest.approx([10] * 8, abs=0.1)


@pytest.mark.parametrize("stated", [(60, None), (None, 6000)])
def test_a_stated_limit_is_kept_to(stated):
    assert gaps(Policy(), stated=stated, tokens=100, at_once=False)[1:] == pytest.approx([1.01] * 8, abs=0.06)


def test_waiting_for_our_own_pace_is_no_timeout():
    assert gaps(Policy(rpm=1, patience=0.01), timeout=1) == pytest.approx([60] * 9)


@pytest.mark.parametrize(
    ("header", "stated"), [("x-ratelimit-limit-requests", (6e6, None)), ("x-ratelimit-limit-tokens", (None, 6e6))]
)
def test_a_limit_is_taken_from_the_headers(scripted, monkeypatch, header, stated):
    noted = set()
    monkeypatch.setattr("camel_rp.backends.pacing.Pacer.stated", lambda _, *limits: noted.add(limits))
    generate(scripted(lambda r: {"message": {"content": dialogue(1)(r)}, "headers": {header: 6_000_000}}), tasks(1))
    assert noted == {stated}


def test_the_options_become_the_policy():
    assert Job.prepare("", {"model": "m", "rpm": 30, "tpm": 900, "patience": 5}).policy == Policy(30, 900, 5)


@pytest.mark.parametrize("burst", [1, 64, 512])
def test_a_few_percent_of_refusals_do_not_throttle(burst):
    finder, chance = RateFinder(), random.Random(0)
    for _ in range(20_000 // burst):
        now = time.monotonic()
        for ticket in [finder.take_slot(now, was_held=False) for _ in range(burst)]:
            if chance.random() < 0.03:
                finder.refused(ticket)
        assert finder.next_slot <= now


def test_a_run_of_refusals_slows_down_and_quiet_speeds_up_again():
    finder, now = RateFinder(), time.monotonic()
    for ticket in [finder.take_slot(now, was_held=False) for _ in range(20)][10:]:
        finder.refused(ticket)
    gaps = []
    for second in range(2, 60):
        finder.take_slot(now + second, was_held=True)
        gaps.append(finder.next_slot - now - second)
    assert gaps[0] > 1 / 20 > 100 * gaps[-1]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--hide-limits"]])
def test_a_limit_over_all_models_is_found(sim, flags):
    endpoint = sim("--rpm", 3000, "--latency", 0.05, *flags)
    # Long enough to outlast the first estimate, under which up to a tenth may be refused.
    assert generate(endpoint, tasks(100)).status().done == 100
    assert endpoint.stats()["refused:rate"] < 0.1 * endpoint.stats()["requests"]
