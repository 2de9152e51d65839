"""Tools that are given as schemas: reading them, playing them, and keeping bad calls out."""

import json
import socket
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import camel_rp as rp
from camel_rp.core.tool_use.calls_in_text import calls_in
from tests.support.api import CANCEL, EXPECTED, TOOLS, api_file, calls_of, script, tool
from tests.support.dialogue import DONE, lines_of, said, text_of, write
from tests.support.teams import calling, check_strictly, results

CALL = json.dumps(EXPECTED[0])


def talk(endpoint, task="Cancel an order", **options):
    return rp.run("natural", task, **{"out": "run", "tools": api_file(), "specify": False} | endpoint.options | options)


def offered(endpoint):
    return [each["function"]["name"] for each in endpoint.sent_to("assistant")[0].get("tools", ())]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps([{"type": "function", "function": each} for each in TOOLS], indent=2),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, TOOLS)),
        json.dumps({"result": {"tools": TOOLS}}).replace('"parameters"', '"inputSchema"'),
        json.dumps({"model": "m", "tools": TOOLS}).replace('"parameters"', '"input_schema"'),
    ],
)
def test_each_shape_of_file_gives_the_same_tools(scripted, cli, text):
    endpoint = scripted(script())
    write("waving.py", "def wave():\n    'Wave.'\n")
    flags = "--tools", write("My, API.JSON", text), "--tools", "waving:wave"
    assert cli("run", "Cancel", "--flow", "natural", "--no-specify", *flags, *endpoint.flags).exit_code == 0
    sent = [each["function"] for each in endpoint.sent_to("assistant")[0]["tools"]]
    assert sent[:3] == [{name: each[name] for name in sent[0]} for each in TOOLS] and sent[3]["name"] == "wave"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "has no tool"),
        ('[\n{"name": "a",}]', "line 2: this is not valid JSON"),
        ('{"openapi": "3", "paths": {}}', "OpenAPI"),
        (json.dumps([tool(" ")]), "it has no name"),
        (json.dumps([tool("a"), tool("b", size="big")]), r"tool 2 \(b\): parameters.properties.size.type is not valid"),
        (json.dumps([tool("a"), tool("a")]), "an earlier tool has its name"),
        ('{"name": "a", "parameters": {"city": {"type": "string"}}}', "schema of an object"),
        ('{"name": "a", "parameters": {"properties": {"b": {"$ref": "#/$defs/c"}}}}', "refers to #/"),
        ("[" * 100_000, "nested too deeply"),
    ],
    ids=range(9),
)
def test_a_bad_schema_is_named_before_any_call(scripted, text, message):
    endpoint = scripted(script())
    with pytest.raises(rp.UsageError, match=message):
        talk(endpoint, tools=write("bad.json", text))
    assert not endpoint.requests


def test_a_pattern_that_python_cannot_read_is_checked_too(scripted):
    tools = [{"name": "greet", "parameters": {"properties": {"name": {"type": "string", "pattern": r"^\p{L}+$"}}}}]
    record = talk(
        scripted(script(*(calling(("greet", {"name": name})) for name in ("R2D2", "Zoë")), "Greeted.")), tools=tools
    )
    assert calls_of(record) == [("greet", {"name": "Zoë"})]


def test_a_remote_reference_is_refused_and_not_fetched(scripted):
    with socket.create_server(("127.0.0.1", 0)) as server:
        remote = {"properties": {"default": {"$ref": f"http://127.0.0.1:{server.getsockname()[1]}/a.json"}}}
        with pytest.raises(rp.UsageError, match="Nothing is fetched"):
            talk(scripted(script()), tools=[{"name": "a", "parameters": remote}])
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    ("cell", "names"),
    [
        (TOOLS[2:], ["find_shop"]),
        (json.dumps(TOOLS[2:]), ["find_shop"]),
        ([], []),
        ("saw, file", [t["name"] for t in TOOLS]),
    ],
)
def test_a_column_gives_a_task_its_own_tools(scripted, cell, names):
    endpoint = scripted(script("There you are."))
    talk(endpoint, {"task": "Shop", "tools": cell})
    assert offered(endpoint) == names


