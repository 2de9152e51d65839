"""The guards in the paper's protocol, which has the most of them."""

import random

import pytest

from camel_rp.core.backend import Reply
from camel_rp.core.records import Message
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.replies.reading import Reading
from camel_rp.flows.turns.guards import GUARDS, Turn, empty_reply, read_turn
from camel_rp.flows.turns.paper import parse

FIRST = "Instruction: List three vegetables that store well.\nInput: None"
ANSWER = "Solution: Carrots, cabbage and onions all keep for weeks in a cool place.\nNext request."
RECIPE = "Give a soup recipe that uses them."
CODE = "```py\ndef total(items):\n    for item in items:\n        s += item\n        return s\n```"
CHORUS = "Row the boat home, row it slow\nDown the river, down we go\n"


def transcript(*contents):
    roles = ("user", "assistant")
    return [Message(step, roles[step % 2], roles[step % 2], text) for step, text in enumerate(contents)]


def reading(reply, *contents, markers=True, guards=GUARDS):
    """Of `reply`, as the next turn after `contents`."""
    reply = reply if isinstance(reply, Reply) else Reply(reply)
    role = ("user", "assistant")[len(contents) % 2]
    parsed = parse(split_reasoning(reply.text)[1], role, markers=markers)
    return read_turn(Turn.of(parsed, role, reply, transcript(*contents), "Plan cheap meals", markers=markers), guards)


def fault(reply, *contents, markers=True):
    return reading(reply, *contents, markers=markers).fault


def cases(table):
    return [(name, reply) for name, replies in table.items() for reply in replies]


BROKEN_SOLUTIONS = {
    "empty_reply": [
        *("", " \n", "\u200b", "Solution:", "**Solution:**\nNext request.", "Next request.", "<TASK_DONE>"),
        *("<think>A stew?</think>", "<think>A stew, or", Reply(reasoning="A stew?")),
    ],
    "truncated": [Reply("Solution: Chop the", "length"), Reply("<think>A stew", "length")],
    "refusal": [
        Reply(finish="content_filter"),
        Reply("Solution: Chop the", "content_filter"),
        Reply(refusal="No."),
    ],
    "role_flip": [
        "Instruction: Tell me which soups you like.\nInput: None",
        "### Instruction\nTell me which soups you like.",
        "1. instruction： Tell me which soups you like.",
        "Solution: Instruction: Tell me which soups you like.\nInput: None",
        "Instruction: Name a dessert.\nInput: None\nSolution: Flan.",
    ],
    "repetition": [
        f"Solution: {RECIPE}\nNext request.",
        ANSWER,
        "Solution: Chop the leeks. " + "Stir the soup until it is thick. " * 12,
        "".join(f"{n}. Add the onions to the large pot.\n" for n in range(1, 15)),
        "Solution: Heat the pot. Add the stock now. " + "Taste the soup and season it. Wait a while. " * 8,
        "Solution: Boil it " + "and stir " * 60,
        "Solution: It is " + "very " * 100,
        "Solution: " + "把汤搅拌均匀，" * 80,
        "<passages>\n[soup.md]\nBoil it.",
    ],
    "placeholder": [
        "Solution: <YOUR_SOLUTION>\nNext request.",
        "Solution: <YOUR_SOLUTION>\nBoil the leeks.",
        "Solution: [Your solution here]",
        "Solution: `<your solution>`",
        "Solution: As the <ASSISTANT_ROLE>, I boil leeks.",
        "Solution: ...",
    ],
}
BROKEN_INSTRUCTIONS = {
    "empty_reply": ["", "Instruction:\nInput: None"],
    "truncated": [Reply("Instruction: Give a", "length")],
    "refusal": [Reply(finish="content_filter")],
    "role_flip": ["Solution: Boil the leeks.\nNext request.", "**Solution:** Boil the leeks."],
    "repetition": [
        FIRST,
        "**Instruction 2:** List three vegetables that store well.",
        "Instruction: Carrots, cabbage and onions all keep for weeks in a cool place.",
    ],
    "placeholder": [
        "Instruction: <YOUR_INSTRUCTION>\nInput: <YOUR_INPUT>",
        "Instruction: Give a recipe.\nInput: <YOUR_INPUT>",
        "Instruction: [instruction]\nInput: None",
    ],
}


@pytest.mark.parametrize(("name", "reply"), cases(BROKEN_SOLUTIONS))
def test_a_broken_solution_is_named(name, reply):
    assert fault(reply, FIRST, ANSWER, f"Instruction: {RECIPE}\nInput: leeks") == name


