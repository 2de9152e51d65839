"""`--batch`, against the simulated Batch API."""

import json
import random
import signal
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.dialogue import write
from tests.support.endpoints import wait_until
from tests.support.runs import by_id, dialogue, failure, generate, spawn, task_file, tasks
from tests.support.spoilt import SPOILT, exported, spoiling

PRICED = {"price": "1,4", "max_tokens": 50}
LIVE_CALL = (100 * 1 + 10 * 4) / 1e6


def messages(out="run"):
    return {name: (line["stop_reason"], line["messages"]) for name, line in by_id(out).items()}


def command(service, count=4):
    return ["generate", task_file(count), "--out", "run", "--no-specify", *service.flags]


def is_about(request, number):
    return f"tool {number:03}" in request["messages"][0]["content"]


def until_done(cli, *arguments):
    """As cron would. Returns the last result."""
    results = []
    wait_until(lambda: results.append(cli(*arguments)) or results[-1].exit_code != 3)
    assert len(results) > 1
    return results[-1]


def test_the_same_messages_at_half_the_cost(scripted, batches):
    endpoint = scripted(dialogue(1))
    service = batches(endpoint)
    live = generate(endpoint, tasks(5), "live", **PRICED).status()
    batched = generate(service, tasks(5), batch=True, **PRICED).status()
    assert messages() == messages("live")
    assert (batched.cost, batched.unsettled, batched.batches) == (pytest.approx(live.cost / 2), 0, [])
    stats = service.stats()
    assert (stats["batched"], stats["batches"], stats["live"], stats["files_left"]) == (15, 3, 0, 0)


@pytest.mark.parametrize(
    "trouble",
    [("--expire", 0.6), ("--lose-answers", 1), ("--max-lines", 3), ("--queue-tokens", 1500)],
    ids=lambda flags: flags[0],
)
def test_each_reply_is_bought_once(scripted, batches, trouble):
    endpoint = scripted(dialogue(1))
    service = batches(endpoint, *trouble)
    generate(endpoint, tasks(6), "live")
    status = generate(service, tasks(6), batch=True, budget=1, **PRICED).status()
    assert messages() == messages("live")
    stats = service.stats()
    assert (stats["batched"], stats["live"], stats["files_left"]) == (18, 0, 0)
    assert stats["batches"] > 3 or stats["answers_lost"] == 3
    assert (status.cost, status.unsettled) == (pytest.approx(9 * LIVE_CALL), 0)


def test_kills_buy_nothing_again(scripted, batches, cli):
    endpoint, draw = scripted(dialogue(2)), random.Random(0)
    service = batches(endpoint, "--expire", 0.15, "--lose-answers", 0.3)
    generate(endpoint, tasks(8), "live")
    for counted in draw.sample(["files", "batches", "polls"], 3):
        due = service.stats()[counted] + draw.randint(1, 2)
        with spawn(*command(service, 8), "--batch") as process:
            wait_until(lambda: service.stats()[counted] >= due or process.poll() == 0)  # noqa: B023
            process.kill()
    assert cli(*command(service, 8), "--batch").exit_code == 0
    assert messages() == messages("live")
    assert (service.stats()["batched"], service.stats()["live"]) == (40, 0)


def test_a_bad_line_fails_its_own_conversation_and_a_passing_fault_is_sent_again(scripted, batches, cli):
    faults, script = [failure(429), failure(500)], dialogue(1)

    def answer(request):
        if any(is_about(request, number) for number in range(25)):
            return failure(400)
        return faults.pop() if faults and is_about(request, 25) else script(request)

    service = batches(scripted(answer))
    result = until_done(cli, *command(service, 27), "--batch", "--no-wait")
    assert result.exit_code == 1
    assert rp.Run("run").status().stop_reasons == {"error": 25, "task_done": 2}
    assert service.stats()["batched"] == 25 + 2 + 2 * 3


def test_a_refused_field_is_reworded_once_over_restarts(scripted, batches, cli):
    def answer(request):
        if "response_format" in request:
            return {"status": 400, "body": {"error": {"message": "response_format is not supported"}}}
        return dialogue(2)(request)

    endpoint = scripted(answer)
    flags = [*command(batches(endpoint), 1), "--batch", "--no-wait"]
    assert until_done(cli, *flags).exit_code == 0
    assert sum("response_format" in request for request in endpoint.requests) == 1


def test_a_used_up_quota_pauses_once(scripted, batches, cli):
    endpoint = scripted(lambda request: failure(429, code="insufficient_quota"))
    flags = [*command(batches(endpoint), 40), "--batch", "--budget", 1, "--price", "1,4"]
    result = cli(*flags)
    assert (result.exit_code, "quota" in result.stderr) == (3, True)
    endpoint.script = dialogue(1)
    assert cli(*flags).exit_code == 0
    assert rp.Run("run").status().unsettled == 0