def test_a_bad_schema_in_a_late_row_is_named_before_any_call(scripted):
    endpoint = scripted(script())
    with pytest.raises(rp.UsageError, match=r"'Late': its tools column, tool 1 \(a\)"):
        rp.generate("natural", ["Early", {"task": "Late", "tools": [tool("a", b="c")]}], out="run", **endpoint.options)
    assert not endpoint.requests


def test_the_environment_knows_what_the_assistant_does_not_and_the_user_hears_only_words(scripted):
    replies = calling(CANCEL, content="Working."), calling(("get_order", {"order_id": 7})), "It is cancelled."
    played = "No JSON.", '{"status": 3}', 'Here:\n```json\n{"status": "GONE"}\n```', 'The result: [{"a": 1}, 2]'
    endpoint = scripted(script(*replies, environment=played))
    record = talk(endpoint, {"task": "Cancel", "facts": "It is PAID.", "expected": EXPECTED})
    assert results(record) == ['{"status":"GONE"}', '[{"a":1},2]']
    *_, third, last = map(text_of, endpoint.sent_to("other"))
    assert "3 is not of type 'string'" in third
    assert all(part in last for part in ("PAID", 'cancel_order({"order_id": 7})', "GONE", "It can get_order."))
    users, assistants = (json.dumps(endpoint.sent_to(model)) for model in ("user", "assistant"))
    assert "PAID" in users and "PAID" not in assistants
    assert not any(part in users for part in ("GONE", "cancel_order"))
    assert record.models["environment"] == "other"


@pytest.mark.parametrize(
    ("beside_the_call", "result"),
    [({"paid": True}, '{"paid":true}'), ({"result": [1]}, "[1]"), ({}, '{"name":"Ann"}')],
)
def test_a_result_does_not_repeat_its_call(scripted, beside_the_call, result):
    played = json.dumps({"name": "get_order", "arguments": {"order_id": 7}} | beside_the_call), '{"name": "Ann"}'
    endpoint = scripted(script(calling(("get_order", {"order_id": 7})), "I have found it.", environment=played))
    assert results(talk(endpoint)) == [result]


def test_a_simulated_run_replays_and_forks_without_its_file(scripted):
    endpoint = scripted(script())
    record = talk(endpoint)
    Path("api.json").unlink()
    assert rp.Run("run").replay(record.id) == record
    fork = rp.Run("run").fork(record.id, at=3, base_url=endpoint.url)
    assert (said(fork), len(endpoint.sent_to("other"))) == (said(record), 1)


def test_a_share_of_calls_fails_under_the_seed_and_costs_no_call(scripted):
    def answer(request):
        if request["model"] != "assistant":
            return (
                '{"status": "ok"}'
                if request["model"] == "other"
                else DONE
                if len(request["messages"]) > 2
                else "Cancel it."
            )
        return "Done with that." if request["messages"][-1]["role"] == "tool" else calling(*[CANCEL] * 20)

    endpoint = scripted(answer)
    first, again, other = (
        results(talk(endpoint, tool_errors=0.4, seed=seed, out=out)) for seed, out in ((1, "a"), (1, "b"), (2, "c"))
    )
    assert first == again != other
    failed = [json.loads(result)["error"]["status"] for result in first + again + other if "error" in result]
    assert 12 <= len(failed) <= 36 and min(failed) >= 429 and len(endpoint.sent_to("other")) == 60 - len(failed)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"<tool_call>\n{CALL}\n</tool_call>", ""),
        (f"One moment. <tool_call>{CALL}", "One moment."),
        (f"<think>Hm.</think><tool_call>{CALL}</tool_call>\nIt is all done!", ""),
        (CALL, ""),
        (f"I would be happy to help: <tool_call>{CALL}</tool_call>", "I would be happy to help:"),
        (f"```xml\n<tool_call>\n{CALL}\n</tool_call>\n```", ""),
        (f"I can help with that.\n{CALL}", "I can help with that."),
        (f"{CALL}\nYour order is gone.", ""),
        (f"Let me cancel that.\n\n```json\n{CALL}\n```", "Let me cancel that."),
        (f"```\n[{CALL.replace('arguments', 'parameters')}]\n```\nOne moment, please.", ""),
        (json.dumps({"type": "function", "function": {"name": "cancel_order", "arguments": '{"order_id": 7}'}}), ""),
        ('[TOOL_CALLS]cancel_order[ARGS]{"order_id": 7}', ""),
        ('<function=cancel_order>{"order_id": 7}</function>', ""),
        ("[cancel_order(order_id=7)]", ""),
        ("I'll do it:\n```python\ncancel_order(order_id=7)\n```", "I'll do it:"),
    ],
)
def test_a_sound_call_in_the_text_is_taken_as_a_call(scripted, text, words):
    endpoint = scripted(script(text, "It is cancelled."))
    record = talk(endpoint)
    assert (calls_of(record), record.messages[1].content, record.repairs) == ([CANCEL], words, {})
    check_strictly(endpoint.sent_to("assistant")[-1]["messages"])
    assert next(rp.Run("run").records()) == record


