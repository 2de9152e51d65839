"""A user's function, several rubrics, what the judge sees, and two runs compared."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

import camel_rp as rp
from tests.support.dialogue import text_of, write
from tests.support.runs import generate, tasks
from tests.support.spoilt import SPOILT, exported, is_clean, spoiling


@pytest.fixture
def run(scripted):
    return generate(scripted(spoiling(2, 0)), tasks(1))


def marks():
    with closing(sqlite3.connect("run/run.sqlite")) as db:
        return db.execute("SELECT rejects, score, reason FROM marks").fetchall()


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (True, []),
        (["anything"], []),
        (None, [(1, None, "It did not pass.")]),
        (0.75, [(0, 0.75, "")]),
        ((False, "Too dull."), [(1, None, "Too dull.")]),
        ([False, "Too dull."], [(1, None, "Too dull.")]),
        ((True, 7, "Fine."), [(0, 7, "Fine.")]),
        ({"keep": False, "score": 2, "reason": "Wrong.", "first_bad_turn": 2}, [(1, 2, "Turn 2: Wrong.")]),
    ],
)
@pytest.mark.parametrize("is_async", [False, True])
def test_what_a_function_may_return(run, result, expected, is_async):
    async def later(_):
        await asyncio.sleep(0)
        return result

    run.curate(keep_if=later if is_async else lambda _: result)
    assert marks() == expected


@pytest.mark.parametrize(
    "check",
    [
        *(lambda _: 1 / 0, lambda _: "too dull", lambda _: {"ok": False}, lambda _: (True, float("nan"))),
        *(lambda _: -1, lambda _: {"keep": "no"}, lambda _: {"keep": float("nan")}, lambda _: (False for _ in "a")),
    ],
)
def test_a_check_that_raises_or_is_unclear_is_reported_and_no_pass(run, capsys, check):
    assert run.curate(keep_if=check).kept == 0
    assert next(run.records()).id in capsys.readouterr().err


def test_each_rubric_must_be_reached(run, scripted):
    write("kind.txt", "Be kind.")
    judge = scripted(lambda r: json.dumps({"reason": "So.", "score": 6 if "Be kind." in text_of(r) else 9}))
    options = {"judge_model": "judge", "base_url": judge.url, "rubric": ["correct", "kind.txt"]}
    assert run.curate(**options, min_score=7).kept == 0
    assert marks() == [(1, 6, "kind 6: So.")]
    assert (run.curate(min_score=6).kept, len(judge.requests)) == (1, 2)


@pytest.mark.parametrize(
    ("options", "kept"), [({}, 1), ({"min_score": 5}, 0), ({"min_score": 5, "keep_unscored": True}, 1)]
)
def test_a_minimum_score_lets_nothing_unscored_through(run, scripted, options, kept):
    assert run.curate(judge_model="judge", base_url=scripted(lambda _: "Hm.").url, **options).kept == kept


def test_the_judge_sees_the_system_prompt_the_tools_and_their_results(scripted):
    def tide(port: str) -> str:
        """Look up high water."""
        return "At 06:40."

    call = {"id": "c", "type": "function", "function": {"name": "tide", "arguments": '{"port": "Oban"}'}}
    assistant = [{"message": {"content": None, "tool_calls": [call]}}, "Solution: Early in the morning."]
    replies = {"user": ["Instruction: Find the tide."], "assistant": assistant, "judge": ['{"reason": "", "score": 9}']}
    endpoint = scripted(replies)
    [record] = generate(endpoint, ["Sail"], tools=[tide], max_turns=1, judge_model="judge").records()
    seen = text_of(endpoint.sent_to("judge")[0])
    assert all(part in seen for part in (record.system_prompts["assistant"], "Look up high water", "Oban", "At 06:40."))
    assert record.system_prompts["user"] not in seen


def test_an_async_guard_repairs_and_is_not_asked_again_on_resume(scripted, cli):
    asked = []

    async def unspoilt(turn):
        asked.append(turn.text)
        return "It was spoilt." if SPOILT in turn.text else None

    endpoint = scripted(spoiling(4, 0.3))
    for max_turns in (2, 4):
        records = list(generate(endpoint, tasks(4), guards=[unspoilt], seed=1, max_turns=max_turns).records())
    assert sum(record.repairs.get("unspoilt", 0) for record in records) == sum(SPOILT in text for text in asked) > 0
    assert len(asked) == len(endpoint.requests)
    assert SPOILT not in json.dumps(exported(cli))


def test_two_pilots_are_compared(scripted, cli):
    write("mine/assistant.txt", "Take care with: {{ task }}")
    common = {"keep_if": is_clean, "price": "1,1"}
    generate(scripted(spoiling(2, 0.3)), tasks(16), "a", seed=1, temperature=1, **common)
    generate(scripted(spoiling(2, 0)), tasks(16), "b", seed=2, prompts="mine", **common)
    report = rp.Run("a").compare("b")
    assert (report.b.pass_rate, report.b.cost_per_kept) == (1, pytest.approx(5 * 110 / 1e6))
    assert report.a.cost_per_kept == pytest.approx(report.b.cost_per_kept / report.a.pass_rate)
    assert (report.settings["user.temperature"], list(report.prompts)) == ((1, None), ["assistant"])

    ours = {record.messages[1].content[10:40] for record in rp.Run("b").records()}

    def prefers_b(request):
        first = text_of(request).partition("</conversation_A>")[0]
        return json.dumps({"reason": "", "better": "A" if any(text in first for text in ours) else "B"})

    judge = scripted(prefers_b)
    for _ in range(2):
        shown = cli("compare", "a", "b", "--judge-model", "judge", "--base-url", judge.url).stdout
    assert all(part in shown for part in ("B is cheaper", "+Take care", "The judge prefers B", "95% interval"))
    assert len(judge.requests) == 2 * report.a.kept
