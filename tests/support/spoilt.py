"""Conversations in which some solutions are spoilt, and a judge that finds the first."""

import json
import random
import re

from tests.support.dialogue import lines_of, text_of

SPOILT = "SPOILT"
KEEP_IF = f"def is_clean(record):\n    return all({SPOILT!r} not in message.content for message in record.messages)\n"
_WORDS = [a + b + c for a in "bdfgklmnprstvz" for b in "aeiou" for c in "lmnrst"]


def spoiling(turns=10, share=0.1):
    """A reply depends on its request alone, so give the run a seed. A conversation takes 2 * turns + 1 calls."""

    def script(request):
        # Each call has a seed of its own. Drawing by the words would deal new luck whenever a prompt is reworded.
        draw, text = random.Random(request.get("seed") or json.dumps(request["messages"])), text_of(request)
        words = " ".join(draw.choices(_WORDS, k=12))
        if request["model"] == "user":
            done = sum(message["role"] == "assistant" for message in request["messages"])
            return f"Instruction: Write the {words}.\nInput: None" if done < turns else "<TASK_DONE>"
        if request["model"] == "assistant":
            return f"Solution: It is {words}{f' {SPOILT}' * (draw.random() < share)}.\nNext request."
        turn = int(re.findall(r"=== Turn (\d+)", text.partition(SPOILT)[0])[-1]) if SPOILT in text else None
        return json.dumps({"reason": "A private objection.", "score": 3 if turn else 9, "first_bad_turn": turn})

    return script


def is_clean(record):
    return all(SPOILT not in message.content for message in record.messages)


def exported(cli, *flags, run="run"):
    result = cli("export", run, "--out", "rows.jsonl", *flags)
    assert result.exit_code == 0, result.stderr
    return lines_of("rows.jsonl")
