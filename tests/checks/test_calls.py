"""`--calls-column`"""

import asyncio
import json
import shlex
import sys

import pytest

import camel_rp as rp
from camel_rp.checks.calls import calls
from camel_rp.core.records import Message
from tests.support.api import CANCEL, EXPECTED, api_file, calls_of, script
from tests.support.dialogue import lines_of
from tests.support.endpoints import ROOT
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
        ([a(n=1)], [[("a", {"n": 1})], [("a", {"n": 1})]], "kept"),
        ([a(n=7)], [[("a", {"n": 7})], [("a", {"n": 8})]], 2),
        ([a()], [[("a", [1])]], 1),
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
    options = {"tools": api_file(), "calls_column": "expected", "target": 1, "specify": False}
    run = rp.generate("natural", rows, out="run", **options, **endpoint.options)
    wrong, mended = run.records()
    assert (mended.parent, calls_of(mended), mended.messages[:3]) == (wrong.id, [CANCEL], wrong.messages[:3])
    assert cli("export", "run", "--out", "rows.jsonl").exit_code == 0
    assert [row["messages"][-1]["content"] for row in lines_of("rows.jsonl")] == ["Seven is gone."]
    report = cli("curate", "run", "--calls-column", "expected").stdout
    assert 'Turn 2: It called cancel_order({"order_id": 8})' in report
    assert "Tool calls:        cancel_order 1\nNever called:      find_shop, get_order" in report


def test_a_call_that_was_made_to_fail_does_not_count(scripted):
    options = {"tools": api_file(), "tool_errors": 1, "calls_column": "expected", **scripted(script()).options}
    run = rp.generate("natural", [{"task": "Cancel", "expected": EXPECTED}], out="run", specify=False, **options)
    assert run.status().checks.rejected == {"calls": 1}


def mark_after(*results, expected=({"name": "a"},)):
    """One call for each result, all under one id."""
    call = Message(0, "assistant", "assistant", "", json.dumps([{"id": "0", "name": "a", "arguments": ""}]))
    said = [each for text in results for each in (call, Message(0, "a", "tool", text, tool_call_id="0"))]
    record = rp.Record(id="", flow="", task="", stop_reason="", messages=said, metadata={"expected": list(expected)})
    return asyncio.run(calls("expected")(record))


@pytest.mark.parametrize(
    "failure", ["Error: no such order", '{"error": {"status": 404}}', '{"success": false}', '{"status": "error"}']
)
def test_a_call_whose_result_is_an_error_counts_only_once_it_has_been_made_again(failure):
    assert mark_after(failure).reason == "Turn 1: Its call a({}) failed."
    assert mark_after(failure, '{"error": null, "ok": true}') is None
    assert mark_after(failure, expected=[]).rejects


def test_an_mcp_call_that_came_back_as_an_error_was_not_made(scripted):
    server = shlex.join([sys.executable, str(ROOT / "tests/support/mcp_server.py")])
    endpoint = scripted(script(calling("fail"), "Done, order 7 is refunded."))
    rows = [{"task": "Refund", "expected": [{"name": "fail"}]}]
    run = rp.generate(
        "natural", rows, out="run", mcp=server, calls_column="expected", specify=False, **endpoint.options
    )
    assert run.status().checks.rejected == run.curate(calls_column="expected").rejected == {"calls": 1}
    assert [message.has_failed for message in next(run.records()).messages if message.role == "tool"] == [True]


def test_a_result_that_is_marked_as_failed_needs_no_telling_words():
    call = Message(0, "assistant", "assistant", "", json.dumps([{"id": "0", "name": "a", "arguments": "{}"}]))
    said = [call, Message(0, "a", "tool", "Kein Auftrag", tool_call_id="0", has_failed=True)]
    record = rp.Record(id="", flow="", task="", stop_reason="", messages=said, metadata={"expected": [a()]})
    assert asyncio.run(calls("expected")(record)).rejects
