"""Rows are copies when they teach the same thing."""

import json
import random

import pytest

import camel_rp as rp
from camel_rp.checks.likeness import Row
from camel_rp.checks.similar import NearDuplicates
from tests.curate.curate_runs import prose

SCRIPTS = {
    "latin": (" ", [f"w{n}" for n in range(3000)]),
    "hindi": (" ", [a + v + b for a in "कखगघचछजझटठडढतथदधन" for v in "ािीुूेैोौ" for b in "पफबभमयरलवशसह"]),
    "chinese": ("", [chr(0x4E00 + n) + chr(0x6000 + n % 500) for n in range(3000)]),
    "thai": ("", [a + v + b for a in "กขคงจฉชซญดตถทธนบป" for v in "าิีึืุูั" for b in "ผพฟมยรลวสหอ"]),
}
INSTRUCTION, LONG = prose("instruction", 300), prose("answer", 120)
TICKETS = [
    "My printer jams whenever I print on both sides of a sheet",
    "I was charged twice for the same order last week, and want my money back",
    "The app closes as soon as I open the camera",
    "Please move my delivery to the office, since nobody is at home",
    "I cannot sign in after changing my phone",
]
PROBLEM = "A farmer has {} sheep in the top field and buys {} more at the market. How many sheep does she have in all?"
SOLUTION = "To find the total, add the sheep that she bought to those that she had before. The answer is {}."


def row(*texts, system=""):
    said = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
    return {"messages": [{"role": "system", "content": system}] * bool(system) + said}


def left_out(*rows, **options):
    run = rp.import_run(list(rows), out="run")
    run.curate(**options)
    return [place for place, record in enumerate(run.records()) if not record.kept]


def originals(texts):
    seen = NearDuplicates(lambda key: Row.of_text(texts[key]))
    return seen.add(list(enumerate(map(Row.of_text, texts))))


