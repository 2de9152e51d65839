"""What a conversation and a run show, in Chromium, with every answer of the server held back."""

import json
import os
import random
import re
import shlex
import subprocess
import sys
from itertools import cycle
from pathlib import Path

import pytest
from playwright.sync_api import expect

import camel_rp as rp
from tests.support import api, documents, runs, teams, traces
from tests.support.dialogue import DONE, text_of, write
from tests.support.endpoints import ROOT
from tests.support.evaluation import STALL, Parts, by_task
from tests.support.spoilt import SPOILT, spoiling
from tests.viewer import web_runs
from tests.viewer.messages import MUST_STAND, PIECES, never_markup
from tests.viewer.web_runs import press

pytestmark = pytest.mark.slow

FOODS = ("carrots", "onions", "beets")
INSTRUCTION = "Instruction: Say what keeps best in a cellar.\nInput: None"


def open_tab(page, record, tab="chat"):
    page.evaluate("(hash) => { location.hash = hash }", f"#/c/{record.id}/{tab}")
    expect(page.locator(f".tabs [aria-current][href*='{record.id}/{tab}']")).to_be_visible()


def tops(locator):
    return locator.evaluate_all("(found) => found.map((each) => each.getBoundingClientRect().top)")


def run_in_a_shell(command):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    made = subprocess.run(["bash", "-c", command], capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert made.returncode == 0, made.stderr


def test_a_message_is_shown_as_it_was_said(visit):
    draw, hebrew = random.Random(1), "Solution: Python היא שפה טובה, וקל ללמוד אותה.\nשלום is the word for peace."
    texts = [
        *MUST_STAND,
        hebrew,
        "请看https://a.invalid/docs，然后运行。",
        *(f"a{''.join(draw.choices(PIECES, k=30))}z" for _ in range(150)),
    ]
    messages = [{"role": role, "content": text} for role, text in zip(cycle(["user", "assistant"]), texts)]
    record, traced = rp.import_run([{"messages": messages}, *traces.three_at_once()], out="run").records()
    said = [message.content for message in record.messages]
    page = visit.slowly("run", at=f"#/c/{record.id}/chat")
    bubbles = page.locator(".bubble")

    def expect_the_hebrew_from_the_right():
        lines = bubbles.nth(len(MUST_STAND)).locator(".text-line")
        assert lines.evaluate_all("(found) => found.map((line) => getComputedStyle(line).direction)") == ["rtl", "ltr"]

    expect(bubbles).to_have_count(len(texts))
    shown = bubbles.all_inner_texts()
    assert list(map(never_markup, shown)) == list(map(never_markup, said))
    assert [re.sub("\n+", "\n", text).strip() for text in shown[: len(MUST_STAND)]] == MUST_STAND
    expect(bubbles.nth(MUST_STAND.index("3. three\n5. five\n9. nine")).locator("ol")).to_have_css(
        "list-style-type", "none"
    )
    expect_the_hebrew_from_the_right()
    expect(bubbles.nth(len(MUST_STAND) + 1).locator("a")).to_have_text("https://a.invalid/docs")
    press(page, "p")
    assert bubbles.all_text_contents() == said
    expect_the_hebrew_from_the_right()

    press(page, "2")
    bars = page.locator(".span")
    expect(bars).to_have_count(len(texts))
    expect(page.locator(".war-room .legend")).to_contain_text("no times")
    assert bars.evaluate_all(
        "(found) => found.every((bar) => bar.offsetWidth > 20 && bar.scrollWidth <= bar.offsetWidth)"
    )

    open_tab(page, traced)
    expect(page.locator(".turn:has(.tool) .inside > summary")).to_contain_text("19 s")
    open_tab(page, traced, "war-room")
    boxes = {bar.get_attribute("title").split(": ")[1]: bar.bounding_box() for bar in bars.all()}
    together = [boxes[f"{agent}, 10 s"] for agent in "abc"]
    assert len({(round(box["x"]), round(box["width"])) for box in together}) == 1
    quick, slow, long = boxes["find, 100 ms"], boxes["find, 9 s"], together[0]
    assert (quick["x"], quick["y"] != slow["y"]) == (slow["x"], True)
    assert 5 * quick["width"] < slow["width"] == pytest.approx(0.9 * long["width"], rel=0.1)
    expect(page.locator(".lane:not(.axis) .who span").nth(2)).to_have_text("10 s · 50%")


def with_a_critic(verdict):
    """Of four candidates for the one solution, the last repeats the first."""
    foods = cycle([*FOODS, FOODS[0]])

    def script(request):
        text = text_of(request)
        if request["model"] == "assistant":
            food = next(foods)
            return (
                f"Solution: Keep {food} in a cool place." + "\n\nMind the mice." * (food == "beets") + "\nNext request."
            )
        if request["model"] == "user":
            return DONE if "in a cool place" in text else INSTRUCTION
        if "[Candidate 1]" not in text:
            return "Store food for the winter."
        number = 1 + sorted(FOODS, key=text.index).index(verdict["food"]) if verdict["food"] else 0
        return f"Reason: Candidate {number} is exact.\nChoice: {number}" if number else "I cannot say."

    return script


def test_a_critics_turn_its_forks_and_the_command_that_makes_one(visit, scripted):
    verdict, folder = {"food": "onions"}, "it's $a run"
    endpoint = scripted(with_a_critic(verdict))
    parent = rp.run(rp.RolePlay(critic="model", candidates=4), "Store food", out=folder, **endpoint.options)

    def fork(at, edit=None, food="onions"):
        verdict["food"] = food
        return rp.Run(folder).fork(parent.id, at=at, edit=edit, base_url=endpoint.url)

    # Steps 3 to 6 are the candidates, 7 is the critic's reply, 8 its pick, and 9 the done token.
    other_pick, no_pick = fork(6, food="beets"), fork(6, food="")
    edits = [fork(1, "Store wine."), fork(7, "Choice: 1"), fork(9, DONE)]
    page = visit.slowly(folder, at=f"#/c/{parent.id}/chat")
    page.click("text=best of 3")
    cited = re.search(r"Candidate \d", page.locator(".step", has_text="The critic chose").inner_text())[0]
    expect(page.locator(f".step:has(.badge:text-is('{cited}'))")).to_contain_text(re.compile("chosen.*onions"))
    standings = page.locator(".step header:has(b:text-is('assistant')) .badge:not(.live)")
    expect(standings).to_have_text(["same as step 6", "chosen", "passed over", "passed over"])

    page.click("text=Fork at step 4")
    page.fill("[data-flag=--base-url]", endpoint.url)
    words = "Keep 'leeks' $HOME `id` \\ \x1b[1m dry!"
    page.fill("textarea", words)
    plain_fork, edited_fork = page.locator(".command pre").all_text_contents()
    run_in_a_shell(edited_fork)
    assert edited_fork.startswith(f"{plain_fork} --edit ") and edited_fork.isprintable()
    assert words in list(rp.Run(folder).records())[-1].messages[1].content

    open_tab(page, other_pick, "compare")
    expect(page.locator(".side .bubble")).to_contain_text(["onions", "beets"])
    first, second = tops(page.locator(".side .done"))
    assert first == second
    open_tab(page, no_pick)
    expect(page.locator(".inside .badge").last).to_have_text("the critic picked none of 3")
    for record, marked in zip(edits, (".note", ".turn:not(.asking) .inside", ".done"), strict=True):
        open_tab(page, record)
        expect(page.locator(marked)).to_contain_text("edited")
    page.click(".done .inside > summary")
    expect(page.locator(".done")).to_contain_text(re.compile("A person declared.*written by a person"))


SHOP = """
def book(size: int) -> str:
    return f"Booked size {size}."

def rude(turn):
    return "Rude." in turn.body
"""


def test_the_fork_command_asks_for_all_that_the_folder_lacks(visit, scripted, monkeypatch):
    calls = teams.calling(("book", {"size": 2}), ("orders_cancel", {"order_id": 7}), content="One moment.")
    endpoint = scripted({"assistant": [calls, "It is done.", "Rude.", "It is done now."]})
    users = scripted({"user": ["Book it.", DONE, DONE]})
    write("fork_shop.py", SHOP)
    write("run.toml", f'[roles.user]\nbase_url = "{users.url}"')
    monkeypatch.setenv("SHOP", "Thanks.")
    server = shlex.join([sys.executable, str(ROOT / "tests/support/mcp_server.py")])
    own = {"tools": [api.api_file(), "fork_shop:book"], "guards": ["fork_shop:rude"], "mcp": server}
    own |= {"roles": {"user": {"base_url": users.url}}, "specify": False}
    parent = rp.run("natural", "Book", out="run", **own, **endpoint.options)

    page = visit("run")
    open_tab(page, parent)
    page.click(".turn:has(.tool) .inside > summary")
    page.click("text=Fork at step 2")
    expect(page.locator("[data-flag=--flow]")).to_have_count(0)
    typed = {"base-url": endpoint.url, "config": "run.toml", "mcp": server}
    for flag, value in (typed | {"tools": "fork_shop", "guard": "fork_shop:rude"}).items():
        page.fill(f"[data-flag=--{flag}]", value)
    page.fill("[aria-label='The new words']", "Right away.")
    run_in_a_shell(page.locator(".command pre").last.text_content())

    fork = list(rp.Run("run").records())[-1]
    assert (fork.messages[1].content, fork.messages[1].calls) == ("Right away.", parent.messages[1].calls)
    assert (teams.results(fork), fork.tools) == (teams.results(parent), parent.tools)
    assert (fork.stop_reason, fork.repairs, len(users.requests)) == ("task_done", {"rude": 1}, 3)


def test_passages_stock_taking_and_where_a_result_came_from(visit, scripted):
    def script(request):
        if request["model"] == "other":
            return '{"status": "cancelled"}'
        if request["model"] == "user":
            first = json.dumps({"to_do": ["claim the warranty"], "message": "Has the Zorbla a warranty?"})
            return DONE if "thirteen" in text_of(request) else first
        if request["messages"][-1]["role"] == "tool":
            return "It has thirteen months of it."
        return web_runs.calling("look_up")

    endpoint, tools = scripted(script), [api.tool("look_up")]
    options = {"documents": documents.write_pages(), "tools": tools, "specify": False}
    parent = rp.run("natural", "Ask", out="run", **options, **endpoint.options)
    result = next(message for message in parent.messages if message.role == "tool")
    fork = rp.Run("run").fork(parent.id, at=result.step, edit="Lost.", base_url=endpoint.url)
    page = visit.slowly("run", at=f"#/c/{parent.id}/chat")
    expect(page.locator(".asking .to-do li")).to_have_text("claim the warranty")
    expect(page.locator(".tool .badge")).to_have_text("simulated")
    page.click(".passages > summary")
    expect(page.locator(".passages .plain")).to_have_text([source["text"] for source in parent.sources])
    open_tab(page, fork)
    expect(page.locator(".turn .badge")).to_have_text("edited")
    expect(page.locator(".tool")).to_contain_text("edited→ Lost.")


def test_the_brief_each_move_and_a_flawed_turn(visit, scripted):
    record = web_runs.with_a_flaw(scripted)
    page = visit("run", copy=True)
    open_tab(page, record)
    expect(page.locator(".note")).to_contain_text(re.compile("Brief.*A flat with no oven", re.S))
    expect(page.locator(".asking header .badge")).to_have_text([f"planned move: {record.moves[0]}"])
    expect(page.locator(".flawed")).to_contain_text(re.compile("flawed: mistake.*Roast them"))


def test_two_pilots_with_their_checks_mends_and_batches(visit, scripted, batches, cli):
    endpoint = scripted(spoiling(3, 0.25))
    checked = {"seed": 1, "judge_model": "judge", "min_score": 8, "price": "2,8", "concurrency": 1}
    checked["roles"] = {"judge": {"price": "2,8"}}
    first = runs.generate(endpoint, runs.tasks(4), out="first", target=10, **checked)
    runs.generate(endpoint, runs.tasks(5)[1:], out="second", max_turns=1)
    flags = ["--out", "second", "--no-specify", "--max-turns", 1, "--batch", "--no-wait"]
    cli("generate", runs.task_file(6), *flags, *batches(endpoint, "--delay", 600).flags)
    records, status = list(first.records()), first.status()
    mended = next(record for record in records if record.parent)
    replaced = next(record for record in records if record.id == mended.parent)
    per_kept = f"${(status.cost + status.checks.judge_cost) / status.checks.kept:.4f}"

    page = visit.slowly("first", "second")
    expect(page.locator(".figures tr", has_text="Cost per kept").locator("td").first).to_have_text(per_kept)
    expect(page.locator(".task a")).to_have_text(runs.tasks(6))
    press(page, "Enter j")
    expect(page.locator("h1")).to_have_text("Build tool 001")
    left, right = (tops(side.locator(".turn")) for side in page.locator(".side").all())
    assert (len(left), left[:2]) == (6, right)

    page.goto(f"{visit.link.address}b/")
    expect(page.locator(".batches li")).to_contain_text("2 calls to user")
    page.goto(f"{visit.link.address}a/")
    kept = status.checks.kept
    expect(page.locator(".tiles")).to_contain_text(f"{kept} of 10{10 - kept} to the target")
    expect(page.locator(".tiles")).to_contain_text(f"{per_kept} per kept")
    page.click("[data-chart=rejections] [title^='judge']")
    expect(page.locator("tbody tr")).to_have_count(status.checks.rejected["judge"])
    open_tab(page, replaced)
    expect(page.locator(".verdict .badge")).to_have_text("judge rejects, score 3")
    expect(page.locator(".bad-turn")).to_contain_text(SPOILT)
    page.click("text=Go to turn")
    expect(page.locator(".bad-turn")).to_be_in_viewport()
    page.click(f".facts a:text-is('{mended.id[:8]}')")
    expect(page.locator(".side > header b")).to_have_text(["Replaced attempt", "Mended"])
    expect(page.locator(".side").first.locator(".turn").first).to_contain_text("first bad turn: judge")


def test_the_overview_says_no_more_than_is_so(visit, scripted):
    script = runs.naming_the_task(2)

    def stopping_one(request):
        if request["model"] == "assistant" and "tool 001" in text_of(request):
            return ""
        return json.dumps({"reason": "Sound.", "score": 9}) if request["model"] == "judge" else script(request)

    priced = {"price": "2,8", "roles": {"judge": {"price": "2,8"}}, "judge_model": "judge", "concurrency": 1}
    run = runs.generate(scripted(stopping_one), runs.tasks(2), target=5, attempts=1, **priced)
    status, page = run.status(), visit("run")
    expect(page.locator("#run-state .badge")).to_have_text("short of its target")
    expect(page.locator("[data-key=Spent] b")).to_have_text(f"${status.cost + status.checks.judge_cost:.4f}")
    bar = page.locator("[data-chart=repairs] [data-key=empty_reply]")
    expect(bar).to_have_text("empty_reply · 3 repairs1")
    press(page, "j y")
    expect(page.locator("#toast")).to_contain_text("an export leaves it out")
    expect(page.locator("tr.selected")).to_contain_text("not exported")
    assert run.status().checks.kept == 1
    bar.click()
    expect(page.locator("tbody tr")).to_have_count(1)


def test_an_evaluation_is_its_report_and_two_lead_with_the_conclusion(visit, scripted, cli):
    broken = {"user": by_task(e='{"to_do": [')}
    for out, faults in (("old/run", by_task(a="WRONG", b="WRONG", c=[STALL])), ("new/run", by_task(a="WRONG"))):
        options = scripted(Parts(assistant=faults, **broken)).options | {"judge_model": "judge", "concurrency": 1}
        rp.evaluate("natural", [f"Task {name}" for name in "abcde"], out=out, progress=False, **options)
    assert rp.Run("old/run").status().checks.pass_rate == 0.25

    page = visit.slowly("old/run", "new/run")
    expect(page.locator("main section").first.locator("p")).to_have_text(rp.compare("old/run", "new/run").conclusions)
    expect(page.locator(".figures a")).to_have_text(["A: old/run", "B: new/run"])
    page.click("text=Better in B: 2 tasks")
    page.click(".conclusions a:text-is('Task b')")
    page.click(".side a.id")
    expect(page.locator("#run-name")).to_have_text("A: old/run")
    page.click("text=Both runs")
    expect(page.locator(".side > header b")).to_have_text(["A: old/run", "B: new/run"])

    for open_the_report in (lambda: page.goto(f"{visit.link.address}a/"), lambda: visit("old/run", copy=True)):
        open_the_report()
        expect(page.locator("[data-key='Pass rate'] b")).to_have_text("25%")
        lines = {"text=3 failed": "abc", "[data-key=flake]": "c", "[data-chart=needs] .bar": "ab"}
        for line, names in (lines | {"[data-key='the AI user']": "e"}).items():
            page.click(line)
            expect(page.locator(".task a")).to_have_text([f"Task {name}" for name in names])
