"""A task that names one piece of work is asked for whole, and the AI user then has questions about the work."""

import json
import re
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.dialogue import said, script, text_of, write

MENU = "Plan a week of dinners for a family of four"
BACKUPS = "Set up nightly backups for a clinic, with a way to test a restore"
ANSWERS = [
    "Solution: Lentil soup on weekdays, and bean stew at the weekend.\nNext request.",
    "Solution: Lentils cost little, and they keep for a year.\nNext request.",
    "Solution: Use split peas, and cook them twenty minutes longer.\nNext request.",
]
QUESTIONS = ["Why did you choose lentils?", "What should I do if the shop has run out?"]
STARTER = [json.loads(line) for line in (Path(rp.__file__).parents[1] / "tasks/starter.jsonl").read_text().splitlines()]


def stock(*to_do):
    return json.dumps({"to_do": to_do, "instruction": "".join(to_do[:1])})


def play(scripted, task=MENU, then=QUESTIONS, assistant=ANSWERS, other=(), **options):
    user = [stock(task), *map(stock, then), stock()]
    endpoint = scripted(script(user=user, assistant=assistant, other=other))
    return endpoint, rp.run("roleplay", task, **(endpoint.options | {"specify": bool(other)} | options))


def notes(endpoint):
    return [request["messages"][-1]["content"].rpartition("\n\n[")[2] for request in endpoint.sent_to("user")]


def dictated(note):
    return json.loads(note[note.index("{") : note.rindex("}") + 1])["instruction"]


@pytest.mark.parametrize("task", [row["task"] for row in STARTER])
def test_every_starter_task_is_asked_for_whole(scripted, task):
    endpoint, _ = play(scripted, task, max_turns=1)
    assert dictated(notes(endpoint)[0]) == f"{task}."
    assert "They will ask for the other pieces later" not in text_of(endpoint.sent_to("assistant")[0])


def test_the_specifiers_facts_go_with_the_task_and_do_not_divide_it(scripted):
    facts = "We have $60, and a small oven."
    endpoint, _ = play(scripted, other=[json.dumps({"kind": "vague", "details": facts})], max_turns=1)
    assert dictated(notes(endpoint)[0]) == f"{MENU}. {facts}"


@pytest.mark.parametrize(
    ("facts", "is_added"),
    [
        ("I have a family of four, and need dinners for a week.", False),
        ("I have 2 hours to plan a week of dinners for the family.", True),
        ("I have a vegan child in the family.", True),
    ],
)
def test_a_specifier_that_only_says_the_task_again_adds_nothing(scripted, facts, is_added):
    _, record = play(scripted, other=[json.dumps({"kind": "vague", "details": facts})], max_turns=1)
    assert record.specified_task == (f"{MENU}. {facts}" if is_added else MENU)


@pytest.mark.parametrize("task", ['Write a poem called "Dawn"', r"Explain the path C:\new\table", "Explain a\tb"])
def test_a_task_that_json_would_change_is_not_dictated(scripted, task):
    endpoint, _ = play(scripted, task, max_turns=1)
    assert ("all of it at once" in notes(endpoint)[0], "{" in notes(endpoint)[0]) == (True, False)


def test_without_stock_the_assistant_is_not_told_to_do_all_at_once(scripted):
    endpoint, _ = play(scripted, max_turns=1, take_stock=False)
    assert "They will ask for the other pieces later" in text_of(endpoint.sent_to("assistant")[0])


def test_the_specifier_is_not_asked_to_add_to_a_list_of_pieces(scripted):
    endpoint, _ = play(scripted, "Write a menu, a list, and a poster", other=['{"kind": "concrete"}'], max_turns=1)
    assert "vague" not in text_of(endpoint.requests[0])
    assert "List the things" in notes(endpoint)[0]


def test_a_stored_specifier_prompt_keeps_the_fields_that_it_names(scripted):
    write("mine/specifier.txt", 'Give "kind", "situation" and "details" for: {{ task }}')
    reply = json.dumps({"kind": "vague", "situation": "I have 20 euros", "details": "Give me a menu."})
    _, record = play(scripted, other=[reply], prompts="mine", max_turns=1)
    assert record.specified_task == f"{MENU}. I have 20 euros. Give me a menu."


