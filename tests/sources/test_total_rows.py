"""The "Total" row under a spreadsheet's tasks."""

import csv
import datetime
from pathlib import Path

import openpyxl
import pytest

from camel_rp.core.errors import UsageError
from camel_rp.sources.taskfile import read_tasks
from camel_rp.text.terminal import say
from tests.support.runs import dialogue, lines

TABLE = [["id", "task", "hours", "topic"], [1, "Write a poem", 2, "art"], [2, "Plan a trip", 3.5, "travel"]]
TASKS = ["Write a poem", "Plan a trip"]


def saved(rows, suffix="csv"):
    path = Path(f"tasks.{suffix}")
    if suffix == "xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file, delimiter="\t" if suffix == "tsv" else ",").writerows(rows)
    return path


def texts(path, **options):
    return [task.text for task in read_tasks(path, say=say, **options)]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx"])
@pytest.mark.parametrize(
    "total",
    [
        [None, "Total", 5.5],
        ["Totals:", None, "=SUM(C2:C3)"],
        ["GRAND TOTAL", 2, "5,5 h", "-"],
        [None, None, "$1,234.50", "Sum"],
        [None, "Total: 2 tasks"],
        ["Total hours", None, 5.5, "checked by Ann"],
        [None, "Gesamtergebnis", "1.234,5 €"],
        [None, "Total général", "#REF!"],
        ["Итого", "=COUNTA(B2:B3)", datetime.timedelta(hours=5)],
        [None, "合计：", "100%"],
        [None, None, None, "Total", 5.5],
    ],
    ids=str,
)
def test_a_closing_total_is_named_and_left_out(capsys, suffix, total):
    assert texts(saved([*TABLE, [], total, [None, None]], suffix)) == TASKS
    assert " 5: left out '" in capsys.readouterr().err


@pytest.mark.parametrize(
    "row",
    [
        [3, "Total the invoices by month", 1],
        [3, "Total recall"],
        [3, "Sum 3 and 4"],
        [3, "Sum: 1, 2, 3"],
        [3, "Sum", 1, "maths"],
        [3, "12+30", 1, "sum"],
        ["Total", "Explain the word"],
    ],
    ids=str,
)
def test_a_task_that_resembles_a_total_stays(capsys, row):
    assert texts(saved([*TABLE, row])) == [*TASKS, row[1]]
    assert not capsys.readouterr().err


def test_only_rows_that_close_a_table_are_totals(capsys):
    rows = [["task"], ["Sum"], ["Total"], ["Product"], ["Subtotal"], ["Total"], ["task"], ["Mean"], ["Total", 4]]
    assert texts(saved(rows)) == ["Sum", "Total", "Product", "Mean"]
    assert capsys.readouterr().err.count("left out") == 3


def test_a_total_under_a_renamed_column():
    rows = [["who", "question"], ["Ann", "Why?"], ["Total asked", None]]
    assert texts(saved(rows), columns={"task": "question"}) == ["Why?"]


def test_a_last_row_that_lacks_its_task_is_still_refused():
    with pytest.raises(UsageError, match="line 4: the task is empty"):
        texts(saved([*TABLE, [3, None, 1, "art"]]))


def test_no_call_is_paid_for_a_total(scripted, cli):
    endpoint = scripted(dialogue())
    result = cli("generate", saved([*TABLE, [None, "Total", 5.5]], "xlsx"), "--out", "run", *endpoint.flags)
    assert (result.exit_code, result.stderr.count("tasks.xlsx, row 4: left out 'Total'")) == (0, 1)
    assert sorted(line["task"] for line in lines()) == sorted(TASKS)
