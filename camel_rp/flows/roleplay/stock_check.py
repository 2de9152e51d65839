"""Holds an AI user that takes stock to its lists, which a small model loses, starts afresh or ignores."""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise

import orjson

from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.reading import Reading
from camel_rp.flows.roleplay import portions, unwritten
from camel_rp.flows.roleplay.asked import Asked, names_a_fault
from camel_rp.flows.roleplay.stems import telling
from camel_rp.flows.roleplay.unasked import Unasked
from camel_rp.flows.roleplay.views import Views
from camel_rp.flows.turns import guards

_REPETITION, _EARLY_DONE = guards.repetition.__name__, guards.early_done.__name__
_NO_INSTRUCTION = guards.no_instruction.__name__
_NOT_ASKED_FOR = "It ended the task, but you have not asked for this yet: {}. Ask for it, unless it is written above."
_NEXT_ON_THE_LIST = "You have had that already. Unless it is written above, ask for the next piece: {}"
_GOAL_UNSAID = 'It did not say what it is about. Write the words "{}" into "message".'
_MISSED = "It lost a part of the first piece. Reply with this: {}"
_GOING_OVER = re.compile(
    r"Instruction: (review|finali[sz]e|confirm|proofread|summar(?=i[sz]e the results))(?:i[sz]e)?\b", re.IGNORECASE
)
_BARE_ANSWER = re.compile(r"Instruction: (?:write|give|state) the (final answer)(?: \w+)?\.?\n", re.IGNORECASE)

_WORDS_OF_A_REQUEST = 4