def test_no_wait_and_status_and_going_live(scripted, batches, cli):
    service = batches(scripted(dialogue(1)), "--delay", 1)
    result = cli(*command(service), "--batch", "--no-wait")
    assert (result.exit_code, "Still at the service: 4 calls in 1 batch" in result.stderr) == (3, True)
    assert "batch_1 validating when last seen, 4 calls to user" in cli("status", "run").stdout
    assert "made with other settings" in cli(*command(service), "--temperature", 1).stderr
    assert cli(*command(service)).exit_code == 0
    assert (service.stats()["batched"], service.stats()["live"]) == (4, 8)


def test_a_batch_is_given_up_only_on_request(scripted, batches, cli):
    endpoint = scripted(dialogue(1))
    service, other = batches(endpoint, "--delay", 60), batches(endpoint)
    cli(*command(service), "--batch", "--no-wait", "--budget", 1, "--price", "1,4")
    result = cli(*command(other), "--budget", 1, "--price", "1,4")
    assert (result.exit_code, f"sent to {service.url}" in result.stderr, other.stats()["live"]) == (2, True, 0)
    assert cli(*command(other), "--batch-wait", 0, "--budget", 1, "--price", "1,4").exit_code == 0
    assert 0 < rp.Run("run").status().unsettled < 0.05


def test_ctrl_c_leaves_batches_running(scripted, batches):
    service = batches(scripted(dialogue(1)), "--delay", 60)
    with spawn(*command(service), "--batch") as process:
        wait_until(lambda: service.stats()["polls"])
        process.send_signal(signal.SIGINT)
        said = process.stderr.read()
    assert (process.returncode, "The service goes on with 4 calls in 1 batch" in said) == (130, True)
    assert [batch["status"] for batch in rp.Run("run").status().batches] in (["validating"], ["in_progress"])


def test_what_a_round_has_not_done_in_time_is_asked_live(scripted, batches):
    service = batches(scripted(dialogue(1)), "--delay", 60)
    status = generate(service, tasks(4), batch=True, batch_wait="0.2s", **PRICED).status()
    stats = service.stats()
    assert (status.done, stats["batched"] + stats["live"]) == (4, 12)
    assert min(stats["batched"], stats["live"]) > 0
    assert status.cost == pytest.approx((stats["batched"] / 2 + stats["live"]) * LIVE_CALL)


def test_a_role_can_stay_live(scripted, batches):
    endpoint = scripted(dialogue(1))
    service = batches(endpoint)
    generate(service, tasks(3), batch=True, roles={"user": {"batch": False, "base_url": endpoint.url}})
    assert (service.stats()["batched"], len(endpoint.sent_to("assistant")), len(endpoint.requests)) == (3, 3, 9)


def test_an_endpoint_without_batches_is_told_apart_before_any_call(sim, cli):
    endpoint = sim()
    result = cli(*command(endpoint), "--batch")
    assert (result.exit_code, "has no Batch API" in result.stderr) == (2, True)
    assert (endpoint.stats()["requests"], Path("run").exists()) == (0, False)


def test_a_budget_is_kept_and_spent_on_whole_conversations(scripted, batches):
    service = batches(scripted(dialogue(1)))
    budget = 20 * 3 * LIVE_CALL / 2
    with pytest.raises(rp.Paused, match="budget"):
        generate(service, tasks(40), batch=True, budget=budget, max_turns=2, price="1,4", max_tokens=10)
    status = rp.Run("run").status()
    assert service.stats()["batched"] * LIVE_CALL / 2 == pytest.approx(status.cost)
    assert (10 <= status.done <= 20, status.unsettled) == (True, 0)


@pytest.mark.parametrize("waits", [True, False])
@pytest.mark.parametrize(
    "hidden",
    [
        lambda model, chance: 5000,
        lambda model, chance: 15_000 * (model == "assistant"),
        lambda model, chance: chance.randint(0, 5000),
    ],
    ids=["always", "in one role", "varying"],
)
def test_a_budget_holds_against_hidden_reasoning(scripted, batches, cli, hidden, waits):
    bills, chance = [], random.Random(0)

    def answer(request):
        tokens = hidden(request["model"], chance)
        bills.append(LIVE_CALL / 2 + tokens * 4 / 2e6)
        usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110 + tokens}
        return {"message": {"content": dialogue(1)(request)}, "usage": usage}

    service = batches(scripted(answer))
    flags = [*command(service, 130), "--batch", "--budget", 0.25, "--price", "1,4", "--max-tokens", 50]
    wait_until(lambda: "Raise --budget" in cli(*flags, *["--no-wait"] * (not waits)).stderr)
    status = rp.Run("run").status()
    assert 0.15 <= sum(bills) <= 0.25
    assert (status.cost, status.unsettled, service.stats()["live"]) == (pytest.approx(sum(bills)), 0, 0)
    assert status.done * 3 >= 0.75 * len(bills)


def test_a_roomy_budget_adds_no_round(scripted, batches):
    service = batches(scripted(dialogue(1)))
    assert generate(service, tasks(20), batch=True, budget=10, **PRICED).status().done == 20
    assert service.stats()["batches"] == 3


