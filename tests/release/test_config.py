"""Every config key of a release is still accepted, with hyphens and with underscores."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.release.pages import role_keys
from tests.release.replies import reply
from tests.release.versions import RELEASES, TODAY
from tests.support.endpoints import ROOT

pytestmark = pytest.mark.slow

NO_KEYS = {"--help", "--config", "--json", "stages"}
AGENTS = '[{ name = "one" }, { name = "two" }]'
SAMPLES = {
    '"lines.txt"': "assistant_roles user_roles languages domains topics personas decontaminate rubric documents",
    '["own:check"]': "guard guards tools",
    '"own:check"': "when keep_if",
    '"1h"': "batch_wait",
    '"answer"': "answer_column remember",
    '"calls"': "calls_column",
    '"tests"': "tests_column",
    json.dumps(shlex.join([sys.executable, str(ROOT / "tests/support/mcp_server.py")])): "mcp",
    '["flake"]': "no_guard guards_off",
    '["task=task"]': "column",
    '{ task = "task" }': "columns context extra_body",
    '"OWN_KEY"': "api_key_env",
    '"utf-8"': "encoding",
    '"env"': "wrapper",
    '"own-prompts"': "prompts",
    '"qa"': "flow approve",
    '"repetition"': "retry",
    '["passed"]': "tests",
    '"selector"': "pick",
    '["two"]': "handoffs",
    "{ messages = 2 }": "stop",
    "[1, 2]": "price",
    "true": "repeat_speaker",
    "0.6": "similarity top_p tool_errors unanswerable",
    "2": "max_tool_rounds tool_timeout messages tokens",
    "512": "test_memory",
    AGENTS: "agents",
}
"""TOML values for the keys that their flag's type does not settle."""
NEEDS = {
    "generate": [
        "",
        'critic = "model"',
        'flow = "company"',
        'flow = "company"\nexecute = true',
        f"agents = {AGENTS}",
        "price = [1, 2]",
        "ray = true",
        "batch = true",
        "target = 2",
        "run_code = true",
        "judge = true",
        "judge = true\nmin_score = 2",
        'documents = "lines.txt"',
        'tools = "tools.json"',
    ],
    "tasks": [
        "",
        'flow = "code"',
        'flow = "qa"',
        'flow = "natural"',
        "batch = true",
        'documents = "lines.txt"',
        'flow = "natural"\ndocuments = "lines.txt"',
    ],
    "curate": [
        "",
        "judge = true",
        "compare = true",
        "judge = true\nprice = [1, 2]",
        "judge = true\nbatch = true",
        "judge = true\nrun_code = true",
        "judge = true\nmin_score = 2",
    ],
}
"""Lines that some keys need before them. The release picks the first that it accepts."""


def keys_of(release, verbs, names):
    """Each as its verb, its table, the lines that may stand before it, and its name."""
    for verb, needs in NEEDS.items():
        for flag, described in verbs[verb].items():
            if flag.startswith("--") and flag not in NO_KEYS:
                yield from ((verb, "", needs, key) for key in (flag[2:].replace("-", "_"), described["keyword"]))
    fields = [key for flow in ("RolePlay", "GroupChat", "Company") for key in names[flow]["keywords"]]
    for key in sorted({*fields, *role_keys(release.docs)} - NO_KEYS):
        yield "generate", "", NEEDS["generate"], key
    for key in role_keys(release.docs):
        yield "generate", "roles", ["[roles.user]"], key
    for key in sorted(set(names["Agent"]["keywords"]) - {"name", "guards"}):
        yield "generate", "agents", ['[[agents]]\nname = "two"\n[[agents]]\nname = "one"'], key
    for key in (name.removeprefix("stop.") for name in names if name.startswith("stop.")):
        yield "generate", "stop", [f"agents = {AGENTS}\n[stop]"], key


def sample(key, flags, url):
    known = {name: value for value, keys in SAMPLES.items() for name in keys.split()} | {"base_url": json.dumps(url)}
    flag = flags.get(f"--{key.replace('_', '-')}") or next((f for f in flags.values() if f["keyword"] == key), {})
    if key in known:
        return known[key]
    if flag.get("choices"):
        return json.dumps(flag["choices"][0])
    return {"boolean": "true", "integer": "2", "float": "2"}.get(flag.get("type"), '"user"')


def test_every_config_key_is_still_accepted(release, verbs, names, scripted, batches, monkeypatch):
    endpoint = batches(scripted(reply))
    monkeypatch.setenv("OWN_KEY", "none")
    Path("own-prompts").mkdir()
    Path("own-prompts/continue.txt").write_text("Go on.")
    Path("lines.txt").write_text("Plan a soup of leeks and potatoes\n")
    Path("tools.json").write_text('{"name": "wave"}')
    row = {"task": "Plan a soup of leeks", "answer": "2", "calls": [], "tests": "assert True"}
    Path("tasks.jsonl").write_text(json.dumps(row))
    Path("own.py").write_text("def check(turn: str):\n    return None\n")
    release.probe("commands", {"run": ["generate", "tasks.jsonl", "--out", "run", *endpoint.flags]})
    commands = {
        "generate": ["generate", "tasks.jsonl", "--dry-run", "--model", "other", "--base-url", endpoint.url],
        "tasks": ["tasks", "--count", 2, "--dry-run", "--model", "other", "--base-url", endpoint.url],
        "curate": ["curate", "run", "--model", "judge", "--base-url", endpoint.url],
    }
    keys = list(keys_of(release, verbs, names))
    if release.commit != RELEASES[-1]:
        # Those that are still on offer are tried with the newest release, which has them too.
        on_offer = list(keys_of(TODAY, TODAY.probe("flags"), TODAY.probe("names")))
        keys = [key for key in keys if key not in on_offer]
    trials = {}
    for verb, table, needs, key in keys:
        value = sample(key, verbs[verb], endpoint.url)
        command = [commands[verb][0], "run", *commands[verb][2:]] if key == "extend" else commands[verb]
        trials[f"{verb} {table}.{key}"] = command, [f"{lines}\n{key} = {value}" for lines in needs]

    then = release.probe("configs", trials)
    # Curate's --stop-reason is `stop_reasons` in a file, so a release may refuse the flag's own name.
    refused = {name: result for name, result in then.items() if "refusal" in result}
    unexpected = {name: result for name, result in refused.items() if not name.endswith(".stop_reason")}
    assert not unexpected, f"the release needs other SAMPLES or NEEDS: {unexpected}"

    accepted = {}
    for name in (name for name in then if name not in refused):
        key, (needs, _, line) = name.partition(".")[2], then[name]["text"].rpartition("\n")
        for spelling in (key, key.replace("_", "-")):
            accepted[f"{name} as {spelling}"] = trials[name][0], [f"{needs}\n{line.replace(key, spelling, 1)}"]
    now = TODAY.probe("configs", accepted)
    assert {name: result for name, result in now.items() if "refusal" in result} == {}
