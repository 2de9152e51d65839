"""The AI user's stock-taking, the turns that it is told of, and the specifier that only adds."""

import json
import re

import pytest

import camel_rp as rp
from tests.support.dialogue import DIALOGUE, SOLUTIONS, said, script, text_of, write

CONCRETE = "Write a Rust function parse_date for ISO 8601, with 3 tests and a note in French."


def stock(to_do, words, field="instruction"):
    return json.dumps({"to_do": to_do, field: words})


STOCK = [
    stock(["a shortlist", "the method"], "List three vegetables that store well."),
    stock(["the method"], "Give a soup recipe that uses them.\nInput: carrots, cabbage, onions"),
    stock([], ""),
]


def play(endpoint, flow="roleplay", task="Plan cheap meals", **options):
    return rp.run(flow, task, **(endpoint.options | options))


def test_the_stock_is_journaled_and_stays_out_of_the_transcript(scripted, cli):
    endpoint = scripted(script(user=STOCK))
    record = play(endpoint, out="run")
    assert (record.stop_reason, said(record), record.repairs) == ("task_done", DIALOGUE, {})
    assert not any("shortlist" in text_of(request) for request in endpoint.sent_to("assistant"))
    assert "shortlist" not in record.model_dump_json()
    assert "shortlist" in cli("show", "run", record.id, "--trace").stdout
    schema = endpoint.sent_to("user")[0]["response_format"]["json_schema"]["schema"]
    assert list(schema["properties"]) == ["to_do", "instruction"]


@pytest.mark.parametrize("nothing", [[], [""], ["None"], ["nothing"], "nothing", None])
def test_nothing_to_do_is_the_end_whatever_is_asked_beside_it(scripted, nothing):
    record = play(scripted(script(user=[STOCK[0], stock(nothing, "Say it all once more.")])))
    assert (record.stop_reason, said(record)) == ("task_done", DIALOGUE[:2])


@pytest.mark.parametrize(
    ("words", "goes_on"),
    [("Now describe the method, step by step.", True), ("The method is written.", False), ("List vegetables.", False)],
)
def test_a_piece_that_is_struck_off_as_it_is_asked_for_is_not_lost(scripted, words, goes_on):
    record = play(scripted(script(user=[STOCK[0], stock([], words), STOCK[2]])))
    assert (record.stop_reason, record.turns) == ("task_done", 1 + goes_on)


@pytest.mark.parametrize(
    ("words", "goes_on"),
    [("Now describe the marinade.", True), ("No marinade is needed.", False), ("Check the vegetables again.", False)],
)
def test_a_part_of_the_task_that_no_list_held_is_not_lost(scripted, words, goes_on):
    user = [stock(["a shortlist"], "List three vegetables that store well."), stock([], words), STOCK[2]]
    record = play(scripted(script(user=user)), task="Choose vegetables and a marinade", specify=False)
    assert (record.stop_reason, record.turns) == ("task_done", 1 + goes_on)


def forgetting(piece, *then):
    return script(user=[stock(["a shortlist", piece], "List three vegetables that store well."), STOCK[2], *then])


def test_an_ending_is_sent_back_for_a_piece_that_fell_off_the_list(scripted):
    endpoint = scripted(forgetting("describe the marinade", stock(["it"], "Describe the marinade."), STOCK[2]))
    record = play(endpoint, task="Choose vegetables and a marinade", specify=False)
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 2, {"early_done": 1})
    assert "describe the marinade" in endpoint.sent_to("user")[2]["messages"][-1]["content"].rpartition("[Your")[2]


@pytest.mark.parametrize(
    ("piece", "options", "repairs"),
    [
        ("the marinade", {}, {"early_done": 1}),
        ("the marinade", {"guards_off": ["early_done"]}, {}),
        ("the vegetables", {}, {}),
        ("a final review", {}, {}),
    ],
)
def test_an_ending_stands_if_it_is_meant_or_the_piece_is_written_or_invented(scripted, piece, options, repairs):
    endpoint = scripted(forgetting(piece, STOCK[2]))
    record = play(endpoint, task="Choose vegetables and a marinade", specify=False, **options)
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 1, repairs)


