import json
import re
import sqlite3
from contextlib import closing

import pytest

import camel_rp as rp
from tests.curate.curate_runs import dialogue, marks, prose, rejected
from tests.export.export_runs import make_run


def asked(request):
    return request["messages"][-1]["content"]


def scoring(request):
    """Gives the score that the conversation names."""
    score = re.search(r"worth (\S+)", asked(request))[1]
    return f'Here it is:\n```json\n{{"reason": "Because.\\u001b[2J", "score": {score}}}\n```'


def worth(tmp_path, *scores):
    return rp.Run(make_run(tmp_path / "run", [dialogue(f"worth {s} {prose(n)}") for n, s in enumerate(scores)]))


def judged_by(endpoint, model="judge"):
    return ["--judge", "--base-url", endpoint.url, "--model", model]


def test_scores_are_marks_and_a_new_minimum_buys_nothing(tmp_path, scripted, cli):
    run, endpoint = worth(tmp_path, 3, 7, 9), scripted(scoring)

    assert cli("curate", run.folder, *judged_by(endpoint)).exit_code == 0
    assert [(mark.name, mark.rejects, mark.score) for mark in marks(run).values()] == [
        ("judge", 0, score) for score in (3, 7, 9)
    ]
    result = cli("curate", run.folder, *judged_by(endpoint), "--min-score", 7)
    assert rejected(run) == {"c0": "judge"}
    assert "Because." in result.stdout
    assert "\x1b" not in result.stdout
    assert run.curate(min_score=8).rejected == {"judge": 2}
    assert run.curate().rejected == {"judge": 2}
    assert run.curate(lift="judge").kept == 3
    assert marks(run)["c0", "judge"].score == 3
    assert len(endpoint.requests) == 3


@pytest.mark.parametrize("verdict", ["nonsense", "0", "11", "true", "NaN", "null"])
def test_an_unreadable_verdict_is_unscored_and_kept_only_on_request(tmp_path, scripted, verdict):
    run, endpoint = worth(tmp_path, verdict, 2), scripted(scoring)
    options = {"judge": True, "min_score": 5, "model": "judge", "base_url": endpoint.url}
    run.curate(**options)
    assert rejected(run) == {"c0": "judge", "c1": "judge"}
    report = run.curate(keep_unscored=True, **options)
    assert (report.scores.scored, report.scores.unscored, rejected(run)) == (1, 1, {"c1": "judge"})
    assert marks(run)["c0", "judge"][2:] == (None, "unscored: invalid_output")


def test_only_what_the_filters_keep_is_judged_and_looser_filters_buy_only_the_rest(tmp_path, scripted, cli):
    conversations = [dialogue("worth 5"), dialogue(f"worth 5 {prose(1)}"), dialogue(f"worth 5 {prose(1)}")]
    folder, endpoint = make_run(tmp_path / "run", conversations), scripted(scoring)
    for shortest, calls in [(10_000, 0), (100, 1), (0, 2)]:
        assert cli("curate", folder, *judged_by(endpoint), "--min-chars", shortest).exit_code == 0
        assert len(endpoint.requests) == calls


def test_another_rubric_or_model_is_judged_apart(tmp_path, scripted, cli):
    run = worth(tmp_path, 5)
    endpoint = scripted(lambda r: json.dumps({"reason": "", "score": len(r["model"]) + 4 * ("{{ wit" in asked(r))}))
    (tmp_path / "rubric.txt").write_text("Reward {{ wit }}.")
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "rubric.txt").write_text("Reward brevity.")
    scores = []
    for model, *flags in [["a"], ["bb"], ["a", "--rubric", "rubric.txt"], ["a", "--prompts", "own"], ["bb"]]:
        assert cli("curate", run.folder, *judged_by(endpoint, model), *flags).exit_code == 0
        scores.append(marks(run)["c0", "judge"].score)
    assert scores == [1, 2, 5, 1, 2]
    assert len(endpoint.requests) == 4
    assert "Reward brevity." in asked(endpoint.requests[-1])


def test_the_budget_holds_across_restarts_and_judges(tmp_path, scripted, cli):
    run, endpoint = worth(tmp_path, *[2] * 8), scripted(scoring)
    a_dollar_a_call = ["--price", "0,100000", "--max-tokens", 10, "--min-score", 5, "--keep-unscored"]

    for model in ("other", "other", "judge"):
        result = cli("curate", run.folder, *judged_by(endpoint, model), *a_dollar_a_call, "--budget", 3.5)
        assert result.exit_code == 3
        assert 0 < len(endpoint.requests) <= 3
        assert len(rejected(run)) == len(endpoint.sent_to(model))

    assert cli("curate", run.folder, *judged_by(endpoint, "other"), *a_dollar_a_call, "--budget", 20).exit_code == 0
    assert (len(endpoint.sent_to("other")), len(rejected(run))) == (8, 8)


