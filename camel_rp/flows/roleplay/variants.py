"""Role plays that differ in their prompts, and in little else."""

from typing import ClassVar

from pydantic import Field

from camel_rp.flows.roleplay.flow import RolePlay


class Code(RolePlay):
    """A programmer in a `language` helps someone from a `domain`."""

    prompt_folders: ClassVar[tuple[str, ...]] = ("roleplay", "code")
    columns: ClassVar[dict[str, str]] = {"language": "Python", "domain": ""}

    assistant: str = Field("Programmer", min_length=1)


class QuestionAnswer(RolePlay):
    """One problem is posed on a `topic`, and solved."""

    prompt_folders: ClassVar[tuple[str, ...]] = ("roleplay", "qa")
    columns: ClassVar[dict[str, str]] = {"topic": "", "subtopic": ""}
    length: ClassVar[int | None] = 1

    user: str = Field("Examiner", min_length=1)
    specify: bool = False
    plan: bool | None = False


class Natural(RolePlay):
    """A user with a `persona` and a `goal` writes as people do. The assistant is told neither."""

    prompt_folders: ClassVar[tuple[str, ...]] = ("roleplay", "natural")
    columns: ClassVar[dict[str, str]] = {"persona": "", "goal": ""}
    markers: ClassVar[bool] = False

    assistant: str = Field("Assistant", min_length=1)
    user: str = Field("Person", min_length=1)
    specify: bool = False
    plan: bool | None = False
