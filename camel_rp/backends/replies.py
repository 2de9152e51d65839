"""Reading a chat completion with its tool calls."""

from typing import Any

import orjson

from camel_rp.backends.prices import Price, Tokens
from camel_rp.backends.reasoning import SEALED, binding
from camel_rp.backends.wire import Answer, as_object, encode, first_choice, objects_in, text_of, whole_number
from camel_rp.core.backend import BYTES_PER_TOKEN, CONTEXT_LIMIT, Json, Reply, Request
from camel_rp.core.requests import digest
from camel_rp.core.tool_use.call_rules import CALL_ID_LENGTH
from camel_rp.text.strings import storable

_BROKEN_FINISHES = ("error", "abort", "insufficient_system_resource")


def read_reply(answer: Answer, request: Request) -> Reply | None:
    """The reply in an answer, or None if the answer is a failure."""
    choice = first_choice(answer.body)
    finish = text_of(choice.get("finish_reason"))
    if answer.status >= 300 or not choice or finish in _BROKEN_FINISHES:
        return None
    message = as_object(choice.get("message"))
    if answer.body.get("error") or choice.get("error") or not (message or finish):
        return None
    text, reasoning, refusal = texts_of(message)
    if finish == "model_context_window_exceeded":
        finish = CONTEXT_LIMIT
    reply = Reply(storable(text), storable(finish) or "stop")
    if reasoning or refusal:
        reply.reasoning, reply.refusal = storable(reasoning), storable(refusal)
    if request.tools:
        reply.tool_calls, reply.echo = read_calls(message, request), _read_echo(message, request)
    _count_tokens(reply, as_object(answer.body.get("usage")), request)
    return reply


def refused_reply(finish: str, answer: Answer, request: Request, price: Price | None) -> Reply:
    """A prompt that was too long is free. One that was filtered, or whose sample was withheld, may be billed."""
    reply, body = Reply(finish=finish), as_object(answer.body)
    if finish != CONTEXT_LIMIT and (price or body.get("usage")):
        withheld = text_of(as_object(body.get("error")).get("failed_generation"))
        _count_tokens(reply, as_object(body.get("usage")), request, withheld)
    return reply


def cost_of(reply: Reply, answer: Answer, price: Price | None) -> float | None:
    """What the endpoint says that it charged, or else what the tokens cost."""
    body = as_object(answer.body)
    usage = as_object(body.get("usage"))
    stated = usage.get("cost")
    if stated is not None and (charge := _amount(as_object(stated).get("total_cost", stated))) is not None:
        # With the user's own key at the provider, OpenRouter's charge is only its fee.
        upstream = as_object(usage.get("cost_details")).get("upstream_inference_cost") if usage.get("is_byok") else 0
        return charge + (_amount(upstream) or 0)
    if not price:
        return None
    if not reply.prompt_tokens:
        return 0
    written = as_object(usage.get("prompt_tokens_details")).get("cache_write_tokens")
    written = whole_number(written or usage.get("cache_creation_input_tokens"))
    for_an_hour = written and whole_number(as_object(usage.get("cache_creation")).get("ephemeral_1h_input_tokens"))
    tokens = Tokens(reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens, written, for_an_hour)
    return price.of(tokens, text_of(body.get("service_tier")))


def texts_of(message: Json) -> tuple[str, str, str]:
    """The words, the reasoning and the refusal."""
    content = message.get("content")
    reasoning = text_of(message.get("reasoning_content")) or text_of(message.get("reasoning"))
    refusal = text_of(message.get("refusal"))
    if isinstance(content, list):
        return (
            text_of(content),
            reasoning or text_of(content, "thinking"),
            refusal or text_of(content, "refusal"),
        )
    return text_of(content), reasoning, refusal


def _count_tokens(reply: Reply, usage: Json, request: Request, withheld: str = "") -> None:
    reply.prompt_tokens = whole_number(usage.get("prompt_tokens"))
    reply.completion_tokens = whole_number(usage.get("completion_tokens"))
    if reply.prompt_tokens:
        # xAI and Gemini bill reasoning, yet count it only in the total.
        beyond_prompt = whole_number(usage.get("total_tokens")) - reply.prompt_tokens
        reply.completion_tokens = max(reply.completion_tokens, beyond_prompt)
    else:  # Some servers send zeros in place of counts.
        prompt = "".join(text_of(message.get("content")) for message in request.messages)
        called_before = [message["tool_calls"] for message in request.messages if message.get("tool_calls")]
        prompt += "".join(encode(part).decode() for part in (request.tools, request.schema, called_before) if part)
        reply.prompt_tokens, reply.estimated = _estimate(prompt), True
    if not reply.completion_tokens:
        called = "".join(call["name"] + call["arguments"] for call in reply.tool_calls)
        if said := reply.text + reply.reasoning + reply.refusal + called + withheld:
            reply.completion_tokens, reply.estimated = _estimate(said), True
    cached = as_object(usage.get("prompt_tokens_details")).get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    reply.cached_tokens = min(whole_number(cached), reply.prompt_tokens) if cached else 0


def _amount(value: Any) -> float | None:
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return float(value) if is_number and 0 <= value < 10**6 else None


def _estimate(text: str) -> int:
    """Outside ASCII a character is often a whole token, and a budget must not count too few."""
    in_ascii = len(text.encode("ascii", "ignore"))
    return -(-in_ascii // BYTES_PER_TOKEN) + len(text) - in_ascii


def read_calls(message: Json, request: Request) -> list[Json]:
    calls: list[Json] = []
    taken = {earlier.get("tool_call_id") for earlier in request.messages}
    for raw in objects_in(message.get("tool_calls")):
        function, identifier = as_object(raw.get("function")), storable(text_of(raw.get("id")))
        if not identifier or identifier in taken:
            identifier = digest(len(request.messages), len(calls))[:CALL_ID_LENGTH]
        taken.add(identifier)
        arguments = function.get("arguments") or ""
        call: Json = {
            "id": identifier,
            "name": storable(text_of(function.get("name"))),
            "arguments": storable(arguments) if isinstance(arguments, str) else encode(arguments).decode(),
        }
        if extra := raw.get("extra_content"):  # Gemini's thought signature.
            call["echo"] = {"extra_content": _as_stored(extra)}
        calls.append(call)
    return calls


def _read_echo(message: Json, request: Request) -> Json:
    echo = {name: _as_stored(message[name]) for name in SEALED if message.get(name)}
    if isinstance(message.get("reasoning_content"), str):  # DeepSeek
        echo["reasoning_content"] = ""
    elif isinstance(message.get("reasoning"), str) and not echo:  # vLLM and Ollama
        echo["reasoning"] = ""
    return echo and echo | binding(echo, request)


def _as_stored(value: Any) -> Any:
    return orjson.loads(encode(value))