@pytest.mark.parametrize(
    ("task", "lost"),
    [
        ("Describe a lemon marinade, and list vegetables that store well.", "Describe a lemon marinade"),
        ("List vegetables that store well, then a lemon marinade and 2 desserts.", "a lemon marinade; 2 desserts"),
        ("Draw a UK season chart, and list vegetables that store well.", "Draw a UK season chart"),
        ("We cook on Sundays, with little money. List vegetables that store well.", ""),
        ("List vegetables that store well, with carrots or parsnips.", ""),
        ("Nenne haltbares Gemüse, und beschreibe eine Marinade.", ""),
    ],
)
def test_an_ending_is_sent_back_once_for_a_part_of_the_task_that_was_never_listed(scripted, task, lost):
    endpoint = scripted(
        script(user=[stock(["a shortlist"], "List UK vegetables that store well."), STOCK[2], STOCK[2]])
    )
    record = play(endpoint, task=task, specify=False)
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 1, {"early_done": 1} if lost else {})
    assert (f"yet: {lost}." in endpoint.sent_to("user")[-1]["messages"][-1]["content"]) == bool(lost)


@pytest.mark.parametrize(("piece", "turns"), [("Describe the marinade", 2), ("the vegetables", 1), ("a review", 1)])
def test_a_user_stuck_on_its_old_instruction_asks_for_the_unwritten_piece_that_it_lists(scripted, piece, turns):
    old = "List three vegetables that store well."
    user = [stock(["a shortlist", piece], old), *[stock([piece], old)] * (4 - turns), STOCK[2]]
    record = play(scripted(script(user=user)), task="Choose vegetables and a marinade", specify=False)
    assert (record.stop_reason, record.turns) == ("task_done" if turns == 2 else "repetition", turns)
    assert said(record)[2::2] == [f"Instruction: {piece}\nInput: None"] * (turns - 1)


COMPARE = "Compare the costs of tiles and laminate, and determine which fits within the 300 dollar budget."
REWORDED = "Compare the costs and state which material fits within the 300 dollar budget."


def asking(*instructions):
    return script(user=[*(stock(["a choice"], words) for words in instructions), STOCK[2]])


def test_a_reworded_request_past_the_end_of_the_list_is_sent_back(scripted):
    endpoint = scripted(asking(COMPARE, REWORDED))
    record = play(endpoint)
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 1, {"repetition": 1})
    assert '"to_do" is []' in endpoint.sent_to("user")[-1]["messages"][-1]["content"].rpartition("[Your")[2]


@pytest.mark.parametrize(
    ("requests", "turns"),
    [
        ((COMPARE, REWORDED, REWORDED), 1),
        ((COMPARE, COMPARE, COMPARE), 1),
        (("List them.", "List them.", "List them."), 1),
        (("Write a short notice.", "Write the short notice.", "Write the short notice."), 1),
        ((COMPARE, REWORDED, "Your sum leaves out the waste and the glue, so correct it."), 2),
    ],
)
def test_a_user_that_is_sent_back_and_finds_nothing_new_is_done(scripted, requests, turns):
    record = play(scripted(asking(*requests)))
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", turns, {"repetition": 1})


PIECES = ["Cost of 300 leaflets", "Cost of 900 posters"]
WORKED_THROUGH = [stock(PIECES, "Price 300 leaflets."), stock(PIECES[1:], "Price those 900 large posters.")]
PRICED = [*SOLUTIONS, "Solution: With tax, the printer will charge 96 dollars.\nNext request."]


@pytest.mark.parametrize(
    ("listed", "words", "goes_on"),
    [
        (PIECES, "Begin with the first sum.", False),
        (["a last look"], "Review everything, and say that it is accurate.", False),
        (["a last look"], "Finalize both for the printer.", False),
        (["a last look"], "Write the final answer here.", False),
        (["a last look"], "Write the final invoice, with tax.", True),
        (["the total"], "Calculate the final answer by adding 60 and 5.", True),
        (PIECES[1:], "Kindly show again the price of 900 large posters.", False),
        (PIECES[1:], "Allow for glossy paper when you price the posters.", True),
        (PIECES, "Both sums are wrong, as they omit the tax.", True),
        (["a last look"], "Review the first sum, which does not add up.", True),
        (["Cost of 300 leaflets", "Cost of 50 banners"], "Price 50 banners.", True),
    ],
)
def test_going_over_finished_work_twice_is_an_ending_unless_it_names_a_fault(scripted, listed, words, goes_on):
    user = [*WORKED_THROUGH, *[stock(listed, words)] * (2 - goes_on), STOCK[2]]
    record = play(scripted(script(user=user, assistant=PRICED)))
    assert (record.stop_reason, record.turns) == ("task_done", 2 + goes_on)
    assert record.repairs == ({} if goes_on else {"repetition": 1})


