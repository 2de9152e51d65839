"""The same command again: what it buys, what it keeps and what it refuses."""

import json
import random
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.core.errors import Diverged, Paused, UsageError
from tests.support.dialogue import script
from tests.support.runs import by_id, dialogue, failure, generate, lines, naming_the_task, task_file, tasks


@pytest.fixture
def endpoint(scripted):
    return scripted(dialogue())


def edit_database(statement, *values):
    with closing(sqlite3.connect("run/run.sqlite")) as db, db:
        assert db.execute(statement, values).rowcount


def test_a_finished_run_buys_nothing_and_keeps_its_file(endpoint):
    generate(endpoint, tasks(3))
    before = Path("run/conversations.jsonl").stat()
    generate(endpoint, tasks(3))
    assert len(endpoint.requests) == 15
    assert Path("run/conversations.jsonl").stat().st_mtime_ns == before.st_mtime_ns


@pytest.mark.parametrize("seed", range(3))
def test_any_history_of_stops_and_changes_ends_like_a_clean_run(scripted, seed):
    chance, answered, script = random.Random(seed), [], dialogue(4)
    quota = 0

    def metered(request):
        if len(answered) >= quota:
            return failure(429, code="insufficient_quota")
        answered.append(request)
        return script(request)

    endpoint, clean, rows = scripted(metered), scripted(script), [*tasks(4), *tasks(1)]
    for max_turns in sorted(chance.choices(range(1, 6), k=6)):
        quota += chance.randrange(20)
        some = chance.sample(rows, chance.randint(1, len(rows)))
        with suppress(Paused):
            generate(
                endpoint, some, max_turns=max_turns, concurrency=chance.randint(1, 6), samples=chance.randint(1, 2)
            )
        if chance.random() < 0.3:
            Path("run/conversations.jsonl").unlink()
    quota = 10**6
    status = generate(endpoint, rows, max_turns=5, samples=2).status()
    assert status == generate(clean, rows, "clean", max_turns=5, samples=2).status()
    # A plan is drawn within the limit that held when its conversation began.
    ours, theirs = ({key: line | {"moves": None} for key, line in by_id(out).items()} for out in ("run", "clean"))
    assert ours == theirs
    assert len(answered) == len(clean.requests) == 90


def test_added_and_reordered_rows_run_only_what_is_new(endpoint):
    generate(endpoint, tasks(3))
    generate(endpoint, [*reversed(tasks(4)), *tasks(1)])
    assert sorted(line["task"] for line in lines()) == sorted([*tasks(4), *tasks(1)])
    assert len(endpoint.requests) == 25


def test_a_new_column_runs_nothing(endpoint):
    generate(endpoint, tasks(2))
    generate(endpoint, [{"task": task, "source": "web"} for task in tasks(2)])
    assert len(endpoint.requests) == 10


def test_rows_that_left_are_reported_and_kept(endpoint, capsys):
    generate(endpoint, tasks(3))
    generate(endpoint, tasks(3), limit=1)
    assert "no longer" not in capsys.readouterr().err
    generate(endpoint, tasks(1))
    assert "2 of the rows" in capsys.readouterr().err
    assert len(lines()) == 3


def test_a_higher_turn_limit_continues_only_those_that_met_it(scripted):
    endpoint = scripted(lambda request: dialogue(1 if "tool 000" in str(request) else 3)(request))
    assert generate(endpoint, tasks(2), max_turns=2).status().stop_reasons == {"task_done": 1, "max_turns": 1}
    assert generate(endpoint, tasks(2), max_turns=9).status().stop_reasons == {"task_done": 2}
    assert sorted(len(line["messages"]) for line in lines()) == [2, 6]
    assert len(endpoint.requests) == 3 + 7


def test_a_final_answer_is_written_again_after_a_higher_turn_limit(scripted):
    def script(request):
        return (
            f"It covers the cache: {'cache' in str(request)}." if request["model"] == "other" else dialogue()(request)
        )

    endpoint = scripted(script)
    generate(endpoint, tasks(1), max_turns=1, final_answer=True)
    assert lines()[0]["final_answer"].endswith("False.")
    generate(endpoint, tasks(1), max_turns=5, final_answer=True)
    (line,) = lines()
    assert line["final_answer"].endswith("True.")
    assert line["usage"]["calls"] == len(endpoint.requests) == 7


@pytest.mark.parametrize("wordy", ["assistant", "other"])
def test_a_higher_reply_cap_continues_those_that_were_cut_off(scripted, wordy):
    def script(request):
        is_late = "cache" in str(request["messages"][1:]) or wordy == "other"
        if request["model"] == wordy and is_late and request["max_tokens"] < 100:
            return {"message": {"content": "Solution: It begins"}, "finish_reason": "length"}
        return dialogue()(request)

    endpoint = scripted(script)
    assert generate(endpoint, tasks(1), max_tokens=10, final_answer=True).status().stop_reasons == {"truncated": 1}
    generate(endpoint, tasks(1), max_tokens=100, final_answer=True)
    (line,) = lines()
    assert (line["stop_reason"], len(line["messages"]), bool(line["final_answer"])) == ("task_done", 4, True)
    assert line["usage"]["calls"] == len(endpoint.requests) == 6 + 3