@pytest.mark.parametrize(
    ("model", "price", "per_fresh", "per_cached"),
    [
        ("gpt-4o", None, 1.25, 1.25),
        ("gpt-4.1", None, 1, 1),
        ("gpt-5", None, 0.625, 0.0625),
        ("gpt-5", "2,0,1", 1, 0.5),
        ("unlisted", "2,0,0.2", 1, 1),
    ],
)
def test_cached_tokens_are_discounted_only_where_a_batch_is_known_to(
    scripted, batches, model, price, per_fresh, per_cached
):
    async def one_call(chat, task):
        await chat.ask(rp.Agent("asker"), "Why?")

    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "prompt_tokens_details": {"cached_tokens": 800}}
    service = batches(scripted(lambda _: {"message": {"content": ""}, "finish_reason": "stop", "usage": usage}))
    status = rp.generate(one_call, ["Ask"], out="run", base_url=service.url, model=model, price=price, batch=True)
    cost = status.status().cost / service.stats()["batched"]
    assert cost == pytest.approx((200 * per_fresh + 800 * per_cached) / 1e6)


@pytest.mark.parametrize("waits", [True, False])
def test_a_target_with_a_judge_and_repairs(scripted, batches, cli, waits):
    endpoint = scripted(spoiling(1, 0.3))
    service = batches(endpoint)
    flags = [*command(service, 100), "--batch", "--seed", 1, "--target", 8, "--judge-model", "judge", "--min-score", 8]
    result = cli(*flags) if waits else until_done(cli, *flags, "--no-wait")
    assert result.exit_code == 0, result.stderr
    rows, status = exported(cli), rp.Run("run").status()
    assert (len(rows), SPOILT in json.dumps(rows), service.stats()["live"]) == (8, False, 0)
    assert status.done == status.total < 20
    assert len({json.dumps(request) for request in endpoint.requests}) == len(endpoint.requests)


def test_a_series_goes_in_order(scripted, batches):
    endpoint = scripted(dialogue(1))
    rows = [{"task": task, "customer": "first"} for task in tasks(2)]
    generate(endpoint, rows, "live", remember="customer")
    live, endpoint.requests = endpoint.requests, []
    generate(batches(endpoint), rows, remember="customer", batch=True)
    assert endpoint.requests == live


def test_tasks_and_curate(scripted, batches, cli):
    lister = batches(scripted(lambda request: "1. Bake bread for ten\n2. Mend a flat tyre"))
    flags = ["--assistant-roles", write("a.txt", "Cook"), "--user-roles", write("u.txt", "Pilot"), "--count", 2]
    flags += ["--out", "made.jsonl", "--base-url", lister.url, "--model", "lister", "--batch", "--no-wait"]
    assert until_done(cli, "tasks", *flags).exit_code == 0
    assert (len(Path("made.jsonl").read_text().splitlines()), lister.stats()["live"]) == (2, 0)

    endpoint = scripted(spoiling(1, 0))
    generate(endpoint, tasks(3))
    judge = batches(endpoint)
    flags = ["curate", "run", "--judge-model", "judge", "--base-url", judge.url, "--batch"]
    assert cli(*flags, "--no-wait").exit_code == 3
    assert len(rp.Run("run").status().batches) == 1
    assert cli(*flags).exit_code == 0
    assert (judge.stats()["batched"], judge.stats()["live"]) == (3, 0)


def test_a_dry_run_gives_rounds_time_and_both_prices(cli):
    flags = ["generate", task_file(1000), "--model", "m", "--base-url", "http://127.0.0.1:9/v1", "--price", "1,4"]
    flags += ["--dry-run", "--max-turns", 3]
    standard = cli(*flags).stdout.partition("Cost:")[2].split()[1]
    said = " ".join(cli(*flags, "--batch").stdout.split())
    assert f"in batches, against {standard} at the standard price" in said
    assert "Rounds: about 7." in said
    assert "up to 7 days" in said
    assert "up to 10 hours" in cli(*flags, "--batch", "--batch-wait", "1h 30min").stdout
    assert "such as 90s" in cli(*flags, "--batch-wait", "soon").stderr


@pytest.mark.parametrize(("tier", "share"), [("flex", 0.5), ("default", 1)])
def test_flex_outwaits_its_patience_and_is_priced_by_the_reply(scripted, tier, share):
    refusals = [failure(429)] * 3

    def answer(request):
        choice = {"message": {"content": dialogue(1)(request)}, "finish_reason": "stop"}
        body = {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 10}, "service_tier": tier}
        return refusals.pop() if refusals else {"body": body}

    endpoint = scripted(answer)
    status = generate(endpoint, tasks(1), flex=True, patience=0.01, **PRICED).status()
    assert status.cost == pytest.approx(3 * LIVE_CALL * share)
    assert {request["service_tier"] for request in endpoint.requests} == {"flex"}
