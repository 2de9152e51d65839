"""The lists of an AI user that takes stock, each read from its reply once."""

from camel_rp.core.backend import Reply
from camel_rp.core.tape import Tape
from camel_rp.flows.roleplay import structured


class Lists:
    def __init__(self, tape: Tape) -> None:
        self._tape = tape
        self._read: dict[str, list[str]] = {}

    def at(self, step: int) -> list[str]:
        """What the AI user found missing when it spoke at that step."""
        reply = self._tape.steps[step - 1].reply if step else None
        return self.of(reply) if reply else []

    def of(self, reply: Reply) -> list[str]:
        if reply.text not in self._read:
            self._read[reply.text] = structured.to_do_in(reply)
        return self._read[reply.text]
