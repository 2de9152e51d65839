"""`--assistant-function`: the user's own agent in the assistant's seat."""

import asyncio
import sys

import pytest

import camel_rp as rp
from tests.support.api import TOOLS
from tests.support.dialogue import lines_of, said, text_of, write
from tests.support.evaluation import STALL, Parts, tasks
from tests.support.teams import check_strictly

CALL = {"id": "c1", "type": "function", "function": {"name": "get_order", "arguments": {"order_id": 7}}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "c1", "content": {"status": "sent"}}


def start(endpoint, agent, rows=("a",), verb=rp.generate, flow="natural", **options):
    models = {"base_url": endpoint.url, "model": "other"}
    return verb(flow, tasks(*rows), out="run", progress=False, assistant_function=agent, **models | options)


@pytest.mark.parametrize("flow", ["natural", "roleplay"])
@pytest.mark.parametrize("system", ["", "Be Ada."])
def test_it_gets_the_plain_messages_once_and_the_export_holds_them(scripted, flow, system):
    endpoint, asked = scripted(Parts()), []

    def agent(messages, conversation):
        asked.append((conversation, list(messages)))
        messages.clear()
        return f"Reply {len(asked)}."

    start(endpoint, agent, flow=flow, system=system, max_turns=1)
    run = start(endpoint, agent, flow=flow, system=system)
    [record] = run.records()
    dialogue = [("system", system)] * bool(system) + [("user", "Task a, 0"), ("assistant", "Reply 1.")]
    expected = [{"role": role, "content": text} for role, text in [*dialogue, ("user", "And then?")]]
    assert asked == [(record.id, expected[:-2]), (record.id, expected)]
    run.export("rows.jsonl")
    assert lines_of("rows.jsonl")[0]["messages"] == [*expected, {"role": "assistant", "content": "Reply 2."}]
    assert (run.replay(record.id, assistant_function=agent).id, len(asked)) == (record.id, 2)


def test_its_calls_and_results_are_kept_and_shown_to_it_and_the_judge(scripted):
    endpoint, asked = scripted(Parts()), []

    async def agent(messages, _):
        asked.append(messages)
        last = {"role": "assistant", "content": [{"type": "text", "text": "It is sent."}]}
        return (
            [*messages, {"content": "Let me see."}, CALLING, RESULT, last] if len(asked) == 1 else {"content": "Bye."}
        )

    run = start(endpoint, agent, tools=TOOLS, judge_model="judge")
    [record] = run.records()
    assert said(record)[1:] == ["Let me see.", '{"status":"sent"}', "It is sent.", "And then?", "Bye."]
    assert (record.messages[1].calls[0]["arguments"], record.turns) == ('{"order_id":7}', 2)
    check_strictly(asked[1])
    assert [request["model"] for request in endpoint.requests if '"status"' in text_of(request)] == ["judge"]
    run.export("rows.jsonl")
    [row] = lines_of("rows.jsonl")
    assert [message["role"] for message in row["messages"]][:4] == ["user", "assistant", "tool", "assistant"]
    assert "get_order" in str(row["tools"])


def test_a_faulted_answer_is_not_asked_for_again_and_is_no_training_target(scripted):
    answers = ["Fine.", STALL]
    [record] = start(scripted(Parts()), lambda *_: answers.pop(0)).records()
    assert ([message.flaw for message in record.messages], record.completed) == (["", "", "", "flake"], True)


async def never(*_):
    await asyncio.Event().wait()


@pytest.mark.parametrize(
    ("bad", "error"),
    [
        (lambda: 1 / 0, "ZeroDivisionError: division by zero (test_own_agent.py"),
        (lambda: sys.exit(3), "SystemExit"),
        (lambda: None, "returned None"),
        (lambda: [], "no answer"),
        (lambda: [CALLING], "a call without its result"),
        (lambda: [RESULT], "answers no call"),
        (lambda: [{"role": "user", "content": "Hi"}], "cannot be read"),
        (never, "no answer in 1 s"),
    ],
)
def test_a_failure_ends_that_conversation_alone_until_the_next_start(scripted, bad, error):
    endpoint, is_broken = scripted(Parts()), [True]

    def agent(messages, _):
        return bad() if is_broken and "Task b" in messages[0]["content"] else "Done."

    options = {"roles": {"assistant": {"timeout": 1}}}
    good, failed = start(endpoint, agent, "ab", **options).records()
    assert (good.completed, failed.stop_reason, error in failed.error) == (True, "error", True)
    is_broken.clear()
    assert start(endpoint, agent, "ab", **options).status().failed == 0


def test_in_an_evaluation_its_exception_counts_for_good_and_a_lost_connection_does_not(scripted, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdefghijklmn")
    endpoint, is_broken = scripted(Parts()), [True]

    def agent(messages, _):
        if is_broken and "Task b" in messages[0]["content"]:
            raise KeyError("sk-0123456789abcdefghijklmn")
        if is_broken and "Task c" in messages[0]["content"]:
            raise RuntimeError("The client gave up") from ConnectionResetError()
        return "Done."

    found = start(endpoint, agent, "abc", rp.evaluate)
    assert (found.pass_rate, list(found.failed_by), list(found.apart)) == (0.5, ["agent_error"], ["error"])
    assert "KeyError" in str(found) and "sk-0123" not in found.failed_by["agent_error"].reason
    is_broken.clear()
    assert start(endpoint, agent, "abc", rp.evaluate).pass_rate == 2 / 3


def test_questions_with_answers_need_no_model(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("sums_agent.py", "def add(messages, id):\n    return str(sum(map(int, messages[0]['content'].split('+'))))\n")
    write("sums.csv", "task,answer\n1+1,2\n2+2,5\n")
    command = ["evaluate", "sums.csv", "--out", "run", "--flow", "qa", "--first-message", "task"]
    command += ["--answer-column", "answer", "--assistant-function", "sums_agent:add"]
    assert cli(*command, "--dry-run").exit_code == 0
    assert "50% (1 of 2)" in cli(*command).stdout


@pytest.mark.parametrize(
    ("agent", "options", "remedy"),
    [
        (lambda messages: "", {}, "two arguments"),
        ("no_such_module:agent", {}, "Cannot load"),
        (never, {"assistant_model": "m"}, "one seat"),
        (never, {"critic": "model"}, "--critic-for user"),
    ],
)
def test_what_cannot_take_the_seat_is_refused(scripted, agent, options, remedy):
    with pytest.raises(rp.UsageError, match=remedy):
        start(scripted(Parts()), agent, **options)
