"""What the AI user has asked for so far, to tell a new request from an old one in other words."""

import re
from collections.abc import Sequence

from camel_rp.core.records import Message

_STEM = re.compile(r"\b(\d+|\w{4})\w*")
_NAME = re.compile(r" (?<=[a-z,] )(?!I\b)([A-Z]\w{0,3})")
_ARTICLE = re.compile(r" (?:an?|the)(?= \w{3})")
_LABELS = frozenset({"inst", "inpu", "none"})
_COMPLAINT = re.compile(r"\b(?:wrong|incorrect|mistake|fix|missing|lacks|leaves out|stub|fails|not|\w+n't)\b", re.I)
_FEWEST_STEMS, _KNOWN_SHARE = 5, 0.7


class Asked:
    def __init__(self, said: Sequence[Message]) -> None:
        self._said = said
        self._read = 0
        self._earlier: list[set[str]] = []
        self._latest = "", set[str]()

    def in_one_message(self, request: str, *, wholly: bool) -> bool:
        return self._is_within(request, self._messages(), 1 if wholly else _KNOWN_SHARE) or self._is_copy(request)

    def is_half_known(self, request: str) -> bool:
        """Whether the last request has half of its words."""
        return self._is_within(request, self._messages()[-1:], 0.5)

    def over_all_messages(self, request: str) -> bool:
        is_verbatim = any(each.content == request for each in self._said) or self._is_copy(request)
        return is_verbatim or self._is_within(request, [set[str]().union(*self._messages())], _KNOWN_SHARE)

    def _is_copy(self, request: str) -> bool:
        """One with too few words to judge by may differ from an earlier one in its articles alone."""
        if len(stems := self._stems(request)) >= _FEWEST_STEMS or stems not in self._messages():
            return False
        earlier = (each.content for each in self._said if each.role == "user" and each.content != request)
        return _ARTICLE.sub("", request) in (_ARTICLE.sub("", each) for each in earlier)

    def _messages(self) -> list[set[str]]:
        self._earlier += [self._stems(each.content) for each in self._said[self._read :] if each.role == "user"]
        self._read = len(self._said)
        return self._earlier

    def _stems(self, text: str) -> set[str]:
        if text != self._latest[0]:  # A request that passes is the next message.
            self._latest = text, _names(text).union(_STEM.findall(text.casefold())) - _LABELS
        return self._latest[1]

    def _is_within(self, request: str, candidates: list[set[str]], share: float) -> bool:
        """One new figure or name makes a new request."""
        stems = self._stems(request)
        most_new = (1 - share) * len(stems)
        return len(stems) >= _FEWEST_STEMS and any(
            len(new) <= most_new and not (new & _names(request) or any(map(str.isdigit, new)))
            for new in map(stems.difference, candidates)
        )


def names_a_fault(request: str) -> bool:
    return bool(_COMPLAINT.search(request))


def _names(text: str) -> set[str]:
    return set(map(str.casefold, _NAME.findall(text)))
