import json
from itertools import pairwise

import pytest

import camel_rp as rp
from tests.support.dialogue import (
    DIALOGUE,
    DONE,
    SOLUTIONS,
    SPECIFIED,
    by_position,
    said,
    script,
    text_of,
)

SLOT = "Solution: <YOUR_SOLUTION>\nNext request."
PLAN = "1. Choose the vegetables.\n2. Write the recipe."


def play(endpoint, flow="roleplay", task="Plan cheap meals", **options):
    return rp.run(flow, task, **(endpoint.options | options))


def test_in_the_papers_protocol_each_side_has_both_roles_the_specified_task_and_the_markers(scripted):
    endpoint = scripted(script())
    record = play(endpoint, rp.RolePlay(assistant="Cook", user="Student", take_stock=False))
    assert (record.stop_reason, record.protocol, said(record)) == ("task_done", "paper", DIALOGUE)
    assert record.specified_task == f"Plan cheap meals\n\n{SPECIFIED}"
    assert record.usage.calls == len(endpoint.requests) == 6
    assert not any("response_format" in request for request in endpoint.requests)
    for side in ("user", "assistant"):
        system = endpoint.sent_to(side)[0]["messages"][0]["content"]
        assert system == record.system_prompts[side]
        assert all(part in system for part in ("Cook", "Student", record.specified_task))
    assert [message["content"] for message in endpoint.sent_to("assistant")[-1]["messages"][1:]] == DIALOGUE[:3]


@pytest.mark.parametrize("options", [{"take_stock": False}, {"guards_off": ["mistake", "flake"]}])
def test_without_verdicts_no_call_follows_the_last_turn(scripted, options):
    endpoint = scripted(script())
    record = play(endpoint, max_turns=1, specify=False, **options)
    assert (record.stop_reason, said(record), len(endpoint.requests)) == ("max_turns", DIALOGUE[:2], 2)


def test_each_request_extends_the_previous_one_and_alternates(scripted):
    endpoint = scripted(script())
    play(endpoint)
    for side in ("user", "assistant"):
        requests = [request["messages"] for request in endpoint.sent_to(side)]
        assert all(later[:-2] == earlier for earlier, later in pairwise(requests))
        roles = [message["role"] for message in requests[-1]]
        assert roles == ["system", *["user", "assistant"] * (len(requests) - 1), "user"]


@pytest.mark.parametrize("given", [{}, {"temperature": 0}, {"top_p": 0.5, "max_tokens": 70}])
def test_only_the_parameters_that_were_set_are_sent(scripted, given):
    endpoint = scripted(script())
    play(endpoint, **given)
    for request in endpoint.requests:
        always = ("model", "messages") if request["model"] == "assistant" else ("model", "messages", "response_format")
        assert {name: value for name, value in request.items() if name not in always} == given


def test_a_repair_note_is_in_the_last_user_message_and_never_later(scripted):
    endpoint = scripted(script(assistant=[SLOT, *SOLUTIONS]))
    record = play(endpoint)
    first, again, later = (request["messages"] for request in endpoint.sent_to("assistant"))
    assert again[:-1] == first[:-1]
    assert again[-1]["role"] == "user"
    assert again[-1]["content"].startswith(first[-1]["content"] + "\n\n[")
    assert later[: len(first)] == first
    note = again[-1]["content"].removeprefix(first[-1]["content"]).strip()
    assert sum(note in text_of(request) for request in endpoint.requests) == 1
    assert not any("YOUR_SOLUTION" in text_of(request) for request in endpoint.requests)
    assert (said(record), record.repairs) == (DIALOGUE, {"placeholder": 1})


def test_a_guard_can_be_switched_off(scripted):
    record = play(scripted(script(assistant=[SLOT, SOLUTIONS[1]])), guards_off="placeholder")
    assert (said(record)[1], record.repairs) == (SLOT, {})


def test_an_own_guard_tells_the_model_why_and_names_the_stop(scripted):
    def no_oil(turn):
        return "oil" in turn.body and "Use no oil."

    endpoint = scripted(script())
    record = play(endpoint, rp.RolePlay(guards=[no_oil]))
    assert (record.stop_reason, said(record), record.repairs) == ("no_oil", DIALOGUE[:2], {"no_oil": 3})
    assert "Use no oil." in endpoint.requests[-1]["messages"][-1]["content"]


def test_the_plan_guides_the_ai_user_who_writes_its_own_instructions(scripted):
    endpoint = scripted(script(other=[SPECIFIED, PLAN]))
    record = play(endpoint, plan=True)
    assert (record.plan, record.instructions_from, said(record)) == (PLAN, "user", DIALOGUE)
    assert SPECIFIED in text_of(endpoint.sent_to("other")[1])
    assert PLAN in record.system_prompts["user"]
    assert PLAN not in record.system_prompts["assistant"]


@pytest.mark.parametrize("flow", ["code", "qa", "natural"])
def test_a_plan_that_was_paid_for_is_used_in_every_flow(scripted, flow):
    record = play(scripted(script(other=[PLAN])), flow, plan=True, specify=False)
    assert PLAN in record.system_prompts["user"]


