"""Reading the reply of an agent that has tools, so that no bad call enters the transcript."""

from collections.abc import Mapping
from dataclasses import dataclass

from camel_rp.core.backend import Json, Reply
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.core.replies.reading import Reading, ReadReply, plain
from camel_rp.core.requests import digest
from camel_rp.core.tool_use.calls_in_text import calls_in
from camel_rp.core.tool_use.functions import Tool
from camel_rp.core.tool_use.schemas import SchemaTool

BAD_CALL = "bad_call"
CALL_ID_LENGTH = 9  # The only length that Mistral's templates take.
_UNREADABLE = "Its tool call could not be read. Make the call again, as valid JSON with a name and its arguments."


@dataclass(frozen=True, slots=True)
class CallRules:
    toolbox: Mapping[str, Tool | SchemaTool]
    read_words: ReadReply
    may_call: bool

    def take_calls_from_text(self, reply: Reply, place: int) -> None:
        """Move valid calls from the reply's text into its `tool_calls`, before it is journaled. The raw text stays."""
        if reply.tool_calls or not (found := calls_in(split_reasoning(reply.text)[1], self.toolbox)):
            return
        if not self._objection(found.calls, is_strict=True):
            reply.tool_calls = [{"id": digest(place, n)[:CALL_ID_LENGTH], **call} for n, call in enumerate(found.calls)]

    def read(self, reply: Reply) -> Reading:
        """A reply that calls tools needs no words, and is not yet the agent's answer."""
        reading = plain(reply)
        in_text = calls_in(reading.text, self.toolbox)
        if not (reply.tool_calls or in_text):
            return self.read_words(reply)
        if reading.fault not in ("", "empty_reply"):
            return reading
        if not self.may_call:
            return Reading(reading.text, "tool_limit")
        if in_text and not reply.tool_calls:
            return Reading(reading.text, BAD_CALL, self._objection(in_text.calls, is_strict=True) or _UNREADABLE)
        objection = self._objection(reply.tool_calls, is_strict=False)
        return Reading(in_text.words if in_text else reading.text, BAD_CALL * bool(objection), objection)

    def _objection(self, calls: list[Json], *, is_strict: bool) -> str:
        """What is wrong with the calls, if anything.

        Unless `is_strict`, a bad call to a Python function passes here, and gets an error as its result.
        """
        has_schemas = any(isinstance(tool, SchemaTool) for tool in self.toolbox.values())
        for call in calls:
            if not (tool := self.toolbox.get(call["name"])):
                if is_strict or has_schemas:
                    return f"There is no tool {call['name'][:80]!r}. The tools are: {', '.join(self.toolbox)}."
            elif (is_strict or isinstance(tool, SchemaTool)) and (objection := tool.objection(call["arguments"])):
                return f"The arguments of its call to {tool.name} do not fit: {objection}."
        return ""
