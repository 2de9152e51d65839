"""`generate --target`, further attempts, and checks that run as conversations end."""

import json
import math
import random
from collections import Counter, deque

import pytest

import camel_rp as rp
from tests.support.dialogue import lines_of, said, text_of, write
from tests.support.endpoints import wait_until
from tests.support.runs import failure, generate, spawn, task_file, tasks
from tests.support.spoilt import KEEP_IF, SPOILT, exported, is_clean, spoiling

JUDGED = {"judge_model": "judge", "min_score": 8}
BY_JUDGE, BY_FUNCTION = ["--judge-model", "judge", "--min-score", 8], ["--keep-if", "clean:is_clean"]
AFRESH = 60
"""Calls for each clean conversation of ten turns, when one solution in ten is spoilt: 21 / 0.9 ** 10."""


def short(scripted, share=0.25):
    return scripted(spoiling(3, share))


def run(endpoint, count=200, **options):
    return generate(endpoint, tasks(count), **{"seed": 1} | options)


def assert_clean(cli, count):
    rows = exported(cli)
    assert len(rows) == count
    assert SPOILT not in json.dumps(rows)
    assert "private objection" not in json.dumps(rows)


@pytest.mark.slow
@pytest.mark.parametrize(("check", "most"), [(BY_FUNCTION, 1.25), (BY_JUDGE, 0.7)], ids=["function", "judge"])
@pytest.mark.parametrize("kills", [0, 5])
def test_150_good_ones(scripted, cli, check, most, kills):
    write("clean.py", KEEP_IF)
    endpoint, draw = scripted(spoiling()), random.Random(kills)
    command = ["generate", task_file(1000), "--out", "run", "--no-specify", "--seed", 1, "--target", 150, *check]
    for _ in range(kills):
        calls = len(endpoint.requests) + draw.randint(300, 900)
        with spawn(*command, *endpoint.flags) as process:
            wait_until(lambda calls=calls: len(endpoint.requests) > calls)
            process.kill()
    with spawn(*command, *endpoint.flags) as process:
        report = process.stderr.read()
    assert process.returncode == 0, report
    assert_clean(cli, 150)
    again = len(endpoint.requests) - len({json.dumps(request) for request in endpoint.requests})
    print(f"{len(endpoint.requests) / 150 / AFRESH:.2f} times {AFRESH} calls each, {again} made again\n{report}")
    assert again <= 32 * kills
    assert len(endpoint.requests) <= most * AFRESH * 150


@pytest.mark.parametrize("check", [{"keep_if": is_clean}, JUDGED], ids=["function", "judge"])
def test_a_target_is_met_exactly_and_can_be_raised_and_lowered(scripted, cli, check):
    endpoint = short(scripted)
    status = run(endpoint, target=12, **check).status()
    assert (status.checks.kept, status.total) == (12, status.done)
    assert_clean(cli, 12)
    calls = len(endpoint.requests)
    for target in (12, 5, 12):
        run(endpoint, target=target, **check)
        assert_clean(cli, target)
    assert len(endpoint.requests) == calls
    run(endpoint, target=20, **check)
    assert_clean(cli, 20)
    assert len({json.dumps(request) for request in endpoint.requests}) == len(endpoint.requests)


def test_a_target_with_a_judge_counts_no_low_score_by_default(scripted, cli):
    assert run(short(scripted), target=8, judge_model="judge").status().checks.rejected["judge"]
    assert_clean(cli, 8)


def test_where_all_pass_no_more_than_the_target_begin(scripted):
    endpoint = short(scripted, share=0)
    assert run(endpoint, target=5).status().done == 5
    assert len(endpoint.requests) == 5 * 7


def test_a_named_turn_is_drawn_again_and_all_before_it_stays(scripted, cli):
    endpoint = short(scripted)
    records = {record.id: record for record in run(endpoint, target=12, **JUDGED).records()}
    mends = [record for record in records.values() if record.parent]
    assert len(mends) >= 3
    for mend in (mend for mend in mends if mend.attempt == 2):
        before = said(records[mend.parent])
        bad = next(place for place, text in enumerate(before) if SPOILT in text)
        assert said(mend)[:bad] == before[:bad]
        assert mend.usage.calls == 7 - bad
    assert not any("private objection" in text_of(request) for request in endpoint.requests)
    pairs = exported(cli, "--format", "preference")
    assert pairs
    assert all(
        SPOILT in json.dumps(p["rejected"]) and SPOILT not in json.dumps([p["prompt"], p["chosen"]]) for p in pairs
    )


def test_a_second_bad_answer_has_the_request_drawn_again_too(scripted):
    run_ = run(short(scripted), 1, attempts=3, keep_if=lambda _: {"keep": False, "first_bad_turn": 2})
    first, second, third = map(said, run_.records())
    assert (second[:3], third[:2]) == (first[:3], first[:2])
    assert third[2] != first[2]


