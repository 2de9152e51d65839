"""Every case runs on both routes, streamed and not, against a scripted server on loopback."""

import asyncio
import gzip
import json
import os
import socket
import ssl
import threading
import time
from contextlib import suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme

from camel_rp.backends.endpoint import Endpoint
from camel_rp.backends.failures import Transient
from camel_rp.core.agent import Model
from camel_rp.core.backend import CONTEXT_LIMIT, Reply, Request
from camel_rp.core.errors import CallFailed, Paused, UsageError

KEY = "sk-very-secret"
MESSAGES = [{"role": "user", "content": "Say hello"}]
USAGE = {"prompt_tokens": 9, "completion_tokens": 2}
AUTHORITY = trustme.CA()


def answer(body, status=200, headers=None):
    def respond(handler):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        handler.send_response(status)
        for name, value in {"Content-Length": len(data), **(headers or {})}.items():
            handler.send_header(name, value)
        handler.end_headers()
        handler.wfile.write(data)

    return respond


def raw(data):
    return lambda handler: handler.wfile.write(data)


def completion(content="Hello", finish="stop", usage=USAGE, **message):
    return {
        "choices": [{"message": {"content": content, **message}, "finish_reason": finish}],
        "usage": usage,
    }


def error(status, message, headers=None, **fields):
    return answer({"error": {"message": message, **fields}}, status, headers)


def events(*chunks):
    lines = (f"data: {chunk if isinstance(chunk, str) else json.dumps(chunk)}\n\n" for chunk in chunks)
    return answer(f": ping\n\n{''.join(lines)}".encode(), headers={"Content-Type": "text/event-stream"})


def delta(content=None, finish=None, **fields):
    return {"choices": [{"delta": {"content": content, **fields}, "finish_reason": finish}]}


