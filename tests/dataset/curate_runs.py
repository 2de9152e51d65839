"""Conversations to curate, and the marks that they get."""

import random

from camel_rp.store.marks import Mark
from camel_rp.store.reader import RunReader
from tests.dataset.export_runs import call, conversation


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