@pytest.mark.parametrize("task", ["Proofread this:\nTeh cat sat.", "Proofread this: " + "Teh cat sat. " * 40])
def test_material_in_the_task_is_not_paid_for_again(scripted, task):
    endpoint, _ = play(scripted, task, max_turns=1)
    assert "all of it at once" in notes(endpoint)[0]
    assert "Teh cat" not in notes(endpoint)[0]


def test_with_a_plan_the_task_is_split(scripted):
    endpoint, _ = play(scripted, other=["1. Choose dishes.\n2. List what to buy."], specify=False, plan=True)
    assert "Split the whole task" in notes(endpoint)[0]


@pytest.mark.parametrize("task", [MENU, f"{MENU}."])
def test_two_questions_of_different_kinds_follow_the_work(scripted, task):
    endpoint, record = play(scripted, task)
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 3, {})
    assert said(record)[2] == f"Instruction: {QUESTIONS[0]}\nInput: None"
    _, second, third, last = notes(endpoint)
    assert len({re.search(r'Begin it with "(.+?)"', note)[1] for note in (second, third)}) == 2
    assert "used up" in last


@pytest.mark.parametrize(("then", "is_short"), [(QUESTIONS[0], True), ("Can you write a second week?", False)])
def test_the_answer_to_a_question_about_the_work_is_to_be_short(scripted, then, is_short):
    endpoint, record = play(scripted, then=[then])
    first, second = (request["messages"][-1]["content"] for request in endpoint.sent_to("assistant"))
    assert ("four sentences" in first, "four sentences" in second) == (False, is_short)
    assert not any("four sentences" in text for text in said(record))


@pytest.mark.parametrize(
    ("task", "is_one"),
    [
        ("Explain how tides work", True),
        ("Our crew needs you to explain how tides work", True),
        ("Write a letter to explain the delay", False),
        (MENU, False),
    ],
)
def test_an_explanation_gets_no_question_about_a_choice(scripted, task, is_one):
    endpoint, _ = play(scripted, task)
    assert ("that the answers do not mention" in notes(endpoint)[2] or "first answer" in notes(endpoint)[2]) is is_one


def test_a_user_with_no_question_ends_the_conversation(scripted):
    _, record = play(scripted, then=[])
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 1, {})


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        ("Write a function that doubles a number", "Solution:\n```python\ndouble = lambda x: 2 * x\n```"),
        ("A crate holds 37 eggs. How many do 30 crates hold?", "Solution: They hold 1110."),
        ("calculate the sum of 12 and a third of 75", "Solution: It is 37."),
        ("A crate holds 37 eggs. Find the number in 30 crates.", "Solution: They hold 1110."),
        ("一箱有37个鸡蛋，30箱有多少个？", "Solution: 1110个。"),
        ("Write the function double, with a docstring", 'Solution:\n```python\ndef double(x):\n    """Twice."""\n```'),
    ],
)
def test_no_question_follows_a_result_that_a_check_would_read(scripted, task, answer):
    endpoint, _ = play(scripted, task, [], [answer])
    assert "used up" in notes(endpoint)[1]


@pytest.mark.parametrize(("task", "options"), [(MENU, {"language": "German"}), ("Schrijf een brief of mail", {})])
def test_a_conversation_in_another_language_is_given_no_english_words_to_copy(scripted, task, options):
    endpoint, _ = play(scripted, task, **options)
    assert notes(endpoint)[1].endswith(f"Write it in {options.get('language', 'the language of the task')}.]")
    assert ("translation" in notes(endpoint)[0]) is bool(options)


@pytest.mark.parametrize(
    ("task", "is_one"),
    [
        ("Draft a script about a lens. Address the listener throughout, and end on one detail.", True),
        ("I need a notice in English and a French version, both saying that the lift is shut.", True),
        ("Invent a game with cups. Nobody should be knocked out, and it has to end in 15 minutes.", True),
        ("Write a text that says no warmly, and leave money out of it.", True),
        ("Draft a script about a lens. Keep it short, and add a quiz.", False),
        ("The fair is on Friday. We need to have a menu, a list, and a poster.", False),
        ("Write a menu, a list, and a poster, and keep them short.", False),
        ("Draft a script, a quiz, and a poster. Keep them short.", False),
    ],
)
def test_conditions_are_no_pieces(scripted, task, is_one):
    endpoint, _ = play(scripted, task, max_turns=1)
    assert ("all of it at once" in notes(endpoint)[0]) is is_one


