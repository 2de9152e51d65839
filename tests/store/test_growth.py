"""The journal grows in proportion to the conversation, and still gives back each request as it was sent."""

import sqlite3
from contextlib import closing
from hashlib import sha256
from itertools import count
from pathlib import Path

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import camel_rp as rp
from camel_rp.core.agent import Model
from camel_rp.core.backend import Request
from camel_rp.core.journal import Step
from camel_rp.core.replies.reading import Reading
from camel_rp.core.requests import Packer, unpack
from camel_rp.store.reader import RunReader


def chatter(words):
    calls = count()

    def answer(request):
        call = next(calls)
        text = " ".join(sha256(f"{call} {n}".encode()).hexdigest()[:7] for n in range(words))
        return {"user": f"Instruction: Write {text}", "assistant": f"Solution: {text}"}.get(request["model"], "2")

    return answer


def play(endpoint, turns, **options):
    flow = rp.RolePlay(specify=False, critic="model", candidates=2, max_turns=turns, guards_off=["all"], **options)
    record = rp.run(flow, "Name things", out=f"run{turns}", **endpoint.options)
    assert record.turns == turns
    return record


def stored_bytes(turns):
    with closing(sqlite3.connect(f"run{turns}/run.sqlite")) as db:
        return db.execute("SELECT sum(length(request) + ifnull(length(text), 0)) FROM steps").fetchone()[0]


@pytest.mark.parametrize(
    ("words", "options"),
    [(60, {}), (1, {}), (60, {"critic_for": "both"}), (60, {"window": 3}), (60, {"window": 35}), (1, {"window": 35})],
)
def test_a_turn_takes_the_same_room_however_many_came_before(scripted, words, options):
    for turns in (10, 80):
        play(scripted(chatter(words)), turns, **options)
    assert stored_bytes(80) < 1.2 * 8 * stored_bytes(10)


@pytest.mark.parametrize("window", [None, 3])
def test_requests_come_back_as_sent_also_after_a_resume(scripted, window):
    endpoint = scripted(chatter(30))
    for turns in (5, 9):
        flow = rp.RolePlay(specify=False, critic="model", critic_for="both", max_turns=turns, window=window)
        [record] = rp.generate(flow, ["Name things"], out="run", **endpoint.options).records()
    with closing(RunReader(Path("run"))) as reader:
        steps = {step.number: step for step in reader.steps(record.id)}
    assert record.turns == 9
    stored = [unpack(step, steps) for step in steps.values() if step.kind == "call"]
    assert stored == [request["messages"] for request in endpoint.requests]


TEXTS = ["", "ok\n", "a" * 300, "汤 and bread\n" * 30, "Soup is good for you, and it is cheap as well."]
contents = st.none() | st.lists(st.sampled_from(TEXTS), max_size=5).map("".join)
messages = st.fixed_dictionaries({"role": st.sampled_from(["user", "assistant"]), "content": contents})


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(messages, min_size=1, max_size=5), st.lists(st.lists(st.integers(0, 4), max_size=8), max_size=6))
def test_any_series_of_requests_comes_back(pool, picks):
    packer, steps = Packer(), {}
    for number, picked in enumerate(picks, 1):
        request = Request(Model(model="m"), [pool[index % len(pool)] for index in picked])
        packed = orjson.loads(orjson.dumps(packer.pack("agent", request)))
        step = steps[number] = Step(number, "call", "agent", "", packed, reading=Reading(TEXTS[-number % 5]))
        packer.sent(step, request)
        packer.know(step)
        assert unpack(step, steps) == request.messages
