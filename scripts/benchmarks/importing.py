"""How the time and the memory of an import grow with the number of conversations."""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench import Cost, measure

_GROWTH, _MOST_SLOWDOWN, _MOST_MEMORY_GROWTH = 10, 12, 1.25
_QUESTION_WORDS, _ANSWER_WORDS, _MOST_TURNS = 15, 85, 6
_WORDS = [f"word{number}" for number in range(5000)]


def messages_of(number: int) -> list[dict]:
    draw = random.Random(number)
    sides = (("user", _QUESTION_WORDS), ("assistant", _ANSWER_WORDS)) * draw.randint(1, _MOST_TURNS)
    return [{"role": role, "content": " ".join(draw.choices(_WORDS, k=count))} for role, count in sides]


def as_messages(number: int) -> Iterator[dict]:
    yield {"messages": messages_of(number), "source": "benchmark"}


def as_trace(number: int) -> Iterator[dict]:
    """A line for each model call, which repeats the history."""
    said = messages_of(number)
    for turn in range(1, len(said), 2):
        sides = {"gen_ai.input.messages": said[:turn], "gen_ai.output.messages": [said[turn]]}
        span = {
            "traceId": f"{number:032x}",
            "spanId": f"{turn:016x}",
            "name": "chat",
            "startTimeUnixNano": turn * 10**9,
            "endTimeUnixNano": (turn + 1) * 10**9,
            "attributes": [{"key": key, "value": {"stringValue": json.dumps(side)}} for key, side in sides.items()],
        }
        yield {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}


_SHAPES = {"messages": as_messages, "traces": as_trace}


def cost_of(shape: str, size: int) -> Cost:
    with tempfile.TemporaryDirectory(prefix="camel-rp-bench-") as scratch:
        source, folder = Path(scratch, "rows.jsonl"), Path(scratch, "run")
        with source.open("w") as file:
            file.writelines(json.dumps(row) + "\n" for number in range(size) for row in _SHAPES[shape](number))
        cost = measure([sys.executable, "-m", "camel_rp", "import", source, "--out", folder])
        with (folder / "conversations.jsonl").open("rb") as file:
            if (count := sum(1 for _ in file)) != size:
                sys.exit(f"{count:,} of {size:,} conversations came in.")
        print(
            f"import {size:>9,} ({source.stat().st_size / 1e6:5.0f} MB of {shape}):"
            f" {cost.seconds:6.1f} s, {cost.cpu_seconds:6.1f} s CPU, {cost.peak_mb:4.0f} MB"
        )
    return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000, help=f"of the small run; the large has {_GROWTH} times it")
    parser.add_argument("--shape", choices=_SHAPES, default="messages", help="of the file")
    options = parser.parse_args()
    small, large = (cost_of(options.shape, max(options.size, 1) * times) for times in (1, _GROWTH))
    slowdown, growth = large.seconds / small.seconds, large.peak_mb / small.peak_mb
    print(f"time: {slowdown:.1f} times as long for {_GROWTH} times the size (at most {_MOST_SLOWDOWN})")
    print(f"memory: {growth:.2f} times as much (at most {_MOST_MEMORY_GROWTH})")
    sys.exit(slowdown > _MOST_SLOWDOWN or growth > _MOST_MEMORY_GROWTH)


if __name__ == "__main__":
    main()
