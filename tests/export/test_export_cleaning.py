"""`export --redact` and `--map`"""

import json
import re
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.checks.personal import personal_data
from tests.support.dialogue import lines_of, write

PRIVATE = [
    *("ann.lee@corp.co.uk", "jürgen@müller.de", "+44 20 7946 0958", "(415) 555-2671", "06 12 34 56 78"),
    *("090-1234-5678", "１３８１２３４５６７８", "٠٥٠١٢٣٤٥٦٧", "4111 1111 1111 1111", "DE89 3704 0044 0532 0130 00"),
    *("GB29NWBK60161331926819", "31926819", "123-45-6789", "84.12.200.7", "2a02:8109:b6c0:1f::77"),
    *("sk-proj-" + "aB3d" * 10, "AKIA" + "Q7" * 8, "ghp_" + "aB3d" * 9, "postgres://ann:hunter2@db/shop"),
]
HARMLESS = [
    *("3.14159265358", "1,234,567,890", "100000000", "2024-01-02 10:30:00", "01.02.2024", "20240102", "a[::2]"),
    *("127.0.0.1", "10 20 30 40 50", "1914-1918", "test_a_long_name_of_a_function_2", "12 500 000", "#00ff00"),
]


def imported(*rows):
    return rp.import_run(write("rows.jsonl", "\n".join(map(json.dumps, rows))), out="run")


def chat(asked, answer="Noted.", **columns):
    return {"messages": [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}], **columns}


def test_personal_data_gets_a_stand_in_of_its_form_and_all_else_stays():
    run = imported(*(chat(f"是{value}吗", f"See {value}.") for value in PRIVATE), chat(" and ".join(HARMLESS)))
    report = run.export("out.jsonl", redact=True)
    *rows, harmless = ([message["content"] for message in row["messages"]] for row in lines_of("out.jsonl"))
    assert harmless[0] == " and ".join(HARMLESS)
    for value, (asked, answer) in zip(PRIVATE, rows, strict=True):
        stand_in = asked[1:-1]
        assert answer == f"See {stand_in}." and value not in stand_in
        assert [each.kind for each in personal_data(stand_in)] == [each.kind for each in personal_data(value)], value
    assert sum(report.replaced.values()) == len(PRIVATE) and "Names" in str(report)
    run.export("again.jsonl", redact=True)
    assert lines_of("again.jsonl") == lines_of("out.jsonl")


@pytest.mark.parametrize("format", ["hf", "openai", "sharegpt"])
def test_a_call_still_matches_what_the_user_said(format):
    arguments = json.dumps({"note": "To:\nann@corp.com", "phone": "+14155552671", "account": 31926819})
    call = {"id": "c1", "type": "function", "function": {"name": "look_up", "arguments": arguments}}
    messages = [
        {"role": "user", "content": "I am Ann@corp.com, (415) 555-2671, account 31926819. Bob is bob@corp.com"},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": json.dumps({"ann@corp.com": "is\tann@corp.com"})},
        {"role": "assistant", "content": "Found."},
    ]
    (row,) = imported({"messages": messages, "customer": "ann@corp.com"}).to_dataset(format=format, redact=True)
    text = json.dumps(row)
    assert not re.search("corp.com|2671|31926819", text)
    ann, area, line, account, bob = re.search(
        r"I am (\S+), \((\d+)\) (\S+), account (\d+). Bob is (\w+)", text
    ).groups()
    assert not ann.startswith(bob) and text.count(ann) >= 4
    assert f"+1{area}{line.replace('-', '')}" in text and re.search(rf'account\\*": ?{account}', text)


def test_imported_personal_data_is_not_published_unasked(cli, monkeypatch):
    uploads = []
    monkeypatch.setenv("HF_TOKEN", "hf_only_for_the_test")
    monkeypatch.setattr("camel_rp.export.hub.upload", lambda *arguments, public: uploads.append(public) or "url")
    imported(chat("Hello"), chat("Hi", customer="ann@corp.com"))
    push = ("export", "run", "--out", "out", "--format", "hf", "--push", "ann/chats")
    refused = cli(*push, "--public")
    assert (refused.exit_code, uploads, Path("out/README.md").exists()) == (2, [], False)
    assert "--no-redact" in refused.stderr and "ann@corp.com" not in refused.stderr
    for flags in ((), ("--public", "--redact"), ("--public", "--no-redact")):
        assert cli(*push, *flags).exit_code == 0
    assert uploads == [False, True, True]


def test_a_function_changes_or_drops_each_row(cli):
    run = imported(chat("Keep this"), chat("Drop this"))
    code = 'def shape(row):\n    if "Keep" in (asked := row["messages"][0]["content"]):\n'
    write("row_shapes.py", code + '        return {"prompt": asked, "completion": 7, "by": "ann@corp.com"}')
    result = cli("export", "run", "--out", "out.jsonl", "--map", "row_shapes:shape", "--redact")
    (row,) = lines_of("out.jsonl")
    assert (row["prompt"], row["completion"], row["by"][-12:]) == ("Keep this", 7, "@example.com")
    assert "1 map" in result.stderr
    tagged = run.to_dataset(map=lambda row: {"messages": [row["messages"][0], row["messages"][1] | {"loss": True}]})
    assert tagged[0]["messages"][1]["loss"] is True


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (lambda row: row["missing"], "KeyError"),
        (lambda row: True, "Return a dict"),
        (lambda row: {"a": {1, 2}}, "not JSON serializable"),
        (lambda row: {"a": 1 if "One" in row["task"] else 0.5}, "another type"),
        (lambda row: {"a": [1, "b"]}, "several types"),
        (lambda row: None, "every row"),
    ],
)
def test_a_faulty_function_writes_nothing(function, complaint):
    with pytest.raises(rp.UsageError, match=complaint):
        imported(chat("One"), chat("Two")).export("out", map=function)
    assert not list(Path().glob("out/**/*.parquet"))
