import json

from tests.support.company import APPROVAL, script

ROLES = {
    "You are the product": "product_manager",
    "You are the architect": "architect",
    "You are the project": "project_manager",
    "You are the engineer": "engineer",
    "You write short": "engineer",
    "You review": "reviewer",
    "You test": "qa",
}
OTHERS = {
    "You package": "FROM python:3.12",
    "You plan": json.dumps({"lessons": [{"path": "hives.md", "topic": "Hives"}]}),
    "You write clear": "# Hives",
    "You check": json.dumps(APPROVAL),
}


def answer(request):
    system = request["messages"][0]["content"]
    if role := next((role for opening, role in ROLES.items() if system.startswith(opening)), None):
        return script()(request | {"model": role})
    return next(reply for opening, reply in OTHERS.items() if system.startswith(opening))
