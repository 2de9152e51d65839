"""Pages of a run's conversations. One that is not filtered or sorted reads only its own rows."""

import re
from collections.abc import Iterator
from typing import Literal

import orjson
from pydantic import ConfigDict, Field

from camel_rp.core.backend import Json
from camel_rp.core.marks import BY_HAND, FLAWED
from camel_rp.store import pages
from camel_rp.store.marks import GROUP
from camel_rp.store.pages import LARGEST, PAGE_SIZE
from camel_rp.store.reader import RunReader
from camel_rp.store.rows import IS_USABLE


def _mark(column: str, name: str) -> str:
    return f"(SELECT {column} FROM marks WHERE marks.conversation = seq AND name = '{name}')"


_FROM = "FROM conversations LEFT JOIN records ON records.conversation = seq"
_SCORE, _REJECTED = _mark("score", "judge"), _mark("rejects", BY_HAND)
_FILTERED_BY = f"(SELECT name FROM marks WHERE marks.conversation = seq AND rejects AND name != '{BY_HAND}')"
# A person's mark outranks the others.
_MARKS_AGAINST = f"""marks AS against WHERE rejects AND NOT EXISTS
    (SELECT 1 FROM marks WHERE conversation = against.conversation AND name = '{BY_HAND}' AND NOT rejects)"""
_ENDED = "row_id != '' AND stop_reason != 'error'"
# An export leaves out what was stopped or is all flawed, even if no mark says so.
_BARRED = f"""CASE WHEN {IS_USABLE} THEN NULL WHEN json_extract(record, '$.completed') THEN '{FLAWED}'
                   WHEN stop_reason IS NOT NULL THEN 'stop_reason' END"""
_REJECTIONS = f"""(SELECT seq, coalesce(name, {_BARRED}) AS cause {_FROM}
                   LEFT JOIN (SELECT conversation AS marked, name FROM {_MARKS_AGAINST}) ON marked = seq
                   WHERE {_ENDED} AND cause IS NOT NULL)"""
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
    "rejected_by": f"seq IN (SELECT seq FROM {_REJECTIONS} WHERE cause = :rejected_by)",
    "among": "id IN (SELECT value FROM json_each(:among))",
    "group": f"{_mark('reason', GROUP)} = :group",
}
_SUMMARY = f"""
    SELECT seq, id, task, parent, stop_reason, turns, tokens, cost, repairs, json_extract(record, '$.repairs'),
           {_SCORE}, {_REJECTED}, {_FILTERED_BY}, row_id, json_extract(record, '$.attempt'), {_BARRED}
    {_FROM} WHERE seq = ?"""


class Query(pages.Paging):
    model_config = ConfigDict(frozen=True, extra="forbid")

    search: str = Field("", max_length=500)
    stop: str | None = None
    min_turns: int | None = Field(None, ge=0, le=LARGEST)
    max_turns: int | None = Field(None, ge=0, le=LARGEST)
    guard: str | None = None
    score: int | None = Field(None, ge=0, le=LARGEST)
    group: str | None = None
    rejected_by: str | None = None
    among: list[str] | None = None
    only: Literal["kept", "rejected", "unmarked", "filtered", "forks", "open"] | None = None
    sort: Literal["seq", "stop_reason", "turns", "tokens", "cost", "repairs", "score"] = "seq"
    descending: bool = False


def count(reader: RunReader) -> int:
    """How many conversations have begun."""
    query = "SELECT total(value) FROM totals WHERE kind = 'run' AND name = 'conversations'"
    return int(reader.db.execute(query).fetchone()[0])


def count_ended(reader: RunReader) -> int:
    """Without errors and a person's forks."""
    query = f"SELECT count(*) {_FROM} WHERE {_ENDED}"
    return int(reader.db.execute(query).fetchone()[0])


def rejections(reader: RunReader) -> Iterator[tuple[int, str]]:
    """Of those that have ended, the `seq` of each that an export leaves out, once for each cause."""
    return reader.db.execute(f"SELECT * FROM {_REJECTIONS}")


def count_repaired(reader: RunReader) -> dict[str, int]:
    """How many conversations each guard has sent a reply back in."""
    query = "SELECT key, count(*) FROM records, json_each(record, '$.repairs') WHERE repairs GROUP BY key"
    return dict(reader.db.execute(query))


def groups(reader: RunReader) -> dict[str, int]:
    """The size of each that curation found, the largest first."""
    query = "SELECT reason, count(*) FROM marks WHERE name = ? GROUP BY reason ORDER BY 2 DESC, reason LIMIT 40"
    return dict(reader.db.execute(query, [GROUP]))