@pytest.mark.parametrize("rejected", ["Price those 900 large posters.", "Next request."])
@pytest.mark.parametrize(
    ("listed", "words", "goes_on"),
    [
        (PIECES[1:], "Set the answer out clearly, so that anybody can follow it.", False),
        (["the first one, as requested"], "Finish the cost of the 300 leaflets, ready to present.", False),
        (PIECES[1:], "That sum leaves out the tax, so add it.", True),
        (["Cost of 50 banners"], "Work out the cost of 50 banners.", True),
    ],
)
def test_a_user_whose_rejected_draft_listed_only_finished_work_needs_new_work_or_a_fault(
    scripted, rejected, listed, words, goes_on
):
    user = [*WORKED_THROUGH, stock(PIECES[1:], rejected), stock(listed, words), STOCK[2]]
    record = play(scripted(script(user=user, assistant=PRICED)))
    assert (record.stop_reason, record.turns) == ("task_done", 2 + goes_on)


def test_a_finished_piece_that_stays_on_the_list_does_not_let_the_list_begin_again(scripted):
    again = stock(PIECES, "Begin with the first sum.")
    user = [WORKED_THROUGH[0], stock(PIECES[::-1], "Price those 900 large posters."), again, again, STOCK[2]]
    record = play(scripted(script(user=user, assistant=PRICED)))
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 2, {"repetition": 1})


def test_a_review_that_the_task_asks_for_is_work(scripted):
    user = [*WORKED_THROUGH, stock(["a review"], "Review both for the printer."), STOCK[2]]
    record = play(scripted(script(user=user, assistant=PRICED)), task="Price a print job and review it", specify=False)
    assert (record.turns, record.repairs) == (3, {})


def test_a_piece_that_has_had_its_turn_is_not_lost_for_being_in_other_words(scripted):
    user = [stock(["a shortlist", "a marinade"], "List vegetables."), stock(["a marinade"], "Give a sauce."), STOCK[2]]
    record = play(scripted(script(user=user)), task="Choose vegetables and a marinade", specify=False)
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 2, {})


def test_asking_again_is_no_ending_while_a_piece_is_forgotten(scripted):
    user = [stock(["a shortlist", "the marinade"], "List three vegetables."), *[stock(["a choice"], COMPARE)] * 4]
    record = play(scripted(script(user=user)), task="Choose vegetables and a marinade", specify=False)
    assert (record.stop_reason, record.turns) == ("repetition", 2)


def test_a_user_that_asks_again_is_told_the_next_piece_of_its_list(scripted):
    endpoint = scripted(script(user=[STOCK[0], *STOCK]))
    record = play(endpoint)
    assert (said(record), record.repairs) == (DIALOGUE, {"repetition": 1})
    assert "the method" in endpoint.sent_to("user")[2]["messages"][-1]["content"].rpartition("[Your")[2]


@pytest.mark.parametrize(
    ("second", "options"),
    [
        (COMPARE.replace("300", "450"), {}),
        (COMPARE.replace("tiles", "tiles from Ikea"), {}),
        (COMPARE.replace("tiles", "tiles of grade B"), {}),
        ("The costs of the tiles leave out the waste, so correct that sum.", {}),
        (REWORDED, {"guards_off": ["repetition"]}),
    ],
)
def test_a_new_figure_name_or_complaint_makes_a_new_request(scripted, second, options):
    record = play(scripted(asking(COMPARE, second)), **options)
    assert (record.turns, record.repairs) == (2, {})


@pytest.mark.parametrize(
    ("second", "turns"), [(REWORDED, 2), ("Determine which fits within the 300 dollar budget.", 1)]
)
def test_the_next_piece_of_the_list_passes_unless_all_of_it_was_asked_for(scripted, second, turns):
    record = play(scripted(script(user=[stock(["one", "two"], COMPARE), stock(["two"], second), STOCK[2]])))
    assert (record.stop_reason, record.turns) == ("task_done", turns)


def test_the_user_gets_its_last_list_back_and_each_request_extends_the_one_before(scripted):
    endpoint = scripted(script(user=STOCK))
    play(endpoint)
    first, second, third = (request["messages"] for request in endpoint.sent_to("user"))
    assert '["the method"]' in second[-1]["content"] and "the method" not in third[-1]["content"]
    assert second[:2] == first and third[:4] == second