class StockCheck:
    def __init__(self, chat: Chat, views: Views, active: list[guards.Guard], *, markers: bool) -> None:
        self._chat, self._views, self._guards, self._markers = chat, views, active, markers
        self.asked = Asked(chat.messages)
        self._unasked, self._searched = Unasked(self._task), 0

    def verdict(self, reading: Reading, reply: Reply, read: Callable[[str], Reading]) -> Reading:
        """`reading` is the guards' verdict on the reply, and `read` gives theirs on other words."""
        if reading.fault not in ("", _REPETITION):
            return reading
        if reading.done:
            if guards.early_done in self._guards and not self._sent_back_for() and (lost := self._lost()):
                return Reading(reading.text, _EARLY_DONE, _NOT_ASKED_FOR.format("; ".join(lost)))
            return reading
        if not self._chat.messages:
            check = self._unless_first_piece_is_missed if self._markers else self._unless_goal_is_unsaid
            return reading if reading.fault else check(reading, reply)
        if guards.repetition not in self._guards:
            return reading
        if reading.fault and self._markers and self._sent_back_for() == _REPETITION:
            # It may bring its list up to date, and copy its old instruction however often it is told.
            for piece in unwritten.forgotten(self._views.lists.of(reply)[:1], self._task, self._chat.messages):
                if not (instead := read(f"Instruction: {piece}\nInput: None")).fault:
                    return instead
        return self._unless_asked_before(reading, reply)

    def not_asked(self) -> list[str]:
        """The rest of the user's last list and, since a list may lack some, what only the task speaks of."""
        of_the_task = unwritten.words(self._task, self._chat.messages) if self._markers else []
        return self._views.lists.at(self.last_asked())[1:] + of_the_task

    def last_asked(self) -> int:
        for message in reversed(self._chat.messages):
            if message.role == "user":
                return message.step
        return 0

    @property
    def _task(self) -> str:
        return str(self._chat.variables["task"])

    def _lists(self) -> list[list[str]]:
        return [self._views.lists.at(message.step) for message in self._chat.messages if message.role == "user"]

    def _still_listed(self) -> list[str]:
        """The rest of the last list, without the pieces that stay on it though they have had their turn."""
        if self._views.handout.is_divided and (held_back := self._views.handout.pieces_left()):
            return held_back
        if not (rest := list(filter(None, self._views.lists.at(self.last_asked())[1:]))):
            return []
        had_their_turn = {piece for pieces in self._lists() for piece in pieces[:1]}
        # An instruction may ask for several pieces at once.
        asked = telling(self._chat.tape.steps[self.last_asked() - 1].text)
        left = [piece for piece in rest if piece not in had_their_turn]
        return self._without_unasked([piece for piece in left if not _is_spelt_out(piece, asked)])

    def _without_unasked(self, pieces: list[str]) -> list[str]:
        return [piece for piece in pieces if not self._came_unasked(piece)]

    def _came_unasked(self, piece: str) -> bool:
        said = self._chat.messages
        for asked, answer in pairwise(said[self._searched :]):
            if asked.role == "user":
                self._unasked.add(asked.content, answer.content)
        self._searched = len(said)
        return piece in self._unasked

    def _lost(self) -> list[str]:
        """The pieces that were dropped from a list before their turn came, or were never listed."""
        if not self._markers:
            return []
        lists, said = self._lists(), self._chat.messages
        had_their_turn = {piece for pieces in lists for piece in pieces[:1]}
        put_off = [piece for pieces in lists for piece in pieces if piece not in had_their_turn]
        forgotten = put_off and self._without_unasked(unwritten.forgotten(put_off, self._task, said))
        return forgotten or self._without_unasked(unwritten.passed_over(self._task, said))

    def _unless_first_piece_is_missed(self, opening: Reading, reply: Reply) -> Reading:
        """The assistant heeds the instruction over the task, so "three rows" for 5 loses a requirement."""
        if guards.no_instruction not in self._guards or any(self._drafts()):
            return opening
        words = (listed := self._views.lists.of(reply)) and portions.missed(self._task, opening.text, listed)
        if not words:
            return opening
        # Told of the first piece alone, it drops the others from its list.
        right = orjson.dumps({"to_do": [words, *listed[1:]], "instruction": words}).decode()
        return Reading(opening.text, _NO_INSTRUCTION, _MISSED.format(right))

    def _unless_goal_is_unsaid(self, opening: Reading, reply: Reply) -> Reading:
        """Having put its goal on the list, a small model may write as if the assistant could read it there."""
        variables = self._chat.variables
        goal = variables.get("goal") or self._task
        if guards.no_instruction not in self._guards or variables["dialogue_language"] or any(self._drafts()):
            return opening
        if list(map(telling, self._views.lists.of(reply))) == [telling(goal)] and unwritten.leaves_out(
            opening.text, goal
        ):
            return Reading(opening.text, _NO_INSTRUCTION, _GOAL_UNSAID.format(goal[:1].lower() + goal[1:]))
        return opening

    def _unless_asked_before(self, request: Reading, reply: Reply) -> Reading:
        """A small model rewords old requests, most of all past the end of its list."""
        left = self._still_listed() if self._markers else []
        sent_back_for = self._sent_back_for()
        is_idle = self._markers and self._goes_over_finished_work(request.text, reply, is_past_the_list=not left)
        # It was told to name what is different or wrong, and has found nothing.
        is_old_again = sent_back_for == _REPETITION and (
            is_idle or (not left and self.asked.over_all_messages(request.text))
        )
        if is_old_again or (self._markers and not left and self._has_run_dry(request.text, reply)):
            return request if self._lost() else Reading(done=True)
        if is_idle and not sent_back_for:
            return Reading(request.text, _REPETITION)
        if request.fault or (not sent_back_for and self._is_met(request.text, has_more_listed=bool(left))):
            return Reading(request.text, _REPETITION, _NEXT_ON_THE_LIST.format(left[0]) if left else "")
        return request

    def _is_met(self, request: str, *, has_more_listed: bool) -> bool:
        if self.asked.in_one_message(request, wholly=has_more_listed):
            return True
        return self._markers and self._came_unasked(request) and not names_a_fault(request)

    def _goes_over_finished_work(self, request: str, reply: Reply, *, is_past_the_list: bool) -> bool:
        """It names no fault, and asks for a needless review, has had every piece, or has begun its list again."""
        if verb := _GOING_OVER.match(request) or (is_past_the_list and _BARE_ANSWER.match(request)):
            is_idle = verb[1].casefold() not in self._task.casefold()
        elif self._views.handout.is_divided and not self._views.handout.pieces_left():
            is_idle = not self._lost()
        else:
            listed = self._views.lists.of(reply) if is_past_the_list else []
            # One piece may rightly stay on the list for several turns, each with a request of its own.
            is_suspect = len(listed) > 1 or (bool(listed) and self.asked.is_half_known(request))
            is_idle = is_suspect and self._lists_only_old_work(reply)
        return is_idle and not names_a_fault(request)

    def _has_run_dry(self, request: str, reply: Reply) -> bool:
        """A rejected draft of this turn listed finished work alone, and this one is about that work and no fault."""
        empty_handed = (draft for fault, draft in self._drafts() if fault in (_REPETITION, _NO_INSTRUCTION))
        if not any(map(self._lists_only_old_work, empty_handed)):
            return False
        is_old = self._lists_only_old_work(reply) or unwritten.names_an_old_piece(request, self._lists())
        return is_old and not names_a_fault(request)

    def _lists_only_old_work(self, reply: Reply) -> bool:
        listed = self._views.lists.of(reply)
        return bool(listed) and unwritten.are_all_old(listed, self._lists(), self._chat.messages)

    def _sent_back_for(self) -> str:
        """Which guess a draft of this turn has been rejected on. A turn gets one at most."""
        return next((fault for fault, _ in self._drafts() if fault in (_REPETITION, _EARLY_DONE)), "")

    def _drafts(self) -> Iterator[tuple[str, Reply]]:
        """The user's earlier tries at this turn, each after its fault."""
        said = self._chat.messages
        for step in self._chat.tape.played[said[-1].step if said else 0 :]:
            if step.agent == "user" and step.reading and step.reply:
                yield step.reading.fault, step.reply


def _is_spelt_out(piece: str, asked: set[str]) -> bool:
    """An instruction may mention a later piece by its short name, and not ask for it."""
    return len(words := telling(piece)) >= _WORDS_OF_A_REQUEST and words <= asked
