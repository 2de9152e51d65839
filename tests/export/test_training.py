"""Follows docs/topic-to-model.md to its end, with real trainers."""

import json
import math
import os
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path

import pytest

import camel_rp as rp
from tests.curate.curate_runs import varied_answer
from tests.support import api
from tests.support.dialogue import write
from tests.support.endpoints import ROOT
from tests.test_docs import blocks_of, run_commands, usual_answer

TRAINER = ROOT / ".venv/trainer/bin/python"
# Offline, `datasets` does not report the load to its maker.
OFFLINE = {"HF_DATASETS_OFFLINE": "1", "HF_DATASETS_CACHE": "cache", "DO_NOT_TRACK": "1"}
OFFLINE["OMP_NUM_THREADS"] = "1"  # More would spin while other tests hold the cores.


def train(script, model):
    """Returns the log of each step, and a hash of the saved weights."""
    result = subprocess.run([TRAINER, script], env=os.environ | OFFLINE, capture_output=True, text=True, timeout=900)
    assert result.returncode == 0, result.stderr[-3000:]
    history = json.loads(Path(model, "checkpoint-3/trainer_state.json").read_text())["log_history"]
    return [step for step in history if "loss" in step], sha256(Path(model, "model.safetensors").read_bytes()).digest()


@pytest.mark.slow
@pytest.mark.skipif(not TRAINER.with_name("trl").exists(), reason="TRL is not installed: run scripts/setup-trainer")
def test_a_topic_becomes_a_fine_tuned_model(scripted, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", scripted(lambda request: varied_answer(request) or usual_answer(request)).url)
    for block in blocks_of(ROOT / "docs/topic-to-model.md"):
        if block.title:
            Path(block.title).write_text(block.code)
        else:
            run_commands(block.code, cli, monkeypatch)

    supervised, tuned = train("sft.py", "bees-model")
    preference, aligned = train("dpo.py", "bees-model-dpo")

    assert len(supervised) == len(preference) == 3
    assert all(0 < step[name] < math.inf for step in supervised + preference for name in ("loss", "grad_norm"))
    assert preference[0]["loss"] == pytest.approx(math.log(2), abs=0.01)  # The model starts as its own reference.
    assert tuned != aligned


ON_TOOLS = """
from datasets import load_dataset
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

name = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(name)
tokenizer.chat_template = open("template.jinja").read()
model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(name, num_hidden_layers=1))
config = SFTConfig(output_dir="agent", max_steps=3, per_device_train_batch_size=1, logging_steps=1, bf16=False)
trainer = SFTTrainer(model, config, train_dataset=load_dataset("rows", split="train"), processing_class=tokenizer)
open("seen.txt", "w").write(tokenizer.decode(trainer.train_dataset[0]["input_ids"]))
trainer.train()
trainer.save_model()
"""


@pytest.mark.slow
@pytest.mark.skipif(not TRAINER.with_name("trl").exists(), reason="TRL is not installed: run scripts/setup-trainer")
def test_tool_calls_are_trained_on_through_a_template_that_renders_them(scripted):
    rp.run(
        "natural", "Cancel an order", out="run", tools=api.api_file(), specify=False, **scripted(api.script()).options
    )
    rp.Run("run").export("rows")
    shutil.copy(ROOT / "tests/support/tool_template.jinja", "template.jinja")
    steps, _ = train(write("train.py", ON_TOOLS), "agent")
    assert len(steps) == 3 and all(0 < step[name] < math.inf for step in steps for name in ("loss", "grad_norm"))
    seen = Path("seen.txt").read_text()
    assert all(part in seen for part in ("It can find_shop.", '{"order_id": 7}', "cancelled"))
