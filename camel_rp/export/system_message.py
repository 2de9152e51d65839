"""The system message of a row, from the shipped template or the user's."""

import os
from functools import cache

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.prompts import Prompts
from camel_rp.core.records import Record
from camel_rp.core.settings.options import StrPath
from camel_rp.export.options import ExportOptions
from camel_rp.flows.prompt_files import SYSTEM, export_prompt
from camel_rp.flows.traits import ExportStyle
from camel_rp.sources.files import expanded, shipped
from camel_rp.sources.system_prompt import read_system_prompt, system_prompt_of

_VARIABLES = ("task", "original_task", "assistant_role", "user_role", "plan", "speaker", "briefing", "tells_task")


class SystemMessage:
    def __init__(self, options: ExportOptions) -> None:
        self._given, self._column = _text_of(options["system"]), options["system_column"]
        text = usual = export_prompt(shipped("prompts"))
        if options["prompts"] and self._given is None:
            text = export_prompt(expanded(options["prompts"]))
        self._is_edited = text != usual
        self._template = Prompts({SYSTEM: text})
        self._columns = self._template.variables(SYSTEM) - set(_VARIABLES)
        self._unseen_columns = set(self._columns)

    def of(self, record: Record, style: ExportStyle, speaker: str, *, is_own: bool) -> str:
        """A row's system message. With `is_own`, it defaults to the prompt that the speaker had."""
        if self._column:
            return system_prompt_of(record, self._column, self._given or "")
        if self._given is not None:
            return self._given
        if (is_own or record.own_system) and not self._is_edited:
            return str(record.system_prompts.get(speaker, ""))
        return self._template.render(
            SYSTEM,
            **self._cells(record),
            task=record.specified_task or record.task,
            original_task=record.task,
            assistant_role=record.assistant_role,
            user_role=record.user_role,
            plan=record.plan,
            speaker=speaker,
            briefing=_briefing(style.briefing).render("briefing", columns=record.metadata) if style.briefing else "",
            tells_task=style.tells_task,
        )

    def check_columns(self) -> None:
        """Raise if the template uses a variable that no row had. Call it once all rows are made."""
        if self._unseen_columns:
            raise UsageError(
                f"The prompt {SYSTEM}.txt uses {min(self._unseen_columns)}, which is neither a variable nor a column"
                f" of these tasks. Choose from: {', '.join(_VARIABLES)}."
            )

    def _cells(self, record: Record) -> Json:
        if not self._columns:
            return {}
        given = {name.lower(): value for name, value in record.metadata.items()} | record.metadata
        self._unseen_columns -= given.keys()
        return {name: "" if given.get(name) is None else given[name] for name in self._columns}


def _text_of(given: StrPath | None) -> str | None:
    """The text of `--system`. Unlike in `generate`, a single word, such as a role, is text and not a path."""
    if given is None or (isinstance(given, str) and given.isalpha() and not os.path.isfile(given)):  # noqa: PTH113
        return given
    return str(read_system_prompt(given))


@cache
def _briefing(text: str) -> Prompts:
    return Prompts({"briefing": text})
