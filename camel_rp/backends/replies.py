"""Reading a chat completion, whole or in chunks."""

from typing import Any

from camel_rp.backends.tool_calls import CallChunks, read_calls, read_echo
from camel_rp.backends.wire import Answer, as_object, first_choice, text_of, well_formed
from camel_rp.core.backend import BYTES_PER_TOKEN, CONTEXT_LIMIT, Json, Reply, Request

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
    text, reasoning, refusal = map(well_formed, _texts(message))
    if finish == "model_context_window_exceeded":
        finish = CONTEXT_LIMIT
    reply = Reply(text, well_formed(finish) or "stop", reasoning, refusal)
    if request.tools:
        reply.tool_calls, reply.echo = read_calls(message, request), read_echo(message)
    _count_tokens(reply, as_object(answer.body.get("usage")), request)
    return reply


class Chunks:
    """Gathers the chunks of a stream into the body that an unstreamed call would get."""

    def __init__(self) -> None:
        self.finish = ""
        self._usage: Json = {}
        self._texts: list[tuple[str, str, str]] = []
        self._calls = CallChunks()

    def add(self, chunk: Json) -> str:
        """Take a chunk, and return the text that it adds to the reply."""
        choice = first_choice(chunk)
        self._usage = as_object(chunk.get("usage")) or self._usage
        if not choice or choice.get("index"):
            return ""
        self.finish = text_of(choice.get("finish_reason")) or self.finish
        self._texts.append(_texts(as_object(choice.get("delta"))))
        self._calls.add(as_object(choice.get("delta")))
        return well_formed(self._texts[-1][0])

    def body(self) -> Json:
        if not self._texts:
            return {}
        texts = map("".join, zip(*self._texts, strict=True))
        message = dict(zip(("content", "reasoning", "refusal"), texts, strict=True)) | self._calls.fields()
        return {"choices": [{"message": message, "finish_reason": self.finish}], "usage": self._usage}


def _texts(message: Json) -> tuple[str, str, str]:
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


def _count_tokens(reply: Reply, usage: Json, request: Request) -> None:
    reply.prompt_tokens = _count(usage.get("prompt_tokens"))
    reply.completion_tokens = _count(usage.get("completion_tokens"))
    # Some servers send zeros in place of counts.
    if not reply.prompt_tokens:
        prompt = "".join(text_of(message.get("content")) for message in request.messages)
        reply.prompt_tokens, reply.estimated = _estimate(prompt), True
    called = "".join(call["name"] + call["arguments"] for call in reply.tool_calls)
    if not reply.completion_tokens and (said := reply.text + reply.reasoning + reply.refusal + called):
        reply.completion_tokens, reply.estimated = _estimate(said), True
    cached = as_object(usage.get("prompt_tokens_details")).get("cached_tokens")
    reply.cached_tokens = min(_count(cached or usage.get("prompt_cache_hit_tokens")), reply.prompt_tokens)


def _count(value: Any) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 2**32 else 0


def _estimate(text: str) -> int:
    return -(-len(text.encode(errors="replace")) // BYTES_PER_TOKEN)
