import json
import re
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

import camel_rp as rp
from camel_rp.core.errors import UsageError
from camel_rp.export.exporter import export, to_dataset
from tests.export.export_runs import SETUP, call, contents, conversation, lines, load, make_run, pick, turns

FORMATS = ["hf", "messages", "sharegpt", "alpaca", "preference", "camel"]
SYSTEM = "You are a helpful assistant.\nYour role: Baker\nThe user's role: Cook\nThe task: Bake bread"


@pytest.fixture
def run(tmp_path):
    return make_run(tmp_path / "run", [conversation(f"Task {n % 10}") for n in range(30)])


@pytest.fixture
def rows(tmp_path):
    def exported(*conversations, **options):
        folder = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        export([make_run(folder, conversations)], tmp_path / "rows.jsonl", **options)
        return lines(tmp_path / "rows.jsonl")

    return exported


def said(row, column="messages"):
    return [message["content"] for message in row[column]]


def test_hf_loads_with_plain_messages_and_equals_to_dataset(tmp_path):
    run = make_run(tmp_path / "run", [conversation(metadata={"prompt": "x", "big": 2**63})])
    export([run], tmp_path / "hf")
    (row,) = load(tmp_path / "hf", tmp_path)["train"]
    assert row["messages"] == [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": "Do part 1."},
        {"role": "assistant", "content": "Part 1 is done."},
        {"role": "user", "content": "Do part 2."},
        {"role": "assistant", "content": "Part 2 is done."},
    ]
    assert json.loads(row["metadata"]) == {"prompt": "x", "big": 2**63}
    assert not {"prompt", "completion", "chosen", "rejected"} & row.keys()
    assert to_dataset([run]).map(lambda _: {}).to_list() == [row]


def test_a_second_export_is_not_hidden_by_the_loaders_cache(run, tmp_path):
    for system in ("one", "two"):
        export([run], tmp_path / "hf", system=system)
        assert said(load(tmp_path / "hf", tmp_path)["train"][0])[0] == system
        assert said(to_dataset([run], system=system)[0])[0] == system


def test_markers_go_unless_kept_and_a_real_input_stays(rows):
    steps = [call("user", "Instruction: Sort these.\nInput: 3, 1"), call("assistant", "Solution: 1, 3")]
    assert said(*rows(conversation(steps=steps), system="")) == ["Sort these.\n\n3, 1", "1, 3"]
    as_written = [step.text for step in steps]
    assert said(*rows(conversation(steps=steps), system="", keep_markers=True)) == as_written
    assert said(*rows(conversation(steps=steps, instructions_from=""), system="")) == as_written


def test_system_messages(rows):
    assert said(*rows(conversation("Bake", specified_task="Bake bread")))[0] == SYSTEM
    assert said(*rows(conversation(), system="{{ task }}"))[0] == "{{ task }}"
    assert "Rust" in said(*rows(conversation(flow="code", metadata={"language": "Rust"})))[0]
    for flow in ("natural", "qa"):
        assert said(*rows(conversation(flow=flow)))[0] == "You are a helpful assistant.\nYour role: Baker"


def test_rows_alternate_from_user_to_assistant(rows):
    steps = [call("poet", "One"), call("editor", "Two"), call("user", "More")]
    (row,) = rows(conversation(steps=steps, instructions_from=""), system="")
    assert row["messages"] == [
        {"role": "user", "content": "Bake bread"},
        {"role": "assistant", "content": "One\n\nTwo"},
    ]


def test_only_the_assistants_reasoning_is_kept_and_only_on_request(rows):
    steps = [
        call("user", "Instruction: A", reasoning="private"),
        call("assistant", "Solution: B", reasoning="field"),
        call("user", "Instruction: C"),
        call("assistant", "Solution: D", raw="<think>tags</think>Solution: D"),
    ]
    assert said(*rows(conversation(steps=steps), system="")) == ["A", "B", "C", "D"]
    [row] = rows(conversation(steps=steps), system="", keep_reasoning=True)
    assert said(row) == ["A", "B", "C", "D"]
    for field in ("reasoning_content", "thinking"):
        assert [message.get(field) for message in row["messages"]] == [None, "field", None, "tags"]


