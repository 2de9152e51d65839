from tests.support import api, documents
from tests.support.dialogue import text_of

FILES = {
    "help/billing.md": "# Billing\n\n## Refunds\n\nA refund reaches your card within seven working days of approval.\n",
    "chats.jsonl": '{"instruction": "Translate into German.", "input": "Good morning", "output": "Guten Morgen"}\n',
}


def answer(request):
    if "<page title=" in text_of(request):
        return documents.goal_writer(request)
    return api.goal_writer(request) if text_of(request).startswith("An assistant has these tools") else None
