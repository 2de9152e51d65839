"""A run as a table, with a row for each conversation."""

from collections.abc import Iterable

import pandas as pd

from camel_rp.core.backend import Json
from camel_rp.core.marks import rejecting
from camel_rp.core.records import Record

_FIELDS = ("id", "task", "assistant_role", "user_role", "stop_reason", "kept", "score", "turns", "cost", "attempt")
_ALWAYS = (*_FIELDS, "parent", "tokens", "rejected_by", "reasons", "messages")


def frame_of(records: Iterable[Record]) -> pd.DataFrame:
    rows = list(map(_row, records))
    frame = pd.DataFrame(rows, columns=list(dict.fromkeys([*_ALWAYS, *(name for row in rows for name in row)])))
    return frame.astype({"kept": bool, "score": float, "cost": float})


def _row(record: Record) -> Json:
    row = {name: getattr(record, name) for name in _FIELDS} | {
        "parent": record.parent,
        "tokens": record.usage.prompt_tokens + record.usage.completion_tokens,
        "rejected_by": ", ".join(rejecting(record.marks)),
        "reasons": "\n".join(f"{mark.name}: {mark.reason}" for mark in record.marks if mark.reason),
        "messages": [
            {"role": message.role, "speaker": message.speaker, "content": message.content}
            | ({"tool_calls": message.calls} if message.tool_calls else {})
            for message in record.messages
        ],
    }
    row |= {f"score_{mark.name}": mark.score for mark in record.marks if mark.score is not None}
    columns = record.metadata | record.context
    return row | {f"metadata_{name}" if name in _ALWAYS else name: cell for name, cell in columns.items()}
