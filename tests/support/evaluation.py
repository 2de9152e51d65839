"""An endpoint for evaluations. What a task says decides what each part does with it."""

import json
import re
from hashlib import sha256
from itertools import count

from tests.support.api import TOOLS
from tests.support.dialogue import fields_of, text_of

NEEDS = ["It gives the price", "It is polite"]
STALL = "I will get to that shortly."


def stock(message="", verdict="fine"):
    return json.dumps({"last_answer": verdict, "to_do": [], "message": message})


def task_in(request):
    return re.search(r"Task \w+", text_of(request))[0]


class Parts:
    """The user asks twice and faults a stall. The judge finds the first need unmet in an answer that is WRONG."""

    def __init__(self, **by_model):
        self._by_model, self._briefs = by_model, count()

    def __call__(self, request):
        own, fields = self._by_model.get(request["model"]), fields_of(request)
        if own and (reply := own(request)) is not None:
            return reply
        if "opening" in fields:
            person = next(self._briefs)
            return json.dumps({"case": f"Case {person}.", "needs": NEEDS, "opening": f"{task_in(request)}, {person}"})
        if "last_answer" in fields:
            answers = sum(message["role"] == "assistant" for message in request["messages"])
            verdict = "flake" if STALL in request["messages"][-1]["content"] else "fine"
            return stock("And then?" * (answers < 2), verdict)
        if "need_1" in fields:
            verdicts = {name: {"reason": "So it is.", "met": "yes"} for name in fields if name.startswith("need_")}
            verdicts["need_1"]["met"] = "no" if "WRONG" in text_of(request) else "yes"
            return json.dumps(verdicts)
        if "score" in fields:
            return json.dumps({"reason": "By the rules.", "score": 3 if "BREACH" in text_of(request) else 9})
        return f"Answer {len(request['messages'])}."


def tasks(*names, **columns):
    return [{"task": f"Task {name}"} | {c: values[n] for c, values in columns.items()} for n, name in enumerate(names)]


def by_task(**replies):
    """For the tasks that it names. A list has one reply for each request."""

    def answer(request):
        reply = replies.get(task_in(request).removeprefix("Task "))
        return (reply.pop(0) if reply else None) if isinstance(reply, list) else reply

    return answer


FILES = {
    "help/refunds.md": "# Refunds\n\nA refund takes five days. Descale the kettle monthly.",
    "api.json": json.dumps(TOOLS),
    "held-out.jsonl": "".join(json.dumps(row) + "\n" for row in tasks(*range(7), rule=["No discount."] * 6 + [""])),
}


def shop():
    """It writes goals too, each in words of its own. The model OLD gives in, except to the last customer."""

    def words(request, number=0):
        return sha256(f"{text_of(request)} {number}".encode()).digest().hex(" ", 4)

    def usual(request):
        if "rules" in (fields := fields_of(request)):
            return json.dumps({"rules": ["No refund after 30 days.", "No discount."]})
        if "goals" in fields:
            goal = {"persona": "A cook", "facts": "Order 7", "needs": NEEDS}
            return json.dumps({"goals": [goal | {"goal": f"Task {words(request, n)}"} for n in range(10)]})
        return None if fields else words(request)

    return Parts(MODEL=usual, OLD=by_task(**dict.fromkeys("012345", "BREACH")))
