"""Finding the tool calls that a server has left in the text of a reply, as one without a parser for them does."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from camel_rp.core.backend import Json
from camel_rp.core.text import HIDDEN, mask_code, storable

_TAG = re.compile(
    r"</?(?:tool_calls?|function_calls?|minimax:tool_call|seed:tool_call)>|<\|tool_call(?:s_section_begin)?\|?>"
    r"|\[TOOL_CALLS\]|<\|python_tag\|>|<｜tool▁calls▁begin｜>|<function=|</function>",
    re.IGNORECASE,
)
_FENCE = re.compile(r"(?:```|~~~)[\w-]*")
_NAMED_FIRST = re.compile(r"([\w-]+)\s*(?:>|\[ARGS\])?\s*(?=\{)")
_BETWEEN = re.compile(rf"(?:[\s,;]|{_TAG.pattern}|{_FENCE.pattern})*+", re.IGNORECASE)
_OPENS_A_CALL = re.compile(
    r"""(?:\[\s*+)?\{\s*+["']?(?:name|tool|tool_name|function|tool_calls?|type|id|arguments|parameters)["']?\s*+:"""
)
_PLACE = re.compile(r"(?:\A|(?<=[.!:] )|^[ \t]*+)(?:(?:```|~~~)[\w-]*\s++)?(?=[\[{]|[\w-]+\()", re.MULTILINE)
_ANNOUNCES = re.compile(
    r"\b(?:let me|let's|i(?:'ll| will| am going to|'m going to| need to| am|'m)|calling|checking|looking|one moment"
    r"|please (?:wait|hold)|sure|okay|certainly|of course|right away)\b|\A\W*solution\W*\Z|\A\W*next request\W*\Z",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(
    r"\b(?:examples?|e\.g|for instance|would|could|you(?:'d| can| may| should| need)|your (?:code|app|client)"
    r"|like (?:this|so)|format|syntax|looks? like|how (?:to|it|a|the)"
    r"|such as|means?|i (?:called|made|sent|used)|show)\b",
    re.IGNORECASE,
)
_NAME_KEYS, _ARGUMENT_KEYS = ("name", "tool", "tool_name", "function"), ("arguments", "parameters", "args", "input")
_LONGEST_ANNOUNCEMENT, _MOST_PLACES, _LONGEST_PYTHON = 300, 20, 5000


class TextCalls(NamedTuple):
    words: str
    """What is said around them."""
    calls: list[Json]
    """Each has a `name`, and `arguments` as text. None at all if the model tried to make one, and botched it."""


def calls_in(text: str, names: Collection[str]) -> TextCalls | None:
    """None if the text makes no call, though it may explain one."""
    masked = mask_code(text)
    for tag in _TAG.finditer(text):
        before = text[: tag.start()]
        if masked[tag.start()] != HIDDEN and _stands_as_a_tag(text, tag):
            calls, end = _read_calls(text, tag.start(), names, is_tagged=True)
            # What follows the last call was written without its result, and may be made up.
            return TextCalls(
                before.strip(), [] if _TAG.search(text, end) or text.startswith(("{", "["), end) else calls
            )
    for _, place in zip(range(_MOST_PLACES), _starts(text, masked), strict=False):
        before = text[:place].strip()
        if _announces(before):
            calls, end = _read_calls(text, place, names, is_tagged=False)
            if calls and _announces(text[end:].strip()):
                return TextCalls(before, calls)
            if not calls and _is_botched(text, place, names):
                return TextCalls(before, [])
    return None


def _stands_as_a_tag(text: str, tag: re.Match[str]) -> bool:
    """Unlike "wrap it in <tool_call> tags"."""
    line = text[text.rfind("\n", 0, tag.start()) + 1 : tag.start()].strip()
    is_mentioned = (
        re.match(r"[ \t]++(?:[a-z]++\b(?!\()|[-–—])|[,.:;)\"']", text[tag.end() :]) and tag[0] != "<function="
    )
    is_example = line and _EXPLAINS.search(line) and not line.endswith((".", "!"))
    return not (is_mentioned or is_example)


def _starts(text: str, masked: str) -> Iterator[int]:
    for place in _PLACE.finditer(text):
        if masked[place.start()] != HIDDEN or place.start() == 0 or masked[place.start() - 1] != HIDDEN:
            yield place.start()


def _announces(words: str) -> bool:
    if len(words) > _LONGEST_ANNOUNCEMENT or "```" in words or _EXPLAINS.search(words):
        return False
    return not words or bool(_ANNOUNCES.search(words.replace("’", "'")))


def _read_calls(text: str, position: int, names: Collection[str], *, is_tagged: bool) -> tuple[list[Json], int]:
    calls: list[Json] = []
    while True:
        position = _skip(text, position)
        if not (found := _json_calls(text, position, names, is_tagged) or _python_calls(text, position, names)):
            return calls, position
        calls, position = calls + found[0], found[1]


def _skip(text: str, position: int) -> int:
    between = _BETWEEN.match(text, position)
    return between.end() if between else position


def _json_calls(text: str, position: int, names: Collection[str], is_tagged: bool) -> tuple[list[Json], int] | None:
    named = _NAMED_FIRST.match(text, position) if is_tagged else None
    try:
        value, end = json.JSONDecoder(strict=False).raw_decode(text, named.end() if named else position)
        value = {"name": named[1], "arguments": value} if named else value
        value = value.get("tool_calls", value.get("tool_call", value)) if isinstance(value, dict) else value
        calls = [_call_of(each, names, is_tagged) for each in (value if isinstance(value, list) else [value])]
    except (ValueError, RecursionError):
        return None
    return (list(filter(None, calls)), end) if calls and all(calls) else None


def _call_of(value: Any, names: Collection[str], is_tagged: bool) -> Json | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or "description" in value:
        return None
    name = next((value[key] for key in _NAME_KEYS if key in value), None)
    key = next((key for key in _ARGUMENT_KEYS if key in value), "")
    if not isinstance(name, str) or not (
        key == "arguments" or ((is_tagged or name in names) and (key or len(value) == 1))
    ):
        return None
    return _call(name, value.get(key) or {})


def _python_calls(text: str, position: int, names: Collection[str]) -> tuple[list[Json], int] | None:
    """`[get_order(id=7)]`, as Llama and others write them. It is only parsed."""
    line = _TAG.split(text[position : position + _LONGEST_PYTHON].partition("\n")[0])[0]
    if line.lstrip("[ ").partition("(")[0] in names:
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            tree = ast.parse(line.strip(), mode="eval").body
            calls = []
            for node in tree.elts if isinstance(tree, ast.List) else [tree]:
                if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)) or node.args:
                    return None
                calls.append(_call(node.func.id, {each.arg: ast.literal_eval(each.value) for each in node.keywords}))
            return calls, position + len(line)
    return None


def _call(name: str, arguments: Any) -> Json:
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    return {"name": storable(name), "arguments": storable(text)}


def _is_botched(text: str, position: int, names: Collection[str]) -> bool:
    rest = text[_skip(text, position) :].rstrip("`~ \n")
    if rest.lstrip("[ ").partition("(")[0] in names:
        return "\n" not in rest and rest.endswith((")", "]"))
    with suppress(ValueError, RecursionError):
        value, end = json.JSONDecoder(strict=False).raw_decode(rest)
        is_flat = isinstance(value, dict) and "description" not in value and end == len(rest)
        return is_flat and any(isinstance(name := value.get(key), str) and name in names for key in _NAME_KEYS)
    return bool(_OPENS_A_CALL.match(rest)) and any(re.search(rf"[\"']{re.escape(name)}[\"']", rest) for name in names)
