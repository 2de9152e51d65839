"""How indexing grows with the documents, what a search costs beside a call, and that a second start indexes nothing."""

import argparse
import itertools
import random
import sys
import time
from contextlib import closing
from pathlib import Path

from bench import bench, measure

from camel_rp.core.passages.retrieval import Question
from camel_rp.sources.documents.index import Index

_GROWTH, _MOST_SLOWDOWN, _MOST_MB, _MOST_CALLS_A_SEARCH = 10, 12, 300, 20
_CONVERSATIONS, _TURNS, _SEARCHES = 300, 10, 300
_WORDS = ["".join(letters) for letters in itertools.product("bdfgklmnprstvz", "aeiou", "lmnrst", "aeiou", "dklmnprst")]
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def words(draw: random.Random, count: int) -> str:
    return " ".join(draw.choices(_WORDS, cum_weights=_ZIPF, k=count))


def write_pages(folder: Path, count: int) -> None:
    """Each has three sections of 100 words. Every tenth is HTML."""
    folder.mkdir()
    for number in range(count):
        draw = random.Random(number)
        parts = [(1 + bool(place), words(draw, 3), words(draw, 100)) for place in range(3)]
        if number % 10:
            text = "".join(f"{'#' * level} {heading}\n\n{body}\n\n" for level, heading, body in parts)
        else:
            text = "".join(f"<h{level}>{heading}</h{level}><p>{body}</p>" for level, heading, body in parts)
        (folder / f"{number}.{'md' if number % 10 else 'html'}").write_text(text)


def cpu_of_a_search(path: Path) -> float:
    """A question of 15 words, after earlier questions and an answer."""
    draw = random.Random(0)
    questions = [Question(words(draw, 15), words(draw, 30), words(draw, 100)) for _ in range(_SEARCHES)]
    with closing(Index.stored(path)) as index:
        began = time.process_time()
        assert all(len(index.search(question, 4)) == 4 for question in questions)
        return (time.process_time() - began) / _SEARCHES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1000, help=f"of the small set; the large has {_GROWTH} times it")
    small, seconds, is_met = parser.parse_args().pages, [], True
    with bench(_CONVERSATIONS, "--turns", _TURNS) as trial:
        bare = measure(trial.generate("bare", "--limit", 1))
        plain = measure(trial.generate("plain"))
        call = (plain.cpu_seconds - bare.cpu_seconds) / trial.take_stats()["answered"]
        print(f"A plain call takes {1000 * call:.2f} ms of CPU.")
        for pages in (small, small * _GROWTH):
            write_pages(folder := trial.scratch / f"pages-{pages}", pages)
            command = trial.generate(f"run-{pages}", "--documents", folder, "--limit")
            first = measure([*command, 1])
            (index,) = (trial.scratch / f"run-{pages}/documents").iterdir()
            written, second = index.stat().st_mtime_ns, measure([*command, 2])
            is_reused, search = index.stat().st_mtime_ns == written, cpu_of_a_search(index)
            seconds.append(first.seconds - bare.seconds)
            print(
                f"{pages:,} pages: indexed in {seconds[-1]:.1f} s and {first.peak_mb:.0f} MB. A second start takes"
                f" {second.seconds - bare.seconds:.1f} s more than a run without, and indexes"
                f" {'nothing' if is_reused else 'again'}."
                f" A search takes {1000 * search:.1f} ms, {search / call:.1f} calls."
            )
            is_met &= is_reused and first.peak_mb < _MOST_MB and search < _MOST_CALLS_A_SEARCH * call
    print(f"{seconds[1] / seconds[0]:.1f} times as long for {_GROWTH} times the pages (at most {_MOST_SLOWDOWN})")
    sys.exit(not (is_met and seconds[1] / seconds[0] <= _MOST_SLOWDOWN))


if __name__ == "__main__":
    main()
