"""`evaluate`: the assistant gets no help, and only its own faults count."""

import json

import pytest

import camel_rp as rp
from tests.support.api import TOOLS
from tests.support.dialogue import said, text_of, write
from tests.support.evaluation import NEEDS, STALL, Parts, by_task, fields_of, tasks
from tests.support.teams import calling

REFUSED = {"status": 400, "body": {"error": {"message": "The tokenizer choked"}}}
CUT = {"message": {"content": "The price is"}, "finish_reason": "length"}
JUDGED = {"judge_model": "judge"}


def evaluate(endpoint, given, out="run", flow="natural", **options):
    return rp.evaluate(flow, given, out=out, progress=False, **endpoint.options | options)


def counts(causes):
    return {name: cause.count for name, cause in causes.items()}


def task_file(*names, **columns):
    return write("tasks.jsonl", "".join(json.dumps(row) + "\n" for row in tasks(*names, **columns)))


def test_a_stall_stands_and_counts_and_the_checks_read_all_of_it(scripted):
    endpoint, read = scripted(Parts(assistant=by_task(a=[STALL]))), []
    found = evaluate(endpoint, tasks("a", "b"), keep_if=lambda record: not read.append(said(record)), **JUDGED)
    assert (found.pass_rate, counts(found.failed_by), len(endpoint.sent_to("assistant"))) == (0.5, {"flake": 1}, 4)
    assert [len(messages) for messages in read if STALL in messages] == [4]
    assert sum(STALL in text_of(each) and "And then?" in text_of(each) for each in endpoint.sent_to("judge")) == 1
    run = rp.Run(found)
    assert (run.status().repairs, run.status().checks.pass_rate) == ({}, 0.5)
    assert [record.task for record in run.records(kept=True)] == ["Task b"]


def test_the_checks_alone_decide_once_a_verdict_is_switched_off(scripted):
    assert evaluate(scripted(Parts(assistant=by_task(a=[STALL]))), tasks("a"), guards_off="flake").pass_rate == 1


@pytest.mark.parametrize(
    ("reply", "flaw", "answers"),
    [("", "empty_reply", 1), (CUT, "truncated", 2), (calling("no_such_tool"), "bad_call", 1)],
)
def test_a_broken_answer_is_never_asked_for_again(scripted, reply, flaw, answers):
    endpoint, rows = scripted(Parts(assistant=lambda _: reply)), tasks(*range(22))
    for more in ({"max_tokens": 50}, {"max_tokens": 99, "retry": flaw}):
        found = evaluate(endpoint, rows, tools=TOOLS, **more)
        assert (found.pass_rate, counts(found.failed_by)) == (0, {flaw: 22})
        assert len(endpoint.sent_to("assistant")) == 22 * answers


def test_only_the_assistant_goes_past_the_cache(scripted):
    endpoint = scripted(Parts())
    for out in ("first", "second"):
        evaluate(endpoint, tasks("a"), out, cache="cache")
    assert [len(endpoint.sent_to(model)) for model in ("other", "user", "assistant")] == [1, 2, 4]


def test_the_faults_of_others_are_reported_apart_unless_the_assistant_had_failed(scripted):
    user, assistant = by_task(user='{"to_do": [', both='{"to_do": ['), by_task(network=REFUSED, both=[CUT])
    endpoint = scripted(Parts(user=user, assistant=assistant, judge=by_task(judge="No idea.")))
    found = evaluate(endpoint, tasks("fine", "user", "network", "judge", "both"), **JUDGED)
    assert (found.passed, found.measured, counts(found.failed_by)) == (1, 2, {"truncated": 1})
    assert counts(found.apart) == {"user": 1, "error": 1, "judge": 1}
    assert "The tokenizer choked" in found.apart["error"].reason