def test_sharegpt_and_alpaca_have_llama_factorys_shapes(rows, tmp_path):
    steps = [*turns(1), call("user", "Instruction: Sort.\nInput: 3, 1"), call("assistant", "Solution: 1, 3")]
    (row,) = rows(conversation(steps=steps), format="sharegpt")
    assert [turn["from"] for turn in row["conversations"]] == ["human", "gpt"] * 2
    assert row["system"] == SYSTEM
    assert json.loads((tmp_path / "dataset_info.json").read_text())["rows"] == {
        "file_name": "rows.jsonl",
        "formatting": "sharegpt",
        "columns": {"messages": "conversations", "system": "system"},
    }
    (row,) = rows(conversation(steps=steps), format="alpaca", system="")
    history = [["Do part 1.", "Part 1 is done."]]
    assert row == {
        "instruction": "Sort.",
        "input": "3, 1",
        "output": "1, 3",
        "system": "",
        "history": history,
    }
    assert {*json.loads((tmp_path / "dataset_info.json").read_text())["rows"]["columns"].values()} == {*row}


def test_camel_is_the_legacy_record(rows):
    (row,) = rows(conversation(steps=turns(1)), format="camel")
    assert row.pop("message_1") == {
        "role_type": "USER",
        "role_name": "Cook",
        "role": "user",
        "content": "Do part 1.",
    }
    assert row.pop("message_2")["role_type"] == "ASSISTANT"
    assert row == {
        "id": "c0",
        "role_1": "Baker_RoleType.ASSISTANT",
        "role_2": "Cook_RoleType.USER",
        "original_task": "Bake bread",
        "specified_task": "Bake bread",
        "termination_reason": "<CAMEL_TASK_DONE>",
        "num_messages": 2,
    }


def test_pairs_come_from_picks_and_repairs_of_the_assistant(rows):
    steps = [
        call("user", "Instruction: Bad", fault="repeat"),
        call("user", "Instruction: A"),
        call("assistant", "", fault="empty_reply"),
        call("assistant", "Solution: I will do it.", fault="flake"),
        call("assistant", "Solution: B"),
        call("user", "Instruction: C"),
        call("assistant", "Solution: Worse", kept=False),
        call("assistant", "Solution: D"),
        pick(8, [7]),
        call("user", "Instruction: E"),
        call("assistant", "Solution: F"),
        call("assistant", "Solution: As good", kept=False),
        pick(11, [12], by="fallback"),
    ]
    pairs = rows(conversation(steps=steps), format="preference", system="")
    assert [[said(pair, column) for column in pair] for pair in pairs] == [
        [["A"], ["B"], ["I will do it."]],
        [["A", "B", "C"], ["D"], ["Worse"]],
    ]


def test_a_rejected_refusal_makes_no_pair(rows):
    steps = [
        call("user", "Instruction: A"),
        call("assistant", "Solution: I will do it.", fault="flake"),
        call("assistant", "Solution: I can't answer that.", fault="refusal"),
        call("assistant", "Solution: B"),
    ]
    pairs = rows(conversation(steps=steps), format="preference", system="")
    assert [said(pair, "rejected") for pair in pairs] == [["I will do it."]]


def test_what_is_left_out_is_counted_by_reason(tmp_path):
    reasons = ["task_done", "task_done", "max_turns", "role_flip", "error"]
    others = [conversation(parent="c0"), conversation(steps=[])]
    run = make_run(tmp_path / "run", [*(conversation(stop_reason=r) for r in reasons), *others], waiting=2)
    with closing(sqlite3.connect(run / "run.sqlite")) as db, db:
        db.execute("INSERT INTO marks VALUES (2, 'duplicate', 1, NULL, '')")
    always = {"unfinished": 2, "curated: duplicate": 1, "error": 1, "no_answer": 1}
    report = export([run, run], tmp_path / "a.jsonl")
    assert (report.rows, report.left_out) == ({"train": 2}, always | {"role_flip": 1, "fork": 1})
    report = export([run], tmp_path / "a.jsonl", include_stopped=True, include_forks=True)
    assert (report.rows, report.left_out) == ({"train": 4}, always)


