"""Writes the conversations that verbs.py times: as a file to import, or as the run of a role play."""

import asyncio
import itertools
import sys
from pathlib import Path

import numpy as np
import orjson

from camel_rp.core.backend import Reply
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.flows.turns.protocol import as_written
from camel_rp.store.reader import Setup
from camel_rp.store.writer import open_run

_TURNS, _QUESTION_WORDS, _ANSWER_WORDS = (2, 7), (8, 30), (60, 280)
"""From the first number up to, but without, the second."""
_CHANGED_SHARE = 0.03
_TOKENS = 1 << 20
_AT_ONCE = 500
_SCRIPTS = {
    "Latin": (
        ["".join(letters) for letters in itertools.product("bdfgklmnprstvz", "aeiou", "lmnrst", "aeiou", "dklmnprst")],
        {" ": 85, ", ": 7, ". ": 6, ".\n\n": 1, " 12 ": 1},
    ),
    "Chinese": (
        [chr(0x4E00 + first) + chr(0x5E00 + second) for first in range(0, 2000, 10) for second in range(0, 1000, 10)],
        {"": 85, "，": 7, "。": 6, "。\n\n": 1, "12": 1},
    ),
}
"""The words of each, and what follows a word, with its weight."""


class Writer:
    """Its words are as frequent as in a language. Every tenth conversation is a near-copy of an earlier one."""

    def __init__(self, script: str) -> None:
        draw, (words, endings) = np.random.default_rng(0), _SCRIPTS[script]
        zipf, weights = 1 / np.arange(1, len(words) + 1), np.array(list(endings.values()))
        drawn = draw.choice(draw.permutation(words), _TOKENS, p=zipf / zipf.sum()).astype(object)
        self._tokens = drawn + draw.choice(list(endings), _TOKENS, p=weights / weights.sum()).astype(object)

    def messages(self, number: int) -> list[tuple[str, str]]:
        return [(role, "".join(tokens).strip()) for role, tokens in self._tokens_of(number)]

    def _tokens_of(self, number: int) -> list[tuple[str, list[str]]]:
        draw = np.random.default_rng(number)
        if number % 10 < 9:
            sides = (("user", _QUESTION_WORDS), ("assistant", _ANSWER_WORDS)) * draw.integers(*_TURNS)
            return [(role, draw.choice(self._tokens, draw.integers(*words)).tolist()) for role, words in sides]
        original = int(draw.integers(number))
        said = self._tokens_of(original - (original % 10 == 9))
        for _, tokens in said[1::2]:
            for place in draw.integers(len(tokens), size=round(len(tokens) * _CHANGED_SHARE)):
                tokens[place] = tokens[place][0] + tokens[place]
        return said


def write_file(path: Path, writer: Writer, size: int) -> None:
    with path.open("wb") as file:
        for number in range(size):
            messages = [{"role": role, "content": text} for role, text in writer.messages(number)]
            file.write(orjson.dumps({"messages": messages}) + b"\n")


def step_of(number: int, role: str, text: str) -> Step:
    """As generate stores it: the user replies in JSON and the assistant in plain words, and both get their markers."""
    reply = orjson.dumps({"last_answer": "fine", "to_do": [], "message": text}).decode() if role == "user" else text
    request = {"from": 0, "keep": 0, "add": [["system", f"You are the {role}."], ["user", number - 1 or "Begin."]]}
    reading = Reading(as_written(text, role, markers=True).text)
    return Step(number, "call", role, "", request, "sim", Reply(reply), reading=reading, role=role)


async def write_run(folder: Path, writer: Writer, size: int) -> None:
    fields = {"flow": "roleplay", "protocol": "brief", "instructions_from": "user", "stop_reason": "task_done"}
    async with open_run(folder) as store:
        await store.start(Setup("roleplay", {}, {}, {}, []), [])
        await store.mend_transcripts()
        for number in range(size):
            steps = [step_of(place, *message) for place, message in enumerate(writer.messages(number), 1)]
            task = Task(f"Build tool number {number}")
            record = Record(id=f"{number:016x}", task=task.text, messages=[step.message for step in steps], **fields)
            store.add_whole(record, task, steps)
            if number % _AT_ONCE == 0:
                await store.commit()


if __name__ == "__main__":
    path, writer, size = Path(sys.argv[1]), Writer(sys.argv[2]), int(sys.argv[3])
    if path.suffix == ".jsonl":
        write_file(path, writer, size)
    else:
        asyncio.run(write_run(path, writer, size))
