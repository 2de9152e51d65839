import json
import random
import re

from tests.support.dialogue import fields_of

CHAT = [{"role": "user", "content": "why do bees swarm"}, {"role": "assistant", "content": "The hive is crowded."}]
FILES = {"production.jsonl": json.dumps({"messages": CHAT})}


def answer(request):
    prompt = request["messages"][-1]["content"]
    draw = random.Random(prompt)
    items = [f"Count {draw.getrandbits(40)} bees" for _ in range(100)]
    if "weakness" in fields_of(request):
        fields = ("topic", "wanted", "persona", "language", "manner", "weakness")
        return json.dumps({"names": []} | dict.fromkeys(fields, "Bees"))
    if "rules" in fields_of(request):
        return json.dumps({"rules": items[:1]})
    if "goals" in fields_of(request):
        return json.dumps({"goals": [{"goal": item, "needs": ["The rule holds"]} for item in items]})
    if not (count := re.search(r"numbered list of exactly (\d+)", prompt)):
        return None
    return "\n".join(f"{n}. {item}" for n, item in enumerate(items[: int(count[1])], 1))
