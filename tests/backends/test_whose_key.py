"""A key belongs to one address."""

import pytest

import camel_rp as rp
from camel_rp.backends.address import Address
from tests.support.dialogue import write
from tests.support.runs import dialogue, failure, generate, task_file, tasks
from tests.support.spoilt import spoiling

GENERAL = ("general-key", "general-header", "general-org", "general-body")
IN_THE_BODY = {"extra_body": {"api_key": "general-body", "top_k": 3}}


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "general-key")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: general-header")
    monkeypatch.setenv("OPENAI_ORG_ID", "general-org")
    monkeypatch.setenv("OWN_KEY", "own-key")


def secrets_at(endpoint):
    assert endpoint.requests
    sent = str([endpoint.requests, [headers.items() for headers in endpoint.headers]])
    return {secret for secret in (*GENERAL, "own-key") if secret in sent}


def any_call(request):
    if "input" in request:
        return {"body": {"data": [{"index": i, "embedding": [1.0, 0.0]} for i, _ in enumerate(request["input"])]}}
    return spoiling(1, 0)(request)


@pytest.mark.parametrize("own", [{}, {"api_key_env": "OWN_KEY"}])
@pytest.mark.parametrize("role", ["user", "assistant", "judge", "embedder"])
def test_a_role_at_its_own_address_gets_no_general_secret(scripted, role, own):
    general, other = scripted(any_call), scripted(any_call)
    options = {"judge_model": "judge", "embedding_model": "embed", "documents": write("a.txt", "Build tools well.")}
    generate(general, tasks(1), roles={role: {"base_url": other.url} | own}, **options, **IN_THE_BODY)
    assert secrets_at(general) == set(GENERAL)
    assert secrets_at(other) == ({"own-key"} if own else set())
    assert role == "embedder" or other.requests[0]["top_k"] == 3


@pytest.mark.parametrize("headers", ["X-Gateway: general-header", "authorization: Bearer general-header"])
def test_nor_when_it_streams(scripted, cli, monkeypatch, headers):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", headers)
    general, other = scripted(dialogue(1)), scripted(dialogue(1))
    config = write("job.toml", f'[roles.assistant]\nbase-url = "{other.url}"\napi-key-env = "OWN_KEY"')
    assert cli("run", "Write", "--config", config, *general.flags).exit_code == 0
    assert (other.requests[0]["stream"], secrets_at(other)) == (True, {"own-key"})


def test_nor_a_named_general_key_nor_in_a_fork(scripted):
    general, other = scripted(dialogue(1)), scripted(dialogue(1))
    parent = rp.run(rp.RolePlay(), "Write", out="run", specify=False, **general.options)
    roles = {"assistant": {"base_url": other.url}}
    rp.Run("run").fork(parent.id, at=1, base_url=general.url, api_key_env="OWN_KEY", roles=roles)
    assert ("own-key" in secrets_at(general), secrets_at(other)) == (True, set())


def test_nor_in_batches(scripted, batches):
    general, other = scripted(dialogue(1)), scripted(dialogue(1))
    services = batches(general), batches(other)
    generate(services[0], tasks(1), batch=True, roles={"assistant": {"base_url": services[1].url}}, **IN_THE_BODY)
    assert [service.stats()["Bearer general-key"] > 0 for service in services] == [True, False]
    assert secrets_at(other) == set()


def test_replicas_share_the_key_only_if_all_are_general(scripted):
    first, second, other = (scripted(dialogue(1)) for _ in range(3))
    roles = {"user": {"base_url": f"{second.url}/chat/completions"}, "assistant": {"base_url": [first.url, other.url]}}
    generate(first, tasks(4), base_url=[first.url, second.url], roles=roles)
    assert ("general-key" in secrets_at(second), secrets_at(other)) == (True, set())


def test_a_role_can_name_the_general_key(scripted):
    general, other = scripted(dialogue(1)), scripted(dialogue(1))
    generate(general, tasks(1), roles={"assistant": {"base_url": other.url, "api_key_env": "OPENAI_API_KEY"}})
    assert secrets_at(other) == {"general-key", "general-header", "general-org"}


def test_a_role_that_needs_a_key_is_told_how_to_name_it(scripted):
    with pytest.raises(rp.UsageError, match="api-key-env"):
        generate(scripted(dialogue()), tasks(1), roles={"user": {"base_url": scripted(lambda _: failure(401)).url}})


def test_a_files_key_does_not_follow_a_flag(scripted, cli):
    named, other = scripted(dialogue(1)), scripted(dialogue(1))
    config = write("job.toml", f'base-url = "{named.url}"\napi-key-env = "OWN_KEY"')
    for endpoint, out in ((named, "a"), (other, "b")):
        assert cli("generate", task_file(1), "--out", out, "--config", config, *endpoint.flags).exit_code == 0
    assert ["own-key" in secrets_at(endpoint) for endpoint in (named, other)] == [True, False]


@pytest.mark.parametrize("in_the_body", [True, False])
def test_no_secret_follows_a_redirect(scripted, monkeypatch, in_the_body):
    monkeypatch.delenv("OPENAI_API_KEY")
    if in_the_body:
        monkeypatch.delenv("OPENAI_CUSTOM_HEADERS")
    other = scripted(dialogue())
    moved = scripted(lambda _: failure(307, {"location": f"{other.url}/chat/completions"}))
    with pytest.raises(rp.UsageError, match="redirects"):
        generate(moved, tasks(1), **IN_THE_BODY if in_the_body else {})
    assert not other.requests


@pytest.mark.parametrize(("host", "is_proxied"), [("localhost", 0), ("127.0.0.1", 0), ("[::1]", 0), ("llm.invalid", 1)])
def test_this_machine_is_not_reached_through_a_proxy_elsewhere(monkeypatch, host, is_proxied):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", "http://proxy.invalid:3128")
    assert bool(Address(f"http://{host}:8000/v1", "").proxy) == is_proxied
