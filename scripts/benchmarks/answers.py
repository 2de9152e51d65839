"""How `--answer-column` does, with no judge, on GSM8K's model solutions. Exits with 1 if it keeps a wrong one.

Give it the path of `grade_school_math/data/example_model_solutions.jsonl` from github.com/openai/grade-school-math.
"""

import argparse
import asyncio
import json
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

from camel_rp.checks.answers.check import AnswerCheck
from camel_rp.core.records import Message, Record

LABEL = re.compile(r"\nA: (.*)\Z")
ENDINGS = {"as published": r"\g<0>", "with Answer:": r"\nAnswer: \1", "boxed": r"\n\\boxed{\1}", "with no label": ""}


async def outcomes(rows: list[dict[str, Any]], ending: str) -> Counter[tuple[bool, str]]:
    """By the published label, and by what the check made of it."""
    check, counts = AnswerCheck("answer"), Counter[tuple[bool, str]]()
    for row in rows:
        fields = {"task": row["question"], "metadata": {"answer": row["ground_truth"].rpartition("A: ")[2]}}
        for each in (each for each in row.values() if isinstance(each, dict)):
            reply = Message(1, "assistant", "assistant", LABEL.sub(ending, each["solution"]))
            mark = await check(Record(id="", flow="qa", stop_reason="task_done", messages=[reply], **fields))
            counts[each["is_correct"], "kept" if not mark else "unscored" if mark.is_unscored else "rejected"] += 1
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("solutions", type=Path)
    rows = [json.loads(line) for line in parser.parse_args().solutions.read_bytes().splitlines()]
    wrong_kept = 0
    for name, ending in ENDINGS.items():
        counts = asyncio.run(outcomes(rows, ending))
        right = sum(count for (is_right, _), count in counts.items() if is_right)
        lost = right - counts[True, "kept"]
        print(
            f"{name:<15}wrong kept: {counts[False, 'kept']} of {counts.total() - right:,}; right lost: {lost:,} of "
            f"{right:,} ({lost / right:.1%}), of which {counts[True, 'unscored']:,} would go to a judge"
        )
        wrong_kept += counts[False, "kept"]
    return bool(wrong_kept)


if __name__ == "__main__":
    sys.exit(main())
