"""Finding the Python in a reply's fenced blocks, and in the text of a task."""

import ast
import re
import warnings
from contextlib import suppress

from camel_rp.text import fences

_PYTHON_TAGS = {"python", "python3", "py", "py3", "pycon"}
_OUTPUT_HEADING = re.compile(r"\W*+(?:(?:expected|example|sample|the) )?(?:output|result)(?: is| will be)?\W*", re.I)
_LOOKS_LIKE_PYTHON = re.compile(
    r"^(?:(?:async )?def \w+\(|class \w+[(:]|import [\w., ]+$|from [\w.]+ import |print\(|(?:for|while) .*:$)", re.M
)
_OPENS_PYTHON = re.compile(r"^(?:(?:async )?def |class |import |from [\w.]+ import |@\w|\w+ = )", re.MULTILINE)
_SHELL = re.compile(r"\s*(?:\$ |pip3? install |python3? [-\w])")
_NOTEBOOK_INSTALL = re.compile(r"^[!%]pip3? install .*", re.MULTILINE)
_PROMPTED = re.compile(r"^(?:>>>|\.\.\.) (.*)", re.MULTILINE)
_DEFINED = re.compile(r"^(?:(?:async )?def|class) (\w+)", re.MULTILINE)
_MOST_PARSES = 50


def python_blocks(reply: str) -> list[str]:
    blocks: list[str] = []
    defined: set[str] = set()
    for heading, tag, listing in fences.blocks(reply):
        block = _NOTEBOOK_INSTALL.sub("", listing)
        if block.lstrip().startswith(">>>"):
            # A session shows how to use code, unless it is where the code is defined.
            typed = "\n".join(_PROMPTED.findall(block))
            block = typed if _DEFINED.search(typed) else ""
        is_declared = tag in _PYTHON_TAGS and not _OUTPUT_HEADING.fullmatch(heading) and not _SHELL.match(block)
        if block.strip() and tag in {*_PYTHON_TAGS, ""} and (is_declared or _is_code(block, defined)):
            blocks.append(block)
            defined.update(_DEFINED.findall(block))
    return blocks


def given_blocks(task: str) -> list[str]:
    """The task's fenced Python or, failing that, whatever parses as Python in it, such as a HumanEval prompt."""
    rest = task.replace("\r\n", "\n")
    if (fenced := python_blocks(task)) and not _statements(rest):  # A docstring may hold a fence.
        rest = "\n".join(fenced)
    blocks = []
    for _ in range(_MOST_PARSES):
        if not (opening := _OPENS_PYTHON.search(rest)):
            break
        lines = rest[opening.start() :].split("\n")
        count = _lines_of_python(lines)
        blocks.append("\n".join(lines[:count]))
        rest = "\n".join(lines[max(count, 1) :])
    return list(filter(None, blocks))


def completed(given: list[str], blocks: list[str]) -> list[str]:
    """The reply's blocks. If the first is only a function's body, it gets the signature that the task ends in."""
    statements = _statements(given[-1]) if given else []
    last = statements[-1] if statements else None
    if not isinstance(last, ast.FunctionDef | ast.AsyncFunctionDef) or not any(map(_returns, _statements(blocks[0]))):
        return blocks
    last.body = [each for each in last.body if isinstance(each, ast.Import | ast.ImportFrom)] + _statements(blocks[0])
    with suppress(RecursionError):
        return [ast.unparse(last), *blocks[1:]]
    return blocks


def _returns(node: ast.AST) -> bool:
    if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom):
        return True
    is_opaque = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr)
    return not is_opaque and any(map(_returns, ast.iter_child_nodes(node)))


def _is_code(block: str, defined: set[str]) -> bool:
    """Whether a block is code and not output. Output such as `[1, 2]` may parse as Python, but does nothing."""

    def acts(statement: ast.stmt) -> bool:
        match statement:
            case ast.Expr(ast.Call(ast.Name(name))):
                return name in defined
            case ast.Expr(ast.Call()):
                return True
            case ast.Expr() | ast.AnnAssign(value=None):
                return False
        return True

    return bool(_LOOKS_LIKE_PYTHON.search(block)) or any(map(acts, _statements(block)))


def _lines_of_python(lines: list[str]) -> int:
    """How many of the first lines make a program."""
    count = len(lines)
    for _ in range(_MOST_PARSES):
        if not isinstance(found := _parsed("\n".join(lines[:count])), SyntaxError):
            return count
        count = min(found.lineno or 1, count) - 1
    return 0


def _statements(source: str) -> list[ast.stmt]:
    return [] if isinstance(found := _parsed(source), SyntaxError) else found


def _parsed(source: str) -> list[ast.stmt] | SyntaxError:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source).body
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError):  # A null byte, or too deep a nesting.
        return SyntaxError()
