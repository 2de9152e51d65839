"""Running sums of a run, kept so that nobody has to read 100,000 records to see how it stands."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple, Self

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

    @property
    def tokens(self) -> int:
        return self.sum("prompt_tokens") + self.sum("completion_tokens")

    @property
    def cost(self) -> float | None:
        return None if self.sum("unpriced_prompt_tokens") else self["money", "cost"] / NANO


class Counts(NamedTuple):
    """Of the conversations that have ended, without errors and a person's forks."""

    kept: int
    surplus: int
    rejected: int
    unchecked: int = 0


@dataclass(frozen=True)
class Tally:
    """What a run has kept, after its checks and a person's marks, and what that cost."""

    target: int | None
    kept: int
    """What an export takes, by default."""
    surplus: int
    """They passed, and are beyond `--target` or `--best`."""
    unchecked: int
    rejected: dict[str, int]
    """By mark, the commonest first. A conversation counts for each mark that rejects it."""
    pass_rate: float | None
    judge_calls: int
    judge_tokens: int
    judge_cost: float | None
    """Of every judge that the run has had."""
    spent: float | None
    """With the judges, as are the figures per kept conversation. None if a model has no known price."""
    cost_per_kept: float | None
    tokens_per_kept: float | None

    @classmethod
    def of(
        cls, target: int | None, counts: Counts, rejected: Mapping[str, int], run: Totals, judges: Iterable[Totals]
    ) -> Self:
        judging = Totals()
        for each in judges:
            judging.update(each)
        kept, passed = counts.kept, counts.kept + counts.surplus
        spent = None if run.cost is None or judging.cost is None else run.cost + judging.cost
        return cls(
            target=target,
            kept=kept,
            surplus=counts.surplus,
            unchecked=counts.unchecked,
            rejected=dict(sorted(rejected.items(), key=lambda named: (-named[1], named[0]))),
            pass_rate=passed / checked if (checked := passed + counts.rejected) else None,
            judge_calls=judging.sum("calls"),
            judge_tokens=judging.tokens,
            judge_cost=judging.cost,
            spent=spent,
            cost_per_kept=spent / kept if kept and spent is not None else None,
            tokens_per_kept=(run.tokens + judging.tokens) / kept if kept else None,
        )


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
            cost=totals.cost,
            unsettled=totals["money", "reserved"] / NANO,
            seconds_left=seconds_left,
            running=running,
        )
