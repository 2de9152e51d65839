"""Role plays that differ in their prompts, and in little else."""

from typing import ClassVar

from camel_rp.flows.roleplay.flow import RolePlay
from camel_rp.flows.traits import Axis, ExportStyle, Grid


class Code(RolePlay):
    """A programmer in a `language` helps someone from a `domain`."""

    defaults: ClassVar = {"assistant": "Programmer"}
    prompt_folders = ("roleplay", "code")
    columns: ClassVar = {"language": "Python", "domain": ""}
    grid = Grid((Axis("languages", "language", length=0), Axis("domains", "domain")))
    export_style = ExportStyle("pair", briefing='The programming language: {{ columns.get("language") or "Python" }}')


class QuestionAnswer(RolePlay):
    """One problem is posed on a `topic`, and solved."""

    defaults: ClassVar = {"user": "Examiner", "specify": False, "plan": False}
    prompt_folders = ("roleplay", "qa")
    columns: ClassVar = {"topic": "", "subtopic": ""}
    grid = Grid((Axis("topics", "topic", length=10), Axis("subtopics", "subtopic", False, length=10, nested=True)))
    export_style = ExportStyle("pair", tells_task=False)
    length = 1


class Natural(RolePlay):
    """A user with a `persona` and a `goal` writes as people do. The assistant is told neither."""

    defaults: ClassVar = {"assistant": "Assistant", "user": "Person", "specify": False, "plan": False}
    prompt_folders = ("roleplay", "natural")
    columns: ClassVar = {"persona": "", "goal": ""}
    grid = Grid((Axis("personas", "persona", shipped=False, length=40, has_names=False),), task_column="goal")
    export_style = ExportStyle("pair", tells_task=False)
    takes_numbered_tasks = True
    markers = False
