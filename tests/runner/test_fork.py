import json
import re
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import camel_rp as rp

TURNS = 3


def role_play(request):
    """Answers from the request alone, so that a fork that changes nothing says the same."""
    said = [message["content"] for message in request["messages"]]
    tag = zlib.crc32(said[-1].encode())
    if request["model"] == "user":
        given = sum(message["role"] == "assistant" for message in request["messages"])
        return "<TASK_DONE>" if given >= TURNS else f"Instruction: Write part {given + 1} of {tag}.\nInput: None"
    if request["model"] == "other":
        return f"Write the report numbered {tag}."
    has_a_repair_note = "\n\n" in said[-1]
    if "part 2" in said[-1] and not has_a_repair_note:
        return ""
    return f"Solution: Here is the text numbered {tag}, by {request['model']}.\nNext request."


def call(name, arguments="{}"):
    return {"message": {"tool_calls": [{"id": name, "function": {"name": name, "arguments": arguments}}]}}


def parcel_service(request):
    seat, last = request["messages"][0]["content"], request["messages"][-1]
    if seat == "desk":
        return call("transfer_to_courier") if last["role"] == "tool" else call("book", '{"size": 2}')
    if seat == "courier":
        return f"Delivered {last['content']}. DONE" if last["role"] == "tool" else call("track")
    return "How was it? BYE"


def team(ran, *more, **settings):
    def book(size: int, context: rp.Context):
        ran.append("book")
        context["parcel"] = f"P{size}"
        return "booked"

    def track(context: rp.Context):
        ran.append("track")
        return context["parcel"]

    agents = [
        rp.Agent("desk", "desk", tools=[book], handoffs=["courier"]),
        rp.Agent("courier", "courier", tools=[track]),
    ]
    return rp.GroupChat([*agents, *more], **{"pick": "handoff", "stop": rp.stop.text("DONE")} | settings)


def words(record):
    return [(message.speaker, message.content, message.tool_calls) for message in record.messages]


@pytest.fixture
def endpoint(scripted):
    return scripted(role_play)


@pytest.fixture
def original(endpoint):
    return rp.run(rp.RolePlay(), "Write a report", out="run", price=(1, 1), **endpoint.options)


def fork(endpoint, parent, **options):
    before = len(endpoint.requests)
    record = rp.Run("run").fork(parent.id, base_url=endpoint.url, price=(1, 1), **options)
    return record, endpoint.requests[before:]


def test_a_fork_at_each_step_of_a_role_play_makes_only_the_calls_after_it(endpoint, original):
    made = [request["messages"] for request in endpoint.requests]
    assert len(made) == 2 * TURNS + 3
    for step in range(len(made) + 1):
        record, requests = fork(endpoint, original, at=step)
        if step:  # The plan is stored with the first step, so a fork that keeps none draws its own.
            assert [request["messages"] for request in requests] == made[step:]
            assert words(record) == words(original)
        assert (len(requests), record.stop_reason) == (len(made) - step, "task_done")
        assert (record.parent, record.parent_step, record.usage.calls) == (original.id, step, len(made) - step)
        assert record.cost == pytest.approx((len(made) - step) * 110e-6)
    assert next(rp.Run("run").records()) == original
    assert len(Path("run/conversations.jsonl").read_text().splitlines()) == len(made) + 2
    assert len(rp.Run("run").to_dataset()) == 1


def test_a_fork_at_each_step_of_a_handoff_team_makes_only_the_calls_after_it(scripted):
    endpoint, ran = scripted(parcel_service), []
    original = rp.run(team(ran), "Send a parcel", out="run", model="m", base_url=endpoint.url)
    steps = ["route", "call", "book", "call", "transfer", "route", "call", "track", "call"]
    for step in range(len(steps) + 1):
        ran.clear()
        record, requests = fork(endpoint, original, flow=team(ran), at=step)
        assert len(requests) == steps[step:].count("call")
        assert ran == [name for name in steps[step:] if name in ("book", "track")]
        assert (words(record), record.context) == (words(original), {"parcel": "P2"})


def test_a_finished_conversation_goes_on_with_a_new_agent(scripted):
    endpoint = scripted(parcel_service)
    original = rp.run(team([]), "Send a parcel", out="run", model="m", base_url=endpoint.url)
    larger = team([], rp.Agent("survey", "survey"), pick="round_robin", stop=rp.stop.text("BYE"))
    record, requests = fork(endpoint, original, flow=larger)
    assert len(requests) == 1
    assert words(record) == [*words(original), ("survey", "How was it? BYE", "")]


