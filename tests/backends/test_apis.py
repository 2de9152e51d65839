"""One job through each of the three APIs, against a provider that holds all to the types of the makers' SDKs."""

import json
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from openai.types.responses import ResponseCreateParams
from pydantic import BaseModel, Field

import camel_rp as rp
from camel_rp.backends.address import Address
from camel_rp.backends.endpoint import Endpoint
from camel_rp.core.agent import Model
from camel_rp.core.backend import Request
from camel_rp.jobs.job import Job
from tests.support.providers import APIS, FRESH, OUTPUT, READ, WRITTEN, Refusal, Said
from tests.support.runs import by_id, generate, task_file, tasks
from tests.support.sdk_types import misfit

each_api = pytest.mark.parametrize("api", APIS)
each_new_api = pytest.mark.parametrize("api", APIS[1:])


def add(a: int, b: int = 0) -> int:
    """Add two numbers."""
    return a + b


adder = rp.Agent("adder", "You add.", tools=[add])


class Score(BaseModel):
    score: int = Field(ge=1, le=10)


async def two_turns(chat, task):
    await chat.turn(adder)
    await chat.say(rp.Agent("asker"), "And once more?", "user")
    await chat.turn(adder)


async def one_turn(chat, task):
    await chat.turn(rp.Agent("plain"))


def adding(asked):
    """Two rounds of calls in each turn, and then the answer."""
    step, thought = asked.results, f"Thought {len(asked.roles)}."
    calls = {0: [("add", {"a": 1, "b": 2}), ("add", {"a": 3})], 2: [("add", {"a": 3, "b": 3})]}.get(step, [])
    return Said({0: "I will add.", 2: ""}.get(step, "The sum is six."), calls, thought)


def role_play(asked):
    fields, turns = (asked.schema or {}).get("properties", {}), asked.roles.count("assistant")
    if "opening" in fields:
        return json.dumps({"case": "It is for a school.", "needs": ["It works"], "opening": "Please build my tool."})
    if "to_do" in fields:
        to_do = ["tests"] * (turns < 2)
        return json.dumps({"last_answer": "fine", "to_do": to_do, "message": "Now add the tests." * len(to_do)})
    if "score" in fields:
        return json.dumps(
            {name: 9 if name == "score" else None if "anyOf" in kind else "Good." for name, kind in fields.items()}
        )
    return Said(["Here is the tool, in one file.", "These tests cover each case."][turns], thought="Hm.")


def ran(provider, flow, api, out="run", **options):
    return rp.run(flow, "Add it up", out=out, base_url=provider.url, model="m", api=api, **options)


def thoughts_in(asked):
    return [
        word[:-1] for word in json.dumps(asked.body).replace("Thought ", " #").replace('"', " ").split() if "#" in word
    ]


@pytest.mark.parametrize("streamed", [False, True])
def test_a_tool_loop_gives_one_record_through_every_api(hosted, streamed):
    provider, records = hosted(adding), []
    for api in APIS:
        events = []
        records.append(
            ran(provider, two_turns, api, api, price="2,8,0.2", on_event=events.append if streamed else None)
        )
        heard = "".join(event.text for event in events if event.kind == "text")
        assert heard == "I will add.The sum is six." * 2 * streamed
    assert provider.refusals == []
    shapes = [
        [(m.role, m.content, [(c["name"], json.loads(c["arguments"])) for c in m.calls]) for m in record.messages]
        for record in records
    ]
    assert shapes[0] == shapes[1] == shapes[2]
    assert [content for role, content, _ in shapes[0] if role == "tool"] == ["3", "3", "6"] * 2
    for record in records:
        usage = record.usage
        assert (usage.calls, usage.prompt_tokens, usage.cached_tokens) == (6, 6 * (FRESH + READ + WRITTEN), 6 * READ)
        assert record.cost == pytest.approx(6 * (FRESH * 2 + READ * 0.2 + WRITTEN * 2.5 + OUTPUT * 8) / 1e6)
    for api in APIS[1:]:
        assert [len(thoughts_in(asked)) for asked in provider.asked if asked.api == api] == [0, 1, 2, 3, 4, 5]