def task_texts(reader: RunReader) -> Iterator[tuple[int, str]]:
    """The `seq` and the task of each conversation, apart from forks that a person made."""
    query = "SELECT seq, json_extract(task, '$.text') FROM conversations WHERE row_id != '' ORDER BY seq"
    return reader.db.execute(query)


def of_same_row(reader: RunReader, conversation: str) -> list[str]:
    """The ids of all samples and attempts of its task."""
    query = "SELECT id FROM conversations WHERE row_id = (SELECT row_id FROM conversations WHERE id = ?)"
    return [row[0] for row in reader.db.execute(query, [conversation])]


def first_ids(reader: RunReader, limit: int) -> list[str]:
    return [row[0] for row in reader.db.execute("SELECT id FROM conversations ORDER BY seq LIMIT ?", [limit])]


def matching(reader: RunReader, query: Query) -> list[int]:
    """The `seq` of every conversation that matches, in order, on all pages."""
    condition, values = _condition(reader, query)
    statement = f"SELECT seq {_FROM} WHERE {condition or 1} ORDER BY {_order(query)}"
    return [seq for (seq,) in reader.db.execute(statement, values)]


def page(reader: RunReader, query: Query) -> Json:
    """The number of matches, the summaries on one page, and how to ask for the pages beside it."""
    condition, values = _condition(reader, query)
    if condition or query.sort != "seq" or query.descending or query.after:
        # One scan gives both the count and the page.
        statement = f"""SELECT id, id NOT IN named OR coalesce({condition or 1}, 0) {_FROM}
                        WHERE id IN named OR ({condition or 1}) ORDER BY {_order(query)}"""
        values["named"] = orjson.dumps([*query.held, query.after]).decode()
        found = reader.db.execute(f"WITH named AS (SELECT value FROM json_each(:named)) {statement}", values)
        names, paging = pages.cut(found.fetchall(), query)
        return paging | {"rows": [summary(reader, reader.seq(name)) for name in names]}
    paging = pages.numbered(count(reader), _page_of(reader, query.around) if query.around else query.page)
    start = (paging["page"] - 1) * PAGE_SIZE
    shown = reader.db.execute("SELECT seq FROM conversations ORDER BY seq LIMIT ? OFFSET ?", [PAGE_SIZE, start])
    return paging | {"rows": [summary(reader, seq) for (seq,) in shown.fetchall()]}


def summary(reader: RunReader, seq: int) -> Json:
    row = reader.db.execute(_SUMMARY, [seq]).fetchone()
    seq, conversation, stored_task, parent, stop_reason, turns, tokens, cost, repairs, guards = row[:10]
    score, is_rejected, filtered_by, row_id, attempt, barred = row[10:]
    task = orjson.loads(stored_task)
    return {
        "seq": seq,
        "id": conversation,
        "task": task["text"],
        "roles": {"user": task["user_role"], "assistant": task["assistant_role"]},
        "parent": parent,
        "is_replay": not row_id,
        "attempt": attempt or 1,
        "stop_reason": stop_reason,
        "turns": turns,
        "tokens": tokens,
        "cost": cost,
        "repairs": repairs,
        "guards": list(orjson.loads(guards or "{}")),
        "score": score,
        "kept": None if is_rejected is None else not is_rejected,
        "filtered_by": filtered_by,
        "barred_by": barred,
    }


def remarks(reader: RunReader, seq: int) -> list[Json]:
    """The reasons given by a conversation's marks."""
    query = "SELECT name, reason FROM marks WHERE conversation = ? AND reason != ''"
    return [{"name": name, "reason": reason} for name, reason in reader.db.execute(query, [seq])]


def _page_of(reader: RunReader, conversation: str) -> int:
    query = "SELECT count(*) FROM conversations WHERE seq < (SELECT seq FROM conversations WHERE id = ?)"
    return 1 + int(reader.db.execute(query, [conversation]).fetchone()[0]) // PAGE_SIZE


def _order(query: Query) -> str:
    order = f"{_SCORE if query.sort == 'score' else query.sort} {'DESC' if query.descending else 'ASC'}"
    return order if query.sort == "seq" else f"{order} NULLS LAST, seq"


def _condition(reader: RunReader, query: Query) -> tuple[str, Json]:
    """The query's SQL condition and its values. The condition is empty if every conversation matches."""
    values = query.model_dump(exclude_none=True)
    if query.among is not None:
        values["among"] = orjson.dumps(query.among).decode()
    conditions = [condition for name, condition in _FILTERS.items() if name in values]
    conditions += [_ONLY[query.only]] if query.only else []
    if query.search:
        condition, values["search"] = _search(reader, query.search)
        conditions.append(condition)
    return " AND ".join(conditions), values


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
