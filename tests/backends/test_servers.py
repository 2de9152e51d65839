"""What real servers do that scripted ones would not think of: small contexts, strict templates, redirects, echoes."""

import json
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.runs import dialogue, generate, lines, naming_the_task, task_file, tasks


def error(status, message, **fields):
    return {"status": status, "body": {"error": {"message": message, **fields}}}


def once(fault):
    """The assistant's first reply is the fault."""
    waiting = [fault]
    return lambda request: waiting.pop() if waiting and request["model"] == "assistant" else dialogue(1)(request)


@pytest.mark.parametrize(
    "fault",
    [
        error(500, "Context size has been exceeded.", type="server_error"),
        error(200, "Context size has been exceeded.", code=500),
        error(503, "Too many tokens, please wait before trying again."),
        error(400, "Too many tokens, please wait before trying again."),
        error(498, "Flex tier capacity exceeded", code="capacity_exceeded"),
    ],
)
def test_a_busy_server_is_a_passing_fault(scripted, fault):
    status = generate(scripted(once(fault)), tasks(1)).status()
    assert (status.stop_reasons, status.repairs, status.usage.calls) == ({"task_done": 1}, {}, 3)


@pytest.mark.parametrize(
    ("fault", "repair"),
    [
        (error(400, "Failed to call a function", code="tool_use_failed", failed_generation="<f"), "invalid_output"),
        (error(400, "Generated JSON does not match the schema", code="json_validate_failed"), "invalid_output"),
        *(
            ({"message": {"content": "Solution: It goes"}, "finish_reason": finish}, repair)
            for finish, repair in (("RECITATION", "truncated"), ("MAX_TOKENS", "truncated"), ("SAFETY", "refusal"))
        ),
    ],
)
def test_a_bad_sample_is_a_rejected_draft(scripted, fault, repair):
    status = generate(scripted(once(fault)), tasks(1)).status()
    assert (status.stop_reasons, status.repairs) == ({"task_done": 1}, {repair: 1})


@pytest.mark.parametrize("finish", ["STOP", "eos", "end_turn", "eos_token", "stop_sequence", "COMPLETE"])
def test_other_names_for_a_whole_reply(scripted, finish):
    endpoint = scripted(once({"message": {"content": "Solution: It goes there."}, "finish_reason": finish}))
    assert generate(endpoint, tasks(1)).status().repairs == {}


@pytest.mark.parametrize(
    "fault",
    [
        error(400, "You have reached your specified API usage limits. You will regain access on 2027-01-01."),
        error(400, "Budget has been exceeded! Current cost: 11, Max budget: 10"),
        error(403, "Key limit exceeded"),
    ],
)
def test_a_spend_limit_pauses_the_run(scripted, fault):
    with pytest.raises(rp.Paused, match="quota or credit"):
        generate(scripted(lambda _: fault), tasks(3))
    assert lines() == []


OVERFLOWS = [
    "This model's maximum context length is {context} tokens. However, you requested {total} tokens"
    " ({prompt} in the messages, {cap} in the completion).",
    "'max_tokens' is too large: {cap}. This model's maximum context length is {context} tokens"
    " and your request has {prompt} input tokens.",
    "This model's maximum context length is {context} tokens. However, you requested {cap} output tokens"
    " and your prompt contains at least {bound} input tokens.",
    "Requested token count exceeds the model's maximum context length of {context} tokens. You requested a total of"
    " {total} tokens: {prompt} tokens from the input messages and {cap} tokens for the completion.",
    "input length and `max_tokens` exceed context limit: {prompt} + {cap} > {context}",
    "`inputs` tokens + `max_new_tokens` must be <= {context}."
    " Given: {prompt} `inputs` tokens and {cap} `max_new_tokens`",
    "This model's maximum context length is {context} tokens.",
]