def test_a_judged_role_play_exports_the_same_rows_through_every_api(hosted, cli):
    provider = hosted(role_play)
    for api in APIS:
        flags = ["--out", api, "--api", api, "--seed", 1, "--judge", *provider.flags]
        result = cli("generate", task_file(1), *flags)
        assert result.exit_code == 0, result.stderr
        assert cli("export", api, "--out", f"{api}.jsonl").exit_code == 0
    assert provider.refusals == []
    assert len({Path(f"{api}.jsonl").read_text() for api in APIS}) == 1
    assert "These tests cover each case." in Path("messages.jsonl").read_text()
    assert {asked.api for asked in provider.asked if "score" in (asked.schema or {}).get("properties", ())} == set(APIS)


def test_nothing_is_stored_and_caching_is_asked_for(hosted):
    provider = hosted(lambda _: "Six.")
    for api in APIS[1:]:
        ran(provider, one_turn, api, api)
    responses, messages = (asked.body for asked in provider.asked)
    assert (responses["store"], messages["cache_control"]) == (False, {"type": "ephemeral"})
    assert [headers["anthropic-version"] for headers in provider.headers] == [None, "2026-10-21"]


@pytest.mark.parametrize(
    ("api", "level", "fields"),
    [
        ("chat", "low", {"reasoning_effort": "low"}),
        ("responses", "xhigh", {"reasoning": {"effort": "xhigh"}}),
        ("messages", "high", {"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}}),
        ("messages", "minimal", {"output_config": {"effort": "low"}}),
        ("messages", "none", {"thinking": {"type": "disabled"}}),
    ],
)
def test_reasoning_effort_is_said_in_the_words_of_the_api(hosted, api, level, fields):
    provider = hosted(lambda _: "Six.")
    ran(provider, one_turn, "chat", reasoning_effort="medium", roles={"plain": {"api": api, "reasoning_effort": level}})
    assert fields.items() <= provider.asked[0].body.items()


def test_reasoning_effort_is_part_of_a_run_and_of_a_cached_reply(hosted):
    provider = hosted(role_play)
    generate(provider, tasks(1), specify=True, cache="cache")
    with pytest.raises(rp.UsageError, match="reasoning_effort: not set there, low now"):
        generate(provider, tasks(1), specify=True, reasoning_effort="low")
    other = generate(provider, tasks(1), "other", specify=True, cache="cache", reasoning_effort="low")
    assert other.status().usage.cache_hits == 0


@each_api
@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("ending", "reason"), [("cut", "truncated"), ("filtered", "refusal")])
def test_a_reply_that_ended_early_is_not_kept(hosted, api, streamed, ending, reason):
    provider = hosted(lambda _: Said("The sum", ending=ending))
    assert ran(provider, one_turn, api, on_event=[].append if streamed else None).stop_reason == reason


def test_a_reply_that_used_its_whole_cap_is_cut_off_whatever_its_status(hosted):
    assert ran(hosted(lambda _: "The sum"), one_turn, "responses", max_tokens=OUTPUT).stop_reason == "truncated"


@pytest.mark.parametrize(("first", "then"), [("chat", "responses"), ("responses", "messages"), ("messages", "chat")])
def test_a_run_goes_on_through_another_api_and_buys_nothing_again(hosted, first, then):
    def script(asked):
        if asked.api == first and asked.results == 3:
            raise Refusal("Not now")
        return adding(asked)

    provider = hosted(script)
    assert ran(provider, two_turns, first).stop_reason == "error"
    record = ran(provider, two_turns, then)
    assert (record.stop_reason, record.usage.calls, len(provider.asked)) == ("task_done", 6, 6)
    assert provider.refusals == ["Not now"]


def test_claudes_thinking_goes_back_unless_it_was_signed_under_a_repair_note(hosted):
    def script(asked):
        if len(provider.asked) == 1:
            return Said("I", ending="cut")
        return adding(asked)

    provider = hosted(script)
    record = ran(provider, two_turns, "messages")
    assert (record.stop_reason, record.repairs, provider.refusals) == ("task_done", {"truncated": 1}, [])
    assert [len(thoughts_in(asked)) for asked in provider.asked] == [0, 1, 1, 1, 2, 3, 4]


def test_nor_under_a_system_prompt_that_has_changed(hosted):
    agent = rp.Agent("adder", lambda context: f"You add. Turn {context.get('turn')}.", tools=[add])

    async def flow(chat, task):
        for chat.context["turn"] in (1, 2):
            await chat.say(rp.Agent("asker"), "Add it up.", "user")
            await chat.turn(agent)

    provider = hosted(adding)
    assert (ran(provider, flow, "messages").stop_reason, provider.refusals) == ("task_done", [])
    assert [len(thoughts_in(asked)) for asked in provider.asked] == [0, 1, 2, 0, 1, 2]


@each_new_api
def test_reasoning_that_another_account_wrote_is_left_out_after_one_refusal(hosted, api):
    def script(asked):
        provider.account = "second" if len(provider.asked) >= 1 else "first"
        return adding(asked)

    provider = hosted(script)
    assert (ran(provider, two_turns, api).stop_reason, len(provider.refusals)) == ("task_done", 1)
    assert len(thoughts_in(provider.asked[-1])) == 3


@each_new_api
def test_calls_that_another_model_wrote_are_taken(hosted, api):
    call = {"id": "functions.add:0" * 5, "type": "function", "function": {"name": "add", "arguments": '{"a": 1}'}}
    turn = [
        {"role": "user", "content": "Add one."},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call["id"], "content": "1"},
        {"role": "assistant", "content": "It is one."},
    ]
    provider = hosted(lambda _: "Six.")
    request = Request(Model(model="m"), [*turn, *turn, turn[0]], tools=adder.tool_schemas(print))
    endpoint = Endpoint(provider.url, "", print, api=api)
    reply, _ = provider.answer(api, endpoint.batched_body(request, None)[0])
    assert "Six." in str(reply)
    assert "functions.add" not in str(provider.asked[0].body)


