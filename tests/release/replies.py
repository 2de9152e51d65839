"""The endpoint's script. It goes by the model's name and the number of messages, so prompts may be reworded."""

import json
import random

from tests.support import company
from tests.support.dialogue import DONE, INSTRUCTIONS, SOLUTIONS, SPECIFIED
from tests.support.teams import calling

IN_TURN = {
    "user": [*INSTRUCTIONS, DONE],
    "assistant": SOLUTIONS,
    "other": [SPECIFIED],
    "shopper": [calling(("reserve", {"item": "onion"})), *SOLUTIONS],
    "critic": ["Reason: It is clearer.\nChoice: 2"],
    "visitor": ["Why does my basil keep dying?", "How often should I water it, then?", DONE],
    "gardener": ["Most often its roots stand in water.", "Only when the top of the soil feels dry."],
    "writer": ["Bees feed us.", "Bees pollinate a third of our food."],
    "editor": ["Say how much.", "APPROVED"],
    "desk": [calling(("reserve", {"item": "leek"})), calling("transfer_to_writer")],
    "grader": ['{"score": 8}'],
}
_COMPANY = company.script(engineer=company.fenced(company.MENDED))


def reply(request):
    model = request["model"]
    if model in company.ROLES:
        return _COMPANY(request)
    if model in IN_TURN:
        return IN_TURN[model][sum(message["role"] == "assistant" for message in request["messages"])]
    # Draws, lists and scores have to differ from each other. Only stored runs ask for them.
    asked = request["messages"]
    if model == "judge":  # Its last line is the schema, which differs between releases.
        asked = asked[0]["content"].rpartition("\n")[0]
    draw = random.Random(json.dumps([asked, request.get("seed")]))
    lines = [" ".join("".join(draw.choices("abcdefgh", k=6)) for _ in range(6)).capitalize() for _ in range(20)]
    return {
        "drawer": f"Solution: {lines[0]}.\nNext request.",
        "lister": "\n".join(f"- {line}" for line in lines),
        "judge": json.dumps({"reason": lines[0], "score": draw.randrange(3, 10, 2)}),
    }[model]
