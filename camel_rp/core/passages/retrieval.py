"""Passages, the library that finds them, and reading back what an agent was shown."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.journal import Step
from camel_rp.core.records import Message

RETRIEVAL, EMBEDDING = "retrieval", "embedding"
"""Kinds of step."""
ASIDE = "aside"
"""In a retrieval's request: it was for a side call, and the agent's later turns do not see it."""
EMBEDDER = "embedder"
SERIES = "remembered_as"
"""The variable that names a conversation's series."""
_EARLIER_REQUESTS = 3
_LONGEST_TO_EMBED = 1000


class Passage(NamedTuple):
    file: str
    """For a recalled one, the id of the earlier conversation."""
    heading: str
    text: str
    recalled: bool = False


@dataclass(frozen=True, slots=True)
class Question:
    asked: str
    before: str = ""
    """What was asked earlier in the conversation, which a follow-up such as "and its price?" leans on."""
    answered: str = ""

    @classmethod
    def of(cls, transcript: Sequence[Message], agent: str, task: str) -> "Question":
        said = [message for message in transcript if message.role != "tool" and message.content]
        heard = [*[task] * bool(task), *(message.content for message in said if message.speaker != agent)]
        *earlier, asked = heard or [""]
        answered = next((message.content for message in reversed(said) if message.speaker == agent), "")
        return cls(asked, "\n".join(dict.fromkeys([*earlier[:1], *earlier[-_EARLIER_REQUESTS:]])).strip(), answered)

    @property
    def to_embed(self) -> str:
        return f"{self.before[-_LONGEST_TO_EMBED // 3 :]}\n{self.asked[:_LONGEST_TO_EMBED]}".strip()


@dataclass(frozen=True, slots=True)
class Search:
    conversation: str
    agent: str
    documents: tuple[str, ...]
    """The agent's own. Without any, it reads the run's."""
    question: Question
    vector: str = ""
    """The question's embedding, as a reply holds it."""


class Library(Protocol):
    async def search(self, search: Search) -> list[Passage]:
        """The best passages of the agent's documents, then those of the earlier conversations in the series."""

    async def said_before(self, conversation: str) -> list[list[str]]:
        """The user's messages in each of the latest conversations before this one in its series."""


@dataclass(frozen=True)
class Grounding:
    """What a run gives its agents to look up."""

    has_documents: bool = False
    remembers: bool = False
    embeds: bool = False
    readers: Collection[str] | None = None
    """The agents that are shown passages. If the flow does not say, every agent but the `user`."""

    def reads(self, agent: Agent) -> bool:
        return bool(agent.documents) or (self.has_documents and self.reaches(agent))

    def recalls(self, agent: Agent) -> bool:
        return self.remembers and self.reaches(agent)

    def reaches(self, agent: Agent) -> bool:
        return agent.name != "user" if self.readers is None else agent.name in self.readers


def is_shown(place: Json) -> bool:
    """Whether this retrieval showed the passage, and did not just list one that was shown earlier.

    A retrieval's result has an entry, or place, for each passage. A shown one has its span in the step's text.
    """
    return "span" in place or "text" in place


def text_of(place: Json, retrieval: Step) -> str:
    """The text of a passage that this retrieval showed."""
    return str(place.get("text") or retrieval.text[slice(*place["span"])])


def sources_of(steps: Iterable[Step], messages: Sequence[Message]) -> list[Json]:
    """A record's `sources`: each passage of each turn."""
    sources: list[Json] = []
    texts: dict[str, str] = {}
    for step in steps:
        if step.kind != RETRIEVAL or not messages or step.number > messages[-1].step:
            continue
        turn = 1 + sum(message.ends_turn for message in messages if message.step < step.number)
        for place in step.result:
            if is_shown(place):
                texts[place["key"]] = text_of(place, step)
            about = {name: place[name] for name in ("file", "heading", "recalled")}
            sources.append({"turn": turn, "agent": step.agent, **about, "text": texts.get(place["key"], "")})
    return sources
