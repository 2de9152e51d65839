"""How the time to judge a reply grows with its length. Exits with 1 if it grows much faster than the text."""

import random
import sys
from time import process_time

from camel_rp.core.backend import Reply
from camel_rp.core.records import Message
from camel_rp.flows.turns import paper
from camel_rp.flows.turns.guards import GUARDS, Turn, read_turn
from camel_rp.flows.turns.protocol import as_written

MOST_RATIO = 20
"""For ten times the text. Time that grew with the square would give 100."""
AWKWARD = ["`", "```\n", '"', "'a ", "*", "<think>", "Instruction:", "<TASK_DONE> ", "word ", " ", "\n", "Input: "]


def prose(size: int, seed: int) -> str:
    chance = random.Random(seed)
    words = ("".join(chance.choices("aeioubdfgklmnprst", k=5)) + (" " if n % 12 else ".\n") for n in range(size // 6))
    return "".join(words)


def seconds(text: str, history: list[Message], repeats: int) -> float:
    started = process_time()
    for _ in range(repeats):
        for role in ("assistant", "user"):
            for parse in (as_written, paper.parse):
                parsed = parse(text, role, markers=True)
                read_turn(Turn.of(parsed, role, Reply(text), history, "A task", markers=parse is paper.parse), GUARDS)
    return (process_time() - started) / repeats / 4


def report(name: str, small: float, large: float) -> bool:
    print(f"{name:<44}{small * 1000:>9.2f} ms{large * 1000:>10.2f} ms{large / small:>7.1f} times")
    return large / small <= MOST_RATIO


def after_twenty_turns(size: int) -> float:
    seats = (("user", "Instruction"), ("assistant", "Solution")) * 20
    history = [Message(n, role, role, f"{marker}: {prose(size, n)}") for n, (role, marker) in enumerate(seats)]
    return seconds(prose(size, 99), history, 20)


def main() -> int:
    met = [report("prose after 20 turns, 2 kB and 20 kB", after_twenty_turns(2_000), after_twenty_turns(20_000))]
    for piece in AWKWARD:
        small, large = (seconds("a" + piece * (size // len(piece)) + "z", [], 1) for size in (10**5, 10**6))
        met.append(report(f"{piece!r} repeated, 100 kB and 1 MB", small, large))
    return not all(met)


if __name__ == "__main__":
    sys.exit(main())
