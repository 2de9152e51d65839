"""The script that measures data quality."""

import json
import subprocess
import sys

from tests.support.dialogue import DIALOGUE, by_position, lines_of, write
from tests.support.endpoints import ROOT


def measure(*arguments):
    command = [sys.executable, ROOT / "scripts/quality/measure.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_conversations_are_shown_without_their_source_and_scored(scripted):
    write("tasks.txt", "Plan meals\n")
    said = [
        "Instruction: Go.\nInput: None",
        "Solution: Soup.\nNext request.",
        *DIALOGUE[2:],
        "<CAMEL_TASK_DONE>",
        "Bye",
    ]
    write("peer.jsonl", json.dumps({"task": "Plan meals", "messages": said, "tokens": 900, "stop_reason": "task_done"}))
    assert measure("record", "all.jsonl", "tasks.txt", *scripted(by_position).flags).returncode == 0
    assert measure("peer", "all.jsonl", "peer.jsonl").returncode == 0
    ours, theirs = lines_of("all.jsonl")

    sheet = measure("sheet", "all.jsonl").stdout
    assert all(part in sheet for part in (ours["id"], theirs["id"], "Soup.", "keep for weeks"))
    assert not any(part in sheet for part in ("camel", "roleplay", "Instruction:", "Next request", "Bye"))

    label = {"id": ours["id"], "rank": 1, "worth": 8, "carried_out": True, "dependent": [True]}
    write("labels.jsonl", json.dumps(label))
    assert theirs["id"] in measure("score", "all.jsonl", "labels.jsonl").stderr
    other = label | {"id": theirs["id"], "rank": 2, "dependent": [False]}
    write("labels.jsonl", f"{json.dumps(label)}\n{json.dumps(other)}")
    table = measure("score", "all.jsonl", "labels.jsonl").stdout
    assert "| Ranked above camel-ai | 1 of 1 (100%) | - |" in table
    assert "| Tokens for each dependent turn | 660 | - |" in table