def test_a_conversation_that_a_guard_stopped_goes_on_from_its_good_turns(scripted):
    script = spoiling(3, 0)
    endpoint = scripted(lambda request: "" if 4 <= len(endpoint.requests) <= 6 else script(request))
    stopped, mended = run(endpoint, 1, target=1).records()
    assert (stopped.stop_reason, mended.stop_reason, said(mended)[:2]) == ("empty_reply", "task_done", said(stopped))


def test_copies_do_not_count_and_a_missed_target_names_the_check(scripted, cli):
    same = {"user": ["Instruction: Name a bird.\nInput: None"], "assistant": ["Solution: The wren is one."]}
    flags = ["--no-specify", "--max-turns", 1, *scripted(same).flags]
    result = cli("generate", task_file(4), "--out", "run", "--target", 3, *flags)
    assert result.exit_code == 0
    assert "ran out at 1 of 3. duplicate rejects most: 9" in result.stderr
    assert len(exported(cli)) == 1


def test_it_stops_when_hardly_anything_passes(scripted):
    with pytest.raises(rp.Paused, match=r"Hardly anything passes.*keep_if:is_clean rejects most"):
        run(scripted(spoiling(1, 1)), 5000, target=100, keep_if=is_clean)
    assert rp.Run("run").status().done < 100


def test_without_a_target_each_task_gets_one_attempt(scripted, cli):
    records = list(run(short(scripted), 12, keep_if=is_clean).records())
    assert len(records) == 12
    assert_clean(cli, sum(map(is_clean, records)))


def test_attempts_are_for_each_task(scripted):
    records = run(scripted(spoiling(1, 1)), 3, target=3, attempts=2, keep_if=is_clean).records()
    assert Counter((record.attempt, record.parent) for record in records) == {(1, ""): 3, (2, ""): 3}


def test_stored_marks_stand_until_the_checks_change(scripted, cli):
    endpoint, seen = short(scripted), deque()

    def noting(record):
        seen.append(record.id)
        return True

    for _ in range(2):
        run(endpoint, target=8, keep_if=noting)
    assert len(seen) == 8
    run(endpoint, target=8, keep_if=is_clean)
    assert_clean(cli, 8)


def test_what_was_never_checked_is_not_exported(scripted, cli):
    def pausing(record):
        if record.task.endswith("2"):
            raise rp.Paused("The reward model is down.")
        return True

    with pytest.raises(rp.Paused, match="reward model"):
        run(short(scripted), 3, keep_if=pausing, concurrency=1)
    assert len(exported(cli)) == 2


def test_the_budget_covers_the_judge_over_restarts(scripted, cli):
    endpoint = short(scripted)
    options = {"target": 15, "price": "1000,1000", "max_tokens": 10, **JUDGED}
    options["roles"] = {"judge": {"price": "1000,1000"}}
    for budget in (8, 8, 12):
        with pytest.raises(rp.Paused, match="budget"):
            run(endpoint, budget=budget, **options)
        assert len(endpoint.requests) * 0.11 <= budget
    assert endpoint.sent_to("judge")
    status = run(endpoint, budget=100, **options).status()
    assert status.cost + status.checks.judge_cost == pytest.approx(len(endpoint.requests) * 0.11)
    assert_clean(cli, 15)
    assert f"${len(endpoint.requests) * 0.11 / 15:.2f} per kept" in cli("status", "run").stdout


def test_a_judge_that_is_down_pauses_the_run_and_loses_nothing(scripted, cli):
    script, is_down = spoiling(3, 0), True
    endpoint = scripted(lambda request: failure(503) if is_down and request["model"] == "judge" else script(request))
    with pytest.raises(rp.Paused):
        run(endpoint, target=4, patience=0.3, **JUDGED)
    is_down = False
    assert run(endpoint, target=4, **JUDGED).status().done <= 6
    assert_clean(cli, 4)


def test_one_config_file_serves_both_verbs_and_the_judge_is_paid_once(scripted, cli):
    endpoint = short(scripted)
    write("mine/assistant.txt", "Solve this: {{ task }}")
    write(
        "c.toml",
        f'base-url = "{endpoint.url}"\nmodel = "assistant"\nout = "run"\nno-specify = true\nseed = 1\ntarget = 8\n'
        'prompts = "mine"\nmax-turns = 5\njudge-model = "judge"\nmin-score = 8\nrubric = ["correct", "helpful"]\n'
        '[roles.user]\nmodel = "user"\n[roles.judge]\ntemperature = 0\n',
    )
    assert cli("generate", task_file(50), "--config", "c.toml").exit_code == 0
    calls = len(endpoint.requests)
    assert {request["temperature"] for request in endpoint.sent_to("judge")} == {0}
    for flags in (["--config", "c.toml"], []):
        assert "Kept:              8 of" in cli("curate", "run", *flags).stdout
        assert_clean(cli, 8)
    assert cli("generate", "tasks.txt", "--config", "c.toml").exit_code == 0
    assert len(endpoint.requests) == calls
    assert cli("run", "Build it", "--config", "c.toml", "--out", "one").exit_code == 0


