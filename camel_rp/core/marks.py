"""What a check, or a person, has to say about a finished conversation."""

import re
from typing import NamedTuple

UNSCORED = "unscored: "
BY_HAND, JUDGE_MARK, CONTAMINATED = "by_hand", "judge", "contaminated"
FLAWED = "flawed"
"""Why a conversation is left out that has nothing before its first flawed answer."""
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


def at_turn(turn: int | None, reason: str) -> str:
    return f"Turn {turn}: {reason}" if turn else reason


def rejecting(marks: list[Mark]) -> list[str]:
    """The names of those that keep a conversation out of exports. A person's mark outranks the others."""
    by_hand = [mark for mark in marks if mark.name == BY_HAND]
    return [mark.name for mark in by_hand or marks if mark.rejects]
