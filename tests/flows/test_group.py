import json
import random
import sys
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.dialogue import SOLUTIONS, lines_of, said, script, write
from tests.support.teams import calling, check_strictly, options, orders, parcel_reply, parcels, results, templated

TRIO = [rp.Agent(name, name, description=f"Is the {name}.") for name in ("planner", "senior writer", "writer")]


def speakers(record):
    return [message.speaker for message in record.messages if message.role != "tool"]


def signed(request):
    name = request["messages"][0]["content"]
    return f"{name}: I am the {name}."


def test_round_robin_shows_each_who_said_what(scripted):
    endpoint = scripted(signed)
    record = rp.run(rp.GroupChat(TRIO, max_turns=4), "Write", **options(endpoint))
    assert speakers(record) == ["planner", "senior writer", "writer", "planner"]
    assert [message["content"] for message in endpoint.requests[-1]["messages"]] == [
        "planner",
        "Write",
        "I am the planner.",
        "senior writer: I am the senior writer.\n\nwriter: I am the writer.",
    ]


def test_the_selector_is_asked_again_and_then_falls_back(scripted):
    picks = ["Hm.", "The Senior Writer.", *["senior writer"] * 3]
    endpoint = scripted({"m": ["Words."], "s": picks})
    team = rp.GroupChat(TRIO, pick="selector", max_turns=2)
    record = rp.run(team, "Write", roles={"selector": {"model": "s"}}, **options(endpoint))
    assert speakers(record) == ["senior writer", "writer"]
    assert len(endpoint.sent_to("s")) == 5
    assert "- planner: Is the planner." in endpoint.sent_to("s")[0]["messages"][0]["content"]


def test_a_function_picks_and_a_stranger_is_an_error(scripted):
    team = rp.GroupChat(TRIO, pick=lambda said: "editor" if said else "writer")
    record = rp.run(team, "Write", **options(scripted(signed)))
    assert (speakers(record), record.stop_reason) == (["writer"], "error")
    assert "'editor', who is not in the team" in record.error


def is_long(said):
    return len(said[-1].content) > 20


@pytest.mark.parametrize(
    ("stop", "reason", "turns"),
    [
        (rp.stop.messages(2), "messages", 2),
        (rp.stop.text("Write"), "max_turns", 4),
        (rp.stop.text("writer", speakers="writer"), "text", 3),
        (rp.stop.tokens(200), "tokens", 2),
        (rp.stop.timeout(1e-9), "timeout", 1),
        (is_long, "is_long", 2),
        (rp.stop.messages(3) | is_long, "is_long", 2),
        (rp.stop.text("planner") & rp.stop.messages(3), "text+messages", 3),
    ],
)
def test_the_stop_reason_says_what_fired(scripted, stop, reason, turns):
    record = rp.run(rp.GroupChat(TRIO, stop=stop, max_turns=4), "Write", **options(scripted(signed)))
    assert (record.stop_reason, record.turns, record.completed) == (reason, turns, True)


@pytest.mark.parametrize(
    ("reply", "reason"),
    [("It is ABANDONED", "max_turns"), ("DONE2", "max_turns"), ("UNDONE, **DONE**.", "text"), ("已经DONE了", "text")],
)
def test_the_words_that_stop_it_are_whole_words(scripted, reply, reason):
    team = rp.GroupChat(TRIO, stop=rp.stop.text("DONE"), max_turns=1)
    assert rp.run(team, "Write", **options(scripted(lambda _: reply))).stop_reason == reason


def test_a_variable_that_nothing_sets_is_refused_unless_the_instructions_allow_for_that(scripted):
    def generate(instructions):
        team = rp.GroupChat([{"name": "ann", "instructions": instructions}, {"name": "bob"}], max_turns=1)
        return rp.generate(team, [{"task": "Sell"}, {"task": "Buy", "shop": "Acme"}], out="run", **options(endpoint))

    endpoint = scripted(lambda _: "So it is.")
    with pytest.raises(rp.UsageError, match="shpo"):
        generate("You work at {{ shpo }}.")
    assert not endpoint.requests
    assert generate("{{ task }} at {{ shop }}{% if tier %} for {{ tier }}{% endif %}.").status().done == 2


@pytest.mark.parametrize(("stop", "reason"), [(rp.stop.handoff("courier"), "handoff"), (rp.stop.tool("book"), "tool")])
def test_handoffs_and_tools_can_stop_it(scripted, stop, reason):
    record = rp.run(parcels, orders(1)[0], stop=stop, **options(scripted(parcel_reply)))
    assert (record.stop_reason, speakers(record)[-1]) == (reason, "order desk")


