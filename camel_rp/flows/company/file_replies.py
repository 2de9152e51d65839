"""Taking a whole file out of a reply, whatever fences it holds."""

import re
import warnings
from collections.abc import Iterator

from camel_rp.core.backend import Reply
from camel_rp.core.replies.reading import Reading, plain
from camel_rp.text.fences import fence_lines

_PROSE = (".md", ".txt", ".rst")
_MOST_FENCES = 40
_LONGEST_PREAMBLE = 3


def read_file_reply(path: str, reply: Reply) -> Reading:
    reading = plain(reply)
    if reading.fault:
        return reading
    content = _content(path, reading.text.replace("\r\n", "\n"))
    if not content.strip() and not path.endswith("__init__.py"):
        return Reading(fault="empty_reply")
    if problem := syntax_error(path, content):
        return Reading(content, "syntax_error", problem)
    return Reading(content)


def syntax_error(path: str, content: str) -> str:
    """The file's syntax error, if any. It is compiled, and never run."""
    if not path.lower().endswith(".py"):
        return ""
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(content, "<generated>", "exec", dont_inherit=True)
    except SyntaxError as error:
        return f"{path} is not valid Python: {error.msg}, at line {error.lineno}: {(error.text or '').strip()[:200]}"
    except (ValueError, RecursionError, MemoryError) as error:
        return f"{path} is not valid Python: {error or 'it is nested too deeply'}"
    return ""


def _content(path: str, text: str) -> str:
    fences = fence_lines(text)
    if not fences:
        return text
    if path.lower().endswith(".py"):
        # A fence may be part of a string, or end the file. Take the longest candidate that compiles.
        candidates = sorted([text, *_python_candidates(text, fences)], key=len, reverse=True)
        whole = _first_block(text, fences)
        sound = next((code for code in candidates if not syntax_error(path, code)), None)
        return whole if sound is None or len(sound) < len(whole) / 2 else sound
    first, last = fences[0], fences[-1]
    is_prose, preamble = path.lower().endswith(_PROSE), text[: first.start()]
    if not is_prose:
        return text if preamble.strip().count("\n") >= _LONGEST_PREAMBLE else _first_block(text, fences)
    is_announced = not preamble or (first["info"] in ("md", "markdown") and not preamble.startswith("#"))
    is_wrapped = is_announced and first["info"] in ("", "md", "markdown", "text", "txt", "rst") and last is not first
    return _between(text, first, last) if is_wrapped and not last["info"] else text


def _python_candidates(text: str, fences: list[re.Match[str]]) -> Iterator[str]:
    fences = [*fences[: _MOST_FENCES - 1], *fences[_MOST_FENCES - 1 :][-1:]]
    for index, opening in enumerate(fences):
        if opening["info"].lower().startswith("py") or (not index and not opening["info"]):
            yield from (_between(text, opening, closing) for closing in fences[index + 1 :] if not closing["info"])


def _first_block(text: str, fences: list[re.Match[str]]) -> str:
    """The first fenced block. A fence with a language opens a nested block, and a bare fence closes one."""
    opening, depth = fences[0], 1
    for fence in fences[1:]:
        if fence["fence"].startswith(opening["fence"]):
            depth += 1 if fence["info"] else -1
        if not depth:
            return _between(text, opening, fence)
    return text[opening.end() + 1 :]


def _between(text: str, opening: re.Match[str], closing: re.Match[str]) -> str:
    return text[opening.end() + 1 : closing.start()].rstrip("\n")
