import asyncio
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

import camel_rp as rp
from tests.support.dialogue import DIALOGUE, by_position, said, script, write
from tests.support.endpoints import ROOT


def test_every_public_name_loads():
    assert [getattr(rp, name).__name__.rpartition(".")[2] for name in rp.__all__] == rp.__all__


def test_plain_and_async_calls_work_inside_a_running_loop(scripted):
    options = scripted(by_position).options

    async def cell():
        with pytest.raises(rp.UsageError):
            rp.generate(rp.RolePlay(), "missing.csv", out="none", **options)
        return [
            rp.run(rp.RolePlay(), "Plan meals", **options),
            await rp.arun(rp.RolePlay(), "Plan meals", **options),
            *rp.generate(rp.RolePlay(), ["Plan meals"], out="a", **options).records(),
            *(await rp.agenerate(rp.RolePlay(), ["Plan meals"], out="b", **options)).records(),
        ]

    assert [said(record) for record in asyncio.run(cell())] == [DIALOGUE] * 4


def test_a_row_outranks_the_options_which_outrank_the_flow(scripted):
    rows = [{"task": "Plan meals", "assistant_role": "Baker"}, rp.Task("Plan trips")]
    flow = rp.RolePlay(assistant="Cook", user="Student")
    run = rp.generate(flow, rows, out="run", user="Parent", **scripted(by_position).options)
    assert [(r.assistant_role, r.user_role) for r in run.records()] == [("Baker", "Parent"), ("Cook", "Parent")]
    assert run.to_dataset().num_rows == 2


def test_a_watcher_is_told_each_message(scripted):
    events = []
    rp.run(rp.RolePlay(), "Plan meals", on_event=events.append, **scripted(script()).options)
    assert [event.text for event in events if event.kind == "message"] == DIALOGUE


class Mark(BaseModel):
    score: int


def test_an_own_flow_that_failed_goes_on_without_repeating_an_effect(scripted):
    endpoint = scripted({"poet": ["Rain on the tin roof."], "other": ['{"score": "high"}', '{"score": 4}']})
    drawn, faults = [], [OSError("disk full")]

    async def poem(chat, task):
        await chat.step("draw", drawn.append, task.text)
        await chat.say(rp.Agent("reader"), task.text, "user")
        line = await chat.turn(rp.Agent("poet", "You write one line.", model="poet"))
        mark = await chat.ask(rp.Agent("judge"), f"Mark this: {line.content}", output=Mark)
        if faults:
            raise faults.pop()
        return f"marked_{mark.score}"

    failed, record = (rp.run(poem, "Rain", out="run", model="other", base_url=endpoint.url) for _ in range(2))
    assert failed.stop_reason == "error"
    assert re.fullmatch(r"OSError: disk full \(test_api.py, line \d+\)", failed.error)
    assert (record.flow, record.stop_reason, said(record)) == ("poem", "marked_4", ["Rain", "Rain on the tin roof."])
    assert (drawn, len(endpoint.requests)) == (["Rain"], 3)


@pytest.mark.parametrize(
    ("flow", "options", "message"),
    [
        (rp.RolePlay, {}, "not a flow"),
        ("roleplay", {"temprature": 1}, "Did you mean temperature"),
        ("roleplay", {"api_key": "sk-1"}, "never a setting"),
    ],
)
def test_misuse_is_a_usage_error(scripted, flow, options, message):
    with pytest.raises(rp.UsageError, match=message):
        rp.run(flow, "Plan meals", **scripted(script()).options, **options)


def test_a_mistyped_export_option_gets_the_choices(scripted):
    run = rp.generate(rp.RolePlay(), ["Plan meals"], out="run", **scripted(by_position).options)
    with pytest.raises(rp.UsageError, match=r"no setting test_split.*test_size"):
        run.to_dataset(test_split=0.1)


def test_the_page_of_public_names_has_them_all():
    page = (ROOT / "docs/python.md").read_text(encoding="utf-8")
    assert [name for name in rp.__all__ if not re.search(rf"`(rp\.)?{name}\b", page)] == []


def test_a_tilde_is_the_home_folder(scripted, cli, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    endpoint = scripted(by_position)
    write("home/tasks.txt", "Plan meals")
    write("home/job.toml", 'out = "~/c"')
    rp.generate(rp.RolePlay(), "~/tasks.txt", out="~/a", cache="~/cache", **endpoint.options).export("~/a.jsonl")
    rp.run(rp.RolePlay(), "Plan meals", out="~/b", **endpoint.options)
    assert cli("generate", "~/tasks.txt", "--config", "~/job.toml", *endpoint.flags).exit_code == 0
    assert [rp.Run(f"~/{name}").status().done for name in "abc"] == [1, 1, 1]
    assert [path.name for path in Path().iterdir()] == ["home"]


@pytest.mark.parametrize("out", ["", None])
def test_a_batch_needs_a_folder(scripted, out):
    with pytest.raises(rp.UsageError, match="Name the run folder"):
        rp.generate(rp.RolePlay(), ["Plan meals"], out=out, **scripted(by_position).options)
