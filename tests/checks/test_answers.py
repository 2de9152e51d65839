import asyncio
import random
import time

import psutil
import pytest

from camel_rp.checks.answers import expressions
from camel_rp.checks.answers.check import answer
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Message, Record

TASK = "What do 3 pens cost? What is the capital of France?"


def record_of(expected, *replies, task=TASK, **fields):
    said = [(role, text) for reply in replies for role, text in (("user", "Go on."), ("assistant", reply))]
    messages = [Message(step, role, role, text) for step, (role, text) in enumerate(said)]
    fields = {"flow": "roleplay", "stop_reason": "task_done", "metadata": {"Answer": expected}} | fields
    return Record(id="c", task=task, messages=messages, **fields)


def mark_of(expected, *replies, **fields):
    return asyncio.run(answer("answer")(record_of(expected, *replies, **fields)))


def cases(table):
    return [(expected, reply) for expected, *replies in table for reply in replies]


RIGHT = [
    (1110, "1,110", r"So \boxed{1110}.", "5 + 6 = 11\n#### 1110", "It costs $1,110.00.", "She has **1110** apples."),
    (1110, "Answer: 1110\nI can show 2 other ways.", "**Final Answer:**\n\n1110", r"$\boxed{1{,}110 \text{ pens}}$"),
    (1110, "The 3 pens cost $1110. Let me know if you want 2 more!", "<answer>1110</answer>", "1.11 thousand"),
    (1110, "So:\n\\[\n370 \\times 3 = 1110\n\\]", "The answer is 1110 (370 * 3).", "After 2 days she has **1110**."),
    (1110, "Answer: First she has 370. Then she has 370 * 3 = 1110.", "The answer is 1110, because 370 * 3 is that."),
    (1110, "1. Add: 5 + 5 = 10\n2. Multiply: 10 * 111 = 1110", "### Final Answer\nShe pays $1110.", "共有1110个。"),
    (12, "The number who did not pass is 12.", "She has 12 more than Tom.", "It is 12!", "12kg", "x = 12"),
    (12, "The answer is 15. Wait, no. The answer is 12.", "\\boxed{12}\nI hope this answer is useful."),
    (12, "- May: 4\n- Total: 12", "Since she sold 4 in May, she sold 12 in all."),
    (r"2\sqrt{3}", r"\boxed{2\sqrt{3} \text{ cm}}"),
    (1110.0, "1110"),
    ("1110.0", "1110"),
    ("370 * 3 = <<370*3=1110>>1110\n#### 1,110", "1110"),
    (r"It is \boxed{\frac{1}{2}}.", "0.5", "1/2", "50%", "½", "0.5 or 1/2"),
    (-5, "It is −5.", "-$5", "Answer: -5", "negative 5"),
    (2.5, "2 1/2", r"\boxed{2\frac{1}{2}}", "2½"),
    ("25%", "25 percent", "25", "0.25"),
    (25, "25%"),
    (0, "Answer: 0", "Zero."),
    (1 / 3, "1/3"),
    ("5 km", "5", "It is 5 km."),
    ("B", "(B)", "The answer is B.", "b", r"\boxed{\text{B}}", "**B) Vitamin C**", "A is too small. So, B is correct."),
    ("B", "The correct option is (B), because A is too small.", "B. Paris", "Answer: B. A is too small."),
    ("(a)", "Answer: A", "A"),
    ("Paris", "paris!", "The capital of France is Paris.", "Answer: **Paris**\nIt has many museums."),
    ("Paris", "Paris is the capital of France. It lies on the banks of the Seine.", "It's Paris."),
    ("The Beatles", "Answer: beatles"),
    ("John F. Kennedy", "The answer is John F. Kennedy."),
    (True, "Yes, it is a very large one.", "true"),
    (False, "No."),
    (["NYC", "New York"], "New York"),
    ('["NYC", "New York"]', "nyc"),
    (r"2\sqrt{3}", r"\boxed{\sqrt{12}}", r"The side is $2 \sqrt 3$.", "Answer: 2*sqrt(3)"),
    ("x^2+2x+1", "The answer is (x+1)^2."),
    ("x+1", r"\boxed{1 + x}"),
    ("[1, 2]", r"\boxed{[1,2]}"),
]
WRONG = [
    (1110, "11100", "1110.5", "-1110", "0.1110", "1,110,000", "1110 million", "1110k", "", "21110", "1/1110"),
    (12, "5 + 7 = 12, and 12 * 2 = 24.", "First she has 12. So the total is 24.", "12 or 15", "15 or 12", "12-15"),
    (12, "**12** or 15", r"\boxed{15} or \boxed{12}", r"\boxed{12} or 15", r"\boxed{12, 15}", "It is not 12."),
    (12, "The answer is not 12.", "The answer is 12. Wait, it is 15.", "Maybe 12.", "Is it 12?", "More than 12."),
    (12, "She has 12. Then she gives them all away.", "12 + 12", r"\boxed{12\sqrt{3}}", r"\boxed{12!}", "12x", "12²"),
    (12, "If the answer is 12, it fails.", "Answer: First she has 12 pens. Then she has 24.", "12 or more", "x > 12"),
    (12, "It may be:\n- 15\n- 12", "Answer:\n- 12\n- 15", "Tom is 15 and Ann is 12.", "The answer is 12 (or 15)."),
    (12, "\\boxed{12}\nThat is wrong. It is 15.", "#### 12. Add them\nIt is 15.", r"\boxed{\sqrt{12}}", "x != 12"),
    (12, "The answer is 12. Or is it 15?", "3:12", "x = 15 or x = 12", r"It is not \boxed{12}.", r"\boxed{12"),
    (12, "12 is wrong.", "I don't think it is 12.", "The answer is 15, not 12.", "I cannot solve question 12."),
    (12, "ten or 12", "12 and a half", "x = \\boxed{15}\nor\nx = \\boxed{12}", "x <= 12"),
    (12, "Answer:\nMay: 12\nTotal: 36", "Here is the answer:\n12 in May.\nSo 36.", "**12** in May, for a total of 36."),
    (12, "It is 12, which makes 36.", "12 in May (36 in total).", "The answer is 36 pens in all. In May she sold 12."),
    ("Paris", "Lyon\nParis"),
    ("B", "Answer:\nB) 1\nC) 2"),
    ("3s", r"\boxed{3}"),
    (3, "The 3 pens cost $12.", "3 or 4"),
    (1, "Answer:\n1. Add them up.\n2. That gives 5.", "One cannot tell."),
    (0.25, "0.25%"),
    (1 / 3, "0.33"),
    (10**17 + 1, str(10**17)),
    ("5 km", "5 m"),
    ("A", "A cat did it.", "The answer is a cat.", "Answer: A Tale of Two Cities", "The answer is B. A is too small."),
    ("B", "A or B", "Answer: B or C", "Answer: (B), (C)", "Not B.", "A) 1\nB) 2", "Vitamin B", "B is tempting."),
    ("Paris", "not Paris", "Paris or Lyon", "The capital of France is not Paris.", "Answer: Lyon, near Paris"),
    (
        "Paris",
        "Paris is large. The capital of France is Lyon.",
        "Paris. No, Lyon.",
        "Paris Hilton",
        "Lyon is near Paris.",
    ),
    ("Paris", "The capital of France is Lyon. Its largest city is Paris.", "It is not **Paris**."),
    ("C++", "C"),
    ("2024-01-05", "2024-05-01"),
    (True, "No, it is not true.", "Yes and no."),
    (r"2\sqrt{3}", r"\boxed{2}", r"$2\sqrt{3}$ or $3$", r"\boxed{2\sqrt{3}, 3}", r"It is not $2\sqrt{3}$.", "Hello."),
    ("x+1", r"\boxed{x+2}", r"\boxed{x+2 \text{ or } x+1}", r"\boxed{x+2 $ $ x+1}"),
]


