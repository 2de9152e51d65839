import asyncio
import random

import psutil
import pytest

from camel_rp.checks.answers import expressions
from camel_rp.checks.answers.check import AnswerCheck
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Message, Record, Task

TASK = "What do 3 pens cost? What is in a lemon? A) Iron B) Vitamin C C) Zinc"


def record_of(expected, *replies, task=TASK, **fields):
    said = [(role, text) for reply in replies for role, text in (("user", "Go on."), ("assistant", reply))]
    messages = [Message(step, role, role, text) for step, (role, text) in enumerate(said)]
    fields = {"flow": "roleplay", "stop_reason": "task_done", "metadata": {"Answer": expected}} | fields
    return Record(id="c", task=task, messages=messages, **fields)


def mark_of(expected, *replies, **fields):
    return asyncio.run(AnswerCheck("answer")(record_of(expected, *replies, **fields)))


def cases(table):
    return [(expected, reply) for expected, *replies in table for reply in replies]


RIGHT = [
    (1110, "1,110", r"So \boxed{1110}.", "5 + 6 = 11\n#### 1110", "Answer: $1,110.00.", "**1110**", "1 110", "A: 1110"),
    (1110, "**Final Answer:**\n\n1110", r"$\boxed{1{,}110}$", "<answer>1110</answer>", "Sum.\r\n**Answer: 1110**\r\n"),
    (1110, "**Answer**: **1110**.", "### Final Answer\n\\[\n\\boxed{1110}\n\\]", "Answer:\n$$\n1110\n$$", "1.11e3"),
    (1110, "#### 1. Add\nIt is 5.\n#### 2. Multiply\nAnswer: 1110", "共有1110个。\nAnswer：１１１０", "Answer: १११०"),
    (1110, "It is 370 * 3. So the answer is 1110.", r"Answer: \(1110\)", r"The answer is $\boxed{\$1110}$."),
    (18, "### Final Answer\nShe makes **$18** a day.\n\nAnswer: 18", "\\boxed{18}\nAnswer: 18", "x = 18"),
    (42, r"If we assume no loss, the total is \boxed{42}", r"6 \times 7 = \boxed{42}", r"**Answer:** \boxed{42}"),
    (1110.0, "1110"),
    ("1110.0", "1110"),
    ("370 * 3 = <<370*3=1110>>1110\n#### 1,110", "1110"),
    (r"It is \boxed{\frac{1}{2}}.", "0.5", "1/2", "50%", "½", ".5", "0,5"),
    (-5, "−5.", "-$5", "$-5", "Answer: -5", "－5"),
    (2.5, "2 1/2", r"\boxed{2\frac{1}{2}}", "2½", "2,5"),
    (-0.5, r"\boxed{-\frac{1}{2}}"),
    ("1.234,5", "1234.5"),
    ("3.142", "3.142", "3.1420"),
    ("25%", "25 %", "25", "0.25", r"\boxed{25\%}"),
    (25, "25%", r"\boxed{25^\circ}", "25 €"),
    (0, "Answer: 0"),
    (1 / 3, "1/3"),
    ("5 km", "5km", r"\boxed{5 \text{ km}}"),
    ("5 km/h", "5.0 km/h"),
    ("$5", "5", "$5.00"),
    ("B", "(B)", "The answer is B.", "b", r"\boxed{\text{B}}", "**B) Vitamin C**", "A: no\nB: yes\nAnswer: B"),
    ("(a)", "Answer: A", "A"),
    ("Paris", "paris", "Answer: **Paris**", 'The answer is "Paris".', "PARIS"),
    ("दिल", "Answer: दिल।"),
    ("café", "cafe\u0301"),
    ("The Beatles", "Answer: beatles"),
    ("John F. Kennedy", "The answer is John F. Kennedy."),
    (True, "Yes.", "true"),
    (False, "No."),
    (["NYC", "New York"], "New York"),
    ('["NYC", "New York"]', "nyc"),
    (r"2\sqrt{3}", r"\boxed{\sqrt{12}}", r"Answer: $2 \sqrt 3$.", "Answer: 2*sqrt(3)", "x = 2√3"),
    (r"\frac{1}{50!}", r"\boxed{\frac{51}{51!}}"),
    ("x^2+2x+1", "The answer is (x+1)^2."),
    ("2x", "x + x"),
    ("0.1x+1", r"\boxed{1 + \frac{x}{10}}"),
    ("[1, 2]", r"\boxed{[1,2]}"),
    (r"\{1, \sqrt{4}, 3\}", r"\boxed{\{1, 2, 3\}}"),
    (r"\begin{pmatrix} 1 \\ 0.5 \end{pmatrix}", r"\boxed{\begin{pmatrix}1\\ \frac12\end{pmatrix}}"),
]
WRONG = [
    (1110, "11100", "1110.5", "-1110", "0.1110", "1,110,000", "Answer: 21110", "1/1110", "1110\n#### 999"),
    (40, "－40", "Answer: −40", r"\boxed{-40}", "Answer: –40"),
    (0.25, "0.25%"),
    (1 / 3, "0.33"),
    (10**17 + 1, str(10**17)),
    (1e-20, "2e-20", "0"),
    ("5 km", "6 km"),
    ("B", "Answer: C", "A) Iron"),
    ("Paris", "Lyon", "Answer: Lyon"),
    ("दिल", "दाल"),
    (True, "No"),
    (r"\frac{1}{50!}", r"\boxed{\frac{1}{52!}}", "0"),
    (r"2\sqrt{3}", r"\boxed{2}", "3.4641016151377"),
    ("x+1", r"\boxed{x+2}", r"\boxed{x+2 $ $ x+1}"),
]
IN_DOUBT = [
    (5, "5万", "Answer: 5万", r"\boxed{5}万", r"\boxed{5} million", r"\boxed{5\text{ million}}", "5k", "5‰", "5 pens"),
    (3, "$3 bn", "Answer: $3 bn", "There is not enough information to price the 3 pens", "3 or 4", "", "Answer:"),
    ("$5", "5 cents", "€5", "5¢"),
    ("5 m", "5 ms", "5 M", "500 cm"),
    ("5 million", "5"),
    (12, "La respuesta no es 12", "Answer: no es 12", "It is 12.", "I don't think the answer is 12.", "Is it 12?"),
    (7, "#### 12\nWhat is 3 + 4?\n#### 7", "#### 12 pens\nQ: 3 + 4?\n#### 7", "A: 12\nQ: 3 + 4?\nA: 7"),
    (7, "Answer:\n12\nWhat is 3 + 4?\nAnswer:\n7", "Answer: -7\nAnd without the sign?\n\\boxed{7}"),
    (12, "#### 12\nWhat is 3 + 4?\n#### 7", "Answer: 12\nWait, no.", "\\boxed{12}\nDas ist falsch.", "15\n12"),
    (12, r"\boxed{15} or \boxed{12}", r"\boxed{12} or 15", r"\boxed{12, 15}", r"It is not \boxed{12}.", r"\boxed{12"),
    (12, r"-\boxed{12}", r"\frac{1}{\boxed{12}}", r"x \neq \boxed{12}", r"x > \boxed{12}", r"\boxed{12}^2"),
    (12, "12!", "12x", "12²", "12-15", "12 + 12", "3:12", "12...", "x > 12", "Answer:\n- 12\n- 15", "1 2"),
    (102, "10²"),
    (23, "2**3"),
    (1110, "1.110"),
    (1.11, "1,110"),
    ("3s", r"\boxed{3}"),
    ("A", "A cat did it.", "The answer is a cat.", "A. Lincoln"),
    ("B", "A or B", "Answer: (B), (C)", "Not B.", "A) 1\nB) 2", "B) Iron", "B) Vitamin C C) Zinc"),
    ("Paris", "not Paris", "Paris or Lyon", "The capital of France is Paris.", "Paris Hilton", "巴黎", "Paris?"),
    ("C++", "C"),
    ("Co", "CO"),
    ("AaBb", "AABB"),
    ("2024-01-05", "2024-05-01"),
    (True, "Yes and no.", "Sí"),
    (r"2\sqrt{3}", r"$2\sqrt{3}$ or $3$", r"\boxed{2\sqrt{3}, 3}", r"\boxed{2\sqrt{3} \text{ km}}", "Hello."),
    ("x+1", r"\boxed{x+2 \text{ or } x+1}", "x = x+1"),
    ("R+r", "2r"),
    ("[1, 2, 3]", "[3, 2, 1]", "[1, 2, 3, 3]"),
    ("(1, 2)", "(2, 1)", "[1, 2]", "(1, 2]"),
    ("x < 3", "x > 3", r"x \le 3"),
    ("y = 2x", "z = 2x"),
    (r"(\frac{1}{50!}, 1)", r"(\frac{1}{52!}, 1)"),
]


