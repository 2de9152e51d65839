"""Passages in SQLite, and searching them with FTS5."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path, PurePosixPath
from typing import Self

from camel_rp.core.passages.retrieval import Passage, Question
from camel_rp.sources.documents.words import TOKENIZER, indexed, terms_of

_TABLES = f"""
    CREATE TABLE files (name TEXT PRIMARY KEY, checksum TEXT NOT NULL, fault TEXT NOT NULL);
    CREATE TABLE passages (id INTEGER PRIMARY KEY, file TEXT NOT NULL, heading TEXT NOT NULL, text TEXT NOT NULL);
    CREATE VIRTUAL TABLE search USING fts5(title, text, content='', tokenize="{TOKENIZER}");
"""
_BEST = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY bm25(search, 3, 1), rowid LIMIT ?"
_MATCHES = "SELECT count(*) FROM (SELECT 1 FROM search WHERE search MATCH ? LIMIT ?)"
_MOST_RANKED, _MOST_WEIGHED = 1000, 10_000
"""Ranking takes time by the match. So the rarest terms and the headings pick the candidates, and the commonest
terms are left out."""
_MOST_TERMS, _OF_EARLIER_REQUESTS, _OF_THE_ANSWER = 24, 6, 3
_LONGEST_TITLE = 100
_RANK_OFFSET = 2


class Index:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._matches = lru_cache(20_000)(self._count_matches)

    @classmethod
    def new(cls, path: Path | None = None) -> Self:
        """Without a path, it is in memory."""
        db = sqlite3.connect(path or ":memory:", check_same_thread=False)
        db.executescript(f"PRAGMA journal_mode = OFF; {_TABLES}")
        return cls(db)

    @classmethod
    def stored(cls, path: Path) -> Self:
        return cls(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False))

    def close(self) -> None:
        self._db.close()

    def add(self, passages: Iterable[Passage], *, by_title: bool = True) -> int:
        """Add one document's passages. With `by_title`, each is found by the document's name and title too."""
        count, title = 0, ""
        for count, (file, heading, text, _) in enumerate(passages, 1):
            if count == 1 and len(first_line := text.partition("\n")[0]) <= _LONGEST_TITLE < len(text):
                title = first_line * (heading in ("", "Page 1"))
            row = self._db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?)", [file, heading, text]).lastrowid
            names = indexed(f"{PurePosixPath(file).parent / PurePosixPath(file).stem} {title} {heading}") * by_title
            self._db.execute("INSERT INTO search (rowid, title, text) VALUES (?, ?, ?)", [row, names, indexed(text)])
        self._matches.cache_clear()
        return count

    def note_file(self, name: str, checksum: str, fault: str) -> None:
        self._db.execute("INSERT INTO files VALUES (?, ?, ?)", [name, checksum, fault])

    def finish(self) -> None:
        self._db.execute("INSERT INTO search (search) VALUES ('optimize')")
        self._db.commit()

    def __len__(self) -> int:
        return int(self._db.execute("SELECT coalesce(max(id), 0) FROM passages").fetchone()[0])

    def checksums(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT name, checksum FROM files"))

    def faults(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT name, fault FROM files WHERE fault != ''"))

    def outline(self) -> Iterator[tuple[int, str, int]]:
        """The number, file and length of each passage. Numbers count from 1."""
        return self._db.execute("SELECT id, file, length(text) FROM passages")

    def passage(self, number: int) -> Passage:
        return Passage(*self._db.execute("SELECT file, heading, text FROM passages WHERE id = ?", [number]).fetchone())

    def search(self, question: Question, count: int, also: Sequence[int] = ()) -> list[Passage]:
        """`also` is a ranking by other means, which counts as much as that by words."""
        ranking = self.ranking(question, 2 * count)
        return list(map(self.passage, (_merged(ranking, also) if also else ranking)[:count]))

    def ranking(self, question: Question, count: int) -> list[int]:
        """The best passages' numbers, searched with and without the earlier talk, in case the subject changed."""
        asked = self._rarest(question.asked, _MOST_TERMS)
        earlier = self._rarest(question.before, _OF_EARLIER_REQUESTS, but=asked)
        earlier += self._rarest(question.answered, _OF_THE_ANSWER, but=asked + earlier)
        alone = self._best(asked, [], count)
        return _merged(self._best(asked + earlier, asked, count), alone) if earlier else alone

    def _rarest(self, text: str, count: int, but: Sequence[str] = ()) -> list[str]:
        return sorted((t for t in terms_of(text) if t not in but and self._matches(t)), key=self._matches)[:count]

    def _best(self, terms: list[str], doubled: list[str], count: int) -> list[int]:
        terms = sorted(terms, key=self._matches)
        sums = list(zip(terms, accumulate(map(self._matches, terms)), strict=True))
        if not terms:
            return []
        rare = [term for term, matches in sums if matches <= _MOST_RANKED] or terms[:1]
        weighed = [term for term, matches in sums if matches < _MOST_WEIGHED] or terms[:1]
        again = [term for term in weighed if term in doubled]
        # A phrase counts once for each time that it stands in the query.
        query = _any_of(weighed + again)
        if common := weighed[len(rare) :]:
            best = self._ranked(f"({_any_of(rare)} OR title: ({_any_of(common)})) AND ({query})", count)
            if len(best) == count:
                return best
        return self._ranked(query, count)

    def _ranked(self, query: str, count: int) -> list[int]:
        return [number for [number] in self._db.execute(_BEST, [query, count])]

    def _count_matches(self, term: str) -> int:
        return int(self._db.execute(_MATCHES, [term, _MOST_WEIGHED]).fetchone()[0])


def _any_of(terms: Sequence[str]) -> str:
    return " OR ".join(terms)


def _merged(*rankings: Sequence[int]) -> list[int]:
    """The first of each ranking, and then the rest by reciprocal rank fusion."""
    scores = Counter[int]()
    for ranking in rankings:
        scores.update({number: 10**6 // (_RANK_OFFSET + rank) for rank, number in enumerate(ranking)})
    firsts = [ranking[0] for ranking in rankings if ranking]
    return list(dict.fromkeys([*firsts, *dict(scores.most_common())]))