def test_a_field_of_any_keys_is_not_closed_for_claude(hosted, capsys):
    class Counts(BaseModel):
        by_name: dict[str, int]

    async def flow(chat, task):
        await chat.ask(rp.Agent("counter"), "Count.", output=Counts)
        await chat.ask(rp.Agent("scorer"), "Score.", output=Score)

    provider = hosted(lambda _: '{"by_name": {"a": 1}, "score": 5}')
    assert ran(provider, flow, "messages").stop_reason == "task_done"
    assert [bool(asked.schema) for asked in provider.asked] == [False, True]
    assert "cannot be held to a schema" in capsys.readouterr().err


def test_a_setting_that_the_api_lacks_is_named(hosted):
    with pytest.raises(rp.UsageError, match=r"does not accept temperature .* --api chat"):
        ran(hosted(lambda _: "Six."), one_turn, "messages", temperature=0.5)


def test_without_the_sdk_the_line_that_installs_it_is_given(hosted, monkeypatch):
    provider = hosted(lambda _: "Six.")
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(rp.UsageError, match=r"camel-rp\[anthropic\]"):
        ran(provider, one_turn, "messages")
    assert not provider.headers


@each_new_api
def test_a_budget_caps_the_reply_and_pauses_the_run(hosted, api):
    provider = hosted(adding)
    with pytest.raises(rp.Paused, match="budget"):
        ran(provider, two_turns, api, price="0,100", budget=0.42)
    assert 0 < len(provider.asked) < 6
    assert all(4096 in asked.body.values() for asked in provider.asked)


def test_batches_go_through_responses_and_one_that_went_out_as_chat_is_collected(hosted, batches):
    provider = hosted(adding)
    service = batches(provider, "--delay", 0.2)
    options = {"out": "run", "base_url": service.url, "model": "m", "batch": True, "price": "2,8"}
    with pytest.raises(rp.Paused):
        rp.generate(two_turns, tasks(2), api="chat", wait=False, **options)
    with pytest.raises(rp.UsageError, match="Leave out --batch"):
        rp.generate(two_turns, tasks(2), api="messages", **options)
    rp.generate(two_turns, tasks(2), api="responses", **options)
    assert [line["stop_reason"] for line in by_id().values()] == ["task_done"] * 2
    assert [asked.api for asked in provider.asked] == ["chat"] * 2 + ["responses"] * 10
    assert (service.stats()["live"], provider.refusals) == (0, [])


