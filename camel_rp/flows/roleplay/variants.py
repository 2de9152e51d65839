"""Role plays that differ in their prompts, and in little else."""

from types import MappingProxyType
from typing import ClassVar

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json
from camel_rp.core.settings.role_models import RoleModels
from camel_rp.flows.base import Flow
from camel_rp.flows.roleplay.flow import RolePlay
from camel_rp.flows.traits import Axis, ExportStyle, Grid


class Code(RolePlay):
    """A programmer in a `language` helps someone from a `domain`."""

    defaults: ClassVar = {"assistant": "Programmer"}
    prompt_folders = ("roleplay", "code")
    columns = MappingProxyType({"language": "Python", "domain": ""})
    grid = Grid((Axis("languages", "language", length=0), Axis("domains", "domain")))
    export_style = ExportStyle("pair", briefing='The programming language: {{ columns.get("language") or "Python" }}')


class QuestionAnswer(RolePlay):
    """One problem is posed on a `topic`, and solved."""

    defaults: ClassVar = {"user": "Examiner", "specify": False, "plan": False}
    prompt_folders = ("roleplay", "qa")
    columns = MappingProxyType({"topic": "", "subtopic": ""})
    grid = Grid((Axis("topics", "topic", length=10), Axis("subtopics", "subtopic", False, length=10, nested=True)))
    export_style = ExportStyle("pair", tells_task=False)
    length = 1


class Natural(RolePlay):
    """A user with a `persona` and a `goal` writes as people do. The assistant is told neither."""

    defaults: ClassVar = {"assistant": "Assistant", "user": "Person", "plan": False}
    prompt_folders = ("roleplay", "natural")
    columns = MappingProxyType({"persona": "", "goal": ""})
    grid = Grid((Axis("personas", "persona", shipped=False, length=40, has_names=False),), task_column="goal")
    export_style = ExportStyle("pair", tells_task=False)
    markers = False
    has_manners = True
    usual_words = (12, 10)

    def suited_to(self, role_models: RoleModels) -> Flow:
        """Unless it is asked for, a brief is written only for an AI user that takes stock, by a model that can."""
        specifier, user = (role_models.model_for(Agent(seat)) for seat in ("specifier", "user"))
        is_wanted = self.options["take_stock"] and "user" not in self.options["human"] and not user.is_local
        is_possible = specifier.model and not specifier.is_local
        if "specify" in self.given or (is_wanted and is_possible):
            return super().suited_to(role_models)
        return self.changed(specify=False).suited_to(role_models)

    def upgraded(self, stored: Json) -> Json | None:
        # Earlier releases had no brief here by default.
        options = super().upgraded(stored)
        return options and options | {"specify": options.get("specify") or self.options["specify"]}
