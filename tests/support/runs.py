"""Small batch runs for the tests: a dialogue to script, task lists, and run folders to look into."""

import json
import re
import subprocess
import sys
from pathlib import Path

import camel_rp as rp

_SUBJECTS = ["parser", "cache", "logger", "scheduler", "database", "manual", "installer", "benchmark"]


def dialogue(turns=2):
    """A script whose reply depends on the request alone."""

    def script(request):
        done = sum(message["role"] == "assistant" for message in request["messages"])
        if request["model"] == "user":
            return f"Instruction: Write the {_SUBJECTS[done]}.\nInput: None" if done < turns else "<TASK_DONE>"
        if request["model"] == "assistant":
            return f"Solution: The {_SUBJECTS[done]} goes into {_SUBJECTS[done]}.py.\nNext request."
        return "Build the whole tool, with tests."

    return script


def naming_the_task(turns=2):
    """The same, but the user says which of the `tasks` it is, so that the assistant's requests show that too."""

    def script(request):
        reply, task = dialogue(turns)(request), re.search(r"Build tool \d+", str(request))
        return reply.replace(".\nInput:", f". {task[0]} with it.\nInput:") if task else reply

    return script


def failure(status, headers=None, code="trouble"):
    return {"status": status, "body": {"error": {"message": "It went wrong", "type": code}}, "headers": headers or {}}


def tasks(count):
    return [f"Build tool {number:03}" for number in range(count)]


def task_file(count):
    Path("tasks.txt").write_text("\n".join(tasks(count)))
    return "tasks.txt"


def generate(endpoint, rows, out="run", **options):
    """With `dialogue(n)`, a conversation takes 2n + 1 calls."""
    return rp.generate(rp.RolePlay(), rows, out=out, **endpoint.options | {"specify": False} | options)


def spawn(*arguments, **options):
    command = [sys.executable, "-m", "camel_rp", *map(str, arguments)]
    return subprocess.Popen(command, **{"stderr": subprocess.PIPE, "text": True} | options)


def lines(out="run"):
    data = Path(out, "conversations.jsonl").read_bytes()
    assert not data or data.endswith(b"\n")
    return [json.loads(line) for line in data.splitlines()]


def by_id(out="run"):
    found = lines(out)
    assert len({line["id"] for line in found}) == len(found)
    return {line["id"]: line for line in found}
