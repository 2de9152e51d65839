"""Answers that a file marks as bad stay in the run, and are never exported as targets."""

from pathlib import Path

import pytest

import camel_rp as rp
from tests.export.export_runs import lines
from tests.importing.samples import call, chat, imported, said, sharegpt, steps_of, write_lines
from tests.importing.test_import_files import write_table

FIRST = [said("user", "One?"), said("assistant", "Good."), said("user", "Two?")]


def answers():
    rp.Run("run").export("out.jsonl")
    return [[m["content"] for m in row["messages"] if m["role"] == "assistant"] for row in lines(Path("out.jsonl"))]


@pytest.mark.parametrize(
    ("mark", "flaw"),
    [
        ({"weight": 0}, "weight: 0"),
        ({"weight": 0.0}, "weight: 0.0"),
        ({"train": False}, "train: false"),
        ({"loss": False}, "loss: false"),
        ({"step_loss_mask": 0}, "step_loss_mask: 0"),
        ({"masked": True}, "masked: true"),
        ({"label": False}, "label: false"),
        ({"train_detail": [{"train": True}, {"train": False}]}, "train: false"),
        ({"content": [{"type": "text", "text": "Bad.", "train": False}]}, "train: false"),
        ({"finish_reason": "length"}, "finish_reason: length"),
        ({"finishReason": "FinishReason.MAX_TOKENS"}, "finish_reason: max_tokens"),
        ({"stop_reason": "max_tokens"}, "stop_reason: max_tokens"),
        ({"status": "incomplete"}, "status: incomplete"),
        ({"speaker": "assistant", "flaw": "mistake"}, "mistake"),
        ({"content": ""}, "empty"),
        ({"content": None}, "empty"),
        ({"content": " \n"}, "empty"),
        ({"content": "<think>Hm.</think>\n"}, "empty"),
    ],
)
def test_a_mark_on_a_message_becomes_its_flaw(mark, flaw):
    bad = said("assistant", "Bad.") | mark
    [record] = imported([{"messages": [*FIRST, bad, said("user", "Three?"), said("assistant", "Later.")]}])
    assert [message.flaw for message in record.messages] == ["", "", "", flaw, "", ""]
    assert answers() == [["Good."]]


@pytest.mark.parametrize(
    "mark",
    [
        {"weight": 1, "train": True, "masked": False, "label": True},
        {"weight": None, "finish_reason": None, "label": "billing"},
        {"weight": 0.5, "finish_reason": "STOP", "stop_reason": "Maximum number of messages reached"},
        {"finish_reason": "unknown", "status": "completed"},
    ],
)
def test_other_values_are_no_flaw(mark):
    imported([{"messages": [said("user", "One?", weight=0), said("assistant", "Good.", **mark)], **mark}])
    assert answers() == [["Good."]]


@pytest.mark.parametrize(
    ("row", "flaws"),
    [
        ({"messages": [*FIRST, said("assistant", "Bad.")], "label": False}, [False, True]),
        ({"messages": [*FIRST, said("assistant", "Bad.")], "finish_reason": "length"}, [False, True]),
        ({"messages": [*FIRST, said("assistant", "Bad.")], "weight": 0}, [True, True]),
        ({"prompt": FIRST, "completion": [said("assistant", "Bad.")] * 2, "label": 0}, [False, True, True]),
        ({"instruction": "One?", "output": "Bad.", "kto_tag": False}, [True]),
        ({"instruction": "Two?", "output": "Good.", "history": [["One?", ""]]}, [True, False]),
        (sharegpt(("human", "One?"), ("gpt", "Bad."), label=False), [True]),
        ({"prompt": "One?", "chosen": "Good.", "rejected": "Bad.", "label": 0}, [False]),
    ],
)
def test_a_mark_in_a_column_is_on_the_answers_that_it_is_about(row, flaws):
    [record] = imported([row])
    assert [bool(message.flaw) for message in record.messages if message.role == "assistant"] == flaws


def test_labels_in_a_table_are_text_and_the_report_counts_them(cli):
    rows = [(f"Q{n}", f"A{n}", label) for n, label in enumerate(["TRUE", "FALSE", " False", "0", "0,0", "1", ""])]
    result = cli("import", write_table([("Prompt", "Completion", "Label"), *rows]), "--out", "run")
    assert "With a flaw:   4 (2 'label: false'; " in result.stderr
    assert answers() == [["A0"], ["A5"], ["A6"]]


def test_the_same_words_under_another_weight_are_another_conversation():
    masked = {"messages": [said("user", "Hi"), said("assistant", "Hello.", weight=0)]}
    records = imported([write_lines([masked], "a.jsonl"), write_lines([chat()], "b.jsonl")])
    assert [record.kept for record in records] == [False, True]


def test_an_empty_message_before_a_call_is_no_turn():
    thought = said("assistant", "", reasoning="Look it up.")
    calling = said("assistant", "", tool_calls=[call("a", "Oslo")])
    [record] = imported([{"messages": [FIRST[0], thought, calling, said("tool", "3"), FIRST[1]]}])
    assert (len(record.messages), record.flaw, steps_of(record)[1].reply.reasoning) == (4, "", "Look it up.")


def test_an_export_that_was_cut_comes_back_whole():
    imported([{"messages": [*FIRST, said("assistant", "Bad.")], "label": False}])
    [record] = imported(rp.Run("run").to_dataset(), "again")
    assert (len(record.messages), record.flaw) == (2, "")


def test_an_extension_goes_on_from_before_the_flaw(sim):
    imported([{"messages": [*FIRST, said("assistant", "Bad.", weight=0)]}])
    [record] = rp.generate("roleplay", "run", extend=1, out="longer", **sim().options).records()
    assert (record.turns, record.flaw, record.messages[1].content) == (2, "", "Good.")
