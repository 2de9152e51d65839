"""Run folders with exactly the steps that a test needs, written by the real journal."""

import asyncio
import json
from unittest.mock import patch

from camel_rp.core.backend import Reply
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.store.reader import Setup
from camel_rp.store.writer import open_run

SETUP = Setup("roleplay", {"max_turns": 20}, {"assistant": {"model": "tiny-7b"}}, {"user": "Never flip."}, [])


def call(agent, text, *, kept=True, fault="", raw=None, reasoning=""):
    request = {"from": 0, "keep": 0, "add": [["user", "go"]]}
    reply = Reply(raw or text, reasoning=reasoning, prompt_tokens=10, completion_tokens=5, cost=0.25)
    role = ("user" if agent == "user" else "assistant") if kept and not fault else ""
    return Step(0, "call", agent, "", request, "tiny-7b", reply, reading=Reading(text, fault), role=role)


def pick(chosen, rejected, by="model"):
    return Step(0, "pick", "critic", "", {}, result={"chosen": chosen, "rejected": rejected, "by": by})


def turns(count, padding=""):
    return [
        step
        for n in range(1, count + 1)
        for step in (
            call("user", f"Instruction: Do part {n}.\nInput: None"),
            call("assistant", f"Solution: Part {n} is done.{padding} Next request."),
        )
    ]


def conversation(task="Bake bread", steps=None, **fields):
    stock = {"flow": "roleplay", "instructions_from": "user", "stop_reason": "task_done"}
    stock["completed"] = fields.get("stop_reason", "task_done") in ("task_done", "max_turns")
    roles = {"assistant_role": "Baker", "user_role": "Cook"}
    return {"task": task, **stock, **roles, **fields}, turns(2) if steps is None else steps


def make_run(folder, conversations, setup=SETUP, waiting=0):
    async def write_one(writer, name, fields, steps):
        task = Task(fields["task"], fields["assistant_role"], fields["user_role"], fields.get("metadata", {}))
        writer.begin(name, name, task)
        for number, step in enumerate(steps, 1):
            step.number = number
            await writer.append(name, step)
        messages = [step.message for step in steps if step.role]
        await writer.finish(Record(id=name, messages=messages, **fields), 0)

    async def write():
        async with open_run(folder) as writer:
            await writer.mend_transcripts()
            await writer.start(setup, [])
            writer.expect(len(conversations) + waiting)
            await asyncio.gather(*(write_one(writer, f"c{n}", *each) for n, each in enumerate(conversations)))

    asyncio.run(write())
    return folder


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def load(path, cache, **more):
    import datasets

    # Otherwise the library reports each load to its maker.
    with patch.object(datasets.config, "HF_HUB_OFFLINE", True):
        return datasets.load_dataset(str(path), cache_dir=str(cache / "cache"), **more)