def test_structured_turns_give_the_same_transcript(scripted):
    turns = [
        {"instruction": "List three vegetables that store well.", "input": "", "done": False},
        {"instruction": "Give a soup recipe that uses them.", "input": "carrots, cabbage, onions", "done": False},
        {"instruction": "", "input": "", "done": True},
    ]
    endpoint = scripted(script(user=['{"instruction": "List th', *map(json.dumps, turns)]))
    record = play(endpoint, structured=True, take_stock=False)
    assert (record.stop_reason, said(record)) == ("task_done", DIALOGUE)
    assert {request["response_format"]["type"] for request in endpoint.sent_to("user")} == {"json_schema"}
    assert not any("response_format" in request for request in endpoint.sent_to("assistant"))


def test_structured_turns_work_where_the_endpoint_has_no_schemas(scripted):
    refusal = {"status": 400, "body": {"error": {"message": "response_format json_schema is not supported"}}}
    endpoint = scripted(lambda request: refusal if "response_format" in request else by_position(request))
    assert said(play(endpoint, structured=True)) == DIALOGUE


def test_the_final_answer_is_one_more_call_outside_the_transcript(scripted):
    endpoint = scripted(script(other=["Buy carrots, then simmer them."]))
    record = play(endpoint, final_answer=True, specify=False)
    assert (record.final_answer, said(record), record.usage.calls) == ("Buy carrots, then simmer them.", DIALOGUE, 6)
    assert all(part in text_of(endpoint.requests[-1]) for part in ("keep for weeks", "simmer for 25 minutes"))


def test_a_window_keeps_the_last_turns_in_requests_and_all_in_the_record(scripted):
    animals = ["owl", "fox", "elk", "bee", "cod", "yak"]
    endpoint = scripted(
        {
            "user": [*(f"Instruction: Name the home of the {animal}." for animal in animals), DONE],
            "assistant": [f"Solution: Habitat {number}." for number in range(6)],
        }
    )
    assert play(endpoint, window=2, specify=False).turns == 6
    last = endpoint.sent_to("assistant")[-1]
    assert [animal for animal in animals if f"the {animal}." in text_of(last)] == ["bee", "cod", "yak"]
    assert {request["messages"][1]["role"] for request in endpoint.requests} == {"user"}
    assert max(len(request["messages"]) for request in endpoint.requests) == 6


@pytest.mark.parametrize("flow", ["roleplay", "code", "qa", "natural"])
def test_the_language_reaches_every_agent_that_writes(scripted, flow):
    endpoint = scripted(by_position)
    play(endpoint, flow, language="Swahili", specify=True, plan=True, final_answer=True)
    assert endpoint.requests
    assert all("Swahili" in text_of(request) for request in endpoint.requests)


def test_samples_have_their_own_ids_and_every_draw_its_own_repeatable_seed(scripted):
    def seeds(out):
        endpoint = scripted(by_position)
        run = rp.generate("roleplay", ["Plan meals"], out=out, samples=3, seed=7, **endpoint.options)
        assert len({record.id for record in run.records()}) == 3
        return {request["seed"] for request in endpoint.requests}

    first = seeds("a")
    assert len(first) == 18
    assert seeds("b") == first


def test_code_flow_uses_language_and_domain(scripted):
    record = play(scripted(script()), "code", {"task": "Sort orders", "Language": "Rust", "domain": "Baking"})
    assert record.flow == "code"
    assert all("Rust" in prompt for prompt in record.system_prompts.values())
    assert "Baking" in record.system_prompts["user"]


@pytest.mark.parametrize("blank", ["", None])
def test_a_blank_cell_is_like_a_missing_one(scripted, blank):
    endpoint = scripted(by_position)
    record = play(endpoint, "code", {"task": "Sort orders", "language": blank})
    assert record.id == play(endpoint, "code", "Sort orders").id
    assert "Python" in record.system_prompts["assistant"]


def test_qa_flow_is_one_problem_and_its_solution(scripted):
    endpoint = scripted(script())
    record = play(endpoint, "qa", {"task": "A word problem", "topic": "Botany"})
    assert (record.stop_reason, said(record), len(endpoint.requests)) == ("task_done", DIALOGUE[:2], 2)
    assert "Botany" in record.system_prompts["user"]


def test_natural_flow_hides_persona_goal_and_task_from_the_assistant(scripted):
    talk = ["my basil keeps dying, any idea why?", "Most often it is too much water. Let the soil dry first."]
    endpoint = scripted({"other": ["SECRET case"], "user": [talk[0], DONE], "assistant": ["", talk[1]]})
    record = play(endpoint, "natural", {"task": "SECRET task", "persona": "SECRET nurse", "goal": "SECRET pesto"})
    assert (record.stop_reason, said(record)) == ("task_done", talk)
    assert all(part in record.system_prompts["user"] for part in ("SECRET nurse", "SECRET pesto", "SECRET case"))
    assert ["SECRET" in text_of(request) for request in endpoint.sent_to("assistant")] == [False, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_turns": 0}, "max_turns"),
        ({"model": "m"}, "no setting model"),
        ({"candidates": 4}, "--critic"),
        ({"guards_off": ["flaky"]}, "the guards are"),
    ],
)
def test_bad_settings_of_a_flow_are_usage_errors(options, message):
    with pytest.raises(rp.UsageError, match=message):
        rp.RolePlay(**options)
