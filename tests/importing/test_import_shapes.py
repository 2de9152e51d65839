"""What is kept of each shape."""

import json
from datetime import datetime

import pytest

from tests.importing.samples import (
    ALPACA,
    CAMEL,
    FUNCTION,
    OPENAI,
    RECORDED,
    SHAREGPT,
    SWARM,
    TOOL,
    call,
    chat,
    imported,
    said,
    sharegpt,
    steps_of,
    transcript,
    write_lines,
)

QUESTION, ANSWER = said("user", "Hi"), said("assistant", "Hello.")


def test_openai_keeps_prompts_speakers_tools_calls_results_and_columns():
    [record] = imported([OPENAI | {"Source": "logs", "rating": {"stars": 4}}])
    assert transcript(record) == [
        ("ada", " Oslo and Rome?\r\n"),
        ("assistant", "Looking."),
        ("weather", "21 °C"),
        ("weather", "3 °C"),
        ("assistant", "Solution: 3 and 21. Next request."),
        ("system", "Say goodbye."),
        ("user", "Thanks"),
    ]
    assert record.messages[1].calls[1] == {"id": "b", "name": "weather", "arguments": '{"city": "Rome"}'}
    assert [message.tool_call_id for message in record.messages[2:4]] == ["b", "a"]
    assert (record.system_prompts, record.tools) == ({"assistant": "Be brief."}, {"assistant": [TOOL]})
    assert (record.task, record.flow, record.cost) == ("Oslo and Rome?", "imported", 0)
    assert record.metadata == {"source": "logs", "rating": {"stars": 4}}


def test_reasoning_and_times_are_kept():
    asked = said("user", "Hi", timestamp=1_700_000_000_000)
    answered = said("assistant", "Hello.", reasoning_content="Greet.", created_at="2023-11-14T22:13:25Z")
    steps = steps_of(*imported([{"messages": [asked, answered]}]))
    assert [step.started for step in steps] == [1_700_000_000, 1_700_000_005]
    assert steps[1].reply.reasoning == "Greet."


