"""Noticing, from its count of prompt tokens, that a server has silently left messages out to fit its context."""

import re
from dataclasses import dataclass
from itertools import takewhile

from camel_rp.core.backend import BYTES_PER_TOKEN, Json, Reply, Request

DROPPED = (
    "The server counts {tokens:,} prompt tokens for a longer conversation, so it is silently dropping old messages."
    " Such conversations end as context_limit. Give the model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH),"
    " then add --retry context_limit."
)
_LEAST_SHORTFALL = 32
_MOST_CHARACTERS_PER_TOKEN = 10
_RUN_OF_ONE_CHARACTER = re.compile(r"(.)\1{2,}", re.DOTALL)


@dataclass(slots=True)
class _Counted:
    request: Request
    tokens: int
    has_grown: bool
    """The counts have followed the conversation so far. Some servers give a constant, or leave out what is cached."""


class PromptCounts:
    """Watches one conversation's prompt token counts, which must grow as each request extends the last."""

    def __init__(self) -> None:
        self._last: dict[str, _Counted] = {}

    def shows_dropping(self, agent: str, request: Request, reply: Reply) -> bool:
        tokens, last = reply.prompt_tokens, self._last.get(agent)
        if reply.estimated or not tokens:
            return False
        most = tokens * _MOST_CHARACTERS_PER_TOKEN
        if _is_a_context_size(tokens) and _length(request.messages) > most and _size(request.messages) > most:
            return True
        has_grown = False
        if last and _extends(request, last.request):
            added = request.messages[len(last.request.messages) :]
            growth, has_grown = tokens - last.tokens, last.has_grown
            of_the_added = _length(added) / BYTES_PER_TOKEN
            # Some servers count only uncached tokens. Such a count is about the size of the added messages.
            is_more_than_the_added = tokens > 1.5 * of_the_added
            if growth >= of_the_added / 2:
                has_grown = has_grown or is_more_than_the_added
            else:
                expected = _size(added) * min(last.tokens / (_size(last.request.messages) or 1), 1 / BYTES_PER_TOKEN)
                counts_all = has_grown or _is_a_context_size(tokens) or (growth != 0 and is_more_than_the_added)
                if counts_all and growth < expected / 2 and expected - growth > _LEAST_SHORTFALL:
                    return True
        elif last and len(request.messages) == len(last.request.messages):
            return False  # A repair or a redraw is not remembered: the next turn extends the first attempt.
        self._last[agent] = _Counted(request, tokens, has_grown)
        return False


def _extends(request: Request, earlier: Request) -> bool:
    shared = len(earlier.messages)
    return (
        len(request.messages) > shared
        and (request.tools, request.schema) == (earlier.tools, earlier.schema)
        and request.messages[:shared] == earlier.messages
        # Templates leave out the reasoning of earlier turns by design.
        and not (request.tools and _has_reasoning_in_its_turn(earlier.messages))
    )


def _has_reasoning_in_its_turn(messages: list[Json]) -> bool:
    turn = takewhile(lambda message: message["role"] != "user", reversed(messages))
    return any(message.keys() - {"role", "content", "tool_calls", "tool_call_id"} for message in turn)


def _is_a_context_size(tokens: int) -> bool:
    """Whether the count looks like a context limit: a power of two, or a few tokens below one."""
    return tokens >= 500 and (1 << (tokens - 1).bit_length()) - tokens <= 8


def _length(messages: list[Json]) -> int:
    return sum([len(message["content"] or "") for message in messages])


def _size(messages: list[Json]) -> int:
    """The length in characters, with runs such as indents counted as one, since they take few tokens."""
    return sum(len(_RUN_OF_ONE_CHARACTER.sub(r"\1", message["content"] or "")) for message in messages)
