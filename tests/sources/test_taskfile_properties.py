import csv
import json

import openpyxl
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from camel_rp.core.errors import UsageError
from camel_rp.sources.taskfile import read_tasks

HEADER = ["Task", " Assistant Role ", "note"]
cells = st.lists(st.sampled_from([*"aé字 ,;|\t\"'\n\\[{", "\r\n", "task"]), max_size=8).map("".join)
tables = st.lists(st.tuples(cells.filter(str.strip), cells, cells), min_size=1, max_size=5)
any_text = st.text(st.characters() | st.just("\ud800"), max_size=5)
values = st.recursive(
    st.none() | st.integers() | st.floats() | any_text | st.binary() | st.datetimes() | st.decimals(),
    lambda inner: st.lists(inner) | st.dictionaries(any_text | st.integers(), inner),
    max_leaves=6,
)
fragments = [*(bytes([byte]) for byte in b'{}[]",:;\t\r\n 1\0\xff'), b"task", b'"task"', b"sep=", b"PAR1"]


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, database=None, deadline=None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tasks")


@seeded(40)
@given(tables, st.sampled_from(",;\t|"))
def test_a_table_reads_the_same_in_every_format(folder, table, separator):
    rows = [dict(zip(HEADER, row, strict=True)) for row in table]
    with (folder / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator, quoting=csv.QUOTE_ALL).writerows([HEADER, *table])
    (folder / "a.json").write_text(json.dumps(rows, indent=1))
    (folder / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    pq.write_table(pa.Table.from_pylist(rows), folder / "a.parquet")
    book = openpyxl.Workbook()
    for row in [HEADER, *table]:
        book.active.append(row)
    book.save(folder / "a.xlsx")

    expected = list(read_tasks(rows))
    assert [task.text for task in expected] == [row[0].replace("\r\n", "\n").strip() for row in table]
    for suffix in ("csv", "json", "jsonl", "parquet", "xlsx"):
        assert list(read_tasks(folder / f"a.{suffix}")) == expected, suffix


@seeded(100)
@given(values)
def test_any_metadata_survives_json(value):
    (task,) = read_tasks([{"task": "a", "value": value}])
    assert orjson.loads(orjson.dumps(task.metadata)) == task.metadata


@seeded(300)
@given(st.lists(st.sampled_from(fragments), max_size=20), st.sampled_from(["csv", "json", "txt"]))
def test_any_bytes_give_tasks_or_a_message(folder, parts, suffix):
    path = folder / f"b.{suffix}"
    path.write_bytes(b"".join(parts))
    try:
        tasks = list(read_tasks(path))
    except UsageError as error:
        assert str(error).startswith(str(path)) and str(error).isprintable()
    else:
        assert tasks and all(task.text.strip() for task in tasks)
