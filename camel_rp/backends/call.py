"""What the router needs to know about a request. It is small, so that a worker can send it in the request's place."""

from dataclasses import dataclass

import orjson

from camel_rp.backends.cache import cache_key
from camel_rp.core.agent import Model
from camel_rp.core.backend import Request


@dataclass(slots=True)
class Call:
    model: Model
    conversation: str
    prompt_bytes: int
    cache_key: str

    @classmethod
    def of(cls, request: Request, *, cached: bool) -> "Call":
        size = len(orjson.dumps((request.messages, request.schema, request.tools, request.model.extra_body)))
        return cls(request.model, request.conversation, size, cache_key(request) if cached else "")
