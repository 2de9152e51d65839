"""Role plays that a release left unfinished, when it was killed. Each folder has one more that is finished."""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

import camel_rp as rp
from tests.release.versions import without_additions
from tests.support.dialogue import lines_of, said

TASKS = ["Plan a soup night", "Plan a picnic", "Plan a banquet", "Plan a brunch"]
AS_IT_WAS_RUN = {"roleplay": {}, "natural": {"guards_off": ["all"]}}
OLD_ANSWER = "Carrots, cabbage and onions all keep for weeks in a cool place."


@pytest.fixture(autouse=True)
def _copy(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-3-killed"), tmp_path, dirs_exist_ok=True)


def two_turns(request):
    if request["model"] == "other":
        return json.dumps({"case": "A new case.", "needs": ["A new need"], "opening": "A new opening."})
    own = sum(message["role"] == "assistant" for message in request["messages"])
    if request["model"] == "assistant":
        return f"New answer {own + 1}."
    return json.dumps({"last_answer": "fine", "to_do": [], "message": f"New message {own + 1}." * (own < 2)})


def go_on(endpoint, flow="roleplay"):
    run = rp.generate(flow, TASKS, out=flow, price=(1, 2), **AS_IT_WAS_RUN[flow], **endpoint.options)
    return {record.task.removeprefix("Plan a "): record for record in run.records()}


def stored_calls(flow):
    with closing(sqlite3.connect(f"{flow}/run.sqlite")) as db:
        query = "SELECT conversations.id, count(*) FROM steps JOIN conversations ON conversation = seq GROUP BY 1"
        return dict(db.execute(query))


@pytest.mark.parametrize(
    ("flow", "calls"),
    [("roleplay", {"assistant": 4, "user": 6}), ("natural", {"other": 1, "assistant": 4, "user": 5})],
)
def test_they_go_on_from_their_transcripts(scripted, flow, calls):
    [finished], paid = lines_of(f"{flow}/conversations.jsonl"), stored_calls(flow)
    endpoint = scripted(two_turns)
    records = go_on(endpoint, flow)

    assert Counter(request["model"] for request in endpoint.requests) == calls
    assert {(record.stop_reason, record.turns) for record in records.values()} == {("task_done", 2)}
    assert paid.keys() <= {record.id for record in records.values()}
    assert all(OLD_ANSWER in said(records[name])[1] for name in ("picnic", "banquet"))
    assert sum(record.usage.calls for record in records.values()) == sum(paid.values()) + len(endpoint.requests)
    assert all(record.cost == pytest.approx(record.usage.calls * 0.00012) for record in records.values())
    [now] = [line for line in lines_of(f"{flow}/conversations.jsonl") if line["id"] == finished["id"]]
    assert without_additions(now, finished) == finished
    assert all(rp.Run(flow).replay(record.id) == record for record in records.values())


def test_the_boundary_holds_when_they_are_cut_off_again(scripted):
    def fails_last(request):
        reply = two_turns(request)
        return {"status": 400, "body": {"error": {"message": "Bad luck"}}} if '"message": ""' in reply else reply

    assert sum(bool(record.error) for record in go_on(scripted(fails_last)).values()) == 3
    endpoint = scripted(two_turns)
    assert {record.stop_reason for record in go_on(endpoint).values()} == {"task_done"}
    assert [request["model"] for request in endpoint.requests] == ["user"] * 3


def test_a_reply_that_was_paid_for_and_not_yet_read_is_used(scripted):
    with closing(sqlite3.connect("roleplay/run.sqlite")) as db, db:
        last_steps = "SELECT max(id) FROM steps WHERE conversation IN (2, 3) GROUP BY conversation"
        db.execute(f"DELETE FROM verdicts WHERE step IN ({last_steps})")
    endpoint = scripted(two_turns)
    records = go_on(endpoint)
    assert "Give a soup recipe" in said(records["picnic"])[2]
    assert OLD_ANSWER in said(records["banquet"])[1]
    assert len(endpoint.requests) == 10
    assert all(rp.Run("roleplay").replay(record.id) == record for record in records.values())


def test_a_finished_one_forks_under_todays_prompts(scripted):
    [finished] = rp.Run("roleplay").records()
    endpoint = scripted(two_turns)
    fork = rp.Run("roleplay").fork(finished.id, at=3, **endpoint.options)
    assert said(fork)[:2] == said(finished)[:2]
    assert (fork.turns, len(endpoint.requests)) == (2, 3)
    assert finished.task not in endpoint.sent_to("assistant")[0]["messages"][0]["content"]


def test_one_that_had_no_answer_yet_is_exported_as_the_assistant_saw_it(scripted):
    [finished] = rp.Run("roleplay").records()
    endpoint = scripted(two_turns)
    fork = rp.Run("roleplay").fork(finished.id, at=2, **endpoint.options)
    rp.Run("roleplay").export("rows.jsonl", include_forks=True)
    assert said(fork)[0] == said(finished)[0]
    assert lines_of("rows.jsonl")[-1]["messages"][:-1] == endpoint.sent_to("assistant")[-1]["messages"]


def test_a_finished_one_replays_though_it_would_not_end_there_today():
    [finished] = rp.Run("roleplay").records()
    with closing(sqlite3.connect("roleplay/run.sqlite")) as db, db:
        last_step = "SELECT max(id) FROM steps WHERE conversation = 1"
        db.execute(f"DELETE FROM verdicts WHERE step = ({last_step})")
        db.execute(f"DELETE FROM steps WHERE id = ({last_step})")
    assert rp.Run("roleplay").replay(finished.id).stop_reason == finished.stop_reason
