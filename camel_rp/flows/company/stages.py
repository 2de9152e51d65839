"""A procedure is data: a list of stages."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from pydantic import BaseModel

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.flows.company import documents
from camel_rp.flows.company.paths import checked_path

IDEA = "idea"


@dataclass(frozen=True)
class Stage:
    role: Agent
    _: KW_ONLY
    reads: Sequence[str] = ()
    """All that the role sees: paths, patterns such as `*.py`, and `idea` for the task."""
    writes: str = ""
    """The path of its one file."""
    for_each: str = ""
    """Instead of `writes`: it repeats for each file that this document lists."""
    output: type[BaseModel] | None = None
    """The type of the document, which is rendered to Markdown. Without one, the reply is the file."""
    reviewer: Agent | None = None
    reviews: int = 2
    """It repeats while the reviewer asks for changes, this many times at most."""
    mended_by: str = ""
    """Makes its file a test file, and names the role that repeats while the tests fail."""

    def __post_init__(self) -> None:
        if not isinstance(self.role, Agent) or isinstance(self.reads, str):
            raise UsageError('Write a stage as Stage(Agent("name", "instructions"), reads=["path"], writes="path").')
        if self.output and not (isinstance(self.output, type) and issubclass(self.output, BaseModel)):
            raise UsageError(f"The output of {self.role.name} must be a pydantic model's class.")
        if not isinstance(self.reviewer, Agent | None):
            raise UsageError(f'Give the reviewer of {self.role.name} as Agent("name", "instructions").')
        if bool(self.writes) == bool(self.for_each):
            raise UsageError(f"The stage of {self.role.name} needs either writes or for_each.")
        try:
            if self.writes:
                object.__setattr__(self, "writes", checked_path(self.writes))
        except ValueError as error:
            raise UsageError(f"The stage of {self.role.name} cannot write that: {error}.") from None

    def describe(self) -> Json:
        return vars(self) | {
            "role": _described(self.role),
            "reviewer": self.reviewer and _described(self.reviewer),
            "reads": list(self.reads),
            "output": self.output and self.output.model_json_schema(),
        }


def _described(agent: Agent) -> list[str]:
    return [agent.name, agent.instructions if isinstance(agent.instructions, str) else "a function"]


SOFTWARE = (
    Stage(Agent("product_manager"), reads=[IDEA], writes=documents.PRD, output=documents.ProductRequirements),
    Stage(Agent("architect"), reads=[documents.PRD], writes=documents.DESIGN, output=documents.SystemDesign),
    Stage(Agent("project_manager"), reads=[documents.DESIGN], writes=documents.TASKS, output=documents.ProjectTasks),
    Stage(Agent("engineer"), reads=[documents.DESIGN], for_each=documents.TASKS, reviewer=Agent("reviewer")),
    Stage(Agent("qa"), reads=[documents.PRD, "*.py"], writes=documents.TESTS, mended_by="engineer"),
)


def check_procedure(stages: Sequence[Stage]) -> None:
    """Everything that a stage names must come from an earlier one."""
    for index, stage in enumerate(stages):
        earlier, name = stages[:index], stage.role.name
        written = [IDEA, *(other.writes for other in earlier if other.writes)]
        if any(hasattr(other.output, "other_files") or other.for_each for other in earlier):
            named = [stage.for_each]  # `reads` cannot be checked: earlier stages name files as they run.
        else:
            named = [stage.for_each, *(path for path in stage.reads if "*" not in path)]
        if missing := next((path for path in named if path and path not in written), None):
            raise UsageError(
                f"{name} reads {missing}, which no earlier stage writes. Choose from: {', '.join(written)}."
            )
        if stage.mended_by and stage.mended_by not in [other.role.name for other in earlier]:
            raise UsageError(f"The tests of {name} are mended by {stage.mended_by}, who has no earlier stage.")
