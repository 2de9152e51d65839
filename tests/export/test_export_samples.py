"""Exports that look at a task's conversations side by side: pairs of passed and failed, and the best."""

import asyncio
from dataclasses import replace
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.core.marks import Mark
from camel_rp.core.records import Record, Task
from camel_rp.export.exporter import export, to_dataset
from camel_rp.store.marks import Marked, mark_by_hand, replace_marks
from camel_rp.store.reader import RunReader
from camel_rp.store.writer import open_run
from tests.export.export_runs import SETUP, call, lines, load
from tests.support.dialogue import DONE, INSTRUCTIONS


def wrong(turn=None, name="judge"):
    return Mark(name, True, None, f"Turn {turn}: A secret reason." if turn else "A secret reason.")


def score(value, name="judge"):
    return Mark(name, False, value, "")


def sample(said, *marks, row="a", **fields):
    """`said` has a word for each message, from the user's first; or the steps."""
    if isinstance(said, str):
        said = [call("assistant" if n % 2 else "user", text) for n, text in enumerate(said.split())]
    return said, list(marks), row, {"flow": "roleplay", "task": "Bake", "stop_reason": "task_done"} | fields


def make(*samples, folder="run"):
    async def write():
        async with open_run(Path(folder)) as writer:
            await writer.mend_transcripts()
            await writer.start(SETUP, [])
            writer.expect(sum("parent" not in fields for *_, fields in samples))
            for n, (steps, _, row, fields) in enumerate(samples):
                if "parent" in fields:
                    await writer.fork(f"c{n}", fields["parent"], Task("Bake"), None, [], row)
                else:
                    writer.begin(f"c{n}", row, Task("Bake"))
                steps = [replace(step, number=number) for number, step in enumerate(steps, 1)]
                for step in steps:
                    await writer.append(f"c{n}", step)
                await writer.finish(Record(id=f"c{n}", messages=[s.message for s in steps if s.role], **fields), 0)

    asyncio.run(write())
    return mark(Path(folder), [marks for _, marks, *_ in samples])


def mark(folder, marks):
    with RunReader(folder) as reader:
        marked = [Marked.of(*each) for each in zip(reader.records(), marks, strict=True)]
    replace_marks(folder, marked, {})
    return folder


def pairs_of(*folders, **options):
    try:
        export(folders, Path("pairs.jsonl"), format="preference", **options)
    except rp.UsageError as error:
        assert "generate --first-message task" in str(error)
        return []
    assert "secret" not in Path("pairs.jsonl").read_text()
    return [
        " | ".join(" ".join(m["content"] for m in side if m["role"] != "system") for side in row.values())
        for row in lines(Path("pairs.jsonl"))
    ]


@pytest.mark.parametrize(
    ("good", "bad", "turn", "expected"),
    [
        ("q A", "q X", None, ["q | A | X"]),
        ("q A r B s C", "q A r X t Y", 2, ["q A r | B | X"]),
        ("q A r B s C", "q A r X", None, ["q A r | B | X"]),
        ("q A r B s C", "q X t Y", None, ["q | A r B s C | X t Y"]),
        ("q A r B s C", "q X t Y u Z", 2, ["q | A r B | X t Y"]),
        ("q A", "q X t Y u Z", 2, ["q | A | X t Y"]),
        ("q A r B", "q A t Y", 2, ["q | A r B | A t Y"]),
        ("q A r B", "q X t Y", 9, ["q | A r B | X t Y"]),
        ("q A", "p X", None, []),
        ("q A", "q A", None, []),
        ("q A r B", "q A r X", 1, []),
        ("q A r B", "q A t B", None, []),
        ("q A r B", "q A", None, []),
    ],
)
def test_where_two_samples_part_decides_the_pair(good, bad, turn, expected):
    assert pairs_of(make(sample(bad, wrong(turn)), sample(good))) == expected


def test_each_mend_of_a_chain_is_paired_with_the_last_and_not_with_a_stranger():
    run = make(
        sample("q Other"),
        sample("q X r Y", wrong(1)),
        sample("q A r Y s Z", wrong(3), wrong(2, "keep_if"), parent="c1", attempt=2),
        sample("q A r B s C", parent="c2", attempt=3),
    )
    assert pairs_of(run) == ["q | A | X", "q A r | B | Y"]
    report = export([run], Path("pairs.jsonl"), format="preference")
    assert (report.conversations, report.left_out) == (1, {"curated: judge": 2, "no_pair": 1})


def test_only_a_verdict_on_quality_makes_a_failure_and_only_an_exported_one_a_partner():
    names = ["answer", "code", "tests", "keep_if:mine", "duplicate", "surplus", "length"]
    run = make(
        sample("q Surplus", wrong(name="surplus")),
        sample("q A"),
        *(sample(f"q {name}", wrong(name=name)) for name in names),
        sample("q Unscored", Mark("judge", True, None, "unscored: error")),
        sample("q Kept", wrong()),
        sample("q Elsewhere", wrong(), row="b"),
        sample("q Fork", wrong(), row="", parent="c1"),
    )
    mark_by_hand(run, "c10", True)
    assert pairs_of(run, include_forks=True) == [f"q | A | {name}" for name in names[:4]]


