"""What a chat asks of a model, and what comes back."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any, Protocol

import orjson

from camel_rp.core.agent import Model
from camel_rp.core.replies.debris import has_end_token

Json = dict[str, Any]
TextListener = Callable[[str], None]

CONTEXT_LIMIT = "context_limit"
BAD_SAMPLE = "bad_sample"
"""The finish reason for a reply that the server withheld, since it could not parse its tool call or JSON."""
EMBEDDED = "embedded"
"""The finish reason of a reply whose text holds vectors: a line of base64 for each, in 16-bit floats."""
BYTES_PER_TOKEN = 4
"""For estimates, where no endpoint has counted."""

_WHOLE = frozenset(
    {"stop", "eos", "eos_token", "end", "end_turn", "end_of_turn", "stop_sequence", "complete", "completed", "finished"}
    | {"done", "normal", "tool_calls", "tool_call", "tool_use", "function_call", "null", "none"}
)
_FILTERED = frozenset(
    {"content_filter", "content_filtered", "refusal", "safety", "sensitive", "blocklist", "prohibited_content", "spii"}
    | {"guardrail_intervened", "error_toxic"}
)
_BANS = ("prohibited_content", "blocklist")


@dataclass(slots=True)
class Request:
    model: Model
    messages: list[Json]
    conversation: str = ""
    seed: int | None = None
    schema: Json | None = None
    pattern: str = ""
    """A regex for the reply. Only the embedded model can be held to one."""
    tools: list[Json] | None = None
    draw: tuple[Any, ...] = ()
    """Tells apart equal requests: the conversation's draw, and how many times it has asked this."""
    embeds: bool = False
    """It asks for an embedding of each message, and for no words."""
    is_fresh: bool = False
    """No cache may answer it."""

    @classmethod
    def to_embed(cls, model: Model, texts: Iterable[str], conversation: str) -> "Request":
        return cls(model, [{"role": "user", "content": text} for text in texts], conversation, embeds=True)


@dataclass(slots=True)
class Call:
    """What the router needs to know about a request. It is small, so that a Ray worker can send it instead."""

    model: Model
    conversation: str
    _prompt: Request | int
    """Its size in bytes, or the request until a budget or a limit on tokens asks for that."""
    cache_key: str

    @classmethod
    def of(cls, request: Request, *, cached: bool) -> "Call":
        key = _cache_key(request) if cached and not request.is_fresh else ""
        return cls(request.model, request.conversation, request, key)

    @property
    def prompt_bytes(self) -> int:
        if isinstance(asked := self._prompt, Request):
            self._prompt = len(orjson.dumps((asked.messages, asked.schema, asked.tools, asked.model.extra_body)))
            return self._prompt
        return asked

    def __reduce__(self) -> tuple[Any, ...]:
        return Call, (self.model, self.conversation, self.prompt_bytes, self.cache_key)


def _cache_key(request: Request) -> str:
    model = request.model
    sampling = (model.temperature, model.top_p, model.max_tokens, model.seed, model.extra_body, *model.effort)
    asked = (request.messages, request.schema, request.pattern if model.is_local else "", request.tools)
    return sha256(orjson.dumps((model.model, sampling, asked, request.draw), option=orjson.OPT_SORT_KEYS)).hexdigest()


@dataclass(slots=True)
class Reply:
    text: str = ""
    finish: str = "stop"
    """The endpoint's finish reason, or `context_limit` for a prompt that it refused as too long."""
    reasoning: str = ""
    refusal: str = ""
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    estimated: bool = False
    """The endpoint gave no token counts, so these come from the length of the text."""
    cost: float | None = None
    tool_calls: list[Json] = field(default_factory=list)
    """Each has an `id`, a `name`, `arguments` as text, and perhaps an `echo`."""
    echo: Json = field(default_factory=dict)
    """Fields that the provider wants sent back with this message. An empty one stands for the reasoning."""
    from_cache: bool = False

    @property
    def is_cut_off(self) -> bool:
        """Whether the reply stopped early. An unknown finish reason counts, since servers have many names for that."""
        finish = self.finish.lower()
        return finish not in _WHOLE and not _names_a_filter(finish) and not has_end_token(self.text)

    @property
    def is_filtered(self) -> bool:
        return bool(self.refusal) or (self.finish != "stop" and _names_a_filter(self.finish.lower()))

    @property
    def is_blocked(self) -> bool:
        """Whether a filter objects to the prompt, or to its very subject. Another draw would fare no better."""
        return self.is_filtered and (not self.completion_tokens or self.finish.lower().endswith(_BANS))


def _names_a_filter(finish: str) -> bool:
    """Gemini adds a reason, as in `content_filter: PROHIBITED_CONTENT`."""
    return finish.partition(":")[0] in _FILTERED


class Backend(Protocol):
    def complete(self, request: Request, listener: TextListener | None = None) -> Awaitable[Reply]: ...
