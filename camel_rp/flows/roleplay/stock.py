"""The AI user's reply under a schema: its verdict on the last answer, what is still to do, and its message."""

import re
from dataclasses import dataclass
from functools import lru_cache

import orjson

from camel_rp.core.backend import Reply
from camel_rp.core.replies.reading import closed_object
from camel_rp.flows.roleplay.fields import TEXT, TEXTS, fields_in, is_meant_as_json, text_of, texts_of
from camel_rp.flows.turns.guards import VERDICTS

FINE = "fine"
# A model writes the fields in order, so it has taken stock by the time that it speaks.
STOCK = closed_object({"last_answer": TEXT | {"enum": [FINE, *VERDICTS]}, "to_do": TEXTS, "message": TEXT})
STRUCTURED = closed_object({"instruction": TEXT, "input": TEXT, "done": {"type": "boolean"}})
"""For the paper's protocol, under `--structured`."""
_NAMES = ("message", "instruction", "done")
_TELLING = ({"last_answer"}, {"to_do", "message"}, {"instruction", "done"})
_VERDICT_FIELD = re.compile(r"\blast_answer\W{0,3}[:：=]")


@dataclass(frozen=True, slots=True)
class Stock:
    verdict: str
    to_do: list[str]
    message: str
    """Empty to end the conversation."""
    input: str = ""

    def as_json(self) -> str:
        return orjson.dumps({"last_answer": self.verdict, "to_do": self.to_do, "message": self.message}).decode()


def stock_in(reply: Reply | None) -> Stock | None:
    """None for a reply in plain words."""
    return _stock_in(reply.text) if reply else None


@lru_cache(1024)  # A reply is read for its message, for its verdict, and for the AI user's next request.
def _stock_in(text: str) -> Stock | None:
    found = fields_in(text, _NAMES, _TELLING)
    if found.keys().isdisjoint(_NAMES):
        return None
    verdict = text_of(found.get("last_answer")).lower()
    message = text_of(found.get("message") or found.get("instruction"))
    return Stock(
        verdict if verdict in VERDICTS else FINE, texts_of(found.get("to_do")), message, text_of(found.get("input"))
    )


def is_broken_stock(text: str) -> bool:
    """Whether a reply that `stock_in` could not read tried to be one. Passed on, it would leak the to-do list."""
    return is_meant_as_json(text) or bool(_VERDICT_FIELD.search(text))
