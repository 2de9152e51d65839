import json

import pytest

from camel_rp.cli import verbs
from tests.support.dialogue import by_position, lines_of, script, write

EVERY_FLAG = """
out = "run"
json = true
dry-run = false
flow = "code"
model = "other"
user-model = "user"
assistant-model = "assistant"
base-url = "URL"
api-key-env = "MY_KEY"
assistant = "Cook"
user = "Student"
max-turns = 1
max-tokens = 50
temperature = 0.5
seed = 1
timeout = 30
no-specify = true
no-plan = true
language = "German"
window = 4
structured = true
final-answer = true
critic = "model"
candidates = 2
critic-for = "both"
guard = "operator:not_"
no-guard = ["flake"]
prompts = "mine"
cache = "cache"
budget = 100
price = "1,2"
rpm = 100000
tpm = 100000000
patience = 5
limit = 1
samples = 2
concurrency = 1
column = ["task=question"]
encoding = "utf-8"
"""


@pytest.mark.parametrize(("verb", "source", "count"), [("run", "Plan meals", 1), ("generate", "tasks.csv", 2)])
def test_one_file_sets_every_flag_for_either_verb(scripted, cli, monkeypatch, verb, source, count):
    def name(flag):
        return flag.lstrip("-").removeprefix("no-")

    offered = {name(flag) for each in ("run", "generate") for p in verbs.commands[each].params for flag in p.opts}
    lines = [line for line in EVERY_FLAG.splitlines() if name(line.partition(" ")[0]) in offered]
    endpoint = scripted(by_position)
    monkeypatch.setenv("MY_KEY", "key")
    write("tasks.csv", "question,level\nPlan meals,1\nPlan trips,2\n")
    write("mine/kickoff.txt", "Begin.")
    write("job.toml", "\ufeff" + "\r\n".join(lines).replace("URL", endpoint.url))
    result = cli(verb, source, "--config", "job.toml")
    assert result.exit_code == 0, result.stderr
    records = lines_of("run/conversations.jsonl")
    seen = [(r["flow"], r["task"], r["assistant_role"], r["stop_reason"], r["specified_task"]) for r in records]
    assert seen == [("code", "Plan meals", "Cook", "max_turns", "")] * count
    assert {(request["temperature"], request["max_tokens"]) for request in endpoint.requests} == {(0.5, 50)}


def test_roles_have_their_own_endpoint_and_sampling_and_flags_outrank_the_file(scripted, cli):
    near, far = scripted(script()), scripted(script())
    write(
        "job.toml",
        f"""
        model = "other"
        base_url = "{near.url}"
        temperature = 0.9
        max_turns = 5
        [roles.user]
        model = "user"
        [roles.assistant]
        model = "assistant"
        base-url = "{far.url}"
        temperature = 0
        max-tokens = 99
        timeout = 20
        extra-body = {{ top-k = 4, no_repeat = true }}
        """,
    )
    result = cli("run", "Plan meals", "--config", "job.toml", "--temperature", 0.3, "--max-turns", 1, "--json")
    assert json.loads(result.stdout)["stop_reason"] == "max_turns"
    assert [(request["model"], request["temperature"]) for request in near.requests] == [
        ("other", 0.3),
        ("user", 0.3),
        ("user", 0.3),
    ]
    [request] = far.requests
    del request["messages"]
    assert request == {"model": "assistant", "temperature": 0, "max_tokens": 99, "top-k": 4, "no_repeat": True}


@pytest.mark.parametrize(
    ("text", "part"),
    [
        ("model = big", "not valid TOML"),
        ("max_turn = 3", "Did you mean max_turns?"),
        ('api_key = "sk-secret"', "api_key_env"),
        ('[roles.user]\napi_key = "sk-secret"', "api_key_env"),
        ('[roles.asistant]\nmodel = "m"', "Its roles are"),
        ('[assistant]\nmodel = "m"', "[roles.assistant]"),
        ('[critic]\nmodel = "m"', "[roles.critic]"),
        ('[roles.user]\ntemperature = "hot"', "roles.user.temperature"),
        ("roles = 3", "roles"),
        ("out = 3", "as text"),
        ("guard = 3", "guards"),
        ('column = "task"', "columns"),
    ],
)
def test_a_faulty_file_is_refused_without_showing_a_key(scripted, cli, text, part):
    result = cli("run", "Plan meals", "--config", write("job.toml", text), *scripted(script()).flags)
    assert result.exit_code == 2
    assert part in result.stderr
    assert "sk-secret" not in result.stderr
