"""Prices and the budget, checked against the endpoint's own count."""

import pytest

import camel_rp as rp
from camel_rp.core.errors import Paused, UsageError
from tests.support.runs import dialogue, failure, generate, lines, tasks

PRICED = {"price": "1,4", "max_tokens": 1000}


def billed(endpoint):
    stats = endpoint.stats()
    return (stats["prompt_tokens"] + 4 * stats["completion_tokens"]) / 1e6


def with_usage(usage):
    return lambda request: {"message": {"content": dialogue(1)(request)}, "usage": usage}


def test_a_budget_is_used_up_in_whole_conversations_and_a_higher_one_continues(sim):
    endpoint = sim("--turns", 3)
    for budget in (0.15, 0.15, 0.25):
        with pytest.raises(Paused, match="--budget"):
            generate(endpoint, tasks(60), budget=budget, **PRICED)
        assert 0.85 * budget <= billed(endpoint) <= budget
        assert sum(float(line["cost"]) for line in lines()) >= 0.8 * billed(endpoint)
    status = generate(endpoint, tasks(60), budget=10, **PRICED).status()
    assert (status.done, status.unsettled, endpoint.stats()["answered"]) == (60, 0, 60 * 7)
    assert status.cost == pytest.approx(billed(endpoint))


def test_calls_that_were_billed_but_never_answered_count(scripted):
    full = with_usage({"prompt_tokens": 1, "completion_tokens": 1000})
    cut = {"headers": {"content-length": 9999}}
    endpoint = scripted(lambda request: cut if len(endpoint.requests) % 4 == 0 else full(request))
    for _ in range(2):
        with pytest.raises(Paused, match="--budget"):
            generate(endpoint, tasks(20), price="0,1000", max_tokens=1000, budget=12)
    status = rp.Run("run").status()
    assert status.unsettled > 0
    assert status.cost + status.unsettled == len(endpoint.requests) <= 12


def test_a_refused_call_costs_nothing(scripted):
    endpoint = scripted(lambda request: failure(503) if len(endpoint.requests) == 1 else dialogue()(request))
    assert generate(endpoint, tasks(1), budget=1, **PRICED).status().unsettled == 0


@pytest.mark.parametrize("budget", [0, 1e-9, 0.004])
def test_a_budget_below_one_call_sends_nothing(scripted, budget):
    endpoint = scripted(dialogue())
    with pytest.raises(Paused, match="--max-tokens"):
        generate(endpoint, tasks(3), budget=budget, **PRICED)
    assert not endpoint.requests


def test_a_budget_always_sends_a_reply_cap(scripted):
    endpoint = scripted(dialogue())
    generate(endpoint, tasks(1), budget=1, price="1,4")
    assert {request["max_tokens"] for request in endpoint.requests} == {4096}


def test_a_budget_on_an_unpriced_model_is_refused(scripted):
    endpoint = scripted(dialogue())
    with pytest.raises(UsageError, match="--price"):
        generate(endpoint, tasks(1), budget=1)
    assert not endpoint.requests


def test_what_was_spent_before_there_was_a_price_counts(scripted):
    endpoint = scripted(dialogue())
    assert generate(endpoint, tasks(1)).status().cost is None
    assert lines()[0]["cost"] == ""
    with pytest.raises(Paused):
        generate(endpoint, tasks(2), price="0,1000", max_tokens=10, budget=0.055)
    assert len(endpoint.requests) == 5


def test_cached_tokens_have_their_own_rate(scripted):
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}}
    status = generate(scripted(with_usage(usage)), tasks(1), price="10,20,1").status()
    assert status.cost == pytest.approx(3 * (200 * 10 + 800 * 1 + 100 * 20) / 1e6)
    assert status.usage.cached_tokens == 2400


def test_roles_with_one_model_keep_their_own_prices(scripted):
    endpoint = scripted(lambda request: "Because.")

    async def interview(chat, task):
        for name in ("cheap", "dear"):
            await chat.ask(rp.Agent(name), "Why?")
        return "task_done"

    options = {"model": "m", "base_url": endpoint.url, "price": "0,1", "roles": {"dear": {"price": "0,100"}}}
    assert rp.generate(interview, tasks(1), out="run", **options).status().cost == pytest.approx(1010 / 1e6)


def test_a_known_model_is_priced_as_genai_prices_does(scripted):
    from genai_prices import Usage, calc_price

    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 800}}
    endpoint = scripted(lambda request: with_usage(usage)(request | {"model": roles[request["model"]]}))
    roles = {"gpt-4o": "user", "gpt-4o-mini": "assistant"}
    status = generate(endpoint, tasks(1), user_model="gpt-4o", assistant_model="gpt-4o-mini").status()
    used = Usage(input_tokens=1000, output_tokens=100, cache_read_tokens=800)
    assert status.cost == pytest.approx(float(sum(calc_price(used, r["model"]).total_price for r in endpoint.requests)))


def test_missing_usage_is_estimated_and_said_to_be(scripted, cli):
    status = generate(scripted(with_usage(None)), tasks(1), price="1,4").status()
    assert status.usage.estimated
    assert status.cost > 0
    assert "estimated" in cli("status", "run").stdout
