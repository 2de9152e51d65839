"""A conversation as curation reads it: what was said, without the protocol's markers."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

from camel_rp.core.records import Message, Record
from camel_rp.core.requests import digest
from camel_rp.flows.roleplay.protocol import strip_markers
from camel_rp.store.reader import RunReader


@dataclass(frozen=True)
class Sample:
    record: Record

    @property
    def task(self) -> str:
        return self.record.specified_task or self.record.task

    @cached_property
    def texts(self) -> list[str]:
        return [self._text_of(message) for message in self.record.messages]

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
    def edition(self) -> str:
        """Names the conversation as it stands: one that goes on later gets another name."""
        return f"{self.record.id}-{digest([message.content for message in self.record.messages])}"

    def _text_of(self, message: Message) -> str:
        has_markers = self.record.instructions_from and message.role != "tool"
        said = strip_markers(message.content, message.role) if has_markers else message.content
        calls = [f"{call['name']}({call['arguments']})" for call in message.calls]
        return "\n".join(filter(None, [said, *calls]))


def samples(reader: RunReader, among: Container[str]) -> Iterator[Sample]:
    return (Sample(record) for record in reader.records() if record.id in among)
