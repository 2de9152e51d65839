"""Containers, bad rows, and importing again."""

import csv
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from pydantic import BaseModel

import camel_rp as rp
from tests.importing.samples import OPENAI, call, chat, imported, said, transcript, write_lines
from tests.support.runs import generate, lines, spawn, tasks

ROWS = [chat('Say "hi", twice', "hi\nhi", level="easy"), chat("Grüß mich", " Servus", level="hard")]


def write_table(rows, name="rows.csv"):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return name


def in_container(kind):
    if kind == "json":
        Path("rows.json").write_text(json.dumps(ROWS, indent=2))
        return "rows.json"
    if kind == "parquet":
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(ROWS), "rows.parquet")
        return "rows.parquet"
    if kind == "csv":
        return write_table([("messages", "level"), *((json.dumps(row["messages"]), row["level"]) for row in ROWS)])
    if kind == "alpaca csv":
        cells = ([*(message["content"] for message in row["messages"]), row["level"]] for row in ROWS)
        return write_table([("Instruction", "Output", "Level"), *cells])
    if kind == "folder":
        for number, row in enumerate(ROWS):
            write_lines([row], f"logs/{number}.json")
        return "logs"
    return "-" if kind == "stdin" else write_lines(ROWS)


@pytest.mark.parametrize("kind", ["jsonl", "json", "csv", "alpaca csv", "parquet", "folder", "stdin"])
def test_every_container_gives_the_same_conversations(kind, cli):
    result = cli("import", in_container(kind), "--out", "run", typed="\n".join(map(json.dumps, ROWS)))
    assert result.exit_code == 0, result.stderr
    assert list(rp.Run("run").records()) == imported(ROWS, "from-python")
    assert [(r.messages[1].content, r.metadata["level"]) for r in rp.Run("run").records()] == [
        ("hi\nhi", "easy"),
        (" Servus", "hard"),
    ]


@pytest.mark.slow
def test_a_hub_dataset(tmp_path):
    write_lines(ROWS, "set/train.jsonl")
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    environment["PYTHONPATH"] = str(Path(__file__).parents[2])
    subprocess.run([sys.executable, "-m", "camel_rp", "import", "hf:set", "--out", "run"], env=environment, check=True)
    assert list(rp.Run("run").records()) == imported(ROWS, "from-python")


def test_python_may_give_one_row_or_a_frameworks_object():
    class TaskResult(BaseModel):
        messages: list[dict]

    assert imported(chat(), "one") == imported(TaskResult(**chat()), "two") == imported([chat()])


def words_in(records):
    return sorted([message.content for message in record.messages] for record in records)


@pytest.mark.parametrize("column", ["Conversation ID", "conversationId", "dialogue_id", "conversation", "id"])
def test_a_table_with_a_message_in_each_row_is_grouped_by_its_id(column):
    rows = [(name, role, f"{role} in {name}") for role in ("user", "assistant") for name in "ab"]
    records = imported(write_table([(column, "Role", "Content"), *rows]))
    assert [([*r.metadata.values()], [m.content for m in r.messages]) for r in records] == [
        ([name], [f"user in {name}", f"assistant in {name}"]) for name in "ab"
    ]