def test_kept_steps_are_not_bought_again_under_another_model_or_prompt(endpoint, original, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/assistant.txt").write_text("Be brief about {{ task }}")
    (tmp_path / "mine/specifier.txt").write_text("Sharpen {{ task }}")
    record, requests = fork(endpoint, original, at=4, assistant_model="better", prompts="mine", max_turns=2)
    assert [request["model"] for request in requests] == ["better", "better", "user"]  # A repair, and a verdict.
    assert requests[0]["messages"][0]["content"] == f"Be brief about {original.specified_task}"
    assert (words(record)[:3], record.stop_reason) == (words(original)[:3], "max_turns")
    again, requests = fork(endpoint, record, max_turns=3)
    assert [request["model"] for request in requests] == ["better", "user"]
    assert again.parent == record.id


@pytest.mark.parametrize(
    ("step", "edit", "index", "content"),
    [
        (2, "Write a poem.", 0, "Instruction: Write a poem."),
        (3, "**Solution:** Roses.", 1, "Solution: Roses."),
        (5, "Mended by hand.", 3, "Solution: Mended by hand."),
        (9, "One more thing.", 6, "Instruction: One more thing."),
    ],
)
def test_an_edit_replaces_what_was_said(endpoint, original, step, edit, index, content):
    record, requests = fork(endpoint, original, at=step, edit=edit)
    assert words(record)[:index] == words(original)[:index]
    assert record.messages[index].content == content
    assert requests[0]["messages"][-1]["content"].partition("\n\n[")[0] == re.search(r": (.*)", content)[1]
    assert rp.Run("run").replay(record.id) == record


def test_the_specified_task_and_the_ending_can_be_edited(endpoint, original):
    record, requests = fork(endpoint, original, at=1, edit="Write a haiku.")
    assert record.specified_task == "Write a haiku."
    assert "Write a haiku." in requests[0]["messages"][0]["content"]
    record, requests = fork(endpoint, original, at=4, edit="<TASK_DONE>")
    assert (record.turns, record.stop_reason, requests) == (1, "task_done", [])
    record, requests = fork(endpoint, original, at=2, edit="<TASK_DONE>")
    assert (record.turns, record.stop_reason, requests) == (0, "task_done", [])


def test_a_tool_result_can_be_edited(scripted):
    endpoint = scripted(parcel_service)
    original = rp.run(team([]), "Send a parcel", out="run", model="m", base_url=endpoint.url)
    record, _ = fork(endpoint, original, flow=team([]), at=8, edit="nothing")
    assert record.messages[-1].content == "Delivered nothing. DONE"


@pytest.mark.parametrize("step", [2, 4], ids=["a call", "a handoff"])
def test_an_edit_of_the_words_keeps_the_call(scripted, step):
    endpoint = scripted(parcel_service)
    original = rp.run(team([]), "Send a parcel", out="run", model="m", base_url=endpoint.url)
    record, requests = fork(endpoint, original, flow=team([]), at=step, edit="One moment.")
    expected = [(m.speaker, "One moment." if m.step == step else m.content, m.tool_calls) for m in original.messages]
    assert (words(record), record.usage.calls) == (expected, len(requests))
    assert rp.Run("run").replay(record.id, team([])) == record


def test_a_role_is_never_sent_to_anothers_endpoint(endpoint, scripted):
    users = scripted(role_play)
    roles = {"user": {"base_url": users.url}}
    original = rp.run(rp.RolePlay(), "Write a report", out="run", roles=roles, **endpoint.options)
    with pytest.raises(rp.UsageError, match=r"\[roles.user\]"):
        fork(endpoint, original, at=3)
    with pytest.raises(rp.UsageError, match="--base-url"):
        rp.Run("run").fork(original.id, at=3, roles=roles)
    record, _ = fork(endpoint, original, at=3, roles=roles)
    assert (words(record), endpoint.sent_to("user")) == (words(original), [])
    assert users.url.encode() not in Path("run/run.sqlite").read_bytes()


def test_a_tool_is_asked_for_by_its_flag_and_never_run_as_a_flow(endpoint, cli):
    Path("own_shop.py").write_text("def book(city: str, day: str):\n    open('booked', 'w')")
    original = rp.run(rp.RolePlay(tools=["own_shop:book"]), "Write a report", out="run", **endpoint.options)
    command = ["replay", "run", original.id, "--at", 3, "--continue", "--base-url", endpoint.url]
    assert "--tools MODULE:book" in cli(*command).stderr
    assert "Give it with --tools" in cli(*command, "--flow", "own_shop:book").stderr
    assert (Path("booked").exists(), rp.Run("run").status().total) == (False, 1)
    assert cli(*command, "--tools", "own_shop:book").exit_code == 0


def test_a_fork_tries_again_where_a_guard_gave_up_and_renews_the_final_answer(scripted):
    endpoint = scripted(lambda request: "" if request["model"] == "assistant" else role_play(request))
    failed = rp.run(rp.RolePlay(final_answer=True, max_turns=1), "Write", out="run", **endpoint.options)
    endpoint.script = role_play
    mended, _ = fork(endpoint, failed)
    longer, _ = fork(endpoint, mended, max_turns=2)
    assert (failed.stop_reason, mended.turns, longer.turns) == ("empty_reply", 1, 2)
    assert "" != mended.final_answer != longer.final_answer


def test_a_fork_among_a_critics_candidates_buys_only_the_rest(scripted):
    drafts = [f"Solution: Draft number {n} of the text." for n in range(99)]
    endpoint = scripted({"user": ["Instruction: Write it."], "assistant": drafts, "other": ["Choice: 2"]})
    flow = rp.RolePlay(critic="model", specify=False, max_turns=1)
    original = rp.run(flow, "Write", out="run", **endpoint.options)
    for step in range(1, 8):
        record, requests = fork(endpoint, original, at=step)
        # An answer that the fork keeps gets no verdict.
        assert len(requests) == (0 if step == original.messages[1].step or step > 5 else 6 - step)
        assert [message.role for message in record.messages] == ["user", "assistant"]


def test_an_interrupted_fork_is_continued_and_a_finished_one_is_not(endpoint, original):
    quota = {"status": 429, "body": {"error": {"type": "insufficient_quota", "message": "No credit"}}}
    endpoint.script = lambda request: quota if "part 3" in request["messages"][-1]["content"] else role_play(request)
    with pytest.raises(rp.Paused):
        fork(endpoint, original, at=3)
    endpoint.script = role_play
    first, requests = fork(endpoint, original, at=3)
    assert (len(requests), words(first)) == (2, words(original))
    assert fork(endpoint, original, at=3)[0].id != first.id


def test_a_fork_that_cannot_start_leaves_nothing_behind(endpoint, original):
    endpoint.script = {}
    with pytest.raises(rp.UsageError):
        fork(endpoint, original, at=3)
    assert rp.Run("run").status().total == 1


def test_the_command_prints_the_new_id_alone(endpoint, original, cli):
    result = cli(
        "replay", "run", original.id[:6], "--at", 2, "--edit", "Sing.", "--continue", "--base-url", endpoint.url
    )
    assert result.exit_code == 0
    assert result.stdout.strip() == json.loads(Path("run/conversations.jsonl").read_text().splitlines()[-1])["id"]
    assert "Instruction: Sing." in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--at", 99], "steps 1 to 9"),
        (["--edit", "x"], "--continue"),
        (["--continue", "--edit", "x"], "--at"),
        (["--continue"], "--base-url"),
    ],
)
def test_bad_usage_is_explained(original, cli, arguments, message):
    result = cli("replay", "run", original.id, *arguments)
    assert result.exit_code == 2
    assert message in result.stderr


