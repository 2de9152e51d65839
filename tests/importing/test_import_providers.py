"""Hermes' rows, and what OpenAI, Anthropic, Gemini and ChatGPT write."""

import json

import pytest

import camel_rp as rp
from tests.importing.samples import FUNCTION, TOOL, exported, imported, said, sharegpt, transcript, write_lines

ASKED, ANSWERED = said("user", "Oslo and Rome?"), said("assistant", "3 and 21.")
CITIES = {"Oslo": "3", "Rome": "21"}


def tagged(tag, values, spell=json.dumps, gap="\n"):
    return "\n".join(f"<{tag}>{gap}{spell(value)}{gap}</{tag}>" for value in values)


def hermes(results_from="tool", **spelling):
    calls = [{"name": "weather", "arguments": {"city": city}} for city in CITIES]
    results = [{"name": "weather", "content": degrees} for degrees in CITIES.values()]
    return sharegpt(
        ("system", f"Be brief. Schemas are in <tools></tools> tags: <tools>\n{json.dumps([TOOL])}\n</tools>"),
        ("human", ASKED["content"]),
        ("gpt", "<think>\nBoth.\n</think>\nLooking.\n" + tagged("tool_call", calls, **spelling)),
        (results_from, tagged("tool_response", results)),
        ("gpt", ANSWERED["content"]),
    )


def in_words(words):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}]}


ITEMS = [
    ASKED,
    {"type": "reasoning", "summary": [{"type": "summary_text", "text": "Both."}], "encrypted_content": "x"},
    in_words("Looking."),
    *(
        {"type": "function_call", "id": "fc", "call_id": city, "name": "weather", "arguments": f'{{"city": "{city}"}}'}
        for city in CITIES
    ),
    *({"type": "function_call_output", "call_id": city, "output": degrees} for city, degrees in CITIES.items()),
]
BRIEFED = {"instructions": "Be brief.", "tools": [{"type": "function", **FUNCTION}]}
GEMINI = {
    "systemInstruction": {"parts": [{"text": "Be brief."}]},
    "tools": [{"functionDeclarations": [FUNCTION]}],
    "contents": [
        {"parts": [{"text": ASKED["content"]}]},
        {
            "role": "model",
            "parts": [
                {"text": "Both.", "thought": True},
                {"text": "Looking."},
                *({"functionCall": {"name": "weather", "args": {"city": c}}, "thoughtSignature": "x"} for c in CITIES),
            ],
        },
        {"role": "function", "parts": [{"functionResponse": {"name": "weather", "response": n}} for n in (3, 21)]},
        {"role": "model", "parts": [{"text": ANSWERED["content"]}]},
    ],
}
ROWS = {
    "Hermes": hermes(),
    "Hermes, with results from the user": hermes("human"),
    "Hermes, as Python": hermes(spell=repr, gap="\\n"),
    "a request and its response": {"input": ITEMS, "output": [in_words("3 and 21.")], **BRIEFED},
    "items as messages": {"messages": [said("developer", "Be brief."), *ITEMS, ANSWERED], "tools": [TOOL]},
    "Gemini": GEMINI,
}


@pytest.mark.parametrize("shape", ROWS)
def test_one_conversation_in_each_shape(shape):
    imported(write_lines([ROWS[shape]]))
    [row] = exported("messages", keep_reasoning=True)
    system, *messages = row["messages"]
    assert system["content"].startswith("Be brief.") and json.loads(row["tools"]) == [TOOL]
    assert [message["content"] for message in messages] == ["Oslo and Rome?", "Looking.", "3", "21", "3 and 21."]
    calls = messages[1]["tool_calls"]
    assert [call["function"]["arguments"]["city"] for call in calls] == list(CITIES)
    assert [call["id"] for call in calls] == [message["tool_call_id"] for message in messages[2:4]]
    assert messages[1]["reasoning_content"] == "Both."


def test_a_file_with_an_item_on_each_line_is_one_conversation():
    [record] = imported(write_lines([*ITEMS, in_words("3 and 21.")]))
    assert [message.content for message in record.messages] == ["Oslo and Rome?", "Looking.", "3", "21", "3 and 21."]


def test_tags_that_are_only_spoken_of_stay_words():
    shown = 'Write: <tool_call>{"name": "weather", "arguments": {}}</tool_call>'
    assert transcript(*imported([sharegpt(("human", "How?"), ("gpt", shown))]))[1] == ("assistant", shown)


