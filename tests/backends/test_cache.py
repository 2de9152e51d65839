import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.company import build, flags, script
from tests.support.dialogue import write
from tests.support.runs import dialogue, generate, lines, spawn, task_file, tasks


async def one_answer(chat, task):
    await chat.turn(rp.Agent("writer"))


@pytest.fixture
def counting(scripted):
    numbers = count()
    return scripted(lambda _: f"Reply {next(numbers)}")


def answers(endpoint, out, rows=("Write",), flow=one_answer, **more):
    options = {"model": "m", "base_url": endpoint.url, "cache": "cache", "progress": False} | more
    run = rp.generate(flow, list(rows), out=out, **options)
    return {record.id: record.messages[-1].content for record in run.records()}


def test_a_new_prompt_for_the_engineer_buys_only_what_it_changes(scripted):
    first = build(endpoint := scripted(script()), "a", cache="cache", execute=True)
    endpoint.requests.clear()
    write("mine/engineer.txt", "You write terse code.")
    second = build(endpoint, "b", cache="cache", execute=True, prompts="mine")
    assert {request["model"] for request in endpoint.requests} == {"engineer"}
    assert (second.usage.calls, second.usage.cache_hits, first.usage.cache_hits) == (5, 7, 0)
    assert build(endpoint, "c", cache="cache", execute=True).usage.calls == 0


def test_one_name_at_two_addresses_is_two_models_unless_they_are_replicas(scripted):
    first, second, third = (scripted(lambda _, text=text: text) for text in ("First", "Second", "Third"))
    assert list(answers(first, "a").values()) == ["First"]
    assert list(answers(second, "b").values()) == ["Second"]
    assert list(answers(first, "c", base_url=[third.url, f"{first.url}/"]).values()) == ["First"]
    assert (len(first.requests), third.requests) == (1, [])


def test_samples_and_equal_rows_differ_and_each_comes_back(counting):
    first = answers(counting, "a", ["Write"] * 2, samples=2)
    assert len(set(first.values())) == 4
    assert answers(counting, "b", ["Write"] * 2, samples=2) == first and len(counting.requests) == 4
    assert first.items() < answers(counting, "c", ["Write"] * 2, samples=3).items() and len(counting.requests) == 6


def test_candidates_and_repairs_differ_and_each_comes_back(scripted):
    solutions = [f"Solution: {text}\nNext request." for text in ("Use a stack.", "Split on commas.", "Try a regex.")]
    user = ["Instruction: Write the parser.\nInput: None"]
    endpoint = scripted({"user": user, "assistant": ["", "", *solutions], "other": ["Reason: Best.\nChoice: 3"]})
    options = {"critic": "model", "critic_for": "assistant", "max_turns": 1, "cache": "cache"}
    first, second = (next(iter(generate(endpoint, tasks(1), out, **options).records())) for out in "ab")
    assert len(endpoint.sent_to("assistant")) == 5
    assert all(text in str(endpoint.sent_to("other")) for text in ("stack", "commas", "regex"))
    assert (second.messages, second.repairs, second.usage.calls) == (first.messages, {"empty_reply": 2}, 0)


@pytest.mark.parametrize(
    "change", [{"model": "n"}, {"temperature": 1}, {"seed": 1}, {"max_tokens": 9}, {"cache": None}]
)
def test_another_request_is_bought(counting, change):
    assert answers(counting, "a") != answers(counting, "b", **change)


def test_hits_are_shown_and_free_under_a_budget(scripted, cli):
    endpoint = scripted(script())
    command = [
        "generate",
        task_file(3),
        "--cache",
        "cache",
        "--price",
        "1000,1000",
        "--max-tokens",
        500,
        *flags(endpoint),
    ]
    assert cli(*command, "--out", "a").exit_code == 0
    endpoint.requests.clear()
    result = cli(*command, "--out", "b", "--budget", 0.0001)
    assert "30 replies from --cache" in result.stderr
    assert (result.exit_code, endpoint.requests) == (0, [])
    assert [(float(line["cost"]), line["usage"]["cache_hits"]) for line in lines("b")] == [(0, 10)] * 3
    assert "cache" in cli("show", "b", lines("b")[0]["id"], "--trace").stdout


def test_a_damaged_entry_is_bought_again_and_replaced(counting):
    answers(counting, "a")
    with closing(sqlite3.connect("cache/replies.sqlite")) as database, database:
        database.execute("UPDATE replies SET reply = '{'")
    assert answers(counting, "b") == answers(counting, "c") and len(counting.requests) == 2


@pytest.mark.parametrize("file", ["cache", "cache/replies.sqlite"])
def test_an_unusable_cache_is_explained(counting, file):
    write(file, "Something else")
    with pytest.raises(rp.UsageError, match="Choose another --cache"):
        answers(counting, "a")
    assert not counting.requests and Path(file).read_text() == "Something else"


@pytest.mark.slow
def test_runs_share_one_cache_at_the_same_time(scripted, cli):
    endpoint = scripted(dialogue())
    command = ["generate", task_file(40), "--cache", "cache", "--no-specify", *endpoint.flags]
    processes = [spawn(*command, "--out", out) for out in "ab"]
    assert [(process.communicate()[1], process.returncode)[1] for process in processes] == [0, 0]
    endpoint.requests.clear()
    assert cli(*command, "--out", "c").exit_code == 0
    assert (len(lines("c")), endpoint.requests) == (40, [])
