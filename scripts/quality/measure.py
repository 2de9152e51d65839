"""Measure what a dialogue is worth as training data, beside a peer's, under judges who do not know the source.

\b
measure.py record OUT TASKS --model NAME   generate and export, and add the conversations to OUT
measure.py peer OUT FILE                   add those that camel_ai_peer.py printed
measure.py sheet OUT                       print them for a judge, without their source
measure.py score OUT LABELS...             print the figures, from each judge's labels
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from hashlib import sha256
from pathlib import Path
from statistics import mean

import click

import camel_rp as rp
from camel_rp.flows.turns.protocol import strip_markers

PEER = "camel-ai"
FILE = click.Path(dir_okay=False, path_type=Path)
INSTRUCTIONS = """\
# Conversations to judge

Each task has one or more conversations between a user and an assistant. Judge each as data on which to train a chat
assistant. For each, write one line of JSON:

{"id": "...", "rank": 1, "worth": 7, "carried_out": true, "dependent": [true, false], "reason": "..."}

- rank: 1 for the best conversation of its task, 2 for the next.
- worth: from 1 to 10. Weigh whether the answers are right and useful, whether a person would write the user's
  messages, and what the later turns teach. Length is no merit.
- carried_out: whether the task was done.
- dependent: one value for each turn after the first. It is true if the assistant has to revise its own work, keep a
  constraint from an earlier turn, take a correction, or answer a challenge. It is false if the turn only asks for more.
"""
_WORD = re.compile(r"[\u3040-\u9fff]{1,2}|[^\W\u3040-\u9fff]+")


@click.group(help=__doc__)
def main():
    pass


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("out", type=FILE)
@click.argument("tasks", type=FILE)
@click.option("--run", type=Path, help="The run folder. [default: data/quality/ and the name of TASKS]")
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def record(out, tasks, run, flags):
    """Other flags go to `camel-rp generate`."""
    run = run or Path("data/quality", tasks.stem)
    if code := subprocess.call([sys.executable, "-m", "camel_rp", "generate", tasks, "--out", run, *flags]):
        sys.exit(code)
    exported = {row["id"]: row["messages"] for row in rp.Run(run).to_dataset()}
    for each in rp.Run(run).records():
        said = [message["content"] for message in exported.get(each.id, ()) if message["role"] != "system"]
        _add(out, each.flow, each.task, said, each.usage.prompt_tokens + each.usage.completion_tokens)


@main.command()
@click.argument("out", type=FILE)
@click.argument("file", type=FILE)
def peer(out, file):
    """Its markers and its closing turn are left out, as they would be for training."""
    for row in _lines(file):
        said = row["messages"][: -2 if row["stop_reason"] == "task_done" else None]
        plain = [strip_markers(text.strip(), ("user", "assistant")[place % 2]) for place, text in enumerate(said)]
        _add(out, PEER, row["task"], plain, row["tokens"])


def _add(out, source, task, said, tokens):
    turns = [{"user": a, "assistant": b} for a, b in zip(said[::2], said[1::2], strict=True)]
    row = {"id": sha256(json.dumps([task, said]).encode()).hexdigest()[:8], "source": source, "task": task}
    with out.open("a", encoding="utf-8") as file:
        print(json.dumps(row | {"tokens": tokens, "turns": turns}, ensure_ascii=False), file=file)


@main.command()
@click.argument("out", type=FILE)
@click.option("--reverse", is_flag=True, help="Show each task's conversations in the other order.")
def sheet(out, reverse):
    print(INSTRUCTIONS)
    for task, rows in sorted(_grouped(_lines(out), "task").items()):
        print(f"\n# Task: {task}")
        for row in sorted(rows, key=lambda row: row["id"], reverse=reverse):
            print(f"\n## Conversation {row['id']}")
            for number, turn in enumerate(row["turns"], 1):
                print(f"\n[user, turn {number}]\n{turn['user']}\n\n[assistant]\n{turn['assistant']}")


@main.command()
@click.argument("out", type=FILE)
@click.argument("labels", type=FILE, nargs=-1, required=True)
def score(out, labels):
    rows, judges = _lines(out), [{label["id"]: label for label in _lines(file)} for file in labels]
    for file, judge in zip(labels, judges, strict=True):
        for row in rows:
            if row["id"] not in judge or len(judge[row["id"]]["dependent"]) != max(len(row["turns"]) - 1, 0):
                raise click.UsageError(f"{file} lacks a label for {row['id']}, or one for each of its later turns.")
    peers = {row["task"]: row["id"] for row in rows if row["source"] == PEER}
    columns = {source: _figures(own, judges, peers) for source, own in _grouped(rows, "source").items()}
    print(f"| | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name in next(iter(columns.values())):
        print(f"| {name} | {' | '.join(column[name] for column in columns.values())} |")


def _figures(rows, judges, peers):
    """Each judge's verdict counts once."""
    labels = [judge[row["id"]] for judge in judges for row in rows]
    rivals = [(row["id"], peers[row["task"]]) for row in rows if peers.get(row["task"], row["id"]) != row["id"]]
    wins = [judge[ours]["rank"] < judge[theirs]["rank"] for judge in judges for ours, theirs in rivals]
    dependent = [turn for label in labels for turn in label["dependent"]]
    tokens = sum(row["tokens"] for row in rows) * len(judges)
    openings = [tuple(_WORD.findall(turn["user"].lower())[:3]) for row in rows for turn in row["turns"]]
    return {
        f"Ranked above {PEER}": _share(sum(wins), len(wins)),
        "Worth as training data, of 10": f"{mean(label['worth'] for label in labels):.1f}",
        "Tasks carried out": _share(sum(label["carried_out"] for label in labels), len(labels)),
        "Later turns that are dependent": _share(sum(dependent), len(dependent)),
        "Tokens for each dependent turn": f"{tokens / sum(dependent):,.0f}" if any(dependent) else "-",
        "Distinct three-word openings": _share(len(set(openings)), len(openings)),
    }


def _share(part, whole):
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "-"


def _grouped(rows, name):
    groups = defaultdict(list)
    for row in rows:
        groups[row[name]].append(row)
    return groups


def _lines(file):
    return [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]


if __name__ == "__main__":
    main()
