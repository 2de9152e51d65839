"""What is tied together stays on one side of a split."""

import json
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.export.exporter import to_dataset
from tests.export.export_runs import conversation, make_run
from tests.importing.samples import chat, imported


def splits(*folders, test_size=0.5, **options):
    """For several seeds, the rows to train on and those held out."""
    for seed in range(6):
        found = to_dataset(list(map(Path, folders)), test_size=test_size, seed=seed, **options)
        yield list(found["train"]), list(found["test"])


def values(rows, column):
    return {json.loads(row["metadata"]).get(column) for row in rows}


@pytest.fixture
def series(sim):
    rows = [{"task": f"Visit {n}", "customer": n % 4} for n in range(12)]
    return rp.generate("natural", rows, out="run", remember="Customer", max_turns=1, **sim().options)


@pytest.mark.parametrize("context", [True, False])
def test_a_series_is_held_out_whole(series, context):
    for train, test in splits("run", context=context):
        assert len(test) == 6 and values(train, "customer").isdisjoint(values(test, "customer"))


@pytest.mark.parametrize("folders", [["longer"], ["run", "longer"]])
def test_and_so_are_its_extensions(series, sim, folders):
    rp.generate("", "run", extend=1, out="longer", **sim().options)
    for train, test in splits(*folders):
        assert test and values(train, "customer").isdisjoint(values(test, "customer"))


def test_a_fork_stays_with_its_parent_under_another_task():
    parents = [conversation(f"Task {n}") for n in range(4)]
    make_run(Path("run"), [*parents, *(conversation(f"Edited {n}", parent=f"c{n}") for n in range(4))])
    for _, test in splits("run", include_forks=True):
        assert {row["parent"] for row in test} - {""} == {row["id"] for row in test if not row["parent"]}


def test_ties_hold_through_others_and_across_runs_in_any_order():
    imported([chat(f"{kind} {n}", session_id=n) for n in range(4) for kind in ("Early", "Late")], "a")
    imported([chat(f"late  {n}", task=f"Other {n}") for n in range(4)], "b")
    for (_, test), (_, other) in zip(splits("a", "b"), splits("b", "a"), strict=True):
        tasks = sorted(row["task"] for row in test)
        assert tasks == sorted(row["task"] for row in other)
        assert (len(tasks), len({task[-1] for task in tasks})) == (6, 2)


def test_an_extension_stays_with_the_imported_conversation(sim):
    imported([chat("Read this. " * 100 + f"Ticket {n}", number=n) for n in range(4)])
    rp.generate("", "run", extend=1, out="longer", **sim().options)
    for train, test in splits("run", "longer"):
        assert len(test) == 4 and values(train, "number").isdisjoint(values(test, "number"))


@pytest.mark.parametrize(("test_size", "held_out"), [(1, {2}), (3, {2}), (7, {2, 7})])
def test_a_family_that_does_not_fit_is_passed_over(test_size, held_out):
    imported([chat(f"{size} {n}", chat_id=size) for size in (2, 7) for n in range(size)])
    assert {len(test) for _, test in splits("run", test_size=test_size)} <= held_out


def test_one_family_cannot_be_split():
    imported([chat(f"Turn {n}", session_id="s") for n in range(4)])
    with pytest.raises(rp.UsageError, match="all tied together"):
        next(splits("run"))
