"""Runs on Ray: on one test cluster of three nodes, and on the local Ray that a run starts for itself."""

import os
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.core.errors import Paused, UsageError
from camel_rp.runner.cluster.connection import without_cloud_probes
from tests.support import api, together
from tests.support.dialogue import write
from tests.support.documents import asking, product, with_embeddings, write_pages
from tests.support.endpoints import ROOT, wait_until
from tests.support.providers import Said
from tests.support.runs import by_id, dialogue, failure, generate, lines, spawn, task_file, tasks
from tests.support.teams import calling, results

slow = pytest.mark.slow
KEY = "sk-test-4f1c9a7e55d0"
PATIENCE = 180

OWN_CODE = '''
import asyncio, os
from pydantic import BaseModel
import camel_rp as rp
from own_words import BANNED

class Grade(BaseModel):
    score: int

def no_parser(turn):
    return "Choose another." if BANNED in turn.body else None

def refund(order: int) -> str:
    """Refund an order."""
    return f"Order {order} is refunded by {os.getpid()}."

def add(a: int, b: int = 0) -> int:
    """Add two numbers."""
    return a + b

async def graded(chat, task):
    await chat.say(rp.Agent("host"), await chat.consult("host", "Well?"), "user")
    grade = await chat.ask(rp.Agent("grader"), task.text, output=Grade)
    return f"scored_{grade.score}"

async def hasty(chat, task):
    await asyncio.gather(chat.ask(rp.Agent("a"), "One"), chat.ask(rp.Agent("b"), "Two"))

async def crash(chat, task):
    os._exit(1)
'''
TEAM = """
stop = { text = "DONE" }
[[agents]]
name = "billing"
instructions = "You handle refunds."
tools = ["own_code:refund"]
"""


@pytest.fixture(scope="module")
def cluster():
    """This process is its driver too. The nodes start outside the tests' folders, and cannot import from them."""
    with pytest.MonkeyPatch.context() as setting, tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as folder:
        setting.setenv("RAY_USAGE_STATS_ENABLED", "0")
        setting.setenv("RAY_TMPDIR", folder)
        setting.delenv("OPENAI_API_KEY", raising=False)
        setting.chdir(folder)
        import ray
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "resources": {"TPU": 0}}
        on_terminate = signal.getsignal(signal.SIGTERM)
        with without_cloud_probes():
            nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        try:
            nodes.add_node(**node)
            nodes.add_node(**node)
            ray.init(nodes.address, log_to_driver=False)
            nodes.folder = Path(folder)
            yield nodes
        finally:
            ray.shutdown()
            nodes.shutdown()
            signal.signal(signal.SIGTERM, on_terminate)


@pytest.fixture
def on_ray(cluster):
    return ["--ray", cluster.address, "--workers", 1]


@pytest.fixture
def own_code(monkeypatch):
    write("own_words.py", "BANNED = 'parser'")
    write("own_code.py", OWN_CODE)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    for name in ("own_code", "own_words"):
        sys.modules.pop(name, None)


