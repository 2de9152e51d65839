"""Measure how much of a model's output is worth training on, over a fixed set of tasks.

\b
measure.py record FILE --model NAME --base-url URL   have the conversations, and write them to FILE
measure.py alone FILE --model NAME --base-url URL    the same for plain answers to the role plays' tasks, 4 of each
measure.py score FILE...                             once every null in FILE is replaced by a label

To measure another version, run `record` with that version's Python. Do not tune prompts on these tasks.
"""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import click

HERE = Path(__file__).resolve().parent
FLOWS = ("roleplay", "natural")
LABELS = ("good", "asks_nothing_new", "not_delivered", "wrong_side", "goodbye")
# The end of a bold heading, as in "**Bleach Solution:**", is prose.
_MISPLACED = re.compile(
    r"\AInstruction:\s*Input:|.\b(?!(?<=\w )Solution:\*\*)(?:Instruction|Solution):|TASK_DONE|Next request\W+\w",
    re.DOTALL,
)
_FENCE = re.compile(r"^\s*(?:Solution: ?|Input: ?)?```", re.MULTILINE)


@click.group(help=__doc__)
def main():
    pass


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--runs", type=Path, help="Where to keep the runs. [default: data/quality/ and the name of FILE]")
@click.option("--flow", "flows", multiple=True, type=click.Choice(FLOWS), default=FLOWS)
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def record(file, runs, flows, flags):
    """Write a conversation a line. Other flags go to `camel-rp generate`."""
    _generate(file, runs, {flow: ["--flow", flow, "--max-turns", "4", *flags] for flow in flows})


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--runs", type=Path, help="Where to keep the run. [default: data/quality/ and the name of FILE]")
@click.argument("flags", nargs=-1, type=click.UNPROCESSED)
def alone(file, runs, flags):
    """Write what the model can do with no role play around it. Other flags go to `camel-rp generate`."""
    os.environ["PYTHONPATH"] = os.pathsep.join([str(HERE), *filter(None, [os.getenv("PYTHONPATH")])])
    _generate(file, runs, {"roleplay": ["--flow", "alone:answer", "--samples", "4", *flags]})


def _generate(file, runs, flags_by_tasks):
    if file.exists():
        raise click.UsageError(f"{file} exists, and may hold labels. Name a new file.")
    rows = []
    for name, flags in flags_by_tasks.items():
        out = (runs or Path("data/quality", file.stem)) / name
        command = [sys.executable, "-m", "camel_rp", "generate", HERE / f"{name}.jsonl", "--out", out, "--seed", "1"]
        if code := subprocess.call([*command, *flags]):
            sys.exit(code)
        rows += sorted(map(_unlabelled, _lines(out / "conversations.jsonl")), key=lambda row: row["task"])
    file.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), encoding="utf-8")


def _unlabelled(record):
    said, usage = [message["content"] for message in record["messages"]], record["usage"]
    return {
        **{name: record.get(name, "") for name in ("flow", "task", "specified_task", "manner", "stop_reason")},
        "requirements": json.loads(record["metadata"]).get("requirements", []),
        "tokens": usage["prompt_tokens"] + usage["completion_tokens"],
        "lost_by_specifier": None,
        "delivers_all": None,
        "turns": [{"label": None, "user": a, "assistant": b} for a, b in zip(said[::2], said[1::2], strict=True)],
    }


@main.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
def score(files):
    """Print a Markdown table, with a column for each file."""
    columns = [_figures(file) for file in files]
    print(f"| | {' | '.join(file.stem for file in files)} |\n|{'---|' * (len(files) + 1)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(str(column[name]) for column in columns)} |")


def _figures(file):
    rows = _lines(file)
    turns = [turn for row in rows for turn in row["turns"]]
    labels = Counter(turn["label"] for turn in turns)
    if labels.keys() - set(LABELS) or any(None in (row["delivers_all"], row["lost_by_specifier"]) for row in rows):
        raise click.UsageError(
            f"{file} is not wholly labelled. Give each turn one of {', '.join(LABELS)}, each delivers_all true or"
            " false, and each lost_by_specifier a list."
        )
    texts = [turn[side] for turn in turns for side in ("user", "assistant")]
    delivered = {row["task"] for row in rows if row["delivers_all"]}
    tokens = sum(row["tokens"] for row in rows)
    return {
        "Turns that ask for something new and deliver it": _share(labels["good"], len(turns)),
        "Conversations that produce all that was asked for": _share(sum(r["delivers_all"] for r in rows), len(rows)),
        "Tasks with at least one such conversation": _share(len(delivered), len({row["task"] for row in rows})),
        "Requirements lost by the specifier": sum(len(row["lost_by_specifier"]) for row in rows),
        "Markers out of place": sum(bool(_MISPLACED.search(text)) for text in texts),
        "Open fences": sum(len(_FENCE.findall(text)) % 2 for text in texts),
        "Turns of thanks or goodbye": labels["goodbye"],
        "Ended as done with a requirement unmet": sum(
            row["stop_reason"] == "task_done" and not row["delivers_all"] for row in rows
        ),
        "Tokens per good turn, all calls counted": f"{tokens / labels['good']:,.0f}" if labels["good"] else "-",
    }


def _share(part, whole):
    return f"{part} of {whole} ({part / (whole or 1):.0%})"


def _lines(file):
    return [json.loads(line) for line in file.read_bytes().splitlines()]


if __name__ == "__main__":
    main()
