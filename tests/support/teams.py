"""A parcel service, replies that call tools, and the checks of a strict server."""

import json
import re
from functools import cache
from pathlib import Path

import jinja2

import camel_rp as rp


def calling(*calls, content=None, **fields):
    """A reply that makes calls, each a name or a pair of name and arguments."""
    made = []
    for number, call in enumerate(calls):
        name, arguments = (call, {}) if isinstance(call, str) else call
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        made.append({"id": f"call_{number}", "type": "function", "function": {"name": name, "arguments": text}})
    return {"message": {"content": content, "tool_calls": made, **fields}, "finish_reason": "tool_calls"}


def options(endpoint):
    return {"base_url": endpoint.url, "model": "m"}


def results(record):
    return [message.content for message in record.messages if message.role == "tool"]


def check_strictly(messages, tools=()):
    """Alternation, an answer to every call, legal names, and arguments that parse."""
    names = [tool["function"]["name"] for tool in tools]
    assert len(set(names)) == len(names)
    last, open_calls, ids = "", [], set()
    for message in messages:
        role = message["role"]
        follows = {"system": [""], "user": ["", "system", "assistant"], "assistant": ["user", "tool"]}
        if role == "tool":
            assert message["tool_call_id"] == open_calls.pop(0)
            assert isinstance(message["content"], str)
        else:
            assert last in follows[role] and not open_calls
            assert message["content"] or message["tool_calls"]
        for call in message.get("tool_calls", ()):
            assert call["id"] and call["id"] not in ids
            ids.add(call["id"])
            open_calls.append(call["id"])
            names.append(call["function"]["name"])
            arguments = call["function"]["arguments"]
            assert isinstance(json.loads(arguments) if isinstance(arguments, str) else arguments, dict)
        last = role
    assert all(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) for name in names)


@cache
def _template():
    def raise_exception(message):
        raise jinja2.TemplateError(message)

    text = Path(__file__).with_name("tool_template.jinja").read_text()
    environment = jinja2.Environment()
    environment.filters["tojson"] = json.dumps  # As in transformers, which does not escape for HTML.
    return environment.from_string(text, globals={"raise_exception": raise_exception})


def templated(row):
    """A row as a trainer would put it before the model."""
    return _template().render(messages=row["messages"], tools=json.loads(row.get("tools") or "null"))


def _note(line):
    with Path("effects.log").open("a") as log:
        log.write(line + "\n")


def book(weight: float, context: rp.Context) -> dict:
    """Book a parcel."""
    _note(f"book {context['order']}")
    context["parcel"] = f"P{context['order']}"
    return {"parcel": context["parcel"], "weight": weight}


def collect(context: rp.Context) -> rp.Handoff:
    """Collect the parcel, and take it to the depot."""
    _note(f"collect {context['order']}")
    return rp.Handoff("depot", f"{context['parcel']} is collected.")


def shelve(shelf: str, context: rp.Context) -> str:
    """Put the parcel on a shelf."""
    _note(f"shelve {context['order']}")
    return f"{context['parcel']} is on {shelf}."


parcels = rp.GroupChat(
    [
        rp.Agent("customer app", "app", handoffs=["order desk"]),
        rp.Agent("order desk", "desk", tools=[book], handoffs=["courier"]),
        rp.Agent("courier", "courier", tools=[collect]),
        rp.Agent("depot", "depot", tools=[shelve]),
    ],
    pick="handoff",
    stop=rp.stop.text("STORED"),
    context={"order": 0},
)


def parcel_reply(request):
    replies = {
        "app": [calling("transfer_to_order_desk", content="One parcel of 2.5 kg.")],
        "desk": [calling(("book", {"weight": 2.5})), calling("transfer_to_courier", content="It is booked.")],
        "courier": [calling("collect")],
        "depot": [calling(("shelve", {"shelf": "B2"})), "STORED"],
    }
    messages = request["messages"]
    return replies[messages[0]["content"]][sum(message["role"] == "assistant" for message in messages)]


def orders(count):
    return [{"task": f"Send parcel {number}", "order": number} for number in range(1, count + 1)]
