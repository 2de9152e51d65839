"""Embeddings, from an endpoint's answer to the text that the journal keeps, and back."""

from base64 import b64decode, b64encode
from typing import TYPE_CHECKING, Any

from camel_rp.backends.wire import Answer, as_object
from camel_rp.core.backend import BYTES_PER_TOKEN, EMBEDDED, Reply, Request

if TYPE_CHECKING:
    from numpy.typing import NDArray


def read_vectors(answer: Answer, request: Request) -> Reply | None:
    """The answer's vectors as a reply, scaled to length 1. None unless it has a vector for each input."""
    import numpy as np

    body = as_object(answer.body)
    try:
        items = sorted(body["data"], key=lambda item: item.get("index", 0))
        vectors = np.array([item["embedding"] for item in items], dtype="f8")
    except (AttributeError, KeyError, TypeError, ValueError):
        return None
    if vectors.ndim != 2 or len(vectors) != len(request.messages) or not (vectors.size and np.isfinite(vectors).all()):
        return None
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)
    reply = Reply("\n".join(b64encode(row.tobytes()).decode() for row in vectors.astype("<f2")), EMBEDDED)
    usage = as_object(body.get("usage"))
    if isinstance(tokens := usage.get("prompt_tokens") or usage.get("total_tokens"), int) and 0 < tokens < 2**32:
        reply.prompt_tokens = tokens
    else:
        size = sum(len(message["content"].encode()) for message in request.messages)
        reply.prompt_tokens, reply.estimated = size // BYTES_PER_TOKEN + 1, True
    return reply


def as_matrix(text: str) -> "NDArray[Any]":
    import numpy as np

    return np.array([np.frombuffer(b64decode(line), "<f2") for line in text.split("\n")], dtype="f4")
