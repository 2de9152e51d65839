"""Scripted replies that go wrong in known ways, played as one batch. The cases are model-written and model-labelled.

A case gives each agent's replies in order; the last one repeats. `expect` holds the stop reasons that would be right,
the turns, the most calls allowed, and text that must be `present` in or `absent` from the messages. A case without
`flags` is played in the paper's protocol.
"""

import re
from collections import Counter
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.dialogue import lines_of, said, text_of
from tests.support.endpoints import Scripted

CASES = {case["name"]: case for file in sorted(Path(__file__).parent.glob("*_cases.jsonl")) for case in lines_of(file)}
PAPER = ("--no-take-stock",)
OPTIONS = {
    PAPER: {"flow": "roleplay", "take_stock": False},
    (): {"flow": "roleplay"},
    ("--flow", "natural"): {"flow": "natural"},
}


def case_in(text):
    return re.search(r"\(case ([\w-]+)\)", text)[1]


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    calls = Counter()

    def answer(request):
        name, speaker = case_in(text_of(request)), request["model"]
        replies = CASES[name][speaker]
        calls[name, speaker] += 1
        return replies[min(calls[name, speaker], len(replies)) - 1]

    endpoint = Scripted(answer)
    records = []
    try:
        for flags, options in OPTIONS.items():
            alike = {name: case for name, case in CASES.items() if tuple(case.get("flags", PAPER)) == flags}
            tasks = [f"{case.get('task', 'Plan cheap meals')} (case {name})" for name, case in alike.items()]
            out = tmp_path_factory.mktemp("run")
            records += rp.generate(tasks=tasks, out=out, specify=False, **options, **endpoint.options).records()
    finally:
        endpoint.stop()
    return {case_in(record.task): record for record in records}, calls


@pytest.mark.parametrize("name", CASES)
def test_case(played, name):
    records, calls = played
    record, expect = records[name], CASES[name]["expect"]
    text = "\n".join(said(record))
    assert record.stop_reason in expect["stop"]
    assert [message.role for message in record.messages] == ["user", "assistant"] * expect["turns"]
    if record.flow != "natural":
        assert [each.partition(":")[0] for each in said(record)] == ["Instruction", "Solution"] * expect["turns"]
    assert calls[name, "user"] + calls[name, "assistant"] <= expect["calls"]
    assert [part for part in expect.get("present", []) if part not in text] == []
    assert [part for part in expect.get("absent", []) if part in text] == []
    assert not re.search("[\ud800-\udfff]", text)
