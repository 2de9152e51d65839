"""A flow describes itself, so one file is all that a new one takes."""

import sys

import pytest

from tests.support.dialogue import lines_of, text_of, write

HAIKU = """
from typing import Annotated

from typing_extensions import TypedDict

from camel_rp import Agent
from camel_rp.core.settings.options import Option
from camel_rp.flows.base import Flow
from camel_rp.flows.traits import Axis, ExportStyle, Grid

POET = Agent("poet", "You write haiku.")


class HaikuOptions(TypedDict, total=False):
    verses: Annotated[int, Option(1, "How many to write.", gt=0)]


class Haiku(Flow):
    name = "haiku"
    option_type = HaikuOptions
    columns = {"season": ""}
    grid = Grid(
        (Axis("seasons", "season", shipped=False, length=2, prompt="Name {{ count }} seasons."),),
        prompt="Name {{ count }} things to see in {{ season }}.",
    )
    export_style = ExportStyle("pair", tells_task=False, briefing="The season: {{ columns.season }}")

    @property
    def most_turns(self):
        return self.options["verses"]

    def callers(self):
        return [POET]

    async def __call__(self, chat, task):
        for _ in range(self.options["verses"]):
            await chat.say(Agent("reader"), f"A haiku on: {task.text}", "user")
            await chat.turn(POET)
        return "task_done"

    def record_fields(self, chat):
        return {"final_answer": chat.messages[-1].content}
"""


def reply(request):
    if "seasons" in text_of(request):
        return "1. Winter\n2. Summer"
    if "things to see" in text_of(request):
        return "1. Snow on a gate" if "Winter" in text_of(request) else "1. Bees in lavender"
    return "Five, seven and five."


@pytest.fixture
def flags(scripted, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write("haiku.py", HAIKU)
    settings = write("haiku.toml", 'flow = "haiku:Haiku"\nverses = 3')
    yield ["--config", settings, "--model", "m", "--base-url", scripted(reply).url]
    sys.modules.pop("haiku", None)


def test_every_verb_takes_a_flow_that_it_has_never_heard_of(cli, flags):
    assert cli("tasks", "--out", "tasks.jsonl", "--count", 2, *flags).exit_code == 0
    assert lines_of("tasks.jsonl") == [
        {"task": "Snow on a gate", "season": "Winter"},
        {"task": "Bees in lavender", "season": "Summer"},
    ]

    estimate = cli("generate", "tasks.jsonl", "--dry-run", *flags).stdout
    assert ("about 6\n" in estimate, "running to 3 turns" in estimate) == (True, True)

    assert cli("generate", "tasks.jsonl", "--out", "run", "--concurrency", 1, *flags).exit_code == 0
    assert {(line["flow"], line["final_answer"]) for line in lines_of("run/conversations.jsonl")} == {
        ("haiku", "Five, seven and five.")
    }

    del sys.modules["haiku"]
    assert cli("export", "run", "--out", "chat.jsonl").exit_code == 0
    system, *turns = lines_of("chat.jsonl")[0]["messages"]
    assert (system["content"], len(turns)) == ("You are a helpful assistant.\nThe season: Winter", 6)
    assert "haiku" not in sys.modules


def test_its_options_are_checked(cli, flags):
    write("haiku.toml", 'flow = "haiku:Haiku"\nverses = 0')
    result = cli("run", "Snow", *flags)
    assert (result.exit_code, "Bad verses" in result.stderr) == (2, True)