def test_python_iterates_over_the_events(scripted):
    events = list(rp.stream(parcels, orders(1)[0], **options(scripted(parcel_reply))))
    assert [event.text for event in events if event.kind == "handoff"] == ["order desk", "courier", "depot"]
    assert ("tool_result", "P1 is on B2.") in [(event.kind, event.text) for event in events]
    assert events[-1].record.context == {"order": 1, "parcel": "P1"}


async def later(said): ...


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"agents": []}, "agents"),
        ({"agents": [TRIO[0], TRIO[0]]}, "twice"),
        ({"agents": [rp.Agent("a", handoffs=["b"])]}, "not in the team"),
        ({"pick": "random"}, "round_robin"),
        ({"pick": later}, "plain function"),
        ({"stop": later}, "plain function"),
        ({"stop": "DONE"}, "rp.stop.text"),
        ({"human": "editor"}, "no seat"),
        ({"max_turns": 0}, "max_turns"),
    ],
)
def test_a_bad_team_is_refused(settings, message):
    with pytest.raises(rp.UsageError, match=message):
        rp.GroupChat(**{"agents": TRIO} | settings)


TEAM = """
pick = "handoff"
stop = { text = "BYE", speakers = ["desk"], messages = 9 }
context = { shop = "Acme" }

[[agents]]
name = "desk"
instructions = "You work at {{ shop }} on: {{ task }}"
tools = ["desk_tools:hours"]
handoffs = ["user"]
"""


def desk_reply(request):
    last = request["messages"][-1]["content"]
    if request["model"] == "customer":
        return "Thanks." if "desk" in last else "?"
    if last == "9 to 5":
        return calling("transfer_to_user", content="Which day?")
    return calling("hours") if last == "Ask" else "BYE"


@pytest.fixture
def desk(scripted, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "desk_tools", raising=False)
    write("desk_tools.py", "def hours():\n    open('ran', 'a').write('x')\n    return '9 to 5'\n")
    endpoint = scripted(desk_reply)
    endpoint.flags = ["--config", write("team.toml", TEAM), "--base-url", endpoint.url, "--model", "m", "--out", "run"]
    return endpoint


def test_a_batch_leaves_open_what_waits_for_a_person_who_can_come_back(cli, desk):
    write("tasks.txt", "Ask\nLeave\n")
    away = cli("generate", "tasks.txt", *desk.flags)
    assert (away.exit_code, "wait for a person" in away.stderr) == (3, True)
    assert [line["task"] for line in lines_of("run/conversations.jsonl")] == ["Leave"]
    back = cli("generate", "tasks.txt", *desk.flags, typed="Monday\n")
    assert (back.exit_code, "desk: Which day?" in back.stderr, "text 2" in back.stderr) == (0, True, True)
    assert desk.requests[-1]["messages"][0]["content"] == "You work at Acme on: Ask"
    assert desk.requests[-1]["messages"][-1]["content"] == "user: Monday"
    assert (len(desk.requests), Path("ran").read_text()) == (4, "x")


def test_the_terminal_shows_calls_and_handoffs_and_a_stored_run_imports_nothing(cli, desk):
    shown = cli("run", "Ask", *desk.flags, typed="Monday\n").stdout
    assert [text for text in ("calls hours({})", "9 to 5", "hands over to user", "BYE") if text not in shown] == []
    assert "calls hours({})" in cli("run", "Ask", *desk.flags).stdout
    del sys.modules["desk_tools"]
    for command in (["status"], ["curate"], ["export", "--out", "chat.jsonl"]):
        assert cli(*command, "run").exit_code == 0
    assert "desk_tools" not in sys.modules
    assert len(lines_of("chat.jsonl")) == 1


def test_user_model_serves_an_agent_named_user(cli, desk):
    write("team.toml", TEAM + '[[agents]]\nname = "user"\n')
    record = json.loads(cli("run", "Ask", *desk.flags, "--user-model", "customer", "--max-turns", 2, "--json").stdout)
    assert json.loads(record["models"]) == {"desk": "m", "user": "customer"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TEAM + "max-turns = 3", "above the first [[agents]]"),
        (TEAM.replace("messages", "mesages"), "no stop condition 'mesages'"),
        (TEAM.replace(":hours", ":ours"), "Cannot load desk_tools:ours"),
        (TEAM.replace("{{ shop }}", "{{ shop"), "desk's instructions"),
    ],
)
def test_a_bad_team_file_is_refused(cli, desk, text, message):
    write("team.toml", text)
    result = cli("run", "Ask", *desk.flags)
    assert (result.exit_code, desk.requests) == (2, [])
    assert message in result.stderr


