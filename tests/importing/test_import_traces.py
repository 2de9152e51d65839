"""From OpenTelemetry's spans to conversations."""

import json

import pytest

from tests.importing.samples import RECORDED, TOOL, imported, steps_of, transcript, write_lines
from tests.support.traces import (
    START,
    call,
    message,
    other_span,
    pairs,
    result,
    span,
    three_at_once,
    tool_run,
    with_attributes,
    wrapped,
)

YES, SURE, DONE = message("user", "Yes"), message("assistant", "Sure?"), message("assistant", "Done.")
TWO_TURNS = [("user", "Yes"), ("assistant", "Sure?"), ("user", "Yes"), ("assistant", "Done.")]


@pytest.mark.parametrize("name", ["genai.jsonl", "genai-events.jsonl", "openinference.jsonl"])
def test_an_sdks_own_output_is_one_conversation_without_its_repeated_history(name):
    [record] = imported(RECORDED / name)
    assert transcript(record) == [
        ("user", "Where is order 7?"),
        ("triage", ["find_order"]),
        ("find_order", "Order 7 is lost."),
        ("triage", "It is lost."),
        ("user", "Refund it."),
        ("refunds", "Refunded."),
    ]
    assert json.loads(record.messages[1].calls[0]["arguments"]) == {"number": 7}
    assert record.system_prompts == {"triage": "You sort requests.", "refunds": "You refund."}
    assert (record.models, record.metadata["session_id"]) == ({"triage": "small", "refunds": "small"}, "s1")
    assert record.offered_tools == ({"find_order"} if name == "openinference.jsonl" else set())


def test_spans_may_be_in_any_order_in_several_files_and_there_twice():
    first, second = span(0, [YES], SURE), span(5, [YES, SURE, YES], DONE, seconds=2)
    files = [write_lines([second, span(1, [YES], DONE, "t2")], "a.jsonl"), write_lines([first, second], "b.jsonl")]
    record, other = imported(files)
    assert (transcript(record), other.metadata) == (TWO_TURNS, {"trace_id": "t2"})
    assert [(step.started - START, step.seconds) for step in steps_of(record)] == [(0, 0), (0, 1), (5, 0), (5, 2)]
    assert len(imported(files)) == 2


@pytest.mark.parametrize(
    "calls",
    [
        pytest.param([(0, [YES], SURE), (2, [YES], DONE)], id="no history is sent"),
        pytest.param([(0, [YES], SURE), (2, [SURE, YES], DONE)], id="a window of it"),
        pytest.param([(0, [YES], SURE), (2, [message("user", "In short: yes"), SURE, YES], DONE)], id="a summary"),
        pytest.param([(0, [YES], None), (2, [YES], SURE), (4, [YES, SURE, YES], DONE)], id="a call fails"),
        pytest.param([(0, [YES], SURE, "t1", 3), (1, [YES], SURE), (4, [YES, SURE, YES], DONE)], id="seen twice"),
    ],
)
def test_words_that_are_said_again_are_kept_and_history_is_not(calls):
    assert transcript(*imported([span(*each) for each in calls])) == TWO_TURNS


def test_calls_that_are_repeated_one_by_one_and_a_handoff():
    calls = [{"type": "tool_call", "id": name, "name": name, "arguments": {}} for name in ("weather", "transfer")]
    answer = result("transfer", {"to": "b"})
    thought = {"type": "reasoning", "content": "Not mine."}
    first = span(0, [YES], message("assistant", thought, *calls), agent_name="a", tool_definitions=json.dumps([TOOL]))
    second = span(2, [YES, *(message("assistant", each) for each in calls), answer], DONE, agent_name="b")
    [record] = imported([first, second])
    assert transcript(record)[1:] == [("a", ["weather", "transfer"]), ("transfer", '{"to":"b"}'), ("b", "Done.")]
    assert (record.messages[2].handoff, record.tools) == ("b", {"a": [TOOL]})
    assert steps_of(record)[1].reply.reasoning == "Not mine."


def test_log_records_without_a_spans_id_are_cut_at_each_reply():
    asked = ("gen_ai.user.message", {"content": "Yes"})
    events = [asked, ("gen_ai.choice", {"message": {"content": "Sure?"}})]
    events += [asked, ("gen_ai.assistant.message", {"content": "Sure?"}), asked]
    events += [("gen_ai.choice", {"content": {"role": "model", "parts": [{"text": "Done."}]}})]
    records = [{"traceId": "t1", "eventName": name, "body": wrapped(body)} for name, body in events]
    assert transcript(*imported([{"resourceLogs": [{"scopeLogs": [{"logRecords": records}]}]}])) == TWO_TURNS


def test_traces_that_cannot_be_read_are_named(cli):
    write_lines([span(0, [], None, "quiet"), span(0, '[{"role": "us', SURE, "cut"), span(0, [YES], SURE)])
    said = cli("import", "rows.jsonl", "--out", "run").stderr
    assert "line 1, trace 'quiet': no span has a model's reply. Have the instrumentation capture" in said
    assert "line 2, trace 'cut': its messages (a span may have been truncated)" in said
    assert "1 (OpenTelemetry 1)" in said


def choice(reason):
    body = {"finish_reason": reason, "message": {"content": "Done."}}
    return {"events": [{"name": "gen_ai.choice", "attributes": pairs(body)}]}