def test_a_split_keeps_each_task_on_one_side_across_runs(run, tmp_path):
    other = make_run(tmp_path / "other", [conversation(f"task  {n}") for n in range(10)])
    export([run, other], tmp_path / "hf", test_size=0.2)
    splits = load(tmp_path / "hf", tmp_path)
    train, test = ({task[-1] for task in split["task"]} for split in splits.values())
    assert (len(train), len(test), len(splits["test"]), train & test) == (8, 2, 8, set())
    assert to_dataset([run, other], test_size=2)["test"].to_list() == splits["test"].to_list()
    assert {task[-1] for task in to_dataset([run], test_size=2, seed=1)["test"]["task"]} != test


@pytest.mark.parametrize(("out", "first"), [("out", "hf"), ("out", "sharegpt"), ("out/chat.jsonl", "messages")])
def test_no_rows_of_an_earlier_export_stay_beside_a_later_one(run, tmp_path, out, first):
    export([run], tmp_path / out, format=first, test_size=1)
    report = export([run], tmp_path / out, format="messages")
    assert {path for path in (tmp_path / "out").rglob("[!.]*") if path.is_file()} == set(report.files)


def test_an_export_is_repeatable_and_removes_only_its_own_old_files(run, tmp_path):
    export([run], tmp_path / "a", format="sharegpt", test_size=0.5)
    (tmp_path / "a" / "notes.txt").write_text("mine")
    export([run], tmp_path / "a")
    export([run], tmp_path / "b")
    assert contents(tmp_path / "a") == contents(tmp_path / "b") | {"notes.txt": b"mine"}


@pytest.mark.parametrize(("out", "name"), [("out", "README.md"), ("out/chat.jsonl", "chat.jsonl")])
@pytest.mark.parametrize("exported_before", [False, True])
def test_a_users_file_is_never_overwritten(run, tmp_path, out, name, exported_before):
    (tmp_path / "out").mkdir()
    if exported_before:
        export([run], tmp_path / out)
    (tmp_path / "out" / name).write_text("mine")
    before = contents(tmp_path / "out")
    with pytest.raises(UsageError, match="another --out"):
        export([run], tmp_path / out, system="new")
    assert contents(tmp_path / "out") == before


def test_dataset_info_gathers_our_entries_and_spares_a_users(run, tmp_path):
    info = tmp_path / "dataset_info.json"
    export([run], tmp_path / "a.jsonl", format="alpaca")
    export([run], tmp_path / "b.jsonl", format="sharegpt", test_size=1)
    assert list(json.loads(info.read_text())) == ["a", "b", "b_test"]
    info.write_text("{}")
    assert '"file_name": "c.jsonl"' in str(export([run], tmp_path / "c.jsonl", format="alpaca"))
    assert info.read_text() == "{}"


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("out", {"format": "xml"}, "format"),
        ("out", {"colour": 1}, "colour"),
        ("out", {"test_size": 1.5}, "whole number"),
        ("out", {"test_size": float("nan")}, "whole number"),
        ("out", {"test_size": 10}, "no task to train on"),
        ("out", {"license": "a\nb: c"}, "identifier"),
        ("out", {"public": True}, "--push"),
        ("out", {"push": "a/b/c"}, "OWNER/NAME"),
        ("out", {"system": "\udcff"}, "UTF-8"),
        ("deep/out", {"format": "preference"}, "30 no_pair.*critic"),
        ("out.jsonl", {"format": "hf"}, "folder"),
        ("out.jsonl", {"license": "mit"}, "folder"),
        ("out.parquet", {}, "folder"),
        ("run/run.sqlite", {}, "folder"),
        ("run/run.sqlite/out", {}, "Not a directory"),
        ("run/conversations.jsonl", {}, "not written by an export"),
    ],
)
def test_bad_usage_names_the_remedy_and_leaves_nothing(run, tmp_path, out, options, message):
    with pytest.raises(UsageError, match=message):
        export([run], tmp_path / out, **options)
    assert list(tmp_path.iterdir()) == [run]


