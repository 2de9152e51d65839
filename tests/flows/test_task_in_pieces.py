"""The assistant is shown the task piece by piece, and the AI user gets its list back in the task's own words."""

import json
import random

import pytest

import camel_rp as rp
from tests.support.dialogue import lines_of, script, text_of, write

FAIR = "The school has $70 for a fair on 2 May. Write 3 stall ideas, a price list in French and a poster for parents."
PIECES = ["Write 3 stall ideas.", "Write a price list.", "Write a poster for parents."]
ANSWERS = [
    "Solution: A tombola, a cake stand and a coconut shy.\nNext request.",
    "Solution: Tombola : 1 euro. Gâteau : 2 euros.\nNext request.",
    "Solution: Come and join us in the yard on 2 May!\nNext request.",
    "Solution: Come and join us in the hall on 2 May, from noon until four.\nNext request.",
]


def stock(to_do, instruction=None):
    return json.dumps({"to_do": to_do, "instruction": instruction or "".join(to_do[:1])})


def in_order(pieces):
    return [stock(pieces[start:]) for start in range(len(pieces) + 1)]


def play(scripted, task=FAIR, user=None, assistant=ANSWERS, **options):
    endpoint = scripted(script(user=user or in_order(PIECES), assistant=assistant))
    return endpoint, rp.run("roleplay", task, **(endpoint.options | {"specify": False} | options))


def last_words(endpoint, role):
    return [request["messages"][-1]["content"] for request in endpoint.sent_to(role)]


def first_shown(scripted, task, pieces):
    endpoint, _ = play(scripted, task, [stock(pieces), *[stock([])] * 2])
    return endpoint.sent_to("assistant")[0]["messages"][0]["content"].partition("The task: ")[2].partition("\n\n")[0]


def test_the_assistant_sees_a_piece_only_once_it_is_asked_for(scripted):
    endpoint, record = play(scripted)
    seen = [text_of(request) for request in endpoint.sent_to("assistant")]
    assert [("French" in text, "poster" in text) for text in seen] == [(False, False), (True, False), (True, True)]
    assert (record.stop_reason, record.turns, record.repairs, record.task) == ("task_done", 3, {}, FAIR)
    assert not any("From the task" in message.content for message in record.messages)


def test_each_request_of_the_assistant_extends_the_last(scripted):
    first, second, third = (request["messages"] for request in play(scripted)[0].sent_to("assistant"))
    assert second[: len(first)] == first
    assert third[: len(second)] == second


def test_a_condition_that_the_user_drops_still_reaches_both_sides(scripted):
    endpoint, _ = play(scripted)
    assert '"Write a price list in French about"' in last_words(endpoint, "user")[1]
    assert "The school has $70 for a fair on 2 May. A price list in French." in last_words(endpoint, "assistant")[1]


def test_an_example_that_the_first_instruction_lacks_comes_with_it(scripted):
    task = "Write a function halve(n), so that 9 gives 4."
    endpoint, _ = play(scripted, task, in_order(["Write a function halve(n)."]))
    assert task in last_words(endpoint, "assistant")[0]
    endpoint, _ = play(scripted, task, in_order([task]))
    assert last_words(endpoint, "assistant") == [f"Instruction: {task}\nInput: None"]


@pytest.mark.parametrize(
    ("task", "pieces", "shown"),
    [
        (
            "Write a toast, then a thank-you card. Use British spelling.",
            ["a toast", "a thank-you card"],
            "Write a toast. Use British spelling.",
        ),
        (
            "For a table pets(name, owner, weight), list the heaviest, and count the pets of each owner.",
            ["List the heaviest", "Count pets by owner"],
            "For a table pets(name, owner, weight), list the heaviest.",
        ),
        (
            "I pump 40 litres a minute, and power costs $2 an hour. How long for 600 litres, and what is the cost?",
            ["Work out the time needed", "Work out the cost"],
            "I pump 40 litres a minute, and power costs $2 an hour. How long for 600 litres.",
        ),
        (
            "Teach tides: an explanation, a game with a rope and a ball, and 2 riddles.",
            ["Explain tides", "A game with a rope and a ball", "2 riddles", "Review the lesson"],
            "Teach tides: an explanation.",
        ),
        ("Write a toast to Mrs. Reed. Add a card for Dr. Ames.", ["a toast", "a card"], "Write a toast to Mrs. Reed."),
        (
            "Write me a short letter to late payers, and a short, friendly phone script.",
            ["Write the letter", "Write the phone script"],
            "Write me a short letter to late payers.",
        ),
        (
            "Write a poem that opens 'Rain, and a rhyme', and a title.",
            ["Write the poem that opens 'Rain, and a rhyme'", "Write a title that fits the rhyme"],
            "Write a poem that opens 'Rain, and a rhyme'.",
        ),
    ],
)
def test_only_the_later_pieces_are_held_back(scripted, task, pieces, shown):
    assert first_shown(scripted, task, pieces) == shown