def small_server(wording, context=4096):
    def script(request):
        prompt, cap = len(json.dumps(request["messages"])) // 4, request.get("max_tokens", 0)
        if prompt + cap <= context:
            return naming_the_task()(request)
        numbers = {"context": context, "prompt": prompt, "cap": cap, "total": prompt + cap, "bound": context - cap + 1}
        return error(400, wording.format(**numbers))

    return script


@pytest.mark.parametrize("wording", OVERFLOWS)
def test_a_cap_that_does_not_fit_is_lowered(scripted, wording):
    endpoint = scripted(small_server(wording))
    rows = [*tasks(4), "Read this: " + "word " * 2200, "Read this: " + "word " * 4000]
    run = generate(endpoint, rows, budget=5, price="1,4", concurrency=1)
    assert [record.stop_reason for record in run.records()] == ["task_done"] * 5 + ["context_limit"]
    short = [request for request in endpoint.requests if "Build tool" in str(request)]
    assert len(short) == 4 * 5 + 2  # Each of the two models is refused once.
    assert min(request["max_tokens"] for request in short) > 3000


def test_a_cap_above_the_models_longest_reply_is_lowered(scripted):
    refusal = error(400, "max_tokens is too large: 4096. This model supports at most 2048 completion tokens.")
    endpoint = scripted(lambda request: refusal if request["max_tokens"] > 2048 else dialogue()(request))
    assert generate(endpoint, tasks(2), budget=5, price="1,4").status().stop_reasons == {"task_done": 2}


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "System role not supported"),
        error(500, "Conversation roles must alternate user/assistant/user/assistant/..."),
        error(400, "Developer instruction is not enabled for models/gemma-3-27b-it"),
        error(400, "Unsupported value: 'messages[0].role' does not support 'system' with this model."),
    ],
)
def test_a_refused_system_role_is_folded_into_the_first_message(scripted, refusal):
    def script(request):
        is_refused = request["model"] == "assistant" and request["messages"][0]["role"] == "system"
        return refusal if is_refused else dialogue()(request)

    endpoint = scripted(script)
    assert generate(endpoint, tasks(3), concurrency=1).status().stop_reasons == {"task_done": 3}
    refused, folded, *later = (request["messages"] for request in endpoint.sent_to("assistant"))
    assert folded == [{"role": "user", "content": f"{refused[0]['content']}\n\n{refused[1]['content']}"}]
    assert [messages[0]["role"] for messages in later] == ["user"] * 5
    assert {request["messages"][0]["role"] for request in endpoint.sent_to("user")} == {"system"}


@pytest.mark.parametrize("status", [301, 302, 307, 308])
@pytest.mark.parametrize("verb", ["run", "generate"])
def test_a_redirect_names_the_url_to_use_and_the_key_stays_home(scripted, cli, monkeypatch, status, verb):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    target = scripted(dialogue())
    moved = scripted(lambda _: {"status": status, "headers": {"location": f"{target.url}/chat/completions?key=1"}})
    result = cli(verb, "Build" if verb == "run" else task_file(2), "--out", "run", *moved.flags)
    assert result.exit_code == 2
    assert result.stderr.rstrip().endswith(f"Use --base-url {target.url}")
    assert not target.requests


def test_a_redirect_that_keeps_the_request_is_followed_where_no_key_is_sent(scripted, cli):
    target = scripted(dialogue())
    moved = scripted(lambda _: {"status": 308, "headers": {"location": f"{target.url}/chat/completions"}})
    result = cli("generate", task_file(1), "--out", "run", *moved.flags)
    assert (result.exit_code, result.stderr.count(f"Use --base-url {target.url}"), len(moved.requests)) == (0, 1, 1)


