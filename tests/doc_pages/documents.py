from tests.curate.curate_runs import varied_answer
from tests.support.dialogue import text_of
from tests.support.documents import goal_writer


def answer(request):
    if "input" in request:
        return {"body": {"data": [{"embedding": [len(text), 1]} for text in request["input"]]}}
    return goal_writer(request) if "<page title=" in text_of(request) else varied_answer(request)