def test_the_general_api_is_not_for_a_role_elsewhere(hosted):
    general, other = hosted(role_play), hosted(role_play)
    generate(general, tasks(1), specify=True, api="messages", roles={"assistant": {"base_url": other.url}})
    assert [{asked.api for asked in each.asked} for each in (general, other)] == [{"messages"}, {"chat"}]


def test_the_sdks_types_do_refuse():
    assert "seed" in misfit({"model": "m", "input": "Hi", "seed": 1}, ResponseCreateParams)
    assert misfit({"model": "m", "input": [{"type": "function_call", "name": "add"}]}, ResponseCreateParams)


# What follows from an address. These tests make no connection.


@pytest.fixture
def _keys(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "general-key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "anthropic-key")


@pytest.mark.usefixtures("_keys")
@pytest.mark.parametrize(
    ("url", "route", "key"),
    [
        ("", "/v1/responses", "general-key"),
        ("https://eu.api.openai.com/v1/responses", "/v1/responses", "general-key"),
        ("https://api.anthropic.com/v1", "/v1/messages", "anthropic-key"),
        ("https://API.anthropic.com", "/v1/messages", "anthropic-key"),
        ("https://api.anthropic.com.example.invalid/v1", "/v1/chat/completions", "general-key"),
        ("https://api.anthropic.com@example.invalid/v1", "/v1/chat/completions", None),
        ("https://mine.openai.azure.com/openai/v1", "/openai/v1/chat/completions", "general-key"),
    ],
)
def test_the_api_and_the_key_follow_the_address(url, route, key):
    address = Address(url, "")
    assert urlsplit(address.url(Endpoint(url, "", print).api.route)).path == route
    assert address.authorization == f"Bearer {key}" if key else address.authorization.startswith("Basic")


@pytest.mark.usefixtures("_keys")
def test_anthropic_gets_its_own_key_alone(monkeypatch):
    for is_general in (True, False):
        address = Address("https://api.anthropic.com/v1", "", is_general=is_general)
        assert (address.authorization, address.quote("Bad anthropic-key")) == ("Bearer anthropic-key", "Bad [hidden]")
        assert "OpenAI-Organization" in address.withheld_headers
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with pytest.raises(rp.UsageError, match="ANTHROPIC_API_KEY is not set"):
        Address("https://api.anthropic.com/v1", "")


@pytest.mark.usefixtures("_keys")
def test_anthropics_key_goes_to_no_other_server_or_cluster(hosted):
    provider = hosted(lambda _: "Six.")
    ran(provider, one_turn, "messages", on_event=[].append)
    assert "anthropic-key" not in str(provider.headers[0].items())
    at_anthropic = {"user": {"base_url": "https://api.anthropic.com/v1"}}
    jobs = [Job.prepare("", provider.options | {"roles": roles}) for roles in ({}, at_anthropic)]
    assert ["ANTHROPIC_API_KEY" in job.worker_variables for job in jobs] == [False, True]
    assert "ANTHROPIC_API_KEY" in jobs[0].secret_variables


@pytest.mark.usefixtures("_keys")
@pytest.mark.parametrize(
    ("url", "model", "fields"),
    [
        ("https://openrouter.ai/api/v1", "anthropic/claude", {"cache_control": {"type": "ephemeral"}}),
        ("https://openrouter.ai/api/v1", "qwen/qwen", {}),
        ("https://api.openai.com/v1", "gpt", {"store": False}),
    ],
)
def test_what_a_chat_request_has_at_some_addresses(url, model, fields):
    request = Request(Model(model=model), [{"role": "user", "content": "Hi"}])
    body, _ = Endpoint(url, "", print, api="chat").batched_body(request, None)
    assert body == {"model": model, "messages": request.messages, **fields}
