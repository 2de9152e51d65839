"""The true bill: what real endpoints charge beyond their prompt and completion counts."""

import random
import threading
from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price

import camel_rp as rp
from camel_rp.backends.prices import Tokens, price_of
from camel_rp.core.agent import Model
from tests.support.runs import dialogue, generate, task_file, tasks

USAGE = {"prompt_tokens": 1000, "completion_tokens": 100}


async def one_call(chat, task):
    await chat.ask(rp.Agent("asker"), "Why?")


def cost_of(scripted, usage=USAGE, fields=None, **options):
    body = {"choices": [{"message": {"content": "Because."}}], "usage": usage} | (fields or {})
    endpoint = scripted(lambda _: {"body": body})
    return rp.run(one_call, "Ask", out="run", base_url=endpoint.url, **{"model": "m"} | options).cost


@pytest.mark.parametrize(
    ("more", "cost"),
    [
        ({"total_tokens": 6100}, 1000 * 1e-6 + 5100 * 4e-6),
        ({"total_tokens": 1100, "completion_tokens_details": {"reasoning_tokens": 60}}, 0.0014),
        ({"total_tokens": 7}, 0.0014),
        ({"cost": 0.25}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": {"total_cost": 0.25}}, 0.25),
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.2}}, 0.21),
        ({"cost": 0.2, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.2}}, 0.2),
        *(({"cost": nonsense}, 0.0014) for nonsense in (-1, "free", True, None, 1e300)),
    ],
)
def test_hidden_reasoning_and_stated_charges_are_billed(scripted, more, cost):
    assert cost_of(scripted, USAGE | more, price="1,4") == pytest.approx(cost)


def test_a_stated_charge_needs_no_price(scripted):
    assert cost_of(scripted, USAGE | {"cost": 0.25}) == 0.25


@pytest.mark.parametrize("tier", ["default", "flex", "priority"])
def test_a_reply_is_priced_by_the_tier_that_it_names(scripted, tier):
    used = Usage(input_tokens=1000, output_tokens=100)
    listed = {t: calc_price(used, "gpt-5", price_context={"service_tier": t}) for t in ("default", "flex", "priority")}
    assert len({price.total_price for price in listed.values()}) == 3
    cost = cost_of(scripted, fields={"service_tier": tier}, model="gpt-5", extra_body={"service_tier": "flex"})
    assert cost == pytest.approx(float(listed[tier].total_price))


def test_cache_writes_cost_more(scripted):
    usage = USAGE | {"prompt_tokens_details": {"cache_write_tokens": 800}}
    assert cost_of(scripted, usage, model="claude-sonnet-4-5") == pytest.approx((200 * 3 + 800 * 3.75 + 1500) / 1e6)


@pytest.mark.parametrize(("price", "per_write"), [("4,0", 5), ("4,0,1", 5), ("4,0,1,8", 8), ("4,0,1,4", 4)])
def test_a_given_price_counts_cache_writes(scripted, price, per_write):
    usage = USAGE | {"prompt_tokens_details": {"cache_write_tokens": 800}}
    cost = cost_of(scripted, usage, price=price)
    assert cost == pytest.approx((200 * 4 + 800 * per_write) / 1e6)
    assert price_of(Model(model="m", price=price)).at_worst(Tokens(1250, 100)) >= cost


def test_without_counts_each_character_outside_ascii_is_a_token(scripted):
    endpoint = scripted(lambda _: {"message": {"content": "なぜなら空が青いから"}, "usage": None})
    assert rp.run(one_call, "Ask", out="run", base_url=endpoint.url, model="m").usage.completion_tokens == 10


def test_a_fee_for_each_request_counts():
    price = price_of(Model(model="sonar"), "https://api.perplexity.ai")
    listed = calc_price(Usage(input_tokens=10, output_tokens=10), "sonar", provider_id="perplexity")
    assert price.of(Tokens(10, 10)) == pytest.approx(float(listed.total_price))
    assert price.at_worst(Tokens(10, 10)) >= price.of(Tokens(0, 0)) > 0


def test_a_price_follows_the_time_of_day_and_the_dearest_is_reserved(monkeypatch):
    price, tokens, costs = price_of(Model(model="deepseek-r1"), "https://api.deepseek.com"), Tokens(1e6, 0), []
    for hour in (12, 20):
        moment = datetime(2026, 12, 1, hour, tzinfo=UTC)
        monkeypatch.setattr("genai_prices.data_snapshot.datetime", type("Clock", (), {"now": lambda tz, m=moment: m}))
        costs.append(price.of(tokens))
        assert price.at_worst(tokens) == costs[0]
    assert costs[0] > costs[1]


def test_a_filtered_prompt_is_billed_and_one_that_is_too_long_is_not(scripted):
    for code, is_billed in (("content_filter", True), ("context_length_exceeded", False)):
        endpoint = scripted(lambda _, code=code: {"status": 400, "body": {"error": {"message": "No", "code": code}}})
        assert (generate(endpoint, tasks(1), code, price="1,4").status().cost > 0) == is_billed


def test_a_price_that_comes_from_the_name_alone_is_announced(scripted, cli):
    endpoint = scripted(lambda _: "<TASK_DONE>")
    command = ["generate", task_file(1), "--base-url", endpoint.url, "--model", "deepseek-r1:8b", "--no-specify"]
    for said in (cli(*command, "--out", "run").stderr, cli(*command, "--dry-run").stderr):
        assert said.count("priced by its name") == 1
        assert "genai-prices' entry for deepseek-r1 hosted" in said
        assert "--price 0,0" in said
    assert "priced by its name" not in cli(*command, "--out", "free", "--price", "0,0").stderr


def hidden_reasoning(usd):
    return {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 100 + round((usd - 3e-4) / 15e-6)}


def stated_charge(usd):
    return {"prompt_tokens": 100, "completion_tokens": 10, "cost": usd}


@pytest.mark.parametrize("usage", [hidden_reasoning, stated_charge])
@pytest.mark.parametrize(("least", "most"), [(0.3, 0.3), (0.05, 0.05), (0.004, 0.004), (0.01, 0.06)])
def test_a_budget_holds_by_the_endpoints_count(scripted, usage, least, most):
    bills, chance, lock = [], random.Random(0), threading.Lock()

    def script(request):
        with lock:
            bills.append(chance.uniform(least, most))
            return {"message": {"content": dialogue(2)(request)}, "usage": usage(bills[-1])}

    endpoint = scripted(script)
    for _ in range(2):  # A restart must not forget what replies cost.
        with pytest.raises(rp.Paused, match="--budget"):
            generate(endpoint, tasks(200), budget=1, price="3,15", max_tokens=100)
        assert 0.7 <= sum(bills) <= 1
    assert rp.Run("run").status().cost == pytest.approx(sum(bills), rel=0.01)
