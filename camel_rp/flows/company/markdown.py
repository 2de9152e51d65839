"""Documents as Markdown, files as messages, and both read back."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic import BaseModel

from camel_rp.core.records import Message
from camel_rp.flows.company.paths import check_together, checked_path
from camel_rp.text.fences import fenced, unfenced

_LANGUAGES = {"py": "python", "js": "javascript", "ts": "typescript", "sh": "bash", "txt": "text"}
_FILE = re.compile(r"File: `([^`\n]+)`\n\n(.*)", re.DOTALL)
_ITEM = re.compile(r"^ {0,3}(?:[-*+]|\d+[.)]) +`([^`\n]+)`(.*(?:\n[ \t]+\S.*)*)", re.MULTILINE)


class Item(NamedTuple):
    """A file that a document lists."""

    path: str
    brief: str
    needs: list[str]


def render(document: BaseModel) -> str:
    """A heading for the class, and one for each field."""
    parts = [f"# {re.sub(r'(?<=[a-z])(?=[A-Z])', ' ', type(document).__name__).capitalize()}"]
    for name, field in type(document).model_fields.items():
        value = getattr(document, name)
        parts.append(f"## {field.title or _label(name).capitalize()}")
        if "mermaid" in field.metadata:
            parts.append(fenced(value, "mermaid"))
        elif isinstance(value, list | tuple):
            parts.append("\n".join(f"- {_inline(item)}" for item in value) or "None.")
        else:
            parts.append(value.strip() if isinstance(value, str) else _inline(value))
    return "\n\n".join(parts)


def _inline(value: Any, *, is_path: bool = False) -> str:
    if isinstance(value, BaseModel | dict):
        fields = [(name, part) for name, part in dict(value).items() if part not in ("", [], None)]
        texts = [_inline(part, is_path=name in ("path", "depends_on")) for name, part in fields]
        rest = [f"{_label(name)}: {text}" for (name, _), text in zip(fields[2:], texts[2:], strict=True)]
        return ": ".join(texts[:2]) + (f" ({'; '.join(rest)})" if rest else "")
    if isinstance(value, list | tuple):
        return ", ".join(_inline(item, is_path=is_path) for item in value)
    return f"`{value}`" if is_path else " ".join(str(value).split())


def _label(name: str) -> str:
    return name.replace("_", " ")


def listed_files(document: str) -> list[Item]:
    """The list items that begin with a path in backticks. Other listed paths in an item are what it needs.

    They are read from the Markdown, so that a person's edit of it counts.
    """
    items = {checked_path(path): rest for path, rest in _ITEM.findall(document) if _is_file_name(path)}
    if not items:
        raise ValueError("no file is listed. Each needs a list item that begins with its `path`")
    check_together(items)
    return [
        Item(path, rest.lstrip(": -"), [other for other in items if other != path and f"`{other}`" in rest])
        for path, rest in items.items()
    ]


def _is_file_name(text: str) -> bool:
    return not re.search(r"[()=<>]", text)


def as_message(path: str, content: str) -> str:
    suffix = path.rpartition(".")[2].lower() if "." in path else ""
    language = _LANGUAGES.get(suffix, suffix if suffix.isascii() and suffix.isalnum() else "")
    return f"File: `{path}`\n\n{content if suffix == 'md' else fenced(content, language)}"


def file_in(message: str) -> tuple[str, str] | None:
    """The path and content, if the message hands in a file. The path is checked: a run may be someone else's."""
    if found := _FILE.fullmatch(message):
        with suppress(ValueError):
            return checked_path(found[1]), found[2] if found[1].lower().endswith(".md") else unfenced(found[2])
    return None


def versions(messages: Sequence[Message]) -> dict[str, list[str]]:
    """Every version of every file. The transcript is the truth, and the workspace is made from it."""
    found: dict[str, list[str]] = {}
    for path, content in filter(None, (file_in(message.content) for message in messages)):
        found.setdefault(path, []).append(content)
    return found


def latest(messages: Sequence[Message]) -> dict[str, str]:
    return {path: contents[-1] for path, contents in versions(messages).items()}
