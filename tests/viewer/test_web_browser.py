"""Every view in Chromium, served and as a copy."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import camel_rp as rp
from tests.support import runs
from tests.support.dialogue import lines_of
from tests.support.endpoints import wait_until
from tests.viewer import web_runs
from tests.viewer.web_runs import HOSTILE, HOSTILE_NAME, PARCEL, TASKS, calling, press, role_play_script, role_plays

pytestmark = pytest.mark.slow
both_ways = pytest.mark.parametrize("copy", [False, True], ids=["served", "copy"])


def expect_tasks(page, *indexes):
    expect(page.locator(".task a")).to_have_text([TASKS[index]["task"] for index in indexes])


@both_ways
def test_a_role_play_from_the_charts_to_the_request_and_the_fork(visit, scripted, copy):
    endpoint = scripted(role_play_script())
    run = role_plays(endpoint, "run", critic="model", candidates=2, concurrency=1)
    run.curate(judge=True, model="judge", base_url=endpoint.url)
    parent = next(run.records())
    run.fork(parent.id, at=parent.messages[2].step, edit="Instruction: Plot it.\nInput: None", **endpoint.options)
    page = visit("run", copy=copy)
    expect_tasks(page, 0, 1, 2, 0)

    for chart, label, listed in (("scores", "5", [2]), ("lengths", "3", [0, 0]), ("stops", "task_done", [0, 1, 2, 0])):
        page.click(f"[data-chart={chart}] [title^='{label}:']")
        expect(page.locator(".chip")).to_contain_text(label)
        expect_tasks(page, *listed)
        page.click(".chip")
    page.click("th >> text=Turns")
    expect_tasks(page, 0, 0, 1, 2)
    page.fill("#search", "no such words")
    page.click("text=Clear the search")
    page.fill("#search", "ZÜRICH")
    expect_tasks(page, 1)
    page.fill("#search", "")
    expect_tasks(page, 0, 0, 1, 2)
    page.click("[data-chart=repairs] .bar")
    expect_tasks(page, 1)

    page.click(".task a")
    expect(page.locator(".turn header b")).to_have_text(["Fund Manager", "Quant"] * 2)
    expect(page.locator(".prose pre").first).to_contain_text("def load_prices")
    page.click("text=2 rejected: role_flip")
    expect(page.locator(".step.faulty").first).to_contain_text("Please tell me which file")
    expect(page.locator(".step .badge.good, .step .badge.warn")).to_have_count(2)
    page.click(".request summary >> nth=0")
    sent = next(request for request in endpoint.sent_to("assistant") if "Zürich" in request["messages"][0]["content"])
    expect(page.locator(".sent .plain").first).to_have_text(sent["messages"][0]["content"])

    press(page, "2")
    expect(page.locator(".who b")).to_have_text(["specifier", "user", "assistant", "critic"])
    page.locator(".span.faulty").first.press("Enter")
    expect(page.locator(".picked")).to_contain_text("rejected: role_flip")
    press(page, "3")
    expect(page.locator(".edge text")).to_have_text(["2", "1"])
    press(page, "4")
    expect(page.locator(".empty")).to_contain_text("no fork")

    page.click(".brand")
    page.select_option("select", "forks")
    expect_tasks(page, 0)
    page.click(".task a")
    page.click(".tabs >> text=Side by side")
    expect(page.locator(".side .turn:first-of-type .bubble")).to_contain_text(["Add a signal", "Plot it."])
    page.click(".common summary")
    expect(page.locator(".common .turn")).to_have_count(2)


def test_a_team_with_its_tools_and_routes(visit, scripted):
    rp.run(web_runs.team(), PARCEL, out="run", model="triage", base_url=scripted(web_runs.team_script()).url)
    page = visit("run")
    page.click("text=Run graph")
    expect(page.locator(".edge")).to_have_count(6)
    expect(page.locator(".edge.untaken")).to_have_count(3)
    press(page, "Escape")
    page.click(".task a")
    expect(page.locator(".handoff")).to_have_text("Hands over to shipping")
    page.click(".turn:has-text('track_parcel') summary")
    expect(page.locator(".step").last).to_contain_text("asking the carrier about A-1042")
    page.click(".tabs >> text=War room")
    expect(page.locator(".who b")).to_contain_text(["triage", "shipping", "track_parcel", "redeliver"])

    light = page.evaluate("getComputedStyle(document.body).color")
    page.click("#theme")
    expect(page.locator("body")).not_to_have_css("color", light)
    press(page, "?")
    expect(page.locator("dialog")).to_be_visible()


def test_the_keyboard_reviews_across_pages_and_exports_follow(visit, scripted):
    run = runs.generate(scripted(runs.dialogue(1)), runs.tasks(53))
    page = visit("run")
    expect(page.locator("tbody tr")).to_have_count(50)
    press(page, "x j y j x u ]")
    expect(page.locator("tbody tr")).to_have_count(3)
    press(page, "k Enter x j")
    expect(page.locator("h1")).to_have_text("Build tool 050")
    press(page, "Escape")
    expect(page.locator("tr.selected")).to_contain_text("Build tool 050")
    page.select_option("select", "rejected")
    expect(page.locator(".task a")).to_have_text(["Build tool 000", "Build tool 049"])
    run.export("chat.jsonl")
    assert len(lines_of("chat.jsonl")) == 51


def test_marking_under_the_unmarked_filter_skips_nothing(visit, scripted):
    runs.generate(scripted(runs.dialogue(1)), runs.tasks(53))
    page = visit("run")
    page.select_option("select", "unmarked")
    page.click("text=Build tool 048")
    expect(page.locator("h1")).to_have_text("Build tool 048")
    for number in (49, 50, 51, 52):
        press(page, "y j")
        expect(page.locator("h1")).to_have_text(f"Build tool {number:03}")


def test_the_page_follows_a_run_that_is_going(visit, scripted):
    may_answer, dialogue = threading.Event(), runs.dialogue(1)
    endpoint = scripted(lambda request: (request["model"] == "user" or may_answer.wait(120)) and dialogue(request))
    with ThreadPoolExecutor(1) as apart:
        going = apart.submit(runs.generate, endpoint, runs.tasks(1))
        try:
            wait_until(lambda: endpoint.sent_to("assistant"))
            page = visit("run")
            expect(page.locator("#run-state")).to_contain_text("running")
            page.click("tr:has-text('open') .task a")
            page.click(".inside summary")
            expect(page.locator(".step")).to_have_count(1)
        finally:
            may_answer.set()
    going.result()
    expect(page.locator(".ending")).to_contain_text("task_done")
    expect(page.locator(".turn")).to_have_count(2)
    expect(page.locator(".step")).to_be_visible()


@both_ways
def test_html_and_script_stay_text_in_every_view(visit, scripted, copy):
    def look(query: str) -> str:
        return HOSTILE

    endpoint = scripted({"m": [calling("look", HOSTILE, query=HOSTILE), calling(HOSTILE_NAME), HOSTILE]})
    agents = [rp.Agent(HOSTILE_NAME, "<script>window.pwned = 1</script>", tools=[look]), rp.Agent("__proto__")]
    flow, options = rp.GroupChat(agents, max_turns=2), {"model": "m", "base_url": endpoint.url}
    record = rp.run(flow, {"task": HOSTILE, HOSTILE_NAME: HOSTILE}, out="<b>run", **options)
    rp.Run("<b>run").fork(record.id, flow, at=2, edit=HOSTILE, **options)
    page = visit("<b>run", copy=copy)

    def expect_only_text(view):
        expect(page.locator(view).first).to_contain_text("<img src=x")
        for _ in range(2):
            page.evaluate("document.querySelectorAll('details').forEach((fold) => { fold.open = true })")
            expect(page.locator(".inside:not(:has(.step))")).to_have_count(0)
        expect(page.locator("main :is(script, img, iframe, style, [onerror], [onmouseover])")).to_have_count(0)
        expect(page.locator("main a:not([href^='#'], [href^='https://'])")).to_have_count(0)
        assert page.evaluate("window.pwned") is None

    expect_only_text(".task")
    expect(page.locator("#run-name")).to_have_text("<b>run")
    page.click(".task a >> nth=0")
    expect_only_text(".bubble")
    expect(page.locator(".sent").first).to_contain_text("<script>")
    for key, view in (("2", ".who b"), ("3", ".graph"), ("4", ".side")):
        press(page, key)
        expect_only_text(view)
    page.click("text=Run graph")
    expect_only_text(".routes")