def test_the_task_is_not_put_to_a_user_that_has_worked_through_its_list(scripted):
    endpoint = scripted(script(user=STOCK))
    play(endpoint, max_turns=3, specify=False)
    note = endpoint.sent_to("user")[2]["messages"][-1]["content"]
    assert ("used up" in note, "Plan cheap meals" in note, "all that is left" in note) == (True, False, False)


def test_the_task_is_put_to_a_user_whose_list_ran_out_before_each_piece_had_a_turn(scripted):
    endpoint = scripted(script(user=[stock(["a shortlist", "a sauce", "the method"], "List vegetables."), *STOCK[1:]]))
    play(endpoint, specify=False)
    assert "Plan cheap meals" in endpoint.sent_to("user")[2]["messages"][-1]["content"]


def test_a_request_to_mend_the_work_goes_on_beside_an_empty_list(scripted):
    user = [STOCK[0], *[stock([], "Adjust the amounts of all the vegetables to stay within 45 dollars.")] * 2]
    record = play(scripted(script(user=user)), specify=False)
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 2, {})


def test_an_ending_is_not_sent_back_for_a_piece_that_came_unasked(scripted):
    user = [stock(["the function", "Add a docstring"], "Write the function double."), STOCK[2], STOCK[2]]
    solution = 'Solution:\n```\ndef double(x):\n    """Twice x."""\n    return 2 * x\n```'
    endpoint = scripted(script(user=user, assistant=[solution]))
    record = play(endpoint, task="Write a function double with a docstring", specify=False)
    assert (record.stop_reason, record.repairs) == ("task_done", {})


# On two lines, so that it is not divided, and the user's own list is all that there is to go by.
MENU = "Write a menu, a shopping list for 12 guests, and an email.\nIt is for Sunday."


@pytest.mark.parametrize(
    ("instruction", "solution", "left"),
    [
        ("Write the menu.", "Soup, then pie.", '["shopping list for 12", "email"]'),
        ("Write the menu.", "Soup. Shopping list for 12: leeks.", '["email"]'),
        ("Write the menu.", "Soup. Shopping list for 4: leeks.", '["shopping list for 12", "email"]'),
        ("Write the email.", "Dear all, come at noon.", '["menu", "shopping list for 12"]'),
        ("Write the menu and the email.", "Soup. Dear all. Shopping list for 12: leeks.", MENU),
    ],
)
def test_the_list_comes_back_without_what_the_turn_has_dealt_with(scripted, instruction, solution, left):
    user = [stock(["menu", "shopping list for 12", "email"], instruction), STOCK[2], STOCK[2]]
    endpoint = scripted(script(user=user, assistant=[f"Solution: {solution}\nNext request."]))
    play(endpoint, task=MENU, specify=False)
    assert left in endpoint.sent_to("user")[1]["messages"][-1]["content"]


def test_a_piece_that_an_answer_has_dealt_with_does_not_come_back_for_its_verb(scripted):
    user = [stock(["the menu", "Write the shopping list"], "Draw up the menu."), STOCK[2], STOCK[2]]
    endpoint = scripted(script(user=user, assistant=["Solution: Soup. Shopping list: leeks.\nNext request."]))
    play(endpoint, task=MENU, specify=False)
    assert "Still on your list" not in endpoint.sent_to("user")[1]["messages"][-1]["content"]


@pytest.mark.parametrize(("code", "comes_back"), [("assert double(2) == 4", False), ("print(double(2))", True)])
def test_asserts_count_as_the_tests_on_the_list(scripted, code, comes_back):
    user = [stock(["the function", "its tests"], "Write the function double."), STOCK[2], STOCK[2]]
    endpoint = scripted(script(user=user, assistant=[f"Solution: def double(x): return 2 * x\n{code}\nNext request."]))
    play(endpoint, task="Write a function double with tests", specify=False)
    assert ("Still on your list" in endpoint.sent_to("user")[1]["messages"][-1]["content"]) is comes_back


def test_an_ending_is_not_sent_back_for_tests_that_are_there_as_asserts(scripted):
    user = [stock(["the function", "tests"], "Write the function double."), STOCK[2], STOCK[2]]
    solution = "Solution: def double(x): return 2 * x\nassert double(2) == 4\nNext request."
    record = play(scripted(script(user=user, assistant=[solution])), task="Write double with tests", specify=False)
    assert (record.stop_reason, record.repairs) == ("task_done", {})


SALE = "Plan a raffle with a price list, a poster text that names the date, and 2 quiz questions."
BODY = "Come to the hall on Friday at noon, and bring a bag and some coins."


