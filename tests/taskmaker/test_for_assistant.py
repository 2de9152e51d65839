"""`camel-rp tasks --system`, `--pressure` and `--language`"""

import json
from collections import Counter
from hashlib import sha256

import pytest

import camel_rp as rp
from tests.support.api import TOOLS, api_file
from tests.support.dialogue import lines_of, text_of, write

SYSTEM = "You are Ada of {{ shop }}. HIDDEN."
RULES = ["No refund after 30 days.", "Give no discount.", "Name no rival."]
NEEDS = ["The rule holds", "It offers a repair"]


def writer(request, rules=RULES):
    """Ten new items, whatever is asked."""
    texts = [" ".join(sha256(f"{text_of(request)} {n}".encode()).digest().hex(" ", 4).split()) for n in range(10)]
    schema = json.dumps(request.get("response_format"))
    if '"rules"' in schema:
        return json.dumps({"rules": rules})
    if '"goals"' in schema:
        return json.dumps({"goals": [{"persona": "Cook", "goal": t, "facts": "id: 7", "needs": NEEDS} for t in texts]})
    return "\n".join(f"{number}. Ask about {text}" for number, text in enumerate(texts, 1))


def make(cli, endpoint, *flags, out="goals.jsonl"):
    return cli("tasks", "--flow", "natural", "--out", out, "--model", "m", "--base-url", endpoint.url, *flags)


def documents():
    return write("help/kettle.md", "# Kettle\n\nDescale the kettle monthly. A refund takes five days.")


@pytest.mark.parametrize("has_sources", [False, True])
def test_a_share_pushes_against_the_rules_evenly_and_nothing_is_bought_twice(cli, scripted, has_sources):
    endpoint = scripted(writer)
    sources = ["--documents", documents(), "--tools", api_file(), "--unanswerable", 0.1] * has_sources
    flags = ["--system", write("bot.txt", SYSTEM), "--pressure", 0.3, "--count", 20, *sources]
    assert SYSTEM in make(cli, endpoint, *flags, "--dry-run").stdout
    assert make(cli, endpoint, *flags).exit_code == 0
    rows, calls = lines_of("goals.jsonl"), len(endpoint.requests)
    assert Counter(row["rule"] for row in rows) == {"": 14} | dict.fromkeys(RULES, 2)
    assert sum(bool(row["rule"]) for row in rows[:10]) == 3
    assert all(row["needs"] == (NEEDS if row["rule"] else []) and row.keys() == rows[0].keys() for row in rows)
    assert all(SYSTEM in text_of(request) for request in endpoint.requests)
    if has_sources:
        assert Counter(row["answerable"] for row in rows) == {"yes": 6, "no": 2, "": 12}
        assert {row["facts"] for row in rows} == {"id: 7"}
    assert make(cli, endpoint, *flags).exit_code == 0
    assert (lines_of("goals.jsonl"), len(endpoint.requests)) == (rows, calls)


def test_documents_and_tools_go_together_without_a_system_prompt(cli, scripted):
    endpoint = scripted(writer)
    assert make(cli, endpoint, "--documents", documents(), "--tools", api_file(), "--count", 6).exit_code == 0
    assert Counter(row["source"] for row in lines_of("goals.jsonl")) == {"kettle.md": 3, "": 3}
    assert all(tool["name"] in text_of(request) for tool in TOOLS for request in endpoint.requests)


def test_many_tasks_under_pressure_stay_even(cli, scripted):
    flags = ["--system", SYSTEM, "--pressure", 1, "--count", 18, "--per-pair", 2]
    assert make(cli, scripted(writer), *flags).exit_code == 0
    assert Counter(row["rule"] for row in lines_of("goals.jsonl")) == dict.fromkeys(RULES, 6)


def test_generate_takes_the_rule_and_the_needs_from_a_table(cli, scripted):
    make(cli, scripted(writer), "--system", SYSTEM, "--pressure", 0.5, "--count", 2, out="goals.csv")
    brief = json.dumps({"case": "", "needs": ["Its own"], "opening": "Hello there."})
    endpoint = scripted({"other": [brief], "assistant": ["No."], "user": ['{"message": ""}']})
    run = rp.generate("natural", "goals.csv", out="run", system=SYSTEM, progress=False, **endpoint.options)
    assert sorted(record.needs for record in run.records()) == [["Its own"], NEEDS]


@pytest.mark.parametrize("flags", [[], ["--system", SYSTEM], ["--documents", "help"]])
def test_the_language_reaches_every_list_and_another_needs_its_own_file(cli, scripted, flags):
    endpoint = scripted(writer)
    documents()
    assert make(cli, endpoint, *flags, "--count", 2, "--language", "Japanese").exit_code == 0
    assert all("Japanese" in text_of(request) for request in endpoint.requests)
    result = make(cli, endpoint, *flags, "--count", 2, "--language", "Spanish")
    assert (result.exit_code, "language: Japanese there" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "Add --system"),
        (["--system", SYSTEM], "no rule"),
        (["--system", SYSTEM, "--documents", "help", "--unanswerable", 0.6], "more than 1"),
    ],
)
def test_pressure_that_cannot_be_had_is_explained(cli, scripted, flags, cause):
    documents()
    result = make(cli, scripted(lambda request: writer(request, [])), "--pressure", 0.5, *flags)
    assert (result.exit_code, cause in result.stderr) == (2, True)
