"""Answers of the Responses and Messages APIs that are no whole reply, or are odd."""

import asyncio

import pytest
from genai_prices import Usage, calc_price
from hypothesis import given, settings
from hypothesis import strategies as st

from camel_rp.backends.apis import APIS
from camel_rp.backends.endpoint import Endpoint
from camel_rp.backends.failures import Transient
from camel_rp.backends.prices import price_of
from camel_rp.backends.replies import read_reply
from camel_rp.backends.wire import Answer
from camel_rp.core.agent import Model
from camel_rp.core.backend import BAD_SAMPLE, CONTEXT_LIMIT, Request
from camel_rp.core.errors import Refused
from tests.backends.test_endpoint import MESSAGES, answer, events, server  # noqa: F401

TOOLS = [{"type": "function", "function": {"name": "add", "parameters": {"type": "object"}}}]
BEGUN = {
    "responses": [{"type": "response.output_item.added"}, {"type": "response.output_text.delta", "delta": "He"}],
    "messages": [
        {"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 9}}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": "He"}},
    ],
}


@pytest.fixture
def ask(server):  # noqa: F811
    def through(api, response, listener=None, price=None):
        async def call():
            endpoint = Endpoint(server.url, "", print, api=api)
            try:
                return await endpoint.complete(Request(Model(model="m"), MESSAGES, tools=TOOLS), listener, price)
            finally:
                await endpoint.close()

        server.script = [response]
        return asyncio.run(call())

    return through


def failed(code):
    return answer({"status": "failed", "output": [], "error": {"code": code, "message": "No"}})


@pytest.mark.parametrize("api", BEGUN)
@pytest.mark.parametrize("ending", [[], ["[DONE]"], [{"type": "error", "message": "Overloaded"}]])
def test_a_stream_that_breaks_off_is_tried_again_and_may_have_been_billed(ask, api, ending):
    with pytest.raises(Transient) as caught:
        ask(api, events(*BEGUN[api], *ending), [].append)
    assert caught.value.maybe_billed


@pytest.mark.parametrize(("code", "kind"), [("server_error", Transient), ("invalid_prompt", Refused)])
def test_a_failed_response_is_tried_again_only_if_that_can_help(ask, code, kind):
    with pytest.raises(kind):
        ask("responses", failed(code))


CALL = {"type": "tool_use", "id": "a", "name": "add", "input": {}}


@pytest.mark.parametrize(
    ("api", "response", "finish"),
    [
        ("responses", failed("bio_policy"), "content_filter"),
        ("responses", failed("context_length_exceeded"), CONTEXT_LIMIT),
        ("messages", answer({"error": {"message": "prompt is too long: 9 tokens > 8 maximum"}}, 400), CONTEXT_LIMIT),
        ("messages", answer({"content": [], "stop_reason": "model_context_window_exceeded"}), CONTEXT_LIMIT),
        ("messages", answer({"content": [CALL], "stop_reason": "schema_enforcement_failed"}), BAD_SAMPLE),
    ],
)
def test_what_is_this_prompts_own_result(ask, api, response, finish):
    reply = ask(api, response)
    assert (reply.finish, reply.tool_calls) == (finish, [])


def test_commentary_before_an_answer_is_not_part_of_it(ask):
    output = [
        {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]}
        for phase, text in (("commentary", "Let me see."), ("final_answer", "Hello"))
    ]
    reply = ask("responses", answer({"status": "completed", "output": output}))
    assert (reply.text, reply.reasoning) == ("Hello", "Let me see.")


@pytest.mark.parametrize("is_listed", [False, True])
def test_what_is_cached_for_an_hour_costs_twice_the_input(ask, is_listed):
    rate = float(calc_price(Usage(input_tokens=1000), "claude-haiku-4-5").total_price) / 1000
    model = Model(model="claude-haiku-4-5", price=None if is_listed else [rate * 1e6, 0])
    usage = {"cache_creation_input_tokens": 1000, "cache_creation": {"ephemeral_1h_input_tokens": 600}}
    reply = ask("messages", answer({"content": [], "usage": usage}), price=price_of(model))
    assert reply.cost == pytest.approx(rate * (600 * 2 + 400 * 1.25))


_NAMES = st.sampled_from(
    [
        "type",
        "content",
        "output",
        "usage",
        "text",
        "thinking",
        "input",
        "id",
        "delta",
        "item",
        "response",
        "message",
        "content_block",
        "status",
    ]
)
_KINDS = st.sampled_from(
    [
        "message",
        "reasoning",
        "function_call",
        "thinking",
        "text",
        "tool_use",
        "message_start",
        "message_delta",
        "content_block_start",
        "content_block_delta",
        "response.completed",
        "response.output_item.done",
    ]
)
_ANYTHING = st.recursive(
    st.none() | st.integers(-1, 9) | _KINDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_NAMES, inner, max_size=3),
    max_leaves=6,
)
_PARTS = st.lists(
    st.builds(lambda kind, rest: rest | {"type": kind}, _KINDS, st.dictionaries(_NAMES, _ANYTHING, max_size=4)),
    max_size=4,
)


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(st.sampled_from(list(BEGUN)), _PARTS)
def test_any_shape_is_a_reply_or_a_failure(name, parts):
    api, stream = APIS[name], APIS[name].stream()
    assert all(isinstance(stream.add(part), str) for part in parts)
    for body in (stream.body(), {"content": parts, "output": parts}):
        if reply := read_reply(api.read(Answer(200, {}, body), {}), Request(Model(), MESSAGES, tools=TOOLS)):
            sent_back = {"role": "assistant", "content": reply.text, **reply.echo}
            assert api.write({"messages": [*MESSAGES, sent_back], "max_tokens": 9})
