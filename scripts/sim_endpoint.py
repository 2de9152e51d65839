"""A simulated OpenAI-compatible endpoint on loopback, for load and fault measurements.

It writes no language. The model name picks the part that it plays:

  sim-user       gives --turns instructions, then says the done token
  sim-assistant  answers each with a solution
  any other      returns one sentence, or a brief if it is asked for one

Point camel-rp at it with

  --base-url http://127.0.0.1:8765/v1 --model sim --user-model sim-user --assistant-model sim-assistant

Without --vary, a reply depends only on the request's messages, so two runs of one job must give the
same transcripts. GET /stats says what the endpoint saw (`answered_again` counts requests equal to an
earlier one, equal task rows and samples included); POST /reset clears that. Like a real service, it
bills a reply whose client has gone.
"""

from __future__ import annotations

import argparse
import asyncio
import hashlib
import random
import re
import time
from collections import Counter
from typing import Any

import orjson
from aiohttp import web

WORDS = [f"{a}{b}{c}" for a in "bdfgklmnprstvz" for b in ("a", "e", "i", "o", "u") for c in "lmnrst"]
PART = re.compile(r"For part (\d+),")
FAULTS = ("429", "500", "503-html", "drop", "cut-body", "error-200", "no-choices")


def filler(key: int, size: int) -> str:
    return " ".join(random.Random(key).choices(WORDS, k=size // 4))


def under_schema(text: str, body: dict[str, Any]) -> str:
    """As real models do, it replies in JSON when it is asked to, and writes labels only when it is asked for them."""
    fields = body.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})
    if body["model"] == "sim-assistant":
        is_asked_for_labels = "Solution:" in str(body["messages"][0]["content"])
        return text if is_asked_for_labels else text.removeprefix("Solution: ").removesuffix("\nNext request.")
    if "opening" in fields:
        reply = {"case": text, "needs": ["Every part is written"], "opening": f"For part 1, write the {text[8:]}"}
    elif body["model"] == "sim-user" and "to_do" in fields:
        words = text.removeprefix("Instruction: ").removesuffix("\nInput: None") if PART.search(text) else ""
        reply = {"last_answer": "fine", "to_do": ["the next part"] if words else [], "message": words}
    else:
        return text
    return orjson.dumps(reply).decode()


def in_order(messages: list[dict[str, Any]]) -> bool:
    """User first, sides alternating, and every tool call answered at once."""
    previous, owed = "assistant", set()
    for message in messages[messages[0]["role"] == "system" :]:
        role = message["role"]
        if role == "tool" and message.get("tool_call_id") in owed:
            owed.remove(message["tool_call_id"])
        elif owed or role != ("user" if previous == "assistant" else "assistant"):
            return False
        else:
            owed = {call["id"] for call in message.get("tool_calls") or []}
        previous = role
    return not owed and previous in ("user", "tool")


