"""Trials of a long run's promises against the simulated endpoint. Prints each figure beside its target."""

import argparse
import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from bench import Bench, batch_api, bench, measure, start

_CONCURRENCY = 64
_PRICE_IN, _PRICE_OUT = 1, 4
_PRICED = ("--price", f"{_PRICE_IN},{_PRICE_OUT}", "--max-tokens", 1000)


class Figure(NamedTuple):
    name: str
    value: float
    least: float | None = None
    most: float | None = None
    shape: str = ",.0f"

    @property
    def is_met(self) -> bool:
        return (self.least is None or self.value >= self.least) and (self.most is None or self.value <= self.most)

    def __str__(self) -> str:
        bounds = {"at least": self.least, "at most": self.most}
        target = ", ".join(f"{words} {bound:{self.shape}}" for words, bound in bounds.items() if bound is not None)
        verdict = f"{'met' if self.is_met else 'MISSED'}: {target}" if target else ""
        return f"  {self.name:<52}{format(self.value, self.shape):>9}  {verdict}"


def kills() -> Iterator[Figure]:
    with bench(640, "--latency", 0.05) as rig:
        measure(rig.generate("clean"))
        clean_calls = rig.take_stats()["answered"]
        _kill_often(rig, rig.generate("run"), 10, clean_calls // 10)
        measure(rig.generate("run"))
        yield _unlike(rig.records("run"), rig.records("clean"))
        yield Figure("Calls made again, per kill", (rig.take_stats()["answered"] - clean_calls) / 10, most=_CONCURRENCY)


def faults() -> Iterator[Figure]:
    with bench(200) as clean, bench(200, "--faults", 0.2) as faulty:
        measure(clean.generate("run"))
        measure(faulty.generate("run"))
        yield _unlike(faulty.records("run"), clean.records("run"))
        stats = faulty.take_stats()
        yield Figure("Requests that failed", 1 - stats["answered"] / stats["requests"], shape=".1%")


def rate_limit(least: float, *flags: str) -> Iterator[Figure]:
    # 143 conversations of 21 calls are a minute's work.
    with bench(143, "--rpm", 3000, "--latency", 0.2, *flags) as rig:
        measure(rig.generate("run"))
        stats = rig.take_stats()
    yield Figure("Share of the limit used", stats["answered"] / stats["span_s"] / 50, least=least, shape=".1%")
    yield Figure("Requests refused", stats["refused:rate"] / stats["requests"], most=0.05, shape=".1%")


def budget() -> Iterator[Figure]:
    with bench(200, "--latency", 0.02) as rig:
        measure(rig.generate("whole", *_PRICED))
        half = _usd(rig.take_stats()) / 2
        measure(rig.generate("half", *_PRICED, "--budget", half), [3])
        stats = rig.take_stats()
        finished = sum(_usd(record["usage"]) for record in rig.records("half"))
        yield Figure("Share of the budget spent", _usd(stats) / half, 0.9, 1, ".1%")
        yield Figure("Share of the spend in finished conversations", finished / _usd(stats), least=0.8, shape=".1%")
        command = rig.generate("killed", *_PRICED, "--budget", half)
        _kill_often(rig, command, 3, stats["answered"] // 5)
        measure(command, [3])
        yield Figure("Share of the budget spent, with three kills", _usd(rig.take_stats()) / half, most=1, shape=".1%")


def disk() -> Iterator[Figure]:
    for turns in (10, 40):
        with bench(200, "--turns", turns) as rig:
            measure(rig.generate("run", "--max-turns", 50))
            sizes = {path.name: path.stat().st_size for path in (rig.scratch / "run").iterdir()}
        ratio = sum(sizes.values()) / sizes["conversations.jsonl"]
        yield Figure(f"Folder over conversations.jsonl, {turns} turns", ratio, most=3, shape=".2f")


def scale(largest: int) -> Iterator[Figure]:
    costs = {}
    for count in (largest // 10, largest):
        with bench(count, "--turns", 1, "--reply-chars", 200) as rig:
            costs[count] = cost = measure(rig.generate("run"))
            again = measure(rig.generate("run"))
        yield Figure(f"Peak MB at {count:,}", cost.peak_mb, most=300)
        yield Figure(f"Milliseconds a conversation at {count:,}", 1000 * cost.seconds / count, shape=".2f")
        yield Figure(f"Seconds to re-check {count:,}", again.seconds, most=10, shape=".1f")
        yield Figure(f"Peak MB to re-check {count:,}", again.peak_mb, most=300)
    small, large = costs.values()
    yield Figure("Growth of peak memory", large.peak_mb / small.peak_mb, most=1.25, shape=".2f")
    yield Figure("Growth of the time a conversation", large.seconds / small.seconds / 10, most=1.25, shape=".2f")


def batches() -> Iterator[Figure]:
    with bench(300) as rig, batch_api(rig, "--expire", 0.15, "--lose-answers", 0.3) as service:
        measure(rig.generate("live", *_PRICED))
        live = rig.take_stats()
        command = service.generate("run", *_PRICED, "--batch")
        _kill_often(rig, command, 3, live["answered"] // 4)
        measure(command)
        stats = service.stats()
        costs = [sum(float(each["cost"]) for each in rig.records(out)) for out in ("run", "live")]
        yield _unlike(rig.records("run"), rig.records("live"))
        yield Figure("Lines billed", stats["batched"], live["answered"], live["answered"])
        yield Figure("Live calls", stats["live"], most=0)
        yield Figure("Batches", stats["batches"], most=80)
        yield Figure("Cost over that of the live run", round(costs[0] / costs[1], 3), 0.5, 0.5, ".3f")

        half = _usd(live) / 4
        for kills in (0, 3):
            rig.take_stats()
            command = service.generate(f"half-{kills}", *_PRICED, "--batch", "--budget", half)
            _kill_often(rig, command, kills, live["answered"] // 10)
            measure(command, [3])
            spent = _usd(rig.stats()) / 2
            yield Figure(f"Share of a budget for half spent, with {kills} kills", spent / half, most=1, shape=".1%")
            yield Figure("Conversations finished under it", len(rig.records(f"half-{kills}")))


def parked(largest: int) -> Iterator[Figure]:
    """The second round, which collects a reply for each conversation and sends its next call."""
    costs = []
    for count in (largest // 10, largest):
        with bench(count) as rig, batch_api(rig, "--delay", 0) as service:
            command = service.generate("run", "--batch", "--no-wait")
            first = measure(command, [3])
            while (stats := service.stats())["files"] < 2 * stats["batches"]:
                time.sleep(0.5)
            costs.append(measure(command, [3]))
        yield Figure(f"Peak MB with {count:,} parked", max(first.peak_mb, costs[-1].peak_mb), most=300)
        yield Figure(f"CPU seconds of a round of {count:,}", costs[-1].cpu_seconds, shape=".1f")
    yield Figure(
        "Growth of the CPU a conversation", costs[1].cpu_seconds / costs[0].cpu_seconds / 10, None, 1.25, ".2f"
    )


def _kill_often(rig: Bench, command: list[object], times: int, most_calls: int) -> None:
    """Each kill comes after a random number of calls, so that it meets a run at work on any machine."""
    for _ in range(times):
        due = rig.stats()["answered"] + random.randint(1, most_calls)
        with start(command) as process:
            while process.poll() is None and rig.stats()["answered"] < due:
                time.sleep(0.02)
            process.kill()


def _unlike(records: list[dict], clean: list[dict]) -> Figure:
    ours, theirs = (Counter(repr((r["id"], r["stop_reason"], r["messages"])) for r in run) for run in (records, clean))
    return Figure(
        "Conversations that differ from a clean run's", (ours - theirs).total() + (theirs - ours).total(), most=0
    )


def _usd(usage: dict) -> float:
    return (usage["prompt_tokens"] * _PRICE_IN + usage["completion_tokens"] * _PRICE_OUT) / 1e6


def main() -> None:
    trials = {
        "kills": kills,
        "faults": faults,
        "rpm": partial(rate_limit, 0.95),
        "rpm-hidden": partial(rate_limit, 0.85, "--hide-limits"),
        "budget": budget,
        "disk": disk,
        "scale": lambda: scale(options.largest),
        "batches": batches,
        "parked": lambda: parked(options.largest),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="TRIAL", help=f"of {', '.join(trials)}; by default all")
    parser.add_argument(
        "--largest", type=int, default=100_000, help="conversations in the larger run of scale and parked"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - trials.keys():
        parser.error(f"there is no trial {unknown.pop()!r}")

    missed = False
    for name in options.names or trials:
        print(name, flush=True)
        for figure in trials[name]():
            print(figure, flush=True)
            missed |= not figure.is_met
    sys.exit(missed)


if __name__ == "__main__":
    main()
