"""Pages of a run's conversations. One that is not filtered or sorted reads only its own rows."""

import re
from typing import Literal

import orjson
from pydantic import BaseModel, ConfigDict, Field

from camel_rp.core.backend import Json
from camel_rp.store.reader import BY_HAND, RunReader

PAGE_SIZE = 50
_LARGEST = 10**9


def _mark(column: str, name: str) -> str:
    return f"(SELECT {column} FROM marks WHERE marks.conversation = seq AND name = '{name}')"


_FROM = "FROM conversations LEFT JOIN records ON records.conversation = seq"
_SCORE, _REJECTED = _mark("score", "judge"), _mark("rejects", BY_HAND)
_FILTERED_BY = f"(SELECT name FROM marks WHERE marks.conversation = seq AND rejects AND name != '{BY_HAND}')"
_ONLY = {
    "kept": f"{_REJECTED} = 0",
    "rejected": f"{_REJECTED} = 1",
    "unmarked": f"{_REJECTED} IS NULL AND stop_reason IS NOT NULL",
    "filtered": f"{_FILTERED_BY} IS NOT NULL",
    "forks": "parent != ''",
    "open": "stop_reason IS NULL",
}
_FILTERS = {
    "stop": "stop_reason = :stop",
    "min_turns": "turns >= :min_turns",
    "max_turns": "turns <= :max_turns",
    "guard": "repairs AND EXISTS (SELECT 1 FROM json_each(record, '$.repairs') WHERE key = :guard)",
    "score": f"CAST({_SCORE} AS INTEGER) = :score",
}
_SUMMARY = f"""
    SELECT seq, id, task, parent, stop_reason, turns, tokens, cost, repairs, json_extract(record, '$.repairs'),
           {_SCORE}, {_REJECTED}, {_FILTERED_BY} {_FROM} WHERE seq = ?"""


class Query(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    search: str = Field("", max_length=500)
    stop: str | None = None
    min_turns: int | None = Field(None, ge=0, le=_LARGEST)
    max_turns: int | None = Field(None, ge=0, le=_LARGEST)
    guard: str | None = None
    score: int | None = Field(None, ge=0, le=_LARGEST)
    only: Literal["kept", "rejected", "unmarked", "filtered", "forks", "open"] | None = None
    sort: Literal["seq", "stop_reason", "turns", "tokens", "cost", "repairs", "score"] = "seq"
    descending: bool = False
    page: int = Field(1, ge=1, le=_LARGEST)


def count(reader: RunReader) -> int:
    """How many conversations have begun."""
    query = "SELECT total(value) FROM totals WHERE kind = 'run' AND name = 'conversations'"
    return int(reader.db.execute(query).fetchone()[0])


def first_ids(reader: RunReader, limit: int) -> list[str]:
    return [row[0] for row in reader.db.execute("SELECT id FROM conversations ORDER BY seq LIMIT ?", [limit])]


def matching(reader: RunReader, query: Query) -> list[int]:
    """The `seq` of every conversation that matches, in order, on all pages."""
    return _select(reader, query, *_conditions(reader, query))


def page(reader: RunReader, query: Query) -> Json:
    """The number of matches, and the summaries on one page. A page past the end gives the last one."""
    conditions, values = _conditions(reader, query)
    # A filter's one scan gives both the count and the page.
    found = _select(reader, query, conditions, values) if conditions else []
    total = len(found) if conditions else count(reader)
    pages = max(1, -(-total // PAGE_SIZE))
    number = min(query.page, pages)
    start = (number - 1) * PAGE_SIZE
    if conditions:
        shown = found[start : start + PAGE_SIZE]
    else:
        shown = _select(reader, query, [], {}, f"LIMIT {PAGE_SIZE} OFFSET {start}")
    return {"total": total, "page": number, "pages": pages, "rows": [summary(reader, seq) for seq in shown]}


def summary(reader: RunReader, seq: int) -> Json:
    row = reader.db.execute(_SUMMARY, [seq]).fetchone()
    seq, conversation, stored_task, parent, stop_reason, turns, tokens, cost, repairs, guards = row[:10]
    score, is_rejected, filtered_by = row[10:]
    task = orjson.loads(stored_task)
    return {
        "seq": seq,
        "id": conversation,
        "task": task["text"],
        "roles": {"user": task["user_role"], "assistant": task["assistant_role"]},
        "parent": parent,
        "stop_reason": stop_reason,
        "turns": turns,
        "tokens": tokens,
        "cost": cost,
        "repairs": repairs,
        "guards": list(orjson.loads(guards or "{}")),
        "score": score,
        "kept": None if is_rejected is None else not is_rejected,
        "filtered_by": filtered_by,
    }


def remarks(reader: RunReader, seq: int) -> list[Json]:
    """The reasons given by a conversation's marks."""
    query = "SELECT name, reason FROM marks WHERE conversation = ? AND reason != ''"
    return [{"name": name, "reason": reason} for name, reason in reader.db.execute(query, [seq])]


def _select(reader: RunReader, query: Query, conditions: list[str], values: Json, limit: str = "") -> list[int]:
    order = f"{_SCORE if query.sort == 'score' else query.sort} {'DESC' if query.descending else 'ASC'}"
    order += "" if query.sort == "seq" else " NULLS LAST, seq"
    statement = f"SELECT seq {_FROM} WHERE {' AND '.join(conditions) or 1} ORDER BY {order} {limit}"
    return [seq for (seq,) in reader.db.execute(statement, values)]


def _conditions(reader: RunReader, query: Query) -> tuple[list[str], Json]:
    values = query.model_dump(exclude_none=True)
    conditions = [condition for name, condition in _FILTERS.items() if name in values]
    conditions += [_ONLY[query.only]] if query.only else []
    if query.search:
        condition, values["search"] = _search(reader, query.search)
        conditions.append(condition)
    return conditions, values


def _search(reader: RunReader, phrase: str) -> tuple[str, str]:
    """The condition and its value. LIKE is the faster, but knows the case of ASCII letters only."""
    if phrase.isascii() and "\0" not in phrase:
        holds, value = r"{} LIKE :search ESCAPE '\'", "%" + re.sub(r"[\\%_]", r"\\\g<0>", phrase) + "%"
    else:
        reader.db.create_function("holds", 2, lambda text, part: part in (text or "").casefold())
        holds, value = "holds({}, :search)", phrase.casefold()
    of_task = [f"json_extract(task, '$.{name}')" for name in ("text", "user_role", "assistant_role")]
    in_steps = f"""EXISTS (SELECT 1 FROM steps LEFT JOIN verdicts ON step = steps.id WHERE steps.conversation = seq
                           AND ({holds.format("text")} OR {holds.format("head")}))"""
    return f"({' OR '.join([*map(holds.format, ['conversations.id', *of_task]), in_steps])})", value
