"""`camel-rp tasks --tools`"""

import json
from collections import Counter

import pytest

from camel_rp.sources.taskfile import read_tasks
from tests.support.api import EXPECTED, TOOLS, api_file, goal_writer
from tests.support.dialogue import lines_of, text_of, write


def make(cli, endpoint, *flags, out="goals.jsonl"):
    return cli("tasks", "--flow", "natural", "--out", out, "--model", "m", "--base-url", endpoint.url, *flags)


@pytest.mark.parametrize("count", [3, 30])
def test_every_tool_is_covered_and_the_kinds_are_mixed(cli, scripted, count):
    endpoint = scripted(goal_writer)
    for _ in range(2):
        assert make(cli, endpoint, "--tools", api_file(), "--count", count).exit_code == 0
    rows = lines_of("goals.jsonl")
    assert (len(rows), len(endpoint.requests)) == (count, min(count, 15))
    assert {call["name"] for row in rows for call in row["expected"]} == {tool["name"] for tool in TOOLS}
    if count == 30:
        assert Counter(row["kind"] for row in rows) == dict.fromkeys(
            ["one_call", "chain", "at_once", "must_ask", "no_tool"], 6
        )
    for row in rows:
        assert (row["expected"] == []) == (row["kind"] == "no_tool")
        assert all(str(value) in row["facts"] for call in row["expected"][:1] for value in call["arguments"].values())
        assert ("until you are asked" in row["facts"]) == (row["kind"] == "must_ask")


def test_a_call_that_fails_its_schema_is_asked_for_again(cli, scripted):
    good = json.dumps({"goals": [{"expected": EXPECTED, "goal": "Call off my purchase"}]})
    endpoint = scripted({"m": [good.replace("7", '"seven"'), good]})
    assert (
        make(cli, endpoint, "--tools", write("one.json", json.dumps(TOOLS[1])), "--count", 1, out="goals.csv").exit_code
        == 0
    )
    assert "'seven' is not of type 'integer'" in text_of(endpoint.requests[1])
    (task,) = read_tasks("goals.csv")
    assert (json.loads(task.metadata["expected"]), task.metadata["facts"]) == (EXPECTED, "order id: 7")


def test_the_functions_of_a_config_file_are_still_for_generate_alone(cli, scripted):
    config = write("c.toml", 'tools = ["missing:function"]')
    assert "The grid is" in make(cli, scripted({}), "--config", config, "--dry-run").stdout
    write("c.toml", f'tools = ["{api_file()}"]')
    assert "for 3 tool(s)" in make(cli, scripted({}), "--config", config, "--dry-run").stdout


@pytest.mark.parametrize(
    ("goal", "orders", "kind"),
    [("Call off my purchase", [7], "one_call"), ("Call off purchases 7 and 8", [7, 8], "at_once")],
)
def test_a_second_call_is_expected_only_if_the_goal_asks_for_it(cli, scripted, goal, orders, kind):
    calls = [{"name": "cancel_order", "arguments": {"order_id": order}} for order in (7, 8)]
    endpoint = scripted({"m": [json.dumps({"goals": [{"expected": calls, "goal": goal}]})]})
    make(cli, endpoint, "--tools", write("one.json", json.dumps(TOOLS[1])), "--count", 1)
    (row,) = lines_of("goals.jsonl")
    assert ([call["arguments"]["order_id"] for call in row["expected"]], row["kind"]) == (orders, kind)
