"""Conversations to curate, and the marks that they get."""

import csv
import random
import re

from camel_rp.core.marks import Mark
from camel_rp.store.reader import RunReader
from tests.export.export_runs import call, conversation
from tests.support.dialogue import fields_of, text_of
from tests.support.endpoints import ROOT

_HIVE = (
    "hive queen drone worker brood comb wax honey nectar pollen frame smoker veil swarm mite feeder syrup lid stand"
    " entrance cluster winter spring clover heather orchard jar filter knife scale colony egg larva cell box floor"
)
_draw = random.Random(0)
_ANSWERS = dict(csv.reader((ROOT / "tasks/word-problems.csv").read_text().splitlines()))


def prose(seed, length=80):
    draw = random.Random(seed)
    return " ".join(f"w{draw.randrange(5000)}" for _ in range(length))


def dialogue(*answers, task="Bake bread", **fields):
    turns = [(call("user", "Instruction: Go on."), call("assistant", f"Solution: {answer}")) for answer in answers]
    return conversation(task, [step for turn in turns for step in turn], **fields)


def marks(run):
    query = "SELECT id, name, rejects, score, reason FROM marks JOIN conversations ON conversation = seq"
    with RunReader(run.folder) as reader:
        return {(row[0], row[1]): Mark(*row[1:]) for row in reader.db.execute(query)}


def rejected(run):
    with RunReader(run.folder) as reader:
        return {record.id: names[0] for record in reader.records() if (names := reader.rejections(record.id))}


def varied_answer(request):
    """Plays the task maker, an assistant that never repeats itself, and the judge. None for any other part."""
    first, text = request["messages"][0], text_of(request)
    if "score" in fields_of(request):
        return '{"reason": "It is concrete.", "score": 8}'
    if "better" in fields_of(request):
        return '{"reason": "They are alike.", "better": "tie"}'
    if count := re.search(r"numbered list of exactly (\d+)", text):
        size = 3 if "job title" in text or "one to four words" in text else 9
        return "\n".join(f"{n}. {_hive_words(size).capitalize()}" for n in range(1, int(count[1]) + 1))
    if right := _ANSWERS.get(request["messages"][-1]["content"]):
        return f"Solution: The answer is {int(right) + _draw.choice([0, 0, 1])}."
    if first["role"] == "system" and not first["content"].startswith("You direct"):
        return f"Solution: Check the {_hive_words(10)}.\nNext request."
    return None


def _hive_words(count):
    return " ".join(_draw.sample(_HIVE.split(), count))
