"""Finding the Python in a reply's fenced blocks, and making one program of it."""

import re
import textwrap
from collections.abc import Iterator

_PYTHON_TAGS = {"python", "python3", "py", "py3", "pycon"}
_FENCE = re.compile(r"(?P<lead>[^`~]*)(?P<fence>`{3,}+|~{3,}+) *+(?P<tag>[\w+#-]*+)[^`]*")
_OUTPUT_HEADING = re.compile(r"\W*+(?:(?:expected|example|sample|the) )?(?:output|result)(?: is| will be)?\W*", re.I)
_LOOKS_LIKE_PYTHON = re.compile(
    r"^(?:(?:async )?def \w+\(|class \w+[(:]|import [\w., ]+$|from [\w.]+ import |print\(|(?:for|while) .*:$)", re.M
)
_SHELL = re.compile(r"\s*(?:\$ |[!%]?pip3? install |python3? [-\w])")
_PROMPTED = re.compile(r"^(?:>>>|\.\.\.) (.*)", re.MULTILINE)
_DEFINED = re.compile(r"^(?:(?:async )?def|class) (\w+)", re.MULTILINE)
_IMPORTED = re.compile(r"^from [\w.]+ import (\w+)", re.MULTILINE)
_CALLED = re.compile(r"\b(\w++)\(")


def python_blocks(reply: str) -> list[str]:
    blocks = []
    for heading, tag, block in _fenced(reply):
        if block.lstrip().startswith(">>>"):
            # A session shows how to use code, unless it is where the code is defined.
            typed = "\n".join(_PROMPTED.findall(block))
            block = typed if _DEFINED.search(typed) else ""
        is_python = tag in _PYTHON_TAGS or (not tag and _LOOKS_LIKE_PYTHON.search(block))
        is_output = _OUTPUT_HEADING.fullmatch(heading) and not _LOOKS_LIKE_PYTHON.search(block)
        if is_python and block.strip() and not is_output and not _SHELL.match(block):
            blocks.append(block)
    return blocks


def program(blocks: list[str], *, with_examples: bool) -> str:
    """In order, so that a corrected definition replaces the one before it."""
    kept: list[str] = []
    defined: set[str] = set()
    for block in blocks:
        names = set(_DEFINED.findall(block))
        is_another_file = not defined.isdisjoint(_IMPORTED.findall(block))
        only_uses = all(name.lower().startswith("test") for name in names - defined) and defined.isdisjoint(names)
        is_example = only_uses and not defined.isdisjoint(_CALLED.findall(block))
        if not is_another_file and (with_examples or not is_example):
            kept.append(block)
            defined |= names
    return "\n\n".join(kept)


def _fenced(reply: str) -> Iterator[tuple[str, str, str]]:
    """Each block with the line before it and its tag. Unlike Markdown, it lets a fence open after other words."""
    lines = iter(reply.replace("\r\n", "\n").split("\n"))
    heading = ""
    for line in lines:
        if not (opening := _FENCE.fullmatch(line)):
            heading = line.strip() or heading
            continue
        body = []
        for inner in lines:
            is_in_line = len(inner) - len(inner.lstrip()) < len(opening["lead"]) + 4  # Not one in a docstring.
            if is_in_line and inner.lstrip().startswith(opening["fence"]):
                break
            body.append(inner)
        yield opening["lead"].strip() or heading, opening["tag"].lower(), textwrap.dedent("\n".join(body))
        heading = ""