def test_the_card_says_how_the_data_was_made_and_nothing_private(tmp_path):
    models = {
        "user": {"model": "local:/home/ann/My Models/smol", "extra_body": {"auth": "hunter2"}},
        "assistant": {"model": "Qwen/Qwen2.5-7B-Instruct", "temperature": 0.7},
        "critic": {"model": "C:\\Users\\ann\\judge.gguf"},
    }
    prompts = {"user": f"Never flip </think> ``` and/or http://127.0.0.1:9/v1 /home/ann/x.txt sk-{'a' * 30}"}
    setup = replace(SETUP, models=models, prompts=prompts)
    run = make_run(tmp_path / "run", [conversation(), conversation(stop_reason="error")], setup)
    with closing(sqlite3.connect(run / "run.sqlite")) as db, db:
        db.execute("INSERT INTO meta VALUES ('curation', ?)", ['{"decontaminate": ["ann/gsm8k.jsonl"]}'])
    export([run], tmp_path / "hf", license="CC-BY-4.0")
    card = (tmp_path / "hf" / "README.md").read_text()
    shown = ["license: cc-by-4.0", "synthetic", "local:smol", "Qwen/Qwen2.5-7B-Instruct", "0.7", "$2.0000"]
    shown += ["max_turns", '"error": 1', "gsm8k.jsonl", "````jinja", "Never flip </think> ``` and/or"]
    assert [text for text in shown if text not in card] == []
    assert [text for text in ("ann", "hunter2", "127.0", "sk-a", str(tmp_path)) if text in card] == []


@pytest.fixture(scope="module")
def late_run(tmp_path_factory):
    """Over 10 MB in every format, and all that is unusual comes last."""

    def repaired(padding=""):
        asked, solved = turns(1, padding)
        return [asked, call("assistant", "Solution: Soon.", fault="flake"), solved]

    plain = [conversation(f"Task {n}", repaired(" 0123456789" * 10_000)) for n in range(110)]
    steps = [*repaired(" 漢\u2028😀"), *turns(3)]
    late = [conversation("Late", steps, metadata={"score": 0.5}), conversation(stop_reason="error", steps=[])]
    return make_run(tmp_path_factory.mktemp("late") / "run", plain + late)


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
def test_every_format_loads_when_the_unusual_rows_come_last(late_run, tmp_path, format):
    export([late_run], tmp_path / "out", format=format, test_size=0.5)
    assert sum(map(len, load(tmp_path / "out", tmp_path).values())) == 111
    if format != "hf":
        file = tmp_path / "one.jsonl"
        export([late_run], file, format=format)
        assert file.stat().st_size > 10 << 20
        assert len(load("json", tmp_path, data_files=str(file))["train"]) == len(lines(file)) == 111


def test_the_command_reports_on_stderr(run, cli, tmp_path):
    result = cli("export", run, "--out", "a.jsonl", "--no-system")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "30 train" in result.stderr
    assert said(lines(tmp_path / "a.jsonl")[0])[0] == "Do part 1."
    assert cli("export", "missing", "--out", "b.jsonl").exit_code == 2


def test_a_generated_run_becomes_a_dataset(sim, tmp_path):
    endpoint = sim("--turns", 3)
    run = rp.generate(rp.RolePlay(), ["Bake bread", "Brew tea"], out="run", **endpoint.options)
    run.export("hf")
    rows = load(tmp_path / "hf", tmp_path)["train"].to_list()
    assert rows == run.to_dataset().to_list()
    roles = ["system", *["user", "assistant"] * 3]
    assert [[message["role"] for message in row["messages"]] for row in rows] == [roles, roles]
    assert not re.search("Instruction:|Input: None|Solution:|Next request|TASK_DONE", json.dumps(rows))
    card = (tmp_path / "hf" / "README.md").read_text()
    assert "sim-assistant" in card
    assert not re.search(r"127\.0|\[address\]", card)


def test_a_generated_run_gives_pairs_without_the_repair_note(scripted):
    script = {
        "user": ["Instruction: Name a flour.\nInput: None", "<TASK_DONE>"],
        "assistant": ["Instruction: You name one.\nInput: None", "Solution: Rye.", "Solution: Spelt."],
        "other": ["Choice: 1"],
    }
    flow = rp.RolePlay(specify=False, critic="model", candidates=2, take_stock=False)
    run = rp.generate(flow, ["Bake bread"], out="run", **scripted(script).options)
    pairs = run.to_dataset(format="preference", system="").to_list()
    assert {text for pair in pairs for text in said(pair, "prompt")} == {"Name a flour."}
    assert {*said(pairs[-1], "chosen"), *said(pairs[-1], "rejected")} == {"Rye.", "Spelt."}
