"""The company: each stage in turn reads its documents and writes its files."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, ClassVar, Self

from pydantic import BeforeValidator, Field, InstanceOf, model_validator

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.casting import Casting
from camel_rp.core.chat import Chat
from camel_rp.core.errors import CallFailed, UsageError
from camel_rp.core.records import Message, Task
from camel_rp.flows.base import Flow, as_list
from camel_rp.flows.company import checks
from camel_rp.flows.company.desk import Desk
from camel_rp.flows.company.execution import Limits, wrapper_command
from camel_rp.flows.company.markdown import Item, listed_files
from camel_rp.flows.company.stages import SOFTWARE, Stage, check_procedure
from camel_rp.flows.company.workspace import write_workspace

_LOCAL_REPLY_CAP = 1024


class Company(Flow):
    prompt_folders: ClassVar[tuple[str, ...]] = ("company",)
    has_workspace: ClassVar[bool] = True

    stages: tuple[InstanceOf[Stage], ...] = Field(SOFTWARE, min_length=1)
    approve: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """The roles whose files a person approves, or `all`."""
    execute: bool = False
    """Run the generated tests on this machine."""
    fix_rounds: int = Field(3, ge=0)
    test_timeout: float = Field(60, gt=0, allow_inf_nan=False)
    test_memory: int = Field(2048, ge=64, le=2**30)
    """In megabytes."""
    wrapper: str = ""
    """A command that the tests run under, such as `docker run ...`."""

    async def __call__(self, chat: Chat, task: Task) -> str:
        desk, done = Desk(chat), dict[str, tuple[Stage, list[Item]]]()
        for stage in self.stages:
            items = self._items(desk, stage)
            for item in items:
                await desk.write(stage, item)
                if stage.reviewer:
                    await checks.review(desk, stage, item)
                if desk.has_inherited(checks.PERSON) or (self._needs_approval(stage) and not desk.is_catching_up):
                    lists_files = any(item.path == other.for_each for other in self.stages)
                    await checks.approve(desk, stage, item, lists_files=lists_files)
            done[stage.role.name] = stage, items
            if stage.mended_by:
                await checks.test_and_mend(desk, (stage, items), done[stage.mended_by], self._limits, self.fix_rounds)
        return "task_done"

    def _items(self, desk: Desk, stage: Stage) -> list[Item]:
        if stage.writes:
            return [Item(stage.writes, "", [])]
        try:
            items = listed_files(desk.files[stage.for_each])
        except ValueError as error:
            raise CallFailed(f"In {stage.for_each}, {error}.") from None
        # A file that another stage writes, such as the tests, is never this role's.
        return [item for item in items if all(item.path != other.writes for other in self.stages)]

    def _needs_approval(self, stage: Stage) -> bool:
        return "all" in self.approve or stage.role.name in self.approve

    @property
    def _limits(self) -> Limits | None:
        return Limits(self.test_timeout, self.test_memory, self.wrapper) if self.execute else None

    @model_validator(mode="after")
    def _is_workable(self) -> Self:
        check_procedure(self.stages)
        writers = [stage.role.name for stage in self.stages]
        for name in set(self.approve) - {"all", *writers}:
            raise UsageError(f"No role {name!r} writes a file. Approve the work of {', '.join(writers)}, or all.")
        if self.execute and os.name != "posix":
            raise UsageError("--execute needs Linux or macOS. On Windows, use WSL.")
        if self.wrapper and not self.execute:
            raise UsageError("A wrapper is for running the tests. Add --execute.")
        wrapper_command(self.wrapper)
        return self

    def cast(self) -> list[Agent]:
        roles = {role.name: role for stage in self.stages for role in (stage.role, stage.reviewer) if role}
        return list(roles.values())

    def file_writers(self) -> frozenset[str]:
        return frozenset(stage.role.name for stage in self.stages if not stage.output)

    def suited_to(self, casting: Casting) -> Self:
        """The embedded model's usual cap is for one message of a dialogue, and too short for a file."""

        def roomy(role: Agent) -> Agent:
            is_capped = role.max_tokens or casting.default.reply_cap or not casting.model_for(role).is_local
            return role if is_capped else replace(role, max_tokens=_LOCAL_REPLY_CAP)

        stages = [replace(s, role=roomy(s.role), reviewer=s.reviewer and roomy(s.reviewer)) for s in self.stages]
        return self.model_copy(update={"stages": tuple(stages)})

    def describe(self) -> Json:
        # The limits and the wrapper belong to the machine, and may change between restarts.
        described = self.model_dump(mode="json", include={"approve", "execute", "fix_rounds"})
        return described | {"stages": [stage.describe() for stage in self.stages]}

    def record_fields(self, chat: Chat) -> Json:
        return {"tests": checks.verdict(chat)}

    def write_workspace(self, folder: Path, messages: Sequence[Message]) -> None:
        with suppress(ValueError):  # A clash of names has ended the conversation, and its record says so.
            write_workspace(folder, messages)
