import datetime
import decimal
import io
import json
import os
import subprocess
import sys
import tracemalloc
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from camel_rp.core.errors import UsageError
from camel_rp.core.records import Task
from camel_rp.sources.taskfile import read_rows, read_tasks

TASKS = [Task("Plan a café, then\nopen it", "Chef", "", {"language": "Go"}), Task("写一首诗")]
CSV = 'task,assistant_role,language\n"Plan a café, then\nopen it",Chef,Go\n写一首诗,,\n'
BODY = CSV.partition("\n")[2]
ROWS = [{"task": TASKS[0].text, "assistant_role": "Chef", "language": "Go"}, {"task": "写一首诗"}]
JSONL = "".join(json.dumps(row) + "\n" for row in ROWS)


def separated_by(separator):
    return CSV.replace(",", separator).replace(f"café{separator}", "café,")


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


UNTIDY = {
    "clean.csv": CSV,
    "windows.CSV": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": separated_by(";"),
    "tabs.csv": separated_by("\t"),
    "tabs.tsv": separated_by("\t"),
    "tabs.txt": separated_by("\t"),
    "declared.csv": "\ufeffsep=^\r\n" + separated_by("^"),
    "title.csv": "Tasks, March\n\n" + CSV,
    "title-like-header.csv": "Task,,\n" + CSV,
    "empty-rows.csv": "\n,,\n" + CSV + ",,\n\n  \n",
    "headers.csv": "Task, Assistant Role , Language \n" + BODY,
    "fenced.csv": f"```csv\n{CSV}```\n",
    "no-suffix": CSV,
    "clean.jsonl": JSONL,
    "windows.JSONL": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "lines.json": JSONL,
    "fenced.txt": f"```json\n{JSONL}```",
    "array.json": json.dumps(ROWS),
    "indented.jsonl": json.dumps(ROWS, indent=2),
}


@pytest.mark.parametrize("name", UNTIDY)
def test_an_untidy_file_gives_the_same_tasks(write, name):
    assert list(read_tasks(write(name, UNTIDY[name]))) == TASKS


@pytest.mark.parametrize("name", ["clean.csv", "clean.jsonl", "array.json", "tabs.tsv"])
def test_standard_input(monkeypatch, name):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(UNTIDY[name].encode())))
    assert list(read_tasks("-")) == TASKS
    assert not sys.stdin.closed


