"""Pacing. These tests bound how soon requests come, never how late: scripts/benchmarks/trials.py shows the speed."""

import random
import time

import pytest

from camel_rp.backends.pacing import RateFinder
from tests.support.runs import dialogue, generate, tasks


def arrivals(scripted, reply_with=None, **options):
    """When each of the assistant's ten requests came."""
    times = []

    def script(request):
        if request["model"] == "assistant":
            times.append(time.monotonic())
        return {"message": {"content": dialogue(1)(request)}} | (reply_with or {})

    began = time.monotonic()
    generate(scripted(script), tasks(10), max_turns=1, **options)
    return [moment - began for moment in sorted(times)]


def test_rpm_spaces_requests_evenly(scripted):
    assert all(moment >= place * 0.05 for place, moment in enumerate(arrivals(scripted, rpm=1200)))


def test_tpm_goes_by_the_tokens_that_were_used(scripted):
    usage = {"prompt_tokens": 4000, "completion_tokens": 1000}
    assert arrivals(scripted, {"usage": usage}, tpm=3_000_000, concurrency=1)[-1] >= 8 * 0.1


@pytest.mark.parametrize("limit", [{"x-ratelimit-limit-requests": 600}, {"x-ratelimit-limit-tokens": 66_000}])
def test_a_limit_is_taken_from_the_headers(scripted, limit):
    assert arrivals(scripted, {"headers": limit}, concurrency=1)[-1] >= 6 * 0.1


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
    assert generate(endpoint, tasks(40)).status().done == 40
    assert endpoint.stats()["refused:rate"] < 0.1 * endpoint.stats()["requests"]
