"""The guard that does the assistant's arithmetic again."""

import random

import pytest

import camel_rp as rp
from camel_rp.flows.turns.any_agent import first_fault
from tests.flows.test_guards import FIRST, fault
from tests.support.dialogue import said, script, text_of


def note_on(scripted, task, solution):
    """What the assistant is told about its first draft, if anything."""
    endpoint = scripted(script(assistant=[f"Solution: {solution}", "Solution: Here is a better one."]))
    rp.run("roleplay", task, max_turns=1, first_message="task", **endpoint.options)
    return text_of(endpoint.requests[-1]).partition("could not be used.\n")[2].partition("\nReply again")[0]


@pytest.mark.parametrize(
    "solution",
    [
        "So, litres = (350 / 100) * 8 = 2.8 * 8 = 28.4 litres.",
        "Total price: $40 + $30 + $15 + $25 = $120\nThat is too much.",
        "**Total:** 1,200 × 3 = 3,800",
        "First 4 * 5 = 20, and then 20 - 3 * 2 = 34.",
        "The share is 100 ÷ 8 = 14.5 each.",
        "Working:\n12 * 12 = 142",
        "Labour: $756 * 0.90 = $681.60",
        "Total estimated cost: $150 + $15 + $50 = $265",
    ],
)
def test_an_equation_that_does_not_hold_is_rejected(solution):
    assert fault(f"Solution: {solution}", FIRST) == "wrong_sum"


@pytest.mark.parametrize(
    "solution",
    [
        "Each pays: $100 / 3 = $33.33, or: 100 / 3 = 33, or: 100 / 3 = 34.",
        "The area is 3.14159 * 25 = 78.5 square metres.",
        "The weight is 3 * 500 = 1.5 kg.",
        "The time is 3 * 40 = 2 hours.",
        "The share is 1 / 4 = 25%.",
        "It is 5 + 3 = 8 * 2 = 16.",
        "The loss is 60 - 90 = 30 dollars, so 60 - 90 = -30.",
        "Solve x + 2 * 3 = 10.",
        "Solve 2x * 3 + 1 = 10, so 2 + 3 = 7y.",
        "Then 2^3 * 2 = 16.",
        "It is log 10 + 1 = 2.",
        "Half of 10 + 2 = 7.",
        "It is 3 1/2 + 1 = 4.5.",
        "It is 1 / 2 + 3 = 3 1/2.",
        "The end is 9:30 + 45 = 10:15.",
        "It is 1 / 3 = 33 percent.",
        "It takes: 45 + 50 = 1 hour 35 minutes.",
        "It is 5 × 5 = 5 squared, and it is 2 * 2 * 2 = 2**3.",
        "It is 1 / 2 ÷ 1 / 4 = 2.",
        "It is 10 / 3 = 3.3 + 1 = 4.3.",
        "That gives 3 + 2 = 7, a contradiction.",
        "Synergy means that 1 + 1 = 3.",
        "In binary: 1 + 1 = 10.",
        "So 9 + 5 = 2 (mod 12).",
        "True or false: 2 + 2 = 5.",
        'Orwell has it that "2 + 2 = 5".',
        "Estimated total: $48 + $31 + $19 = $100",
        "Labour: $756 * 0.90 = $680.40, or: $756 * 0.90 = $680.00, or: $757 * 0.90 = $681.50.",
        "Interest: $9,000 * 0.0042 = $37.83, and each pays: $33.33 * 7 = $233.33, or: $100 / 3 = $33.34.",
        "Never try: 1 / 0 = 5.",
        "Die Summe: 2,5 * 4 = 10.",
        "Die Summe: 1.200 + 300 = 1.500 Euro.",
        "Die Summe: 1,250 + 3 = 4,250 kg.",
        "It is 4 * 3 = 4! / 2.",
        "It is 8 + 1 = 3².",
        "```\n2 + 2 = 5\n```",
    ],
)
def test_an_equation_that_may_be_meant_passes(solution):
    assert not fault(f"Solution: {solution}", FIRST)


def test_a_wrong_sum_may_be_asked_for_or_given_by_the_user():
    assert not fault("Solution: Here: 7 * 8 = 54.", "Instruction: Write a sum with a mistake in it.")
    assert not fault("Instruction: Check this: 7 * 8 = 54.")


def test_any_sum_passes_with_its_value_and_fails_with_another():
    draw = random.Random(1)
    for _ in range(300):
        a, b, c, d = (draw.randint(2, 99) for _ in range(4))
        for left, value in ((f"{a} + {b} * {c}", a + b * c), (f"({a} + {b}) * {c} / {d}", (a + b) * c / d)):
            assert not fault(f"Solution: It is {left} = {value:,.2f}.", FIRST)
            assert fault(f"Solution: It is {left} = {value * 1.37 + 0.1:,.2f}.", FIRST) == "wrong_sum"


