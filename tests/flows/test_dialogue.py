"""The default dialogue: a private brief, a drawn plan, and an AI user that judges each answer."""

import json
import random
import re
from collections import Counter
from statistics import median

import pytest

import camel_rp as rp
from tests.support.dialogue import lines_of, said, text_of, write

TASK = "Plan cheap meals"
BRIEF = {"case": "SECRET: I cook for six.", "needs": ["SECRET menu", "SECRET prices"], "opening": "Plan my meals."}
ANSWERS = ["Soup on Monday.", "Stew on Tuesday.", "Pie on Wednesday.", "Tart on Thursday."]


def stock(message="", verdict="fine", to_do=()):
    return json.dumps({"last_answer": verdict, "to_do": list(to_do), "message": message})


def script(*user, assistant=ANSWERS, brief=BRIEF):
    return {"other": [json.dumps(brief)], "user": list(user), "assistant": assistant}


def play(endpoint, flow="roleplay", task=TASK, **options):
    return rp.run(flow, task, out="run", **endpoint.options | options)


def exported(**options):
    rp.Run("run").export("rows.jsonl", **options)
    return [row["messages"] for row in lines_of("rows.jsonl")]


def words(record):
    return [re.sub(r"^\w+:\s", "", text).removesuffix("\nInput: None") for text in said(record)]


def ends_at_once(request):
    return {"other": json.dumps(BRIEF), "user": stock(), "assistant": ANSWERS[0]}[request["model"]]


def many(endpoint, count, flow="roleplay", out="run", **options):
    tasks = [f"Task {number}" for number in range(count)]
    run = rp.generate(flow, tasks, out=out, progress=False, **endpoint.options | options)
    return sorted(run.records(), key=lambda record: record.id)


@pytest.mark.parametrize("flow", ["roleplay", "code", "natural"])
def test_the_brief_opens_and_only_the_ai_user_has_the_rest(scripted, flow):
    endpoint = scripted(script(stock("And Tuesday?", to_do=["prices"]), stock()))
    record = play(endpoint, flow)
    assert [request["model"] for request in endpoint.requests] == ["other", *["assistant", "user"] * 2]
    assert (record.specified_task, record.needs) == (f"{TASK}\n\n{BRIEF['case']}", BRIEF["needs"])
    assert (record.stop_reason, record.completed, record.protocol) == ("task_done", True, "brief")
    assert all(part in record.system_prompts["user"] for part in (TASK, BRIEF["case"], *BRIEF["needs"]))
    for request in endpoint.sent_to("assistant"):
        assert "SECRET" not in text_of(request)
        assert TASK not in text_of(request)
    assert json.loads(lines_of("run/conversations.jsonl")[0]["needs"]) == BRIEF["needs"]


@pytest.mark.parametrize("flow", ["roleplay", "code", "natural"])
@pytest.mark.parametrize(
    "text",
    [
        "Plain words.",
        "Two classes.\n\nUser: the owner.\nHuman: anyone.",
        "Double it.\nInput: 2",
        "Double it.\nInput: None",
        "End each reply with:\nNext request.",
        "Print this last.\n<TASK_DONE>\nThen stop.",
        "    indented = True\n    again = 1",
        "### Solution\nAdd them.",
        "A readme:\n```markdown\nRun:\n```sh\nmake\n```\n```",
        "Use this form:\n\n<think>\nsteps\n</think>\n\nthen answer.",
    ],
)
def test_a_row_is_what_the_assistant_saw_and_no_word_is_altered(scripted, flow, text):
    endpoint = scripted(script(stock(text), stock(), assistant=[text, ANSWERS[1]]))
    play(endpoint, flow)
    [row] = exported()
    assert row[:-1] == endpoint.sent_to("assistant")[-1]["messages"]
    assert [message["content"] for message in row[1:]] == [BRIEF["opening"], text, text, ANSWERS[1]]


def test_a_row_with_documents_is_what_the_assistant_saw(scripted):
    write("help/meals.md", "# Meals\n\nPlan meals around soup on Monday.")
    endpoint = scripted(script(stock("Which soup for my meals?"), stock()))
    play(endpoint, "natural", documents=["help"])
    [row] = exported()
    assert "around soup" in row[1]["content"]
    assert row[:-1] == endpoint.sent_to("assistant")[-1]["messages"]


@pytest.mark.parametrize("brief", [BRIEF | {"opening": " "}, {"case": "I cook for six."}])
def test_without_an_opening_the_ai_user_opens(scripted, brief):
    record = play(scripted(script(stock("Feed six of us."), stock(), brief=brief)))
    assert words(record) == ["Feed six of us.", ANSWERS[0]]


