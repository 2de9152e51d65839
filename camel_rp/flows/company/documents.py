"""The software company's documents."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, WithJsonSchema, model_validator

from camel_rp.flows.company.paths import check_together, checked_path
from camel_rp.text.fences import MARK, TAGGED

PRD, DESIGN, TASKS, REQUIREMENTS = "docs/prd.md", "docs/design.md", "docs/tasks.md", "requirements.txt"
TESTS = "tests/test_project.py"
_MOST_FILES = 40
_DIAGRAM = Field(min_length=1, description="In Mermaid.")


def _mermaid(kind: str) -> AfterValidator:
    def with_header(text: str) -> str:
        diagram = re.sub(rf"\A{TAGGED}\s*|\s*{MARK}\Z", "", text.strip())
        return diagram if diagram.startswith(kind) else f"{kind}\n{diagram}"

    return AfterValidator(with_header)


# The pattern only guides a model's grammar. `checked_path` decides what is accepted.
ProjectPath = Annotated[
    str, AfterValidator(checked_path), WithJsonSchema({"type": "string", "pattern": "^[A-Za-z0-9_.][A-Za-z0-9_./-]*$"})
]


class _Closed(BaseModel):
    # Under a grammar that allows other keys, a small model adds them until it runs out of tokens.
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})


class Requirement(_Closed):
    priority: Literal["P0", "P1", "P2"]
    text: str


class ProductRequirements(_Closed):
    goals: list[str] = Field(min_length=1, max_length=5)
    user_stories: list[str] = Field(min_length=1, max_length=8)
    requirements: list[Requirement] = Field(min_length=1, max_length=20)

    @model_validator(mode="after")
    def _ranked(self) -> Self:
        self.requirements.sort(key=lambda requirement: requirement.priority)
        return self


class DesignedFile(_Closed):
    path: ProjectPath
    purpose: str


class SystemDesign(_Closed):
    approach: str
    files: list[DesignedFile] = Field(min_length=1, max_length=_MOST_FILES)
    interfaces: list[str] = Field(min_length=1, max_length=60, description="The signature of each public name.")
    class_diagram: Annotated[str, _DIAGRAM, _mermaid("classDiagram"), "mermaid"]
    sequence_diagram: Annotated[str, _DIAGRAM, _mermaid("sequenceDiagram"), "mermaid"]


class FileTask(_Closed):
    path: ProjectPath
    task: str
    depends_on: list[ProjectPath] = Field(max_length=_MOST_FILES, description="The paths of the files that it uses.")


class ProjectTasks(_Closed):
    files: list[FileTask] = Field(min_length=1, max_length=_MOST_FILES)
    packages: list[str] = Field(max_length=20, description="Third-party packages, as lines of requirements.txt.")

    @model_validator(mode="after")
    def _in_dependency_order(self) -> Self:
        # Models often list these too, but other roles write them.
        others = (PRD, DESIGN, TASKS, REQUIREMENTS, TESTS)
        by_path: dict[str, FileTask] = {}
        for file in self.files:
            if (first := by_path.setdefault(file.path, file)) is not file:
                first.task += f" {file.task}" * (file.task not in first.task)
                first.depends_on += [path for path in file.depends_on if path not in first.depends_on]
        waiting = [file for file in by_path.values() if file.path not in others]
        if not waiting:
            raise ValueError("files must list the project's source files")
        check_together([*others, *(file.path for file in waiting)])
        # In backticks, a package would be read back as a file.
        self.files, self.packages = [], [package.replace("`", "") for package in self.packages]
        while waiting:
            unwritten = {file.path for file in waiting}
            # In a cycle, the order given stands.
            ready = next((f for f in waiting if unwritten.isdisjoint(set(f.depends_on) - {f.path})), waiting[0])
            self.files.append(ready)
            waiting.remove(ready)
        return self

    def other_files(self) -> dict[str, str]:
        return {REQUIREMENTS: "\n".join(" ".join(package.split()) for package in self.packages)}


class Review(_Closed):
    changes: list[str] = Field(max_length=8, description="The faults that must be mended. Empty if there are none.")
    approved: bool

    @model_validator(mode="after")
    def _says_why(self) -> Self:
        if not (self.approved or self.changes):
            raise ValueError("a file that is not approved needs at least one change")
        return self


class Diagnosis(_Closed):
    cause: str
    files: list[ProjectPath] = Field(min_length=1, max_length=5, description="The files that must change.")
