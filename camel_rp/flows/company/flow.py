"""The company: each stage in turn reads its documents and writes its files."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self, Unpack

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.chat import Chat
from camel_rp.core.errors import CallFailed, UsageError
from camel_rp.core.records import Message, Task
from camel_rp.core.settings.role_models import RoleModels
from camel_rp.flows.base import Flow
from camel_rp.flows.company import revisions
from camel_rp.flows.company.markdown import Item, file_in, listed_files
from camel_rp.flows.company.options import CompanyOptions
from camel_rp.flows.company.project import Project
from camel_rp.flows.company.stages import SOFTWARE, Stage, check_procedure
from camel_rp.flows.company.workspace import write_workspace
from camel_rp.flows.traits import SYSTEM_TOKENS, Load
from camel_rp.tools.execution import Limits

_LOCAL_REPLY_CAP = 1024
_ASSUMED_FILES = 5


def _stages(given: Any) -> tuple[Stage, ...]:
    if not (given and isinstance(given, list | tuple) and all(isinstance(stage, Stage) for stage in given)):
        raise ValueError("give a list of at least one rp.Stage")
    check_procedure(given)
    return tuple(given)


class Company(Flow):
    options: CompanyOptions
    stages: Sequence[Stage]
    option_type = CompanyOptions
    defaults: ClassVar = {"stages": SOFTWARE}
    parsers: ClassVar = {"stages": _stages}
    given_anew = ("execute",)
    prompt_folders = ("company",)
    has_workspace = True
    assumption = f"projects of {_ASSUMED_FILES} files that are each written once"

    def __init__(self, **options: Unpack[CompanyOptions]) -> None:
        super().__init__(**options)
        self._check()

    async def __call__(self, chat: Chat, task: Task) -> str:
        project, done = Project(chat), dict[str, tuple[Stage, list[Item]]]()
        for stage in self.stages:
            items = self._items(project, stage)
            for item in items:
                await project.write(stage, item)
                if stage.reviewer:
                    await revisions.review(project, stage, item)
                if project.has_inherited(revisions.PERSON) or (
                    self._needs_approval(stage) and not project.is_catching_up
                ):
                    lists_files = any(item.path == other.for_each for other in self.stages)
                    await revisions.approve(project, stage, item, lists_files=lists_files)
            done[stage.role.name] = stage, items
            if stage.mended_by:
                await revisions.test_and_mend(
                    project, (stage, items), done[stage.mended_by], self._limits, self.options["fix_rounds"]
                )
        return "task_done"

    def _items(self, project: Project, stage: Stage) -> list[Item]:
        if stage.writes:
            return [Item(stage.writes, "", [])]
        try:
            items = listed_files(project.files[stage.for_each])
        except ValueError as error:
            raise CallFailed(f"In {stage.for_each}, {error}.") from None
        # A file that another stage writes, such as the tests, is never this role's.
        return [item for item in items if all(item.path != other.writes for other in self.stages)]

    def _needs_approval(self, stage: Stage) -> bool:
        return "all" in self.options["approve"] or stage.role.name in self.options["approve"]

    @property
    def _limits(self) -> Limits | None:
        return Limits.of(self.options) if self.options["execute"] else None

    def _check(self) -> None:
        writers = [stage.role.name for stage in self.stages]
        for name in set(self.options["approve"]) - {"all", *writers}:
            raise UsageError(f"No role {name!r} writes a file. Approve the work of {', '.join(writers)}, or all.")
        if self.options["wrapper"] and not self.options["execute"]:
            raise UsageError("A wrapper is for running the tests. Add --execute.")

    def accept(self, task: Task) -> Task:
        if limits := self._limits:
            limits.require()
        return task

    def callers(self) -> list[Agent]:
        roles = {role.name: role for stage in self.stages for role in (stage.role, stage.reviewer) if role}
        return list(roles.values())

    def readers(self) -> list[str]:
        return [stage.role.name for stage in self.stages]

    def file_writers(self) -> frozenset[str]:
        return frozenset(stage.role.name for stage in self.stages if not stage.output)

    def suited_to(self, role_models: RoleModels) -> Self:
        """Raise the embedded model's reply cap, whose default suits one message and is too short for a file."""

        def roomy(role: Agent) -> Agent:
            is_capped = role.max_tokens or role_models.default.reply_cap or not role_models.model_for(role).is_local
            return role if is_capped else replace(role, max_tokens=_LOCAL_REPLY_CAP)

        stages = [replace(s, role=roomy(s.role), reviewer=s.reviewer and roomy(s.reviewer)) for s in self.stages]
        return self.changed(stages=stages)

    def describe(self) -> Json:
        # The limits and the wrapper belong to the machine, and may change between restarts.
        return {
            "approve": list(self.options["approve"]),
            "execute": self.options["execute"],
            "fix_rounds": self.options["fix_rounds"],
            "stages": [stage.describe() for stage in self.stages],
        }

    def loads(self, reply_tokens: Mapping[str, int]) -> dict[str, Load]:
        calls, read = Counter[str](), Counter[str]()
        for stage in self.stages:
            files = _ASSUMED_FILES if stage.for_each else 1
            seen = bool(stage.for_each) + sum(_ASSUMED_FILES if "*" in path else 1 for path in stage.reads)
            for role in filter(None, (stage.role, stage.reviewer)):
                calls[role.name] += files
                read[role.name] += files * (SYSTEM_TOKENS + seen * max(reply_tokens.values()))
        return {name: Load(count, read[name], count * reply_tokens[name]) for name, count in calls.items()}

    def record_fields(self, chat: Chat) -> Json:
        return {"tests": revisions.outcome_of_tests(chat)}

    @staticmethod
    def revisions_in(messages: Sequence[Message]) -> dict[Message, list[Message]]:
        files = {message: file for message in messages if (file := file_in(message.content))}
        last = {path: message for message, (path, _) in files.items()}
        return {
            message: [each for each in messages if message.step < each.step < last[path].step and each not in files]
            for message, (path, content) in files.items()
            if content != files[last[path]][1]
        }

    def write_workspace(self, folder: Path, messages: Sequence[Message]) -> None:
        with suppress(ValueError):  # A clash of names has ended the conversation, and its record says so.
            write_workspace(folder, messages)