def test_an_opening_that_a_guard_rejects_is_not_said(scripted):
    def no_plans(turn):
        return turn.role == "user" and "Plan" in turn.body

    record = play(scripted(script(stock("Feed us."), stock())), guards=[no_plans])
    assert words(record) == ["Feed us.", ANSWERS[0]]


def test_a_broken_brief_is_asked_for_again(scripted):
    endpoint = scripted(script(stock()) | {"other": ['{"case": "I cook', f"Here:\n```json\n{json.dumps(BRIEF)}\n```"]})
    record = play(endpoint)
    assert (record.needs, record.repairs) == (BRIEF["needs"], {"invalid_output": 1})


def test_the_brief_of_a_person_builds_on_the_row(scripted):
    endpoint = scripted(script(stock()))
    row = {"task": "Orders", "persona": "A baker", "goal": "Cancel one", "facts": "order 118", "manner": "in verse"}
    assert play(endpoint, "natural", row).manner == "in verse"
    for model in ("other", "user"):
        assert all(cell in text_of(endpoint.sent_to(model)[0]) for cell in row.values())


def test_an_ending_with_work_left_is_giving_up(scripted):
    record = play(scripted(script(stock(to_do=["a discount"]))))
    assert (record.stop_reason, record.completed, record.kept) == ("gave_up", True, True)


def test_an_ending_before_any_answer_is_asked_for_again(scripted):
    record = play(scripted(script(stock(), stock("Feed us."), stock())), specify=False)
    assert (record.turns, record.repairs) == (1, {"early_done": 1})


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ("And Tuesday?", "And Tuesday?"),
        (f"Here you go:\n```json\n{stock('And Tuesday?')}\n```", "And Tuesday?"),
        ('It gave {"message": "Not found"}. Why?', 'It gave {"message": "Not found"}. Why?'),
        ('{"last_answer": null, "to_do": "more", "message": "And Tuesday?"}', "And Tuesday?"),
        (stock("Thanks, bye!"), "Thanks, bye!"),
        ('It gave {"id": 1, "done": false}. Why?', 'It gave {"id": 1, "done": false}. Why?'),
        ('{"message": "Not found"}\n\nWhy?', '{"message": "Not found"}\n\nWhy?'),
        ('```json\n{"a": 1}\n```\nAs YAML?', '```json\n{"a": 1}\n```\nAs YAML?'),
        (stock('It prints "a" </think> B'), 'It prints "a" </think> B'),
        ("<think>Hm.</think>" + stock('Log: "a\n<|endoftext|>\nB'), 'Log: "a\n<|endoftext|>\nB'),
        (stock("[Task]\n\nA poem."), "[Task]\n\nA poem."),
    ],
)
def test_an_endpoint_without_schemas_is_understood(scripted, reply, message):
    record = play(scripted(script(reply, "<TASK_DONE>")))
    assert (record.stop_reason, words(record)[2:], record.repairs) == ("task_done", [message, ANSWERS[1]], {})


@pytest.mark.parametrize(
    "reply",
    [
        'Sure: {"last_answer": "fine", "to_do": ["SECRET"], "message": "Say "hi"."}',
        "{'last_answer': 'fine', 'to_do': ['SECRET'], 'message': 'More.'}",
        "**last_answer**: fine\n**to_do**: SECRET\n**message**: More.",
    ],
)
def test_fields_that_cannot_be_read_are_never_said(scripted, reply):
    record = play(scripted(script(reply, stock("More."), stock())))
    assert (words(record)[2:], record.repairs) == (["More.", ANSWERS[1]], {"invalid_output": 1})


def test_a_reviewers_objection_cannot_tell_the_assistant_the_task(scripted):
    replies = [json.dumps(each) for each in (BRIEF, {"reason": "Sound.", "ok": True})]
    endpoint = scripted(script(stock()) | {"other": replies})
    play(endpoint, "natural", review=True)
    [_, review] = endpoint.sent_to("other")
    assert ANSWERS[0] in text_of(review)
    assert TASK not in text_of(review)


def test_a_redrawn_answer_keeps_its_passages_and_makes_a_pair(scripted):
    write("help/meals.md", "# Meals\n\nPlan meals around soup on Monday.")
    play(scripted(script(stock("No.", "mistake"), stock())), documents=["help"])
    rp.Run("run").export("pairs.jsonl", format="preference")
    [pair] = lines_of("pairs.jsonl")
    assert "around soup" in pair["prompt"][-1]["content"]
    assert (pair["chosen"][0]["content"], pair["rejected"][0]["content"]) == (ANSWERS[1], ANSWERS[0])


