from tests.curate.curate_runs import varied_answer
from tests.doc_pages import company


def answer(request):
    is_company = request["messages"][0]["content"].startswith(tuple(company.ROLES))
    return company.answer(request) if is_company else varied_answer(request)
