"""What providers want back with a message that called tools."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import camel_rp as rp

SIGNATURE = {"google": {"thought_signature": "c2ln"}}
DETAILS = [{"type": "reasoning.encrypted", "data": "abc", "index": 0}]
CALL = {"id": "c1", "type": "function", "function": {"name": "add", "arguments": '{"a": 1, "b": 2}'}}
CALLING = {"reasoning_content": "I add.", "reasoning_details": DETAILS}
DELTAS = [
    {"reasoning_content": "I "},
    {"reasoning_content": "add.", "reasoning_details": DETAILS},
    {"tool_calls": [CALL | {"index": 0, "function": {"name": "add", "arguments": ""}, "extra_content": SIGNATURE}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": '{"a": 1,'}}]},
    {"tool_calls": [{"index": 0, "function": {"arguments": ' "b": 2}'}}]},
]


class Provider(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        calls = len(self.server.requests) == 1
        finish = {"finish_reason": "tool_calls" if calls else "stop"}
        if request.get("stream"):
            choices = [*({"delta": delta} for delta in (DELTAS if calls else [{"content": "3"}])), finish]
            events = [*(json.dumps({"choices": [choice]}) for choice in choices), "[DONE]"]
            kind, body = "text/event-stream", "".join(f"data: {event}\n\n" for event in events)
        else:
            message = CALLING | {"tool_calls": [CALL | {"extra_content": SIGNATURE}]} if calls else {"content": "3"}
            kind, body = "application/json", json.dumps({"choices": [finish | {"message": message}]})
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def provider():
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def add(a: int, b: int) -> int:
    return a + b


@pytest.mark.parametrize("streamed", [False, True])
def test_they_are_sent_back_also_after_a_restart_and_only_by_their_agent(provider, streamed):
    team = rp.GroupChat([rp.Agent("a", tools=[add]), rp.Agent("b")])
    settings = {"base_url": f"http://127.0.0.1:{provider.server_port}/v1", "model": "m", "out": "run"}
    for turns in (1, 3):
        rp.run(team, "1 + 2", max_turns=turns, on_event=[].append if streamed else None, **settings)
    _, answering, other, resumed = provider.requests
    sent_back = {"role": "assistant", "content": None, "tool_calls": [CALL | {"extra_content": SIGNATURE}], **CALLING}
    assert bool(answering.get("stream")) == streamed
    assert answering["messages"][1:] == [sent_back, {"role": "tool", "content": "3", "tool_call_id": "c1"}]
    assert resumed["messages"][:3] == answering["messages"]
    assert other["messages"] == [{"role": "user", "content": "1 + 2\n\na: 3"}]
