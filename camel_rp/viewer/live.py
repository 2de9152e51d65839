"""A conversation on the terminal, as it happens."""

import zlib
from contextlib import suppress

from rich.console import Console

from camel_rp.batch.progress import money, tokens
from camel_rp.core.events import Event
from camel_rp.core.records import Record
from camel_rp.core.text import printable

_TITLES = {
    "user": "AI user",
    "assistant": "AI assistant",
    "specifier": "Task specifier",
    "planner": "Planner",
}
_COLOURS = {"user": "blue", "assistant": "green"}
_OTHER_COLOURS = ("magenta", "cyan", "yellow", "bright_blue", "bright_green", "bright_magenta")


def plain_console() -> Console:
    """One that never reads what it prints as markup."""
    return Console(markup=False, emoji=False, highlight=False, soft_wrap=True)


def speaker_style(name: str) -> str:
    return "bold " + _COLOURS.get(name, _OTHER_COLOURS[zlib.crc32(name.encode()) % len(_OTHER_COLOURS)])


class LivePrinter:
    def __init__(self) -> None:
        self._console = plain_console()
        self._step = 0
        self._is_mid_line = False

    def __call__(self, event: Event) -> None:
        if event.kind == "text":
            self._open(event)
            self._write(event.text)
        elif event.kind == "message" and event.step > self._step:
            # It comes from the journal, so nothing was streamed.
            self._open(event)
            self._write(event.text)
        elif event.kind == "rejected" and event.step >= self._step:
            self._open(event)
            self._line(f"(rejected: {event.text})", "dim red")

    def finish(self, record: Record) -> None:
        if not self._step:
            for message in record.messages:
                self(Event("message", message.speaker, message.step, message.content))
        self._line("")

    def _open(self, event: Event) -> None:
        if event.step != self._step:
            if self._step:
                self._line("")
            self._step = event.step
            self._line(_TITLES.get(event.agent, event.agent), speaker_style(event.agent))

    def _line(self, text: str, style: str = "") -> None:
        self._write("\n" * self._is_mid_line + text + "\n", style)

    def _write(self, text: str, style: str = "") -> None:
        # A reader that has gone away is no reason to lose the conversation.
        with suppress(OSError, SystemExit):
            self._console.print(printable(text), style=style, end="")
        self._is_mid_line = not text.endswith("\n") if text else self._is_mid_line


def closing(record: Record, folder: object) -> str:
    turns = f"{record.turns} turn{'s' * (record.turns != 1)}"
    lines = {
        "Stopped": f"{record.stop_reason}, after {turns}" + (f": {record.error}" if record.error else ""),
        "Repairs": ", ".join(f"{guard} {count}" for guard, count in record.repairs.items()),
        "Tokens": tokens(record.usage),
        "Cost": money(record.cost),
        "Saved in": f"{folder} (id {record.id})",
    }
    return "\n".join(f"{name + ':':<10}{value}" for name, value in lines.items() if value)
