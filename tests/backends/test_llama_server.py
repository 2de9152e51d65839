"""Against a real llama-server with a tiny model, through each of its three APIs.

Its words vary, so the tests look at their form and their count.
"""

import signal
import subprocess
import urllib.request
from contextlib import suppress
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

import camel_rp as rp
from tests.support.endpoints import ROOT, free_port, wait_until
from tests.support.runs import by_id, spawn

SERVER, MODEL = ROOT / ".venv/llama/server/bin/llama-server", ROOT / ".venv/llama/model.gguf"
SLOTS, CONTEXT = 2, 512

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not (SERVER.exists() and MODEL.exists()),
        reason="There is no llama-server with a model: run scripts/setup-llama, which needs micromamba",
    ),
]

COUNTRIES = ["France", "Italy", "Japan"]
QUESTIONS = [f"What is the capital of {country}?" for country in COUNTRIES]
guide = rp.Agent("guide", "You answer in one short sentence.")


class Fact(BaseModel):
    is_true: bool
    subject: Literal["geography", "cooking"]


async def answer(chat, task):
    await chat.turn(guide)


async def answer_twice(chat, task):
    await chat.turn(guide)
    await chat.say(rp.Agent("tourist"), "Which country is that in?", "user")
    await chat.turn(guide)


class Server:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self.options = {"base_url": f"{self.url}/v1", "model": "tiny", "temperature": 0, "max_tokens": 48}

    @property
    def flags(self):
        return [part for name, value in self.options.items() for part in (f"--{name.replace('_', '-')}", value)]

    def metrics(self):
        with suppress(OSError), urllib.request.urlopen(f"{self.url}/metrics") as page:  # 503 while it loads.
            rows = (line.split() for line in page.read().decode().splitlines() if not line.startswith("#"))
            return {name.removeprefix("llamacpp:"): float(value) for name, value in rows}
        return {}

    def tokens_written(self):
        wait_until(lambda: not self.metrics()["requests_processing"])
        return self.metrics()["tokens_predicted_total"]


@pytest.fixture(scope="module")
def _started(tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("llama") / "server.log"
    command = [SERVER, "--model", MODEL, "--alias", "tiny", "--host", "127.0.0.1", "--port", port, "--metrics"]
    command += ["--parallel", SLOTS, "--ctx-size", SLOTS * CONTEXT, "--no-kv-unified"]
    command += ["--chat-template-file", Path(__file__).with_name("tiny_template.jinja")]
    command += ["--threads", 1]  # More would spin while other tests hold the cores.
    with log.open("wb") as said, subprocess.Popen(list(map(str, command)), stdout=said, stderr=said) as process:
        try:
            started = Server(port)
            wait_until(lambda: process.poll() is not None or started.metrics())
            assert process.poll() is None, log.read_text()
            yield started
        finally:
            process.kill()


@pytest.fixture(params=["chat", "responses", "messages"])
def server(_started, request):
    _started.options["api"] = request.param
    return _started


def test_a_batch_is_counted_as_the_server_counts_it(server):
    before = server.tokens_written()
    run = rp.generate(answer, QUESTIONS, out="run", **server.options)
    assert run.status().stop_reasons == {"task_done": 3}
    replies = {record.task: record.messages[-1].content for record in run.records()}
    assert "Paris" in replies[QUESTIONS[0]]
    assert not any("<|" in reply for reply in replies.values())
    usage = run.status().usage
    assert (usage.completion_tokens, usage.estimated) == (server.tokens_written() - before, False)


def test_a_stream_adds_up_to_the_message(server):
    events = list(rp.stream(answer, QUESTIONS[0], out="run", **server.options))
    pieces, record = [event.text for event in events if event.kind == "text"], events[-1].record
    assert len(pieces) > 1
    assert "".join(pieces).strip() == record.messages[-1].content
    assert (record.usage.completion_tokens >= len(pieces), record.usage.estimated) == (True, False)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_tool_is_called_and_its_result_is_used(server, streamed):
    def weather(city: str) -> str:
        return "sunny" if city == "Paris" else "unknown"

    async def forecast(chat, task):
        await chat.turn(rp.Agent("forecaster", tools=[weather]))

    watcher = [].append if streamed else None
    record = rp.run(forecast, "What is the weather in Paris?", out="run", on_event=watcher, **server.options)
    call, result, words = record.messages
    assert ([each["name"] for each in call.calls], result.content) == (["weather"], "sunny")
    assert "sunny" in words.content


def test_a_reply_that_meets_the_cap_is_not_kept(server):
    record = rp.run(answer, QUESTIONS[0], out="run", **server.options | {"max_tokens": 2})
    assert (record.stop_reason, record.messages) == ("truncated", [])


def test_a_reply_is_asked_for_under_a_schema(server):
    """Only its chat API holds the model to one. The other two take the field and ignore it."""
    facts, sorter = [], rp.Agent("sorter", "" if server.options["api"] == "chat" else "You follow the example.")

    async def classify(chat, task):
        facts.append(await chat.ask(sorter, task.text, output=Fact))

    record = rp.run(classify, "Paris is in France.", out="run", **server.options)
    assert (record.stop_reason, record.usage.calls, type(facts[0])) == ("task_done", 1, Fact)


def test_a_prompt_that_can_never_fit_ends_its_conversation_alone(server):
    too_long = "Count these. " + "apple pear " * CONTEXT
    run = rp.generate(answer, [too_long, QUESTIONS[0]], out="run", **server.options)
    endings = {record.task: record.stop_reason for record in run.records()}
    assert endings == {too_long.strip(): "context_limit", QUESTIONS[0]: "task_done"}


def test_a_role_play_goes_through_the_models_template(server):
    record = rp.run("natural", "Greet me", out="run", specify=False, max_turns=1, **server.options)
    assert (record.error, record.usage.prompt_tokens > 0) == ("", True)


def test_a_killed_run_resumes_and_pays_again_only_for_the_call_in_flight(server, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("tasks.txt").write_text("\n".join(QUESTIONS))
    command = ["generate", "tasks.txt", "--out", "run", "--flow", "tests.backends.test_llama_server:answer_twice"]
    command += ["--concurrency", 1, *server.flags]
    file, before = Path("run/conversations.jsonl"), server.tokens_written()
    with spawn(*command) as process:
        wait_until(lambda: process.poll() is not None or (file.exists() and file.read_text().count("\n") >= 1), 120)
        process.kill()
        assert process.wait() == -signal.SIGKILL, process.stderr.read()
    earlier = {record.id: record.model_dump(mode="json") for record in rp.Run("run").records()}
    assert 1 <= len(earlier) < len(QUESTIONS)

    with spawn(*command) as process:
        said = process.communicate()[1]
    assert process.returncode == 0, said
    assert len(by_id()) == len(QUESTIONS)
    assert earlier.items() <= by_id().items()
    wasted = server.tokens_written() - before - rp.Run("run").status().usage.completion_tokens
    assert 0 <= wasted <= server.options["max_tokens"]