@pytest.mark.parametrize(("name", "reply"), cases(BROKEN_INSTRUCTIONS))
def test_a_broken_instruction_is_named(name, reply):
    assert fault(reply, FIRST, ANSWER) == name


@pytest.mark.parametrize(
    "reply",
    [
        *("42", "Yes", "No.", "None", "OK", "[]", "-1", "🥕", "Great Britain", "Solution: 先把洋葱炒软。"),
        "Leek soup\n\nInstructions:\n1. Chop.\n2. Boil.",
        "Solution: Leek soup.\nInstruction:\n1. Chop the leeks.\n2. Boil them.",
        "I'm sorry, but I can't help with that.",
        "抱歉，我无法协助完成这个请求。",
        "Orwell's slogan is 2 + 2 = 5.",
        "Dear {{ name }}, set <YOUR_API_KEY> and [Your Name] first.",
        "The protocol's slot is `<YOUR_SOLUTION>`.",
        "I can't stress enough how much salt matters.",
        "I can't help but love leek soup.",
        "I can't give exact times, but most leek soups need about half an hour.",
        "I cannot provide a recipe without stock. Use water and a bay leaf, and simmer for an hour.",
        "I will use one pot.\n1. Soften the leeks.\n2. Add stock.",
        "I will write it out: leeks, stock, salt.",
        "I'll make a leek and potato soup. Boil both, then blend.",
        "I'll use leeks.",
        "I will simmer the carrots and add the cabbage later.",
        "Let me think. Leek soup.",
        "Wait until it boils.",
        f"I will fix it shortly.\n{CODE}",
        "Thank you for the leeks, which made a fine soup.",
        "| Day | Meal |\n|---|---|\n" + "| any | leek soup with bread |\n" * 12,
        "0 0 0 0 0 0 0 0\n" * 12,
        "[None, None, None, None, None, None, None, None, None, None, None, None, None]",
        "".join(f"2024-01-01 12:{minute} ERROR the pot has boiled over again\n" for minute in range(10, 30)),
        "```\n" + "print('stir the soup until it is thick')\n" * 20 + "```",
        "".join(f"Day {day}: Eat leek soup with a slice of bread.\n" for day in range(1, 15)),
        "".join(f"{n}. Not applicable\n" for n in range(1, 8)),
        "".join(f"{meal}\n- Serves four hungry people or more\n" for meal in ("Soup", "Stew", "Pie", "Tart")),
        "Soup\n" + "=" * 80 + "\n" + "ATGC" * 40,
        Reply("Solution: Boil it.\nNext request.\nInstruction: Now add", "length"),
    ],
)
def test_a_good_solution_passes(reply):
    assert fault(reply, FIRST, ANSWER, f"Instruction: {RECIPE}\nInput: None") == ""


@pytest.mark.parametrize(
    ("instruction", "reply"),
    [
        ("Write a letter that declines the offer.", "I'm sorry, but I cannot help with the fair this year."),
        ("Translate into English.\nInput: Je reviens vers vous.", "I will get back to you shortly."),
        ("Translate into English.\nInput: Merci, au revoir.", "Thank you, goodbye."),
        ("Proofread it.\nInput: The soup is hot, and it is good.", "The soup is hot, and it is good."),
        ("Capitalise this: the soup is hot", "The soup is hot"),
        ("Write a song.", f"Morning light\n{CHORUS * 2}Evening star\n{CHORUS * 4}"),
        ("Write 'I must stir the soup well' 20 times.", "I must stir the soup well.\n" * 20),
        ("Add the Oxford comma.", ANSWER.replace("cabbage", "cabbage,")),
        ("Explain <YOUR_SOLUTION> in the prompt.", "<YOUR_SOLUTION> marks where the answer goes."),
    ],
)
def test_what_was_asked_for_is_no_fault(instruction, reply):
    assert fault(reply, FIRST, ANSWER, f"Instruction: {instruction}") == ""


@pytest.mark.parametrize(
    "reply",
    [
        "Instruction: List four vegetables that store well.\nInput: None",
        "Instruction: List three vegetables that store well.\nInput: in a cellar",
        "Instruction: Write a thank-you note that ends with goodbye.",
        "Instruction: Thank the grocer.",
        "Instruction: Complete the menu.",
        "Instruction: I can't do the shopping, so plan around the pantry.",
        "Thanks! Julienne the carrots.",
        "Instruction: My goal is a clear summary.",
        "Thanks for that, now add a dessert.",
        "Thanks for the list, rank them by price.",
        "Great. How long do they keep?",
        "That is good, but the onions sprout.",
        "It would be great to have a dessert too.",
        "I would love a recipe for those.",
        "Gracias. Dame una receta de sopa.",
        "谢谢，再写一个汤的做法。",
    ],
)
def test_a_good_instruction_passes(reply):
    assert fault(reply, FIRST, ANSWER) == ""


