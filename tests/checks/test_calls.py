"""`--calls-column`"""

import asyncio
import json

import pytest

import camel_rp as rp
from camel_rp.checks.calls import calls
from camel_rp.core.records import Message
from tests.support.api import CANCEL, EXPECTED, api_file, calls_of, script
from tests.support.dialogue import lines_of
from tests.support.teams import calling


def mark_of(expected, *turns):
    messages = []
    for made in turns:
        listed = json.dumps([{"id": "", "name": name, "arguments": json.dumps(given)} for name, given in made])
        messages += [Message(0, "assistant", "assistant", "", listed)] * bool(made) + [
            Message(0, "assistant", "assistant", "So.")
        ]
    record = rp.Record(id="", flow="", task="", stop_reason="", messages=messages, metadata={"expected": expected})
    return asyncio.run(calls("expected")(record))


def a(**arguments):
    return {"name": "a", "arguments": arguments}


@pytest.mark.parametrize(
    ("expected", "turns", "outcome"),
    [
        ([a(n=1)], [[("a", {"n": 1.0, "more": 2})]], "kept"),
        (json.dumps([{"function": {"name": "a", "arguments": '{"n": 1}'}}]), [[("a", {"n": 1})]], "kept"),
        (str([a(n=True)]), [[("a", {"n": True})]], "kept"),
        ([a(), a(n=1)], [[("a", {"n": 1}), ("a", {"n": 2})]], "kept"),
        ([a(n=1)], [[("b", {})], [("a", {"n": 1})]], "kept"),
        ([], [[]], "kept"),
        ([a(n=1)], [[("a", {"n": True})]], 1),
        ([a(n=1)], [[("b", {})], [("a", {"n": "1"})]], 2),
        ([a(n={"x": [1, 2]})], [[], [("a", {"n": {"x": [2, 1]}})]], 2),
        ([a(n=1)], [[], [("b", {})]], 2),
        ([], [[], [("a", {})]], 2),
        ([a(n=1), a(n=1)], [[("a", {"n": 1})]], None),
        ([a()], [[]], None),
        (None, [[]], "unscored"),
        ("cancel it", [[]], "unscored"),
    ],
)
def test_what_counts_as_the_expected_calls(expected, turns, outcome):
    mark = mark_of(expected, *turns)
    assert ("kept" if not (mark and mark.rejects) else "unscored" if mark.is_unscored else mark.bad_turn) == outcome


def test_a_target_mends_the_turn_with_the_wrong_call_and_the_report_counts_calls(scripted, cli):
    replies = (
        "Which order is it?",
        calling(("cancel_order", {"order_id": 8})),
        "Eight is gone.",
        calling(CANCEL),
        "Seven is gone.",
    )
    endpoint = scripted(script(*replies, user=["Please cancel my order.", "The number is 7."]))
    rows = [{"task": "Cancel", "expected": EXPECTED}]
    run = rp.generate(
        "natural", rows, out="run", tools=api_file(), calls_column="expected", target=1, **endpoint.options
    )
    wrong, mended = run.records()
    assert (mended.parent, calls_of(mended), mended.messages[:3]) == (wrong.id, [CANCEL], wrong.messages[:3])
    assert cli("export", "run", "--out", "rows.jsonl").exit_code == 0
    assert [row["messages"][-1]["content"] for row in lines_of("rows.jsonl")] == ["Seven is gone."]
    report = cli("curate", "run", "--calls-column", "expected").stdout
    assert 'Turn 2: It called cancel_order({"order_id": 8})' in report
    assert "Tool calls:        cancel_order 1\nNever called:      find_shop, get_order" in report


def test_a_call_that_was_made_to_fail_does_not_count(scripted):
    options = {"tools": api_file(), "tool_errors": 1, "calls_column": "expected", **scripted(script()).options}
    run = rp.generate("natural", [{"task": "Cancel", "expected": EXPECTED}], out="run", **options)
    assert run.status().checks.rejected == {"calls": 1}
