"""What the seed decides about a conversation: about how long it is, what happens in it, and how its user writes."""

import random
import re
from dataclasses import dataclass, field
from functools import lru_cache

from camel_rp.core.agent import Agent
from camel_rp.core.chat import Chat
from camel_rp.core.errors import UsageError
from camel_rp.core.passages.retrieval import SERIES
from camel_rp.core.records import BRIEF, PAPER, Task
from camel_rp.flows.roleplay.base import RolePlayBase
from camel_rp.flows.roleplay.row_plan import RowPlan
from camel_rp.sources.taskfile.checklists import needs_in

_TURNS = {2: 1, 3: 5, 4: 6, 5: 5, 6: 3, 7: 2, 8: 1.5, 10: 0.5}
"""The possible numbers of turns, each with its weight in the draw."""
_MOVES_WITHOUT_AN_END = 12
_TURNS_UNDER_PRESSURE = (3, 4, 5)
_SPREAD_OF_PEOPLE, _SPREAD_OF_MESSAGES = 0.6, 0.25
_FEWEST_WORDS, _MOST_WORDS = 4, 120
_VOICES = (
    *("terse", "rambling", "careless", "second_language", "impatient"),
    *("formal", "breezy", "anxious", "businesslike", "sarcastic", "dictating"),
)
_SHARE_WITH_A_VOICE, _SHARE_IN_LOWER_CASE = 0.25, 0.4
_MOVE = re.compile(r"(?:(?P<name>[\w-]+)(?P<early> \(early\))?: +)?(?P<words>.+)")
_TURNS_AFTER_AN_EARLY_MOVE = 2


@dataclass(frozen=True, slots=True)
class Outline:
    """A plan that guides the AI user, and never stops it. It is stored, so it survives a higher limit or a fork."""

    protocol: str
    """`brief` or `paper`. Empty if the assistant had already answered before this outline was drawn."""
    manner: str
    opening_words: int
    moves: list[str]
    """By name, one for each later message."""
    words: list[int]
    """The length of each later message, in words."""
    turns_before: int = 1
    """How many of the user's messages come before the first move."""
    ends: bool = True
    """Whether the conversation is to end after its moves. If not, they come round again."""
    is_lower_case: bool = False
    language: str = ""
    """The user's, if the task's row names it."""
    has_set_length: bool = False
    """Whether the task's row says how many messages the user sends."""
    has_known_result: bool = False
    """Whether the task's row says what has to come out, so that nothing may be invented that changes it."""
    labels_answer: bool = False
    """Whether a check is to read the result from the assistant's words."""
    presses: bool = False
    """Whether the user pushes against a rule of the system prompt."""
    needs: list[str] = field(default_factory=list)
    """Those of the task's row, which outrank the brief's."""

    def place_after(self, turns: int) -> int | None:
        """The index in `moves` and `words` of the message that follows this many turns. None if the plan has none."""
        place = turns - self.turns_before
        return None if place < 0 or (self.ends and place >= len(self.moves)) else place % len(self.moves)


@dataclass(frozen=True, slots=True)
class Move:
    name: str
    words: str
    is_early: bool
    """It needs later turns, in which it is put to the test."""


@lru_cache(16)
def moves_in(text: str) -> tuple[Move, ...]:
    """One a line. A move without a name is known by its words."""
    lines = (_MOVE.fullmatch(line.strip()) for line in text.splitlines() if not line.lstrip().startswith("#"))
    moves = tuple(Move(line["name"] or line["words"], line["words"], bool(line["early"])) for line in lines if line)
    if not moves:
        raise UsageError("The prompt moves.txt has no move. Write one a line, such as: revise: have one part changed")
    return moves


def protocol_of(chat: Chat) -> str:
    return BRIEF if chat.variables["take_stock"] else PAPER


def draw_outline(chat: Chat, flow: RolePlayBase, task: Task) -> Outline:
    seed, is_played = chat.engine.role_models.model_for(Agent("user")).seed or 0, "user" not in flow.options["human"]
    draw = random.Random(f"{seed} {chat.id}")
    # The conversations of a series are one person's.
    person = random.Random(f"{seed} {series}") if (series := chat.variables.get(SERIES)) else draw
    scale = person.lognormvariate(0, _SPREAD_OF_PEOPLE)
    manner, is_lower_case = _draw_manner(person, task) if flow.has_manners and is_played else ("", False)

    row = RowPlan() if flow.takes_runs else RowPlan.of(task)

    # With --extend only the limit ends a conversation, so that a higher one goes on.
    ends, given = not flow.options["extend"], flow.turns_given(chat, task)
    presses = chat.variables["presses"]
    turns = draw.choice(_TURNS_UNDER_PRESSURE) if presses else draw.choices(list(_TURNS), list(_TURNS.values()))[0]
    turns = min(row.turns or turns, flow.most_turns)
    count = turns - (not given) if ends else _MOVES_WITHOUT_AN_END
    # A move changes the work, and so would change a result that is known.
    may_change = presses or not chat.variables["has_known_result"]
    has_moves = count and is_played and chat.variables["take_stock"] and may_change
    needs_column = chat.engine.checked.get("needs") or "needs" * presses
    moves = _draw_moves(draw, moves_in(chat.prompt("moves")), count) if has_moves else []
    first, later = flow.usual_words
    was_answered = any(step.agent == "assistant" and step.kind in ("call", "say") for step in chat.tape.played)
    return Outline(
        protocol="" if was_answered else protocol_of(chat),
        manner=manner,
        opening_words=row.words_of(0) or _draw_words(draw, first * scale),
        moves=moves,
        words=[row.words_of(place + 1) or _draw_words(draw, later * scale) for place in range(len(moves))],
        turns_before=given or 1,
        ends=ends or not moves,
        is_lower_case=is_lower_case,
        language=row.language if flow.has_manners else "",
        has_set_length=bool(row.turns and (moves or turns == 1)),
        has_known_result=chat.variables["has_known_result"],
        labels_answer="answer" in chat.engine.checked,
        presses=presses,
        needs=needs_in(task, needs_column),
    )


def _draw_moves(draw: random.Random, moves: tuple[Move, ...], count: int) -> list[str]:
    """Draw moves from a shuffled deck, so that a conversation seldom has one twice."""
    drawn: list[Move] = []
    deck: list[Move] = []
    for later in reversed(range(count)):
        fitting = [move for move in moves if later >= _TURNS_AFTER_AN_EARLY_MOVE or not move.is_early] or list(moves)
        deck = [move for move in deck if move in fitting] or draw.sample(fitting, len(fitting))
        drawn.append(deck.pop())
    return [move.name for move in drawn]


def _draw_words(draw: random.Random, usual: float) -> int:
    """A message's length, near `usual`, since a person stays brief or wordy throughout."""
    return min(max(round(usual * draw.lognormvariate(0, _SPREAD_OF_MESSAGES)), _FEWEST_WORDS), _MOST_WORDS)


def _draw_manner(person: random.Random, task: Task) -> tuple[str, bool]:
    """The user's manner, from the row or a name in `manner.txt`, and whether they type in lower case."""
    if given := str(task.metadata.get("manner") or "").strip():
        return given, False
    if person.random() < _SHARE_WITH_A_VOICE:
        return person.choice(_VOICES), False
    return "plain", person.random() < _SHARE_IN_LOWER_CASE