@pytest.mark.parametrize(
    ("reply", "note"),
    [
        (f"<tool_call>{CALL[:-2]}</tool_call>", "could not be read"),
        (f"<tool_call>{CALL}</tool_call>\n<tool_call>{CALL[:-2]}</tool_call>", "could not be read"),
        (f"<tool_call>{CALL}</tool_call>\n<tool_call>{CALL[:-2]}", "could not be read"),
        (
            "<tool_call><function=cancel_order><parameter=order_id>7</parameter></function></tool_call>",
            "could not be read",
        ),
        (CALL.replace('"', "'"), "could not be read"),
        (f"Sie können Folgendes senden:\n```json\n{CALL}\n```", "could not be read"),
        (f"```json\n{CALL[:-1]}\n```", "could not be read"),
        ('{"name": "cancel_order", "order_id": 7}', "could not be read"),
        ("cancel_order(7)", "could not be read"),
        ("cancel_order(order_id=7", "could not be read"),
        (f"{CALL}}}", "could not be read"),
        ("{name: cancel_order, arguments: {order_id: 7}}", "could not be read"),
        (CALL.replace("7", '"7"'), "'7' is not of type 'integer'"),
        (CALL.replace("cancel", "drop"), "There is no tool 'drop_order'"),
        (calling(CANCEL, "drop_order"), "There is no tool 'drop_order'"),
        (calling("cancel_order"), "'order_id' is a required property"),
        (calling(("cancel_order", {"order_id": 7, "force": True})), "'force' was unexpected"),
        (calling(("cancel_order", "{7")), "not valid JSON"),
    ],
)
def test_a_bad_call_is_asked_for_again_and_never_enters_the_transcript(scripted, reply, note):
    endpoint = scripted(script(reply, calling(CANCEL), "It is cancelled."))
    record = talk(endpoint)
    assert (calls_of(record), len(record.messages), record.repairs) == ([CANCEL], 4, {"bad_call": 1})
    assert note in endpoint.sent_to("assistant")[1]["messages"][-1]["content"]


@pytest.mark.parametrize(
    "text",
    [
        f"For example, a call would look like this:\n```json\n{CALL}\n```",
        f"To cancel, your app sends this:\n\n{CALL}\n\nThe reply then has the status.",
        f"```json\n{CALL}\n```\nThis request names the tool, and gives the number of the order.",
        f"Models wrap a call as `<tool_call>{CALL}</tool_call>` in their output.",
        "Each call goes inside <tool_call> tags, which the server removes.",
        f"Sure, let me show you the format:\n```xml\n<tool_call>{CALL}</tool_call>\n```",
        "I can use cancel_order(order_id=7) once you confirm.",
        '{"name": "Ann", "age": 31}',
        '{"name": "build", "arguments": ["-O2"]}',
        f"Sure! To cancel an order, send this:\n```json\n{CALL}\n```",
        f"I'm not going to run it. The call is:\n{CALL}",
        f"For example:\n<tool_call>\n{CALL}\n</tool_call>\nThe server then parses it.",
        "Hermes uses <tool_call> and </tool_call>",
        "I'm sorry, I can't do that with the tools I have. Please contact support.",
        json.dumps(TOOLS[0]),
    ],
)
def test_prose_that_explains_a_call_is_left_alone(scripted, text):
    record = talk(scripted(script(text)))
    assert (said(record)[1:], record.repairs) == ([text], {})


