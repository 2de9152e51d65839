"""An answer with a flaw is never a training target."""

from dataclasses import replace
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.core.records import Message, Record
from camel_rp.export.exporter import export, to_dataset
from camel_rp.store.marks import mark_by_hand
from camel_rp.store.reader import RunReader
from camel_rp.store.standings import standings
from tests.export.export_runs import call, conversation, lines, make_run
from tests.export.test_export_samples import make, sample, wrong


def flawed(agent, text):
    step = call(agent, text)
    step.reading = replace(step.reading, flaw="mistake")
    return step


def chat(*words):
    """From the user's first. BAD is flawed."""
    sides = ("user", "assistant")
    return [(flawed if text == "BAD" else call)(sides[n % 2], text) for n, text in enumerate(words)]


@pytest.fixture
def run():
    lost = call("assistant", "lost", fault="repetition")
    cut = [call("user", "ask"), lost, call("assistant", "good"), *chat("UNANSWERED", "BAD"), call("user", "LATER")]
    cut += [replace(lost), call("assistant", "LATER")]
    return make_run(Path("run"), [conversation("Cut", cut), conversation("Gone", chat("ask", "BAD", "again", "LATER"))])


@pytest.mark.parametrize("shape", ["hf", "messages", "sharegpt", "alpaca", "preference", "camel"])
def test_a_row_ends_before_the_first_flawed_turn(run, shape):
    [row] = to_dataset([run], format=shape)
    assert "good" in str(row) and not any(word in str(row) for word in ("UNANSWERED", "BAD", "LATER"))
    report = export([run], Path("out"), format=shape)
    assert (report.conversations, report.cut_short, report.left_out) == (1, 1, {"flawed": 1})
    assert "flawed answer: 1" in str(report) and "--per-turn keep" in str(report)


@pytest.mark.parametrize("is_kept_by_hand", [False, True])
def test_the_kept_counts_agree_with_the_export(run, is_kept_by_hand):
    if is_kept_by_hand:
        mark_by_hand(run, "c1", keep=True)
    opened = rp.Run(run)
    with RunReader(run) as reader:
        assert opened.status().checks.kept == sum(each.has_passed for each in standings(reader).values()) == 1
    assert [record.task for record in opened.records(kept=True)] == ["Cut"]
    report = opened.curate()
    assert (report.kept, report.rejected) == (1, {"flawed": 1})
    assert export([run], Path("out.jsonl")).left_out == {"flawed": 1}


@pytest.mark.parametrize(("speaker", "answers"), [("ann", [["one"], ["one"]]), ("bob", [["two"]])])
def test_a_flaw_of_any_speaker_ends_the_row(speaker, answers):
    early = [call("ann", "one"), flawed("bob", "BAD"), call("ann", "LATER")]
    late = [call("ann", "one"), call("bob", "two"), flawed("ann", "BAD"), call("bob", "LATER")]
    team = {"flow": "team", "instructions_from": ""}
    run = make_run(Path("run"), [conversation("A", early, **team), conversation("B", late, **team)])
    report = export([run], Path("out.jsonl"), speaker=speaker)
    rows = lines(Path("out.jsonl"))
    assert [[m["content"] for m in row["messages"] if m["role"] == "assistant"] for row in rows] == answers
    assert report.left_out.get("flawed", 0) == 2 - len(answers)


def test_a_failure_beyond_the_cut_makes_no_pair_of_the_sound_turns():
    run = make(sample("q a q2 b"), sample(chat("q", "fine", "q2", "BAD"), wrong(2)), sample("q poor", wrong(1)))
    assert [row["rejected"][0]["content"] for row in to_dataset([run], format="preference")] == ["poor"]


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("user answer user call result BAD", 2),
        ("user call result BAD", 0),
        ("user call handoff result BAD", 4),
        ("answer user BAD", 0),
        ("answer BAD", 1),
        ("user answer user", 3),
    ],
)
def test_the_cut_leaves_whole_turns(said, left):
    kinds = {
        "user": Message(0, "user", "user", "?"),
        "answer": Message(0, "ann", "assistant", "!"),
        "BAD": Message(0, "ann", "assistant", "!", flaw="mistake"),
        "call": Message(0, "ann", "assistant", "", '[{"id": "1"}]'),
        "result": Message(0, "look", "tool", "", tool_call_id="1"),
        "handoff": Message(0, "look", "tool", "", tool_call_id="1", handoff="bob"),
    }
    record = Record(id="", flow="team", task="", stop_reason="task_done", messages=[kinds[k] for k in said.split()])
    assert (record.before_flaw().messages, record.kept) == (record.messages[:left], bool(left))


def test_a_project_whose_tests_failed_is_left_out_unless_it_is_asked_for():
    run = rp.Run(make_run(Path("run"), [conversation(tests, tests=tests) for tests in ("passed", "failed", "not_run")]))
    assert list(run.to_dataset()["task"]) == [record.task for record in run.records(kept=True)] == ["passed", "not_run"]
    assert run.curate(keep_duplicates=True).rejected == {"tests": 1}
    run.curate(tests=["failed"])
    assert list(run.to_dataset()["task"]) == ["failed"]
