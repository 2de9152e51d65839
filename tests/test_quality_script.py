"""The script that measures data quality, and the figures that the docs give from it."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.dialogue import lines_of
from tests.support.endpoints import ROOT

QUALITY = ROOT / "scripts/quality"


def measure(*arguments):
    command = [sys.executable, QUALITY / "measure.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def figures(*files):
    rows = [line.strip("| ").split(" | ") for line in measure("score", *files).stdout.splitlines()[2:]]
    return {name: values for name, *values in rows}


def test_plain_answers_are_recorded_and_scored_by_task(scripted):
    endpoint = scripted(lambda _: "Here it is.")
    assert measure("alone", "alone.jsonl", "--model", "m", "--base-url", endpoint.url).returncode == 0
    tasks = [row["task"] for row in lines_of(QUALITY / "roleplay.jsonl")]
    sent = sorted(message["content"] for request in endpoint.requests for message in request["messages"])
    assert sent == sorted(tasks * 4)
    assert "not wholly labelled" in measure("score", "alone.jsonl").stderr

    rows = lines_of("alone.jsonl")
    for place, row in enumerate(rows):
        row |= {"delivers_all": place in (0, 1, 4), "lost_by_specifier": []}
        row["turns"][0]["label"] = "good"
    Path("alone.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    scored = figures("alone.jsonl")
    assert scored["Conversations that produce all that was asked for"][0].startswith(f"3 of {len(rows)} ")
    assert scored["Tasks with at least one such conversation"][0].startswith(f"2 of {len(tasks)} ")


def test_the_docs_give_the_figures_of_the_kept_transcripts():
    page = (ROOT / "docs/quality.md").read_text()
    scored = figures(QUALITY / "labelled.jsonl", QUALITY / "first-release.jsonl")
    del scored["Tasks with at least one such conversation"]
    assert len(scored) == 8
    for name, (now, then) in scored.items():
        assert f"| {name} | {now} | {then} |" in page
