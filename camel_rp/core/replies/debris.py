"""Taking a chat template's debris out of a reply: reasoning, channels, and end tokens with whatever follows them.

A token that is in code, in a quotation or in the middle of a sentence is being talked about, and stays.
"""

import re

import orjson

from camel_rp.text.fences import count_fences, open_fence
from camel_rp.text.strings import HIDDEN, mask_literals, trim

_THINK_TAG = re.compile(
    r"(?P<closes>(?i:</(?:seed:)?think(?:ing)?>)|\[/THINK\]|<channel\|>|◁/think▷|<\|(?:END_THINKING|end_of_thought)\|>)"
    r"|(?i:<(?:seed:)?think(?:ing)?>)|\[THINK\]|<\|channel>(?:thought\b)?|◁think▷|<\|(?:START_THINKING|begin_of_thought)\|>"
)
_LABEL = re.compile(r"\*{0,2}\w{1,20}[:：]\*{0,2} ?")

_CHANNEL = re.compile(
    r"(?:<\|end\|>\s*+)?(?:(?:<\|start\|>)?assistant\s*+)?(?:<\|channel\|>|\A)(?P<name>analysis|commentary|final)"
    r"[^<\n]{0,80}(?:<\|constrain\|>\w{1,20} ?)?<\|message\|>"
)
# Servers that drop special tokens leave the channels' names, run together with the words around them.
_BARE_CHANNEL = re.compile(
    r"(?:\A\s*+(?=analysis|final(?![a-z ]))|assistant)(?P<name>analysis|commentary|final)(?: ?json(?=\{))?"
)
_BARE_OPENING = re.compile(
    r"\s*+(?:analysis(?:We|The|I|User|They|Need|Let|Okay|First)\b|final(?:Solution:|Instruction:|\{\")|assistantfinal)"
)

_START = (
    r"<\|im_start\|>|<\|start_header_id\|>|<start_of_turn>|<\|turn>|<\|start\|>|<\|START_OF_TURN_TOKEN\|>"
    r"|<\|(?:user|assistant|system)\|>|<｜(?:User|Assistant)｜>|\[INST\]"
)
_END = (
    r"<\|(?:im_end|eot_id|eom_id|eot|end_of_text|end_of_turn|endoftext|end|return|call|eos|END_OF_TURN_TOKEN|END_RESPONSE"
    r"|end_of_solution)\|>|<end_of_turn>|<turn\|>|</s>|<eos>|<seed:eos>|<[|｜]end▁of▁sentence[|｜]>"
)
_TOKEN = re.compile(rf"(?P<start>{_START}|<s>)|{_END}")
_OWN_HEADER = re.compile(
    r"\s*+(?:(?:<\|im_start\|>|<start_of_turn>|<\|turn>)(?:assistant|model)\s|<\|assistant\|>(?! [a-z])|<｜Assistant｜>"
    r"|<\|start_header_id\|>assistant<\|end_header_id\|>|<\|START_RESPONSE\|>|<\|begin_of_solution\|>)"
)
_SENTENCE_GOES_ON = re.compile(r"[ \t]++(?:[a-z]|[-–—=→] |\()|[,:;)]|\.(?!\S)|[，、。：\u3040-\u9fff]")
_SENTENCE_IS_OPEN = re.compile(r"(?:[^\s.!?。！？`\"”)\]}*\ufffc][ \t]+|[(\[/=:：（、，])\Z")
_SIGNS = ("<", "THINK]", "[INST]", "◁", "assistantfinal")
_SPACE = re.compile(r"\s*")


def split_reasoning(text: str) -> tuple[str, str]:
    """Part a reply into (reasoning, answer). A reply with no debris comes back untouched."""
    if not (any(map(text.__contains__, _SIGNS)) or _BARE_OPENING.match(text)) or _is_an_object(text):
        return "", text
    thoughts, answer = _thoughts_and_answer(text)
    if not _is_an_object(answer):
        answer = answer[: _end_of_turn(answer)]
    if answer == text:
        return "", text
    return "\n\n".join(filter(None, map(str.strip, thoughts))), trim(answer)


def has_end_token(text: str) -> bool:
    """Whether the model ended its turn, even if the server then let it write on."""
    return bool(_TOKEN.search(text)) and _end_of_turn(_thoughts_and_answer(text)[1]) is not None


def _is_an_object(text: str) -> bool:
    """Whether the text is a JSON object. A token in one is inside a string, so it is no debris."""
    try:
        return isinstance(orjson.loads(text), dict)
    except ValueError:
        return False


def _thoughts_and_answer(text: str) -> tuple[list[str], str]:
    analysis, rest = _split_channels(_without_header(text))
    leading, rest = _leading_thoughts(rest)
    if not leading:
        leading, rest = _unopened_thought(rest)
    later, answer = _thought_behind_a_label(_without_header(rest))
    return analysis + leading + later, answer


