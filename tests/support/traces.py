"""OpenTelemetry's spans, each in a batch of its own."""

START = 1_700_000_000


def wrapped(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(wrapped, value))}}
    return {"stringValue": value}


def pairs(attributes):
    return [{"key": key, "value": wrapped(value)} for key, value in attributes.items()]


def message(role, *parts):
    return {"role": role, "parts": [{"type": "text", "content": p} if isinstance(p, str) else p for p in parts]}


def span(second, heard, said, trace="t1", seconds=1, **more):
    """A batch of one model call. `gen_ai.agent.name` is given as `agent_name`."""
    attributes = {"gen_ai.input.messages": heard, "gen_ai.output.messages": [said] if said else []}
    attributes |= {f"gen_ai.{name.replace('_', '.')}": value for name, value in more.items()}
    times = {"startTimeUnixNano": str((START + second) * 10**9), "endTimeUnixNano": (START + second + seconds) * 10**9}
    found = {"traceId": trace, "spanId": f"s{second}", "name": "chat", "attributes": pairs(attributes), **times}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [found]}]}]}


def other_span(name, second, seconds, attributes, parent=""):
    times = {"startTimeUnixNano": (START + second) * 10**9, "endTimeUnixNano": (START + second) * 10**9}
    times["endTimeUnixNano"] += round(seconds * 10**9)
    found = {"traceId": "t1", "spanId": name, "parentSpanId": parent, "name": name, "attributes": pairs(attributes)}
    return {"resourceSpans": [{"scopeSpans": [{"spans": [found | times]}]}]}


def with_attributes(batch, attributes, **more):
    [found] = batch["resourceSpans"][0]["scopeSpans"][0]["spans"]
    found.update(more, attributes=found["attributes"] + pairs(attributes))
    return batch


def call(name, call_id, **arguments):
    return {"type": "tool_call", "id": call_id, "name": name, "arguments": arguments}


def result(call_id, words):
    return message("tool", {"type": "tool_call_response", "id": call_id, "response": words})


def tool_run(name, call_id):
    return {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": name, "gen_ai.tool.call.id": call_id}


def three_at_once():
    """Agents a, b and c work for the same 10 s. Then two calls of c take 0.1 s and 9 s, and it answers in 1 s."""
    asked, calling = message("user", "Look"), message("assistant", call("find", "1", q="x"), call("find", "2", q="y"))
    replies = {"c": calling, "a": message("assistant", "Seen."), "b": message("assistant", "Seen.")}
    history = [asked, calling, result("1", "X"), result("2", "Y")]
    return [
        *(
            with_attributes(span(0, [asked], reply, seconds=10, agent_name=name), {}, spanId=name)
            for name, reply in replies.items()
        ),
        other_span("slow", 10, 9, tool_run("find", "2")),
        other_span("quick", 10, 0.1, tool_run("find", "1")),
        span(19, history, message("assistant", "Found."), agent_name="c"),
    ]
