"""`camel-rp tasks --documents`"""

import re
from collections import Counter
from pathlib import Path

import pytest

from tests.support.dialogue import lines_of, write
from tests.support.documents import goal_writer, write_pages


@pytest.fixture
def make(cli, scripted):
    def run(*flags, script=goal_writer):
        run.endpoint = scripted(script)
        return cli(
            "tasks", "--flow", "natural", "--out", "goals.jsonl", "--model", "m", "--base-url", run.endpoint.url, *flags
        )

    return run


def test_goals_are_spread_over_the_documents_and_name_their_sources(make):
    flags = "--documents", write_pages(count=10), "--count", 50, "--unanswerable", 0.2
    assert make(*flags).exit_code == 0
    rows = lines_of("goals.jsonl")
    assert len(rows) == 50 and all(row["goal"] == row["task"] for row in rows)
    gaps = [row for row in rows if row["answerable"] == "no"]
    assert len(gaps) == 10 and all(row["task"].endswith("gap") and row["source"] == "" for row in gaps)
    assert sum(row in gaps for row in rows[:25]) == 5
    others = [row for row in rows if row not in gaps]
    assert set(Counter(row["source"].split("; ")[0] for row in others).values()) == {4}
    for row in others:
        assert set(row["source"].split("; ")) == {f"page {n}.md" for n in re.findall(r"[A-Z](\d+)X", row["task"])}
    assert sum(row["task"].count("X") == 2 for row in others) == 8
    before = Path("goals.jsonl").read_bytes()
    result = make(*flags)
    assert (make.endpoint.requests, Path("goals.jsonl").read_bytes(), "Index" in result.stderr) == ([], before, False)


@pytest.mark.parametrize(
    ("page", "giveaway"),
    [
        (
            "A refund reaches your card within seven working days of approval.",
            "Ask if a refund reaches your card within seven working days",
        ),
        ("A refund takes a week.", "Find out what the passage says of refunds"),
        ("A refund takes a week.", "I want to know when the refund in this page is paid"),
        ("A refund takes a week.", "I want to know that refunds come in a week"),
        ("A refund takes a week.", "I want to know if this feature works with PayPal"),
        ("A refund takes a week.", "I want to know who pays for a refund, but the text does not say"),
        ("退款会在批准后的七个工作日内退回到您的银行卡。", "想知道款会在批准后的七个工作日内退回到吗"),
    ],
)
def test_a_goal_that_gives_its_page_away_is_asked_for_again(make, page, giveaway):
    script = {"m": [f"1. {giveaway}", "1. Get my money back"]}
    assert make("--documents", write("a.md", page), "--count", 1, script=script).exit_code == 0
    assert [row["task"] for row in lines_of("goals.jsonl")] == ["Get my money back"]


def test_own_personas_are_dealt_out(make):
    assert (
        make("--documents", write_pages(), "--count", 4, "--personas", write("p.txt", "A cook\nA pilot")).exit_code == 0
    )
    assert [row["persona"] for row in lines_of("goals.jsonl")] == ["A cook", "A pilot"] * 2


def test_a_dry_run_shows_a_passage_and_writes_nothing(make):
    result = make("--documents", write_pages(), "--count", 5, "--dry-run")
    assert "<page title=" in result.stdout and "Making 5 tasks from 18 passages, in about 5 call(s)." in result.stdout
    assert not make.endpoint.requests and not list(Path().glob("goals*"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--unanswerable", 0.1], "Add --documents"),
        (["--documents", "help", "--count", 5000], "more than the documents hold"),
        (["--documents", "help", "--unanswerable", 10], "Bad unanswerable"),
    ],
)
def test_what_cannot_be_made_is_refused(make, flags, message):
    write_pages()
    result = make(*flags)
    assert (result.exit_code, message in result.stderr, make.endpoint.requests) == (2, True, [])
