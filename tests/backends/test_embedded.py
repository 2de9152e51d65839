import asyncio
import json
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from camel_rp.backends.embedded import Embedded
from camel_rp.core.agent import Model
from camel_rp.core.backend import CONTEXT_LIMIT, Request
from camel_rp.core.errors import CallFailed, UsageError

pytest.importorskip("mistralrs")

SMALLEST = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def request(text="Name a colour.", *, model=SMALLEST, pattern="", schema=None, max_tokens=20, **settings):
    model = Model(model=model, max_tokens=max_tokens, **settings)
    return Request(model, [{"role": "user", "content": text}], pattern=pattern, schema=schema)


@pytest.fixture(scope="module")
def run():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(scope="module")
def embedded(run):
    embedded = Embedded(print)
    yield embedded
    run(embedded.close())


@pytest.fixture
def hub_at(monkeypatch, tmp_path):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    return lambda port: monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{port}")


def test_missing_or_empty_folder(run, embedded, tmp_path):
    for folder in (tmp_path, tmp_path / "absent"):
        with pytest.raises(UsageError, match="safetensors"):
            run(embedded.complete(request(model=f"local:{folder}")))


def test_damaged_model(run, embedded, tmp_path, capfd):
    (tmp_path / "config.json").write_text("{")
    (tmp_path / "model.safetensors").write_text("no")
    with pytest.raises(UsageError, match="Cannot load"):
        run(embedded.complete(request(model=f"local:{tmp_path}")))
    assert capfd.readouterr() == ("", "")


def test_unknown_model(run, embedded, hub_at):
    class Hub(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(404)
            self.send_header("X-Error-Code", "RepoNotFound")
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        hub_at(hub.server_port)
        with pytest.raises(UsageError, match="no model or folder 'no/such'"):
            run(embedded.complete(request(model="local:no/such")))
        hub.shutdown()


def test_offline_without_the_model(run, embedded, hub_at, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(UsageError, match="network"):
        run(embedded.complete(request()))


def test_cancelling_ends_a_download(run, embedded, hub_at):
    async def cancel_once_connected(hub):
        call = asyncio.create_task(embedded.complete(request()))
        connection, _ = await asyncio.to_thread(hub.accept)
        call.cancel()
        await asyncio.wait([call])
        return call, connection

    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.settimeout(30)
        hub_at(hub.getsockname()[1])
        call, connection = run(cancel_once_connected(hub))
    with connection:
        connection.settimeout(5)
        connection.makefile("rb").read()  # Times out unless the downloader is gone.
    assert call.cancelled()


@pytest.mark.slow
def test_streams_and_obeys_grammars(run, embedded):
    heard = []
    reply = run(embedded.complete(request(pattern=r"Colour: [a-z]{3,8}\."), heard.append))
    assert re.fullmatch(r"Colour: [a-z]{3,8}\.", reply.text) and "".join(heard) == reply.text
    assert (reply.finish, reply.cost) == ("stop", 0.0) and reply.prompt_tokens > reply.completion_tokens > 0
    schema = {"enum": ["red", "blue"]}
    assert json.loads(run(embedded.complete(request(schema=schema))).text) in schema["enum"]


@pytest.mark.slow
def test_concurrent_calls_get_their_own_replies(run, embedded):
    async def both():
        return await asyncio.gather(*(embedded.complete(request(pattern=word)) for word in ("red", "blue")))

    assert [reply.text for reply in run(both())] == ["red", "blue"]


@pytest.mark.slow
def test_goes_on_after_failures(run, embedded):
    assert run(embedded.complete(request("word " * 9000))).finish == CONTEXT_LIMIT
    with pytest.raises(CallFailed):
        run(embedded.complete(request(pattern="(")))
    with pytest.raises(CallFailed, match="timeout"):
        run(embedded.complete(request(pattern="(a b ){900}", max_tokens=2000, timeout=1)))
    assert run(embedded.complete(request(pattern="red"))).text == "red"
    with pytest.raises(UsageError, match="colour"):
        run(embedded.complete(request(extra_body={"colour": 1})))
