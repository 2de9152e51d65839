"""Marks, one's place and a live run, in Chromium, with every answer of the server held back."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

import camel_rp as rp
from tests.support import runs
from tests.support.dialogue import lines_of
from tests.support.endpoints import wait_until
from tests.viewer.web_runs import press

pytestmark = pytest.mark.slow


def finished_run(count):
    said = ([("user", task), ("assistant", f"It is built. {'More. ' * 400}")] for task in runs.tasks(count))
    rows = [{"messages": [{"role": role, "content": text} for role, text in each]} for each in said]
    return rp.import_run(rows, out="run")


def marks():
    """Whether a person kept it, by the number of its task."""
    records = rp.Run("run").records()
    return {int(each.task[-3:]): not mark.rejects for each in records for mark in each.marks if mark.name == "by_hand"}


def expect_toast(page, words, number):
    expect(page.locator("#toast")).to_contain_text(re.compile(f"{words}.*tool {number:03}"))


def expect_selected(page, number):
    expect(page.locator("tr.selected")).to_contain_text(f"tool {number:03}")
    expect(page.locator("tr.selected")).to_be_in_viewport()


def test_a_key_marks_only_what_is_on_screen_and_u_takes_back_the_last_mark(visit):
    run = finished_run(70)
    page = visit.slowly("run", at="#/?only=unmarked")
    press(page, "j j j Enter x Escape u")
    expect_toast(page, "Mark taken back", 3)
    expect_selected(page, 3)
    run.export("chat.jsonl")
    assert (marks(), len(lines_of("chat.jsonl"))) == ({}, 70)

    press(page, "y x j y")
    expect_toast(page, "Kept", 4)
    press(page, "j u u")
    expect_toast(page, "Mark taken back", 3)
    assert marks() == {3: True}
    press(page, "j y")
    expect(page.locator(".total")).to_have_text("68 conversations")
    expect(page.locator(".task a")).to_have_text(runs.tasks(50))
    press(page, "] x")
    expect_toast(page, "Rejected", 50)
    expect_selected(page, 50)

    page.set_viewport_size({"width": 1280, "height": 400})
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    press(page, "y")
    expect_toast(page, "Nothing was marked", 50)
    expect_selected(page, 50)

    press(page, "k Enter x j u")
    expect_toast(page, "Mark taken back", 49)
    expect(page.locator("h1")).to_have_text("Build tool 049")
    press(page, "j")
    page.keyboard.type("/xyu")
    expect(page.locator(".empty")).to_contain_text("Nothing matches")
    expect(page.locator("#search")).to_have_value("xyu")

    press(page, "Enter")
    page.evaluate("location.hash = '#/c/nobody/chat'")
    expect(page.locator(".empty")).to_contain_text("cannot be shown")
    press(page, "x y u Escape")
    expect_selected(page, 0)
    assert marks() == {3: True, 4: True, 50: False}
    visit.excuse_failed_requests()


def test_ones_place_outlasts_back_the_graph_a_reload_and_a_restart(visit):
    finished_run(70)
    page = visit.slowly("run", at="#/?only=unmarked")
    page.click("th >> text=#")
    page.keyboard.type("/tool 01")
    expect(page.locator(".total")).to_have_text("10 conversations")
    page.go_back()
    expect(page.locator("#search")).to_have_value("")
    expect_selected(page, 69)

    press(page, "Escape" + " j" * 20)
    expect_selected(page, 49)
    top = page.evaluate("scrollY")

    def expect_the_same_place():
        expect_selected(page, 49)
        expect(page.locator("select")).to_have_value("unmarked")
        assert page.evaluate("scrollY") == top > 0

    page.click("text=Run graph")
    expect(page.locator(".graph")).to_be_visible()
    press(page, "Escape")
    expect_the_same_place()
    press(page, "/")
    page.reload()
    expect_the_same_place()
    expect(page.locator("#search")).to_be_focused()

    viewer, visit.link.viewer = visit.link.viewer, None
    press(page, "Escape Enter x")
    expect(page.locator(".empty")).to_contain_text("does not answer")
    visit.link.viewer = viewer
    page.click(".inside summary >> nth=1")
    page.reload()
    expect(page.locator("h1")).to_have_text("Build tool 049")
    expect(page.locator(".step")).to_have_count(1)
    assert marks() == {}
    visit.excuse_failed_requests()


def test_arrivals_move_no_row_of_a_list_that_is_newest_first(visit):
    finished_run(60)
    page = visit.slowly("run", at="#/?descending=1")
    press(page, "j " * 20)
    expect_selected(page, 39)

    def rows():
        return page.locator("tr.row").evaluate_all(
            "(all) => all.map((r) => [r.innerText, r.getBoundingClientRect().top])"
        )

    before = rows()
    finished_run(130)
    expect(page.locator(".arrivals")).to_have_text("Show 70 new")
    expect(page.locator(".tiles")).to_contain_text("130 of 130")
    assert rows() == before
    press(page, "j x")
    expect_toast(page, "Rejected", 38)
    press(page, "]")
    expect_selected(page, 9)
    press(page, "k")
    expect_selected(page, 10)

    page.evaluate("location.hash = '#/?descending=1'")
    expect_selected(page, 38)
    press(page, "j")
    expect_selected(page, 37)
    press(page, "k k")
    expect_selected(page, 39)
    page.evaluate("location.hash = '#/?descending=1'")
    page.click(".arrivals")
    expect_selected(page, 129)


class GatedRun:
    """Six conversations, each of which waits for leave to end."""

    def __init__(self, scripted):
        self._gates, dialogue = [threading.Event() for _ in range(6)], runs.naming_the_task(1)

        def script(request):
            number = int(re.search(r"Build tool (\d+)", json.dumps(request))[1])
            return (request["model"] == "user" or self._gates[number].wait(300)) and dialogue(request)

        self.endpoint = scripted(script)

    def end(self, *numbers):
        for number in numbers:
            self._gates[number].set()


@pytest.fixture
def live(scripted):
    gated = GatedRun(scripted)
    with ThreadPoolExecutor(1) as apart:
        going = apart.submit(runs.generate, gated.endpoint, runs.tasks(6))
        try:
            wait_until(lambda: len(gated.endpoint.sent_to("assistant")) == 6)
            yield gated
        finally:
            gated.end(*range(6))
    going.result()


def test_a_live_page_catches_up_and_moves_nothing(live, visit):
    live.end(2, 3)
    wait_until(lambda: rp.Run("run").status().done == 2)
    page = visit.slowly("run", at="#/?only=unmarked&search=build")
    page.set_viewport_size({"width": 1024, "height": 768})
    press(page, "j y")
    expect_toast(page, "Kept", 3)
    page.locator(".task a").first.select_text()
    page.focus("th button >> nth=1")
    selected = page.evaluate("getSelection().toString()")

    live.end(0)
    expect(page.locator(".arrivals")).to_have_text("Show 1 new")
    expect(page.locator(".task a")).to_have_text(["Build tool 002", "Build tool 003"])
    assert page.evaluate("getSelection().toString()") == selected == "Build tool 002"
    expect(page.locator("th button").nth(1)).to_be_focused()
    time_left = page.locator(".tile .muted", has_text="left")
    assert time_left.evaluate("(note) => [note, note.closest('.tile')].every((e) => e.scrollWidth <= e.clientWidth)")
    press(page, "x")
    expect_toast(page, "Rejected", 3)

    page.select_option("select", "")
    press(page, "j x")
    expect(page.locator("#toast")).to_contain_text("once it has ended")
    live.end(1)
    wait_until(lambda: rp.Run("run").status().done == 4)
    press(page, "y")
    expect_toast(page, "Kept", 1)
    assert marks() == {1: True, 3: False}

    expect(page.locator("#run-state")).to_contain_text("running")
    visit.link.flowing.clear()
    expect(page.locator("#run-state")).to_have_text("no connection")
