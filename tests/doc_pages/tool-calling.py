from tests.support.api import goal_writer
from tests.support.dialogue import text_of


def answer(request):
    return goal_writer(request) if text_of(request).startswith("An assistant has these tools") else None