HELLO = answer(completion())


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(self)
        script = self.server.script
        with suppress(ConnectionError):
            (script.pop(0) if len(script) > 1 else script[0])(self)

    def do_GET(self):
        self.server.listing(self)

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.seen = [HELLO], []
        self.listing = answer({"data": [{"id": "small"}, {"id": "large"}]})
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def use_tls(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
        self.get_request = lambda: (context.wrap_socket(self.socket.accept()[0], server_side=True), ("", 0))
        self.url = self.url.replace("http:", "https:")

    def stop(self):
        self.shutdown()
        self.server_close()


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.startswith("OPENAI_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("OPENAI_API_KEY", f" {KEY}\n")
    # The system's many certificates are slow to load.
    trustme.CA().cert_pem.write_to_path(tmp_path / "other.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "other.pem"))


@pytest.fixture
def server():
    server = Server()
    yield server
    server.stop()


@pytest.fixture
def closed_url():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}/v1"


@pytest.fixture(params=["plain", "streamed"])
def listener(request):
    return [].append if request.param == "streamed" else None


def using(url, action, on_limits=print):
    async def main():
        endpoint = Endpoint(url, "", on_limits)
        try:
            return await action(endpoint)
        finally:
            await endpoint.close()

    return asyncio.run(main())


def ask(url, listener=None, *, times=1, schema=None, seed=None, messages=MESSAGES, **settings):
    request = Request(Model(model="m", **settings), messages, schema=schema, seed=seed)

    async def action(endpoint):
        return [await endpoint.complete(request, listener) for _ in range(times)][-1]

    return using(url, action)


def test_sends_only_what_is_set(server):
    assert ask(server.url) == Reply("Hello", prompt_tokens=9, completion_tokens=2)
    assert server.seen[0].body == {"model": "m", "messages": MESSAGES}


BODY = json.dumps(completion()).encode()


@pytest.mark.parametrize(
    "response",
    [
        raw(b"HTTP/1.0 200 OK\r\n\r\n" + BODY),
        raw(b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nConnection: close\r\n\r\n" + BODY),
        raw(
            b"HTTP/1.1 200 OK\r\nConnection: close\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n"
            % (len(BODY), BODY)
        ),
        answer(gzip.compress(BODY), headers={"Content-Encoding": "gzip"}),
        answer(BODY + b" " * 3_000_000, headers={"X-Long": "x" * 20_000}),
    ],
    ids=["until closed", "after hints", "chunked", "compressed", "large"],
)
def test_every_framing_of_an_answer_is_read(server, listener, response):
    server.script = [response]
    assert ask(server.url, listener, times=2).text == "Hello"


def test_a_connection_is_used_again_unless_its_call_was_given_up(server, monkeypatch):
    monkeypatch.setattr(Handler, "protocol_version", "HTTP/1.1")
    ports = []

    def reply(text, seconds=0):
        def respond(handler):
            ports.append(handler.client_address[1])
            time.sleep(seconds)
            answer(completion(text))(handler)

        return respond

    async def action(endpoint):
        patient, hasty = (Request(Model(model="m", timeout=seconds), MESSAGES) for seconds in (30, 0.3))
        first = await endpoint.complete(patient)
        with pytest.raises(Transient):
            await endpoint.complete(hasty)
        return first.text, (await endpoint.complete(patient)).text

    server.script = [reply("first"), reply("late", 1), reply("third")]
    assert using(server.url, action) == ("first", "third")
    assert ports[0] == ports[1] != ports[2]


def test_both_routes_send_the_same_request(server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    heard = []
    for listener in (None, heard.append):
        ask(
            f"{server.url}/?v=1",
            listener,
            temperature=0,
            top_p=0.5,
            max_tokens=7,
            seed=0,
            extra_body={"k": 3},
        )
    plain, streamed = server.seen
    settings = {"temperature": 0, "top_p": 0.5, "max_tokens": 7, "seed": 0, "k": 3}
    assert plain.body == {"model": "m", "messages": MESSAGES, **settings}
    assert streamed.body == plain.body | {"stream": True, "stream_options": {"include_usage": True}}
    assert heard == ["Hello"]
    for seen in server.seen:
        assert seen.path == "/v1/chat/completions?v=1"
        assert seen.headers.get_all("Authorization") == [f"Bearer {KEY}"]
        assert seen.headers["OpenAI-Organization"] == "org"
        assert seen.headers["Content-Type"] == "application/json"


def test_own_server_needs_no_key(server, listener, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert ask("", listener).text == "Hello"
    assert "Authorization" not in server.seen[0].headers


def test_login_in_the_url_is_sent_but_not_shown(server, listener):
    url = server.url.replace("//", "//me:p%40ss@") + "?key=1"
    ask(url, listener)
    assert server.seen[0].headers["Authorization"] == "Basic bWU6cEBzcw=="
    assert Endpoint(url, "", print).address == server.url


@pytest.mark.parametrize(
    "url",
    ["localhost:8000", "ftp://h/v1", "http://", "http://h:port", "http://h:99999", "http://[", "http://a b"],
)
def test_bad_url(url):
    with pytest.raises(UsageError, match="base URL"):
        Endpoint(url, "", print)


@pytest.mark.parametrize(
    ("url", "variable", "key"),
    [("", "", " "), ("http://h", "UNSET_KEY", KEY), ("http://h", KEY, ""), ("", "", "a\nb"), ("", "", "clé")],
)
def test_bad_key(url, variable, key, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(UsageError, match=r"(?i)key") as caught:
        Endpoint(url, variable, print)
    assert KEY not in str(caught.value)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (completion(None, "length"), {"text": "", "finish": "length"}),
        (completion(None, refusal="No"), {"refusal": "No"}),
        (completion("a\ud83d b", finish=None), {"text": "a\ufffd b", "finish": "stop"}),
        (completion([{"type": "text", "text": "a"}, {"type": "image"}, {"text": "b"}]), {"text": "ab"}),
        (completion([{"type": "thinking", "thinking": [{"text": "hm"}]}]), {"text": "", "reasoning": "hm"}),
        (completion(reasoning="hm"), {"reasoning": "hm"}),
        (completion(reasoning_content="hm"), {"reasoning": "hm"}),
        (completion(usage=USAGE | {"prompt_tokens_details": {"cached_tokens": 4}}), {"cached_tokens": 4}),
        (completion(usage=USAGE | {"prompt_cache_hit_tokens": 5}), {"cached_tokens": 5, "estimated": False}),
        (completion(usage=None), {"prompt_tokens": 3, "completion_tokens": 2, "estimated": True}),
        (completion(usage={"prompt_tokens": "x", "completion_tokens": -1}), {"estimated": True}),
    ],
)
def test_reply_shapes(server, listener, body, expected):
    server.script = [answer(body)]
    reply = ask(server.url, listener)
    assert {name: getattr(reply, name) for name in expected} == expected


def test_lone_surrogate_in_a_prompt(server, listener):
    ask(server.url, listener, messages=[{"role": "user", "content": "a\udc80"}])
    assert server.seen[0].body["messages"][0]["content"] == "a\ufffd"


@pytest.mark.parametrize(
    ("response", "finish"),
    [
        (error(400, "Too much", code="context_length_exceeded"), CONTEXT_LIMIT),
        (error(400, "This model's maximum context length is 8. Lower max_tokens", code=400), CONTEXT_LIMIT),
        (
            answer({"object": "error", "message": "is longer than the model's context length"}, 400),
            CONTEXT_LIMIT,
        ),
        (error(500, "the request exceeds the available context size"), CONTEXT_LIMIT),
        (error(413, "prompt is too long: 9 tokens > 8 maximum"), CONTEXT_LIMIT),
        (error(200, "Provider error", metadata={"error_type": "context_length_exceeded"}), CONTEXT_LIMIT),
        (
            answer([{"error": {"message": "exceeds the maximum number of tokens allowed"}}], 400),
            CONTEXT_LIMIT,
        ),
        (error(400, "Filtered", code="content_filter"), "content_filter"),
        (error(403, "m requires moderation. Your input was flagged"), "content_filter"),
    ],
)
def test_refused_prompt_is_a_result(server, listener, response, finish):
    server.script = [response]
    assert ask(server.url, listener, max_tokens=5) == Reply(finish=finish)


@pytest.mark.parametrize(
    ("response", "kind", "words"),
    [
        (error(401, f"Incorrect API key: {KEY}"), UsageError, "OPENAI_API_KEY"),
        (answer(b"", 403), UsageError, "OPENAI_API_KEY"),
        (error(400, "API key not valid"), UsageError, "OPENAI_API_KEY"),
        (error(404, "No", code="model_not_found"), UsageError, "large, small"),
        (error(400, "The model `m` does not exist"), UsageError, "large, small"),
        (error(400, "Unsupported value", param="temperature"), UsageError, "accept temperature"),
        (error(400, "max_tokens is too large"), UsageError, "accept max_tokens"),
        (
            answer({"detail": [{"loc": ["body", "temperature"], "msg": "Bad"}]}, 422),
            UsageError,
            "temperature",
        ),
        (answer({"detail": [{"msg": "Bad", "input": "temperature"}]}, 422), CallFailed, "Bad"),
        (error(429, "Pay", type="insufficient_quota"), Paused, "quota"),
        (error(402, "Pay"), Paused, "credit"),
        (error(429, "Request too large for m on tokens per min"), CallFailed, "rate limit"),
        (error(400, f"Roles must alternate \x1b[2J{KEY}" + "x" * 9000), CallFailed, "alternate"),
        (error(429, "Too many tokens, slow down"), Transient, "429"),
        (error(408, "Slow"), Transient, "408"),
        (error(409, "Busy"), Transient, "409"),
        (answer(b"<html>Bad gateway</html>", 502), Transient, "Bad gateway"),
        (error(200, "Overloaded"), Transient, "Overloaded"),
        (answer({"choices": []}), Transient, "no reply"),
        (answer({"choices": [{"message": None}]}), Transient, "no reply"),
        (answer(b"[" * 5000), Transient, "200"),
        (answer(completion(finish="abort")), Transient, "abort"),
    ],
)
def test_failures_take_one_attempt(server, listener, response, kind, words):
    server.script = [response]
    with pytest.raises(kind, match=words) as caught:
        ask(server.url, listener, temperature=1, max_tokens=5)
    message = str(caught.value)
    assert KEY not in message and len(message) < 600 and message.isprintable()
    assert len(server.seen) == 1


@pytest.mark.parametrize(
    "response",
    [
        lambda handler: None,
        lambda handler: time.sleep(1),
        answer(b'{"choices": [', headers={"Content-Length": 99}),
        answer(b'{"choices": ['),
        raw(b"SSH-2.0-OpenSSH\r\n\r\n"),
        raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n9\r\n{"),
        answer(b"not gzip", headers={"Content-Encoding": "gzip"}),
    ],
    ids=["dropped", "timed out", "cut", "cut with a matching length", "not HTTP", "cut in a chunk", "bad gzip"],
)
def test_lost_answer_may_be_billed(server, listener, response):
    server.script = [response]
    with pytest.raises(Transient) as caught:
        ask(server.url, listener, timeout=0.2)
    assert caught.value.maybe_billed


@pytest.mark.parametrize(
    ("headers", "wait"),
    [
        ({"retry-after-ms": "1500", "Retry-After": "9"}, 1.5),
        ({"Retry-After": "9"}, 9),
        ({"Retry-After": formatdate(time.time() + 10**6, usegmt=True)}, 10**6),
        ({"Retry-After": "nan"}, 0),
        ({"Retry-After": "soon"}, 0),
    ],
)
def test_hints_and_limits(server, listener, headers, wait):
    server.script = [error(429, "Slow down", headers | {"X-RateLimit-Limit-Requests": "60"})]
    limits, request = [], Request(Model(model="m"), MESSAGES)
    with pytest.raises(Transient) as caught:
        using(server.url, lambda endpoint: endpoint.complete(request, listener), lambda *new: limits.append(new))
    assert caught.value.wait == pytest.approx(wait, rel=0.01)
    assert (caught.value.status, caught.value.maybe_billed, limits) == (429, False, [("m", 60, None)])


def test_learns_the_name_of_the_cap(server, listener):
    server.script = [error(400, "Unsupported parameter: 'max_tokens'"), HELLO]
    ask(server.url, listener, times=2, max_tokens=5)
    assert [seen.body.get("max_completion_tokens") for seen in server.seen] == [None, 5, 5]


def test_gives_up_when_neither_cap_is_known(server):
    server.script = [error(400, "Unsupported: max_tokens, max_completion_tokens")]
    with pytest.raises(UsageError, match="max_completion_tokens"):
        ask(server.url, max_tokens=5)
    assert len(server.seen) == 2


def test_schema_is_strict_and_dropped_where_rejected(server, listener):
    server.script = [error(400, "This response_format type is unavailable"), HELLO]
    ask(server.url, listener, times=2, schema={"properties": {"default": {"type": "string", "default": ""}}})
    assert ["response_format" in seen.body for seen in server.seen] == [True, False, False]
    assert server.seen[0].body["response_format"]["json_schema"]["schema"] == {
        "properties": {"default": {"type": "string"}},
        "required": ["default"],
        "additionalProperties": False,
    }


def test_stream_options_are_dropped_where_rejected(server):
    server.script = [error(400, "Unrecognized argument: stream_options"), HELLO]
    ask(server.url, [].append, times=2)
    assert ["stream_options" in seen.body for seen in server.seen] == [True, False, False]


def test_stream(server):
    chunks = [{"choices": []}, delta(reasoning="hm"), delta("Hel"), delta("lo"), delta(finish="length")]
    server.script = [events(*chunks, {"choices": [], "usage": USAGE}, "[DONE]")]
    heard = []
    assert ask(server.url, heard.append) == Reply("Hello", "length", "hm", prompt_tokens=9, completion_tokens=2)
    assert heard == ["Hel", "lo"]


@pytest.mark.parametrize("end", ["[DONE]", delta(finish="stop")])
def test_stream_with_one_sign_of_its_end(server, end):
    server.script = [events(delta("\ud83d"), delta("\ude00"), end)]
    assert ask(server.url, [].append).text == "😀"


@pytest.mark.parametrize(
    "rest", [[], ['{"choi', "[DONE]"], [{"error": {"message": "Oops"}}, "[DONE]"], [delta(finish="error")]]
)
def test_broken_stream(server, rest):
    server.script = [events(delta("Hel"), *rest)]
    with pytest.raises(Transient) as caught:
        ask(server.url, [].append)
    assert caught.value.maybe_billed


def test_overflow_in_a_stream(server):
    server.script = [events({"error": {"message": "maximum context length is 8"}})]
    assert ask(server.url, [].append).finish == CONTEXT_LIMIT


def test_refused_first_connection(closed_url, listener):
    with pytest.raises(UsageError, match="server is running"):
        ask(closed_url, listener)


def test_server_that_goes_down_later(server, listener):
    async def action(endpoint):
        request = Request(Model(model="m"), MESSAGES)
        await endpoint.complete(request, listener)
        server.stop()
        await endpoint.complete(request, listener)

    with pytest.raises(Transient) as caught:
        using(server.url, action)
    assert not caught.value.maybe_billed


def test_server_that_goes_down_in_its_first_reply(server, listener):
    server.script = [answer(BODY[:20], headers={"Content-Length": len(BODY)})]

    async def action(endpoint):
        request = Request(Model(model="m"), MESSAGES)
        with pytest.raises(Transient, match="dropped"):
            await endpoint.complete(request, listener)
        server.stop()
        await endpoint.complete(request, listener)

    with pytest.raises(Transient, match="Cannot connect"):
        using(server.url, action)


def test_each_call_times_out_by_its_own_clock(server):
    server.script = [lambda handler: (time.sleep(1), HELLO(handler))]

    async def action(endpoint):
        calls = (endpoint.complete(Request(Model(model="m", timeout=each), MESSAGES)) for each in (30, 0.4, 0.2, 20))
        return await asyncio.gather(*calls, return_exceptions=True)

    assert [isinstance(each, Transient) for each in using(server.url, action)] == [False, True, True, False]


def test_no_connection_limit(server):
    together = threading.Barrier(120, timeout=20)
    server.script = [lambda handler: (together.wait(), HELLO(handler))]
    request = Request(Model(model="m"), MESSAGES)
    replies = using(server.url, lambda endpoint: asyncio.gather(*(endpoint.complete(request) for _ in range(120))))
    assert [reply.text for reply in replies] == ["Hello"] * 120


def test_proxy(server, closed_url, listener, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"me:pw@127.0.0.1:{server.server_port}")
    ask(closed_url, listener)
    assert server.seen[0].path == f"{closed_url}/chat/completions"
    assert server.seen[0].headers["Proxy-Authorization"] == "Basic bWU6cHc="


@pytest.mark.parametrize("no_proxy", ["127.0.0.1", "*", "localhost, 127.0.0.0/8"])
def test_no_proxy(server, closed_url, listener, monkeypatch, no_proxy):
    monkeypatch.setenv("ALL_PROXY", closed_url.removesuffix("/v1"))
    with pytest.raises(UsageError, match="NO_PROXY"):
        ask(server.url, listener)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert ask(server.url, listener).text == "Hello"


def test_certificates(server, listener, monkeypatch, tmp_path):
    server.use_tls()
    with pytest.raises(UsageError, match="not trusted"):
        ask(server.url, listener)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    with pytest.raises(UsageError, match="PEM"):
        ask(server.url, listener)
    AUTHORITY.cert_pem.write_to_path(tmp_path / "ca.pem")
    assert ask(server.url, listener).text == "Hello"


def test_model_names(server, closed_url):
    assert using(server.url, Endpoint.model_names) == ["large", "small"]
    for server.listing in (answer(b"No", 404), answer({"data": 3}), lambda handler: None):
        assert using(server.url, Endpoint.model_names) == []
    server.listing = error(401, "No")
    for url in (server.url, closed_url):
        with pytest.raises(UsageError):
            using(url, Endpoint.model_names)
