import random

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from camel_rp.core.replies.debris import split_reasoning
from camel_rp.flows.turns import paper
from camel_rp.flows.turns.protocol import as_written, strip_markers


def parse(text, role, markers=True, answer=""):
    return paper.parse(split_reasoning(text)[1], role, markers=markers, answer=answer)


PAIRS = "Instruction: Add 2 and 2.\nSolution: 4\n\nInstruction: Add 3 and 3.\nSolution: 6"


@pytest.mark.parametrize(
    "text",
    [
        "Instruction: List three roots.\nInput: None",
        "Instruction: List three roots.",
        "Instruction: List three roots.\r\n\r\nInput: beets",
        "Instruction: Fix this.\nInput:\n```\nSolution: <TASK_DONE>\n```",
        "Instruction: End the script by printing <TASK_DONE>.\nInput: None",
        "Instruction: Print this line:\n<TASK_DONE>",
        "Instruction: Define a constant TASK_DONE.\nInput: None",
        'Instruction: Proofread it.\nInput: "Problem one.\nSolution: none yet."',
        "Instruction: Write a doubler.\nInput: 2\nOutput: 4",
    ],
)
def test_a_clean_instruction_is_untouched(text):
    parsed = parse(text, "user")
    assert (parsed.text, parsed.done, parsed.flipped) == (text, False, False)


@pytest.mark.parametrize(
    "text",
    [
        "Solution: 42",
        "Solution: Soup.\nNext request.",
        "Solution: Soup. Next request.",
        "Solution: **Boil** it.\r\nThen eat.\r\nNext request.",
        "Solution:\n```py\nx = 1\n```\nNext request.",
        "Solution:\n    x = 1\n    y = 2",
        "Solution: On a card:\n~~~\nNext request.\nInstruction: stir\nInput: None\n~~~",
        "Solution: On a card:\n```\nNext request.\nInstruction: stir\n<TASK_DONE>\n```",
        "Solution: Leek soup.\n\nInstructions:\n1. Chop.\n2. Boil.",
        "Solution: Leek soup.\n\nInstruction:\n1. Chop.\n2. Boil.",
        "Solution: Assemble it.\n\nInstruction 1: Unpack.\n\nInstruction 2: Screw on the legs.",
        "Solution: Amoxicillin 500 mg\nInstruction: take twice a day",
        "Solution: It doubles.\nInput: 2\nOutput: 4\nNext request.",
        "Solution: The loop is off by one.\n\n### Solution:\nStart at zero.",
        "Solution: Problem: leaks.\nSolution: tape.\n\nProblem: rust.\nSolution: oil.",
        "Solution: It says\n> Instruction: stir\n> Input: None",
        f"Solution: Two samples:\n\n{PAIRS}\nNext request.",
    ],
)
def test_a_clean_solution_is_untouched(text):
    parsed = parse(text, "assistant")
    assert (parsed.text, parsed.done, parsed.flipped) == (text, False, False)


@pytest.mark.parametrize(
    "text",
    [
        "**Instruction:** Add salt.\n**Input:** None",
        "**Instruction**: Add salt.\n**Input**: None",
        "**Instruction: Add salt.**\n*Input:* None",
        "### Instruction\nAdd salt.\nInput: None",
        "## Instruction:\n\nAdd salt.\nInput: None",
        "Instruction 2: Add salt.\nInput 2: None",
        "1. Instruction: Add salt.\n2. Input: None",
        "- **Instruction:** Add salt.\n- **Input:** None",
        "INSTRUCTION: Add salt.\ninput: None",
        "Instruction：Add salt.\nInput：None",
        "Instruction : Add salt.\nInput:None",
        "Instruction: Add salt.\nInput: None\n---\nSolution: Salted.",
        "Instruction: Add salt.\nInput: None\n\nAssistant: Salted.",
        "Next instruction: Add salt.\nInput: None",
        "\ufeff\n   Instruction: Add salt.\nInput: None\n\n",
        "Add salt.\nInput: None",
        "Instruction: Instruction: Add salt.\nInput: None",
        "<think>Not <TASK_DONE> yet.</think>Instruction: Add salt.\nInput: None",
        "Instruction: Add salt.\nInput: None\n\n<TASK_DONE>",
        "Instruction: Add salt.\nInput: None <CAMEL_TASK_DONE>",
        "Instruction: Add salt. TASK_DONE\nInput: None",
        "<TASK_DONE>\nInstruction: Add salt.\nInput: None",
        "Instruction: Add salt.\nInput: None\n\n**Solution:** Salted.\nNext request.\n<TASK_DONE>",
    ],
)
def test_a_dressed_instruction_is_normalised(text):
    parsed = parse(text, "user")
    assert (parsed.text, parsed.body) == ("Instruction: Add salt.\nInput: None", "Add salt.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Boil it.", "Solution: Boil it."),
        ("**Solution:**\n\nBoil it.", "Solution: Boil it."),
        ("### Solution\r\nBoil it.", "Solution: Boil it."),
        ("solution 2:**Boil** it.", "Solution: **Boil** it."),
        ("It is raw.\n\nSolution: Boil it.", "Solution: It is raw.\n\nSolution: Boil it."),
        ("Solution 1: Boil.\nSolution 2: Fry.", "Solution:\nSolution 1: Boil.\nSolution 2: Fry."),
        ("Solution: ```py\nx = 1\n```", "Solution:\n```py\nx = 1\n```"),
        ("1. Chop.\n2. Boil.", "Solution:\n1. Chop.\n2. Boil."),
        ("# Soup\nBoil it.", "Solution:\n# Soup\nBoil it."),
        ("| a |\n|---|", "Solution:\n| a |\n|---|"),
        ("Solution: Boil it. Next request. <TASK_DONE>", "Solution: Boil it. Next request."),
        ("Solution: Boil it.\n<TASK_DONE>\nNext request.", "Solution: Boil it.\nNext request."),
        ("Solution: Boil it.\nNext request.\nInstruction: Eat.", "Solution: Boil it.\nNext request."),
        ("Solution: Boil it. Next request. Instruction: Eat.", "Solution: Boil it. Next request."),
        ("Solution: Boil it.\nNext request.\n\nUser: Instruction: Eat.", "Solution: Boil it.\nNext request."),
        ("Solution: Boil it.\n\n**Instruction:** Eat.\n**Input:** None", "Solution: Boil it."),
        ("Solution: Boil it.\nNext request.assistant\n\nFry it.", "Solution: Boil it.\nNext request."),
        ("Solution: Boil it.\nNext request.\nuser\nAnd then?", "Solution: Boil it.\nNext request."),
        ("keep it simple </think> Boil it.", "Solution: Boil it."),
        ("keep it simple</think>boil it.", "Solution: boil it."),
    ],
)
def test_a_dressed_solution_is_normalised(text, expected):
    assert parse(text, "assistant").text == expected


