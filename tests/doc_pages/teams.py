from tests.support.dialogue import fields_of
from tests.support.teams import calling

REPLIES = {
    "You outline": ["First pollination, then honey."],
    "You write": ["Bees pollinate our crops."],
    "You review": ["APPROVED"],
    "You pass": [calling("transfer_to_order_desk")],
    "You book": [calling(("book", {"kilos": 2})), calling("transfer_to_courier")],
    "You collect": [calling("collect")],
    "You shelve": [calling(("shelve", {"shelf": "B2"})), "It is on B2."],
    "You route": [calling("transfer_to_billing")],
    "You handle": [calling(("refund", {"order": 7})), "DONE"],
    "You ask": ["How do they see?"],
    "You answer": ["They make their own light."],
    "You sum": ["Both fish glow."],
}


def answer(request):
    first = request["messages"][0]["content"]
    if first.startswith("You decide"):
        return "reviewer" if "[writer]" in first else "writer"
    if "score" in fields_of(request):
        return '{"score": 8}'
    turn = sum(message["role"] == "assistant" for message in request["messages"])
    return REPLIES[" ".join(first.split()[:2])][turn]