def test_parquet_through_a_pipe(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(writing, "wb") as pipe:
        pq.write_table(pa.Table.from_pylist(ROWS), pipe)
    with os.fdopen(reading) as pipe:
        monkeypatch.setattr(sys, "stdin", pipe)
        assert list(read_tasks("-")) == TASKS


@pytest.mark.parametrize(("name", "header"), [("a.txt", ""), ("a.csv", "Task\n")])
def test_a_line_is_a_task_whatever_it_holds(write, name, header):
    lines = ['Plan, then say "go"; stop', "[Urgent] Fix it", "{name} is a\u2028placeholder"]
    tasks = read_tasks(write(name, header + "\n\n".join(lines)))
    assert [task.text for task in tasks] == lines


def test_a_workbook_with_a_cover_sheet_and_a_title(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet()
    for row in [["Our list"], [], [None, "Task", "Due"], [None, 42, datetime.date(2024, 2, 1)]]:
        sheet.append(row)
    book.save(tmp_path / "a.XLSX")
    assert list(read_tasks(tmp_path / "a.XLSX")) == [Task("42", metadata={"due": "2024-02-01"})]


def test_columns_map_their_names_to_ours(write):
    path = write("a.csv", "Title\nQuestion;Who;task\nWhy?;Poet;qa\n")
    tasks = read_tasks(path, columns={"task": "question", "user_role": "WHO"})
    assert list(tasks) == [Task("Why?", "", "Poet", {"source_task": "qa"})]
    with pytest.raises(UsageError, match="no column 'whom'"):
        list(read_tasks(path, columns={"task": "question", "user_role": "whom"}))


def test_rows_need_no_task_column(write):
    assert list(read_rows(write("a.csv", "Exam\n\nQ;A\nOne, two;3\nFour;\n"))) == [
        (4, {"q": "One, two", "a": "3"}),
        (5, {"q": "Four"}),
    ]
    assert list(read_rows(write("b.csv", "q\nAdd one, then two.\n"))) == [(2, {"q": "Add one, then two."})]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_has_to_be_named(write, encoding):
    path = write("a.csv", "task\ncafé\n".encode(encoding))
    assert list(read_tasks(path, encoding=encoding)) == [Task("café")]
    with pytest.raises(UsageError, match=r"not UTF-8.*--encoding"):
        list(read_tasks(path))
    with pytest.raises(UsageError, match="no encoding 'klingon'"):
        list(read_tasks(path, encoding="klingon"))


FAULTS = {
    "empty.txt": (" \n", "empty"),
    "header-only.csv": ("task\n", "empty"),
    "empty.json": ("[]", "empty"),
    "columns.csv": ("id,question\n1,Why?\n", "found 'id', 'question'.*--column task="),
    "columns.txt": ("id,question\n1,Why?\n", "found 'id', 'question'"),
    "key-as-value.csv": ("question,kind\nWhy?,task\nHow?,task\n", "found 'question', 'kind'"),
    "blank.csv": (CSV + ",Poet,\n", "line 5: the task is empty"),
    "wide.csv": (CSV + "a,b,c,d\n", "line 5: .*more cells"),
    "quote.csv": (CSV + '"open,b\nc,d\n', "line 5: a quote"),
    "twice.csv": ("task,Task\na,b\n", "line 2: two columns"),
    "broken.jsonl": (JSONL + '{"task": "a"\n' + JSONL, "line 3: not valid JSON"),
    "number.jsonl": (JSONL + "7\n", "line 3: a row is text or an object"),
    "list.jsonl": ('{"task": ["a"]}', "line 1: task is a list"),
    "cut.json": ('["a",\n"b"', "line 2: .*no closing"),
    "deep.jsonl": ('{"task": "a", "b": ' + "[" * 200 + "]" * 200 + "}", "100 levels"),
    "deeper.jsonl": ("[" * 100_000, "100 levels"),
    "late-byte.txt": (b"fine\n" * 5000 + b"caf\xe9\n", "line 5001: this is not UTF-8"),
    "binary.txt": (b"\x7fELF\0\0", "binary"),
    "old.xls": (b"\xd0\xcf\x11\xe0", "Save it as"),
    "broken.xlsx": (b"PK\x03\x04", "as a workbook"),
    "broken.parquet": (b"PAR1", "as Parquet"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_names_its_place_and_cause(write, name):
    content, message = FAULTS[name]
    with pytest.raises(UsageError, match=f"{name}.*{message}"):
        list(read_tasks(write(name, content)))


@pytest.mark.parametrize(("name", "form"), [("a.txt", "%s"), ("a.csv", "task\n%s"), ("a.json", '["%s"]')])
def test_the_limit_on_a_row(write, name, form):
    assert list(read_tasks(write(name, form % ("a" * 1_000_000)))) == [Task("a" * 1_000_000)]
    with pytest.raises(UsageError, match="16,000,000 characters"):
        list(read_tasks(write(name, form % ("a" * 16_000_001))))


def test_sources_that_hold_no_rows(tmp_path):
    cases = [(tmp_path, "folder"), (tmp_path / "a", "no such file"), ("a" * 5000, "cannot be read")]
    for source, message in [*cases, ({"train": []}, "one split"), ("hf:", "name a dataset")]:
        with pytest.raises(UsageError, match=message):
            list(read_tasks(source))


def test_python_values_become_json():
    row = {"task": "a\ud800", "nan": float("nan"), "big": 2**70, "raw": b"hi", "sum": decimal.Decimal("1.5")}
    row[" Due Date"] = {1: (datetime.date(2024, 2, 1),)}
    metadata = {"big": str(2**70), "raw": "aGk=", "sum": "1.5", "due_date": {"1": ["2024-02-01"]}}
    assert list(read_tasks(iter([row, "b", *TASKS]))) == [
        Task("a\ufffd", "", "", metadata),
        Task("b"),
        *TASKS,
    ]


def test_an_array_on_one_line_is_streamed(write):
    path = write("a.json", json.dumps([{"task": "a" * 5000}] * 5000))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_tasks(path)) == 5000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_shipped_lists_are_found_from_any_folder_and_a_local_file_wins(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sum(bool(task.assistant_role and task.user_role) for task in read_tasks("tasks/starter.jsonl")) == 20
    sizes = {"assistant_roles": 50, "user_roles": 50, "languages": 20, "domains": 50, "topics": 25}
    assert {name: len({task.text for task in read_tasks(f"tasks/{name}.txt")}) for name in sizes} == sizes
    Path("tasks").mkdir()
    Path("tasks/topics.txt").write_text("Mine")
    assert list(read_tasks("tasks/topics.txt")) == [Task("Mine")]


@pytest.mark.slow
def test_datasets_and_their_splits(tmp_path):
    (tmp_path / "set").mkdir()
    for split in ("train", "test"):
        (tmp_path / "set" / f"{split}.jsonl").write_text(json.dumps({"task": f"From {split}"}))
    script = """
import datasets
from camel_rp.sources.taskfile import read_tasks
table = datasets.Dataset.from_list([{"task": "In memory"}])
for source in ["hf:set", "hf:set::test", table, table.to_pandas(), "hf:set::dev"]:
    print(*(task.text for task in read_tasks(source)))
"""
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    environment["PYTHONPATH"] = str(Path(__file__).parents[2])
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True)
    assert done.stdout.decode().splitlines() == ["From train", "From test", "In memory", "In memory"]
    assert b"no split 'dev', only ['train', 'test']" in done.stderr
