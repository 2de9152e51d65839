"""Where a provider's chat or embeddings API asks for more, or takes less, than OpenAI's."""

import json
import os
import socket
from collections import Counter

import psutil
import pytest
from pydantic import BaseModel, Field

import camel_rp as rp
from tests.support.dialogue import write
from tests.support.runs import by_id, dialogue, generate, task_file, tasks

CALL = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1, "b": 2}'}}


def add(a: int, b: int) -> int:
    return a + b


adder = rp.Agent("adder", tools=[add])


async def one_turn(chat, task):
    await chat.turn(adder)


def refusal(words, status=400):
    return {"status": status, "body": {"error": {"message": words, "type": "invalid_request_error"}}}


def calling(request, **fields):
    is_answered = request["messages"][-1]["role"] == "tool"
    return {"message": fields | ({"content": "Three."} if is_answered else {"tool_calls": [CALL]})}


def ran(endpoint, flow=one_turn, **options):
    return rp.run(flow, "1 + 2", out="run", base_url=endpoint.url, model="m", **options)


def own(request):
    return [message for message in request["messages"] if message["role"] == "assistant"]


def test_reasoning_goes_back_to_vllm_and_ollama(scripted):
    endpoint = scripted(lambda request: calling(request, reasoning="I add."))
    ran(endpoint)
    assert own(endpoint.requests[1]) == [
        {"role": "assistant", "content": None, "tool_calls": [CALL], "reasoning": "I add."}
    ]


def test_but_not_to_a_server_that_refuses_it(scripted):
    def script(request):
        if any("reasoning" in message for message in request["messages"]):
            return refusal("'messages.1' : property 'reasoning' is unsupported")
        return calling(request, reasoning="I add.")

    assert (ran(endpoint := scripted(script)).stop_reason, len(endpoint.requests)) == ("task_done", 3)


def test_deepseek_takes_messages_that_it_did_not_write(scripted):
    def script(request):
        if not all(message.get("reasoning_content") for message in own(request)):
            return refusal("The `reasoning_content` in the thinking mode must be passed back to the API.")
        return calling(request, reasoning_content="I add.")

    async def flow(chat, task):
        await chat.say(adder, "Which numbers?")
        await chat.say(rp.Agent("asker"), "One and two.", "user")
        await chat.turn(adder)

    assert (ran(endpoint := scripted(script), flow).stop_reason, len(endpoint.requests)) == ("task_done", 3)
    assert own(endpoint.requests[-1])[-1]["reasoning_content"] == "I add."


@pytest.mark.parametrize(
    ("maker", "is_repaired", "goes_back"),
    [("anthropic-claude-v1", False, True), ("anthropic-claude-v1", True, False), ("google-gemini-v1", True, True)],
)
def test_through_openrouter_only_claudes_signature_is_bound_to_the_prompt(scripted, maker, is_repaired, goes_back):
    details = [{"type": "reasoning.text", "text": "I add.", "signature": "c2ln", "format": maker}]

    def script(request):
        is_first = is_repaired and len(endpoint.requests) == 1
        return "" if is_first else calling(request, reasoning="I add.", reasoning_details=details)

    ran(endpoint := scripted(script))
    sent_back = {"role": "assistant", "content": None, "tool_calls": [CALL]}
    assert own(endpoint.requests[-1]) == [sent_back | ({"reasoning_details": details} if goes_back else {})]


class Score(BaseModel):
    score: int = Field(ge=1, le=10)


class Odd(BaseModel):
    odd: bool


def test_a_refused_schema_loses_its_bounds_first_and_takes_no_other_with_it(scripted, capsys):
    def script(request):
        schema = json.dumps(request.get("response_format"))
        if "minimum" in schema or "odd" in schema:
            return refusal("output_config.format.schema: this is not supported")
        return '{"score": 7, "odd": true}'

    async def flow(chat, task):
        for output in (Odd, Score, Odd, Score):
            await chat.ask(rp.Agent("judge"), "Judge it.", output=output)

    assert ran(endpoint := scripted(script), flow).stop_reason == "task_done"
    assert ["response_format" in request for request in endpoint.requests] == [True, False, True, True, False, True]
    assert capsys.readouterr().err.count("cannot be held to a schema (HTTP 400: output_config") == 1


@pytest.mark.parametrize(
    ("finish", "written", "calls"),
    [
        ("content_filter: PROHIBITED_CONTENT", 9, 1),
        ("content_filter: OTHER", 0, 1),
        ("content_filter: RECITATION", 9, 3),
    ],
)
def test_geminis_filter_is_a_refusal_and_a_blocked_prompt_is_bought_once(scripted, finish, written, calls):
    endpoint = scripted(
        lambda _: {"finish_reason": finish, "usage": {"prompt_tokens": 9, "completion_tokens": written}}
    )
    assert (ran(endpoint).stop_reason, len(endpoint.requests)) == ("refusal", calls)