@pytest.mark.parametrize(("expected", "reply"), cases(RIGHT))
def test_a_right_answer_passes(expected, reply):
    assert mark_of(expected, reply) is None


@pytest.mark.parametrize(("expected", "reply"), cases(WRONG))
def test_a_wrong_or_hedged_answer_is_rejected_at_the_last_turn(expected, reply):
    mark = mark_of(expected, str(expected), reply)
    assert mark and (mark.name, mark.rejects, mark.bad_turn) == ("answer", True, 2)


@pytest.mark.parametrize(
    "expected", [None, "", " ", [], {"a": 1}, float("nan"), "#N/A", "?", "so " * 200, r"\frac{1}{"]
)
def test_a_cell_of_no_use_is_unscored(expected):
    mark = mark_of(expected, "1")
    assert mark.rejects and mark.is_unscored


def test_a_closing_remark_on_the_problem_is_passed_over():
    assert mark_of(44, "So the area is 44 square metres.\n\nIt seems the problem is solvable as given.") is None


def test_the_reason_has_both_answers():
    assert mark_of(12, "It is 15.").reason == 'Turn 1: Its answer is "15", not "12".'


def test_the_final_answer_comes_first_and_markers_are_stripped():
    assert mark_of(12, "15", final_answer="12") is None
    assert mark_of("Paris", "Solution: Paris\nNext request.", instructions_from="user") is None