@pytest.mark.parametrize("length", [20, 300])
@pytest.mark.parametrize("script", SCRIPTS)
def test_near_copies_are_found_in_any_script_and_unrelated_texts_are_not(script, length):
    (space, vocabulary), draw = SCRIPTS[script], random.Random(0)
    texts = [draw.choices(vocabulary, k=length) for _ in range(100)]
    changed = [list(text) for text in texts]
    for text in changed:
        for place in draw.sample(range(length), length // 20):
            text[place] = draw.choice(vocabulary)
    found = originals([space.join(text) for text in texts + changed])
    assert found[:100] == [None] * 100
    assert sum(original == key for key, original in enumerate(found[100:])) >= 95


def test_very_short_texts_are_copies_only_if_their_words_are_the_same():
    texts = ["Write a poem", "write a POEM!", "Write a song", "Hi", "Ho", "🙂", "🙁", "?", "!", "", "\ud800"]
    assert originals(texts) == [None, 0] + [None] * 9


@pytest.mark.parametrize("is_live", [False, True])
@pytest.mark.parametrize("kind", ["problems", "tickets"])
def test_rows_from_one_template_are_all_kept(scripted, kind, is_live):
    answers = {PROBLEM.format(n, n + 3): SOLUTION.format(2 * n + 3) for n in range(40)}
    if kind == "tickets":
        answers = {f"{INSTRUCTION}\nTicket: {ticket}": "Urgent" for ticket in TICKETS}
    endpoint = scripted(lambda request: answers[request["messages"][-1]["content"]])

    async def flow(chat, task):
        await chat.turn(rp.Agent("clerk"))

    options = {"out": "run", "model": "m", "base_url": endpoint.url} | ({"target": len(answers)} if is_live else {})
    run = rp.generate(flow, list(answers), **options)
    assert (run.status().checks.kept if is_live else run.curate().kept) == len(endpoint.requests) == len(answers)


def test_a_near_copy_does_not_count_towards_a_target(scripted):
    endpoint = scripted(lambda _: f"{LONG} {prose(len(endpoint.requests), 1)}")
    options = {"first_message": "task", "max_turns": 1, "samples": 3, "target": 3, "attempts": 1}
    run = rp.generate("qa", ["Name a bird"], out="run", specify=False, **options | endpoint.options)
    assert run.status().checks.rejected == {"near_duplicate": 2}


@pytest.mark.parametrize("answer", ["Urgent", LONG], ids=["label", "stock answer"])
@pytest.mark.parametrize("shape", ["{0}\n{1}", "{1}\n{0}", "{0}\n{1}\n{0}"])
def test_tickets_under_one_instruction_are_kept_and_a_copy_of_any_is_not(shape, answer):
    asked = [*TICKETS, TICKETS[0] + " please", TICKETS[3].replace("nobody", "noone"), TICKETS[2].upper()]
    assert left_out(*(row(shape.format(INSTRUCTION, ticket), answer) for ticket in asked)) == [5, 6, 7]


def test_short_tickets_with_one_stock_answer_are_kept():
    tickets = ["Printer jams", "Refund please", "App is slow", "Site is down", "Late"]
    assert left_out(*(row(f"{INSTRUCTION} Ticket: {ticket}. Be brief.", LONG) for ticket in tickets)) == []


def test_a_copy_is_found_among_many_rows_of_one_template():
    tickets = [prose(n, 20) for n in range(300)]
    asked = [*tickets, *(f"{ticket} thanks" for ticket in tickets[::10])]
    assert left_out(*(row(f"{INSTRUCTION} {ticket}", "Urgent") for ticket in asked)) == list(range(300, 330))


@pytest.mark.parametrize("similarity", [0.5, 0.99])
@pytest.mark.parametrize(
    ("one", "other"),
    [
        *[("a < b", "a > b"), ("a < b", "b < a"), ("a <= b", "a < b"), ("a == b", "a != b"), ("x + y", "x - y")],
        *[("a * b", "a / b"), ("2**3", "2*3"), ("(a + b) * c", "a + b * c"), ("p && q", "p || q"), ("!ok", "ok")],
        *[("-5", "5"), ("1.5", "15"), ("12 and 21", "21 and 12"), ("5%", "5"), ("$5", "€5"), ("x²", "x³")],
        *[("x ≤ y", "x ≥ y"), ("有5个", "有6个"), ("٣", "٤"), ("５", "６"), ("5kg", "6kg"), ("C++", "C")],
    ],
)
def test_numbers_and_signs_count(one, other, similarity):
    in_the_request = [row(f"{INSTRUCTION} {each}", LONG) for each in (one, other)]
    in_the_answer = [row("Explain.", f"{prose(1)} {each} then {prose(2)}") for each in (one, other)]
    assert left_out(*in_the_request, *in_the_answer, similarity=similarity) == []


@pytest.mark.parametrize(
    "pair",
    [
        [row(INSTRUCTION, f"This review is {verdict}.") for verdict in ("positive", "negative")],
        [row(f"{INSTRUCTION} Word: {word}", "fruit") for word in ("apple", "pear")],
        [row(f"Tom has {n} apples. {INSTRUCTION}", f"He has {n}. {LONG}") for n in ("three", "four")],
        [row(f"小明有{n}个苹果。{INSTRUCTION}", f"他有{n}个。{LONG}") for n in "三四"],
        [row(INSTRUCTION, LONG, "Are you sure?", last) for last in ("Yes.", "No.")],
        [row(INSTRUCTION, prose(1, 600), "Go on.", prose(last, 30)) for last in "ab"],
        [row(INSTRUCTION, LONG), row(INSTRUCTION, LONG, "Shorter.", "Bees dance.")],
        [row("Classify the ticket.", "Urgent", system=f"{INSTRUCTION} {ticket}") for ticket in TICKETS[:2]],
        [row(ticket, "Urgent", system=INSTRUCTION) for ticket in TICKETS[:2]],
    ],
    ids=["label", "slot", "numeral", "Han numeral", "verdict", "last answer", "goes on", "in system", "under system"],
)
def test_rows_that_teach_something_else_are_kept(pair):
    assert left_out(*pair) == []


@pytest.mark.parametrize(
    ("asked", "answered"),
    [
        (TICKETS[0].upper() + "!", LONG),
        ("Hello, " + TICKETS[0], LONG),
        (TICKETS[0].replace("whenever", "when"), LONG),
        (TICKETS[0], LONG + " Let me know if you need anything else!"),
        (TICKETS[0], "- **" + LONG.replace(" ", "** ", 1).replace(" ", "\n", 9)),
    ],
)
def test_other_wording_of_the_same_row_is_a_copy(asked, answered):
    assert left_out(row(TICKETS[0], LONG), row(asked, answered)) == [1]


def test_long_texts_are_compared_to_their_ends():
    page, ending = prose(1, 2000), prose(2, 500)
    rows = [row(page, f"{page} {prose(3, 3000)}"), row(page, f"{page} {ending}"), row(page, f"So {page} {ending}")]
    assert left_out(*rows) == [2]


def test_a_row_that_only_stops_sooner_is_a_copy():
    assert left_out(row(INSTRUCTION, LONG, "Shorter.", "In 2 words."), row(INSTRUCTION, LONG)) == [1]


def test_only_what_an_export_takes_is_compared():
    rows = [row("Hi.", "Hello.", "Name a bird.", answer) for answer in ("A cod.", "A wren.", "An eel.")]
    for wrong in (rows[0], rows[2]):
        wrong["messages"][-1]["weight"] = 0
    assert left_out(*rows) == [2]


def test_a_row_that_ends_in_a_tool_call_has_that_turn(cli):
    call = {"id": "a", "type": "function", "function": {"name": "tide", "arguments": '{"port": "Oban"}'}}
    calling = [{"role": "user", "content": "When is high water?"}, {"role": "assistant", "tool_calls": [call]}]
    result = {"role": "tool", "tool_call_id": "a", "content": "06:40"}
    greeted = row("Hi.", "Hello.")["messages"]
    rp.import_run([{"messages": each} for each in (calling, [*calling, result], greeted + calling)], out="run")
    assert json.loads(cli("curate", "run", "--json").stdout)["kept"] == 3
    assert json.loads(cli("curate", "run", "--min-turns", 2, "--json").stdout)["kept"] == 1
