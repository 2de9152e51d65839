"""An answer that takes reading goes to the judge, in `generate` and in `curate`."""

import json
import re
from dataclasses import replace

import pytest

import camel_rp as rp
from tests.curate.curate_runs import dialogue, prose
from tests.export.export_runs import make_run
from tests.support.dialogue import text_of, write
from tests.support.spoilt import exported

SCORES = {"a dozen": 10, "no es 12": 1, "about that": 5}
REPLIES = ["Answer: 12", "Answer: 15", *SCORES]
ROWS = [{"task": f"Count flock {n}.", "answer": 12} for n in range(len(REPLIES))]
BY_COLUMN = {"out": "run", "first_message": "task", "answer_column": "answer"}


def is_about_an_answer(request):
    return "<known_answer>" in text_of(request)


def script(request):
    text = text_of(request)
    if request["model"] != "judge":
        return REPLIES[int(re.search(r"flock (\d)", text)[1])]
    scores = [score for reply, score in SCORES.items() if reply in text and is_about_an_answer(request)]
    return json.dumps({"reason": "So it is.", "score": scores[0] if scores else 9})


def settled(endpoint):
    return sum(map(is_about_an_answer, endpoint.requests))


def kept(cli):
    return sorted(row["messages"][-1]["content"] for row in exported(cli))


def test_without_a_judge_it_is_left_out_with_the_remedy_and_a_judge_later_settles_it(scripted, cli, capsys):
    endpoint = scripted(script)
    rp.generate("qa", ROWS, **BY_COLUMN, **endpoint.options)
    assert "--judge-model" in capsys.readouterr().err
    assert kept(cli) == ["Answer: 12"]
    for _ in range(2):
        run = rp.generate("qa", ROWS, judge_model="judge", **BY_COLUMN, **endpoint.options)
        assert (kept(cli), settled(endpoint), len(endpoint.requests)) == (["Answer: 12", "a dozen"], 3, 5 + 3 + 2)
    assert run.status().checks.judge_calls == 5
    assert "left out" not in capsys.readouterr().err
    marks = {record.messages[-1].content.removeprefix("Solution: "): record.marks[0] for record in run.records()}
    assert (marks["no es 12"].is_unscored, marks["about that"].is_unscored) == (False, True)


@pytest.mark.parametrize("judged_first", [False, True])
def test_curate_settles_it_once_and_shares_the_verdicts_with_generate(scripted, cli, judged_first):
    endpoint = scripted(script)
    run = rp.generate("qa", ROWS, **BY_COLUMN | {"judge_model": "judge" * judged_first}, **endpoint.options)
    judge = {"judge_model": "judge", "base_url": endpoint.url}
    for options in (judge, {}, judge | {"min_score": 5, "keep_unscored": True}):
        assert run.curate(answer_column="answer", **options).rejected == {"answer": 3}
        assert (kept(cli), settled(endpoint)) == (["Answer: 12", "a dozen"], 3)


def test_a_corrected_cell_is_put_to_the_judge_anew(scripted):
    endpoint = scripted(script)
    for answer in (12, 12, 13):
        rp.generate("qa", [ROWS[2] | {"answer": answer}], judge_model="judge", **BY_COLUMN, **endpoint.options)
    assert settled(endpoint) == 2


def test_a_target_draws_it_again_and_it_makes_no_preference_pair(scripted, cli):
    endpoint = scripted({"assistant": ["a dozen", "Answer: 12"]})
    run = rp.generate("qa", ROWS[:1], target=1, **BY_COLUMN, **endpoint.options)
    assert (run.status().checks.kept, kept(cli)) == (1, ["Answer: 12"])
    assert cli("export", "run", "--format", "preference", "--out", "pairs.jsonl").exit_code != 0


def test_a_judge_that_gives_no_verdict_passes_nothing(scripted):
    endpoint = scripted({"assistant": ["a dozen"], "judge": ["Hm."]})
    options = {"judge_model": "judge", "min_score": 5, "keep_unscored": True}
    [record] = rp.generate("qa", ROWS[:1], **options, **BY_COLUMN, **endpoint.options).records()
    assert not record.kept and record.marks[0].is_unscored


