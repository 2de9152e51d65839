"""Curating conversations that were had elsewhere, and several runs at once."""

import json

import pytest

import camel_rp as rp
from tests.support.dialogue import write

ASKED, ANSWER = "Write a limerick about tea.", "There once was a pot full of tea, that was brewed by a man from Dundee."
LONG = " ".join(f"Step {number} takes {number * 7} minutes." for number in range(30))


def row(*texts):
    return {"messages": [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]}


def reasons(run):
    return [mark.reason for record in run.records() for mark in record.marks]


@pytest.mark.parametrize(
    ("later", "reason"),
    [
        (["Now one about coffee.", "<YOUR_SOLUTION>"], "placeholder"),
        (["Now one about coffee.", ANSWER], "repetition"),
        (["Now as a Python string.", "```python\ntext = 'tea'"], "open_fence"),
    ],
)
def test_the_guards_name_the_first_bad_turn(cli, later, reason):
    sound = row(ASKED, "I'm sorry, but I can't help with that.", "Thanks!", "I will write it for you shortly.")
    run = rp.import_run([row(ASKED, ANSWER, *later), sound], out="run")
    assert json.loads(cli("curate", "run", "--guards", "--json").stdout)["rejected"] == {"guards": 1}
    assert reasons(run) == [f"Turn 2: {reason}, in the message of assistant."]


def test_a_config_files_guards_stay_with_generate(cli):
    rp.import_run([row(ASKED, "<YOUR_SOLUTION>")], out="run")
    for line, kept in (('guard = "mine:check"', 1), ('guards = ["mine:check"]', 1), ("guards = true", 0)):
        assert json.loads(cli("curate", "run", "--config", write("c.toml", line), "--json").stdout)["kept"] == kept


def test_copies_are_found_across_runs_and_the_first_run_keeps_its_own(cli):
    first = rp.import_run([row(ASKED, ANSWER), row("Plan my day.", LONG)], out="first")
    second = rp.import_run(
        [row(ASKED, ANSWER), row("Plan my day.", f"{LONG} Rest."), row("Hi.", "Hello.")], out="second"
    )
    result = cli("curate", "first", "second", "./first", "--json")
    assert [json.loads(line)["kept"] for line in result.stdout.splitlines()] == [2, 1]
    same, near = (record.id for record in first.records())
    assert reasons(second) == [f"It says the same as {same} in first.", f"It says nearly the same as {near} in first."]


def test_a_missing_run_leaves_the_others_unmarked(cli):
    run = rp.import_run([row(ASKED, ANSWER), row(ASKED, ANSWER)], out="run")
    assert (cli("curate", "run", "mistyped").exit_code, reasons(run)) == (2, [])