def _without_header(text: str) -> str:
    header = _OWN_HEADER.match(text)
    return text[header.end() :].lstrip("\r\n") if header else text


def _split_channels(text: str) -> tuple[list[str], str]:
    """Split a reply in OpenAI's Harmony format, where all before the final channel is reasoning."""
    channels = list(_CHANNEL.finditer(text))
    if not channels and ("assistantfinal" in text or _BARE_OPENING.match(text)):
        channels = list(_BARE_CHANNEL.finditer(text))
    if not channels or (text[: channels[0].start()].strip() and _is_shown(text, channels[0])):
        return [], text
    thoughts, position = [], 0
    for channel in channels:
        thoughts.append(text[position : channel.start()])
        position = channel.end()
        if channel["name"] == "final":
            return thoughts, text[position:].lstrip(" ")
    return [*thoughts, text[position:]], ""


def _leading_thoughts(text: str) -> tuple[list[str], str]:
    # Code and quotations are not masked here, since reasoning often leaves a fence or a quotation open.
    thoughts, position = [], 0
    while (opening := _THINK_TAG.match(text, _skip_space(text, position))) and not opening["closes"]:
        closings = (tag for tag in _THINK_TAG.finditer(text, opening.end()) if tag["closes"])
        closing = next((tag for tag in closings if not _is_backticked(text, tag)), None)
        thoughts.append(text[opening.end() : closing.start() if closing else None])
        position = closing.end() if closing else len(text)
    return thoughts, text[position:]


def _unopened_thought(text: str) -> tuple[list[str], str]:
    """Reasoning that has only a closing tag, since some chat templates put the opening tag in the prompt."""
    tag = next((tag for tag in _THINK_TAG.finditer(text) if not _is_backticked(text, tag)), None)
    if not tag or not tag["closes"] or _is_in_code_or_quotes(text, tag):
        return [], text
    before, after = text[: tag.start()], text[tag.end() :]
    if _SENTENCE_IS_OPEN.search(before[-40:]) and (_SENTENCE_GOES_ON.match(after) or not after.strip()):
        return [], text
    return [before], after.lstrip(" ")


def _thought_behind_a_label(text: str) -> tuple[list[str], str]:
    """As in `Solution: <think>`. A block further down is part of the answer, such as a prompt that was asked for."""
    label = _LABEL.match(text)
    opening = _THINK_TAG.match(text, label.end()) if label else None
    if not (label and opening) or opening["closes"] or text.startswith(" ", opening.end()):
        return [], text
    thoughts, rest = _leading_thoughts(text[label.end() :])
    return (thoughts, label[0] + rest) if rest else ([], text)


def _end_of_turn(text: str) -> int | None:
    tokens = list(_TOKEN.finditer(text))
    masked = mask_literals(text) if tokens else ""
    end_of_text, shown_starts = len(text.rstrip()), 0
    for token in tokens:
        # Skip a token in code or a quotation, unless it ends the text: an unclosed fence would hide a real end.
        if masked[token.start()] == HIDDEN and token.end() < end_of_text:
            continue
        is_mentioned = _is_mentioned(text, token)
        if token["start"] and (is_mentioned or shown_starts or token[0] == "<s>" or not text[: token.start()].strip()):
            shown_starts += not _SENTENCE_GOES_ON.match(text, token.end()) or token[0] == "<s>"
        elif shown_starts:
            # The token closes a quoted example's turn, or HTML's <s>. An example may have more turns.
            shown_starts -= token[0] == "</s>"
        elif not is_mentioned:
            return token.start()
    return None


def _is_shown(text: str, token: re.Match[str]) -> bool:
    return _is_in_code_or_quotes(text, token) or _is_mentioned(text, token, looking_ahead=False)


def _is_mentioned(text: str, token: re.Match[str], *, looking_ahead: bool = True) -> bool:
    before = text[max(token.start() - 40, 0) : token.start()]
    is_introduced = before.rstrip().endswith((":", "："))
    goes_on = looking_ahead and _SENTENCE_GOES_ON.match(text, token.end())
    return bool(is_introduced or goes_on or _SENTENCE_IS_OPEN.search(before))


def _is_in_code_or_quotes(text: str, token: re.Match[str]) -> bool:
    """Judged by its own line, and by a fence that is closed after it: reasoning often leaves either open."""
    start = text.rfind("\n", 0, token.start()) + 1
    line = text[start:].partition("\n")[0]
    if mask_literals(line)[token.start() - start : token.start() - start + 1] == HIDDEN:
        return True
    after = text[token.end() :]
    return bool(open_fence(text[: token.start()]) and (open_fence(after) or count_fences(after) % 2))


def _is_backticked(text: str, tag: re.Match[str]) -> bool:
    return text[tag.start() - 1 : tag.start()] == "`" == text[tag.end() : tag.end() + 1]


def _skip_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    return space.end() if space else position