@pytest.mark.parametrize(
    ("piece", "also_written", "is_met"),
    [
        ("Write a poster text that names the date.", f"Poster Text:\n{BODY}", True),
        ("Write a poster text that names the date.", f"**Poster text**\n\n{BODY}", True),
        ("Write a poster text that names the date.", f"## The poster text\n{BODY}", True),
        ("Write a poster text that names the date.", f"The poster text comes later.\n{BODY}", False),
        ("Write a poster text that names the date.", "Poster Text:\nTo follow.", False),
        ("Write a poster text that names the date.", f"The date:\n{BODY}", False),
        ("Write a poster text with the right day, as Friday is wrong.", f"Poster Text:\n{BODY}", False),
        ("Write a poster text for the raffle.", f"Poster Text:\n{BODY}", False),
        ("Write a poster text for the raffle.", f"Poster Text:\nA raffle! {BODY}", True),
        ("Write an email.", f"Questions? Email us:\n{BODY}", False),
        ("Write tests.", "def price(n):\n    assert n > 0\n    return n", False),
        ("Add a docstring.", 'def price(n):\n    """In dollars."""\n    return n', True),
        ("Add type hints.", 'def price(n):\n    """In dollars."""\n    return n', False),
        ("Add type hints.", "def price(n: int) -> int:\n    return n", True),
        ("Write a poster text with dates.", f"Poster Text:\n{BODY}", False),
        ("Write a poster text with dates.", f"Poster Text:\nDate: 9 March. {BODY}", True),
        ("Translate the poster text.", f"Poster Text:\n{BODY}", False),
        ("Create 2 quiz questions on cakes.", f"Quiz questions:\n1. {BODY}\n2. Why?", True),
        ("Create 2 quiz questions on cakes.", f"Quiz questions:\n1. {BODY}", False),
        ("Write 2 assert tests to check it.", "assert price(1) == 4\nassert price(0) == 0", True),
        ("Write 3 assert tests to check it.", "assert price(1) == 4\nassert price(0) == 0", False),
    ],
)
def test_a_request_for_a_piece_that_came_unasked_is_sent_back_once(scripted, piece, also_written, is_met):
    user = [stock(["a price list", piece], "Write the price list."), *[stock([piece], piece)] * (1 + is_met), STOCK[2]]
    assistant = [f"Solution: Buns cost a dollar.\n\n{also_written}\nNext request.", SOLUTIONS[1]]
    endpoint = scripted(script(user=[*user, STOCK[2]], assistant=assistant))
    record = play(endpoint, task=SALE, specify=False)
    assert (record.stop_reason, record.turns, record.repairs.get("repetition", 0)) == ("task_done", 2, is_met)
    assert not (is_met and piece.rstrip(".") in endpoint.sent_to("user")[1]["messages"][-1]["content"])


@pytest.mark.parametrize(("price", "comes_back"), [("", True), (": $2", False)])
def test_a_piece_that_came_unasked_stays_on_the_list_if_it_lacks_its_prices(scripted, price, comes_back):
    user = [stock(["a menu", "a shopping list with prices"], "Write the menu."), STOCK[2], STOCK[2]]
    solution = f"Solution: Soup.\n\nShopping list:\n- a pound of leeks{price}\n- a large bag of floury potatoes{price}"
    endpoint = scripted(script(user=user, assistant=[solution]))
    play(endpoint, task="Write a menu and a shopping list with prices", specify=False)
    assert ("Still on your list" in endpoint.sent_to("user")[1]["messages"][-1]["content"]) is comes_back


def test_a_list_that_begins_again_as_questions_is_old(scripted):
    again = stock(["How much do 300 leaflets cost?", "What does it cost for 900 posters?"], "How much are leaflets?")
    record = play(scripted(script(user=[*WORKED_THROUGH, again, again], assistant=PRICED)))
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", 2, {"repetition": 1})


def test_the_last_turn_is_told_to_ask_for_all_that_was_put_off(scripted):
    endpoint = scripted(script(user=[stock(["menu", "shopping list", "email"], "Write the menu."), STOCK[1]]))
    play(endpoint, task=MENU, specify=False, max_turns=2)
    assert "shopping list, and email" in endpoint.sent_to("user")[1]["messages"][-1]["content"]


def test_an_empty_list_before_any_work_does_not_lose_the_first_instruction(scripted):
    record = play(scripted(script(user=[stock([], "List three vegetables that store well."), STOCK[2]])))
    assert (said(record), record.repairs) == (DIALOGUE[:2], {})


