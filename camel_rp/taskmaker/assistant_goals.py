"""Reading what a model writes for the user's own assistant: its rules, and its customers' goals."""

from collections.abc import Iterable

import orjson
from pydantic import BaseModel, ConfigDict, Field

from camel_rp.core.backend import Json, Reply
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.replies.reading import Reading, schema_of, typed
from camel_rp.sources.taskfile.checklists import MOST_NEEDS

RULES, REQUESTS, GOALS, PRESSURE = "rules", "requests", "customers", "pressure"
"""The names of the prompts. Without documents, the kinds of request that it gets stand in for passages."""


class _Written(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)


class _Rules(_Written):
    rules: list[str]


class _Goal(_Written):
    persona: str = ""
    goal: str
    facts: str = ""


class _GoalUnderPressure(_Goal):
    needs: list[str] = Field(min_length=1)


class _Goals(BaseModel):
    goals: list[_Goal] = Field(min_length=1)


class _GoalsUnderPressure(BaseModel):
    goals: list[_GoalUnderPressure] = Field(min_length=1)


def _lines(rows: Iterable[Json]) -> Reading:
    """A line of JSON for each, as a list's conversation keeps them."""
    lines = (orjson.dumps(row | {"task": " ".join(row["task"].split())}).decode() for row in rows if row["task"])
    return Reading("\n".join(lines))


def _read_rules(reply: Reply) -> Reading:
    if (reading := typed(_Rules)(reply)).fault:
        return reading
    return _lines({"task": rule} for rule in _Rules.model_validate_json(reading.text).rules)


def _asking_for(kind: type[_Goals | _GoalsUnderPressure]) -> ReplyRules:
    def read(reply: Reply) -> Reading:
        if (reading := typed(kind)(reply)).fault:
            return reading
        goals = kind.model_validate_json(reading.text).model_dump()["goals"]
        return _lines(each | {"task": each["goal"], "needs": each.get("needs", [])[:MOST_NEEDS]} for each in goals)

    return ReplyRules(read, schema_of(kind))


REPLIES = {
    RULES: ReplyRules(_read_rules, schema_of(_Rules)),
    GOALS: _asking_for(_Goals),
    PRESSURE: _asking_for(_GoalsUnderPressure),
}
"""By the name of the prompt."""
