"""What a check, or a person, has to say about a finished conversation."""

import re
from collections.abc import Iterable
from typing import NamedTuple

UNSCORED = "unscored: "
BY_HAND, JUDGE_MARK, CONTAMINATED = "by_hand", "judge", "contaminated"
FLAWED = "flawed"
"""Why a conversation is left out that has nothing before its first flawed answer."""
NEED = "need:"
"""The prefix of a need's mark, which its number follows."""
AGENT_ERROR = "agent_error"
"""In an evaluation, the flaw of a turn in which the user's own agent raised, or ran out of time."""
_TURN = re.compile(r"Turn ([1-9]\d{0,5}): ")


class Mark(NamedTuple):
    name: str
    rejects: bool
    score: float | None
    reason: str
    """It begins with `unscored: ` if the check gave no result, and then with `Turn N: ` if it blames a turn."""

    @property
    def bad_turn(self) -> int | None:
        return int(found[1]) if (found := _TURN.match(self.reason.removeprefix(UNSCORED))) else None

    @property
    def is_unscored(self) -> bool:
        return self.reason.startswith(UNSCORED)


class NeedVerdict(NamedTuple):
    need: str
    met: bool | None
    """None if the user never brought it up."""
    reason: str

    def as_mark(self, number: int) -> Mark:
        """The verdict as a mark that never rejects. The judge's overall mark does the rejecting."""
        score = None if self.met is None else float(self.met)
        return Mark(f"{NEED}{number}", False, score, f"{' '.join(self.need.split())}\n{self.reason}")


def need_verdicts(marks: Iterable[Mark]) -> list[NeedVerdict]:
    """The verdicts stored in these marks, in the order of the needs."""
    verdicts = []
    for mark in sorted(marks, key=lambda mark: (len(mark.name), mark.name)):
        if mark.name.startswith(NEED):
            need, _, reason = mark.reason.partition("\n")
            verdicts.append(NeedVerdict(need, None if mark.score is None else bool(mark.score), reason))
    return verdicts


def at_turn(turn: int | None, reason: str) -> str:
    return f"Turn {turn}: {reason}" if turn else reason


def rejecting(marks: list[Mark]) -> list[str]:
    """The names of the marks that keep a conversation out of exports. A person's mark outranks the others."""
    by_hand = [mark for mark in marks if mark.name == BY_HAND]
    return [mark.name for mark in by_hand or marks if mark.rejects]