def test_samples_need_the_same_system_message():
    run = make(sample("q A", specified_task="Bake rye"), sample("q X", wrong(), specified_task="Bake buns"))
    assert (pairs_of(run), pairs_of(run, system="Bake.")) == ([], ["q | A | X"])


def test_no_pair_is_written_twice():
    repaired = [call("user", "q"), call("assistant", "X", fault="flake"), call("assistant", "A")]
    samples = [sample(repaired), sample("q X", wrong()), sample("q Y", wrong()), sample("q Y", wrong())]
    assert pairs_of(make(*samples), make(sample("q A"), samples[2], folder="other")) == ["q | A | X", "q | A | Y"]


def test_reasoning_is_not_compared():
    def thought(reasoning, last):
        return [
            call("user", "q"),
            call("assistant", "A", reasoning=reasoning),
            call("user", "r"),
            call("assistant", last),
        ]

    run = make(sample(thought("Hm", "B")), sample(thought("Oh", "X"), wrong()), sample(thought("Ah", "B"), wrong()))
    assert pairs_of(run, keep_reasoning=True) == ["q A r | B | X"]


def test_in_a_team_the_bad_turn_must_be_the_speakers():
    def team(*texts):
        return [call("editor" if n % 2 else "writer", text) for n, text in enumerate(texts)]

    run = make(
        sample(team("A", "ok", "B"), flow="group"),
        sample(team("A", "ok", "X", "no"), wrong(3), flow="group"),
        sample(team("A", "no", "Y"), wrong(2), flow="group"),
    )
    assert pairs_of(run, speaker="writer") == ["Bake A editor: ok | B | X"]


def test_pairs_of_both_shapes_load_as_one_dataset(tmp_path):
    run = make(sample("q A r B"), sample("q X", wrong()), sample("q X t Y", wrong()))
    export([run], tmp_path / "out", format="preference")
    rows = load(tmp_path / "out", tmp_path)["train"].to_list()
    assert rows == to_dataset([run], format="preference").to_list()
    assert [[m["role"] for m in row["rejected"]] for row in rows] == [["assistant"], ["assistant", "user", "assistant"]]


def test_generated_samples_give_pairs_and_a_best_one(scripted, cli):
    answers = [f"Solution: Store {food} in a cellar.\nNext request." for food in ("milk", "carrots", "onions")]
    endpoint = scripted({"user": [INSTRUCTIONS[0], DONE] * 3, "assistant": answers})
    run = rp.generate(
        "roleplay", ["Plan"], out="run", samples=3, specify=False, **endpoint.options | {"concurrency": 1}
    )
    mark(Path("run"), [[wrong(1)], [score(8)], [score(9)]])

    said = cli("export", "run", "--out", "best.jsonl", "--best-of-samples").stderr
    assert "Left out: 2 (1 curated: judge, 1 not_best)" in said
    assert "onions" in Path("best.jsonl").read_text()
    [row] = run.to_dataset(format="preference", best_of_samples=True)
    assert ("onions" in str(row["chosen"]), "milk" in str(row["rejected"])) == (True, True)


def test_the_best_is_by_judge_then_keep_if_then_completed_then_earliest():
    stopped = {"stop_reason": "flake", "completed": False}
    tasks = {
        "judge": [("q no", score(9, "keep_if")), ("q no", score(7), score(5, "keep_if")), ("q yes", score(8))],
        "keep_if": [("q no",), ("q no", score(-2, "keep_if:a")), ("q yes", score(-1, "keep_if:a"))],
        "earliest": [("q yes", score(8)), ("q no", score(8))],
        "exportable": [("q no", score(10), wrong(name="duplicate")), ("q", score(9)), ("q yes", score(2))],
    }
    run = make(
        *(sample(*each, row=row) for row, samples in tasks.items() for each in samples),
        sample("q no", row="completed", **stopped),
        sample("q yes", row="completed"),
        sample("q fork", row="", parent="c0"),
        sample("q fork", row="", parent="c3"),
    )
    report = export([run], Path("out"), format="alpaca", best_of_samples=True, include_stopped=True, include_forks=True)
    assert [row["output"] for row in lines(Path("out/train.jsonl"))] == ["yes"] * 5 + ["fork"] * 2
    assert report.left_out == {"not_best": 6, "curated: duplicate": 1, "no_answer": 1}
    assert '"best_of_samples": true' in Path("out/README.md").read_text()
    export([run], Path("out"), format="alpaca")
    assert "best_of_samples" not in Path("out/README.md").read_text()