def test_errors_are_tried_again_from_where_they_failed(endpoint, cli):
    command = ["generate", task_file(3), "--out", "run", "--no-specify", *endpoint.flags]
    endpoint.script = lambda r: failure(400) if r["model"] == "assistant" and "001" in str(r) else naming_the_task()(r)
    failed = cli(*command)
    assert failed.exit_code == 1
    assert "2 done, 1 failed" in failed.stderr
    assert "It went wrong" in failed.stderr
    endpoint.script = dialogue()
    assert cli(*command).exit_code == 0
    assert [line["stop_reason"] for line in by_id().values()] == ["task_done"] * 3
    assert len(endpoint.requests) == 15 + 1


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"assistant_model": "bigger"}, "model: assistant there, bigger now"),
        ({"temperature": 0.5}, "temperature: not set there, 0.5 now"),
        ({"seed": 1}, "seed"),
        ({"extra_body": {"top_k": 3}}, "extra_body"),
        ({"specify": True}, "specify"),
        ({"max_turns": 5}, "a limit can only be raised"),
        ({"max_tokens": 5}, "a limit can only be raised"),
        ({"prompts": "mine"}, "assistant.txt differs"),
    ],
)
def test_a_change_that_would_mix_data_is_refused(endpoint, change, named):
    Path("mine").mkdir()
    Path("mine/assistant.txt").write_text("Solve {{ task }}.")
    generate(endpoint, tasks(1), max_tokens=500)
    with pytest.raises(UsageError, match=named):
        generate(endpoint, tasks(2), **{"max_tokens": 500} | change)
    generate(endpoint, tasks(1), max_tokens=500)
    assert len(endpoint.requests) == 5


def test_how_a_run_is_paced_and_paid_may_change(endpoint, scripted, monkeypatch):
    generate(endpoint, tasks(3), limit=1)
    monkeypatch.setenv("OTHER_KEY", "another")
    moved = scripted(dialogue())
    changes = {"concurrency": 2, "rpm": 1e5, "tpm": 1e8, "price": "1,2", "budget": 50, "api_key_env": "OTHER_KEY"}
    assert generate(moved, tasks(3), limit=2, samples=2, **changes).status().done == 4
    assert len(moved.requests) == 15


def test_a_mistyped_model_can_be_corrected(endpoint):
    endpoint.script = lambda r: failure(404) if r["model"] == "asistant" else dialogue()(r)
    with pytest.raises(UsageError, match="asistant"):
        generate(endpoint, tasks(1), assistant_model="asistant")
    assert generate(endpoint, tasks(1)).status().done == 1
    assert len(endpoint.sent_to("user")) == 3


def test_a_run_keeps_the_prompts_of_the_version_that_began_it(endpoint):
    Path("old").mkdir()
    Path("old/assistant.txt").write_text("The old wording: {{ task }}")
    generate(endpoint, tasks(1), max_turns=1, prompts="old")
    edit_database("UPDATE meta SET value = json_set(value, '$.own_prompts', json('[]')) WHERE name = 'setup'")
    generate(endpoint, tasks(2), max_turns=5)
    assert len(endpoint.requests) == 10
    assert all(r["messages"][0]["content"].startswith("The old wording") for r in endpoint.sent_to("assistant"))


def test_a_stricter_guard_does_not_judge_recorded_replies_again(endpoint):
    banned = []

    def banned_word(turn):
        return any(word in turn.text for word in banned)

    generate(endpoint, tasks(1), max_turns=1, guards=[banned_word])
    banned.append("parser")
    assert generate(endpoint, tasks(1), max_turns=5, guards=[banned_word]).status().stop_reasons == {"task_done": 1}
    assert len(endpoint.requests) == 5


def test_a_conversation_that_asks_something_else_is_left_as_it_is(endpoint):
    question = "Why?"

    async def interview(chat, task):
        for name in ("first", "second"):
            await chat.ask(rp.Agent(name), question)
        return "task_done"

    endpoint.script = lambda request: failure(402) if len(endpoint.requests) > 1 else "Because."
    with pytest.raises(Paused):
        rp.generate(interview, tasks(1), out="run", model="other", base_url=endpoint.url)
    question = "How?"
    with pytest.raises(Diverged, match="step 1"):
        rp.generate(interview, tasks(1), out="run", model="other", base_url=endpoint.url)
    assert len(endpoint.requests) == 2


def test_no_key_is_stored(endpoint, monkeypatch, cli):
    key = "sk-very-secret-0123456789"
    monkeypatch.setenv("OPENAI_API_KEY", key)
    echo = {"status": 400, "body": {"error": {"message": f"Bad header: Bearer {key}"}}}
    endpoint.script = lambda request: echo if "001" in json.dumps(request) else dialogue()(request)
    result = cli("generate", task_file(2), "--out", "run", "--no-specify", *endpoint.flags)
    assert "Bad header" in result.stderr
    assert key not in result.output
    assert not any(key.encode() in path.read_bytes() for path in Path("run").iterdir())


def test_a_higher_limit_reopens_a_conversation_that_was_cut_off_while_wrapping_up(scripted):
    quota = {"status": 429, "body": {"error": {"type": "insufficient_quota", "message": "No credit"}}}
    endpoint = scripted(script(other=["", quota, "The whole answer."]))
    flow = rp.RolePlay(specify=False, final_answer=True)
    with pytest.raises(rp.Paused):
        rp.run(flow, "Plan meals", out="run", max_turns=1, **endpoint.options)
    record = rp.run(flow, "Plan meals", out="run", max_turns=2, **endpoint.options)
    assert (record.turns, record.final_answer, record.usage.calls) == (2, "The whole answer.", 7)
    assert list(rp.Run("run").records()) == [record]
