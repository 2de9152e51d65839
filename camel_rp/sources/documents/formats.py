"""Reading each kind of document as Markdown."""

import re
from collections.abc import Callable, Iterator
from math import inf
from pathlib import Path

from camel_rp.core.errors import UsageError
from camel_rp.sources.documents.unreadable import Unreadable
from camel_rp.sources.taskfile import read_rows
from camel_rp.text.strings import HIDDEN, mask_code

KINDS = "Markdown, text, HTML, PDF or DOCX, or a table with a `text` column that you name directly"
TABLES = frozenset({".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx"})
_MOST_TEXT, _MOST_PACKED = 10_000_000, 100_000_000
_TEXT_COLUMNS, _NAME_COLUMNS = ("text", "content", "body", "document", "task"), ("source", "file", "url", "id")
_HIDDEN_HTML = re.compile(
    r"<(script|style)\b[^<>]*+(?<!/)>(?:(?!<\1\b).)*?</\1\s*>|<!--(?:(?!<!--).)*?-->", re.DOTALL | re.IGNORECASE
)


def most_bytes(path: Path) -> float:
    suffix = path.suffix.lower()
    return inf if suffix in TABLES else _MOST_PACKED if suffix in (".pdf", ".docx") else _MOST_TEXT


def read_document(name: str, path: Path, encoding: str, say: Callable[[str], None]) -> Iterator[tuple[str, str]]:
    """The name and the Markdown of the document or, for a table, of each row."""
    try:
        if not path.is_file():
            raise Unreadable("it is no ordinary file")
        if path.stat().st_size > most_bytes(path):
            raise Unreadable(f"it is over the limit of {most_bytes(path) / 1e6:g} MB. Split it")
        if path.suffix.lower() in TABLES:
            yield from _rows(name, path, encoding, say)
        else:
            yield name, READERS[path.suffix.lower()](path)
    except Unreadable:
        raise
    except UsageError as error:
        raise Unreadable(str(error).rstrip(".")) from None
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from None
    except RecursionError:
        raise Unreadable("it is nested too deeply") from None
    except Exception as error:  # The parsers have no one type for a damaged file.
        raise Unreadable(f"it is damaged, or not what its name says ({str(error)[:100]})") from None


def _text(path: Path) -> str:
    try:
        if "\0" not in (text := path.read_text("utf-8-sig")):
            return text
    except UnicodeDecodeError:
        pass
    raise Unreadable("it is not UTF-8 text. Save it as UTF-8")


def _markdown(path: Path) -> str:
    """The file's text without scripts, styles and comments, unless they are shown as code."""
    text = _text(path)
    masked = mask_code(text)
    return _HIDDEN_HTML.sub(lambda found: found[0] * (masked[found.start()] == HIDDEN), text)


def _html(path: Path) -> str:
    from camel_rp.sources.documents.html import read_html

    return read_html(path)


def _pdf(path: Path) -> str:
    from camel_rp.sources.documents.pdf import read_pdf

    return read_pdf(path)


def _docx(path: Path) -> str:
    from camel_rp.sources.documents.docx import read_docx

    return read_docx(path)


def _rows(name: str, path: Path, encoding: str, say: Callable[[str], None]) -> Iterator[tuple[str, str]]:
    columns: dict[str, None] = {}
    has_text = False
    for number, row in read_rows(path, key="text", encoding=encoding, say=say):
        columns |= dict.fromkeys(row)
        if text := next((row[column] for column in _TEXT_COLUMNS if column in row), None):
            has_text, title = True, " ".join(str(row.get("title", "")).split())
            own_name = next((f"{name}, {row[column]}" for column in _NAME_COLUMNS if column in row), None)
            yield own_name or f"{name}, row {number}", f"# {title}\n\n" * bool(title) + str(text)
    if not has_text:
        raise Unreadable(f"it has no column `text`, only {', '.join(list(columns)[:30])}. Rename one")


CONVERTED = (".html", ".htm", ".xhtml", ".pdf", ".docx")
"""Their passages are our reading of them, and not the file's own characters."""
READERS: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), _markdown),
    **dict.fromkeys((".txt", ".text", ".rst"), _text),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    ".pdf": _pdf,
    ".docx": _docx,
}
