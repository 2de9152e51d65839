"""Each kind of export goes through TRL's own templates and trainers, all in one process."""

import json
import math
import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

import camel_rp as rp
from tests.export.test_training import OFFLINE, TRAINER
from tests.importing.samples import FUNCTION, call, said
from tests.support.endpoints import ROOT

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not TRAINER.with_name("trl").exists(), reason="TRL is not installed: run scripts/setup-trainer"),
]

THINKING_PLACES = {
    "qwen3": r"<think>\s*{}\s*</think>",
    "qwen3_8": r"<think>\s*{}\s*</think>",
    "gptoss": r"<\|channel\|>analysis<\|message\|>{}<\|end\|>",
    "gemma4_v10": r"<\|channel>thought\s*{}\s*<channel\|>",  # The first of Gemma 4 shows it only before a call.
    "mistral_large_4": r"\[THINK\]{}\[/THINK\]",
}
MENDED = [
    said("user", "How warm is Oslo?"),
    said("assistant", "FLAWED", reasoning="TRACE0", weight=0),
    said("user", "Look it up."),
    said("assistant", "", reasoning="TRACE1", tool_calls=[call("call00001", "Oslo")]),
    said("tool", "RESULT", tool_call_id="call00001"),
    said("assistant", "Answer: 3", reasoning="TRACE2"),
]
PAIR = {
    "prompt": [said("user", "One and two?")],
    "chosen": [said("assistant", "Answer: 3", reasoning="TRACE3")],
    "rejected": [said("assistant", "Answer: 4", reasoning="TRACE4")],
}
EXPORTS = {name: {"format": name} for name in ("hf", "messages", "openai", "preference", "kto", "prompts")}
EXPORTS["per_turn"] = {"per_turn": True}
TRACES = {"hf": "3", "messages": "3", "openai": "23", "preference": "34", "kto": "01234", "per_turn": "123"}
"""Those that each must show. A template may drop that of an earlier message in a row."""


def test_templates_and_trainers_take_the_exports():
    run = rp.import_run(
        [{"messages": MENDED, "tools": [FUNCTION | {"description": "Tells it."}], "answer": 3}, PAIR | {"answer": 3}],
        out="run",
    )
    for name, options in EXPORTS.items():
        run.export(f"rows/{name}", keep_reasoning=True, **options)
    script = Path(__file__).with_name("training_steps.py")
    command = [TRAINER, "-P", script, sysconfig.get_path("purelib"), *THINKING_PLACES]
    environment = os.environ | OFFLINE | {"PYTHONPATH": str(ROOT)}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr[-3000:]
    found = json.loads(Path("found.json").read_text())

    for template, place in THINKING_PLACES.items():
        check_traces(found[template], place)
        trained_on = found[template]["loss"]
        assert sorted(re.findall(r"TRACE\d|FLAWED|RESULT|Look it up", str(trained_on))) == [
            "TRACE1",
            "TRACE2",
            "TRACE3",
        ]
    steps = found["steps"]
    assert all(0 < step["grad_norm"] < math.inf for step in steps.values()), steps
    assert steps["dpo"]["loss"] == pytest.approx(math.log(2), abs=0.01)
    assert steps["grpo"]["rewards/answer/mean"] == 0 < steps["grpo"]["reward"]


def check_traces(rendered, place):
    for name in EXPORTS:
        texts = [row.get("prompt", "") + row[side] for row in rendered[name] for side in row.keys() - {"prompt"}]
        shown = re.findall(r"TRACE(\d)", str(rendered[name]))
        assert len(shown) == len(set(shown)) and set(shown) >= set(TRACES.get(name, "")), (name, rendered[name])
        for number in shown:
            assert any(re.search(place.format(f"TRACE{number}"), text) for text in texts), (name, texts)
