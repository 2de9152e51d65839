"""The rubric `needs`: a verdict on each need of a task, in one call."""

import json

import pytest

import camel_rp as rp
from camel_rp.store.reader import RunReader
from camel_rp.viewer.web.conversation import conversation
from tests.support.dialogue import text_of

NEEDS = ["A menu", "Prices", "No nuts"]
BRIEF = {"case": "I cook for six.", "needs": NEEDS, "opening": "Plan my meals."}


def verdicts(*met, turn=None):
    found = {f"need_{n}": {"reason": f"Reason {n}.", "met": each} for n, each in enumerate(met, 1)}
    return json.dumps(found | {"first_bad_turn": turn})


def script(*judge):
    ends = json.dumps({"last_answer": "fine", "to_do": [], "message": ""})
    return {"other": [json.dumps(BRIEF)], "user": [ends], "assistant": ["Soup."], "judge": judge}


def generate(endpoint, task="Plan meals", **options):
    return rp.generate("roleplay", [task], out="run", progress=False, **endpoint.options | options)


def met(run):
    [record] = run.records()
    return [(each.need, each.met) for each in record.need_verdicts]


@pytest.mark.parametrize(
    ("given", "score"),
    [
        (("yes", "yes", "yes"), 10),
        (("yes", "not_raised", True), 10),
        (("yes", "no", "not_raised"), 5.5),
        (("Yes", False, "yes"), 7),
        (("no", "no", "no"), 1),
        (("not_raised",) * 3, 10),
    ],
)
def test_the_score_follows_the_share_of_the_needs_that_were_raised(scripted, given, score):
    endpoint = scripted(script(verdicts(*given, turn=1)))
    [record] = generate(endpoint, judge_model="judge", rubric="needs", min_score=10).records()
    assert (record.score, record.kept, len(endpoint.sent_to("judge"))) == (score, score == 10, 1)
    assert next(mark.bad_turn for mark in record.marks if mark.name == "judge") == (None if score == 10 else 1)


def test_the_record_show_and_the_viewer_list_each_verdict_and_a_later_curation_keeps_them(scripted, cli):
    endpoint = scripted(script(verdicts("yes", "no"), verdicts("yes", "no", "not_raised")))
    run = generate(endpoint)
    run.curate(base_url=endpoint.url, judge_model="judge", rubric="needs", progress=False)
    assert run.curate(min_score=10, progress=False).kept == 0
    assert len(endpoint.sent_to("judge")) == 2  # The first reply skipped a need.
    assert met(run) == list(zip(NEEDS, [True, False, None], strict=True))
    [record] = run.records()
    shown = " ".join(cli("show", "run", record.id).stdout.split())
    assert "met A menu Reason 1. not met Prices Reason 2. not raised No nuts Reason 3." in shown
    with RunReader(run.folder) as reader:
        page = conversation(reader, record.id)
    assert page["needs"][1] == {"need": "Prices", "met": False, "reason": "Reason 2."}
    assert [each["name"] for each in page["verdicts"]] == ["judge"]


@pytest.mark.parametrize("cell", [["Cheap", "Vegan"], '["Cheap", "Vegan"]', "Cheap\n\nVegan"])
def test_a_column_supplies_them_and_a_corrected_cell_is_judged_anew(scripted, cell):
    endpoint = scripted(script(verdicts("yes", "no"), verdicts(*["yes"] * 11)))
    options = {"judge_model": "judge", "needs_column": "Must Have"}
    run = generate(endpoint, {"task": "Plan meals", "must_have": cell}, **options)
    assert met(run) == [("Cheap", True), ("Vegan", False)]
    assert all("Vegan" in text_of(request) for request in endpoint.requests if request["model"] != "assistant")
    eleven = [f"Need {number}" for number in range(11)]
    generate(endpoint, {"task": "Plan meals", "must_have": eleven}, **options).curate(min_score=10, progress=False)
    assert met(run) == [(need, True) for need in eleven]
    assert [len(endpoint.sent_to(model)) for model in ("assistant", "judge")] == [1, 2]


@pytest.mark.parametrize("row", [{"other": "x"}, {"needs": 7}, {"needs": [{"a": 1}]}, {"needs": ["x"] * 51}])
def test_a_column_that_is_missing_or_no_list_is_an_error_before_any_call(scripted, row):
    endpoint = scripted(script())
    with pytest.raises(rp.UsageError, match="'needs'"):
        generate(endpoint, {"task": "Plan meals"} | row, judge_model="judge", needs_column="needs")
    assert not endpoint.requests


def test_without_a_brief_the_task_is_the_one_need(scripted):
    run = generate(scripted(script(verdicts("no"))), first_message="task", judge_model="judge", rubric="needs")
    assert met(run) == [("Plan meals", False)]
