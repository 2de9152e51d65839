"""Run by the trainer's Python, in a folder of exports. It writes what TRL made of them to `found.json`."""

import json
import site
import sys
from functools import cache
from pathlib import Path

import trl
from datasets import load_dataset
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = {"num_hidden_layers": 1, "hidden_size": 18, "intermediate_size": 16, "head_dim": 2}
ONE_STEP = {"max_steps": 1, "per_device_train_batch_size": 2, "logging_steps": 1, "bf16": False, "save_strategy": "no"}
ONE_STEP |= {"gradient_checkpointing": False}


@cache
def rows(name):
    return load_dataset(name, split="train")


def use_template(name):
    tokenizer.chat_template = (Path(trl.__file__).parent / "chat_templates" / f"{name}.jinja").read_text()


def rendered(export):
    """The text of each row, or of each of its sides."""
    found = []
    for row in rows(export):
        tools = json.loads(row["tools"]) if isinstance(row.get("tools"), str) else row.get("tools")
        if export == "rows/openai":  # Its readers parse a call's arguments before they render it.
            for call in (call for message in row["messages"] for call in message.get("tool_calls", ())):
                call["function"]["arguments"] = json.loads(call["function"]["arguments"])
        sides = {name: row[name] for name in ("messages", "prompt", "completion", "chosen", "rejected") if name in row}
        found.append(trl.apply_chat_template(sides, tokenizer, tools=tools))
    return found


def with_loss(export):
    """Of each row, the text that `SFTTrainer` computes its loss on."""
    trainer = trl.SFTTrainer("tiny", trl.SFTConfig("out", **ONE_STEP), train_dataset=rows(export), **tokenizing)
    return [tokenizer.decode([token for token in row["labels"] if token != -100]) for row in trainer.train_dataset]


def one_step(trainer, config, export, **more):
    trainer = trainer(model="tiny", args=config, train_dataset=rows(export), **tokenizing, **more)
    trainer.train()
    return trainer.state.log_history[0]


products_packages, *templates = sys.argv[1:]
site.addsitedir(products_packages)  # After the trainer's own.
import camel_rp as rp  # noqa: E402

tokenizer = AutoTokenizer.from_pretrained(NAME)
tokenizing = {"processing_class": tokenizer}
AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(NAME, **TINY)).save_pretrained("tiny")
found = {}
for template in templates:
    use_template(template)
    found[template] = {export.name: rendered(str(export)) for export in Path("rows").iterdir()}
    found[template]["loss"] = with_loss("rows/per_turn")

use_template("qwen3")
# A model that knows nothing gets no answer right, and a step needs rewards that differ.
rewards = [rp.reward(answer_column="answer"), rp.reward(keep_if=lambda record: len(record.messages[-1].content) + 1)]
sampling = {"num_generations": 2, "max_completion_length": 8}
found["steps"] = {
    "sft": one_step(trl.SFTTrainer, trl.SFTConfig("out", **ONE_STEP), "rows/per_turn"),
    "dpo": one_step(trl.DPOTrainer, trl.DPOConfig("out", **ONE_STEP), "rows/preference"),
    "kto": one_step(trl.KTOTrainer, trl.KTOConfig("out", **ONE_STEP), "rows/kto"),
    "grpo": one_step(
        trl.GRPOTrainer, trl.GRPOConfig("out", **ONE_STEP, **sampling), "rows/prompts", reward_funcs=rewards
    ),
}
Path("found.json").write_text(json.dumps(found))