@pytest.mark.parametrize(
    ("column", "value"),
    [("position", str), ("turn", lambda n: n // 2), ("timestamp", lambda n: f"2026-05-01T10:00:{n:02}Z")],
)
def test_shuffled_messages_are_put_in_the_order_of_their_numbers_or_times(column, value):
    rows = [(name, value(n), ("user", "assistant")[n % 2], f"{name}{n}") for name in "abc" for n in range(24)]
    random.Random(1).shuffle(rows)
    records = imported(write_table([("chat_id", column, "role", "content"), *rows]))
    assert words_in(records) == [[f"{name}{n}" for n in range(24)] for name in "abc"]


def test_messages_without_an_id_of_their_own_go_with_those_above():
    rows = [("a", "user", "1"), ("", "assistant", "2"), ("b", "user", "3"), ("", "assistant", "4")]
    assert words_in(imported(write_table([("chat_id", "role", "content"), *rows]))) == [["1", "2"], ["3", "4"]]


def test_an_id_for_each_message_leaves_one_conversation():
    rows = [(n, ("user", "assistant")[n % 2], n) for n in range(4)]
    assert words_in(imported(write_table([("id", "role", "content"), *rows]))) == [list("0123")]


def test_conversations_under_an_unknown_id_are_not_joined_into_one(cli):
    rows = [(name, role, "Hi") for name in "ab" for role in ("user", "assistant")]
    result = cli("import", write_table([("ticket_id", "role", "content"), *rows]), "--out", "run")
    assert result.exit_code == 2 and "('ticket_id'). Name the column" in result.stderr


def test_a_broken_row_of_a_table_spoils_each_conversation_that_it_may_be_of(cli):
    rows = [(name, role, name) for name in "abc" for role in ("user", "assistant")]
    rows.insert(2, ("b", "user", "one cell", "too many"))
    result = cli("import", write_table([("chat_id", "role", "content"), *rows]), "--out", "run")
    assert "line 4: the row has more cells" in result.stderr
    assert words_in(rp.Run("run").records()) == [["c", "c"]]


def test_every_sheet_of_conversations_is_read():
    book = openpyxl.Workbook()
    for name in "AB":
        sheet = book.create_sheet(name)
        sheet.append(["instruction", "output"])
        sheet.append([name, "Yes"])
    book.save("rows.xlsx")
    assert words_in(imported("rows.xlsx")) == [["A", "Yes"], ["B", "Yes"]]


BAD = {
    '{"messages": [{"role": "user", "content": "cut of': "not valid JSON",
    "7": "a row is an object or a list of messages",
    '{"question": "Hi"}': "its keys ('question') fit no shape",
    '{"messages": "Hi"}': "its messages are not a list of objects",
    '{"instruction": "Hi", "output": "Hello.", "history": [1]}': "its history is not a list of pairs",
    '{"resourceSpans": [{"scopeSpans": [{"spans": [{"endTimeUnixNano": "noon"}]}]}]}': "a value is not of the type",
    json.dumps(chat(answer=" ")): "no assistant says anything",
    json.dumps(chat([{"type": "image_url"}])): "a message has a part that is not text ('image_url')",
    json.dumps({"messages": [said("narrator", "Hi")]}): "a message has an unknown role ('narrator')",
    json.dumps({"messages": [said("tool", "3")]}): "a tool's result answers no call",
    json.dumps(
        {"messages": [said("user", "", tool_calls=[call("a", "Oslo")])]}
    ): "a message that is not an assistant's",
    json.dumps([*chat()["messages"], {"event": "click"}, *chat()["messages"]]): "a message has no role",
    json.dumps(OPENAI).replace('\\"Rome\\"}', ""): "a tool call's arguments are not a JSON object",
}


def test_bad_rows_are_named_by_line_and_counted_and_the_rest_come_in(cli):
    write_lines(line for number, bad in enumerate(BAD) for line in (bad, chat(f"Question {number}")))
    result = cli("import", "rows.jsonl", "--out", "run")
    assert result.exit_code == 0
    for number, problem in enumerate(BAD.values()):
        assert f"rows.jsonl, line {2 * number + 1}: {problem}" in result.stderr
    assert f"Not read:      {len(BAD)}\n" in result.stderr
    assert [record.task for record in rp.Run("run").records()] == [f"Question {number}" for number in range(len(BAD))]


def test_a_broken_row_of_an_indented_array_or_a_table_spoils_no_other(cli):
    array = json.dumps([chat("A"), chat("B"), chat("C")], indent=1).replace('"B"', "B")
    Path("rows.json").write_text(f"// From March\n{array}")
    write_table([("instruction", "output"), ("D", "Yes", "one too many"), ("E", "Yes")])
    result = cli("import", "rows.json", "rows.csv", "--out", "run")
    assert "rows.json, line 15: not valid JSON" in result.stderr
    assert "rows.csv, line 2: the row has more cells" in result.stderr
    assert [record.task for record in rp.Run("run").records()] == ["A", "C", "E"]


def test_many_like_faults_are_one_reason_and_leave_no_folder(cli):
    result = cli("import", write_lines({"messages": [said(f"r{n}", "Hi")]} for n in range(50)), "--out", "run")
    assert (result.exit_code, result.stderr.count("rows.jsonl, line"), Path("run").exists()) == (2, 20, False)
    assert "50: a message has an unknown role." in result.stderr


@pytest.mark.parametrize(
    ("content", "problem"),
    [(None, "there is no such file"), (b"", "no rows to import"), (b'{"a": "\xe9"}', "--encoding cp1252")],
)
def test_a_file_that_cannot_be_read_is_refused(content, problem, cli):
    if content is not None:
        Path("rows.jsonl").write_bytes(content)
    result = cli("import", "rows.jsonl", "--out", "run")
    assert (result.exit_code, problem in result.stderr, Path("run").exists()) == (2, True, False)


def test_a_generated_run_is_neither_a_source_nor_a_destination(sim):
    generate(sim(), tasks(1))
    with pytest.raises(rp.UsageError, match="holds a run of the roleplay flow"):
        imported(ROWS)
    with pytest.raises(rp.UsageError, match="is a run already"):
        imported("run", "other")


def test_importing_again_adds_only_what_is_new(cli):
    write_lines([chat("A"), chat("A"), chat("B")], "logs/rows.jsonl")
    cli("import", "logs", "--out", "logs/run", "--limit", 2)
    assert [record.task for record in rp.Run("logs/run").records()] == ["A", "A"]
    write_lines([chat("B"), chat("A"), chat("A"), chat("A", level="hard")], "logs/rows.jsonl")
    result = cli("import", "logs", "--out", "logs/run")
    assert result.stderr == "Imported:      2 (messages 2)\nAlready there: 2\n"
    assert [transcript(record)[0][1] for record in rp.Run("logs/run").records()] == ["A", "A", "B", "A"]


def test_importing_again_after_a_kill_loses_and_doubles_nothing():
    rows = [chat(f"Question {number}", "word " * 4000) for number in range(150)]
    file, transcripts = write_lines(rows), Path("run/conversations.jsonl")
    with spawn("import", "-", "--out", "run", stdin=subprocess.PIPE) as process:
        # Its input stays open, so it cannot end before the kill.
        process.stdin.buffer.write(Path(file).read_bytes())
        process.stdin.flush()
        while not (transcripts.exists() and transcripts.stat().st_size):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert 0 < len(list(rp.Run("run").records())) < len(rows)
    assert [record.task for record in imported(file)] == [f"Question {number}" for number in range(150)]
    assert len(lines()) == len(rows)