def test_a_task_that_names_the_candidates():
    task = "Which is the larger, Paris or Lyon?"
    assert mark_of("Paris", "Paris is the larger.", task=task) is None
    assert mark_of("Paris", "Lyon is larger than Paris.", task=task)


def test_only_the_concluding_number_passes_however_it_is_written():
    draw = random.Random(0)
    endings = ["#### {}", r"So $\boxed{{{}}}$.", "Answer: {}\nAsk me 2 more.", "She has **{}** pens.", "4 * y = {}"]
    check = answer("answer")

    async def trials():
        for _ in range(300):
            value = draw.choice([-1, 1]) * draw.randrange(1, 10 ** draw.randint(1, 12))
            other = draw.choice([value * 10, -value, value + 1, value // 10 + 10**13])
            written = draw.choice(["{}", "{:,}", "{:,}.00"]).format(value).replace("-", draw.choice("-−"))
            reply = f"First we get {other}.\n{draw.choice(endings).format(written)}"
            assert await check(record_of(value, reply)) is None, reply
            assert await check(record_of(other, reply)), reply
            noise = draw.choices([*"0123456789 \n.,/-*$%{}()=e", "\\boxed{", "Answer:", "\\frac", " is "], k=20)
            assert await check(record_of(draw.choice([10**30 + 7, "Paris", "J"]), "".join(noise)))

    asyncio.run(trials())


@pytest.mark.parametrize("piece", ["1", " ", "\n", "\\boxed{", "answer is ", "1,", "**", "#### ", "( ", "a. "])
def test_a_large_reply_is_quick(piece):
    start = time.process_time()
    for expected in (7, "B", "Paris"):
        assert mark_of(expected, f"x {piece * (100_000 // len(piece))} x")
    assert time.process_time() - start < 2


def workers():
    return [child.pid for child in psutil.Process().children() if "expressions_worker" in " ".join(child.cmdline())]


def test_one_worker_serves_until_an_expression_takes_too_long(monkeypatch):
    mark_of("x+1", "1+x")
    (first,) = workers()
    mark_of("x+2", "2+x")
    assert workers() == [first]
    with monkeypatch.context() as patched:
        patched.setattr(expressions, "_SECONDS", 0.5)
        assert mark_of("x+1", r"\boxed{9^{9^{9^{9}}}}")
    assert not workers()
    assert mark_of("x+1", "1+x") is None


def test_only_expressions_need_the_extra(monkeypatch):
    monkeypatch.setattr(expressions, "find_spec", lambda name: None)
    assert mark_of(r"\frac{1}{2}", "0.5") is None
    with pytest.raises(UsageError, match=r"camel-rp\[math\]"):
        mark_of("x+1", "x+1")
