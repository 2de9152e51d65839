"""A conversation as a check reads it: what an export takes of it, without the protocol's markers."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from camel_rp.core.records import Message, Record
from camel_rp.core.requests import digest
from camel_rp.flows.stored import without_markers


@dataclass(frozen=True)
class PlainRecord:
    whole: Record

    @cached_property
    def record(self) -> Record:
        return self.whole.as_checked()

    @property
    def task(self) -> str:
        return self.record.specified_task or self.record.task

    @cached_property
    def texts(self) -> list[str]:
        return [self.text_of(message) for message in self.record.messages]

    @cached_property
    def text(self) -> str:
        return "\n".join(self.texts)

    @property
    def characters(self) -> int:
        return sum(map(len, self.texts))

    @property
    def instructions(self) -> list[str]:
        return [text for message, text in zip(self.record.messages, self.texts, strict=True) if message.role == "user"]

    @property
    def dialogue(self) -> list[tuple[str, str]]:
        return [(message.speaker, text) for message, text in zip(self.record.messages, self.texts, strict=True)]

    @property
    def places(self) -> list[tuple[int, str]]:
        """The turn and the role of each message."""
        messages = self.record.messages
        turns = accumulate((message.ends_turn for message in messages), initial=1)
        return [(turn, message.role) for turn, message in zip(turns, messages, strict=False)]

    @property
    def edition(self) -> str:
        """An id for the conversation as it now stands, which changes if it goes on."""
        return f"{self.record.id}-{digest([message.content for message in self.record.messages])}"

    def text_of(self, message: Message) -> str:
        said = message.content
        if message.role != "tool":
            said = without_markers(self.record, said, message.role)
        if not message.tool_calls:
            return said
        calls = [f"{call['name']}({call['arguments']})" for call in message.calls]
        return "\n".join(filter(None, [said, *calls]))


_last = [PlainRecord(Record(id="", flow="", task="", stop_reason=""))]


def plain(record: Record) -> PlainRecord:
    """The record's plain form. The last one is cached, since several checks read one record in a row."""
    found = _last[0]
    if found.whole is not record:
        found = _last[0] = PlainRecord(record)
    return found