@pytest.mark.parametrize("unit", ["1 + ", "1 = ", "(1 + ", "is 1 + 1 = 2 ", "9"])
def test_a_megabyte_of_arithmetic_is_read(unit):
    assert fault(f"Solution: x = {unit * (1_000_000 // len(unit))}", FIRST) != "wrong_sum"


@pytest.mark.parametrize(("off", "kept"), [([], "56"), (["wrong_sum"], "54"), (["all"], "54")])
def test_the_repair_note_gives_the_right_value(scripted, off, kept):
    endpoint = scripted(script(assistant=["Solution: It is 7 * 8 = 54.", "Solution: It is 7 * 8 = 56."]))
    record = rp.run("roleplay", "Multiply", max_turns=1, guards_off=off, **endpoint.options)
    assert said(record)[1] == f"Solution: It is 7 * 8 = {kept}."
    assert ("In truth, 7 * 8 = 56." in text_of(endpoint.requests[-1])) is (not off)


def test_an_equation_that_the_model_stands_by_is_kept(scripted):
    endpoint = scripted(script(assistant=["Solution: In baccarat: 7 + 8 = 5."] * 3))
    run = rp.generate("roleplay", ["Explain a card game"], out="run", max_turns=1, **endpoint.options)
    (record,) = run.records()
    assert (record.stop_reason, record.turns, record.repairs) == ("max_turns", 1, {"wrong_sum": 1})
    assert first_fault(record) is None


def test_all_guards_off_is_stored_as_the_first_release_stored_it():
    stored = rp.RolePlay(guards_off=["all"]).describe()["guards_off"]
    assert (len(stored), "wrong_sum" in stored) == (9, False)
    assert rp.RolePlay(guards_off=stored).active_guards == []


@pytest.mark.parametrize(
    ("draft", "order"),
    [
        ("It is 7 * 8 = 54 eggs. Enjoy!", "figures:\nIt is 7 * 8 = 56 eggs. Enjoy!"),
        ("Cost: $7 * 8 = $54. That is within $55.", "figures:\nCost: $7 * 8 = $56"),
        ("Eggs: 7 * 8 = 54\nLeft: 54 - 4 = 50", "go on to the full answer:\nEggs: 7 * 8 = 56"),
        ("Say `eggs`, so 7 * 8 = 54.", "figures:\nSay `eggs`, so 7 * 8 = 56."),
        ("**Cost: $7 * 8 = $54** for 8 people.", "figures:\n**Cost: $7 * 8 = $56**"),
        ("Cost: $7 * 8 = $54\n\nStep 2: book.\nStep 3: invite.", "go on to the full answer:\nCost: $7 * 8 = $56"),
        ("It is 7 * 8 = 54. Pour honey over it.", "figures:\nIt is 7 * 8 = 56. Pour honey over it."),
        ("The year is 1990 + 35 = 2045.", "figures:\nThe year is 1990 + 35 = 2025."),
        ("There are 54, since 7 * 8 = 54.", "= 56. Work out each step again."),
        ("It takes: 90 + 45 = 2.5 hrs.", "= 135. Work out each step again."),
        ("Cost: $0.002 * 3 = $0.008", "= 0.006. Work out each step again."),
        ("Left: $50 - $80 = $20 short.", "= -30. Work out each step again."),
        ("Summe: €1.200 + €300 = €1.600", "Work out each step again."),
        (" ".join(f"w{n}" for n in range(900)) + " so 7 * 8 = 54.", "= 56. Work out each step again."),
    ],
)
def test_the_note_gives_the_draft_back_without_the_wrong_value_or_what_rests_on_it(scripted, draft, order):
    note = note_on(scripted, "Count it up", draft)
    assert note.endswith(order)
    assert "= 54" not in note
    assert "$54" not in note


def test_a_reply_that_copies_its_repair_note_goes_back(scripted):
    copied = "Solution: It is 7 * 8 = 56.\n[Your last reply to this could not be used.\nIt got a sum wrong.]"
    endpoint = scripted(script(assistant=["Solution: It is 7 * 8 = 54.", copied, "Solution: It is 7 * 8 = 56."]))
    record = rp.run("roleplay", "Multiply", max_turns=1, **endpoint.options)
    assert (said(record)[1], record.repairs) == ("Solution: It is 7 * 8 = 56.", {"wrong_sum": 1, "repetition": 1})
