import asyncio
import json
import logging
import threading
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

import camel_rp as rp
from camel_rp.store.reader import RunReader
from tests.support.dialogue import DONE, INSTRUCTIONS, SOLUTIONS, script
from tests.support.teams import calling, check_strictly, options, results


class Address(BaseModel):
    city: str


def ship(to: Address, context: rp.Context, speed: Literal["slow", "fast"] = "slow") -> dict:
    """Ship the parcel.

    Args:
        to: Where it goes.
    """
    logging.getLogger(__name__).info("shipping to %s", to.city)
    context["city"] = to.city
    return {"speed": speed}


def fail(context: rp.Context):
    context["city"] = "nowhere"
    raise ValueError("no van")


async def hang():
    await asyncio.Event().wait()


async def give_up():
    raise asyncio.CancelledError


def ramble():
    return "x" * 100_000


@pytest.fixture
def solo(scripted):
    def run(*replies, instructions="", tools=(ship, fail, hang, ramble), **settings):
        endpoint = scripted({"m": replies})
        team = rp.GroupChat([rp.Agent("a", instructions, tools=tools, **settings)], max_turns=1)
        return rp.run(team, {"task": "Go", "city": "Rome"}, out="run", **options(endpoint)), endpoint.requests

    return run


def test_the_schema_comes_from_signature_and_docstring_without_the_context(solo):
    record, requests = solo("Done.", tools=[ship])
    (tool,) = requests[0]["tools"]
    parameters = tool["function"]["parameters"]
    assert (tool["function"]["name"], tool["function"]["description"]) == ("ship", "Ship the parcel.")
    assert (list(parameters["properties"]), parameters["required"]) == (["to", "speed"], ["to"])
    assert parameters["properties"]["to"]["description"] == "Where it goes."
    assert record.tools == {"a": [tool]}


def test_every_failure_is_that_calls_result(solo):
    calls = [("ship", {"to": 3}), ("ship", "{oops"), "no such", "fail", "hang", "ramble"]
    record, requests = solo(calling(*calls), "Sorry.", tool_timeout=0.5)
    causes = ["Bad arguments", "Invalid JSON", "no tool 'no such'", "ValueError: no van", "no result in", "were cut"]
    assert [cause in result for cause, result in zip(causes, results(record), strict=True)] == [True] * 6
    assert len(results(record)[-1]) < 21_000
    assert (record.stop_reason, record.context) == ("max_turns", {})
    check_strictly(requests[-1]["messages"])


def test_a_tool_that_is_cancelled_from_within_or_called_with_deep_arguments_fails_alone(solo):
    deep = '{"to":' + "[" * 400 + "]" * 400 + "}"
    record, _ = solo(calling("give_up", ("ship", deep)), "Sorry.", tools=[give_up, ship])
    assert [result.startswith("Error") for result in results(record)] == [True, True]
    assert [stored.flaw for stored in rp.Run("run").records()] == ["bad_call"]


def test_context_reaches_instructions_and_the_journal_keeps_the_call(solo):
    record, requests = solo(calling(("ship", {"to": {"city": "Oslo"}})), "Done.", instructions=lambda c: c["city"])
    assert [request["messages"][0]["content"] for request in requests] == ["Rome", "Oslo"]
    assert record.context == {"city": "Oslo"}
    with RunReader(rp.Run("run").folder) as reader:
        (step,) = [step for _, steps in reader.traces() for step in steps if step.kind == "tool"]
    assert step.result == {"set": {"city": "Oslo"}, "log": ["INFO: shipping to Oslo"]}
    assert (json.loads(step.request["arguments"]), step.text) == ({"to": {"city": "Oslo"}}, '{"speed":"slow"}')
    assert step.seconds > 0


def test_rounds_are_bounded(solo):
    record, _ = solo(calling("ramble"), max_tool_rounds=2)
    assert (len(results(record)), record.stop_reason, record.completed) == (2, "tool_limit", False)


def test_sync_tools_of_many_conversations_run_at_once(scripted):
    all_there = threading.Barrier(40, timeout=30)

    def meet():
        all_there.wait()
        return "met"

    endpoint = scripted(lambda request: "Done." if request["messages"][-1]["role"] == "tool" else calling("meet"))
    team = rp.GroupChat([rp.Agent("a", tools=[meet])], max_turns=1)
    run = rp.generate(team, ["Go"], samples=40, concurrency=40, out="run", **options(endpoint))
    assert [results(record) for record in run.records()] == [["met"]] * 40


def test_the_role_plays_assistant_has_tools_that_the_user_does_not_see(scripted):
    replies = [calling(("ship", {"to": {"city": "Oslo"}})), SOLUTIONS[0]]
    endpoint = scripted(script(user=[INSTRUCTIONS[0], DONE], assistant=replies))
    record = rp.run(rp.RolePlay(tools=[ship]), "Go", **endpoint.options)
    assert [message.role for message in record.messages] == ["user", "assistant", "tool", "assistant"]
    assert (record.stop_reason, record.turns) == ("task_done", 1)
    assert "Oslo" not in json.dumps(endpoint.sent_to("user"))


def test_ask_returns_a_validated_object_after_a_bad_one(scripted):
    async def flow(chat, task):
        return (await chat.ask(rp.Agent("a"), "Where?", output=Address)).city

    endpoint = scripted({"m": ['{"town": 1}', '```json\n{"city": "Oslo"}\n```']})
    assert rp.run(flow, "Go", **options(endpoint)).stop_reason == "Oslo"
    assert "city: Field required" in endpoint.requests[1]["messages"][-1]["content"]


def takes_a_lock(lock: threading.Event): ...


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tools": [takes_a_lock]}, "cannot be a tool"),
        ({"tools": ["ship"]}, "cannot be a tool"),
        ({"tools": [ship, ship]}, "one name"),
        ({"tools": ship}, "as lists"),
        ({"handoffs": [3]}, "names or agents"),
        ({"temperature": -1}, "temperature"),
        ({"tool_timeout": 0}, "tool_timeout"),
    ],
)
def test_a_bad_agent_is_refused_before_any_call(settings, message):
    with pytest.raises(rp.UsageError, match=message):
        rp.GroupChat([rp.Agent("a", **settings)])


def test_the_embedded_model_refuses_tools():
    pytest.importorskip("mistralrs")
    with pytest.raises(rp.UsageError, match="cannot use tools"):
        rp.run(rp.GroupChat([rp.Agent("a", tools=[ship])]), "Go")


def test_a_key_that_a_tool_lets_out_is_neither_sent_nor_stored(solo, monkeypatch):
    key = "made-up-0123456789"
    for name, value in {"SHOP_API_KEY": key, "AUTH_URL": "https://shop.test/login", "SORT_KEY": "created_at"}.items():
        monkeypatch.setenv(name, value)

    def log_in():
        logging.getLogger(__name__).info("using %s", key)
        raise ValueError(f"401 at https://shop.test/login?by=created_at&key={key}")

    record, requests = solo(calling("log_in"), "It failed.", tools=[log_in])
    assert key not in json.dumps(requests)
    assert results(record) == ["Error: ValueError: 401 at https://shop.test/login?by=created_at&key=[hidden]"]
    assert not any(key.encode() in file.read_bytes() for file in Path("run").rglob("*") if file.is_file())
