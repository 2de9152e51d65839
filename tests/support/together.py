"""Jobs that use several features at once, to be run live, in batches and on Ray."""

import json

import camel_rp as rp
from tests.support import api
from tests.support.dialogue import DONE
from tests.support.documents import product, write_pages
from tests.support.teams import calling

EXTENDED = ["Give me a soup recipe.", "Simmer leeks and potatoes.", "Can it be frozen?", "Yes, for up to two months."]


def support_agent(request):
    roles = [message["role"] for message in request["messages"]]
    if request["model"] == "user":
        return DONE if "assistant" in roles else f"Cancel order 7. How long is the {product(2)} under warranty?"
    if request["model"] == "assistant":
        return "It is cancelled, and the warranty is 13 months." if "tool" in roles else calling(api.CANCEL)
    return '{"status": "cancelled"}'


def with_documents_and_tools(endpoint, out, **more):
    options = {"documents": write_pages(), "passages": 1, "tools": api.api_file(), "calls_column": "expected"}
    options["specify"] = False
    rows = [{"task": "Cancel an order", "expected": api.EXPECTED}]
    return rp.generate("natural", rows, out=out, **endpoint.options | options | more)


def follows_up(request):
    verdict = json.dumps({"reason": "Fine.", "score": 9, "first_bad_turn": None})
    return {"user": EXTENDED[2], "assistant": EXTENDED[3], "judge": verdict}[request["model"]]


def extend_and_judge(endpoint, out, **more):
    source = rp.import_run([{"prompt": EXTENDED[0], "completion": EXTENDED[1]}], out="imported")
    return rp.generate("", source, extend=1, out=out, judge_model="judge", min_score=8, **endpoint.options | more)
