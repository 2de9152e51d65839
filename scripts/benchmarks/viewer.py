"""How the time that the viewer takes to answer grows with a run."""

import argparse
import asyncio
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from camel_rp.core.backend import Reply
from camel_rp.core.journal import Step
from camel_rp.core.marks import Mark
from camel_rp.core.records import Record, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.core.requests import digest
from camel_rp.store.marks import Marked, replace_marks
from camel_rp.store.reader import Setup
from camel_rp.store.writer import RunWriter, open_run

_MOST_SLOWDOWN, _AT_ONCE, _TURNS = 2, 500, 4
_WORDS = ["load", "the", "table", "sort", "each", "row", "by", "date", "and", "return", "a", "series", "of", "prices"]
# What the browser asks for, and how often it is timed. `{}` is a conversation drawn anew each time.
_BOUND = {
    "first page": (["", "api/overview", "api/conversations"], 101),
    "one conversation": (["", "api/overview", "api/conversations/{}", "api/conversations/{}/requests"], 101),
}
_SCANS = {
    "kept and rejected": (["api/outcome"], 5),
    "filter": (["api/conversations?score=7"], 5),
    "sort": (["api/conversations?sort=tokens"], 5),
    "search": (["api/conversations?search=absent"], 5),
}


async def write_conversation(writer: RunWriter, number: int) -> Marked:
    name, task, draw, steps = digest(number), Task(f"Build tool number {number}"), random.Random(number), []
    writer.begin(name, name, task)
    for role, marker, words in [("user", "Instruction:", 15), ("assistant", "Solution:", 85)] * _TURNS:
        text = " ".join([marker, *draw.choices(_WORDS, k=words)])
        request = {"from": 0, "keep": 0, "add": [["user", len(steps) or task.text]]}
        steps.append(
            Step(len(steps) + 1, "call", role, "", request, "sim", Reply(text), reading=Reading(text), role=role)
        )
        await writer.append(name, steps[-1])
    messages = [step.message for step in steps]
    record = Record(id=name, flow="roleplay", task=task.text, stop_reason="task_done", messages=messages)
    await writer.finish(record, 0)
    return Marked.of(record, [Mark("judge", False, draw.randint(1, 10), "It solves the task.")])


async def write_run(folder: Path, size: int) -> None:
    marked = []
    async with open_run(folder) as writer:
        await writer.start(Setup("roleplay", {}, {}, {}, []), [])
        await writer.mend_transcripts()
        writer.expect(size)
        for start in range(0, size, _AT_ONCE):
            numbers = range(start, min(start + _AT_ONCE, size))
            marked += await asyncio.gather(*(write_conversation(writer, number) for number in numbers))
    replace_marks(folder, marked, {})


@contextmanager
def viewer_of(size: int) -> Iterator[HTTPConnection]:
    """One connection, which is kept open as a browser keeps it."""
    with tempfile.TemporaryDirectory(prefix="camel-rp-bench-") as scratch:
        folder = Path(scratch, "run")
        asyncio.run(write_run(folder, size))
        command = [sys.executable, "-m", "camel_rp", "view", str(folder), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
            try:
                address = process.stdout.readline().strip() or sys.exit("The viewer did not start.")
                with closing(HTTPConnection(urlsplit(address).netloc)) as connection:
                    yield connection
            finally:
                process.terminate()


def milliseconds(viewer: HTTPConnection, size: int, paths: list[str]) -> float:
    conversation, began = digest(random.randrange(size)), time.perf_counter()
    for path in paths:
        viewer.request("GET", f"/{path.format(conversation)}")
        with viewer.getresponse() as answer:
            answer.read()
            if answer.status != 200:
                sys.exit(f"The viewer answered {answer.status} for /{path}.")
    return 1000 * (time.perf_counter() - began)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", type=int, default=1_000, help="conversations in the small run")
    parser.add_argument("--large", type=int, default=100_000, help="conversations in the large run")
    given, is_met = parser.parse_args(), True
    with ExitStack() as stack:
        viewers = [(stack.enter_context(viewer_of(size)), size) for size in (given.small, given.large)]
        print(f"{'median ms':<18}{given.small:>9,}{given.large:>9,}")
        for name, (paths, repeats) in (_BOUND | _SCANS).items():
            # In turns, so that other load falls on both alike.
            rounds = [[milliseconds(*viewer, paths) for viewer in viewers] for _ in range(repeats)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            bound = f" (at most {_MOST_SLOWDOWN})" if name in _BOUND else ""
            print(f"{name:<18}{small:9.1f}{large:9.1f}  {large / small:.2f} times as long{bound}")
            is_met &= not bound or large / small <= _MOST_SLOWDOWN
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
