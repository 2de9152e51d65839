import json
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.export.exporter import export
from tests.export.export_runs import conversation, lines, load, make_run, turns
from tests.support.dialogue import DONE, INSTRUCTIONS, SOLUTIONS, script
from tests.support.teams import calling, options, orders, parcel_reply, parcels, templated


def price(item: str) -> float:
    """Look a price up."""
    return 1.5


def stock(shop: int) -> str:
    return "plenty"


@pytest.fixture
def parcel_run(scripted):
    return rp.generate(parcels, orders(2), out="parcels", **options(scripted(parcel_reply)))


@pytest.fixture
def role_play(scripted):
    def run(*replies):
        endpoint = scripted(script(user=[INSTRUCTIONS[0], DONE], assistant=replies))
        return rp.generate(rp.RolePlay(tools=[price, stock]), ["Shop"], out="run", **endpoint.options)

    return run


BOTH = calling(("price", {"item": "kale"}), ("stock", {"shop": 7}))


def rows(run, **chosen):
    run.export("rows.jsonl", **chosen)
    return lines(Path("rows.jsonl"))


def test_a_speakers_row_is_what_it_saw_and_ends_with_its_handoff(parcel_run):
    row = next(row for row in rows(parcel_run, speaker="order desk") if "parcel 1" in str(row))
    book = {"id": "call00001", "type": "function", "function": {"name": "book", "arguments": {"weight": 2.5}}}
    transfer = {"id": "call00002", "type": "function", "function": {"name": "transfer_to_courier", "arguments": {}}}
    heard = "customer app: One parcel of 2.5 kg.\n\n[customer app hands the conversation over to order desk.]"
    assert row["messages"] == [
        {"role": "system", "content": "desk"},
        {"role": "user", "content": f"Send parcel 1\n\n{heard}"},
        {"role": "assistant", "content": "", "tool_calls": [book]},
        {"role": "tool", "content": '{"parcel":"P1","weight":2.5}', "name": "book", "tool_call_id": "call00001"},
        {"role": "assistant", "content": "It is booked.", "tool_calls": [transfer]},
    ]
    assert [tool["function"]["name"] for tool in json.loads(row["tools"])] == ["book", "transfer_to_courier"]


@pytest.mark.parametrize(("flags", "message"), [([], "Add --speaker"), (["--speaker", "desk"], "named 'desk'")])
def test_a_missing_or_unknown_speaker_gets_the_names(parcel_run, cli, flags, message):
    result = cli("export", "parcels", "--out", "out", *flags)
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert message in result.stderr and "courier, customer app, depot, order desk" in result.stderr


def test_curation_keeps_what_a_stop_condition_ended(parcel_run):
    assert parcel_run.curate(keep_duplicates=True).kept == 2


def test_an_own_flow_has_speakers_too(scripted):
    async def flow(chat, task):
        for name in "abab":
            await chat.turn(rp.Agent(name, f"Be {name}."))
        return "agreed"

    run = rp.generate(flow, ["Talk"], out="run", **options(scripted({"m": list("1234")})))
    assert [message["content"] for message in rows(run, speaker="a")[0]["messages"]] == [
        "Be a.",
        "Talk",
        "1",
        "2",
        "3",
    ]
    assert rows(run, speaker="b", format="alpaca")[0]["history"] == [["Talk\n\n1", "2"]]


def test_sharegpt_has_one_turn_for_calls_made_at_once(role_play):
    (row,) = rows(role_play(BOTH, SOLUTIONS[0]), format="sharegpt")
    said = row["conversations"]
    assert [turn["from"] for turn in said] == ["human", "function_call", "observation", "gpt"]
    assert json.loads(said[1]["value"])[1] == {"name": "stock", "arguments": {"shop": 7}}
    assert json.loads(said[2]["value"]) == ["1.5", "plenty"]
    assert set(json.loads(row["tools"])[0]) == {"name", "description", "parameters"}
    assert json.loads(Path("dataset_info.json").read_text())["rows"]["columns"]["tools"] == "tools"


def test_a_call_that_the_model_had_to_correct_is_left_out(role_play):
    run = role_play(calling(("price", "{oops")), calling(("price", {"item": "kale"})), SOLUTIONS[0])
    text = templated(rows(run)[0])
    assert (text.count("<tool_call>"), "Error" in text, "Solution:" in text) == (1, False, False)


def test_a_preference_prompt_keeps_its_calls(role_play):
    cut = {"message": {"content": "Solution: Carrots and"}, "finish_reason": "length"}
    (row,) = rows(role_play(BOTH, cut, SOLUTIONS[0]), format="preference")
    assert templated({"messages": row["prompt"] + row["chosen"], "tools": row["tools"]}).count("<|tool|>") == 2


@pytest.mark.parametrize("kind", ["alpaca", "camel"])
def test_formats_without_calls_say_so(role_play, kind):
    with pytest.raises(rp.UsageError, match="no place for tool calls"):
        rows(role_play(BOTH, SOLUTIONS[0]), format=kind)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "out"), [("hf", "hf"), ("messages", "chat"), ("messages", "one/train.jsonl")])
def test_tools_in_late_rows_only_still_load(role_play, tmp_path, kind, out):
    plain = make_run(tmp_path / "plain", [conversation(f"Task {n}", turns(1, "x" * 2**17)) for n in range(90)])
    export([plain, role_play(BOTH, SOLUTIONS[0]).folder], tmp_path / out, format=kind)
    loaded = list(load(tmp_path / out.partition("/")[0], tmp_path)["train"])
    (with_tools,) = [templated(row) for row in loaded if row["tools"]]
    assert '<tool_call>price {"item": "kale"}</tool_call><tool_call>stock {"shop": 7}</tool_call>' in with_tools
    assert [templated(row).count("<|") for row in loaded if not row["tools"]] == [3] * 90


def test_to_dataset_gives_the_same_rows(parcel_run):
    assert list(parcel_run.to_dataset(speaker="depot")["messages"]) == [
        row["messages"] for row in rows(parcel_run, speaker="depot")
    ]


def test_a_call_that_was_never_mended_is_no_target(role_play):
    run = role_play(calling(("price", {"thing": "kale"})), SOLUTIONS[0])
    [record] = run.records()
    assert (record.flaw, record.kept, lines(Path("run/conversations.jsonl"))[0]["messages"][1]["flaw"]) == (
        "bad_call",
        False,
        "bad_call",
    )
    with pytest.raises(rp.UsageError, match="1 flawed"):
        rows(run)
