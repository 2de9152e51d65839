"""A release's runs, whether finished, curated or killed, open today, export the same bytes and buy nothing again."""

import itertools
import json
import shutil
import signal
from collections import Counter
from pathlib import Path

import pytest

from tests.release.replies import reply
from tests.release.versions import TODAY, without_additions
from tests.support.company import ROLES
from tests.support.endpoints import Scripted

pytestmark = pytest.mark.slow

FILES = {
    "tasks.txt": "Plan a soup\nPlan a stew\nPlan a salad\n",
    "experts.txt": "Cook\nBaker\n",
    "clients.txt": "Student\nNurse\n",
    "critic.toml": 'critic = "model"\nseed = 1\n[roles.critic]\nmodel = "critic"\n',
    "group.toml": """
        stop = { text = "APPROVED" }
        agents = [{ name = "writer", model = "writer" }, { name = "editor", model = "editor" }]
    """,
    "company.toml": 'flow = "company"\n' + "".join(f'[roles.{role}]\nmodel = "{role}"\n' for role in ROLES),
}
GENERATE = "generate tasks.txt --model other --price 1,2"
JOBS = {
    "roleplay": f"{GENERATE} --user-model user --assistant-model assistant --out roleplay",
    "natural": f"{GENERATE} --flow natural --user-model visitor --assistant-model gardener --out natural",
    "critic": f"{GENERATE} --config critic.toml --user-model user --assistant-model drawer --out critic",
    "group": f"{GENERATE} --config group.toml --out group",
    "company": f"{GENERATE} --config company.toml --out company",
    "tasks": "tasks --assistant-roles experts.txt --user-roles clients.txt --model lister --out made.jsonl",
    "judge": "curate judged --judge --min-score 5 --keep-duplicates --model judge",
}
# A role play's default system message is a shipped prompt, which may change. A speaker's own is stored.
EXPORTS = {
    **dict.fromkeys(["roleplay", "natural", "critic", "curated", "judged"], "--system Cook"),
    "group": "--speaker writer",
    "company": "--speaker engineer",
}


def command(job, endpoint):
    return [*JOBS[job].split(), "--concurrency", 1, "--base-url", endpoint.url]


def succeed(version, commands, folder):
    results = version.probe("commands", commands, cwd=folder)
    assert {name: result for name, result in results.items() if result["code"]} == {}
    return results


def run_jobs(version, folder, jobs=JOBS):
    """Runs the jobs to their end, and returns the number of requests that each made of each model."""
    endpoints = {job: Scripted(reply) for job in jobs}
    try:
        succeed(version, {job: command(job, endpoints[job]) for job in jobs}, folder)
    finally:
        for endpoint in endpoints.values():
            endpoint.stop()
    return {job: Counter(request["model"] for request in endpoints[job].requests) for job in jobs}


def kill_after(calls, version, job, folder):
    """SIGKILL comes while the next request is open. Returns the number of replies that each model gave."""
    answered = itertools.count()

    def script(request):
        if next(answered) == calls:
            process.kill()
            process.wait()
        return reply(request)

    endpoint = Scripted(script)
    try:
        process = version.start("-m", "camel_rp", *command(job, endpoint), cwd=folder)
        _, errors = process.communicate()
    finally:
        endpoint.stop()
    assert process.returncode == -signal.SIGKILL, errors
    return Counter(request["model"] for request in endpoint.requests[:calls])


@pytest.fixture(scope="module")
def stored(release, tmp_path_factory):
    """The release's jobs in a folder `finished` and a folder `killed`, and the requests that each has left to make."""
    finished, killed = tmp_path_factory.mktemp("finished"), tmp_path_factory.mktemp("killed")
    for folder, (name, text) in itertools.product([finished, killed], FILES.items()):
        (folder / name).write_text(text)
    needed = run_jobs(release, finished, [job for job in JOBS if job != "judge"])
    for folder in (finished, killed):
        shutil.copytree(finished / "critic", folder / "judged")
        shutil.copytree(finished / "roleplay", folder / "curated")
        succeed(release, {"curate": ["curate", "curated"]}, folder)
    needed |= run_jobs(release, finished, ["judge"])
    left = {job: calls - kill_after(calls.total() // 2, release, job, killed) for job, calls in needed.items()}
    return {"finished": (finished, {job: Counter() for job in JOBS}), "killed": (killed, left)}


def contents(folder, pattern):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.glob(pattern) if file.is_file()}


def read(version, folder, formats):
    """What a version makes of the runs in a folder: their figures and records, and the exported files."""
    commands = {run: ["status", run, "--json"] for run in [*EXPORTS, "made.jsonl.run"]}
    for (run, flags), kind in itertools.product(EXPORTS.items(), formats):
        has_gained_scores = (run, kind) == ("judged", "hf")
        if (kind != "preference" or run in ("critic", "judged")) and not has_gained_scores:
            commands[f"{run} {kind}"] = ["export", run, "--format", kind, "--out", f"out/{run}-{kind}", *flags.split()]
    commands |= {f"show {run}": ["show", run] for run in EXPORTS}
    results = succeed(version, commands, folder)
    statuses = {run: json.loads(results[run]["stdout"]) for run in [*EXPORTS, "made.jsonl.run"]}
    return [statuses, version.probe("records", list(EXPORTS), cwd=folder)], contents(folder, "out/**/[!.]*")


@pytest.mark.parametrize("state", ["finished", "killed"])
def test_runs_open_and_export_the_same_bytes(state, stored, release, verbs):
    formats = verbs["export"]["--format"]["choices"]

    then, exported_then = read(release, shutil.copytree(stored[state][0], Path("then")), formats)
    now, exported_now = read(TODAY, shutil.copytree(stored[state][0], Path("now")), formats)

    assert without_additions(now, then) == then
    assert "out/critic-preference/train.jsonl" in exported_then
    assert exported_now == exported_then


def outcomes(folder):
    """The transcripts, marks, projects and task file that the jobs left."""
    exports = {run: ["export", run, "--out", f"{run}.jsonl", *flags.split()] for run, flags in EXPORTS.items()}
    succeed(TODAY, exports, folder)
    return contents(folder, "*.jsonl") | contents(folder, "company/workspace/**/*")


def kept_draws(exported):
    """The critic's rows without the answers that were drawn after the kill, since a draw depends on the prompts."""
    said = [message for line in exported.splitlines() for message in json.loads(line)["messages"]]
    answers = [message for message in said if message["role"] == "assistant"]
    for answer in answers[len(answers) // 2 :]:
        del answer["content"]
    return said


@pytest.fixture(scope="module")
def uninterrupted(stored, tmp_path_factory):
    return outcomes(shutil.copytree(stored["finished"][0], tmp_path_factory.mktemp("uninterrupted") / "runs"))


@pytest.mark.parametrize("state", ["finished", "killed"])
def test_runs_resume_with_nothing_bought_again(state, stored, uninterrupted):
    original, left = stored[state]
    folder = shutil.copytree(original, Path("now"))

    if state == "killed":
        # The one conversation that had not begun gets a brief, which `natural` did not have.
        left = left | {"natural": left["natural"] + Counter(other=1)}

    assert run_jobs(TODAY, folder) == left
    now, then = outcomes(folder), dict(uninterrupted)
    if state == "killed":
        assert kept_draws(now.pop("critic.jsonl")) == kept_draws(then.pop("critic.jsonl"))
    assert now == then
