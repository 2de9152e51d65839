"""A scripted software company, whose first calc.py has a bug. Each role has a model of its own name."""

import json
import re
from pathlib import Path

import camel_rp as rp
from tests.support.dialogue import fields_of

ROLES = ["product_manager", "architect", "project_manager", "engineer", "reviewer", "qa"]
BUGGY, MENDED = "def add(a, b):\n    return a - b", "def add(a, b):\n    return a + b"
MAIN = "from calc import add\n\n\ndef total(numbers):\n    return add(*numbers)"
TESTS = "from main import total\n\n\ndef test_total():\n    assert total([1, 2]) == 3"
SOURCES = {"calc.py": BUGGY, "main.py": MAIN, "about.py": "NAME = 'Adder'"}
PRD = {
    "goals": ["Quick sums"],
    "user_stories": ["As a clerk I add"],
    "requirements": [{"priority": "P1", "text": "It has a name"}, {"priority": "P0", "text": "It adds"}],
}
DESIGN = {
    "approach": "Pure functions",
    "files": [{"path": path, "purpose": "A part"} for path in SOURCES],
    "interfaces": ["`/sum` calls add(a, b)"],
    "class_diagram": "class Calc",
    "sequence_diagram": "main->>calc: add",
}
APPROVAL = {"changes": [], "approved": True}


def fenced(code):
    return f"```python\n{code}\n```"


def task_list(*paths):
    needs = {"main.py": ["calc.py"]}
    files = [{"path": path, "task": "Do its part", "depends_on": needs.get(path, [])} for path in paths]
    return {"files": files, "packages": ["rich"]}


def asked(request):
    return request["messages"][-1]["content"]


def engineer(request):
    if "cause" in fields_of(request):
        return json.dumps({"cause": "It subtracts.", "files": ["calc.py"]})
    path, again = re.findall(r"^Write `(.+?)`( again)?", asked(request), re.M)[-1]
    return fenced(MENDED if again and path == "calc.py" else SOURCES.get(path, "X = 1"))


def script(**replies):
    """By role: text, a document as a dict, or a function of the request. It depends on the request alone."""
    usual = [PRD, DESIGN, task_list("main.py", "calc.py", "about.py"), engineer, APPROVAL, fenced(TESTS)]
    replies = dict(zip(ROLES, usual, strict=True)) | replies

    def answer(request):
        reply = replies[request["model"]]
        if callable(reply):
            return reply(request)
        return reply if isinstance(reply, str) else json.dumps(reply)

    return answer


def options(endpoint):
    return {"base_url": endpoint.url, "model": "other", "roles": {role: {"model": role} for role in ROLES}}


def flags(endpoint):
    Path("roles.toml").write_text("".join(f'[roles.{role}]\nmodel = "{role}"\n' for role in ROLES))
    return ["--flow", "company", "--base-url", endpoint.url, "--model", "other", "--config", "roles.toml"]


def build(endpoint, out="run", **more):
    return rp.run("company", "An adder", out=out, **options(endpoint) | more)


def workspace(record, out="run"):
    return Path(out, "workspace", record.id)


def files_in(folder):
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


def said_by(record, speaker):
    return [message.content for message in record.messages if message.speaker == speaker]
