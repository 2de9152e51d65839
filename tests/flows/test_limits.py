"""The guard that holds an answer to the words and minutes of its instruction."""

import random
import re

import pytest

import camel_rp as rp
from camel_rp.core.backend import Reply
from camel_rp.flows.turns.any_agent import first_fault
from camel_rp.flows.turns.guards import Turn, over_limit
from tests.flows.test_guards import fault, transcript
from tests.flows.test_wrong_sums import note_on
from tests.support.dialogue import script

LESSON = "Prepare a 45-minute lesson on fractions."
PARTS = "**Warm-up (10 minutes):**\nCount.\n\n**Pizza game (30 minutes):**\nCut.\n\n**Review (15 minutes):**\nAsk."


def words(count):
    return " ".join(f"w{n}" for n in range(count))


def verdict(asked, solution):
    return fault(f"Solution: {solution}\nNext request.", f"Instruction: {asked}\nInput: None")


@pytest.mark.parametrize(
    ("asked", "most"),
    [
        ("Explain tides in under 50 words.", 50),
        ("Explain tides in 50 words or fewer.", 50),
        ("Explain tides in 50 words at most.", 50),
        ("Guests ask about tides. Give me an answer of 50 words at most, for a child.", 50),
        ("Why do windows mist up? Keep it under 50 words and don't use jargon.", 50),
        ("Can you sum up the plot, using no more than 50 words?", 50),
        ("Explain tides in 40 words. I have a boat and a dog.", 50),
        ("Write a 40-word story about a fox.", 50),
    ],
)
def test_an_answer_past_its_words_is_rejected(asked, most):
    assert (verdict(asked, words(most)), verdict(asked, words(most + 1))) == ("", "over_limit")


def test_a_title_and_a_signature_are_allowed_for():
    asked = "Write a letter in under 50 words."
    assert [verdict(asked, f"Dear Ann,\n\n{words(count)}\n\nBo") for count in (50, 60)] == ["", "over_limit"]


@pytest.mark.parametrize(
    "asked",
    [
        "Write three blurbs in under 50 words.",
        "Describe the cats in under 50 words each.",
        "Write a blurb in under 50 words, and a long review.",
        "Write a blurb in under 50 words. Translate it.",
        "Write a review, and a blurb in under 50 words.",
        "How do I write a blurb in under 50 words?",
        "Give me tips for a blurb under 50 words.",
        "Explain tides in 50 words or more.",
        "Give me an answer of 50 words or more.",
        "Explain tides in not under 50 words.",
        "Explain why abstracts under 50 words fail.",
        "List 50 words about the sea.",
        "Write a list of 50 words about the sea.",
        "Write a glossary of 50 words.",
        "Expand this: a fox in 50 words.",
    ],
)
def test_a_limit_that_may_not_be_for_the_whole_answer_is_passed_over(asked):
    assert not verdict(asked, words(200))


def test_the_note_turns_words_into_sentences(scripted):
    note = note_on(scripted, "Explain tides in under 75 words", words(90))
    assert note.startswith("It had 90 words, and the limit is 75. Give the text alone, in 3 sentences")


@pytest.mark.parametrize(("off", "repairs"), [([], {"over_limit": 1}), (["over_limit"], {}), (["all"], {})])
def test_a_limit_ends_no_conversation(scripted, off, repairs):
    endpoint = scripted(script(assistant=[f"Solution: {words(90)}"] * 3))
    options = endpoint.options | {"max_turns": 1, "first_message": "task", "guards_off": off}
    record = rp.run("roleplay", "Explain tides in under 50 words", **options)
    assert (record.stop_reason, record.turns, record.repairs, first_fault(record)) == ("max_turns", 1, repairs, None)


def test_parts_that_take_too_long_come_back_with_minutes_that_fit(scripted):
    note = note_on(
        scripted, LESSON, f"**Fractions (45 minutes)**\n{PARTS}\n- Quiz (5 minutes)".replace("Pizza", '"Pizza"')
    )
    assert note.startswith("Its parts took 55 minutes, and there are 45.")
    assert note.endswith(': Warm-up (10 min); "Pizza" game (20 min); Review (15 min).')


@pytest.mark.parametrize(
    ("asked", "solution"),
    [
        ("Prepare a one-hour lesson.", PARTS),
        ("Prepare a 55-minute lesson.", PARTS),
        ("Give me a 45-minute dinner recipe.", PARTS),
        ("Prepare a 45-minute lesson, and 10 minutes of homework.", PARTS),
        ("Plan a 20-minute workout for each of three days.", PARTS),
        ("Lengthen a 45-minute lesson by a game.", PARTS),
        (LESSON, PARTS.replace("Review", "Homework")),
        (LESSON, PARTS.replace("(15 minutes):**", "(15 minutes), optional:**")),
        ("List games to choose from for a 45-minute lesson.", PARTS),
        ("Plan a 45-minute workout, plus a warm-up.", PARTS),
        ("Does this fit in a 45-minute meeting?", PARTS),
        (LESSON, PARTS.replace("**Review", "If time permits:\n**Review")),
        (LESSON, f"{PARTS}\n**Quiz (5-10 minutes)**"),
        (LESSON, PARTS.replace("Pizza game", "Group A")),
        (LESSON, "**Start (10 min)**\n**Main (30 min)**\n**Legs (8 min)**\n**Arms (8 min)**\n**Rest (5 min)**"),
        (LESSON, "# Start (10 min)\n# Teach (20 min)\n# Review (15 min)\nMind this one:\n# Teach (20 min)"),
        (LESSON, f"```\n{PARTS}\n```"),
        (LESSON, "**Start (15 minutes)**\n**Games (30 minutes)**\n**Pizza (15 minutes)**\n**Cake (15 minutes)**"),
    ],
)
def test_parts_that_may_fit_pass(asked, solution):
    assert not fault(f"Solution:\n{solution}", f"Instruction: {asked}\nInput: None")


def test_the_minutes_in_the_note_always_fit(scripted):
    draw = random.Random(3)
    for _ in range(8):
        minutes = [draw.randint(6, 11) for _ in range(draw.randint(4, 8))]
        most = sum(minutes) * 3 // 4
        parts = "\n".join(f"{n}. Drill {'ABCDEFGHI'[n]} ({each} min)" for n, each in enumerate(minutes, 1))
        note = note_on(scripted, f"Plan a {most}-minute workout", f"Drills:\n{parts}")
        fitted = list(map(int, re.findall(r"\((\d+) min\)", note)))
        assert (sum(fitted), len(fitted), min(fitted) > 0) == (most, len(minutes), True)


@pytest.mark.parametrize("unit", ["Drill (5 min)\n", "- ", "(5 min", ": 5 min "])
def test_a_megabyte_of_parts_is_read(unit):
    body = f"{unit * (1_000_000 // len(unit))}\nRest (5 min)"
    assert over_limit(Turn("assistant", body, body, Reply(body), history=transcript(LESSON), prose=body)) is None
