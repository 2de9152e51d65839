from tests.support.api import goal_writer
from tests.support.dialogue import fields_of
from tests.support.teams import calling


def answer(request):
    if "goals" in fields_of(request):
        return goal_writer(request)
    tool = request["tools"][0]["function"]["name"] if "tools" in request else None
    if tool not in ("reserve", "in_stock"):
        return None
    if len(request["messages"]) == 2:
        return calling((tool, {"item": "carrot"}))
    return "Carrots keep well." if len(request["messages"]) == 4 else "Simmer it all."
