"""A short scripted role play, and readers of what a run wrote."""

import json
from pathlib import Path

DONE = "<TASK_DONE>"
INSTRUCTIONS = [
    "Instruction: List three vegetables that store well.\nInput: None",
    "Instruction: Give a soup recipe that uses them.\nInput: carrots, cabbage, onions",
]
SOLUTIONS = [
    "Solution: Carrots, cabbage and onions all keep for weeks in a cool place.\nNext request.",
    "Solution: Soften two onions in oil, add the rest with stock, and simmer for 25 minutes.\nNext request.",
]
DIALOGUE = [INSTRUCTIONS[0], SOLUTIONS[0], INSTRUCTIONS[1], SOLUTIONS[1]]
SPECIFIED = "Plan one winter soup for under five dollars."


def script(**changes):
    return {"user": [*INSTRUCTIONS, DONE], "assistant": SOLUTIONS, "other": [SPECIFIED]} | changes


def by_position(request):
    """The same dialogue for any number of conversations at once."""
    replies = script().get(request["model"], [SPECIFIED])
    return replies[sum(message["role"] == "assistant" for message in request["messages"])]


def text_of(request):
    return "\n".join(message["content"] for message in request["messages"])


def fields_of(request):
    """The fields of the reply's schema, which tell requests apart however their prompts are worded."""
    return request.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", {})


def said(record):
    return [message.content for message in record.messages]


def lines_of(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())
    return path