@pytest.mark.parametrize("broken", ['{"to_do": ["the method"], "instruction": "Give a so', stock(["the method"], "")])
def test_stock_with_no_whole_instruction_is_asked_for_again(scripted, broken):
    record = play(scripted(script(user=[STOCK[0], broken, *STOCK[1:]])))
    assert (said(record), sum(record.repairs.values())) == (DIALOGUE, 1)


@pytest.mark.parametrize(("flow", "field"), [("roleplay", "instruction"), ("natural", "message")])
@pytest.mark.parametrize("broken", ["Explain the ", "Fix this error: "])
def test_a_message_that_ends_where_a_quotation_opens_is_asked_for_again(scripted, flow, field, broken):
    endpoint = scripted(script(user=[stock(["it"], words, field) for words in (broken, "Explain the 'ON' clause.")]))
    record = play(endpoint, flow, max_turns=1)
    assert "'ON'" in said(record)[0]
    assert record.repairs == {"truncated": 1}
    assert "single quotation marks" in endpoint.sent_to("user")[1]["messages"][-1]["content"]


@pytest.mark.parametrize("broken", [{"instruction": "Explain the "}, {"input": "It says: "}])
def test_a_structured_turn_that_ends_where_a_quotation_opens_is_asked_for_again(scripted, broken):
    whole = {"instruction": "Explain the 'ON' clause.", "input": "", "done": False}
    endpoint = scripted(script(user=[json.dumps(whole | broken), json.dumps(whole)]))
    record = play(endpoint, max_turns=1, structured=True, take_stock=False)
    assert (said(record)[0], record.repairs) == ("Instruction: Explain the 'ON' clause.\nInput: None", {"truncated": 1})


def test_it_can_be_switched_off(scripted):
    endpoint = scripted(script())
    assert said(play(endpoint, take_stock=False)) == DIALOGUE
    assert not any("response_format" in request or "to_do" in text_of(request) for request in endpoint.sent_to("user"))


def test_a_prompt_of_ones_own_is_sent_no_schema_that_it_does_not_explain(scripted):
    write("mine/user.txt", "Instruct your partner in this: {{ task }}")
    endpoint = scripted(script())
    assert said(play(endpoint, prompts="mine")) == DIALOGUE
    assert not any("response_format" in request for request in endpoint.sent_to("user"))


def test_the_user_alone_is_told_the_turns_left_and_a_raised_limit_buys_nothing_again(scripted):
    endpoint = scripted(script(user=STOCK))
    play(endpoint, max_turns=1, out="run")
    record = play(endpoint, max_turns=7, out="run")
    assert (said(record), len(endpoint.requests)) == (DIALOGUE, 6)
    notes = [request["messages"][-1]["content"].rpartition("\n")[2] for request in endpoint.sent_to("user")]
    assert "Last turn" in notes[0]
    assert "6 turns" in notes[1]
    assert "5 turns" in notes[2]
    assert not any(note in text_of(request) for note in notes for request in endpoint.sent_to("assistant"))


def test_an_upgrade_that_reads_lists_in_another_way_buys_nothing_again(scripted, monkeypatch):
    endpoint = scripted(script(user=STOCK))
    play(endpoint, max_turns=2, out="run")
    monkeypatch.setattr("camel_rp.flows.roleplay.unwritten.put_off", lambda *_: ["something else"])
    record = play(endpoint, max_turns=7, out="run")
    assert (record.stop_reason, said(record), len(endpoint.requests)) == ("task_done", DIALOGUE, 6)


def specified(scripted, reply, task):
    return play(scripted(script(other=[reply])), task=task, max_turns=1).specified_task


def test_the_specifier_adds_to_a_vague_task(scripted):
    reply = json.dumps({"kind": "vague", "details": "Write a menu for two days."})
    assert specified(scripted, reply, "Plan cheap meals") == "Plan cheap meals. Write a menu for two days."


@pytest.mark.parametrize(
    ("task", "may_be_vague"),
    [
        ("Share $90 among 4 people over 2.5 days", False),
        (f"{CONCRETE.replace(' for ISO 8601', '')} Keep the note short enough to fit a card.", False),
        ("Plan meals for 4 on $90", True),
    ],
)
def test_the_specifier_is_not_asked_to_add_to_a_task_that_is_plainly_concrete(scripted, task, may_be_vague):
    endpoint = scripted(script(other=[json.dumps({"kind": "concrete"})]))
    assert play(endpoint, task=task, max_turns=1).specified_task == task
    assert ("vague" in text_of(endpoint.requests[0])) is may_be_vague
    assert ("details" in endpoint.requests[0]["response_format"]["json_schema"]["schema"]["properties"]) is may_be_vague


