"""An export gives the imported words back."""

import json
import random
from copy import deepcopy
from pathlib import Path

import pytest

import camel_rp as rp
from tests.importing.samples import (
    ALPACA,
    CAMEL,
    OPENAI,
    RECORDED,
    SHAREGPT,
    SWARM,
    call,
    chat,
    exported,
    imported,
    said,
    sharegpt,
    transcript,
    write_lines,
)

MIXED = [chat(), ALPACA, CAMEL, SWARM, SHAREGPT, OPENAI]
PIECES = ("", " ", "\n", "\r\n", "\0", "\u2028", "é😀", "[1]", '{"a": 1}', "{{ task }}", "Instruction: ", "Input: None")
PIECES += ("Solution: ", "Next request.", "<CAMEL_TASK_DONE>", "<think>hm</think>", "<|im_end|>", "some words")


@pytest.mark.parametrize(
    ("format", "row"), [("openai", OPENAI), ("sharegpt", SHAREGPT), ("alpaca", ALPACA), ("camel", CAMEL)]
)
def test_the_same_format_gives_the_row_back(format, row):
    imported(write_lines([row]))
    assert exported(format) == [row]


@pytest.mark.parametrize("format", ["messages", "openai"])
def test_an_export_can_be_imported(format):
    [first] = imported([OPENAI])
    [second] = imported(exported(format), "again")
    assert (transcript(second), second.tools) == (transcript(first), first.tools)


def test_reasoning_comes_back_when_asked_for_and_once():
    calling = said("assistant", None, reasoning="Ask.", tool_calls=[call("a", "Oslo")])
    written_in = said("assistant", "<think>Again.</think>Wait.", tool_calls=[call("b", "Oslo")])
    imported([{"messages": [said("user", "Oslo?"), calling, said("tool", "3"), written_in]}])
    assert [each["content"] for each in exported("messages")[0]["messages"][1::2]] == ["", written_in["content"]]
    [row] = exported("messages", keep_reasoning=True)
    assert [(m["reasoning_content"], m["content"]) for m in row["messages"][1::2]] == [
        ("Ask.", ""),
        ("Again.", "Wait."),
    ]
    [row] = exported("sharegpt", keep_reasoning=True)
    assert [turn["value"].partition("{")[0] for turn in row["conversations"][1::2]] == [
        f"<think>\n{trace}\n</think>\n\n" for trace in ("Ask.", "Again.")
    ]


def test_camels_records_lose_their_markers_in_another_format():
    imported([CAMEL])
    [row] = exported("messages")
    assert [message["content"] for message in row["messages"][1:3]] == ["Give tip 0.", "Tip 0."]
    assert "Make rye bread rise higher" in row["messages"][0]["content"]


def test_one_agents_side_of_a_team():
    imported(RECORDED / "openinference.jsonl")
    [row] = exported("openai", speaker="refunds")
    assert [message["role"] for message in row["messages"]] == ["system", "user", "assistant"]
    assert [message["content"] for message in row["messages"][::2]] == ["You refund.", "Refunded."]


def test_a_mixed_import_loads_as_a_dataset(monkeypatch):
    import datasets

    monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
    run = rp.import_run([write_lines(MIXED), RECORDED / "autogen.json", RECORDED / "genai.jsonl"], out="run")
    run.export("set")
    table = datasets.load_dataset("set", split="train", cache_dir="cache")
    assert sorted(table["id"]) == sorted(record.id for record in run.records())
    assert len(table) == len(MIXED) + 2
    [row] = (row for row in table if row["messages"][1].get("name") == "ada")
    assert row["messages"][2]["tool_calls"][1]["function"] == {"name": "weather", "arguments": {"city": "Rome"}}
    assert json.loads(row["tools"]) == OPENAI["tools"]
    again = imported("set/data", "again")
    assert sorted(len(record.messages) for record in again) == sorted(len(r.messages) for r in run.records())


def test_any_words_come_back():
    draw = random.Random(1)

    def words():
        return "".join(draw.choices(PIECES, k=draw.randint(0, 4)))

    def answer():
        return f"{draw.choice(('', ' ', 'Solution: '))}So.{words()}"

    def turns(*sides):
        speakers = [*draw.choices(sides, k=draw.randint(0, 5)), sides[0]]
        return [(side, answer() if side == sides[0] else words()) for side in speakers]

    makers = {
        "openai": lambda: {"messages": [said(*turn) for turn in turns("assistant", "user")]},
        "sharegpt": lambda: sharegpt(*turns("gpt", "human"), system=words()),
        "alpaca": lambda: (
            {name: words() for name in ("instruction", "input", "system")}
            | {"output": answer(), "history": [[words(), answer()] for _ in range(draw.randint(0, 2))]}
        ),
    }
    for format, make in makers.items():
        rows = [make() for _ in range(150)]
        imported(write_lines(rows), format)
        back = exported(format, format)
        assert sorted(back, key=in_order) == sorted(rows, key=in_order)


def in_order(row):
    return json.dumps(row, sort_keys=True)


def places_in(value):
    for key in list(value) if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def test_a_row_with_any_value_in_any_place_is_imported_or_counted(capsys):
    draw = random.Random(2)
    odd = (None, True, -1, 1e300, 10**30, "", "user", "tool", "system", "\ud800", "[", [], [[]], [None], {}, {"a": {}})
    sound = [*MIXED, json.loads((RECORDED / "autogen.json").read_text())]
    traces = [(RECORDED / name).read_text() for name in ("genai.jsonl", "openinference.jsonl")]
    rows = []
    for number in range(500):
        trace = draw.choice(traces).replace('"s1"', f'"s{number}"').replace('"traceId":"', f'"traceId":"{number}')
        rows.append(deepcopy(draw.choice(sound)) if number % 5 else json.loads(trace))
        holder, key = draw.choice(list(places_in(rows[-1])))
        holder[key] = deepcopy(draw.choice(odd))
    count = len(imported(write_lines(rows)))
    unread = capsys.readouterr().err.partition("Not read")[2].strip(": ").split()[0]
    assert count > 300
    assert count + int(unread) >= len(rows)  # A spoilt id cuts a trace in two.
    for format in ("openai", "sharegpt", "alpaca", "camel"):
        assert exported(format)
    for speaker in ("assistant", "triage", "Refunds"):
        assert exported("openai", speaker=speaker)
    assert len(Path("run/conversations.jsonl").read_bytes().splitlines()) == count


def test_odd_and_long_words_come_back_from_a_table():
    answers = ["2026-01-01", "null", "12", "a\x00\u2028\x85\r\n😀", "long " * 1_000_000]
    imported([{"prompt": f"Say {number}", "completion": answer} for number, answer in enumerate(answers)])
    assert [row["messages"][1]["content"] for row in rp.Run("run").to_dataset()] == answers


def test_calls_come_back_from_a_table_beside_rows_without_tools():
    imported([OPENAI, {"prompt": "Hi", "completion": "Hello."}])
    assert list(rp.Run("run").to_dataset(format="openai")["tools"]) == [OPENAI["tools"], None]
