"""How the time to curate (without a judge) and to export grows with a run, and how many near-copies are found."""

import argparse
import asyncio
import itertools
import random
import shutil
import sqlite3
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from bench import checked_out, measure

from camel_rp.core.backend import Reply
from camel_rp.core.journal import Step
from camel_rp.core.records import Record, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.store.reader import RunReader, Setup
from camel_rp.store.writer import RunWriter, open_run

_GROWTH, _MOST_SLOWDOWN, _LEAST_RECALL = 10, 12, 0.95
_COPY_EVERY, _CHANGED_SHARE = 10, 0.05
_INSTRUCTION_WORDS, _SOLUTION_WORDS, _MOST_TURNS = 15, 85, 6
_AT_ONCE = 500
_WORDS = ["".join(letters) for letters in itertools.product("bdfgklmnprstvz", "aeiou", "lmnrst", "aeiou", "dklmnprst")]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def is_copy(number: int) -> bool:
    return number % _COPY_EVERY == _COPY_EVERY - 1


def words_of(number: int) -> list[str]:
    """Words as frequent as in a language. A copy is of any earlier original."""
    draw = random.Random(number)
    if not is_copy(number):
        count = draw.randint(1, _MOST_TURNS) * (_INSTRUCTION_WORDS + _SOLUTION_WORDS)
        return draw.choices(_WORDS, cum_weights=_ZIPF, k=count)
    original = draw.randrange(number)
    words = words_of(original - is_copy(original))
    for place in draw.sample(range(len(words)), round(len(words) * _CHANGED_SHARE)):
        words[place] += "x"
    return words


async def write_conversation(writer: RunWriter, number: int) -> None:
    name, task, words, steps = str(number), Task(f"Build tool number {number}"), iter(words_of(number)), []
    writer.begin(name, name, task)
    sides = (
        ("user", "Instruction: {}\nInput: None", _INSTRUCTION_WORDS),
        ("assistant", "Solution: {}", _SOLUTION_WORDS),
    )
    for role, shape, count in itertools.cycle(sides):
        if not (said := " ".join(itertools.islice(words, count))):
            break
        text, request = shape.format(said), {"from": 0, "keep": 0, "add": [["user", "Go on."]]}
        steps.append(
            Step(len(steps) + 1, "call", role, "", request, "sim", Reply(text), reading=Reading(text), role=role)
        )
        await writer.append(name, steps[-1])
    fields = {"flow": "roleplay", "instructions_from": "user", "stop_reason": "task_done"}
    await writer.finish(Record(id=name, task=task.text, messages=[step.message for step in steps], **fields), 0)


def write_run(folder: Path, size: int) -> None:
    async def write() -> None:
        async with open_run(folder) as writer:
            await writer.start(Setup("roleplay", {}, {}, {}, []), [])
            await writer.mend_transcripts()
            writer.expect(size)
            for start in range(0, size, _AT_ONCE):
                await asyncio.gather(
                    *(write_conversation(writer, n) for n in range(start, min(start + _AT_ONCE, size)))
                )

    asyncio.run(write())


def count_drops(folder: Path, size: int) -> tuple[int, int]:
    """Of planted copies, and of unrelated conversations."""
    with RunReader(folder) as reader:
        dropped = [is_copy(number) for number in range(size) if reader.rejections(str(number))]
    return sum(dropped), len(dropped) - sum(dropped)


def beside(commit: str, size: int) -> None:
    with tempfile.TemporaryDirectory(prefix="camel-rp-bench-") as scratch:
        older, folder = checked_out(commit, Path(scratch)), Path(scratch, "run")
        with ProcessPoolExecutor(1) as apart:
            apart.submit(write_run, folder, size).result()
        with closing(sqlite3.connect(folder / "run.sqlite")) as db:
            db.execute("PRAGMA user_version = 1")  # It uses nothing of a later format, so every release can read it.
        copy, seconds = shutil.copytree(folder, Path(scratch, "copy")), []
        for name, python, run in ((commit, older, folder), ("this version", [sys.executable], copy)):
            cost = measure([*python, "-m", "camel_rp", "curate", run])
            seconds.append(cost.seconds)
            print(
                f"{name}: {cost.seconds:.1f} s, {cost.peak_mb:.0f} MB; copies found, wrongly: {count_drops(run, size)}"
            )
    print(f"This version is {seconds[0] / seconds[1]:.1f} times as fast on {size:,} conversations.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=10_000, help=f"of the small run; the large has {_GROWTH} times it")
    parser.add_argument("--beside", metavar="COMMIT", help="only curate the large run, with that version and this one")
    options = parser.parse_args()
    small = max(options.size, _COPY_EVERY)
    if options.beside:
        return beside(options.beside, small * _GROWTH)
    command, seconds, is_met = [sys.executable, "-m", "camel_rp"], {"curate": [], "export": []}, True
    for size in (small, small * _GROWTH):
        with tempfile.TemporaryDirectory(prefix="camel-rp-bench-") as scratch:
            folder = Path(scratch, "run")
            # Apart, since a child's peak memory starts from its parent's.
            with ProcessPoolExecutor(1) as apart:
                apart.submit(write_run, folder, size).result()
            for verb, flags in (("curate", []), ("export", ["--out", Path(scratch, "hf")])):
                cost = measure([*command, verb, folder, *flags])
                seconds[verb].append(cost.seconds)
                print(
                    f"{verb} {size:>9,}: {cost.seconds:6.1f} s, {cost.cpu_seconds:6.1f} s CPU, {cost.peak_mb:4.0f} MB"
                )
            (found, wrongly), planted = count_drops(folder, size), size // _COPY_EVERY
        print(f"  found {found:,} of {planted:,} near-copies; dropped {wrongly:,} of {size - planted:,} unrelated")
        is_met &= found >= _LEAST_RECALL * planted and not wrongly
    for verb, (before, after) in seconds.items():
        print(f"{verb}: {after / before:.1f} times as long for {_GROWTH} times the size (at most {_MOST_SLOWDOWN})")
        is_met &= after / before <= _MOST_SLOWDOWN
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