def test_anthropics_server_tools_and_cited_text():
    page = {"type": "web_search_result", "title": "Oslo", "url": "https://example.org"}
    parts = [
        {"type": "redacted_thinking", "data": "x"},
        {"type": "text", "text": "Searching."},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "Oslo"}},
        {"type": "web_search_tool_result", "tool_use_id": "s", "content": [page | {"encrypted_content": "x"}]},
        {"type": "text", "text": "It is "},
        {"type": "text", "text": "3 degrees", "citations": [{"type": "web_search_result_location"}]},
        {"type": "text", "text": " there."},
    ]
    [record] = imported([{"messages": [ASKED, said("assistant", parts)]}])
    _, calling, result, answer = record.messages
    assert (calling.content, calling.calls[0]["name"], json.loads(result.content)) == (
        "Searching.",
        "web_search",
        [page],
    )
    assert (answer.content, answer.calls) == ("It is 3 degrees there.", [])


def test_a_tool_of_openais_server_is_a_call_and_its_result():
    used = {"type": "mcp_call", "id": "m", "name": "weather", "arguments": '{"city": "Oslo"}', "output": "3"}
    [record] = imported([{"input": "Oslo?", "output": [{"type": "mcp_list_tools"}, used, in_words("3.")]}])
    assert transcript(record) == [("user", "Oslo?"), ("assistant", ["weather"]), ("weather", "3"), ("assistant", "3.")]


def node(role, *parts, kind="text", content=None, **more):
    return {"author": {"role": role}, "content": {"content_type": kind} | (content or {"parts": list(parts)}), **more}


def chatgpt(*messages):
    mapping = {"0": {"message": None, "parent": None}}
    mapping |= {str(n): {"message": message, "parent": str(n - 1)} for n, message in enumerate(messages, 1)}
    mapping["other"] = {"message": node("assistant", "Regenerated away."), "parent": str(len(messages) - 1)}
    return {"title": "Weather", "mapping": mapping, "current_node": str(len(messages))}


def test_chatgpts_export_gives_the_current_branch():
    cited = 'It is 3 in \ue200entity\ue202["city","Oslo"]\ue201. \ue200cite\ue202turn0search0\ue201'
    conversation = chatgpt(
        node("system", "", metadata={"is_visually_hidden_from_conversation": True}),
        node("user", kind="user_editable_context", content={"user_instructions": "Be brief."}),
        node("user", "Oslo?"),
        node("assistant", kind="thoughts", content={"thoughts": [{"summary": "Plan", "content": "Run it."}]}),
        node("assistant", kind="reasoning_recap", content={"content": "Thought for 2s"}),
        node("assistant", kind="code", content={"text": "degrees()"}, recipient="python"),
        node("tool", kind="execution_output", content={"text": "3"}),
        node("assistant", cited, recipient="all"),
    )
    [record] = imported(write_lines([json.dumps([conversation], indent=1)], "conversations.json"))
    assert transcript(record)[1:] == [("assistant", ["python"]), ("python", "3"), ("assistant", "It is 3 in Oslo.")]
    assert (record.metadata, record.system_prompts) == ({"title": "Weather"}, {"assistant": "Be brief."})
    assert exported("messages", keep_reasoning=True)[0]["messages"][2]["thinking"] == "Run it."


def test_chatgpts_odd_conversations_are_flawed_or_counted(capsys):
    stopped = node("assistant", "It is", metadata={"finish_details": {"type": "interrupted"}})
    cut, lost, circular = (chatgpt(node("user", words), stopped) for words in "abc")
    circular["mapping"]["0"]["parent"] = "2"
    picture = chatgpt(node("user", {"content_type": "image_asset_pointer"}, "What?"), stopped)
    records = imported([cut, lost | {"current_node": "gone"}, circular, picture])
    assert [(record.task, record.flaw) for record in records] == [(t, "finish_reason: interrupted") for t in "ac"]
    told = capsys.readouterr().err
    assert "current_node" in told and "image_asset_pointer" in told


GOOD, BAD = [ANSWERED], [said("assistant", "No idea.")]


@pytest.mark.parametrize(
    "row",
    [
        {"input": {"messages": [ASKED], "tools": []}, "preferred_output": GOOD, "non_preferred_output": BAD},
        {"prompt": [ASKED], "chosen": GOOD, "rejected": BAD},
        {"chosen": [ASKED, *GOOD], "rejected": [ASKED, *BAD]},
        {"prompt": ASKED["content"], "chosen": "3 and 21.", "rejected": "No idea."},
    ],
)
def test_a_pair_comes_back(row):
    imported([row])
    assert exported("preference") == [{"prompt": [ASKED], "chosen": GOOD, "rejected": BAD}]
    assert [(each["completion"], each["label"]) for each in exported("kto")] == [(GOOD, True), (BAD, False)]
    assert exported("messages") == [{"messages": [ASKED, *GOOD]}]


def test_a_benchmarks_text_is_found_in_a_rejected_answer():
    leaked = "the quick brown fox jumps over the lazy dog and then runs far away into the woods"
    imported([{"prompt": "Go on.", "chosen": "No.", "rejected": leaked}])
    assert rp.Run("run").curate(decontaminate=write_lines([leaked], "benchmark.txt")).rejected == {"contaminated": 1}
