"""Finding what a reply states as its answer: in a box, after a label, or bare. Prose is not read."""

import re
import unicodedata

LONGEST = 600
_MOST = 50
_BOX = re.compile(r"\\(?:boxed|fbox) ?\{")
_LABEL = re.compile(
    r"""<answer>
    | (?:^|(?<=[.!?。]\ )) [\#*_\ ]{0,8}
      (?: (?:final\ )?answer [*_\ ]{0,4} (?:[:：]|$)
        | (?:(?:so|therefore|thus|hence),?\ )? the\ (?:final\ |correct\ )? answer\ is\b:? )""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_HASHES = re.compile(r"^####(?!#)", re.MULTILINE)
_AS_IN_Q_AND_A = re.compile(r"^A:", re.MULTILINE)
_LETTER = re.compile(r"[^\W\d_]")
_WORKING = re.compile(r"(?:[\d{^_/+×÷<>≤≥≠±−-]|\\(?!displaystyle)[a-z]+|\b(?:not|or)|n['’]t)[ $]*(?:\\\( ?)?\Z")
"""What makes a box after it a part of something else, or one answer of two."""
_CLOSING = re.compile(r"(?:[\s$*.。]|\\[)\]]|\\end\{\w+\*?\}|</answer>)*+")
_TYPESETTING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm)|mbox) ?\{([^{}]*)\}", r"\1"),
        (r"\\(?=[$%])|\\!|\\(?:left|right|displaystyle)\b|[\u200e\u200f]", ""),
        (r"(?<!\\)\\[ ,;]", " "),
        (r"\{,\}|٬", ","),
        (r"٫", "."),
        (r"[−–]", "-"),
        (r"\^\{?\\circ\}?", "°"),
    ]
]
_FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_WRAPPED = re.compile(
    r"""\$\$?([^$]+)\$\$?|\\[(\[](.+)\\[)\]]|["“`]([^"“`]+)["”`]|(?:\*\*)?(.+?)(?:\*\*|(?<!\.)[.。।])?"""
)


def statements(reply: str) -> list[str]:
    """The answers that a reply states, in order. The last is empty if more text follows, which may take it back."""
    labels = [*_LABEL.finditer(reply), *_hashes(reply)]
    marks = sorted([*_BOX.finditer(reply), *labels], key=re.Match.start) or list(_AS_IN_Q_AND_A.finditer(reply))
    if not marks or len(marks) > _MOST:
        return ["" if marks else _one_line(reply)]
    *earlier, last = marks
    said = [_boxed(reply, each) if each.re is _BOX else _rest_of_line(reply, each) for each in earlier]
    # A label may only head a box, or another label.
    said = [bare for text in said if not (_BOX.search(text) or _LABEL.search(text)) and (bare := untypeset(text))]
    if last.re is not _BOX:
        return [*said, _one_line(reply[last.end() :].removesuffix("</answer>"))]
    content = _boxed(reply, last)
    is_working = _WORKING.search(reply[max(last.start() - 20, 0) : last.start()])
    ends_it = _CLOSING.fullmatch(reply, last.end() + len(content) + 1)
    return [*said, untypeset(content) if ends_it and not is_working else ""]


def in_a_solution(text: str) -> str:
    """The final answer of a worked solution in a task's column."""
    if boxes := list(_BOX.finditer(text)):
        return _boxed(text, boxes[-1])
    return text.rpartition("####")[2]


def untypeset(text: str) -> str:
    """The text without LaTeX and Markdown formatting. NFKC is not used, since it makes 102 of 10²."""
    if len(text := text.strip()) > LONGEST:
        return ""
    text = unicodedata.normalize("NFC", text).translate(_FULL_WIDTH)
    text = re.sub(r"\d", lambda digit: str(int(digit[0])), text)
    for pattern, replacement in _TYPESETTING:
        text = pattern.sub(replacement, text)
    text = " ".join(text.split())
    while (found := _WRAPPED.fullmatch(text)) and (inner := "".join(found.groups("")).strip()) != text:
        text = inner
    return text


def _hashes(reply: str) -> list[re.Match[str]]:
    """The `####` marks that label an answer, as in GSM8K, and are not Markdown headings."""
    found = list(_HASHES.finditer(reply))[-_MOST - 1 :]
    if found and "\n" not in reply[found[-1].end() :]:
        return found
    return [each for each in found if not _LETTER.search(_rest_of_line(reply, each))]


def _rest_of_line(reply: str, label: re.Match[str]) -> str:
    rest = reply[label.end() : label.end() + LONGEST].lstrip("*_ \n")
    return rest.partition("\n")[0].partition("</answer>")[0].removeprefix("\\[")


def _one_line(text: str) -> str:
    bare = untypeset(text := text.strip().removeprefix("**").strip())
    is_displayed = text.startswith(("\\[", "$$")) and text.endswith(("\\]", "$$"))
    return bare if is_displayed or "\n" not in text else ""


def _boxed(text: str, box: re.Match[str]) -> str:
    depth = 1
    for length, character in enumerate(text[box.end() : box.end() + LONGEST]):
        depth += (character == "{") - (character == "}")
        if not depth:
            return text[box.end() : box.end() + length]
    return ""