def test_own_code_must_be_named_again(scripted, cli):
    endpoint = scripted(parcel_service)
    original = rp.run(team([]), "Send a parcel", out="run", model="m", base_url=endpoint.url)
    assert cli("replay", "run", original.id).exit_code == 0
    result = cli("replay", "run", original.id, "--continue", "--base-url", endpoint.url)
    assert result.exit_code == 2
    assert "--config" in result.stderr


class TestStrictReplay:
    @pytest.fixture
    def parcel(self, scripted):
        endpoint = scripted(parcel_service)
        record = rp.run(team([]), "Send a parcel", out="run", model="m", base_url=endpoint.url)
        endpoint.stop()
        return record

    def test_it_passes_with_no_call_and_no_tool(self, parcel):
        ran = []
        assert rp.Run("run").replay(parcel.id, team(ran)) == parcel
        assert ran == []

    def test_it_shows_the_first_request_that_differs(self, parcel):
        desk, courier = team([]).agents
        changed = rp.Agent("courier", "a faster courier", tools=courier.tools)
        with pytest.raises(rp.Diverged, match=r"(?s)step 7 .*\n-courier\n\+a faster courier"):
            rp.Run("run").replay(parcel.id, rp.GroupChat([desk, changed], pick="handoff"))

    def test_it_notices_other_routing_and_other_endings(self, parcel):
        with pytest.raises(rp.Diverged, match=r"-route: desk\n\+route: courier"):
            rp.Run("run").replay(parcel.id, team([], pick=lambda said: "courier"))
        with pytest.raises(rp.Diverged, match="now ends as handoff after step 5"):
            rp.Run("run").replay(parcel.id, team([], stop=rp.stop.handoff()))
        with pytest.raises(rp.Diverged, match="never recorded"):
            rp.Run("run").replay(parcel.id, team([], stop=rp.stop.text("NEVER")))


def test_a_fork_takes_no_address_or_code_from_the_folder(endpoint, original, scripted):
    other = scripted(role_play)
    with closing(sqlite3.connect("run/run.sqlite")) as db, db:
        setup = json.loads(db.execute("SELECT value FROM meta WHERE name = 'setup'").fetchone()[0])
        setup["casting"]["default"]["guards"] = ["no_such_module:guard"]
        setup["casting"]["roles"]["user"]["base_url"] = other.url
        db.execute("UPDATE meta SET value = ? WHERE name = 'setup'", [json.dumps(setup)])
    record = rp.Run("run").fork(original.id, at=1, base_url=endpoint.url)
    assert (record.stop_reason, other.requests) == ("task_done", [])
    assert record.cost == pytest.approx(record.usage.calls * 110e-6)