def test_a_later_curation_leaves_the_marks_of_checks_that_it_does_not_name(scripted, cli):
    made = run(short(scripted), target=8, keep_if=is_clean)
    assert made.curate(min_turns=2).kept == 8
    assert_clean(cli, 8)
    assert made.curate(keep_if=lambda _: True).kept == made.curate().kept == 8


def test_a_dry_run_counts_on_the_pass_rate_so_far(scripted, cli):
    write("clean.py", KEEP_IF)
    endpoint = short(scripted)
    command = ["generate", task_file(900), "--out", "run", "--no-specify", "--seed", 1, *BY_FUNCTION, *endpoint.flags]
    assert "100 to go if all pass" in cli(*command, "--target", 100, "--dry-run").stdout
    assert not endpoint.requests
    cli(*command, "--target", 10)
    tally = rp.Run("run").status().checks
    needed = math.ceil((100 - tally.kept - tally.surplus) / tally.pass_rate)
    assert f"about {needed} to go" in cli(*command, "--target", 100, "--dry-run").stdout


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--min-score", 8], "--judge-model"),
        (["--rubric", "correct"], "--judge-model"),
        (["--judge-model", "judge", "--rubric", "corect"], "correct, faithful, helpful, natural"),
        (["--answer-column", "answer"], "no task has"),
        (["--tests-column", "tests"], "--run-code"),
        (["--keep-if", "nowhere:nothing"], "Cannot load"),
        (["--target", 0], "target"),
        (["--first-message", "task", "--specify"], "word for word"),
    ],
)
def test_a_mistake_is_named_before_any_call(scripted, cli, flags, advice):
    endpoint = short(scripted)
    result = cli("generate", task_file(2), "--out", "run", *flags, *endpoint.flags)
    assert (result.exit_code, endpoint.requests) == (2, [])
    assert advice in result.stderr


def test_questions_with_answers_become_right_rows_and_pairs(scripted, cli):
    question = "Input: 1,000 and 110. What is their sum?"
    write("sums.csv", f'task,answer\n"{question}",1110\n')
    endpoint = scripted({"assistant": ["Solution: The answer is 1,100.", "Solution: The sum is \\boxed{1110}."]})
    flags = ["--flow", "qa", "--first-message", "task", "--answer-column", "answer", "--target", 1]
    assert cli("generate", "sums.csv", "--out", "run", *flags, *endpoint.flags).exit_code == 0
    assert [request["messages"][-1]["content"] for request in endpoint.requests] == [question] * 2
    [row], [pair] = exported(cli), exported(cli, "--format", "preference")
    assert [message["content"] for message in row["messages"][-2:]] == [question, "The sum is \\boxed{1110}."]
    assert (pair["prompt"][-1]["content"], pair["rejected"][0]["content"]) == (question, "The answer is 1,100.")


def test_after_the_task_as_first_message_the_user_goes_on(scripted):
    [record] = generate(short(scripted), ["Name a bird"], first_message="task").records()
    assert (said(record)[0], record.turns, record.usage.calls) == ("Name a bird", 3, 6)


def test_a_corrected_cell_has_its_conversation_checked_anew(scripted):
    endpoint = scripted({"assistant": ["Solution: The answer is 4."]})
    options = {"out": "run", "first_message": "task", "answer_column": "Answer", **endpoint.options}
    for answers, kept in [((5, None), 0), ((4, None), 1), ((5, 4), 1), ((4, 4), 2)]:
        rows = [{"task": f"What is sum {n}?", "answer": answer} for n, answer in enumerate(answers)]
        assert rp.generate("qa", rows, **options).status().checks.kept == kept
    assert len(endpoint.requests) == 2
    assert {line["metadata"] for line in lines_of("run/conversations.jsonl")} == {'{"answer":4}'}


def test_a_function_that_raises_leaves_the_task_its_other_attempts(scripted):
    endpoint = scripted({"assistant": ["Solution: It is not JSON.", 'Solution: {"a": 1}']})
    options = {"first_message": "task", "keep_if": [lambda record: bool(json.loads(record.messages[-1].content[9:]))]}
    assert (
        rp.generate("qa", ["Write JSON"], out="run", target=1, **options, **endpoint.options).status().checks.kept == 1
    )


def test_a_function_that_holds_other_values_is_another_check(scripted):
    def without(words):
        return lambda record: not any(word in record.task for word in words)

    endpoint = scripted({"assistant": ["Solution: So it is."]})
    options = {"out": "run", "first_message": "task", **endpoint.options}
    runs = (rp.generate("qa", ["Say a", "Say b"], keep_if=[without(words)], **options) for words in (["x"], ["x", "b"]))
    assert [each.status().checks.kept for each in runs] == [2, 1]
