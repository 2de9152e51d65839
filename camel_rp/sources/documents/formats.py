"""Reading each kind of document as Markdown."""

import logging
import re
import warnings
from collections.abc import Callable, Iterator
from math import inf
from pathlib import Path
from zipfile import ZipFile

from camel_rp.core.errors import UsageError
from camel_rp.core.text import HIDDEN, mask_code
from camel_rp.sources.taskfile import read_rows

KINDS = "Markdown, text, HTML, PDF or DOCX, or a table with a `text` column that you name directly"
TABLES = frozenset({".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx"})
_MOST_TEXT, _MOST_PACKED = 10_000_000, 100_000_000
_TEXT_COLUMNS, _NAME_COLUMNS = ("text", "content", "body", "document", "task"), ("source", "file", "url", "id")
_NO_TEXT = ("script", "style", "noscript", "template", "nav", "svg", "iframe", "title")
_HIDDEN_HTML = re.compile(
    r"<(script|style)\b[^<>]*+(?<!/)>(?:(?!<\1\b).)*?</\1\s*>|<!--(?:(?!<!--).)*?-->", re.DOTALL | re.IGNORECASE
)
_MARKDOWN_AT_LINE_START = re.compile(r"^(?=[ \t]*(?:#|```|~~~|[-=]+[ \t]*$))", re.MULTILINE)


class Unreadable(Exception):
    """Its message gives the cause, and the remedy where there is one."""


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
    """Without scripts, styles and comments, unless they are shown as code."""
    text = _text(path)
    masked = mask_code(text)
    return _HIDDEN_HTML.sub(lambda found: found[0] * (masked[found.start()] == HIDDEN), text)


def _html(path: Path) -> str:
    return _from_html(path.read_bytes() or "")  # Of no bytes, the parser logs that it could not decode them.


def _from_html(markup: str | bytes) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    with warnings.catch_warnings(action="ignore"):
        page = BeautifulSoup(markup, "html.parser")
    title = " ".join(page.title.get_text().split()) if page.title else ""
    for element in page(_NO_TEXT):
        element.decompose()
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["img"],
        escape_asterisks=False,
        escape_underscores=False,
        table_infer_header=True,
    )
    return f"---\ntitle: {title}\n---\n" * bool(title) + converter.convert_soup(page)


def _pdf(path: Path) -> str:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # It logs each flaw that it works around.
    try:
        pages = [page.extract_text().strip() for page in PdfReader(path).pages]
    except (FileNotDecryptedError, DependencyError):
        raise Unreadable("it is encrypted. Save a copy without the password") from None
    if not any(pages):
        raise Unreadable("it has no text, as with a scan. Run OCR on it first")
    return "\n\n".join(
        f"# Page {number}\n\n{_MARKDOWN_AT_LINE_START.sub('    ', text)}"
        for number, text in enumerate(pages, 1)
        if text
    )


def _docx(path: Path) -> str:
    import mammoth

    with ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml")) > 2 * _MOST_TEXT:
            raise Unreadable(f"its text unpacks to over the limit of {2 * _MOST_TEXT / 1e6:g} MB. Split it")
    with path.open("rb") as file:
        styles = "p[style-name='Title'] => h1:fresh"
        return _from_html(mammoth.convert_to_html(file, style_map=styles, convert_image=lambda _: []).value)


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


READERS: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), _markdown),
    **dict.fromkeys((".txt", ".text", ".rst"), _text),
    **dict.fromkeys((".html", ".htm", ".xhtml"), _html),
    ".pdf": _pdf,
    ".docx": _docx,
}
