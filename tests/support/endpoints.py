"""Endpoints on loopback for the tests."""

import json
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

ROOT = Path(__file__).parents[2]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


class Sim:
    """scripts/sim_endpoint.py in a process of its own."""

    script = "sim_endpoint.py"

    def __init__(self, *flags, port=None):
        self.port = port or free_port()
        self.url = f"http://127.0.0.1:{self.port}/v1"
        self.options = {
            "base_url": self.url,
            "model": "sim",
            "user_model": "sim-user",
            "assistant_model": "sim-assistant",
        }
        self.flags = [part for name, value in self.options.items() for part in (f"--{name.replace('_', '-')}", value)]
        command = [sys.executable, ROOT / "scripts" / self.script, "--port", self.port, *flags]
        self._process = subprocess.Popen([str(part) for part in command])
        wait_until(self._is_up)

    def stats(self):
        with urllib.request.urlopen(f"http://127.0.0.1:{self.port}/stats") as answer:
            return {"requests": 0, "answered": 0} | json.load(answer)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def _is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Batches(Sim):
    """scripts/sim_batches.py, in front of another of these endpoints."""

    script = "sim_batches.py"

    def __init__(self, upstream, *flags):
        super().__init__("--upstream", upstream.url, "--delay", 0, *flags)
        self.options = upstream.options | {"base_url": self.url}
        self.flags = [self.url if part == upstream.url else part for part in upstream.flags]

    def stats(self):
        return Counter(super().stats())


class Scripted:
    """Answers from a script, and keeps the requests.

    The script is a function of the request's body, or a list of replies for each model name, whose last one repeats.
    A reply is its text, or a mapping with `message`, `finish_reason` and `usage`, or with `status`, `body`, `headers`.
    """

    def __init__(self, script):
        self.script, self.requests, self.headers = script, [], []
        self._lock = threading.Lock()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.scripted = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.options = {"base_url": self.url, "model": "other", "user_model": "user", "assistant_model": "assistant"}
        self.flags = [part for name, value in self.options.items() for part in (f"--{name.replace('_', '-')}", value)]
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def sent_to(self, model):
        return [request for request in self.requests if request["model"] == model]

    def answer(self, request):
        with self._lock:
            earlier = 0 if callable(self.script) else len(self.sent_to(request["model"]))
            self.requests.append(request)
        if callable(self.script):
            return self.script(request)
        if request["model"] not in self.script:
            return {"status": 404, "body": {"error": {"message": "No such model", "code": "model_not_found"}}}
        replies = self.script[request["model"]]
        return replies[min(earlier, len(replies) - 1)]

    def stop(self):
        self._server.shutdown()
        self._server.server_close()


class _Server(ThreadingHTTPServer):
    request_queue_size = 512


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.scripted.headers.append(self.headers)
        reply = self.server.scripted.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        reply = {"message": {"content": reply}} if isinstance(reply, str) else reply
        message = {"role": "assistant"} | reply.get("message", {})
        choice = {"index": 0, "message": message, "finish_reason": reply.get("finish_reason", "stop")}
        completion = {"choices": [choice], "usage": reply.get("usage", {"prompt_tokens": 100, "completion_tokens": 10})}
        self._send(reply.get("status", 200), reply.get("body", completion), reply.get("headers", {}))

    def do_GET(self):
        script = self.server.scripted.script
        self._send(200, {"data": [{"id": name} for name in ([] if callable(script) else script)]}, {})

    def _send(self, status, body, headers):
        data = json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"content-type": "application/json", "content-length": len(data)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        with suppress(ConnectionError):  # The test has killed the client.
            self.wfile.write(data)

    def log_message(self, *_):
        pass