@pytest.mark.parametrize(
    "text",
    [
        f"Sure. I'll cancel it for ann@example.com.\n\n<tool_call>\n{CALL}\n</tool_call>",
        f"Let me open https://example.org/orders.\n{CALL}",
        f"I'll set 'format' to \"how to\", and `syntax` too.\n<tool_call>{CALL}</tool_call>",
        f"Sure, I can help.\n\n<tools>\n{CALL}\n</tools>",
    ],
)
def test_a_call_is_taken_whatever_values_are_named_before_it(scripted, text):
    record = talk(scripted(script(text, "It is cancelled.")))
    assert (calls_of(record), record.repairs) == ([CANCEL], {})


def test_a_python_function_takes_a_call_from_the_text_too(scripted):
    def cancel_order(order_id: int) -> str:
        return f"{order_id} is gone"

    endpoint = scripted(script(CALL.replace("7", '"x"'), f"<tool_call>{CALL}</tool_call>", "It is cancelled."))
    assert results(talk(endpoint, tools=[cancel_order])) == ["7 is gone"]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(
    st.lists(
        st.sampled_from(
            [
                CALL,
                "<tool_call>",
                "</tool_call>",
                "```",
                "\n",
                "{",
                "[",
                "}",
                '"name":',
                "cancel_order(",
                ")",
                "a=",
                "1",
                "{1}",
                "b'x'",
                " ",
                "Let me. ",
                "\ud800",
                "**a",
                "1e999",
            ]
        ),
        max_size=12,
    )
)
def test_no_text_makes_the_reader_of_calls_raise(pieces):
    found = calls_in("".join(pieces), ["cancel_order"])
    assert found is None or all(call["name"].encode() and call["arguments"].encode() for call in found.calls)


def test_only_the_right_call_is_exported_in_the_shape_of_the_api(scripted, cli):
    replies = (
        f"<tool_call>{CALL[:-3]}",
        calling(("cancel_order", {"order_id": "7"})),
        calling(CANCEL),
        "It is cancelled.",
    )
    talk(scripted(script(*replies)))
    talk(scripted(script("Hello to you.")), {"task": "Greet", "tools": []})
    assert cli("export", "run", "--format", "openai", "--out", "rows").exit_code == 0
    row, plain = lines_of("rows/train.jsonl")
    call = {"id": "call00001", "type": "function", "function": {"name": "cancel_order", "arguments": '{"order_id":7}'}}
    assert row["messages"][2:] == [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "content": '{"status":"cancelled"}', "tool_call_id": "call00001"},
        {"role": "assistant", "content": "It is cancelled."},
    ]
    assert [each["function"]["name"] for each in row["tools"]] == [each["name"] for each in TOOLS]
    assert plain.keys() == {"messages"}
    from datasets import load_dataset

    assert load_dataset("rows", split="train", cache_dir="cache")[0] == row


@pytest.mark.parametrize(("format", "warns"), [("sharegpt", True), ("alpaca", True), ("messages", False)])
def test_an_export_for_llama_factory_warns_of_media_tags(scripted, cli, format, warns):
    talk(scripted(script("Embed it with a <video> element.")), tools=[])
    result = cli("export", "run", "--format", format, "--out", "rows.jsonl")
    assert ("1 row(s) hold <image>" in result.stdout + result.stderr) == warns