def json_response(body: Any, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    return web.Response(body=orjson.dumps(body), status=status, headers=headers, content_type="application/json")


def error(status: int, code: str, message: str, headers: dict[str, str] | None = None) -> web.Response:
    return json_response({"error": {"message": message, "type": code, "code": code}}, status, headers)


class Endpoint:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.random = random.Random(options.seed)
        self.reset()

    def reset(self) -> None:
        self.counts: Counter[str] = Counter()
        self.answered: set[int] = set()
        self.in_flight = self.peak = 0
        self.first = self.last = self.busy = 0.0
        self.allowance, self.refilled = self.options.rpm / 60, time.monotonic()

    def reply(self, model: str, messages: list[dict[str, Any]], key: int) -> str:
        if model == "sim-assistant":
            return f"Solution: {filler(key, self.options.reply_chars)}.\nNext request."
        if model != "sim-user":
            return f"Build a {filler(key, 160)}."
        own = " ".join(str(m.get("content")) for m in messages if m["role"] == "assistant")
        given = max(map(int, PART.findall(own)), default=0)
        if given >= self.options.turns:
            return self.options.done_token
        return f"Instruction: For part {given + 1}, write the {filler(key, 120)}.\nInput: None"

    def over_rate(self) -> web.Response | None:
        """A bucket of one second's requests, refilled evenly."""
        per_second, now = self.options.rpm / 60, time.monotonic()
        self.allowance = min(max(per_second, 1), self.allowance + (now - self.refilled) * per_second)
        self.refilled = now
        if self.allowance >= 1:
            self.allowance -= 1
            return None
        wait_ms = round(1000 * (1 - self.allowance) / per_second) + 1
        headers = self.rate_headers() | {"retry-after-ms": str(wait_ms)}
        return error(429, "rate_limit_exceeded", "Rate limit reached for requests", headers)

    def rate_headers(self) -> dict[str, str]:
        if not self.options.rpm or self.options.hide_limits:
            return {}
        return {"x-ratelimit-limit-requests": str(self.options.rpm)}

    def fault(self, request: web.Request) -> web.Response:
        kind = self.random.choice(FAULTS)
        self.counts[f"fault:{kind}"] += 1
        if kind == "drop" and request.transport:
            request.transport.abort()
        return {
            "429": error(429, "rate_limit_exceeded", "Slow down", {"retry-after": "1"}),
            "503-html": web.Response(status=503, text="<html>Unavailable</html>", content_type="text/html"),
            "cut-body": web.Response(text='{"id": "x", "choices": [{"mess', content_type="application/json"),
            "error-200": error(200, "502", "Upstream failed"),
            "no-choices": json_response({"id": "x", "object": "chat.completion", "choices": []}),
        }.get(kind) or error(500, "server_error", "Internal error")

    async def chat(self, request: web.Request) -> web.StreamResponse:
        options, raw = self.options, await request.read()
        self.counts["requests"] += 1
        self.first = self.first or time.monotonic()
        if options.quota and self.counts["answered"] >= options.quota:
            self.counts["refused:quota"] += 1
            return error(429, "insufficient_quota", "You exceeded your current quota")
        if options.rpm and (refusal := self.over_rate()) is not None:
            self.counts["refused:rate"] += 1
            return refusal
        if self.random.random() < options.faults:
            return self.fault(request)

        body = orjson.loads(raw)
        model, messages = body["model"], body["messages"]
        canonical = orjson.dumps([model, [(m["role"], m.get("content")) for m in messages]])
        key, prompt_tokens = int.from_bytes(hashlib.sha1(canonical).digest()[:8]), len(canonical) // 4
        if options.context and prompt_tokens > options.context:
            self.counts["refused:context"] += 1
            message = f"This model's maximum context length is {options.context} tokens."
            return error(400, "context_length_exceeded", message)
        if options.strict_roles and not in_order(messages):
            self.counts["refused:roles"] += 1
            return error(400, "invalid_request_error", "Conversation roles must alternate user/assistant")

        delay = options.latency * random.Random(key).lognormvariate(0, options.spread) if options.latency else 0
        self.in_flight += 1
        self.peak = max(self.peak, self.in_flight)
        try:
            await asyncio.sleep(delay)
        finally:
            self.in_flight -= 1
        text, finish = self.reply(model, messages, self.random.getrandbits(64) if options.vary else key), "stop"
        text = under_schema(text, body)
        cap = body.get("max_completion_tokens") or body.get("max_tokens")
        if cap and len(text) > 4 * cap:
            text, finish = text[: 4 * cap], "length"
        usage = {"prompt_tokens": prompt_tokens, "completion_tokens": len(text) // 4}
        self.counts.update(usage, answered=1, answered_again=int(key in self.answered))
        self.answered.add(key)
        self.busy, self.last = self.busy + delay, time.monotonic()

        usage["total_tokens"] = sum(usage.values())
        head = {"id": f"chatcmpl-{key}", "created": 0, "model": model, "usage": usage}
        message = {"role": "assistant", "content": text}
        if body.get("stream"):
            choice = {"index": 0, "delta": message, "finish_reason": finish}
            chunk = orjson.dumps(head | {"object": "chat.completion.chunk", "choices": [choice]})
            return web.Response(body=b"data: " + chunk + b"\n\ndata: [DONE]\n\n", content_type="text/event-stream")
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return json_response(head | {"object": "chat.completion", "choices": [choice]}, headers=self.rate_headers())

    async def models(self, _: web.Request) -> web.Response:
        names = ("sim", "sim-user", "sim-assistant")
        return json_response({"object": "list", "data": [{"id": name, "object": "model"} for name in names]})

    async def stats(self, _: web.Request) -> web.Response:
        span = max(self.last - self.first, 0)
        return json_response(self.counts | {"peak_in_flight": self.peak, "span_s": span, "busy_s": self.busy})

    async def clear(self, _: web.Request) -> web.Response:
        self.reset()
        return json_response({})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--port", type=int, default=8765)
    add("--turns", type=int, default=10, help="instructions before the done token")
    add("--reply-chars", type=int, default=1200, help="size of a solution")
    add("--done-token", default="<TASK_DONE>")
    add("--latency", type=float, default=0, help="median seconds per reply")
    add("--spread", type=float, default=0.5, help="sigma of the log-normal latency")
    add("--rpm", type=int, default=0, help="answer 429 above this many requests a minute")
    add("--hide-limits", action="store_true", help="send no x-ratelimit header")
    add("--quota", type=int, default=0, help="answer insufficient_quota after this many replies")
    add("--context", type=int, default=0, help="refuse prompts over this many tokens")
    add("--strict-roles", action="store_true", help="demand user/assistant alternation, user first")
    add("--faults", type=float, default=0, help=f"share of requests that get one of {', '.join(FAULTS)}")
    add("--vary", action="store_true", help="give a different reply to each repeat of a request")
    add("--seed", type=int, default=0)
    options = parser.parse_args()

    endpoint = Endpoint(options)
    app = web.Application(client_max_size=64 << 20)
    app.router.add_post("/v1/chat/completions", endpoint.chat)
    app.router.add_get("/v1/models", endpoint.models)
    app.router.add_get("/stats", endpoint.stats)
    app.router.add_post("/reset", endpoint.clear)
    web.run_app(app, host="127.0.0.1", port=options.port, backlog=8192, access_log=None, print=None)


if __name__ == "__main__":
    main()
