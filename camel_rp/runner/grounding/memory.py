"""The earlier conversations of one series, searched as documents."""

from collections import deque
from itertools import groupby
from typing import Self

from camel_rp.checks.plain import PlainRecord
from camel_rp.core.passages.retrieval import Passage, Question
from camel_rp.core.records import Record
from camel_rp.sources.documents.index import Index
from camel_rp.sources.documents.passages import passages_of
from camel_rp.store.reader import RunReader
from camel_rp.store.writer import RunWriter

_CONVERSATIONS_SAID, _MESSAGES_SAID, _LONGEST_SAID = 5, 8, 400
"""How much of its own words the AI user is reminded of."""


class Memory:
    def __init__(self) -> None:
        self._index = Index.new()
        self._count, self._latest = 0, ""
        self._latest_passages: list[Passage] = []
        self._said = deque[list[str]](maxlen=_CONVERSATIONS_SAID)

    @classmethod
    def as_it_was_for(cls, conversation: str, run: RunReader) -> Self:
        earlier: dict[str, Record] = {}
        while (conversation := run.meta(_follows(conversation))) and conversation not in earlier:
            if record := run.record(conversation):
                earlier[conversation] = record
        memory = cls()
        for record in reversed(earlier.values()):
            memory.add(record)
        return memory

    def note_for(self, conversation: str, store: RunWriter) -> None:
        """Store which conversation this one follows, so that a fork, which has no task file, can find the series."""
        if self._latest:
            store.note(_follows(conversation), self._latest)

    def close(self) -> None:
        self._index.close()

    def add(self, record: Record) -> None:
        self._count, self._latest, plain = self._count + 1, record.id, PlainRecord(record)
        self._latest_passages = []
        for turn, said in groupby(zip(plain.places, plain.dialogue, strict=True), lambda pair: pair[0][0]):
            text = "\n\n".join(f"{speaker}: {words}" for _, (speaker, words) in said)
            for _, heading, part, _ in passages_of("", text):
                place = f"number {self._count}, turn {turn}" + f": {heading}" * bool(heading)
                self._latest_passages.append(Passage(record.id, place, part))
        self._index.add(self._latest_passages, by_title=False)
        self._said.append([" ".join(text.split())[:_LONGEST_SAID] for text in plain.instructions[:_MESSAGES_SAID]])

    def recall(self, question: Question, count: int) -> list[Passage]:
        """The best passages, topped up from the last conversation: "as I said last time" has no word to search by."""
        found = dict.fromkeys([*self._index.search(question, count), *self._latest_passages])
        return [passage._replace(recalled=True) for passage in list(found)[:count]]

    def said_before(self) -> list[list[str]]:
        return list(filter(None, self._said))


def _follows(conversation: str) -> str:
    return f"follows {conversation}"