def outcome(mark):
    return "right" if mark is None else (mark.rejects, mark.bad_turn, "in doubt" if mark.is_unscored else "wrong")


@pytest.mark.parametrize(("expected", "reply"), cases(RIGHT))
def test_a_right_answer_passes(expected, reply):
    assert mark_of(expected, reply) is None


@pytest.mark.parametrize(("expected", "reply"), cases(WRONG))
def test_a_wrong_answer_is_rejected_at_the_last_turn(expected, reply):
    assert outcome(mark_of(expected, str(expected), reply)) == (True, 2, "wrong")


@pytest.mark.parametrize(("expected", "reply"), cases(IN_DOUBT))
def test_what_takes_reading_is_unscored_with_the_remedy(expected, reply):
    mark = mark_of(expected, str(expected), reply)
    assert outcome(mark) == (True, 2, "in doubt")
    assert "--judge-model" in mark.reason


@pytest.mark.parametrize(
    "expected", [None, "", " ", [], {"a": 1}, float("nan"), "#N/A", "?", "so " * 200, r"\frac{1}{"]
)
def test_a_cell_of_no_use_is_unscored_and_blames_no_turn(expected):
    assert outcome(mark_of(expected, "1")) == (True, None, "in doubt")


@pytest.mark.parametrize("reply", ["1110", "1.11", "1,11", "1.110"])
@pytest.mark.parametrize("expected", ["1.110", "1,110"])
def test_three_digits_after_a_separator_are_ambiguous_among_decimal_commas(expected, reply):
    check = AnswerCheck("answer")
    for cell in ("7", "2,5", expected):
        check.look_at(Task("", metadata={"answer": cell}))
    assert "ambiguous: it may be 1.11 or 1110" in asyncio.run(check(record_of(expected, reply))).reason
    assert asyncio.run(check(record_of("2,5", "2.5"))) is None
    assert asyncio.run(check(record_of("1110", "1,110"))).is_unscored


