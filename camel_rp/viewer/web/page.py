"""The one page, with its script and styles inside: empty for the server, or with a run in it to send to someone."""

import os
import shutil
from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

import orjson
from jinja2 import Environment, StrictUndefined

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.evaluation.outcomes import is_an_evaluation
from camel_rp.store import browse
from camel_rp.store.pages import PAGE_SIZE
from camel_rp.store.reader import RunReader
from camel_rp.text.strings import storable
from camel_rp.viewer.web import report
from camel_rp.viewer.web.conversation import conversation, requests
from camel_rp.viewer.web.overview import overview
from camel_rp.viewer.web.verdicts import outcome

_MOST_CONVERSATIONS = 200
_SCRIPTS = (
    *("dom", "patch", "format", "text", "source", "place", "listing", "overview", "report", "list", "forking", "steps"),
    *("chat", "sides", "warroom", "graph", "conversation", "pilots", "screen", "actions", "search", "keys", "app"),
)
_STYLES = ("base", "run", "conversation")


def page(run: Json | None = None, *, of_pilots: bool = False, is_a_side: bool = False) -> bytes:
    script = "\n".join(_read(f"static/{name}.js") for name in _SCRIPTS)
    style = "\n".join(_read(f"static/{name}.css") for name in _STYLES)
    policy = (
        f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; img-src data:;"
        f" connect-src {_quoted('none' if run else 'self')}; base-uri 'none'; form-action 'none'"
    )
    # With no `<` in it, nothing in the data can end its element.
    data = orjson.dumps(run).decode().replace("<", "\\u003c")
    template = Environment(autoescape=True, undefined=StrictUndefined).from_string(_read("templates/page.html"))
    kind = {"of_pilots": of_pilots, "is_a_side": is_a_side}
    return template.render(kind, policy=policy, style=style, script=script, data=data).encode()


def write_page(folder: Path, file: Path) -> tuple[int, int]:
    """Returns how many conversations the page holds, and how many the run has."""
    try:
        if file.is_file() and file.suffix.lower() not in (".html", ".htm"):
            raise UsageError(f"{file} exists and is not a web page. Give --html a name that ends in .html.")
        with RunReader(folder) as reader, reader.snapshot():
            total, ids = browse.count(reader), browse.first_ids(reader, _MOST_CONVERSATIONS)
            last = reader.seq(ids[-1]) if ids else 0
            run = {
                # A copy is for someone else, who need not learn this machine's paths.
                "overview": overview(reader) | {"folder": storable(_from_here(folder))},
                "outcome": outcome(reader),
                "lines": report.lines(reader) if is_an_evaluation(reader) else {},
                "causes": [(seq, cause) for seq, cause in browse.rejections(reader) if seq <= last],
                "page_size": PAGE_SIZE,
                "conversations": [conversation(reader, name) for name in ids],
                "requests": {name: requests(reader, name) for name in ids},
            }
        file.parent.mkdir(parents=True, exist_ok=True)
        _write_whole(file, page(run))
    except OSError as error:
        raise UsageError(f"Cannot write {file}: {error.strerror}. Give --html another file.") from None
    return len(ids), total


def _from_here(folder: Path) -> str:
    """The folder's path from the current one. Only its name if it lies outside."""
    path = Path(os.path.normpath(folder.absolute()))
    return str(path.relative_to(Path.cwd())) if path.is_relative_to(Path.cwd()) else path.name


def _write_whole(file: Path, content: bytes) -> None:
    """A write that fails leaves the earlier page as it was."""
    if file.exists() and not file.is_file():  # A pipe or a device must not be replaced.
        file.write_bytes(content)
        return
    target = file.resolve()
    partial = target.with_name(f".camel-rp-partial-{os.getpid()}")
    try:
        with partial.open("wb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _read(name: str) -> str:
    return files("camel_rp.viewer.web").joinpath(name).read_text(encoding="utf-8")


def _hash(source: str) -> str:
    return _quoted(f"sha256-{b64encode(sha256(source.encode()).digest()).decode()}")


def _quoted(word: str) -> str:
    return f"'{word}'"