def test_a_failed_call_is_tried_again_and_a_wrong_model_changes_nothing(tmp_path, scripted, cli):
    refusal = {"status": 400, "body": {"error": {"message": "Cannot do that one"}}}
    good = '{"reason": "Poor.", "score": 2}'
    run, endpoint = worth(tmp_path, 2, 2), scripted({"judge": [good, refusal, good]})
    flags = ["--min-score", 5, "--concurrency", 1]

    assert cli("curate", run.folder, *judged_by(endpoint), *flags).exit_code == 1
    assert "Cannot do that one" in marks(run)["c1", "judge"].reason
    assert cli("curate", run.folder, *judged_by(endpoint), *flags).exit_code == 0
    assert cli("curate", run.folder, *judged_by(endpoint, "typo"), *flags).exit_code == 2
    assert rejected(run) == {"c0": "judge", "c1": "judge"}


def test_a_conversation_that_went_on_is_judged_again(sim, scripted):
    endpoint = scripted({"judge": ['{"reason": "", "score": 2}', '{"reason": "", "score": 9}']})
    options = sim("--turns", 3).options | {"out": "run", "specify": False}
    judge = {"judge": True, "model": "judge", "base_url": endpoint.url}
    assert rp.generate("roleplay", ["Bake bread"], max_turns=1, **options).curate(**judge).scores.spread.most == 2
    run = rp.generate("roleplay", ["Bake bread"], max_turns=2, **options)
    assert run.curate().scores.unscored == 1
    assert run.curate(**judge).scores.spread.most == 9


def comparing(request):
    """Its taste is in the task: for the role play, for the single reply, or for whichever comes first."""
    text = asked(request)
    if request["model"] == "tiny-7b":
        return "GATHERED" if "Gather" in text else "SINGLE"
    ours, theirs = "AB" if text.index("GATHERED") < text.index("SINGLE") else "BA"
    better = {"ours": ours, "theirs": theirs.lower(), "first": "A", "neither": "Tie", "garbled": "C"}
    return json.dumps({"reason": "", "better": better[re.search(r"Prefer (\w+)", text)[1]]})


def test_the_comparison_judges_both_orders_and_gives_an_interval(tmp_path, scripted, cli):
    tastes = ["ours"] * 8 + ["theirs"] * 2 + ["first", "neither", "garbled"]
    conversations = [
        dialogue(prose(n), task=f"Prefer {taste}", final_answer="GATHERED" * (n > 0)) for n, taste in enumerate(tastes)
    ]
    run, endpoint = rp.Run(make_run(tmp_path / "run", conversations)), scripted(comparing)
    options = {"compare": True, "model": "judge", "base_url": endpoint.url}

    few = run.curate(compare_size=4, **options).comparison
    found = run.curate(**options).comparison

    assert few.wins + few.ties + few.losses + few.unscored == 4
    assert (found.wins, found.ties, found.losses, found.unscored, found.win_rate) == (8, 2, 2, 1, 0.8)
    assert found.interval == pytest.approx((0.490, 0.943), abs=0.001)
    result = cli("curate", run.folder, "--against-one-reply", "--model", "judge", "--base-url", endpoint.url)
    assert "8 wins, 2 ties, 2 losses" in result.stdout
    assert len(endpoint.sent_to("tiny-7b")) == len(tastes) + 1
    assert marks(run) == {}


def test_messages_fit_a_verb_that_has_no_tasks_and_no_out(tmp_path, scripted, cli):
    run = rp.Run(make_run(tmp_path / "run", [dialogue("worth 3 today"), dialogue(f"worth 7 {prose(1)}")]))
    judge = judged_by(scripted(scoring))
    assert cli("curate", run.folder, *judge, "--max-tokens", 500).exit_code == 0

    fewer = cli("curate", run.folder, *judge, "--max-tokens", 500, "--max-chars", 100, "--json")
    assert json.loads(fewer.stdout)["kept"] == 1
    assert "among the tasks" not in fewer.stderr

    lower = cli("curate", run.folder, *judge, "--max-tokens", 100)
    assert (lower.exit_code, "can only be raised" in lower.stderr, "--out" in lower.stderr) == (2, True, False)


@pytest.mark.parametrize("last_step", [1, 2])
def test_a_reply_that_an_older_release_bought_under_another_schema_stands(tmp_path, scripted, cli, last_step):
    run, endpoint = worth(tmp_path, 7), scripted(scoring)
    cli("curate", run.folder, *judged_by(endpoint))
    with closing(sqlite3.connect(next(run.folder.glob("curation/*/run.sqlite")))) as db:
        db.executescript(f"""DELETE FROM records; DELETE FROM steps WHERE number > {last_step};
            UPDATE steps SET key = 'older', request = json_remove(request, '$.outline');""")
    assert cli("curate", run.folder, *judged_by(endpoint)).exit_code == 0
    assert (marks(run)["c0", "judge"].score, len(endpoint.requests)) == (7, 1)
