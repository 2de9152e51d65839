"""`--remember`: conversations in a series."""

import json
import threading
import time
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.dialogue import lines_of, said, text_of, write
from tests.support.documents import asking, customer
from tests.support.endpoints import wait_until
from tests.support.runs import by_id, failure, spawn

ROWS = [
    asking("My order ANN1 has not come. Where is it?", Customer="ann"),
    asking("My lamp BOB1 is broken. What now?", Customer="bob"),
    asking("Can I pay by card for ANN2?", Customer="ann"),
    asking("Who are you, LONE1?"),
    asking("Any news of what I asked, BOB2?", Customer="bob"),
    asking("Has that order come yet, ANN3?", Customer="ann"),
    asking("And who am I, LONE2?"),
]
CODES = ("ANN1", "ANN2", "ANN3", "BOB1", "BOB2", "LONE1", "LONE2")


def generate(endpoint, rows=ROWS, **options):
    return rp.generate("natural", rows, **endpoint.options | {"out": "run", "remember": "Customer"} | options)


def known_to(endpoint, model):
    """For each conversation's code, those that its first request holds."""
    found = {}
    for request in endpoint.sent_to(model):
        text = text_of(request)
        own = text.partition("»")[0] if model == "user" else text.rpartition("</passages>")[2]
        found.setdefault(next(code for code in CODES if code in own), [code for code in CODES if code in text])
    return found


def test_each_side_knows_the_earlier_conversations_of_its_own_series(scripted, cli):
    endpoint = scripted(customer)
    records = {said(record)[0]: record for record in generate(endpoint).records()}
    expected = {code: [code] for code in CODES}
    expected |= {"ANN2": ["ANN1", "ANN2"], "ANN3": ["ANN1", "ANN2", "ANN3"], "BOB2": ["BOB1", "BOB2"]}
    assert known_to(endpoint, "assistant") == known_to(endpoint, "user") == expected
    first, last = records["My order ANN1 has not come. Where is it?"], records["Has that order come yet, ANN3?"]
    assert (last.sources[0]["file"], last.sources[0]["recalled"], last.manner) == (first.id, True, first.manner)
    assert cli("export", "run", "--out", "rows.jsonl").exit_code == 0
    asked = [row["messages"][1]["content"] for row in lines_of("rows.jsonl")]
    assert any(text.endswith("BOB2?") and "user: My lamp BOB1" in text for text in asked)


def test_series_run_side_by_side(scripted):
    everyone = threading.Barrier(4, timeout=30)

    def script(request):
        if request["model"] == "assistant" and sum(code in text_of(request) for code in CODES) == 1:
            everyone.wait()
        return customer(request)

    assert generate(scripted(script)).status().stop_reasons == {"task_done": 7}


def test_rows_that_are_added_later_and_forks_remember_too(scripted):
    endpoint = scripted(customer)
    generate(endpoint, ROWS[:3])
    run = generate(endpoint)
    assert known_to(endpoint, "assistant")["ANN3"] == ["ANN1", "ANN2", "ANN3"]
    last = next(record for record in run.records() if "ANN3" in record.task)
    fork = run.fork(last.id, at=0, base_url=endpoint.url)
    assert (said(fork), fork.sources) == (said(last), last.sources)
    assert run.fork(fork.id, at=0, base_url=endpoint.url).sources == last.sources


def test_a_series_waits_for_a_failed_conversation_but_not_for_good(scripted):
    def script(request):
        return failure(400) if "ANN2" in request["messages"][0]["content"].partition("»")[0] else customer(request)

    endpoint = scripted(script)
    assert (generate(endpoint).status().done, "ANN3" in known_to(endpoint, "user")) == (5, False)
    assert generate(endpoint).status().done == 6
    assert known_to(endpoint, "assistant")["ANN3"] == ["ANN1", "ANN3"]


def test_only_what_passed_its_checks_is_remembered(scripted):
    endpoint = scripted(customer)
    generate(endpoint, keep_if=[lambda record: "ANN1" not in record.task], attempts=2)
    assert known_to(endpoint, "assistant")["ANN3"] == ["ANN2", "ANN3"]


def test_a_team_remembers_its_earlier_projects(scripted):
    endpoint = scripted(lambda request: f"We chose plan {len(endpoint.requests)}00.")
    team = rp.GroupChat([rp.Agent("ann"), rp.Agent("bob")], max_turns=2)
    rows = [{"task": task, "team": 7} for task in ("Choose a plan", "Recall it")]
    rp.generate(team, rows, out="run", remember="team", model="m", base_url=endpoint.url)
    assert ["bob: We chose plan 200" in text_of(request) for request in endpoint.requests] == [False, False, True, True]


def test_a_column_that_no_task_has_is_refused(scripted):
    with pytest.raises(rp.UsageError, match=r"--remember names 'client'.*customer"):
        generate(scripted(customer), remember="client")


def test_a_series_that_is_killed_midway_resumes_to_the_same_messages(scripted):
    def script(request):
        time.sleep(0.01)
        return customer(request)

    endpoint = scripted(script)
    rows = [asking(f"Where is order {n}?", f"And parcel {n % 5}, then?", who=n % 3) for n in range(15)]
    command = ["generate", write("t.jsonl", "\n".join(map(json.dumps, rows))), "--flow", "natural", "--remember", "who"]
    assert spawn(*command, *endpoint.flags, "--out", "whole").wait() == 0
    calls = len(endpoint.requests)
    for share in (0.3, 0.7):
        process = spawn(*command, *endpoint.flags, "--out", "run")
        wait_until(lambda share=share: len(endpoint.requests) >= calls * (1 + share))
        process.kill()
        process.wait()
    assert len(Path("run/conversations.jsonl").read_bytes().splitlines()) < 15
    assert spawn(*command, *endpoint.flags, "--out", "run").wait() == 0
    whole, resumed = (
        {name: (line["messages"], line["sources"]) for name, line in by_id(out).items()} for out in ("whole", "run")
    )
    assert resumed == whole
    assert len(endpoint.requests) <= 2 * calls + 2 * 3
