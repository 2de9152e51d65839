import logging
import re

import pytest

import camel_rp as rp
from tests.support.dialogue import INSTRUCTIONS, SOLUTIONS, by_position, script, text_of
from tests.viewer.web_runs import with_a_flaw

HOSTILE = "\x1b[2J\x1b]0;title\x07 [bold red]x[/] \x9b31m \u202e\r"
CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")


@pytest.fixture
def repaired(scripted):
    endpoint = scripted(script(assistant=["<YOUR_SOLUTION>", *SOLUTIONS]))
    return rp.run(rp.RolePlay(), "Plan meals", out="run", price=(1, 1), **endpoint.options)


def test_the_list_is_filtered(scripted, cli):
    def answer(request):
        return "" if "barren" in text_of(request) and request["model"] == "assistant" else by_position(request)

    tasks = ["A fertile task", "A barren task", "Another task"]
    rp.generate(rp.RolePlay(specify=False, take_stock=False), tasks, out="run", **scripted(answer).options)

    def listed(*flags):
        return [task for task in tasks if task in cli("show", "run", *flags).stdout]

    assert listed() == tasks
    assert listed("--stop-reason", "empty_reply") == listed("--repaired", "empty_reply") == ["A barren task"]
    assert listed("--min-turns", 1, "--search", "FERTILE") == listed("--limit", 1) == ["A fertile task"]
    assert "No conversation matches" in cli("show", "run", "--only", "forks").stderr


def test_a_prefix_prints_what_was_said(repaired, cli):
    result = cli("show", "run", repaired.id[:4].upper())
    assert f"[2] AI user\n{INSTRUCTIONS[0]}\n\n[4] AI assistant\n{SOLUTIONS[0]}" in result.stdout
    assert "YOUR_SOLUTION" not in result.stdout
    assert "task_done" in result.stdout


@pytest.mark.parametrize("command", [["show"], ["show", "--trace"], ["replay"]])
def test_the_brief_each_move_and_a_flawed_turn_are_named(scripted, cli, command):
    record = with_a_flaw(scripted)
    shown = cli(*command, "run", record.id).stdout
    remarks = re.findall(r"\[(\d+)\].*(the brief|move: \w+|flawed: \w+)", shown)
    assert remarks == [("1", "the brief"), ("5", "flawed: mistake"), ("6", f"move: {record.moves[0]}")]


def test_an_unknown_or_unclear_prefix_is_explained(scripted, cli):
    rp.generate(rp.RolePlay(max_turns=1), ["One", "Two"], out="run", **scripted(by_position).options)
    for prefix, message in (("zz", "no conversation"), ("%", "no conversation"), ("", "Type more")):
        result = cli("show", "run", prefix)
        assert (result.exit_code, message in result.stderr) == (2, True)


def test_playback_stops_at_the_step_and_shows_rejected_replies(repaired, cli):
    shown = cli("replay", "run", repaired.id, "--at", 3).stdout
    assert "(rejected by placeholder)\n<YOUR_SOLUTION>" in shown
    assert SOLUTIONS[0] not in shown


def test_the_trace_has_the_guard_and_the_bill(repaired, cli):
    trace = cli("show", "run", repaired.id, "--trace").stdout
    assert re.search(
        r"\[3\] call to assistant: rejected by placeholder +[\d.]+ s, 100 in, 10 out, cost \$0.000110", trace
    )


def test_the_trace_of_a_team_has_routes_tools_and_handoffs(scripted, cli):
    def weigh(parcel: str, context: rp.Context):
        logging.getLogger(__name__).info("on the scales")
        context["kilos"] = 3
        return rp.Handoff("courier", "three kilos")

    call = {"message": {"tool_calls": [{"id": "1", "function": {"name": "weigh", "arguments": '{"parcel": "P7"}'}}]}}
    agents = [rp.Agent("desk", tools=[weigh]), rp.Agent("courier")]
    endpoint = scripted({"m": [call, "On my way."]})
    record = rp.run(
        rp.GroupChat(agents, pick="handoff", max_turns=2), "Send", out="run", model="m", base_url=endpoint.url
    )
    trace = cli("show", "run", record.id, "--trace").stdout
    for part in ("P7", "three kilos", "on the scales", "kilos = 3", "hands over to courier", "speak: handoff"):
        assert part in trace


def test_no_control_character_reaches_the_terminal(scripted, cli):
    endpoint = scripted({"m" + HOSTILE: [f"Hello {HOSTILE} there"]})
    team = rp.GroupChat([rp.Agent(f"agent {HOSTILE}")], max_turns=1)
    record = rp.run(team, f"Task {HOSTILE}.", out="run", model="m" + HOSTILE, base_url=endpoint.url)
    for command in (["show"], ["show", record.id], ["show", record.id, "--trace"], ["replay", record.id]):
        result = cli(command[0], "run", *command[1:])
        assert "[bold red]x[/]" in result.stdout
        assert not CONTROL.search(result.stdout + result.stderr)


def test_playback_says_that_settings_need_continue(repaired, cli):
    assert "only with --continue" in cli("replay", "run", repaired.id, "--model", "other").stderr
    assert "only with --continue" not in cli("replay", "run", repaired.id).stderr