@pytest.mark.skipif(not hasattr(socket, "TCP_KEEPIDLE"), reason="The option has another name here")
@pytest.mark.parametrize("streamed", [False, True])
def test_a_silent_connection_is_kept_alive(scripted, streamed):
    found = []

    def script(_):
        for each in psutil.Process().net_connections():
            if each.raddr and f":{each.raddr.port}/" in endpoint.url:
                with socket.socket(fileno=os.dup(each.fd)) as ours:
                    is_on = ours.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
                    found.append(is_on and ours.getsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE) < 60)
        return "Three."

    ran(endpoint := scripted(script), on_event=[].append if streamed else None)
    assert found == [True]


class Embedder:
    def __init__(self, objection):
        self.objection, self.bought = objection, Counter()

    def __call__(self, request):
        if "input" not in request:
            return dialogue(1)(request)
        if answer := self.objection(request["input"]):
            return answer
        self.bought.update(text.split("\n")[0] for text in request["input"] if text.startswith("Part"))
        return {
            "body": {"data": [{"index": n, "embedding": [1.0, len(text)]} for n, text in enumerate(request["input"])]}
        }


def grounded(endpoint, rows=("Build tool",)):
    manual = "\n\n".join(f"# Part {n}\n\n{f'第{n}章说明水壶的用法。' * 30}" for n in range(40))
    return generate(endpoint, list(rows), documents=write("manual.md", manual), embedding_model="embed", concurrency=1)


@pytest.mark.parametrize(
    "objection",
    [
        lambda texts: len(texts) > 10 and refusal("batch size is invalid, it should not be larger than 10."),
        lambda texts: max(map(len, texts)) > 150 and refusal("`inputs` must have less than 512 tokens", 413),
        lambda texts: max(map(len, texts)) > 150 and refusal("input is too large to process", 500),
    ],
    ids=["fewer", "shorter", "llama.cpp"],
)
def test_embeddings_fit_a_service_that_takes_less(scripted, objection):
    endpoint = scripted(embedder := Embedder(objection))
    assert grounded(endpoint).status().stop_reasons == {"task_done": 1}
    assert grounded(endpoint, ["Build tool", "Build another"]).status().done == 2
    assert embedder.bought == {f"Part {n}": 1 for n in range(40)}


def test_the_pieces_of_a_batch_are_not_bought_again(scripted):
    def objection(texts):
        return refusal("No credit", 402) if embedder.bought else len(texts) > 10 and refusal("Too many")

    endpoint = scripted(embedder := Embedder(objection))
    with pytest.raises(rp.Paused):
        grounded(endpoint)
    embedder.objection = lambda _: None
    assert grounded(endpoint).status().done == 1
    assert embedder.bought == {f"Part {n}": 1 for n in range(40)}


def test_embeddings_that_are_always_refused_name_the_setting(scripted):
    endpoint = scripted(Embedder(lambda _: refusal("dimensions must be 64")))
    with pytest.raises(rp.UsageError, match=r"dimensions must be 64.*--embedding-model"):
        grounded(endpoint)


@pytest.mark.parametrize(("count", "code"), [(2, 1), (30, 3)])
def test_a_request_that_is_refused_for_good_is_not_offered_again(scripted, cli, count, code):
    endpoint = scripted(lambda _: refusal("This model takes no tools"))
    result = cli("generate", task_file(count), "--out", "run", "--concurrency", 1, *endpoint.flags)
    assert (result.exit_code, "This model takes no tools" in result.stderr, "--model" in result.stderr) == (
        code,
        True,
        True,
    )
    assert "again" not in result.stderr


def test_nor_by_the_other_verbs(scripted, cli):
    generate(scripted(dialogue(1)), tasks(1))
    flags = ["--base-url", scripted(lambda _: refusal("Not for you")).url, "--model", "m"]
    for command in (
        ["curate", "run", "--judge"],
        ["evaluate", task_file(1), "--out", "measured"],
        ["tasks", "--topic", "gardens", "--count", 2, "--out", "tasks.jsonl"],
    ):
        result = cli(*command, *flags)
        assert (result.exit_code, "Not for you" in result.output, "again" in result.output) == (1, True, False)
    assert len(by_id()) == 1


def test_a_model_that_needs_the_responses_api_is_told_so(scripted):
    words = "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses."
    with pytest.raises(rp.UsageError, match="--api responses"):
        ran(scripted(lambda _: refusal(words)))