def long_dialogue(count_tokens):
    def script(request):
        text = dialogue(6)(request)
        if request["model"] == "assistant":
            words = " ".join(f"word{len(request['messages'])}x{number}" for number in range(90))
            text = text.replace("\nNext", f" {words}.\nNext")
        sizes = [len(message["content"]) // 4 for message in request["messages"]]
        return {"message": {"content": text}, "usage": {"prompt_tokens": count_tokens(sizes), "completion_tokens": 9}}

    return script


def dropping_oldest(sizes, context=1024):
    while sum(sizes) > context:
        del sizes[1]
    return sum(sizes)


@pytest.mark.parametrize("count", [dropping_oldest, lambda sizes: min(sum(sizes), 900)])
def test_silently_dropped_messages_end_the_conversation_with_one_warning(scripted, cli, count):
    endpoint = scripted(long_dialogue(count))
    command = ["generate", task_file(3), "--out", "run", "--no-specify", "--cache", "cache", *endpoint.flags]
    said = cli(*command).stderr
    assert said.count("silently dropping") == 1
    assert "OLLAMA_CONTEXT_LENGTH" in said
    assert {(line["stop_reason"], 4 <= len(line["messages"]) <= 8) for line in lines()} == {("context_limit", True)}
    endpoint.script = long_dialogue(sum)
    assert cli(*command, "--retry", "context_limit").exit_code == 0
    assert rp.Run("run").status().stop_reasons == {"task_done": 3}


@pytest.mark.parametrize(
    ("count", "options"),
    [
        (lambda sizes: 700, {}),
        (lambda sizes: sum(sizes[-2:]), {}),
        (lambda sizes: sum(sizes) // 2, {}),
        (sum, {"window": 1}),
        (sum, {"critic": "model", "critic_for": "both"}),
    ],
    ids=["constant", "without the cached", "dense", "window", "critic"],
)
def test_odd_counts_are_not_taken_for_dropping(scripted, count, options):
    run = generate(scripted(long_dialogue(count)), tasks(1), max_turns=5, **options)
    assert "context_limit" not in run.status().stop_reasons


def everything_written():
    return b"".join(path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.suffix != ".toml")


def test_secrets_in_extra_body_are_sent_never_stored_and_may_be_rotated(scripted, cli):
    endpoint = scripted(dialogue())
    command = ["generate", task_file(1), "--out", "run", "--config", "c.toml", *endpoint.flags]
    for secret, turns in (("first-hunter2", 1), ("second-hunter2", 5)):
        Path("c.toml").write_text(
            f'[extra_body]\napi_key = "{secret}"\ntop_k = 5\nupstream = {{ headers = {{ X-Team = "a-{secret}" }} }}\n'
            f'[roles.user]\nextra_body = {{ route = "sk-{secret}" }}'
        )
        assert cli(*command, "--max-turns", turns).exit_code == 0
        assert endpoint.sent_to("assistant")[-1]["api_key"] == secret
    assert len(endpoint.requests) == 6
    assert cli("view", "run", "--html", "page.html").exit_code == 0
    assert b"hunter2" not in everything_written()
    Path("c.toml").write_text("[extra_body]\ntop_k = 6")
    assert "extra_body differs" in cli(*command, "--max-turns", 5).stderr


def test_secrets_that_a_server_echoes_are_hidden(scripted, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: Bearer header-hunter2\nX-Other: other-hunter2")
    Path("c.toml").write_text('[extra_body]\nvendor = { accessToken = "body-hunter2" }')
    endpoint = scripted(lambda request: error(400, f"Bad: header-hunter2, other-hunter2, {request['vendor']}"))
    result = cli("generate", task_file(1), "--out", "run", "--config", "c.toml", *endpoint.flags)
    assert result.stderr.count("[hidden]") == 3
    assert b"hunter2" not in everything_written() + result.stderr.encode()


@pytest.mark.parametrize("key", ["gsk_abc123XYZ", "9F2A61C04B7D48E1A3", "AKIAIOSFODNN7EXAMPLE", "hunter2", "a.b-c"])
def test_a_key_typed_as_its_variables_name_is_not_printed(scripted, cli, key):
    result = cli("generate", task_file(1), "--out", "run", "--api-key-env", key, *scripted(dialogue()).flags)
    assert (result.exit_code, key in result.stderr, "not the key itself" in result.stderr) == (2, False, True)