CALLED = {"name": "weather", "arguments": {"city": "Oslo"}}
DIALECTS = {
    "TRL": [said("assistant", "", tool_calls=[{"function": CALLED}]), said("tool", "3", name="weather")],
    "functions": [said("assistant", None, function_call=CALLED), said("function", 3, name="weather")],
    "Anthropic": [
        said("assistant", [{"type": "tool_use", "id": "x", "name": "weather", "input": {"city": "Oslo"}}]),
        said("user", [{"type": "tool_result", "tool_use_id": "x", "content": [{"type": "text", "text": "3"}]}]),
    ],
    "Gemini": [
        {"role": "model", "parts": [{"function_call": {"name": "weather", "args": {"city": "Oslo"}}}]},
        {"role": "user", "parts": [{"function_response": {"name": "weather", "response": 3}}]},
    ],
    "LLaMA-Factory": [
        said("assistant", [{"type": "tool_call", "value": json.dumps(CALLED)}]),
        said("tool", [{"type": "text", "value": "3"}]),
    ],
    "ms-swift": [said("tool_call", json.dumps(CALLED)), said("tool_response", "3")],
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_calls_in_other_spellings(dialect):
    [record] = imported([{"messages": [QUESTION, *DIALECTS[dialect], ANSWER]}])
    assert transcript(record) == [("user", "Hi"), ("assistant", ["weather"]), ("weather", "3"), ("assistant", "Hello.")]
    [made] = record.messages[1].calls
    assert (json.loads(made["arguments"]), made["id"]) == ({"city": "Oslo"}, record.messages[2].tool_call_id)


@pytest.mark.parametrize("call_id", ["", "same"])
def test_a_result_does_not_answer_an_earlier_call_that_was_dropped(call_id):
    oslo, rome = (said("assistant", "", tool_calls=[call(call_id, city)]) for city in ("Oslo", "Rome"))
    [record] = imported([{"messages": [QUESTION, oslo, QUESTION, rome, said("tool", "21", tool_call_id=call_id)]}])
    assert steps_of(record)[-1].request["arguments"] == '{"city": "Rome"}'


def test_sharegpt_pairs_calls_that_were_made_at_once_with_their_results():
    [record] = imported([SHAREGPT])
    calling, *results = record.messages[2:5]
    assert [(result.tool_call_id, result.content) for result in results] == [
        (each["id"], degrees) for each, degrees in zip(calling.calls, ["3 °C", "21 °C"], strict=True)
    ]
    assert (record.system_prompts, record.tools) == ({"assistant": "Be brief."}, {"assistant": [TOOL]})


def test_alpaca_has_its_history_first_and_its_input_in_the_question():
    [record] = imported([ALPACA])
    words = ["Ready?", "No.", "Ready now?", "Yes.", "Translate.\n\nGood day\n\nto you", " Guten Tag"]
    assert [message.content for message in record.messages] == words


@pytest.mark.parametrize(
    "row",
    [
        {"instruction": "Hi", "context": "", "response": "Hello."},
        {"prompt": "Hi", "completion": "Hello."},
        {"prompt": [QUESTION], "completion": [ANSWER]},
        {"prompt": "Hi", "chosen": "Hello.", "rejected": "No."},
        {"prompt": "Hi", "chosen": [QUESTION, ANSWER], "rejected": []},
        sharegpt(("human", "Hi"), chosen={"from": "gpt", "value": "Hello."}, rejected={}),
        chat(chosen=[QUESTION, ANSWER], rejected=[]),
        {"message_1": "Hi", "message_2": "Hello.", "message_3": ""},
        {"messages": [said("user", [{"type": "text", "text": "Hi"}]), ANSWER], "tools": [FUNCTION]},
        {"messages": str([QUESTION, ANSWER])},
    ],
)
def test_other_rows_with_a_question_and_its_answer(row):
    assert transcript(*imported([row])) == [("user", "Hi"), ("assistant", "Hello.")]


def test_camel_has_its_messages_in_numerical_order_and_its_roles():
    [record] = imported([dict(sorted(CAMEL.items()))])
    assert [m.content for m in record.messages] == [CAMEL[f"message_{n}"]["content"] for n in range(1, 11)]
    assert (record.task, record.specified_task) == ("Improve bread", "Make rye bread rise higher")
    assert (record.assistant_role, record.user_role, record.stop_reason) == ("Chemist", "Baker", "task_done")


def test_each_of_swarms_lists_is_a_conversation_with_its_handoff():
    first, second = imported(write_lines([SWARM, [QUESTION, ANSWER]]))
    assert [message.speaker for message in first.messages] == ["user", "Triage", "transfer", "Refunds"]
    assert (first.messages[2].handoff, len(second.messages)) == ("Refunds", 2)


def test_autogens_own_output_comes_in_without_its_repeats():
    [record] = imported(RECORDED / "autogen.json")
    assert transcript(record) == [
        ("user", "Where is order 7?"),
        ("triage", ["find_order"]),
        ("find_order", "Order 7 is lost."),
        ("triage", ["transfer_to_refunds"]),
        ("transfer_to_refunds", "Transferred to refunds, adopting the role of refunds immediately."),
        ("refunds", ["transfer_to_user"]),
        ("transfer_to_user", "Transferred to user, adopting the role of user immediately."),
        ("user", "Refund it."),
        ("refunds", "Refunded. TERMINATE"),
    ]
    assert [message.handoff for message in record.messages if message.handoff] == ["refunds", "user"]
    assert record.metadata == {"stop_reason": "Text 'TERMINATE' mentioned"}
    steps, last = steps_of(record), json.loads((RECORDED / "autogen.json").read_text())["messages"][-1]
    assert steps[1].reply.reasoning == "Look first."
    ended = datetime.fromisoformat(last["created_at"]).timestamp()
    assert steps[-1].started + steps[-1].seconds == pytest.approx(ended, abs=1e-5)


def test_autogens_code_and_its_output_are_words():
    events = [
        {"type": "TextMessage", "source": "user", "content": "Add."},
        {"type": "SelectSpeakerEvent", "source": "manager", "content": ["coder"]},
        {"type": "CodeGenerationEvent", "source": "coder", "content": "print(1 + 1)"},
        {"type": "CodeExecutionEvent", "source": "coder", "result": {"exit_code": 0, "output": "2"}},
    ]
    assert transcript(*imported(write_lines([events]))) == [("user", "Add."), ("coder", "print(1 + 1)"), ("coder", "2")]
