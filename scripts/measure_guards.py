"""Measure what the guards do on a real model: the same tasks with guards off, then on.

python scripts/measure_guards.py record FILE   # have the conversations, and write their turns to FILE
python scripts/measure_guards.py score FILE    # once each turn in FILE has a label
"""

import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import camel_rp as rp
from camel_rp.core.records import Record

Row = dict[str, Any]

TASKS = Path(__file__).parents[1] / "tasks" / "starter.jsonl"
GUARDS_OFF = {"off": ("all",), "on": ()}
GOOD = "good"


@click.group(help=__doc__)
def main() -> None: ...


@main.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--runs", type=Path, default="data/measure-guards", show_default=True, help="Where to keep the runs.")
@click.option("--model", default="local:HuggingFaceTB/SmolLM2-135M-Instruct", show_default=True)
@click.option("--tasks", default=10, show_default=True, help="How many of the starter tasks.")
@click.option("--max-turns", default=2, show_default=True)
@click.option("--max-tokens", default=128, show_default=True)
def record(file: Path, runs: Path, tasks: int, max_turns: int, **sampling: Any) -> None:
    """Write a conversation a line. The AI user writes its own instructions."""
    if file.exists():
        raise click.UsageError(f"{file} exists, and may hold labels. Name a new file.")
    with file.open("w", encoding="utf-8") as lines:
        for guards, off in GUARDS_OFF.items():
            flow = rp.RolePlay(plan=False, specify=False, max_turns=max_turns, guards_off=off)
            run = rp.generate(flow, TASKS, out=runs / guards, limit=tasks, concurrency=1, **sampling)
            for conversation in run.records():
                row = {"guards": guards, "settings": sampling | {"max_turns": max_turns}} | _unlabelled(conversation)
                print(json.dumps(row, ensure_ascii=False), file=lines, flush=True)


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def score(file: Path) -> None:
    """Print the figures. A turn's label is `good`, or names what is broken."""
    with file.open(encoding="utf-8") as lines:
        rows = [json.loads(line) for line in lines]
    if unread := sum(not turn["label"] for row in rows for turn in row["turns"]):
        raise click.UsageError(f"{unread} turns have no label. Read each, and write {GOOD!r} or its fault.")
    off, on = (dict(_figures([row for row in rows if row["guards"] == guards])) for guards in GUARDS_OFF)
    click.echo("| | Guards off | Guards on |\n|---|---|---|")
    for name in off:
        click.echo(f"| {name} | {off[name]} | {on[name]} |")


def _unlabelled(conversation: Record) -> Row:
    said = [message.content for message in conversation.messages]
    return {
        "task": conversation.task,
        "stop_reason": conversation.stop_reason,
        "repairs": conversation.repairs,
        "calls": conversation.usage.calls,
        "prompt_tokens": conversation.usage.prompt_tokens,
        "completion_tokens": conversation.usage.completion_tokens,
        "turns": [
            {"label": "", "instruction": instruction, "solution": solution}
            for instruction, solution in zip(said[::2], said[1::2], strict=True)
        ],
    }


def _figures(rows: list[Row]) -> Iterator[tuple[str, object]]:
    labels = Counter(turn["label"] for row in rows for turn in row["turns"])
    turns = labels.total()
    good = labels.pop(GOOD, 0)
    prompt, completion = (sum(row[kind] for row in rows) for kind in ("prompt_tokens", "completion_tokens"))
    yield "Conversations", len(rows)
    yield "Turns in the output", turns
    yield "Good turns", good
    yield "Broken turns", f"{turns - good} ({(turns - good) / turns:.0%})" if turns else "-"
    yield "Faults", _listed(labels)
    yield "Calls", sum(row["calls"] for row in rows)
    yield "Tokens per good turn", f"{(prompt + completion) / good:,.0f}" if good else "-"
    yield "Of which completion tokens", f"{completion / good:,.0f}" if good else "-"
    yield "Replies rejected", _listed(sum((Counter(row["repairs"]) for row in rows), Counter[str]()))
    yield "Stop reasons", _listed(Counter(row["stop_reason"] for row in rows))


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common()) or "none"


if __name__ == "__main__":
    main()
