from tests.support import api, documents
from tests.support.dialogue import fields_of, text_of

FILES = {
    "help/billing.md": "# Billing\n\n## Refunds\n\nA refund reaches your card within seven working days of approval.\n",
    "chats.jsonl": '{"instruction": "Translate into German.", "input": "Good morning", "output": "Guten Morgen"}\n',
}


def answer(request):
    if "<page title=" in text_of(request):
        return documents.goal_writer(request)
    return api.goal_writer(request) if "goals" in fields_of(request) else None
