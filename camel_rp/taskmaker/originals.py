"""Whether a new task comes close to an example, or holds one of its names. In doubt it does: a task is cheap."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

from camel_rp.checks.words import ngrams, runs_of_words, words

_RUN = 8
"""So many words in a row are a quotation."""
_SHARED_PAIRS = 0.5
_LONGEST = 4000


class Originals:
    def __init__(self) -> None:
        self._runs: set[int] = set()
        self._with_pair: defaultdict[int, list[int]] = defaultdict(list)
        self._sizes: list[int] = []

    def add(self, *texts: str) -> None:
        for said in map(_without_figures, set(texts)):
            self._runs.update(map(hash, runs_of_words(said, _RUN)))
            pairs = _pairs(said)
            for pair in pairs:
                self._with_pair[pair].append(len(self._sizes))
            self._sizes.append(len(pairs))

    def has_one_like(self, text: str) -> bool:
        said = _without_figures(text)
        if not self._runs.isdisjoint(map(hash, runs_of_words(said, _RUN))):
            return True
        pairs = _pairs(said)
        shared = Counter(chain.from_iterable(self._with_pair.get(pair, ()) for pair in pairs))
        return any(2 * count >= _SHARED_PAIRS * (len(pairs) + self._sizes[each]) for each, count in shared.items())


def name_in(text: str, names: Iterable[str]) -> str:
    """The first of them that the text holds as whole words, if any."""
    said = f" {' '.join(words(text))} "
    return next((name for name in names if _is_telling(name) and f" {' '.join(words(name))} " in said), "")


def _is_telling(name: str) -> bool:
    """Whether a name is worth searching for. An initial is not."""
    return len(name.strip()) > 1 and bool(words(name))


def _without_figures(text: str) -> tuple[str, ...]:
    """The text's words with every number as 0, since a problem with other numbers is still the same problem."""
    return tuple("0" if word.isdigit() else word for word in words(text[:_LONGEST]))


def _pairs(said: tuple[str, ...]) -> set[int]:
    return set(map(hash, ngrams(["", *said, ""], 2)))