def test_a_preamble_that_informs_is_kept():
    assert parse("We have $20.\nInstruction: Shop.", "user").text == "Instruction: We have $20.\nShop."


@pytest.mark.parametrize("markers", [True, False])
@pytest.mark.parametrize(
    "text",
    [
        "<TASK_DONE>",
        "<CAMEL_TASK_DONE>.",
        "TASK_DONE",
        "**<TASK_DONE>**",
        "<task_done>",
        "<TASK\\_DONE>",
        "Great, that covers everything. <TASK_DONE>",
        "Thanks <TASK_DONE>",
        "Perfect! I can now make the soup.\n<TASK_DONE>",
        "We have covered everything: list, recipe, plan.\n\n<TASK_DONE>",
        "Since the task is complete, I will say <TASK_DONE>",
        "<TASK_DONE>\nLet me know if you need anything else!",
        "That is all I need, thank you. <TASK_DONE>",
        "The plan covers seven dinners and stays under budget.\n\n<TASK_DONE>",
        "The task is complete: <TASK_DONE>",
        "菜单已经齐了。<TASK_DONE>",
        "Instruction: <TASK_DONE>\nInput: None",
        "Instruction: None\nInput: None\n<TASK_DONE>",
        "<think>All there.</think><TASK_DONE>",
    ],
)
def test_the_user_ends_the_task(text, markers):
    parsed = parse(text, "user", markers=markers)
    assert (parsed.done, parsed.text) == (True, "")


@pytest.mark.parametrize(
    "text",
    [
        'What does "<TASK_DONE>" mean',
        "Can it be frozen?\n<TASK_DONE>",
        "<TASK_DONE> is what I say at the end. Julienne the leeks.",
        "I won't say <TASK_DONE> yet.",
        "Instruction: Julienne the leek.\n<TASK_DONE>",
        "Instruction: 写一个汤的做法。<TASK_DONE>",
        "The flag MY_TASK_DONE_AT is unset.",
    ],
)
def test_a_done_token_that_is_no_ending(text):
    parsed = parse(text, "user")
    assert parsed.text
    assert not parsed.done


@pytest.mark.parametrize(
    ("text", "role", "expected"),
    [
        ("it still crashes", "user", "it still crashes"),
        ("Try this.\nSolution: reboot.", "assistant", "Try this.\nSolution: reboot."),
        ("Reboot it.\n<TASK_DONE>", "assistant", "Reboot it."),
        ("Because.\n\nUser: Thanks!", "assistant", "Because.\n\nUser: Thanks!"),
        ("A sample:\nUser: Hi\nAssistant: Hello", "assistant", "A sample:\nUser: Hi\nAssistant: Hello"),
    ],
)
def test_without_markers_none_is_added(text, role, expected):
    assert parse(text, role, markers=False).text == expected


