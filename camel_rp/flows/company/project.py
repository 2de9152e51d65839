"""Where roles hand in their work. All of it enters the transcript, from which a fork can go on."""

from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, TypeVar

from pydantic import BaseModel

from camel_rp.core.agent import Agent
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.errors import CallFailed
from camel_rp.core.records import Message
from camel_rp.flows.company import markdown
from camel_rp.flows.company.file_replies import read_file_reply, syntax_error
from camel_rp.flows.company.paths import checked_path
from camel_rp.flows.company.stages import IDEA, Stage
from camel_rp.flows.company.workspace import write_workspace

Document = TypeVar("Document", bound=BaseModel)


class Project:
    def __init__(self, chat: Chat) -> None:
        self.chat = chat
        self.folder = chat.engine.workspaces and chat.engine.workspaces / chat.id
        self._inherited: deque[Message] = deque(chat.messages)
        self._drafts: Counter[str] = Counter()

    @property
    def files(self) -> dict[str, str]:
        return markdown.latest(self.chat.messages)

    async def hand_in(self, speaker: str, make: Callable[[], Awaitable[str]], role: str = "assistant") -> str:
        """Add the text from `make` to the transcript, unless this is a fork that inherited the message."""
        if self.has_inherited(speaker):
            content = self._inherited.popleft().content
        else:
            self._inherited.clear()
            content = (await self.chat.say(Agent(speaker), await make(), role)).content
        if self.folder and markdown.file_in(content):
            write_workspace(self.folder, self.chat.messages)
        return content

    def has_inherited(self, speaker: str) -> bool:
        return bool(self._inherited) and self._inherited[0].speaker == speaker

    @property
    def is_catching_up(self) -> bool:
        return bool(self._inherited)

    async def write(self, stage: Stage, item: markdown.Item, feedback: str = "", also: Iterable[str] = ()) -> None:
        """Have the role write a file; with feedback, write it again."""
        name, document = self.draft_name(stage.role, item.path), None

        async def make() -> str:
            nonlocal document
            prompt = self.chat.prompt(
                "write",
                reading=self.documents([*stage.reads, *item.needs, *also], but=item.path),
                path=item.path,
                brief=item.brief,
                current=markdown.as_message(item.path, self.files.get(item.path, "")) if feedback else "",
                feedback=feedback,
                typed=bool(stage.output),
            )
            if stage.output:
                document = await self.ask(stage.role, prompt, stage.output, name)
                return markdown.as_message(item.path, markdown.render(document))
            rules = ReplyRules(partial(read_file_reply, item.path))
            return markdown.as_message(
                item.path, await self.chat.ask(self._briefed(stage.role), prompt, rules=rules, remember=name)
            )

        said = await self.hand_in(stage.role.name, make)
        if not markdown.file_in(said):  # A fork's edit, which gives the content alone.
            await self.hand_in(stage.role.name, partial(given, markdown.as_message(item.path, said)))
        if not self.is_catching_up and (problem := syntax_error(item.path, self.files.get(item.path, ""))):
            raise CallFailed(f"After the edit, {problem}")
        if stage.output and hasattr(stage.output, "other_files") and name in self.chat.notes:
            document = document or stage.output.model_validate_json(self.chat.notes[name])
            for path, content in document.other_files().items():  # type: ignore[attr-defined]
                await self.hand_in(stage.role.name, partial(given, markdown.as_message(checked_path(path), content)))

    async def ask(self, role: Agent, prompt: str, output: type[Document], name: str) -> Document:
        return await self.chat.ask(self._briefed(role), prompt, output=output, remember=name)

    def draft_name(self, role: Agent, about: str) -> str:
        """The name under which a reply is remembered, so that a fork never buys it again."""
        self._drafts[name := f"{role.name}: {about}"] += 1
        return f"{name} #{self._drafts[name]}"

    def documents(self, watched: Iterable[str], but: str = "") -> list[str]:
        watched, files = list(watched), self.files
        idea = [f"The idea: {self.chat.variables['task']}"] * (IDEA in watched)
        seen = [path for path in files if path != but and any(fnmatchcase(path, pattern) for pattern in watched)]
        return idea + [markdown.as_message(path, files[path]) for path in seen]

    def _briefed(self, role: Agent) -> Agent:
        """The role with its instructions, which default to the prompt file of its name."""
        if role.instructions or role.name not in self.chat.engine.prompts.texts:
            return role
        return replace(role, instructions=self.chat.prompt(role.name))


async def given(value: Any) -> Any:
    return value