def test_a_person_takes_the_ai_users_seat_leaves_and_comes_back(cli, scripted):
    endpoint = scripted(script())
    command = ["run", "Cook", "--human", "user", "--no-specify", "--out", "run", *endpoint.flags]
    assert cli(*command, typed="List vegetables.\n").exit_code == 3
    assert cli(*command, typed="Give a recipe.\n<TASK_DONE>\n").exit_code == 0
    (record,) = rp.Run("run").records()
    assert (said(record)[1::2], record.stop_reason, len(endpoint.requests)) == (SOLUTIONS, "task_done", 2)
    assert "List vegetables." in said(record)[0]


NAMES = ["order desk", "order-desk", "审稿人", "编辑", "Zoë", "a/b <c>", "x" * 80, "user"]


def echo(text: str = "") -> str:
    return text


def forward(to: str) -> rp.Handoff:
    return rp.Handoff(to)


def random_team(draw):
    names = draw.sample(NAMES, draw.randint(1, 4))
    agents = []
    for name in names:
        takers = [taker for taker in names if draw.random() < 0.4]
        agents.append(
            rp.Agent(name, draw.choice(["", "Help."]), tools=draw.choice([[], [echo, forward]]), handoffs=takers)
        )
    pick = draw.choice(["round_robin", "selector", "handoff", lambda said: names[len(said) % len(names)]])
    return rp.GroupChat(agents, pick=pick, max_turns=6, human=names[1 : draw.randint(1, 2)]), names


def random_reply(draw, names, request, has_bad_calls):
    if "tools" not in request or draw.random() < 0.4:
        return draw.choice(["", "Fine.", "Fine.", *names])
    offered = [tool["function"]["name"] for tool in request["tools"]]
    calls = []
    for name in draw.choices([*offered, *offered, *["no such tool", ""] * has_bad_calls], k=draw.randint(1, 3)):
        sound = {"to": draw.choice(names)} if name == "forward" else {}
        calls.append((name, draw.choice([sound, sound, sound, *["", "{oops", "[1]"] * has_bad_calls])))
    reply = calling(*calls, content=draw.choice([None, "", "One moment."]))
    for call in reply["message"]["tool_calls"]:
        call["id"] = draw.choice([call["id"], "same", "", None])
    return reply


@pytest.mark.parametrize("seed", range(36))
def test_requests_and_exported_rows_of_any_team_pass_a_strict_server(scripted, seed):
    draw = random.Random(seed)
    team, names = random_team(draw)
    endpoint = scripted(lambda request: random_reply(draw, names, request, has_bad_calls=seed < 24))
    record = rp.run(team, "Go", out="run", person=lambda seat, question: "Yes.", **options(endpoint))
    assert not record.error
    assert len(results(record)) == sum(len(message.calls) for message in record.messages)
    for request in endpoint.requests:
        check_strictly(request["messages"], request.get("tools", ()))
        assert request["messages"][-1]["role"] in ("user", "tool")
    assert record.flaw in ("", "bad_call" if seed < 24 else "")
    for speaker in {message.speaker for message in record.messages if message.role == "assistant"}:
        if all(message.speaker != speaker for message in record.before_flaw().messages):
            with pytest.raises(rp.UsageError, match="Left out: 1 flawed"):
                rp.Run("run").export("none.jsonl", speaker=speaker, include_stopped=True)
            continue
        for kind in ("messages", "sharegpt"):
            rp.Run("run").export(f"{kind}.jsonl", format=kind, speaker=speaker, include_stopped=True)
        ((row,), (shared,)) = lines_of("messages.jsonl"), lines_of("sharegpt.jsonl")
        assert templated(row).count("<|assistant|>") >= 1
        last = row["messages"][-1]
        assert last["role"] == "assistant"
        assert last.get("tool_calls") or any(last["content"] == each.content for each in record.messages)
        asks = [turn["from"] in ("human", "observation") for turn in shared["conversations"]]
        assert asks == [True, False] * (len(asks) // 2)


@pytest.mark.slow
def test_a_round_robin_runs_on_the_embedded_model():
    pytest.importorskip("mistralrs")
    team = [
        rp.Agent("planner", "You plan the text."),
        rp.Agent("writer", "You write the text."),
        rp.Agent("reviewer", "You review the text."),
    ]
    record = rp.run(rp.GroupChat(team, max_turns=3), "Write a short note on why bees matter.", temperature=0)
    assert (record.stop_reason, speakers(record)) == ("max_turns", ["planner", "writer", "reviewer"])
    assert not any(text.lower().startswith(("planner:", "writer:")) for text in said(record))
    assert "bee" in " ".join(said(record)).lower()
