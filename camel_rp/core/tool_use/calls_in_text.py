"""Finding the tool calls that a server has left in the text of a reply, as one without a parser for them does."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from camel_rp.core.backend import Json
from camel_rp.text.fences import TAGGED
from camel_rp.text.strings import HIDDEN, mask_code, storable

_TAG = re.compile(
    r"</?(?:tool_calls?|function_calls?|minimax:tool_call|seed:tool_call)>|<\|tool_call(?:s_section_begin)?\|?>"
    r"|\[TOOL_CALLS\]|<\|python_tag\|>|<｜tool▁calls▁begin｜>|<function=|</function>"
    r"|<tools>(?=\s*+[\[{])|</tools>",
    re.IGNORECASE,
)
_FENCE = re.compile(TAGGED)
_NAMED_FIRST = re.compile(r"([\w-]+)\s*(?:>|\[ARGS\])?\s*(?=\{)")
_BETWEEN = re.compile(rf"(?:[\s,;]|{_TAG.pattern}|{_FENCE.pattern})*+", re.IGNORECASE)
_OPENS_A_CALL = re.compile(
    r"""(?:\[\s*+)?\{\s*+["']?(?:name|tool|tool_name|function|tool_calls?|type|id|arguments|parameters)["']?\s*+:"""
)
_PLACE = re.compile(rf"(?:\A|(?<=[.!:] )|^[ \t]*+)(?:{TAGGED}\s++)?(?=[\[{{<]|[\w-]+\()", re.MULTILINE)
_ANNOUNCES = re.compile(
    r"\b(?:let me|let's|i(?:'ll| will| am going to|'m going to| need to)|calling|checking|looking|one moment"
    r"|please (?:wait|hold)|right away)\b|\A\W*(?:solution|next request)?\W*\Z",
    re.IGNORECASE,
)
_EXPLAINS = re.compile(
    r"\b(?:examples?|e\.g|for instance|such as|like (?:this|so)|looks? like|format|syntax|payload|json for|how to"
    r"|would(?! be (?:happy|glad))|you(?:'d| can| could| may| should| need)|your (?:code|app|client)|not going to|won't"
    r"|i (?:called|made|sent|used)|ejemplo|exemple|beispiel)\b|例|(?:\A|, )(?:just )?(?:use|call|run|send|try|pass)\b",
    re.IGNORECASE,
)
_SPEAKS_OF_IT = re.compile(
    r"(?:this|that|the above)(?: \w+)? (?:request|call|json|payload|object|function|code|snippet|will|calls)\b"
    r"|replace\b|here,? `",
    re.IGNORECASE,
)
_VALUE = re.compile(r"""(?<!\w)(?:'[^'\n]+'|"[^"\n]+"|`[^`\n]+`)(?!\w)|\S*(?:@|://|\w\.[a-z]{2,})(?:[\w./-]*\w)?""")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)\s+")
_NAME_KEYS, _ARGUMENT_KEYS = ("name", "tool", "tool_name", "function"), ("arguments", "parameters", "args", "input")
_LONGEST_LEAD_IN, _MOST_PLACES, _LONGEST_PYTHON = 300, 20, 5000


class TextCalls(NamedTuple):
    words: str
    """What is said before them. What follows was written without their results, and may be made up."""
    calls: list[Json]
    """Each has a `name`, and `arguments` as text. None at all if the model tried to make one, and botched it."""


def calls_in(text: str, names: Collection[str]) -> TextCalls | None:
    """None if the text makes no call, though it may explain one."""
    masked = mask_code(text)
    tag = next((tag for tag in _TAG.finditer(text) if masked[tag.start()] != HIDDEN and _opens_a_call(text, tag)), None)
    if tag and not _explains(before := text[: tag.start()].strip()):
        calls, end = _read_calls(text, tag.start(), names, is_tagged=True)
        return TextCalls(before, [] if _TAG.search(text, end) or _goes_on_as_json(text, end) else calls)
    for place in islice(_starts(text, masked), 0 if tag else _MOST_PLACES):
        before = text[:place].strip()
        if len(before) > _LONGEST_LEAD_IN or "```" in before or _explains(before):
            return None
        is_announced = bool(_ANNOUNCES.search(before.replace("’", "'")))
        is_tagged = bool(_TAG.match(_FENCE.sub("", text[place : place + 60], count=1).lstrip()))
        calls, end = _read_calls(text, place, names, is_tagged=is_tagged)
        rest, after = text[_skip(text, place) :].rstrip("`~ \n"), text[end:].strip()
        if not (is_announced or rest.startswith(("{", "[{", "[\n", "[ "))):
            continue  # Python code that is not announced as a call is part of the answer.
        if calls and not _goes_on_as_json(text, end):
            is_shown = after and (_SPEAKS_OF_IT.match(after) or _explains(after) or not is_announced)
            # After a colon it may be an example, in a language that `_EXPLAINS` does not cover, so do not run it.
            is_in_doubt = before.endswith((":", "：")) and not (is_announced or is_tagged)
            return None if is_shown else TextCalls(before, [] if is_in_doubt else calls)
        if calls or (is_tagged and rest.startswith("{")) or _is_botched(rest, names):
            return TextCalls(before, [])
    return None


def _opens_a_call(text: str, tag: re.Match[str]) -> bool:
    """Whether the tag begins a call, and is not just mentioned, as in "wrap it in <tool_call> tags"."""
    goes_on_in_prose = re.match(r"[ \t]++(?:[a-z]++\b(?![(_])|[-–—])|[,.:;)\"']", text[tag.end() : tag.end() + 80])
    return tag[0] == "<function=" or not (goes_on_in_prose or tag[0].startswith("</"))


def _goes_on_as_json(text: str, position: int) -> bool:
    return text.startswith(("{", "}", "[", "]"), position)


def _starts(text: str, masked: str) -> Iterator[int]:
    for place in _PLACE.finditer(text):
        if masked[place.start()] != HIDDEN or place.start() == 0 or masked[place.start() - 1] != HIDDEN:
            yield place.start()


def _explains(words: str) -> bool:
    """Whether these words introduce an example of a call, going by their last two sentences.

    Only the last counts if it announces a call. Values such as example.com are ignored.
    """
    prose = _VALUE.sub("X", words[-_LONGEST_LEAD_IN:].replace("’", "'"))
    *_, before, last = ["", *_SENTENCE_END.split(prose)]
    return bool(_EXPLAINS.search(last) or (not _ANNOUNCES.search(last) and _EXPLAINS.search(before)))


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
    # Without tags, an unknown name needs the whole shape of a call, or it may be any JSON answer.
    is_call = (key or len(value) == 1) if is_tagged or str(name) in names else isinstance(value.get(key), dict)
    return _call(name, value.get(key) or {}) if isinstance(name, str) and is_call else None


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


def _is_botched(rest: str, names: Collection[str]) -> bool:
    if rest.lstrip("[ ").partition("(")[0] in names:
        return rest.count(")") < rest.count("(") or (rest.endswith((")", "]")) and "\n\n" not in rest)
    with suppress(ValueError, RecursionError):
        value, end = json.JSONDecoder(strict=False).raw_decode(rest)
        is_flat = isinstance(value, dict) and "description" not in value and end == len(rest)
        return is_flat and any(isinstance(name := value.get(key), str) and name in names for key in _NAME_KEYS)
    return bool(_OPENS_A_CALL.match(rest)) and any(re.search(rf"\b{re.escape(name)}\b", rest) for name in names)
