"""A tutor, a student and a grader, as a new user would write them."""

import json
import random
from pathlib import Path

import pytest
from pydantic import BaseModel

import camel_rp as rp
from tests.support.dialogue import lines_of, said, text_of
from tests.support.teams import options

STUDENT, TUTOR = rp.Agent("student", "You ask."), rp.Agent("tutor", "You teach.")


class Grade(BaseModel):
    score: int


def reply(request):
    return f"{request['messages'][0]['content']} Round {len(request['messages']) // 2}."


def lesson_by(tutor, rounds=1):
    async def lesson(chat, task):
        for _ in range(rounds):
            await chat.turn(STUDENT)
            await chat.turn(tutor)

    return lesson


async def levelled(chat, task):
    await chat.turn(rp.Agent("tutor", task.metadata["level"]))


def generate(endpoint, flow, tasks, **more):
    return rp.generate(flow, tasks, out="run", progress=False, **options(endpoint) | more)


def test_other_instructions_on_the_same_folder_are_refused_with_the_difference(scripted):
    endpoint = scripted(reply)
    generate(endpoint, lesson_by(TUTOR), ["Fractions"])
    with pytest.raises(rp.UsageError, match=r"(?s)other settings.*-You teach\.\n\+You scold\..*another --out"):
        generate(endpoint, lesson_by(rp.Agent("tutor", "You scold.")), ["Fractions", "Angles"])
    assert len(endpoint.requests) == 2
    assert generate(endpoint, lesson_by(TUTOR), ["Fractions", "Angles"]).status().done == 2


def test_a_flow_that_draws_lots_can_still_be_given_more_tasks(scripted):
    async def drawn(chat, task):
        await chat.turn(rp.Agent("tutor", str(random.random())))

    generate(scripted(reply), drawn, ["Fractions"])
    assert generate(scripted(reply), drawn, ["Fractions", "Angles"]).status().done == 2


@pytest.mark.parametrize("levels", [["hard", "easy"], ["easy", "hard"], ["hard"], ["hard", "hard", "easy"]])
def test_rows_that_differ_in_a_column_that_the_flow_reads_each_get_a_conversation(scripted, levels):
    endpoint, rows = scripted(reply), [{"task": "Fractions", "level": level} for level in levels]
    generate(endpoint, levelled, [{"task": "Fractions", "level": "easy"}])
    assert rp.estimate(levelled, rows, out="run", **options(endpoint)).conversations == levels.count("hard")
    for _ in range(2):
        found = sorted(said(record)[0].split()[0] for record in generate(endpoint, levelled, rows).records())
        assert found == ["easy", *["hard"] * levels.count("hard")]
    assert len(endpoint.requests) == len(found)


def test_a_change_in_a_column_that_the_flow_does_not_read_buys_nothing(scripted):
    endpoint = scripted(reply)
    for note in ("first", "second"):
        generate(endpoint, levelled, [{"task": "Fractions", "level": "easy", "note": note}])
    assert len(endpoint.requests) == 1


def test_two_agents_in_turn_export_as_one_of_them_saw_it(scripted):
    run = generate(scripted(reply), lesson_by(TUTOR, 2), ["Fractions"])
    with pytest.raises(rp.UsageError, match="--speaker with one of: student, tutor"):
        run.export("out.jsonl")
    run.export("out.jsonl", speaker="tutor")
    assert [(message["role"], message["content"]) for message in lines_of("out.jsonl")[0]["messages"]] == [
        ("system", "You teach."),
        ("user", "Fractions\n\nYou ask. Round 1."),
        ("assistant", "You teach. Round 1."),
        ("user", "You ask. Round 2."),
        ("assistant", "You teach. Round 2."),
    ]


def test_an_exception_is_named_by_its_line_and_stops_the_run_early(scripted):
    endpoint, tasks, grades = scripted(reply), [f"Topic {number}" for number in range(200)], {}

    async def graded(chat, task):
        await chat.turn(TUTOR)
        return grades["pass"]

    place = rf"KeyError: 'pass' \({Path(__file__).name}, line {graded.__code__.co_firstlineno + 2}\)"
    with pytest.raises(rp.Paused, match=place):
        generate(endpoint, graded, tasks, concurrency=4)
    assert len(endpoint.requests) < 12
    grades["pass"] = "good"
    assert generate(endpoint, graded, tasks).status().stop_reasons == {"good": 200}
    assert len(endpoint.requests) == 200


def test_a_model_in_the_context_is_stored_and_exported_and_a_set_fails_one_conversation(scripted):
    async def graded(chat, task):
        await chat.turn(TUTOR)
        chat.context["grade"] = Grade(score=8) if task.text == "Fractions" else {8}

    run = generate(scripted(reply), graded, [{"task": "Fractions", "level": 1}, "Angles"])
    good, bad = run.records()
    assert (good.context["grade"], bad.stop_reason) == ({"score": 8}, "error")
    assert "chat.context['grade']" in bad.error
    assert [json.loads(cell) for cell in run.to_dataset()["metadata"]] == [{"level": 1, "grade": {"score": 8}}]


async def no_shouting(turn):
    return "Do not shout." if turn.body.isupper() else None


@pytest.mark.parametrize("on_the_agent", [False, True])
def test_guards_have_a_turn_asked_for_again(scripted, on_the_agent):
    endpoint = scripted({"m": ["<YOUR_SOLUTION>", "HALVES!", "Cut it in two."]})
    guards = ["placeholder", no_shouting]

    async def lesson(chat, task):
        await chat.turn(rp.Agent("tutor", guards=guards * on_the_agent))

    record = rp.run(lesson, "Explain halves.", guards=guards * (not on_the_agent), **options(endpoint))
    assert (said(record), record.repairs) == (["Cut it in two."], {"placeholder": 1, "no_shouting": 1})
    first, again, _ = map(text_of, endpoint.requests)
    assert again.startswith(first) and again != first
    assert "Do not shout." in text_of(endpoint.requests[2])


def test_an_unknown_guard_is_refused_with_the_names(scripted):
    with pytest.raises(rp.UsageError, match=r"no guard 'flaky'.*placeholder"):
        generate(scripted(reply), lesson_by(TUTOR), ["Fractions"], guards=["flaky"])


def test_settings_for_a_role_that_never_calls_are_warned_of(scripted, capsys):
    generate(scripted(reply), lesson_by(TUTOR), ["Fractions"], roles={"tutr": {"temperature": 1}, "student": {}})
    warnings = [line for line in capsys.readouterr().err.splitlines() if line.startswith("Warning")]
    assert len(warnings) == 2
    assert all("'tutr'" in line and "tutor" in line for line in warnings)


def test_a_system_message_and_false_are_refused_by_name(scripted):
    async def briefs(chat, task):
        await chat.say(TUTOR, "Be brief.", "system")

    async def denies(chat, task):
        return False

    for flow, message in ((briefs, "not 'system'"), (denies, "denies returned False")):
        with pytest.raises(rp.UsageError, match=message):
            rp.run(flow, "Fractions", **options(scripted(reply)))