@pytest.mark.parametrize(
    ("task", "pieces"),
    [
        ("Write a funny wedding toast, then a thank-you card.", ["Write the thank-you card", "Write the toast"]),
        ("Write a funny wedding toast, then a thank-you card.", ["Write the toast", "Plan the seating"]),
        (
            "Write a funny wedding toast, then a thank-you card.",
            ["Write the wedding toast and the thank-you card", "the thank-you card"],
        ),
        ("Sum up this note, then translate it.\nBins go out, and translate nothing.", ["Sum up", "Translate it"]),
        (
            f"Write a toast, then a thank-you card. {'Keep in mind who came. ' * 30}".strip(),
            ["toast", "thank-you card"],
        ),
        ("Calculate the arithmetic mean value, then the median of: 4, 8, 15.", ["the mean", "the median"]),
        ("Translate this into formal French, then list the verbs of 'We cook.'", ["Translate it", "List the verbs"]),
        ("Write a funny wedding toast and a thank-you card, both in French.", ["the toast", "the thank-you card"]),
        ("Write a toast and a thank-you card for the wedding of Anna.", ["the toast", "the thank-you card"]),
        ("Price printed flyers for 250 and for 400, then the postage.", ["250 flyers", "400 flyers", "postage"]),
        ("写一段祝酒词，再写一张感谢卡。", ["写祝酒词", "写感谢卡"]),
    ],
)
def test_a_task_that_the_list_does_not_clearly_divide_is_shown_whole(scripted, task, pieces):
    assert first_shown(scripted, task, pieces) == task


@pytest.mark.parametrize("max_turns", [1, 2])
def test_the_last_turn_is_shown_all_that_is_left(scripted, max_turns):
    endpoint, _ = play(scripted, max_turns=max_turns)
    assert "poster for parents" in text_of(endpoint.sent_to("assistant")[-1])


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_fix_brings_no_later_piece_with_it(scripted, is_listed):
    fix = "Fix the second stall: it needs an oven."
    user = [stock(PIECES), stock([fix] * is_listed + PIECES[1:], fix), *in_order(PIECES)[1:]]
    endpoint, record = play(scripted, user=user)
    assert "French" not in text_of(endpoint.sent_to("assistant")[1])
    assert "French" in last_words(endpoint, "assistant")[2]
    assert record.turns == 4


def test_a_piece_that_the_user_forgets_comes_back_to_it(scripted):
    endpoint, _ = play(scripted, user=[stock(PIECES), stock(PIECES[1:2]), *in_order(PIECES)[2:]])
    assert 'Still on your list: ["a poster for parents"]' in last_words(endpoint, "user")[2]


def test_a_piece_that_came_unasked_is_not_handed_out_later(scripted):
    task = "Write a Python function halve(n). Add a docstring and 2 assert tests."
    pieces = ["Write a function halve(n).", "Add a docstring.", "Write 2 assert tests."]
    code = 'Solution: def halve(n):\n    """Rounds down."""\n    return n // 2'
    user = [stock(pieces), stock(pieces[2:]), stock([])]
    endpoint, record = play(scripted, task, user, [code, "Solution: assert halve(9) == 4\nassert halve(0) == 0"])
    assert not any("docstring" in note.partition("\n\n[")[2] for note in last_words(endpoint, "user")[1:])
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 2, {})