@contextmanager
def running(*command, **options):
    with spawn(*command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def command_for(endpoint, count, *flags):
    return ["generate", task_file(count), "--out", "run", "--no-specify", *endpoint.flags, *flags]


def processes_under(folder):
    """Of the Ray that keeps its files there: the pid, title and parent of each."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            title = (process / "cmdline").read_bytes()
            parent = int((process / "stat").read_text().rpartition(")")[2].split()[1])
            if str(folder).encode() in title + (process / "environ").read_bytes() + bytes((process / "cwd").readlink()):
                yield int(process.name), title, parent


def workers_on(cluster, node):
    raylet = node.all_processes["raylet"][0].process.pid
    found = processes_under(cluster.folder)
    return [pid for pid, title, parent in found if parent == raylet and title.startswith(b"ray::Worker")]


def files_with(text, *folders):
    files = [file for folder in folders for file in Path(folder).rglob("*") if file.is_file()]
    assert files
    return [file for file in files if text.encode() in file.read_bytes()]


def test_without_the_extra_it_says_how_to_get_it(scripted):
    endpoint = scripted(dialogue())
    without_ray = "import sys; sys.modules['ray'] = None; from camel_rp.cli import main; main()"
    command = [sys.executable, "-c", without_ray, *command_for(endpoint, 1, "--ray")]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, endpoint.requests, Path("run").exists()) == (2, [], False)
    assert 'pip install "camel-rp[ray]"' in result.stderr


def test_workers_need_ray(scripted, cli):
    result = cli(*command_for(scripted(dialogue()), 1, "--workers", 2))
    assert (result.exit_code, "Add --ray" in result.stderr) == (2, True)


@slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_local_ray_keeps_its_replies_and_leaves_no_process_or_key(scripted, cli, number):
    endpoint = scripted(lambda request: time.sleep(0.1) or dialogue()(request))
    command = command_for(endpoint, 24, "--concurrency", 4)
    with tempfile.TemporaryDirectory(prefix="ray", dir="/tmp") as folder:
        environment = os.environ | {"RAY_TMPDIR": folder, "OPENAI_API_KEY": KEY}
        with running(*command, "--ray", "--workers", 1, env=environment, start_new_session=True) as process:
            wait_until(lambda: len(endpoint.requests) >= 10 or process.poll() is not None, PATIENCE)
            assert any(b"raylet" in title for _, title, _ in processes_under(folder))
            # A terminal sends Ctrl-C to the whole group.
            (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
            said = process.communicate(timeout=20)[1]
        assert (process.returncode, "Traceback" in said) == (130, False), said
        wait_until(lambda: not list(processes_under(folder)), 10)
        assert files_with(KEY, folder, "run") == []
        assert not list(Path(folder).rglob("dashboard.log")), "the process that probes for clouds was started"
    endpoint.script = dialogue()
    assert cli(*command).exit_code == 0
    assert (len(by_id()), len(endpoint.requests)) == (24, 120)


@pytest.mark.parametrize("difference", ["2.62.0", "2.610.0", "2.60.1", "no function"])
def test_a_local_ray_that_might_probe_for_clouds_is_refused(scripted, cli, monkeypatch, difference):
    import ray

    monkeypatch.setattr(ray, "is_initialized", lambda: False)
    monkeypatch.setattr(ray, "init", lambda *_, **__: pytest.fail("Ray was started"))
    monkeypatch.setattr(ray, "shutdown", lambda: None)  # This process may be the driver of the tests' cluster.
    if difference == "no function":
        monkeypatch.delattr("ray._private.services.start_api_server")
    else:
        monkeypatch.setattr(ray, "__version__", difference)
    result = cli(*command_for(scripted(dialogue()), 1, "--ray"))
    assert (result.exit_code, '"ray==2.61.*"' in result.stderr, Path("run").exists()) == (2, True, False)


@slow
def test_a_bad_address_is_bad_usage(scripted):
    with socket.socket() as closed:
        closed.bind(("", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with running(*command_for(scripted(dialogue()), 1, "--ray", address)) as process:
            said = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in said, Path("run").exists()) == (2, False, False), said
    assert f"Cannot use Ray at {address}" in said


@slow
def test_a_budget_and_the_concurrency_hold_across_three_workers(cluster, scripted):
    in_flight, crowds = [], []

    def answer(request):
        in_flight.append(request)
        crowds.append(len(in_flight))
        time.sleep(0.3)
        in_flight.pop()
        return {"message": {"content": dialogue()(request)}, "usage": {"prompt_tokens": 1, "completion_tokens": 1000}}

    endpoint = scripted(answer)
    options = {"ray": cluster.address, "workers": 3, "concurrency": 6, "price": "0,1000", "max_tokens": 1000}
    with pytest.raises(Paused, match="--budget"):
        generate(endpoint, tasks(40), budget=60, **options)
    status = rp.Run("run").status()
    assert 50 <= len(endpoint.requests) == status.cost <= 60
    assert 2 < max(crowds) <= 6


@slow
def test_a_rate_limit_holds_across_three_workers(cluster, scripted):
    arrivals, all_started = [], threading.Barrier(12)

    async def flow(chat, task):
        for prompt in ("Start", "One", "Two", "Three"):
            await chat.ask(rp.Agent("asker"), prompt)

    def answer(request):
        if request["messages"][-1]["content"] == "Start":
            all_started.wait(PATIENCE)
        else:
            arrivals.append(time.monotonic())
        return "Yes."

    options = {"model": "m", "base_url": scripted(answer).url, "ray": cluster.address, "workers": 3}
    assert rp.generate(flow, tasks(12), out="run", rpm=480, **options).status().stop_reasons == {"task_done": 12}
    # At eight a second they take over four seconds. With a limit for each worker, they would take a third of that.
    assert (len(arrivals), arrivals[-1] - arrivals[0] > 3) == (36, True)


@slow
def test_a_run_goes_from_one_process_to_ray_and_back_and_the_cache_serves_both(scripted, cli, on_ray):
    endpoint = scripted(dialogue(3))
    command = command_for(endpoint, 6, "--cache", "cache", "--no-take-stock")  # Or the limit is in each request.
    for turns, flags in ((1, []), (2, on_ray), (9, [])):
        assert cli(*command, "--max-turns", turns, *flags).exit_code == 0
        assert [len(line["messages"]) for line in lines()] == [2 * min(turns, 3)] * 6
    cached = cli(*command, "--out", "again", "--max-turns", 9, *on_ray)
    assert cached.exit_code == 0, cached.stderr
    assert len(endpoint.requests) == 6 * 7
    generate(endpoint, tasks(6), "clean")
    ours, again, clean = ({id: r["messages"] for id, r in by_id(out).items()} for out in ("run", "again", "clean"))
    assert ours == again == clean


@slow
def test_own_prompts_and_a_guard_reach_the_workers(scripted, cli, on_ray, own_code):
    instructions = ["Instruction: Write the parser.\nInput: None", "Instruction: Write the cache.\nInput: None"]
    solution = "Solution: The cache goes into cache.py.\nNext request."
    endpoint = scripted({"user": [*instructions, "<TASK_DONE>"], "assistant": [solution]})
    write("mine/assistant.txt", "Speak like a pirate about {{ task }}")
    flags = ["--prompts", "mine", "--guard", "own_code:no_parser", *on_ray]
    assert cli(*command_for(endpoint, 1, *flags)).exit_code == 0
    assert endpoint.sent_to("assistant")[0]["messages"][0]["content"] == "Speak like a pirate about Build tool 000"
    [record] = rp.Run("run").records()
    assert ([m.content for m in record.messages], record.repairs) == ([instructions[1], solution], {"no_parser": 1})


@slow
def test_a_team_from_a_file_runs_its_tools_on_a_worker(scripted, cli, on_ray, own_code):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
    endpoint = scripted({"m": [{"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}, "DONE"]})
    flags = ["--config", write("team.toml", TEAM), "--model", "m", "--base-url", endpoint.url, *on_ray]
    assert cli("generate", task_file(1), "--out", "run", *flags).exit_code == 0
    result = endpoint.requests[1]["messages"][-1]["content"]
    assert result.startswith("Order 7 is refunded by ")
    assert str(os.getpid()) not in result


@slow
def test_an_own_flow_asks_the_drivers_person_with_the_drivers_keys(
    cluster, scripted, cli, on_ray, own_code, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("GRADER_KEY", f"{KEY}-grader")
    endpoint = scripted(lambda _: '{"score": 7}')
    flags = ["--flow", "own_code:graded", "--model", "m", "--base-url", endpoint.url, *on_ray]
    flags += ["--config", write("keys.toml", '[roles.grader]\napi-key-env = "GRADER_KEY"')]
    result = cli("generate", task_file(1), "--out", "run", *flags, typed="Quite well.\n")
    assert result.exit_code == 0, result.stderr
    assert [(line["stop_reason"], line["messages"][0]["content"]) for line in lines()] == [("scored_7", "Quite well.")]
    assert files_with(KEY, cluster.folder, "run") == []


@slow
def test_a_flow_that_overlaps_its_steps_is_refused(cluster, scripted, own_code):
    options = {"model": "m", "base_url": scripted(dialogue()).url, "ray": cluster.address}
    with pytest.raises(UsageError, match="one step at a time"):
        rp.generate("own_code:hasty", tasks(1), out="run", **options)


@slow
def test_a_flow_that_cannot_be_sent_is_refused(cluster, scripted):
    lock = threading.Lock()

    async def flow(chat, task):
        return str(lock.locked())

    with pytest.raises(UsageError, match="cannot be sent"):
        rp.generate(flow, tasks(1), out="run", model="m", base_url=scripted(dialogue()).url, ray=cluster.address)


@slow
def test_a_wrong_token_is_bad_usage(scripted, on_ray):
    command = command_for(scripted(dialogue()), 1, *on_ray)
    with running(*command, env=os.environ | {"RAY_AUTH_TOKEN": "wrong"}) as process:
        said = process.communicate(timeout=PATIENCE)[1]
    assert (process.returncode, "Traceback" in said, "token" in said) == (2, False, True), said


@slow
def test_a_flow_that_kills_every_worker_pauses_the_run(cluster, scripted, own_code):
    options = {"model": "m", "base_url": scripted(dialogue()).url, "ray": cluster.address}
    with pytest.raises(Paused, match="workers died"):
        rp.generate("own_code:crash", tasks(1), out="run", **options)


@slow
def test_the_companys_workspace_arrives_on_the_driver(cluster, scripted):
    company = rp.Company(stages=[rp.Stage(rp.Agent("poet", "You write a poem."), reads=["idea"], writes="poem.md")])
    endpoint = scripted(lambda _: "Roses are red.")
    run = rp.generate(company, tasks(1), out="run", model="m", base_url=endpoint.url, ray=cluster.address)
    [record] = run.records()
    assert Path("run/workspace", record.id, "poem.md").read_text().strip() == "Roses are red."


@slow
@pytest.mark.parametrize(("status", "remedy"), [(401, "refused the key"), (404, "--model")])
def test_a_wrong_key_or_model_is_bad_usage(cluster, scripted, cli, on_ray, monkeypatch, status, remedy):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    refusal = failure(status) | {"body": {"error": {"message": f"Not with {KEY}"}}}
    result = cli(*command_for(scripted(lambda _: refusal), 3, *on_ray))
    assert (result.exit_code, remedy in result.stderr, KEY in result.stderr) == (2, True, False)
    assert files_with(KEY, cluster.folder) == []


@slow
def test_a_worker_a_node_and_the_driver_die_and_only_calls_in_flight_are_made_again(cluster, scripted, cli):
    at_once, held, gate = 9, [], threading.Event()

    def answer(request):
        if len(endpoint.requests) > due:
            held.append(request)
            gate.wait(PATIENCE)
        return dialogue()(request)

    @contextmanager
    def all_in_flight():
        nonlocal due, gate
        wait_until(lambda: len(held) >= at_once or process.poll() is not None, PATIENCE)
        assert process.poll() is None, process.stderr.read()
        yield
        due, opened, gate = len(endpoint.requests) + 50, gate, threading.Event()
        held.clear()
        opened.set()

    def busy_nodes():
        return [node for node in cluster.worker_nodes if workers_on(cluster, node)]

    endpoint, due = scripted(answer), 50
    command = command_for(endpoint, 60, "--concurrency", at_once, "--ray", cluster.address, "--workers", 3)
    with running(*command) as process:
        with all_in_flight():
            os.kill(workers_on(cluster, busy_nodes()[0])[0], signal.SIGKILL)
        with all_in_flight():
            wait_until(busy_nodes)
            cluster.remove_node(busy_nodes()[0], allow_graceful=False)
        with all_in_flight():
            process.kill()
    due = 10**6
    wait_until(lambda: not any(workers_on(cluster, node) for node in cluster.list_all_nodes()))
    assert cli(*command).exit_code == 0
    generate(scripted(dialogue()), tasks(60), "clean")
    assert by_id() == by_id("clean")
    assert 300 + at_once < len(endpoint.requests) <= 300 + 3 * at_once


@slow
def test_documents_memory_and_a_target_give_the_same_on_ray(scripted, cluster):
    endpoint = scripted(with_embeddings)
    rows = [asking(f"Any guarantee on a {product(n)}?", "And its weight?", who=n % 2) for n in range(5)]
    options = {"documents": write_pages(), "remember": "who", "embedding_model": "embed", **endpoint.options}
    options |= {"target": 5, "keep_duplicates": True, "judge_model": "judge", "min_score": 8}
    for out, more in (("here", {}), ("there", {"ray": cluster.address, "workers": 2})):
        assert rp.generate("natural", rows, out=out, **options, **more).status().checks.kept == 5
    here, there = (
        {name: (line["messages"], line["sources"]) for name, line in by_id(out).items()} for out in ("here", "there")
    )
    assert here == there and any('"recalled":true' in sources for _, sources in there.values())


@slow
def test_a_simulated_tool_and_an_mcp_server_work_on_ray(scripted, cluster):
    endpoint = scripted(api.script(calling(api.CANCEL, ("orders_cancel", {"order_id": 8})), "Both are cancelled."))
    server = shlex.join([sys.executable, str(ROOT / "tests/support/mcp_server.py")])
    options = {"tools": api.api_file(), "mcp": server, "ray": cluster.address, "workers": 1}
    (record,) = rp.generate("natural", ["Cancel"], out="run", specify=False, **options, **endpoint.options).records()
    assert results(record) == ['{"status":"cancelled"}', "Order 8 is cancelled."]


@slow
@pytest.mark.parametrize(
    ("script", "job"),
    [(together.support_agent, together.with_documents_and_tools), (together.follows_up, together.extend_and_judge)],
)
def test_features_in_pairs_give_the_same_on_ray(scripted, cluster, script, job):
    endpoint = scripted(script)
    here, there = job(endpoint, "here"), job(endpoint, "there", ray=cluster.address, workers=1)
    assert list(there.to_dataset()) == list(here.to_dataset())


@slow
@pytest.mark.parametrize("wording", ["responses", "messages"])
def test_a_tool_loop_through_another_api_gives_the_same_on_ray(hosted, cli, on_ray, own_code, wording):
    provider = hosted(lambda asked: Said("DONE") if asked.results else Said("", [("add", {"a": 1})], "I must add."))
    flags = ["--config", write("team.toml", TEAM.replace("refund", "add")), "--model", "m", "--base-url", provider.url]
    for out, more in (("here", []), ("there", on_ray)):
        assert cli("generate", task_file(2), "--out", out, "--api", wording, *flags, *more).exit_code == 0
    here, there = ({name: line["messages"] for name, line in by_id(out).items()} for out in ("here", "there"))
    assert here == there and [messages[-1]["content"] for messages in there.values()] == ["DONE"] * 2
    assert ([asked.api for asked in provider.asked], provider.refusals) == ([wording] * 8, [])


@slow
def test_a_target_in_batches_says_that_it_leaves_ray_idle(scripted, batches, cli, on_ray):
    service = batches(scripted(dialogue(1)))
    flags = ["--out", "run", "--no-specify", "--batch", "--target", 2, "--keep-duplicates", *service.flags, *on_ray]
    result = cli("generate", task_file(4), *flags)
    assert (result.exit_code, rp.Run("run").status().checks.kept) == (0, 2)
    assert "Ray is not used while calls are in batches" in result.stderr