@pytest.mark.parametrize(
    ("content", "role", "expected"),
    [
        ("Instruction: Cook.\nInput: None", "user", "Cook."),
        ("Instruction: Cook. Input: None.", "user", "Cook."),
        ("Instruction: Cook.\nInput: N/A", "user", "Cook."),
        ("Instruction: 做汤。\nInput: 无", "user", "做汤。"),
        ("Instruction: Cook.\nInput:", "user", "Cook."),
        ("Instruction: Cook.\nInput: leeks", "user", "Cook.\n\nleeks"),
        ("Instruction: Fix.\nInput: None of them is here.", "user", "Fix.\n\nNone of them is here."),
        ("Instruction: Fix.\nInput:\n```\nInput: None\n```", "user", "Fix.\n\n```\nInput: None\n```"),
        ("Instruction: Double.\nInput: 2\nOutput: 4\nInput: None", "user", "Double.\nInput: 2\nOutput: 4"),
        ("Instruction: Test for <TASK_DONE> in a line.", "user", "Test for <TASK_DONE> in a line."),
        ("Solution: Soup.\nNext request.\n<TASK_DONE>", "assistant", "Soup."),
        ("Solution: Soup.\n\n**Next request:**", "assistant", "Soup."),
        ("Solution: Soup. **Next request.**", "assistant", "Soup."),
        ("Solution: Use `ls` Next request.", "assistant", "Use `ls`"),
        ("Solution: It delays the next request.", "assistant", "It delays the next request."),
        ('Solution: Say "Hello. Next request."', "assistant", 'Say "Hello. Next request."'),
        ("Solution:\n```\nNext request.\n```", "assistant", "```\nNext request.\n```"),
        ("Solution: It doubles.\nInput: None", "assistant", "It doubles.\nInput: None"),
        ("hello there", "user", "hello there"),
    ],
)
def test_strip_markers(content, role, expected):
    assert strip_markers(content, role) == expected


PIECES = [
    *("Instruction:", "**Instruction:**", "1. Instruction 2：", "Input:", "**Input:**", "None", "Output:"),
    *("Solution:", "### Solution", "**Solution:", "Next request.", "<TASK_DONE>", "TASK_DONE", "Assistant:"),
    *(
        "<think>",
        "</think>",
        "```",
        "~~~",
        "`",
        '"',
        "'",
        "> ",
        "**",
        "- ",
        ":",
        "Thanks!",
        "Add salt.",
        "汤",
    ),
    *("\n", "\n", "\n\n", "\r\n", " ", " ", "    ", "\t"),
]
replies = st.lists(st.sampled_from(PIECES), max_size=14).map("".join)
roles = st.sampled_from(["user", "assistant"])
seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


@seeded
@given(replies | st.text(), roles, st.booleans())
def test_the_parser_never_raises(text, role, markers):
    strip_markers(text, role)
    parsed = parse(text, role, markers=markers)
    if markers and parsed.text:
        assert parsed.text.startswith("Instruction:" if role == "user" else "Solution:")


@seeded
@given(replies | st.text(), roles)
def test_plain_words_come_back_from_their_markers(words, role):
    said = as_written(words, role, markers=True)
    assert strip_markers(said.text, role) == said.body
    if not said.text.startswith(words.strip()[:9]):  # It had no marker of its own.
        assert said.body.lstrip().startswith(words.strip())


@seeded
@given(
    replies | st.text(),
    roles,
    st.sampled_from(["", "{}: ", "**{}:**\n", "### {}\n\nSee this.\n", "<think>Hmm.</think>{}: Run:\n"]),
    st.sampled_from(["````", "~~~~"]),
    st.sampled_from(["", "\nNext request.", "\nThat is it.\n"]),
)
def test_fenced_code_comes_through_unchanged(code, role, opening, fence, ending):
    block = f"{fence}text\n{code.replace(fence[0], '')}\n{fence}"
    text = opening.format("Instruction" if role == "user" else "Solution") + block + ending
    assume(not ("DONE" in code and parse(text, role).done))
    normalised = parse(text, role).text
    assert block in normalised
    assert block in strip_markers(normalised, role)


@pytest.mark.parametrize(("role", "label"), [("user", "Instruction"), ("assistant", "Solution")])
def test_a_marker_in_bold_or_plain_leaves_the_same_words(role, label):
    pieces = ["word", " ", "\n", "\nInput: None", "Input: 5", "\nNext request.", "`", "```", '"', ">", "*", ":", "."]
    pieces += ["<TASK_DONE>", "Solution:", "Output:", "\r", "1", "#"]
    draw = random.Random(0)
    for _ in range(5000):
        said = "A" + "".join(draw.choices(pieces, k=draw.randrange(7))) + draw.choice(["", "\nInput: None"])
        assert strip_markers(f"{label}: {said}", role) == strip_markers(f"**{label}:** {said}", role), said


@pytest.mark.parametrize("closing", ["[Next request.]", "[Next request]", "**Next request.**"])
def test_a_dressed_closing_is_no_part_of_the_solution(closing):
    assert parse(f"Solution: Boil it.\n\n{closing}", "assistant").body == "Boil it."