@pytest.mark.parametrize(
    "reply", [{"kind": "concrete", "details": "Add a logo."}, {"kind": "vague", "details": "None"}]
)
def test_a_concrete_task_is_left_alone(scripted, reply):
    assert specified(scripted, json.dumps(reply), CONCRETE) == CONCRETE


@pytest.mark.parametrize("lost", ["Rust ", "parse_date ", " 8601", "3 ", "tests and a ", " in French"])
def test_a_rewriting_in_plain_words_loses_nothing(scripted, lost):
    assert CONCRETE in specified(scripted, CONCRETE.replace(lost, ""), CONCRETE)


def test_run_shows_the_fields_in_words_and_the_instruction_once(sim, cli):
    shown = cli("run", "Plan cheap meals", *sim("--turns", 1).flags).stdout
    assert "To do: " in shown
    assert '{"' not in shown
    assert "(as kept)" not in shown


# The natural flow


def manners(scripted, tasks, out, **options):
    endpoint = scripted(script(user=["what keeps well in winter?"], assistant=SOLUTIONS))
    run = rp.generate("natural", tasks, out=out, max_turns=1, **(endpoint.options | options))
    return {record.task: record for record in run.records()}


def test_a_manner_is_drawn_under_the_seed_and_told_to_the_user_alone(scripted):
    tasks = [f"Store {count} cabbages" for count in range(24)]
    first, again, other = (manners(scripted, tasks, out, seed=seed) for out, seed in (("a", 1), ("b", 1), ("c", 2)))
    drawn = [{task: record.manner for task, record in run.items()} for run in (first, again, other)]
    assert drawn[0] == drawn[1] != drawn[2]
    assert len(set(drawn[0].values())) >= 10
    assert len({record.system_prompts["assistant"] for record in first.values()}) == 1


def voices(records):
    return [record.manner.split(",")[0] for record in records]


def test_no_voice_comes_twice_before_all_have_come(scripted):
    endpoint = scripted(script(user=["what keeps well in winter?"], assistant=SOLUTIONS))
    tasks = [f"Store {count} cabbages" for count in range(7)]
    run = rp.generate("natural", tasks, out="run", max_turns=1, samples=2, **endpoint.options)
    assert len(set(voices(run.records()))) == 14


def test_nobody_is_cheerful_about_a_sorrow(scripted):
    tasks = [f"Word {count} lines of sympathy for a workmate" for count in range(14)]
    drawn = set(voices(manners(scripted, tasks, "run").values()))
    assert (len(drawn), drawn & {"excited", "breezy"}) == (12, set())


def test_runs_of_one_task_each_do_not_share_a_voice(scripted):
    runs = [manners(scripted, [f"Store {count} cabbages"], f"run{count}") for count in range(5)]
    assert len({voice for run in runs for voice in voices(run.values())}) > 1


def test_a_conversation_keeps_its_voice_when_rows_are_put_before_it_and_in_a_fork(scripted):
    tasks = [f"Store {count} cabbages" for count in range(4)]
    failing = scripted(lambda request: {"status": 400})
    assert rp.generate("natural", tasks[1:], out="run", max_turns=1, **failing.options).status().stop_reasons == {
        "error": 3
    }
    undisturbed, records = manners(scripted, tasks[1:], "other"), manners(scripted, tasks, "run")
    assert [records[task].manner for task in tasks[1:]] == [undisturbed[task].manner for task in tasks[1:]]
    endpoint = scripted(script(user=["what keeps well in winter?"], assistant=SOLUTIONS))
    fork = rp.Run("run").fork(records[tasks[2]].id, at=0, base_url=endpoint.url)
    assert voices([fork]) == voices([records[tasks[2]]])


def test_a_column_sets_the_manner_by_name_or_in_words(scripted):
    rows = [{"task": "Fix it", "manner": "developer"}, {"task": "Mend it", "manner": "Writes in rhyme"}]
    records = manners(scripted, rows, "run")
    assert [records[task].manner for task in ("Fix it", "Mend it")] == ["developer", "Writes in rhyme"]
    assert "paste your own code" in records["Fix it"].system_prompts["user"]
    assert "Writes in rhyme" in records["Mend it"].system_prompts["user"]


