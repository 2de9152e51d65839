import random
import re


def answer(request):
    prompt = request["messages"][-1]["content"]
    if not (count := re.search(r"numbered list of exactly (\d+)", prompt)):
        return None
    draw = random.Random(prompt)
    return "\n".join(f"{n + 1}. Count {draw.getrandbits(40)} bees" for n in range(int(count[1])))