@pytest.mark.parametrize("verb", ["generate", "curate"])
def test_the_budget_covers_it_and_what_it_did_not_reach_is_not_exported(scripted, cli, verb):
    endpoint = scripted(script)
    rows = [{"task": f"Count flock 2 on day {n}.", "answer": 12} for n in range(8)]
    run = rp.generate("qa", rows, out="run", first_message="task", **endpoint.options)
    write("dear.toml", '[roles.judge]\nprice = "0,100000"\nmax-tokens = 10\n')
    options = {"config": "dear.toml", "judge_model": "judge", "answer_column": "answer", "keep_duplicates": True}
    with pytest.raises(rp.Paused):
        if verb == "curate":
            run.curate(budget=3.5, base_url=endpoint.url, **options)
        else:
            rp.generate("qa", rows, budget=3.5, price="0,0", **options | BY_COLUMN, **endpoint.options)
    assert 0 < len(endpoint.sent_to("judge")) <= 3
    assert sum(record.kept for record in run.records()) <= settled(endpoint)


@pytest.mark.parametrize("verb", ["generate", "curate"])
def test_it_is_settled_in_batches_too(scripted, batches, cli, verb):
    service = batches(endpoint := scripted(script))
    judge = {"judge_model": "judge", "batch": True}
    run = rp.generate("qa", ROWS, **BY_COLUMN, **service.options, **(judge if verb == "generate" else {}))
    if verb == "curate":
        run.curate(answer_column="answer", base_url=service.options["base_url"], **judge)
    assert (kept(cli), settled(endpoint), service.stats()["live"]) == (
        ["Answer: 12", "a dozen"],
        3,
        5 * (verb == "curate"),
    )


def test_going_on_without_the_check_exports_nothing_unchecked(scripted, cli):
    endpoint = scripted(script)
    run = rp.generate("qa", ROWS[:1], **BY_COLUMN, **endpoint.options)
    for count in (2, 3):
        rp.generate("qa", ROWS[:count], out="run", first_message="task", **endpoint.options)
    assert kept(cli) == ["Answer: 12"]
    assert run.curate().kept == 1
    assert run.curate(lift=["answer"]).kept == 3


def test_a_file_with_decimal_commas_has_its_ambiguous_cell_named(scripted, cli):
    write("sums.csv", "task;answer\nHalf of five?;2,5\nAnd the rest?;1,110\n")
    endpoint = scripted({"assistant": ["Answer: 1110"]})
    flags = ["--flow", "qa", "--first-message", "task", "--answer-column", "answer", *endpoint.flags]
    assert "ambiguous" in cli("generate", "sums.csv", "--out", "run", *flags).stderr
    assert rp.Run("run").curate(answer_column="answer").kept == 0


def test_checks_read_the_turns_before_the_first_flaw(tmp_path, scripted):
    def flawed_at(turn, *answers):
        fields, steps = dialogue(*answers, metadata={"answer": 12})
        steps[2 * turn - 1].reading = replace(steps[2 * turn - 1].reading, flaw="mistake")
        return fields, steps

    good = flawed_at(2, "Answer: 12", f"UNSEEN {prose(1)}\nAnswer: 15")
    others = [flawed_at(2, "Answer: 15", "Answer: 14", "Answer: 12"), flawed_at(1, "Answer: 12", "Answer: 12")]
    run, endpoint = rp.Run(make_run(tmp_path / "run", [good, *others])), scripted(script)
    options = {"answer_column": "answer", "max_chars": 100, "keep_if": lambda record: record.turns == 1}
    report = run.curate(judge_model="judge", base_url=endpoint.url, min_score=5, **options)
    assert (report.kept, report.rejected) == (1, {"answer": 1, "flawed": 1})
    assert "UNSEEN" not in text_of(*endpoint.requests)