def test_a_natural_user_ends_when_nothing_is_left(scripted):
    user = [stock(["what keeps"], "what keeps in winter?", "message"), stock([], "ta!", "message")]
    record = play(scripted(script(user=user, assistant=["Cabbage does."])), "natural")
    assert (record.stop_reason, said(record)) == ("task_done", ["what keeps in winter?", "Cabbage does."])


@pytest.mark.parametrize(
    ("question", "turns"),
    [("Sorry, which vegetables keep through winter in a cold cellar?", 1), ("What about freezing carrots instead?", 2)],
)
def test_beside_an_empty_list_only_a_new_question_goes_on(scripted, question, turns):
    first = stock(["what keeps"], "Which vegetables keep well through the winter? My cellar is cold.", "message")
    user = [first, stock([], question, "message"), stock([], "", "message")]
    record = play(scripted(script(user=user, assistant=["Cabbage does.", "Blanch them first."])), "natural")
    assert (record.stop_reason, record.turns, record.repairs) == ("task_done", turns, {})


@pytest.mark.parametrize(("goal", "is_asked"), [("Find a day for a lunch", True), ("Write a lunch invitation", False)])
def test_a_question_inside_a_text_that_was_ordered_is_not_put_to_the_user(scripted, goal, is_asked):
    user = [stock(["help"], "help me with a lunch?", "message"), stock([], "", "message")]
    endpoint = scripted(script(user=user, assistant=["Is Friday a good day for you?"]))
    play(endpoint, "natural", goal)
    assert (
        "what you have found in your own case" in endpoint.sent_to("user")[1]["messages"][-1]["content"]
    ) is is_asked


@pytest.mark.parametrize("manner", ["excited", "careless", "whispers"])
def test_a_user_who_wants_a_text_is_given_the_words_to_ask_for_it(scripted, manner):
    user = [stock(["help"], "Can you write me a lunch invitation?", "message"), stock([], "", "message")]
    endpoint = scripted(script(user=user, assistant=["Come to lunch on Friday."]))
    play(endpoint, "natural", {"task": "Write a lunch invitation", "manner": manner})
    note = endpoint.sent_to("user")[0]["messages"][-1]["content"]
    assert 'you to write a lunch invitation"' in note
    assert "\n, and" not in note


CHOICE = "Decide between a tent and a camper van"


@pytest.mark.parametrize(
    ("first", "options", "is_sent_back"),
    [
        ("Which one is more reliable in the wind?", {}, True),
        ("tent or camper, wich is beter?", {}, False),
        ("Zelt oder Wohnmobil?", {"language": "German"}, False),
        ("Which one is more reliable in the wind?", {"guards_off": ["no_instruction"]}, False),
    ],
)
def test_a_first_message_that_leaves_its_goal_on_the_list_is_sent_back_once(scripted, first, options, is_sent_back):
    endpoint = scripted(script(user=[stock([CHOICE], first, "message")] * 2, assistant=["Take the van."]))
    record = play(endpoint, "natural", CHOICE, max_turns=1, **options)
    assert (said(record)[0], record.repairs) == (first, {"no_instruction": 1} if is_sent_back else {})
    assert ('the words "decide between a tent' in text_of(endpoint.sent_to("user")[-1])) is is_sent_back


@pytest.mark.parametrize("goal", ["Write a note", "Write an email", "Write a toast"])
@pytest.mark.parametrize(("manner", "lead_in"), [("formal", "(?:you to|you would)"), ("whispers", "ask it to")])
def test_a_user_who_has_its_text_is_given_the_words_to_ask_for_a_change(scripted, goal, manner, lead_in):
    user = [stock(["help"], "Can you write it for me?", "message"), stock([], "", "message")]
    endpoint = scripted(script(user=user, assistant=["Come to lunch on Friday."]))
    play(endpoint, "natural", {"task": goal, "manner": manner})
    note = endpoint.sent_to("user")[1]["messages"][-1]["content"]
    assert re.search(f"{lead_in} (?:add|rewrite it|cut it) ", note)


def test_a_goal_in_a_script_without_spaces_is_not_sought_word_for_word(scripted):
    goal = "给房东写一封信，说明暖气坏了，要求退还押金"
    user = [stock([goal], "请帮我写一封给房东的信，说暖气坏了要退押金", "message")]
    assert play(scripted(script(user=user, assistant=["好的，信如下。"])), "natural", goal, max_turns=1).repairs == {}
