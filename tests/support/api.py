"""A small API that is given as schemas, and the script of a customer who cancels an order."""

import hashlib
import json
import re

from tests.support.dialogue import DONE, write
from tests.support.teams import calling


def tool(name, output=None, **arguments):
    properties = {argument: {"type": kind} for argument, kind in arguments.items()}
    parameters = {"type": "object", "properties": properties, "required": list(arguments)}
    return {"name": name, "description": f"It can {name}.", "parameters": parameters} | (
        {"outputSchema": output} if output else {}
    )


STATUS = {"type": "object", "properties": {"status": {"type": "string"}}, "required": ["status"]}
TOOLS = [
    tool("get_order", order_id="integer"),
    tool("cancel_order", STATUS, order_id="integer"),
    tool("find_shop", city="string"),
]
CANCEL = ("cancel_order", {"order_id": 7})
EXPECTED = [{"name": "cancel_order", "arguments": {"order_id": 7}}]


def api_file():
    return write("api.json", json.dumps(TOOLS))


def script(*assistant, environment=('{"status": "cancelled"}',), user=("Please cancel my order.",)):
    return {
        "user": [*user, DONE],
        "assistant": assistant or [calling(CANCEL), "It is cancelled."],
        "other": environment,
    }


def calls_of(record):
    return [(call["name"], json.loads(call["arguments"])) for message in record.messages for call in message.calls]


def goal_writer(request):
    """It writes what `tasks --tools` asks for."""
    asked = request["messages"][0]["content"]
    tools = [json.loads(line) for line in asked.splitlines() if line.startswith('{"name"')]
    wanted = [] if "none of the tools" in asked else tools * 2 if "two calls" in asked else tools[:2]
    goals = []
    for number in range(int(re.search(r"Invent (\d+)", asked)[1])):
        word = hashlib.sha1(f"{asked}{number}".encode()).hexdigest()
        values = [{"integer": int(word[n : n + 4], 16), "string": word[n : n + 6]} for n in range(2)]
        expected = [
            {
                "name": each["name"],
                "arguments": {n: given[p["type"]] for n, p in each["parameters"]["properties"].items()},
            }
            for each, given in zip(wanted, values, strict=False)
        ]
        goals.append({"expected": expected, "goal": f"Get {word[8:16]} {word[16:24]} {word[24:32]} {word[32:]}"})
    return json.dumps({"goals": goals})
