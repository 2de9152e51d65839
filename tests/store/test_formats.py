"""Run folders as released versions wrote them. They are never edited or made again."""

import json
import shutil
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.store.reader import RunReader
from tests.support.dialogue import DIALOGUE, by_position, lines_of, said

TASKS = ["Plan meals", "Plan a picnic", "Planifier les repas 🥕"]


def weigh(parcel: str, context: rp.Context) -> str:
    """Weigh a parcel."""
    context["kilos"] = 3
    return f"{parcel} weighs 3 kg"


TEAM = rp.GroupChat(
    [rp.Agent("desk", "You book parcels.", tools=[weigh], handoffs=["courier"]), rp.Agent("courier", "You deliver.")],
    pick="handoff",
    stop=rp.stop.text("DONE"),
)


@pytest.fixture(autouse=True)
def _copy_of_format_1(tmp_path):
    shutil.copytree(Path(__file__).with_name("format-1"), tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("folder", ["roleplay", "team"])
def test_every_stored_field_is_read(folder):
    stored = {line["id"]: line for line in lines_of(f"{folder}/conversations.jsonl")}
    read = {record.id: json.loads(record.model_dump_json()) for record in rp.Run(folder).records()}
    assert stored and read.keys() == stored.keys()
    for conversation, line in stored.items():
        pairs = zip(read[conversation]["messages"], line["messages"], strict=True)
        now = read[conversation] | {"messages": [{name: message[name] for name in then} for message, then in pairs]}
        assert {name: now[name] for name in line} == line


def test_a_paused_run_goes_on_and_buys_nothing_again(scripted):
    endpoint = scripted(by_position)
    run = rp.generate(rp.RolePlay(), TASKS, out="roleplay", price=(1, 2), **endpoint.options)
    assert [request["model"] for request in endpoint.requests] == ["assistant", "user"]
    assert [said(record) for record in run.records() if not record.parent] == [DIALOGUE] * 3


def test_marks_and_forks_still_count():
    report = rp.Run("roleplay").export("out.jsonl")
    assert report.left_out == {"unfinished": 1, "fork": 1, "curated: by_hand": 1}


def test_a_stored_team_replays():
    run = rp.Run("team")
    record = next(run.records())
    assert run.replay(record.id, TEAM).context == {"kilos": 3}


def test_a_run_of_format_2_replays(tmp_path):
    run = rp.Run(shutil.copytree(Path(__file__).with_name("format-2"), tmp_path / "format-2"))
    (record,) = run.records()
    assert said(run.replay(record.id)) == DIALOGUE


def test_a_run_of_format_3_has_its_batch(tmp_path):
    run = rp.Run(shutil.copytree(Path(__file__).with_name("format-3"), tmp_path / "format-3"))
    assert [(batch["id"], batch["calls"]) for batch in run.status().batches] == [("batch_1", 1)]
    assert run.status().unsettled > 0


def test_the_sample_opens():
    records = rp.Run(shutil.copytree(Path(__file__).parents[2] / "data/sample", "sample")).records()
    assert [(record.stop_reason, record.protocol) for record in records] == [("task_done", "brief")] * 12


@pytest.mark.parametrize("folder", ["roleplay", "team"])
def test_a_record_read_from_few_of_its_steps_is_the_same(folder):
    with RunReader(Path(folder)) as reader:
        assert list(reader.records()) == [record for record, _ in reader.traces()]
