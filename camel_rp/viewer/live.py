"""A conversation on the terminal, as it happens."""

import re
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Self

from pydantic_core import from_json
from rich.console import Console

from camel_rp.core.engine import Event
from camel_rp.core.records import Message, Record
from camel_rp.runner.progress import money, reused, tokens
from camel_rp.store.schema import WORKSPACES
from camel_rp.text.strings import labelled, printable

_TITLES = {
    "user": "AI user",
    "assistant": "AI assistant",
    "specifier": "Task specifier",
    "planner": "Planner",
    "critic": "Critic",
    "reviewer": "Reviewer",
    "summarizer": "Final answer",
}
_REPLY_IN_FIELDS = ("user", "specifier", "reviewer")
_TOOL_LEADS = {"tool_call": "calls ", "handoff": "hands over to "}
_COLOURS = {"user": "blue", "assistant": "green"}
_OTHER_COLOURS = ("magenta", "cyan", "yellow", "bright_blue", "bright_green", "bright_magenta")
_MARKER_WORDS = frozenset({"instruction", "input", "none", "solution", "next", "request"})


def plain_console(*, stderr: bool = False) -> Console:
    """A console that never reads what it prints as markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)


def title_of(name: str) -> str:
    return _TITLES.get(name, name)


def speaker_style(name: str) -> str:
    return "bold " + _COLOURS.get(name, _OTHER_COLOURS[zlib.crc32(name.encode()) % len(_OTHER_COLOURS)])


class LivePrinter:
    """Streams each reply, then prints what was kept if the stream did not make that clear."""

    def __init__(self, *, stderr: bool = False) -> None:
        self._console = plain_console(stderr=stderr)
        self._step, self._speaker = 0, ""
        self._drafts: dict[int, tuple[str, list[str]]] = {}
        """The speaker and the streamed text of each step since the last message."""
        self._shown = ""
        self._has_printed = self._is_mid_line = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        """An error's message starts on a line of its own."""
        if error and self._is_mid_line:
            self._write("\n")

    def __call__(self, event: Event) -> None:
        if event.kind == "message":
            self._show_kept(event)
            self._drafts.clear()
            self._step = event.step
            return
        if event.step != self._step and not (event.kind == "handoff" and event.agent == self._speaker):
            self._step, self._shown = event.step, ""
            self._heading(event.agent)
        if event.kind == "text":
            self._stream(event)
        elif event.kind == "rejected":
            self._drafts.pop(event.step, None)
            self._line(f"(rejected: {event.text})", "dim red")
        else:
            self._drafts.clear()
            self._line(_TOOL_LEADS.get(event.kind, "") + event.text, "dim")

    def finish(self, record: Record) -> None:
        """A conversation that had ended before was not watched, so it is printed from its record."""
        if not self._has_printed:
            said = [(message.speaker, _with_calls(message)) for message in record.messages]
            before = [("specifier", record.specified_task), ("planner", record.plan)]
            for speaker, text in [*before, *said, ("summarizer", record.final_answer)]:
                if text:
                    self._heading(speaker)
                    self._write(text)
        if self._has_printed:
            self._line("")

    def _stream(self, event: Event) -> None:
        parts = self._drafts.setdefault(event.step, (event.agent, []))[1]
        parts.append(event.text)
        if event.agent not in _REPLY_IN_FIELDS:
            self._write(event.text)
            return
        shown = "".join(parts)
        if (fields := _fields(shown)) is not None:
            shown = "\n".join(f"{name.replace('_', ' ').capitalize()}: {value}" for name, value in fields.items())
        if shown.startswith(self._shown):
            self._write(shown.removeprefix(self._shown))
            self._shown = shown

    def _show_kept(self, event: Event) -> None:
        drafts = {step: "".join(parts) for step, (agent, parts) in self._drafts.items() if agent == event.agent}
        if event.step not in drafts:
            remark = ""
        elif len(drafts) > 1:
            remark = " (picked)"
        elif not _says_the_same(drafts[event.step], event):
            remark = " (as kept)"
        else:
            return
        self._heading(event.agent, remark)
        self._write(event.text)

    def _heading(self, speaker: str, remark: str = "") -> None:
        if self._has_printed:
            self._line("")
        self._has_printed, self._speaker = True, speaker
        self._line(title_of(speaker) + remark, speaker_style(speaker))

    def _line(self, text: str, style: str = "") -> None:
        self._write("\n" * self._is_mid_line + text + "\n", style)

    def _write(self, text: str, style: str = "") -> None:
        # A closed pipe must not end the conversation.
        with suppress(OSError, SystemExit):
            self._console.print(printable(text), style=style, end="")
        self._is_mid_line = not text.endswith("\n") if text else self._is_mid_line


def _with_calls(message: Message) -> str:
    calls = (f"{_TOOL_LEADS['tool_call']}{call['name']}({call['arguments']})" for call in message.calls)
    return "\n".join(filter(None, [message.content, *calls]))


def _fields(text: str) -> dict[str, str] | None:
    """What has come so far of a reply that is a JSON object."""
    if not text.lstrip().startswith("{"):
        return None
    try:
        found = from_json(text, allow_partial="trailing-strings")
    except ValueError:
        return None
    worded = {name: "; ".join(map(str, value)) if isinstance(value, list) else value for name, value in found.items()}
    # A brief's opening is shown once, when it is said.
    return {name: str(value) for name, value in worded.items() if value != "" and name != "opening"}


def _says_the_same(draft: str, kept: Event) -> bool:
    fields = _fields(draft) if kept.agent in _REPLY_IN_FIELDS else None
    return _substance(kept.text) in map(_substance, fields.values() if fields else [draft])


def _substance(text: str) -> list[str]:
    return [word for word in re.findall(r"[^\W_]+", text.lower()) if word not in _MARKER_WORDS]


def closing(record: Record, folder: object) -> str:
    turns = f"{record.turns} turn{'s' * (record.turns != 1)}"
    outcome = "it fails" if record.evaluated else "exports end before it"
    lines = {
        "Stopped": f"{record.stop_reason}, after {turns}" + (f": {record.error}" if record.error else ""),
        "Repairs": ", ".join(f"{guard} {count}" for guard, count in record.repairs.items()),
        "Flaw": record.flaw and f"{record.flaw} in turn {record.flawed_turn}, so {outcome}",
        "Tokens": tokens(record.usage) + reused(record.usage),
        "Tests": record.tests.replace("not_run", "not run (--execute runs them)"),
        "Cost": money(record.cost),
        "Saved in": f"{folder} (id {record.id})",
        "Files": workspace if (workspace := Path(str(folder), WORKSPACES, record.id)).is_dir() else "",
    }
    return labelled(lines, 10)