@pytest.mark.parametrize(
    ("reply", "attributes", "more", "flaw"),
    [
        (DONE | {"finish_reason": "length"}, {}, {}, "finish_reason: length"),
        (DONE, {"gen_ai.response.finish_reasons": ["length", "stop"]}, {}, "finish_reason: length"),
        (DONE, {"gen_ai.response.finish_reasons": ["stop", "length"]}, {}, ""),
        (DONE, {"llm.finish_reason": "content_filter"}, {}, "finish_reason: content_filter"),
        (None, {}, choice("length"), "finish_reason: length"),
        (None, {}, choice("stop"), ""),
        (DONE, {}, {"status": {"code": 2}}, "error"),
        (DONE, {"error.type": "timeout"}, {}, "error"),
    ],
)
def test_a_reply_that_did_not_come_to_its_end_is_flawed(reply, attributes, more, flaw):
    [record] = imported([span(0, [YES], SURE), with_attributes(span(2, [YES, SURE, YES], reply), attributes, **more)])
    assert [each.flaw for each in record.messages] == ["", "", "", flaw]


def test_a_flaw_counts_if_either_of_two_instrumentations_saw_it():
    [record] = imported([span(0, [YES], SURE, seconds=3), span(1, [YES], SURE | {"finish_reason": "length"})])
    assert not record.kept


TITLE = [message("system", "Write a title."), message("user", "Title this chat.")], message("assistant", "A chat")


@pytest.mark.parametrize("second", [0, 3, 9])
def test_a_side_call_is_a_conversation_of_its_own(second):
    main, side = imported([span(1, [YES], SURE), span(5, [YES, SURE, YES], DONE), span(second, *TITLE)])
    assert (transcript(main), main.system_prompts) == (TWO_TURNS, {"assistant": ""})
    assert (transcript(side)[-1], side.system_prompts) == (("assistant", "A chat"), {"assistant": "Write a title."})


def test_a_reply_that_was_drawn_again_does_not_end_the_conversation():
    cut = message("assistant", "Do") | {"finish_reason": "length"}
    asked = [YES, SURE, YES]
    calls = [span(0, [YES], SURE), span(2, asked, cut), span(4, asked, DONE)]
    main, side = imported(calls)
    assert (transcript(main), main.flaw, side.flaw) == (TWO_TURNS, "", "finish_reason: length")


def times_of(record):
    return [(step.agent, round(step.started - START, 3), round(step.seconds, 3)) for step in steps_of(record)[1:]]


def test_agents_and_tools_keep_the_times_of_their_own_spans():
    [record] = imported(three_at_once())
    assert times_of(record) == [*((name, 0, 10) for name in "cab"), ("find", 10, 0.1), ("find", 10, 9), ("c", 19, 1)]


def test_a_run_without_the_calls_id_is_known_by_its_arguments_and_no_time_is_made_up():
    def run(name, seconds):
        about = {"openinference.span.kind": "TOOL", "tool.name": "find", "input.value": json.dumps({"q": name})}
        return other_span(name, 10, seconds, about)

    *agents, _, _, last = three_at_once()
    [record] = imported([*agents, run("y", 9), run("x", 0.1), last])
    assert times_of(record)[3:5] == [("find", 10, 0.1), ("find", 10, 9)]
    [untimed] = imported([*agents, last], out="other")
    assert [step.seconds for step in steps_of(untimed, "other") if step.kind == "tool"] == [0, 0]


@pytest.mark.parametrize(
    ("inside", "returned"),
    [("tool", "Paris."), ("tool", "It says: Paris."), ("planner", "It says: Paris."), ("", "Paris.")],
)
def test_an_agent_that_is_called_as_a_tool_leaves_its_result_and_has_its_own_conversation(inside, returned):
    asking, question = message("assistant", call("research", "1")), message("user", "Which city?")
    looking = message("assistant", call("atlas", "2"))
    calls = [
        ("planner", span(0, [YES], asking)),
        ("researcher", span(2, [question], looking)),
        ("researcher", span(4, [question, looking, result("2", "p. 7")], message("assistant", "Paris."))),
        ("planner", span(6, [YES, asking, result("1", returned)], DONE)),
    ]
    spans = [
        other_span("planner", 0, 7, {"gen_ai.agent.name": "planner"}),
        other_span("researcher", 1, 4, {"gen_ai.agent.name": "researcher"}, inside),
        *[other_span("tool", 1, 5, tool_run("research", "1"), "planner")] * (inside == "tool"),
        *(with_attributes(batch, {}, parentSpanId=agent) for agent, batch in calls),
    ]
    outer, inner = imported(spans)
    assert transcript(outer)[1:] == [("planner", ["research"]), ("research", returned), ("planner", "Done.")]
    assert (times_of(outer)[1], outer.messages[2].handoff) == (("research", 1, 5), "")
    assert [speaker for speaker, _ in transcript(inner)] == ["user", "researcher", "atlas", "researcher"]


def test_a_result_in_words_that_were_said_before_is_kept():
    asking = message("assistant", call("echo", "1"))
    [record] = imported([span(0, [YES], asking), span(2, [result("1", "Yes")], DONE)])
    assert transcript(record)[2] == ("echo", "Yes")