def test_a_judge_wants_every_need_and_the_policy_unless_told_otherwise(scripted):
    endpoint = scripted(Parts(assistant=by_task(b="WRONG", c="BREACH")))
    rows = tasks("a", "b", "c", needs=[["Price", "Tone", "Date", "Name", "Link"]] * 3)
    options = {"system": "Be Ada.", "needs_column": "needs", **JUDGED}
    found = evaluate(endpoint, rows, **options)
    assert (found.passed, [(each.need, each.failed, each.judged) for each in found.failed_needs]) == (
        1,
        [("Price", 1, 3)],
    )
    calls = len(endpoint.requests)
    assert (evaluate(endpoint, rows, min_score=8, **options).passed, len(endpoint.requests)) == (2, calls)


def test_a_second_start_says_that_it_asked_nothing_and_curate_leaves_the_rate_alone(scripted, cli):
    command = ["evaluate", task_file("a"), "--out", "run", *scripted(Parts()).flags]
    first, second = cli(*command).stderr, cli(*command).stderr
    assert ("No check was named" in first, "new --out" in first, "new --out" in second) == (True, False, True)
    result = cli("curate", "run")
    assert (result.exit_code, "evaluate command" in result.stderr) == (2, True)


def test_a_hedged_answer_fails_and_a_bad_cell_is_not_counted(scripted):
    endpoint = scripted(Parts(assistant=by_task(a="Answer: 4", b="Answer: 5", c="It is hard to say.", d="Answer: 4")))
    rows = tasks("a", "b", "c", "d", answer=["4", "4", "4", ""])
    found = evaluate(endpoint, rows, flow="qa", first_message="task", answer_column="answer")
    assert (found.passed, counts(found.failed_by), counts(found.apart)) == (1, {"answer": 2}, {"answer": 1})


def test_the_report(scripted, cli):
    endpoint = scripted(Parts(assistant=by_task(b=["WRONG"], c="WRONG")))
    write("mine/moves.txt", "haggle: ask for less")
    command = [
        "evaluate",
        task_file("a", "b", "c", "d", Rule=["x", "x", "y\x1b", None]),
        "--out",
        "run",
        "--samples",
        2,
    ]
    command += ["--by", "Rule", "--prompts", "mine", "--judge-model", "judge", *endpoint.flags]
    report = json.loads(cli(*command, "--json").stdout)
    assert (report["pass_rate"], report["pass_k"]) == (5 / 8, {"1": 5 / 8, "2": 0.5})
    assert report["interval"] == pytest.approx([0.258, 0.889], abs=0.002)
    assert {value: rate["pass_rate"] for value, rate in report["by"]["Rule"].items()} == {"y\x1b": 0, "x": 0.75, "": 1}
    assert (report["by_move"]["haggle"]["measured"], report["failed_needs"][0]["need"]) == (8, NEEDS[0])
    calls, passing, failing = len(endpoint.requests), *(cli(*command, "--fail-under", bar) for bar in (0.625, 0.63))
    assert (passing.exit_code, failing.exit_code, passing.stdout, len(endpoint.requests)) == (
        0,
        1,
        failing.stdout,
        calls,
    )
    assert all(part in passing.stdout for part in ("62% (5 of 8)", "pass^2: 50%", "haggle", "y\\x1b", NEEDS[0]))


def test_python_raises_under_the_bar_and_nothing_measured_is_no_pass(scripted, cli):
    endpoint = scripted(Parts(assistant=by_task(a=STALL, b=REFUSED)))
    with pytest.raises(rp.BelowTheBar) as below:
        evaluate(endpoint, tasks("a"), fail_under=0.5)
    assert below.value.evaluation.pass_rate == 0
    result = cli("evaluate", task_file("b"), "--out", "other", "--json", *endpoint.flags)
    assert (result.exit_code, json.loads(result.stdout)["pass_rate"]) == (1, None)


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"by": "colour"}, "Choose from: task"),
        ({"attempts": 2}, "Leave out --attempts"),
        ({"critic": "model"}, "Leave out --critic"),
        ({"fail_under": 80}, "less than or equal to 1"),
        ({"flow": "company"}, "--assistant-function"),
    ],
)
def test_what_cannot_be_measured_is_refused_before_any_call(scripted, options, remedy):
    endpoint = scripted(Parts())
    with pytest.raises(rp.UsageError, match=remedy):
        evaluate(endpoint, tasks("a"), **options)
    assert endpoint.requests == []