def test_an_extended_row_with_documents_has_the_prompt_that_the_assistant_had(scripted):
    write("help/meals.md", "# Meals\n\nPlan meals around soup on Monday.")
    play(scripted(script(stock())), documents=["help"])
    endpoint = scripted(script(stock("Which soup?"), stock(), assistant=ANSWERS[1:]))
    rp.generate("roleplay", "run", out="longer", extend=1, documents=["help"], **endpoint.options).export("rows.jsonl")
    assert lines_of("rows.jsonl")[0]["messages"][:-1] == endpoint.sent_to("assistant")[-1]["messages"]


def test_a_verdict_that_sent_an_answer_back_cannot_be_edited_into_a_message(scripted):
    endpoint = scripted(script(stock("No.", "mistake"), stock()))
    record = play(endpoint)
    with pytest.raises(rp.UsageError, match="Step 4 sent the answer of step 3 back"):
        rp.Run("run").fork(record.id, at=4, edit="And Tuesday?", **endpoint.options)


def test_a_failed_attempt_is_mended_from_its_flaw(scripted):
    user = [stock("No.", "mistake"), stock("Not stew.", "mistake"), stock()]
    endpoint = scripted(script(*user, assistant=[*ANSWERS[:2], "", "", "", ANSWERS[2]]))
    run = rp.generate("roleplay", [TASK], out="run", target=1, **endpoint.options)
    assert [words(record) for record in run.records() if record.kept] == [[BRIEF["opening"], ANSWERS[2]]]
    assert len(endpoint.sent_to("other")) == 1


@pytest.mark.parametrize("verdict", ["mistake", "flake"])
def test_a_faulted_answer_is_drawn_again_with_nothing_added(scripted, verdict):
    endpoint = scripted(script(stock("SECRET objection", verdict), stock()))
    record = play(endpoint)
    first, again = endpoint.sent_to("assistant")
    assert again == first
    assert (words(record), record.repairs, record.flaw) == ([BRIEF["opening"], ANSWERS[1]], {verdict: 1}, "")
    assert ANSWERS[0] not in text_of(endpoint.requests[-1])
    rp.Run("run").export("pairs.jsonl", format="preference")
    [pair] = lines_of("pairs.jsonl")
    assert (pair["chosen"][0]["content"], pair["rejected"][0]["content"]) == (ANSWERS[1], ANSWERS[0])


def test_after_a_second_verdict_the_answer_stands_as_flawed_and_the_row_ends_before_it(scripted):
    replies = [stock("Tuesday?"), stock("No.", "mistake"), stock("Not pie.", "mistake"), stock()]
    record = play(scripted(script(*replies)))
    assert words(record)[1:] == [ANSWERS[0], "Tuesday?", ANSWERS[2], "Not pie.", ANSWERS[3]]
    assert [message.flaw for message in record.messages] == ["", "", "", "mistake", "", ""]
    assert [message["content"] for message in exported()[0][1:]] == [BRIEF["opening"], ANSWERS[0]]
    assert rp.Run("run").replay(record.id) == record


def test_run_says_which_turn_is_flawed(scripted, cli):
    endpoint = scripted(script(stock("Tuesday?"), stock("No.", "flake"), stock("", "flake")))
    assert "flake in turn 2" in cli("run", TASK, *endpoint.flags).output


@pytest.mark.parametrize("off", ["mistake", "all"])
def test_a_verdict_can_be_switched_off(scripted, off):
    record = play(scripted(script(stock("Not soup.", "mistake"), stock())), guards_off=[off])
    assert (words(record)[1:], record.flaw, record.repairs) == ([ANSWERS[0], "Not soup.", ANSWERS[1]], "", {})


def test_the_last_answer_is_judged_too_and_a_higher_limit_buys_nothing_again(scripted):
    endpoint = scripted(script(stock("No.", "mistake"), stock("And Wednesday?"), stock()))
    record = play(endpoint, max_turns=1)
    assert (record.stop_reason, words(record)[1:], len(endpoint.requests)) == ("max_turns", [ANSWERS[1]], 5)
    record = play(endpoint, max_turns=5)
    assert (words(record)[1:], len(endpoint.requests)) == ([ANSWERS[1], "And Wednesday?", ANSWERS[2]], 7)