@pytest.mark.parametrize(
    ("more", "turns", "repairs"),
    [("Give a closing overview.", 3, {"repetition": 1}), ("The hours are missing from it, so add them.", 4, {})],
)
def test_once_each_piece_has_had_its_turn_a_request_must_name_a_fault(scripted, more, turns, repairs):
    _, record = play(scripted, user=[*in_order(PIECES)[:3], *[stock([more])] * (5 - turns), stock([])])
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", turns, repairs)


def test_a_prompt_of_your_own_that_uses_the_task_gets_all_of_it_and_no_notes(scripted):
    write("mine/assistant.txt", "Help with this: {{ task }}")
    endpoint, record = play(scripted, prompts="mine")
    assert endpoint.sent_to("assistant")[0]["messages"][0]["content"] == f"Help with this: {FAIR}"
    assert last_words(endpoint, "assistant") == [message.content for message in record.messages[::2]]


def test_an_export_tells_the_whole_task(scripted, cli):
    play(scripted, out="run")
    cli("export", "run", "--out", "chat.jsonl")
    assert FAIR in lines_of("chat.jsonl")[0]["messages"][0]["content"]


@pytest.mark.parametrize("at", [1, 2, 3, 4, 5])
def test_a_fork_sends_the_assistant_what_the_first_conversation_did(scripted, at):
    endpoint, record = play(scripted, out="run")
    again = scripted(script(user=in_order(PIECES)[(at + 1) // 2 :], assistant=ANSWERS[at // 2 :]))
    rp.Run("run").fork(record.id, at=at, **again.options)
    assert again.sent_to("assistant")[-1]["messages"] == endpoint.sent_to("assistant")[-1]["messages"]


@pytest.mark.parametrize("at", [2, 4])
def test_an_edited_answer_loses_no_later_piece(scripted, at):
    _, record = play(scripted, out="run")
    again = scripted(script(user=in_order(PIECES)[at // 2 :], assistant=ANSWERS[at // 2 :]))
    fork = rp.Run("run").fork(record.id, at=at, edit="Solution: A raffle, lemonade, face paint.", **again.options)
    assert "poster for parents" in last_words(again, "user")[0]
    assert (fork.stop_reason, fork.turns, fork.repairs) == ("task_done", 3, {})


@pytest.mark.parametrize("seed", range(25))
def test_by_the_last_turn_the_assistant_has_been_shown_every_word_of_the_task(scripted, seed):
    draw = random.Random(seed)
    things = draw.sample(["agenda", "banner", "checklist", "diagram", "email", "flyer", "glossary", "haiku"], 5)
    joints = [", a ", " and a ", ", then a ", ". Add a ", "; a ", " (with a ", "), a ", "? And a ", ": 'a "]
    task = "Write a " + "".join(thing + draw.choice(joints) for thing in things) + "footer."
    pieces = [f"Write the {thing}." for thing in sorted(draw.sample(things, 3), key=things.index)]
    endpoint, _ = play(scripted, task, in_order(pieces), max_turns=3)
    seen = text_of(endpoint.sent_to("assistant")[-1]).casefold()
    assert [thing for thing in [*things, "footer"] if thing not in seen] == []


@pytest.mark.parametrize(
    ("money", "piece", "has_limit"),
    [
        ("We have $70 for a fair.", "a budget with prices", True),
        ("The fair's budget is $70.", "a shopping list with prices", True),
        ("The fair can't go over $70.", "a priced shopping list", True),
        ("Plan a fair on only $70.", "a budget", True),
        ("We have $70 for a fair.", "a verdict on whether it fits the budget", False),
        ("We have $70 for a fair.", "an email about the budget", False),
        ("We have $70 for a fair.", "a priced list of 12 items", False),
        ("It is for a fair. Budget: $70, not a cent more.", "the costs item by item", True),
        ("We have $70 for a fair.", "a note on the costs", False),
        ("We have $70 for a fair.", "down the items to be bought", True),
        ("A fair jacket is $70.", "the sale prices", False),
        ("The fair sells a wallet priced at under $70.", "a product description", False),
        ("We have $70 for a fair.", "a budget travel blog post", False),
        ("We have $70 for a fair.", "a priced list of two gifts", False),
        ("We have $70 for a fair.", "a shopping list with quantities", False),
        ("We have $70-90k for a fair.", "a budget", False),
        ("We have $70/day for a fair.", "a budget", False),
        ("We have $70 million for a fair.", "a budget", False),
        ("We have $70,000 for a fair.", "a budget", False),
        ("Tickets for the fair cost $70 each.", "a budget", False),
        ("We have $70 for a fair, and a stall costs $5.", "a budget", False),
    ],
)
@pytest.mark.parametrize("place", [0, 1])
def test_a_request_for_a_small_budget_comes_with_its_limit(scripted, money, piece, has_limit, place):
    things = ["3 stall ideas"]
    things.insert(place, piece)
    user = in_order([f"Write {each}." for each in things])
    endpoint, record = play(scripted, f"{money} Write {' and '.join(things)}.", user)
    notes = ["within $70" in each and "under $14" in each for each in last_words(endpoint, "assistant")]
    assert notes == [has_limit and turn == place for turn in (0, 1)]
    assert not any("$14" in message.content for message in record.messages)


def test_an_item_that_the_list_names_in_other_words_gets_its_own_turn(scripted):
    task = "Seed is $14 a kilo. Work out the area of the lawn, then the kilos of seed, then what I'll pay."
    pieces = ["Work out the area of the lawn.", "Work out the kilos.", "Work out the cost."]
    endpoint, record = play(scripted, task, in_order(pieces))
    assert """Still on your list: ["what I'll pay"]""" in last_words(endpoint, "user")[2]
    assert record.turns == 3
    user = [
        stock(pieces),
        stock([pieces[1], "what I'll pay"]),
        stock([pieces[1], "what I'll pay"], pieces[2]),
        stock([]),
    ]
    assert play(scripted, task, user)[1].repairs == {}


@pytest.mark.parametrize("pieces", [[PIECES[0], PIECES[2], PIECES[1]], [PIECES[0], "Park Ranger", *PIECES[1:]]])
def test_a_list_in_another_order_or_with_a_stray_item_still_divides_the_task(scripted, pieces):
    assert first_shown(scripted, FAIR, pieces) == "The school has $70 for a fair on 2 May. Write 3 stall ideas."


@pytest.mark.parametrize(("count", "goes_back"), [("two", True), ("some", True), ("three", False), ("3", False)])
def test_a_first_instruction_that_loses_its_count_goes_back_once(scripted, count, goes_back):
    opening = stock(PIECES, f"Write {count} stall ideas.")
    endpoint, record = play(scripted, user=[opening] * (1 + goes_back) + in_order(PIECES)[1:])
    assert (record.turns, record.repairs.get("no_instruction", 0)) == (3, goes_back)
    assert ('2 May. Write 3 stall ideas.","Write a price list.",' in last_words(endpoint, "user")[1]) is goes_back


@pytest.mark.parametrize(("words", "goes_back"), [("as m:s", True), ('so that 65 is "1:05"', False)])
def test_a_first_instruction_that_loses_the_example_goes_back_once(scripted, words, goes_back):
    first, tests = "Write clock(seconds), which turns 65 into '1:05'.", "Add 2 tests."
    opening = stock([f"Write clock(seconds) {words}.", tests])
    endpoint, record = play(scripted, f"{first} {tests}", [opening] * (1 + goes_back) + in_order([tests]))
    assert (record.turns, record.repairs.get("no_instruction", 0)) == (2, goes_back)
    assert (f'"instruction":"{first}"' in last_words(endpoint, "user")[1]) is goes_back


@pytest.mark.parametrize(
    ("listed", "given_back"),
    [
        ("Draw up a price list in French for the school fair.", "Draw up a price list in French for the school fair."),
        ("Draw up a price list for the school fair", "Write a price list in French"),
        ("Draw up a price list in French: 'Tombola, 1 euro'", "Write a price list in French"),
    ],
)
def test_the_user_keeps_its_own_words_for_a_piece_if_they_are_true_to_the_task(scripted, listed, given_back):
    endpoint, _ = play(scripted, user=[stock([PIECES[0], listed, PIECES[2]]), *in_order(PIECES)[1:]])
    assert f'"{given_back}' in last_words(endpoint, "user")[1].partition("With nothing to mend")[2]


@pytest.mark.parametrize(
    ("task", "options", "has_examples"),
    [
        (FAIR, {}, True),
        (FAIR, {"language": "French"}, False),
        ("Schreibe 3 Ideen, eine Preisliste und ein Plakat.", {}, False),
        ("Design a schema for books, members and loans.", {}, False),
    ],
)
def test_only_an_english_task_that_names_several_things_comes_with_examples(scripted, task, options, has_examples):
    endpoint, _ = play(scripted, task, max_turns=1, **options)
    assert ("examples of the form" in text_of(endpoint.sent_to("user")[0])) is has_examples


def test_a_first_instruction_that_skips_the_first_piece_goes_back_once(scripted):
    endpoint, record = play(scripted, user=[stock(PIECES, PIECES[2]), *in_order(PIECES)])
    assert (record.turns, record.repairs) == (3, {"no_instruction": 1})
    assert f'"instruction":"{PIECES[0]}"' in last_words(endpoint, "user")[1]


def test_a_piece_that_is_asked_for_in_other_words_beside_an_old_item_is_not_put_again(scripted):
    user = [*in_order(PIECES)[:2], stock(PIECES[1:], "Design something to hang on the gate."), stock([])]
    endpoint, record = play(scripted, user=user)
    assert "Your list is used up" in last_words(endpoint, "user")[3]
    assert (record.stop_reason, record.turns) == ("task_done", 3)


def test_a_piece_that_the_user_splits_over_turns_is_not_cut_off(scripted):
    halves = ["Write lesson plans for weeks 1 and 2.", "Write lesson plans for weeks 3 and 4."]
    user = [stock(["Write a pottery syllabus.", "Write lesson plans."]), *in_order(halves)]
    endpoint, record = play(scripted, "Write a pottery syllabus for adults, then lesson plans for four weeks.", user)
    assert "weeks 3 and 4" in last_words(endpoint, "user")[2]
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 3, {})


def test_a_piece_that_was_asked_for_together_with_another_is_not_put_again(scripted):
    pieces = ["Count the items for each platform.", "Delete the items held over 60 days."]
    both = stock(pieces, "Count the items for each platform and delete the items held over 60 days.")
    endpoint, record = play(scripted, "Tidy my lost property table.", [both, both, stock(pieces[1:])])
    assert "ask for the next piece" not in last_words(endpoint, "user")[2]
    assert (record.stop_reason, record.turns) == ("task_done", 1)


@pytest.mark.parametrize(
    ("end", "is_lost"),
    [
        ("Type hints please, plus 3 asserts.", True),
        ("We have 9 rows, and 3 aisles.", False),
        ("Add 2 comments.", False),
    ],
)
def test_an_ending_goes_back_if_the_counted_thing_at_the_end_of_the_task_was_never_listed(scripted, end, is_lost):
    first = "Write a function split_seat(code) that splits a seat into its letter and its number."
    code = "Solution: With comments: def split_seat(code): return code[0], int(code[1:])"
    endpoint, record = play(scripted, f"{first} {end}", [stock([first]), *[stock([])] * 2], [code])
    assert record.repairs == ({"early_done": 1} if is_lost else {})
    assert ("not asked for this yet: 3 asserts" in last_words(endpoint, "user")[-1]) is is_lost


def test_a_stale_list_does_not_bring_a_piece_back_in_other_words(scripted):
    task = "Write a notice in Dutch that the shop shuts early. Put it in English too, and design a door sticker."
    dutch, english = (f"Write a notice in {each} that the shop shuts early." for each in ("Dutch", "English"))
    pieces = [dutch, "Put it in English too.", "Design a door sticker."]
    user = [stock(pieces), stock([dutch, english, pieces[2]], pieces[1]), *in_order(pieces)[2:]]
    endpoint, _ = play(scripted, task, user)
    assert 'Still on your list: ["Design a door sticker."]' in last_words(endpoint, "user")[2]


def test_a_piece_that_opens_with_a_name_is_not_dictated_as_a_sentence(scripted):
    user = [stock(["Write a launch email for our bakery.", "Captions"]), *[stock([])] * 2]
    endpoint, _ = play(scripted, "Write a launch email for our bakery, plus Instagram captions.", user)
    assert 'one short sentence that asks for "Instagram captions"' in last_words(endpoint, "user")[1]


def test_a_condition_of_a_piece_is_not_taken_for_its_other_half(scripted):
    quiz = "Write 3 true-or-false questions about shadows with the answers marked."
    user = [
        stock(["Explain shadows to children.", quiz]),
        stock([quiz, "Mark the answers as true or false."]),
        stock([]),
    ]
    endpoint, _ = play(scripted, f"Explain shadows to young children. {quiz}", user)
    assert "Your list is used up" in last_words(endpoint, "user")[2]


def test_a_piece_that_headed_a_list_before_its_turn_can_still_be_asked_for(scripted):
    task = "A job is 175 km away. How far do I drive, how many litres does that take, and what does the fuel cost?"
    far, litres, cost = (f"Calculate {each} of the round trip." for each in ("how far", "the litres", "the fuel cost"))
    user = [stock([far, litres, cost]), stock([cost, litres], litres), stock([litres, cost], cost), stock([])]
    _, record = play(scripted, task, user)
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 3, {})


def test_under_a_window_the_assistant_has_the_whole_task(scripted):
    endpoint, _ = play(scripted, window=1)
    assert all(FAIR in text_of(request) for request in endpoint.sent_to("assistant"))


def test_an_extended_conversation_has_the_whole_task(scripted, cli):
    play(scripted, out="run")
    again = scripted(script(user=[stock(["Mend the prices, which are wrong."])], assistant=ANSWERS[3:]))
    rp.generate("roleplay", "run", out="longer", extend=1, **again.options)
    assert FAIR in again.sent_to("assistant")[0]["messages"][0]["content"]


def test_a_piece_that_is_not_found_in_the_task_is_not_put_into_the_users_mouth(scripted):
    endpoint, _ = play(scripted, user=[stock([PIECES[0], "Write a song."]), *[stock([])] * 2])
    assert last_words(endpoint, "user")[1].count("Write a song") == 1


def test_background_in_the_sentence_that_lists_the_pieces_does_not_send_an_ending_back(scripted):
    task = "Our visitors are young children, so keep things gentle, write 3 stall ideas and a poster for parents."
    _, record = play(scripted, task, in_order([PIECES[0], PIECES[2]]))
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 2, {})


@pytest.mark.parametrize(
    ("goal", "is_told_to"),
    [
        ("Thank a neighbour for the eggs", "write a message in which I thank a neighbour"),
        ("Ask the landlord for a key in a short note", "write a message in which I ask the landlord"),
        ("Choose between oak and pine", "which you should pick"),
        *((goal, "with every detail") for goal in ("Thanksgiving menu ideas", "Tell me how many lines a sonnet has")),
        *((goal, "with every detail") for goal in ("Decline in bees", "Word count of a novel", "Pick a lock")),
    ],
)
def test_a_natural_user_opens_as_its_goal_calls_for(scripted, goal, is_told_to):
    endpoint = scripted(script(user=[f"Help me. {goal}."], assistant=["Here you are."]))
    task = {"task": goal, "manner": "formal"}
    rp.generate("natural", [task], out="run", max_turns=1, **endpoint.options)
    assert is_told_to in last_words(endpoint, "user")[0]


def test_a_terse_user_is_given_the_keywords_of_its_goal(scripted):
    endpoint = scripted(script(user=["choose oak or pine"], assistant=["Oak."]))
    task = {"task": "Choose oak or pine for a shelf.", "manner": "terse"}
    rp.generate("natural", [task], out="run", max_turns=1, **endpoint.options)
    assert '"help me choose oak or pine for shelf"' in last_words(endpoint, "user")[0]


@pytest.mark.parametrize(("options", "goes_back"), [("a hammock", True), ("a hammock or tents", False)])
def test_a_natural_opening_that_lacks_an_option_of_its_choice_goes_back_once(scripted, options, goes_back):
    goal = "Decide between a tent and a hammock for weekend hikes"
    opening = json.dumps({"to_do": [goal], "message": f"Help me decide on {options} for weekend hikes."})
    endpoint = scripted(script(user=[opening] * 2, assistant=["Take the tent."]))
    rp.generate("natural", [{"task": goal, "manner": "formal"}], out="run", max_turns=1, **endpoint.options)
    assert len(endpoint.sent_to("user")) == 1 + goes_back