def test_one_config_file_serves_both_verbs_and_neither_takes_the_others_folder(scripted, cli):
    endpoint = scripted(Parts())
    flags = [task_file("a"), "--config", write("job.toml", 'attempts = 3\nby = ["task"]'), *endpoint.flags]
    assert "Conversations" in cli("evaluate", *flags, "--dry-run").stdout
    assert [cli(verb, *flags, "--out", verb).exit_code for verb in ("generate", "evaluate")] == [0, 0]
    assert [cli(a, *flags, "--out", b).exit_code for a, b in (("generate", "evaluate"), ("evaluate", "generate"))] == [
        2,
        2,
    ]


def people_of(folder):
    return {r.id: (r.specified_task, r.needs, r.plan, r.moves, r.manner, said(r)[0]) for r in rp.Run(folder).records()}


@pytest.mark.parametrize("flow", ["natural", "roleplay"])
def test_a_run_as_the_tasks_brings_its_people(scripted, flow):
    endpoint = scripted(
        Parts(other=lambda request: None if fields_of(request) else f"1. Step {len(endpoint.requests)}")
    )
    rp.generate(flow, tasks("a", "a", "b"), out="first", samples=2, plan=True, progress=False, **endpoint.options)
    briefs = len(endpoint.sent_to("other"))
    for source, out in (("first", "second"), ("second", "third"), ("second", "third")):
        assert evaluate(endpoint, source, out, flow="", seed=len(out), plan=True).measured == 6
        assert people_of(out) == people_of("first")
    assert (len(endpoint.sent_to("other")), len({person[0] for person in people_of("third").values()})) == (briefs, 6)
    run = rp.Run("third")
    record = next(run.records())
    assert run.replay(record.id).id == record.id
    assert said(run.fork(record.id, at=record.messages[0].step, base_url=endpoint.url)) == said(record)
    with pytest.raises(rp.UsageError, match=f"--flow {flow}"):
        evaluate(endpoint, "first", "fourth", flow="code")


def test_imported_chats_lend_their_first_messages(scripted):
    chat = [{"role": "user", "content": "Task a, please"}, {"role": "assistant", "content": "No."}]
    found = evaluate(scripted(Parts()), rp.import_run([{"messages": chat}], out="logs"))
    assert [said(record)[:2] for record in rp.Run(found).records()] == [["Task a, please", "Answer 2."]]


def test_compare_pairs_evaluations_with_their_failures(scripted, cli):
    old = by_task(**{str(n): "" for n in range(7)}, lost=REFUSED)
    endpoint = scripted(Parts(old=old, new=by_task(worse=STALL)))
    evaluate(endpoint, tasks(*range(9), "worse", "lost"), "old", assistant_model="old")
    evaluate(endpoint, "old", "new", assistant_model="new")
    paired = json.loads(cli("compare", "old", "new", "--json").stdout)["paired"]
    assert (paired["tasks"], paired["unpaired"], paired["other_people"], paired["difference"]) == (10, 1, 0, 0.6)
    assert ([each["task"] for each in paired["better_in_a"]], len(paired["better_in_b"])) == (["Task worse"], 7)
    assert (paired["p_value"], paired["could_be_chance"]) == (pytest.approx(18 / 256), True)
    assert "could be chance" in cli("compare", "old", "new").stdout
    evaluate(endpoint, tasks(*range(9)), "strangers", assistant_model="new")
    words = cli("compare", "strangers", "old").stdout
    assert ("A is better" in words, "On 9 task(s) the two met different people" in words) == (True, True)


def test_compare_shows_the_repairs_of_ordinary_runs(scripted):
    endpoint = scripted(Parts(stalls=by_task(a=[STALL])))
    for model in ("stalls", "sound"):
        rp.generate("natural", tasks("a"), out=model, progress=False, **endpoint.options | {"assistant_model": model})
    report = rp.compare("stalls", "sound")
    assert (report.a.repairs, report.b.repairs, report.paired) == ({"flake": 1}, {}, None)
    assert "flake 1" in str(report)