def test_a_cell_that_looks_grouped_by_points_is_ambiguous_by_itself():
    assert all("ambiguous" in mark_of("1.110", reply).reason for reply in ("1.11", "1110"))
    assert mark_of("1.110", "1.110") is None


def test_the_reason_has_both_answers():
    assert mark_of(12, "Answer: 15").reason == 'Turn 1: Its answer is "15", not "12".'


def test_the_dialogue_counts_without_its_markers_and_the_summary_does_not():
    assert outcome(mark_of(1110, "Answer: 999", final_answer="Answer: 1110")) == (True, 1, "wrong")
    assert mark_of(1110, "Answer: 1110", final_answer="Answer: 999") is None
    assert mark_of("Paris", "Solution: Paris\nNext request.", instructions_from="user") is None


def test_only_the_stated_number_passes_however_it_is_written():
    draw = random.Random(0)
    endings = ["#### {}", r"So $\boxed{{{}}}$.", "Answer: {}", "**Answer: {}**", "The answer is **${}**."]
    check = AnswerCheck("answer")

    async def trials():
        for _ in range(500):
            value = draw.choice([-1, 1]) * draw.randrange(1, 10 ** draw.randint(1, 12))
            other = draw.choice([value * 10, -value, value + 1, value // 10 + 10**13])
            written = draw.choice(["{}", "{:,}", "{:,}.00"]).format(value).replace("-", draw.choice("-−－"))
            reply = f"First we get {other}.\n{draw.choice(endings).format(written)}"
            assert await check(record_of(value, reply)) is None, reply
            assert await check(record_of(other, reply)), reply
            pieces = [*"0123456789 \n.,/-*$%{}()=e½٣", "\\boxed{", "Answer:", "\\frac", "####"]
            noise = "".join(draw.choices(pieces, k=draw.randint(1, 20)))
            assert await check(record_of(draw.choice([10**30 + 7, "Paris", "J"]), noise)), noise
            assert await check(record_of(noise.translate(dict.fromkeys(b"\\/=*(e-")), "Answer: none")), noise

    asyncio.run(trials())


@pytest.mark.parametrize("piece", ["1", " ", "\n", "\\boxed{", "Answer:\n", "1,", "**", "#### ", "( ", "a. "])
def test_a_large_reply_gives_no_answer(piece):
    for expected in (7, "B", "Paris"):
        assert mark_of(expected, f"x {piece * (1_000_000 // len(piece))} 1").rejects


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