@pytest.mark.parametrize(
    ("task", "lacks_it"),
    [
        ("Analyze the runner's recent times to find signs of fatigue", True),
        ("Outline the client's role, with its backstory, its motives, and the key scenes", True),
        ("Review customer purchase data to find the best sellers", True),
        ("Review customer purchase data: tea 40, coffee 90", False),
        ("Work out the runner's pace over 10 km in 50 minutes", False),
        ("Explain the committee's role in a parliament to a child", False),
        ("Write a poem about the world's oceans for a calendar", False),
        ("Evaluate the use of open data in city planning", False),
        (MENU, False),
    ],
)
def test_the_specifier_supplies_the_material_that_a_task_only_names(scripted, task, lacks_it):
    endpoint, _ = play(scripted, task, other=['{"kind": "concrete"}'], max_turns=1)
    assert ("three exact facts" in text_of(endpoint.requests[0])) is lacks_it


@pytest.mark.parametrize(("typed", "kept"), [("Why lentils?}", "Why lentils?"), ("Explain {a.}", "Explain {a.}")])
def test_a_brace_that_was_meant_to_close_the_reply_is_dropped(scripted, typed, kept):
    _, record = play(scripted, then=[typed])
    assert said(record)[2] == f"Instruction: {kept}\nInput: None"


def test_the_cases_of_a_function_are_no_pieces(scripted):
    task = "Write a function join(names). It gives 'A and B' for two names, and an empty text for none."
    endpoint, _ = play(scripted, task, max_turns=1)
    assert dictated(notes(endpoint)[0]) == task


@pytest.mark.parametrize(
    ("task", "part"), [(BACKUPS, "a way to test a restore"), ("Plan a backup and checklist for a clinic", "checklist")]
)
def test_a_part_that_the_answer_lacks_is_asked_for(scripted, task, part):
    request = f"Your answer leaves out {part}. Write that part alone."
    answers = ["Solution: Copy the disk at 2 each night.", "Solution: Once a month, open ten files from the copy."]
    endpoint, record = play(scripted, task, [request], answers)
    assert dictated(notes(endpoint)[1]) == request
    assert (record.turns, record.repairs) == (2, {})


@pytest.mark.parametrize(
    ("task", "answer"),
    [
        (BACKUPS, "Copy the disk each night, and restore one file a month."),
        ("Write a poem about the sea and the night", "Waves roll under stars."),
        ("Write a reply to my landlord, with a friendly tone", "Dear Ann, thank you for mending the boiler."),
        ("Write a packing list for a hike, with the heaviest items first", "1. Tent 2. Stove 3. Socks"),
        ("Write a guest list for a dinner, with the names in alphabetical order", "Ann, Bo, Cy"),
        ("Write a notice for a lift repair, with the dates at the top", "9 to 13 March: please use the stairs."),
        ("Write double(x) for me, with 2 tests", "```\ndouble = lambda x: 2 * x\nassert double(1) == 2\n```"),
    ],
)
def test_a_part_that_is_there_is_not_asked_for_again(scripted, task, answer):
    endpoint, _ = play(scripted, task, [], [f"Solution: {answer}"])
    assert "leaves out" not in notes(endpoint)[1]


def test_an_upgrade_that_finds_other_gaps_buys_nothing_again(scripted, monkeypatch):
    endpoint, _ = play(scripted, max_turns=2, out="run")
    monkeypatch.setattr("camel_rp.flows.roleplay.unwritten.left_out", lambda *_: "something else")
    record = rp.run("roleplay", MENU, **(endpoint.options | {"specify": False, "out": "run"}))
    assert (record.stop_reason, record.turns, len(endpoint.requests)) == ("task_done", 3, 7)