def test_one_answer_to_the_task_itself_takes_one_call(scripted):
    endpoint = scripted(script())
    play(endpoint, first_message="task", max_turns=1)
    assert len(endpoint.requests) == 1


def test_an_answer_that_a_person_wrote_is_never_sent_back(scripted):
    record = play(scripted(script(stock())))
    endpoint = scripted(script(stock("Not toast.", "mistake"), stock()))
    fork = rp.Run("run").fork(record.id, at=3, edit="Toast.", **endpoint.options)
    assert (words(fork)[1:3], fork.flaw) == (["Toast.", "Not toast."], "")
    assert (fork.needs, fork.moves) == (record.needs, record.moves)


@pytest.mark.parametrize("seed", range(4))
def test_a_run_that_fails_at_any_call_ends_as_an_undisturbed_one(scripted, seed):
    def model(failures):
        answered, draw = Counter(), random.Random(seed)

        def answer(request):
            if draw.random() < failures:
                return {"status": 400, "body": {"error": {"message": "Bad luck"}}}
            answered[request["model"]] += 1
            if request["model"] != "user":
                return json.dumps(BRIEF) if request["model"] == "other" else f"Dish {answered['assistant']}."
            verdict = random.Random(f"{seed} {answered['user']}").choice(["fine", "mistake", "flake"])
            return stock(f"More {answered['user']}" * (answered["user"] < 8), verdict)

        return scripted(answer), answered

    (steady, needed), (shaky, answered) = model(0), model(0.3)
    expected = rp.run("roleplay", TASK, out="steady", **steady.options)
    while (record := play(shaky)).error:
        pass
    assert (record.messages, record.repairs, answered) == (expected.messages, expected.repairs, needed)


def test_plans_follow_the_seed_and_stay_within_the_limit(scripted):
    endpoint = scripted(ends_at_once)
    plans = [record.moves for record in many(endpoint, 100, seed=1)]
    assert plans == [record.moves for record in many(endpoint, 100, out="same", seed=1)]
    assert plans != [record.moves for record in many(endpoint, 100, out="other", seed=2)]
    assert sum(3 <= len(moves) + 1 <= 8 for moves in plans) >= 85
    assert {len(record.moves) + 1 for record in many(endpoint, 30, out="short", max_turns=3)} <= {2, 3}


def test_the_moves_are_a_file_and_an_early_one_gets_two_turns_after_it(scripted):
    write("mine/moves.txt", "# Mine\nrule (early): set a RULE\n\nhaggle over the PRICE\n")
    endpoint = scripted(ends_at_once)
    plans = [record.moves for record in many(endpoint, 40, prompts="mine")]
    assert {move for moves in plans for move in moves} == {"rule", "haggle over the PRICE"}
    assert not any("rule" in moves[-2:] for moves in plans)
    notes = [request["messages"][-1]["content"] for request in endpoint.sent_to("user")]
    assert sum("set a RULE" in note for note in notes) == sum(moves[0] == "rule" for moves in plans)
    assert not any("PRICE" in text_of(request) for request in endpoint.sent_to("assistant"))


def test_a_file_without_a_move_is_refused_before_any_call(scripted):
    write("mine/moves.txt", "# None\n")
    endpoint = scripted(ends_at_once)
    with pytest.raises(rp.UsageError, match="has no move"):
        play(endpoint, prompts="mine")
    assert endpoint.requests == []


def test_the_plan_never_stops_a_conversation(scripted):
    endpoint = scripted(script(*(stock(f"More {number}") for number in range(12)), stock()))
    record = play(endpoint)
    assert (record.stop_reason, record.turns) == ("task_done", 13)


def test_most_people_are_plain_and_as_brief_as_real_ones(scripted):
    write("mine/specifier.txt", "{{ opening_words }}")
    endpoint = scripted(ends_at_once)
    manners = Counter(record.manner for record in many(endpoint, 200, "natural", prompts="mine"))
    assert manners["plain"] > 120
    assert len(manners) > 8
    assert 10 <= median(int(text_of(request)) for request in endpoint.sent_to("other")) <= 15


def test_a_task_with_a_known_answer_gets_no_move_and_a_labelled_result(scripted):
    write("mine/assistant.txt", "{{ labels_answer }}")
    endpoint = scripted(script(stock(), assistant=["Answer: 12"]))
    rows = [{"task": "What is 3 x 4?", "answer": "12"}]
    [record] = rp.generate(
        "roleplay", rows, out="run", answer_column="answer", prompts="mine", **endpoint.options
    ).records()
    assert (record.moves, record.system_prompts["assistant"], record.kept) == ([], "True", True)