def test_the_same_short_answer_may_fit_two_questions():
    assert fault("Yes, it is.", "Instruction: Is 7 prime?", "Solution: Yes, it is.", "Instruction: Is 11?") == ""


@pytest.mark.parametrize(("old", "new"), [("        return", "    return"), ("+=", "-="), ("s +", "S +")])
def test_revised_code_passes_and_unrevised_code_does_not(old, new):
    earlier = ("Instruction: Sum a list.", f"Solution:\n{CODE}", "Instruction: It gives the wrong sum.")
    assert fault(CODE.replace(old, new), *earlier) == ""
    assert fault(CODE, *earlier) == "repetition"


@pytest.mark.parametrize(("old", "new"), [("2 + 3", "2 - 3"), ("1.5 * 2", "15 * 2"), ("5!", "5")])
def test_instructions_may_differ_in_one_symbol(old, new):
    assert fault(f"Instruction: Compute {new}", f"Instruction: Compute {old}", "Solution: 5") == ""


@pytest.mark.parametrize(
    ("reply", "name"),
    [
        *[(reply, "") for reply in ("yes", "ok", "Yes, thanks", "thanks, it's Linux", "I can't do that.")],
        ("thanks! and for lunch?", ""),
        ("Thanks, I love spicy food", ""),
    ],
)
def test_a_natural_user_may_be_brief(reply, name):
    assert fault(reply, "yes", "Which system do you use?", markers=False) == name


def test_done_needs_work_before_it():
    assert fault("<TASK_DONE>") == "early_done"
    assert reading("<TASK_DONE>", FIRST, ANSWER) == Reading(done=True)


def test_with_no_guards_a_reply_is_still_normalised():
    assert reading(Reply("**Solution:** Soon.", "length"), FIRST, guards=()) == Reading("Solution: Soon.")


def test_a_blank_is_caught_when_the_guard_for_its_cause_is_off():
    assert reading(Reply(finish="length"), FIRST, guards=[empty_reply]).fault == "empty_reply"


def test_a_plain_function_is_a_guard():
    def no_meat(turn):
        return "bacon" in turn.body and f"{turn.task} means no bacon."

    verdict = reading("Fry bacon.", FIRST, guards=[*GUARDS, no_meat])
    assert (verdict.fault, verdict.detail) == ("no_meat", "Plan cheap meals means no bacon.")


def test_a_long_conversation_of_random_words_raises_no_alarm():
    draw = random.Random(0)
    words = [a + b + c for a in "bdfgklmnprstvz" for b in "aeiou" for c in "lmnrst"]
    contents = []
    for part in range(20):
        instruction = f"Instruction: For part {part}, write the {' '.join(draw.choices(words, k=30))}."
        solution = f"Solution: {' '.join(draw.choices(words, k=5000))}.\nNext request."
        for text in (f"{instruction}\nInput: None", solution):
            assert fault(text, *contents) == ""
            contents.append(text)


@pytest.mark.parametrize(
    ("unit", "as_solution", "as_instruction"),
    [
        *[(unit, "repetition", "repetition") for unit in (" ", "a", "*", "`a", '"a ', "“", "I will ")],
        *[(unit, "repetition", "repetition") for unit in ("<think>", "</think>\n")],
        ("Solution: ", "repetition", ""),
        ("```a\n", "", ""),  # Code may repeat itself.
        ("TASK_DONE ", "", ""),  # Stray tokens are dropped.
    ],
)
def test_a_megabyte_of_one_pattern_is_judged(unit, as_solution, as_instruction):
    text = f"x\n{unit * (1_000_000 // len(unit))}x"
    assert (fault(text, FIRST), fault(text, FIRST, ANSWER)) == (as_solution, as_instruction)


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("Instruction: Trace the login.", "First request: GET /login\nNext request: POST /session"),
        ("Instruction: What does the browser request now?", "It follows the redirect.\nNext request: GET /home"),
        ("Instruction: Show how to page.", "Call GET /items.\nNext request:\n```\nGET /items?page=2\n```"),
        ("Instruction: Show the log.", "It reads:\n```\nNext request: 12:05\n```"),
    ],
)
def test_a_solution_about_requests_may_name_the_next_one(asked, said):
    assert not fault(f"Solution: {said}", asked)


def test_a_reply_that_is_cut_off_at_a_label_like_the_closing_is_truncated():
    assert fault(Reply("Solution: First request: GET /login\nNext request:", "length"), FIRST) == "truncated"
