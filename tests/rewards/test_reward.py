"""`rp.reward`, called as TRL calls it."""

import asyncio
import json
import re
from pathlib import Path

import pytest

import camel_rp as rp
from tests.importing.samples import TOOL, call, said

ASKED = [said("system", "Be brief."), said("user", "Go on.")]


def scores(reward, *answers, prompt=ASKED, **cells):
    count = len(answers)
    completions = [[said("assistant", each)] if isinstance(each, str) else each for each in answers]
    columns = {name: [cell] * count for name, cell in cells.items()}
    of_trl = {"completion_ids": [[1]] * count, "trainer_state": object(), "log_metric": print}
    return reward(prompts=[prompt] * count, completions=completions, **columns, **of_trl)


def test_an_answer_is_right_or_earns_nothing():
    reward = rp.reward(answer_column="answer")
    answers = [
        "Answer: 18",
        "<think>Answer: 17</think>\\boxed{18}",
        "Answer: 17",
        "Who knows?",
        "",
        "<think>Answer: 18",
    ]
    assert scores(reward, *answers, answer="18") == [1, 1, 0, 0, 0, 0]
    assert scores(reward, "Answer: 18", answer=None) == [None]
    assert reward(["Nine twice?"], ["18"], answer=[18]) == [1]
    assert reward.__name__ == "answer"


def test_an_export_is_scored_with_the_values_that_its_tasks_had():
    row = {"messages": [*ASKED, said("assistant", "Answer: 1")], "answer": [1, 2], "most": 9}
    [row] = rp.import_run([row], out="run").to_dataset(format="prompts")
    reward = rp.reward(answer_column="answer", keep_if=lambda r: len(r.messages[-1].content) <= r.metadata["most"])
    assert scores(reward, "Answer: 2", "Answer: 3", "So. Answer: 1", **row) == [1, 0, 0]


def test_calls_count_whether_or_not_the_trainer_parsed_them():
    oslo, rome = ([said("assistant", "", tool_calls=[call("", city)])] for city in ("Oslo", "Rome"))
    in_text = f"<tool_call>{json.dumps(call('', 'Oslo')['function'])}</tool_call>"
    malformed = [said("assistant", "", tool_calls=[{"function": {"name": "weather", "arguments": "{"}}])]
    cells = {"calls": '[{"name": "weather", "arguments": {"city": "Oslo"}}]', "tools": json.dumps([TOOL])}
    assert scores(rp.reward(calls_column="calls"), oslo, in_text, rome, malformed, "No.", **cells) == [1, 1, 0, 0, 0]


def test_code_is_the_completions_own_and_runs_confined():
    secret = Path("secret.txt").resolve()
    secret.write_text("2")
    right, wrong, prying = (f"```python\ntwo = {value}\n```" for value in (2, 3, f"int(open({str(secret)!r}).read())"))
    prompt = [said("user", "Code, please."), said("assistant", right), said("user", "Again.")]
    reward = rp.reward(run_code=True, tests_column="tests")
    assert scores(reward, right, wrong, prying, "As above.", prompt=prompt, tests="assert two == 2") == [1, 0, 0, 0]
    assert scores(reward, right, tests="") == [None]


def test_a_functions_score_counts_and_its_failure_is_no_score():
    reward = rp.reward(keep_if=lambda record: 1 / len(record.messages[-1].content))

    async def in_a_notebook():
        return scores(reward, "four", "")

    assert asyncio.run(in_a_notebook()) == [0.25, None]


def test_the_judge_scores_the_needs_and_nothing_is_bought_twice(scripted):
    def verdicts(request):
        met = re.search(r"meets (\w+)", str(request["messages"]))[1]
        found = {f"need_{n}": {"reason": "So.", "met": "yes" if str(n) in met else "no"} for n in (1, 2)}
        return "unreadable" if met == "what" else json.dumps(found)

    endpoint = scripted(verdicts)
    options = {"judge_model": "judge", "rubric": "needs", "base_url": endpoint.url, "out": "judged"}
    answers, needs = ["meets 12", "meets 12", "meets 1", "meets none", "meets what"], ["Short", "Kind"]
    assert scores(rp.reward(**options), *answers, needs=needs) == [1, 1, 0.5, 0, None]
    bought = len(endpoint.requests)
    assert scores(rp.reward(**options, min_score=10), *answers[1:4], needs=needs) == [1, 0, 0]
    assert len(endpoint.requests) == bought


def test_the_judge_settles_an_answer_in_doubt_and_is_spared_a_wrong_one(scripted):
    endpoint = scripted(lambda _: '{"reason": "So.", "score": 10}')
    reward = rp.reward(answer_column="answer", judge_model="judge", base_url=endpoint.url, out="judged")
    assert scores(reward, "It comes to eighteen in all.", "Answer: 17", answer="18") == [1, 0]
    assert len(endpoint.requests) == 2 and "Answer: 17" not in str(endpoint.requests)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({}, "Name a check"),
        ({"answer_colum": "answer"}, "no setting answer_colum"),
        ({"answer_column": "solution"}, "'solution', which no task has"),
        ({"tests_column": "tests"}, "run-code"),
        ({"judge_model": "judge"}, "Name a folder"),
        ({"answer_column": "answer", "min_score": 5}, "judge_model"),
    ],
)
def test_a_mistake_is_named(options, told):
    with pytest.raises(rp.UsageError, match=told):
        scores(rp.reward(**options), "1", answer="1")
