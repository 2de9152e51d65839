"""Running sums of a run, kept so that nobody has to read 100,000 records to see how it stands."""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import orjson

from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Usage
from camel_rp.store.routes import Route, routes_of

NANO = 10**9
"""Money is summed in whole billionths of a dollar, so that a settled reservation leaves no residue."""


@lru_cache(1024)
def _name_of(route: Route) -> str:
    return orjson.dumps(route).decode()


class Totals(Counter[tuple[str, str]]):
    """Counts by kind and name."""

    def add_step(self, step: Step) -> None:
        self["run", "steps"] += 1
        if not (reply := step.bought):
            return
        if reply.from_cache:
            self["cache_hits", step.agent] += 1
            return
        self["calls", step.agent] += 1
        self["prompt_tokens", step.model] += reply.prompt_tokens
        self["completion_tokens", step.model] += reply.completion_tokens
        if reply.cached_tokens:
            self["cached_tokens", step.model] += reply.cached_tokens
        if reply.estimated:
            self["run", "estimated"] += 1
        if reply.cost is None:
            self["unpriced_prompt_tokens", step.model] += reply.prompt_tokens
            self["unpriced_completion_tokens", step.model] += reply.completion_tokens
        else:
            self["money", "cost"] += round(reply.cost * NANO)

    def add_record(self, record: Record, sign: int = 1) -> None:
        self["stop_reason", record.stop_reason] += sign
        self["turns", str(record.turns)] += sign
        for guard, count in record.repairs.items():
            self["repairs", guard] += sign * count
        for name in record.offered_tools:
            self["offered", name] += sign
        routes = routes_of(record.messages)
        for route in dict.fromkeys(routes):
            self["route", _name_of(route)] += sign * routes.count(route)

    def routes(self) -> Counter[Route]:
        return Counter({tuple(orjson.loads(route)): count for route, count in self.of("route").items()})

    def of(self, kind: str) -> dict[str, int]:
        return {name: value for (its_kind, name), value in self.most_common() if its_kind == kind and value}

    def sum(self, kind: str) -> int:
        return sum(self.of(kind).values())


@dataclass(frozen=True)
class Tally:
    """How a run stands with the checks that `generate` was given."""

    target: int | None
    kept: int
    surplus: int
    rejected: dict[str, int]
    """By check, the commonest first."""
    judge_calls: int
    judge_tokens: int
    judge_cost: float | None

    @property
    def pass_rate(self) -> float | None:
        checked = self.kept + self.surplus + sum(self.rejected.values())
        return (self.kept + self.surplus) / checked if checked else None


@dataclass(frozen=True)
class Status:
    """How a run stands."""

    total: int
    """Conversations that have ended, are open, or are still to begin."""
    done: int
    """Those that have ended other than in `error`."""
    failed: int
    stop_reasons: dict[str, int]
    repairs: dict[str, int]
    usage: Usage
    cost: float | None
    """In US dollars. None if a model has no known price."""
    unsettled: float
    """Reserved for calls that are in flight or were never answered. A budget counts it as spent."""
    seconds_left: float | None = None
    running: bool = False
    replicas: list[dict[str, Any]] = field(default_factory=list)
    """Of the latest start: `address`, `up`, `open` conversations, `calls` and `failures`."""
    checks: Tally | None = None
    batches: list[dict[str, Any]] = field(default_factory=list)
    """Those not yet collected: `id`, `model`, `calls`, `status` when last seen, and `sent_at` in Unix time."""

    @classmethod
    def of(cls, totals: Totals, *, seconds_left: float | None = None, running: bool = False) -> "Status":
        ended, failed = totals.sum("stop_reason"), totals["stop_reason", "error"]
        tokens = [totals.sum(kind) for kind in ("prompt_tokens", "completion_tokens", "cached_tokens")]
        return cls(
            total=totals["run", "conversations"] + max(totals["run", "waiting"], 0),
            done=ended - failed,
            failed=failed,
            stop_reasons=totals.of("stop_reason"),
            repairs=totals.of("repairs"),
            usage=Usage(
                totals.sum("calls"),
                tokens[0],
                tokens[1],
                tokens[2],
                bool(totals["run", "estimated"]),
                totals.sum("cache_hits"),
            ),
            cost=None if totals.sum("unpriced_prompt_tokens") else totals["money", "cost"] / NANO,
            unsettled=totals["money", "reserved"] / NANO,
            seconds_left=seconds_left,
            running=running,
        )
