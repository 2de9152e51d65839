"""Telling a row's shape from its keys, and reading it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.core.given import Said
from camel_rp.importing import autogen, chatgpt, hermes, responses
from camel_rp.importing.flaws import mark_by_columns
from camel_rp.importing.incoming import Incoming, objects, schemas, text
from camel_rp.importing.messages import is_message, plain_words, read_message, results_in, role_of, words_of
from camel_rp.sources.taskfile.origin import Unreadable
from camel_rp.sources.taskfile.values import column_name, parsed

_LISTS = ("messages", "conversations", "conversation", "chosen_messages")
_ITEMS = ("items", "input", "output")
_NUMBERED = re.compile(r"message_(\d{1,6})")
_ROLE_TYPE = re.compile(r"_RoleType\.\w+\Z", re.IGNORECASE)
_CAMEL_DONE = "<CAMEL_TASK_DONE>"
_CAMEL_REASONS = {_CAMEL_DONE: "task_done", "max_num_messages": "max_turns"}
_OF_THE_RECORD = ("task", "specified_task", "assistant_role", "user_role")


def read_row(row: Any) -> tuple[str, Incoming]:
    """The name of its shape, and the conversation. Raises `Unreadable`."""
    row = {"messages": row} if isinstance(row, list) else row
    if not isinstance(row, dict):
        raise Unreadable("a row is an object or a list of messages, and this is neither.")
    cells = _cells_of(row)
    if not (read := _reader_of(cells)):
        found = ", ".join(repr(name[:30]) for name in list(cells)[:8]) or "none"
        raise Unreadable(
            f"its keys ({found}) fit no shape. A row needs messages, conversations, instruction and output, prompt and"
            " completion, input and output items, contents, mapping, message_1 or resourceSpans."
        )
    incoming = Incoming(system=words_of(cells.pop("system", None) or cells.pop("system_prompt", None)))
    sides = (cells["chosen"], cells["rejected"]) if _is_preference(cells) else None
    shape = read(cells, incoming)
    if _is_preference(cells) and incoming.said and incoming.said[-1].role != "assistant":
        _add_side(cells.pop("chosen"), "assistant", incoming)
    if sides and incoming.said:
        incoming.rejected = _rejected_answer(*sides, incoming.said[-1])
    # In a row of preferences, a label tells which side won.
    if shape != "preference" and "rejected" not in cells:
        mark_by_columns(cells, incoming)
    for name in ("tools", "functions"):
        tools = name in cells and parsed(cells[name])
        if isinstance(tools, list) and all(isinstance(parsed(tool), dict) for tool in tools):
            incoming.tools += schemas(cells.pop(name))
    incoming.fields |= {name: cells.pop(name) for name in _OF_THE_RECORD if isinstance(cells.get(name), str)}
    # Our own exports hold the task's columns in `metadata`.
    inner = cells.pop("metadata") if isinstance(parsed(cells.get("metadata")), dict) else {}
    incoming.columns = parsed(inner) | {name: cell for name, cell in cells.items() if cell != ""}
    return shape, incoming


def has_shape(row: Json) -> bool:
    """Whether it is a conversation by itself."""
    return _reader_of(_cells_of(row)) is not None


def _cells_of(row: Json) -> Json:
    cells = {column_name(name): cell for name, cell in row.items() if cell is not None}
    if "preferred_output" in cells and isinstance(request := parsed(cells.get("input")), dict):  # OpenAI's DPO rows.
        del cells["input"]
        cells |= request | {"chosen": cells.pop("preferred_output"), "rejected": cells.pop("non_preferred_output", [])}
    return cells


def _reader_of(cells: Json) -> Callable[[Json, Incoming], str] | None:
    if _list_in(cells):
        return _listed
    if any(map(_NUMBERED.fullmatch, cells)):
        return _camel
    if "instruction" in cells and cells.keys() & {"output", "response"}:
        return _alpaca
    if cells.keys() >= {"prompt", "completion"}:
        return _prompt_and_completion
    if _is_preference(cells):
        return _preference
    if "current_node" in cells and isinstance(parsed(cells.get("mapping")), dict):
        return _chatgpt
    if _holds_objects(cells.get("contents")):
        return _gemini
    return _responses if any(_holds_objects(cells.get(name)) for name in _ITEMS) else None


def _holds_objects(cell: Any) -> bool:
    return isinstance(found := parsed(cell), list) and any(isinstance(item, dict) for item in found)


def _list_in(cells: Json) -> str:
    """The name of the column with its messages, if it has one."""
    for name in _LISTS:
        if cells.get(name) not in (None, ""):
            return name
    return ""


def _is_preference(cells: Json) -> bool:
    return cells.keys() >= {"chosen", "rejected"}


def _listed(cells: Json, incoming: Incoming) -> str:
    name = _list_in(cells)
    messages = objects(cells.pop(name), name)
    if messages and autogen.is_event(messages[0]):
        autogen.read_events(messages, incoming)
        return "AutoGen"
    if hermes.has_tagged_calls(messages):
        system = next(read_message(messages[0])).content if role_of(messages[0]) == "system" else ""
        if not parsed(cells.get("tools")):
            cells["tools"] = hermes.tools_in(incoming.system or system)
        messages = list(hermes.as_messages(messages, has_tools=bool(cells["tools"])))
    _add_all(responses.as_messages(messages) if any(map(responses.is_item, messages)) else messages, incoming)
    return "ShareGPT" if messages and messages[0].get("from") else "messages"


def _responses(cells: Json, incoming: Incoming) -> str:
    incoming.system = incoming.system or words_of(cells.pop("instructions", None))
    items = []
    for name, role in zip(_ITEMS, ("user", "user", "assistant"), strict=True):
        if cell := cells.pop(name, None):
            items += objects(cell, "items") if _holds_objects(cell) else [{"role": role, "content": cell}]
    _add_all(responses.as_messages(items), incoming)
    return "Responses"


def _gemini(cells: Json, incoming: Incoming) -> str:
    system = parsed(cells.pop("systeminstruction", None) or cells.pop("system_instruction", None))
    incoming.system = incoming.system or words_of(system.get("parts") if isinstance(system, dict) else system)
    contents = objects(cells.pop("contents"), "contents")
    _add_all([each | {"role": each.get("role") or "user"} for each in contents], incoming)
    return "Gemini"


def _chatgpt(cells: Json, incoming: Incoming) -> str:
    items = chatgpt.items_of(parsed(cells.pop("mapping")), cells.pop("current_node"))
    _add_all(responses.as_messages(items), incoming)
    return "ChatGPT"


def _add_all(messages: list[Json], incoming: Incoming) -> None:
    for message, following in pairwise([*messages, {}]):
        if plain := plain_words(message):
            incoming.add(plain)
            continue
        holds_all_results = message.get("from") == "observation" and following.get("from") != "observation"
        for said in read_message(message):
            if holds_all_results and incoming.said:
                for content in results_in(said.content, len(incoming.said[-1].calls)):
                    incoming.add(replace(said, content=content))
            else:
                incoming.add(said)
    _mark_handoffs(incoming.said)


def _mark_handoffs(said: list[Said]) -> None:
    """Swarm's result of a handoff is an object that names the next agent, who then speaks."""
    for position, result in enumerate(said):
        if result.role == "tool" and result.content.startswith('{"assistant"'):
            taker = next((each.speaker for each in said[position:] if each.role == "assistant"), "")
            result.handoff = taker if parsed(result.content) == {"assistant": taker} else ""


def _alpaca(cells: Json, incoming: Incoming) -> str:
    history = parsed(cells.pop("history", None)) or []
    if not (isinstance(history, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in history)):
        raise Unreadable("its history is not a list of pairs.")
    instruction = text(cells.pop("instruction"))
    given = text(cells.pop("input" if cells.get("input", "") != "" else "context", None))
    answer = cells.pop("output" if cells.get("output", "") != "" else "response", None)
    last = "\n\n".join(filter(None, (instruction, given))), answer
    for asked, answered in (*history, last):
        incoming.add(Said("user", text(asked)))
        incoming.add(Said("assistant", text(answered)))
    incoming.fields["input"] = given
    return "Alpaca"


def _prompt_and_completion(cells: Json, incoming: Incoming) -> str:
    _add_side(cells.pop("prompt"), "user", incoming)
    incoming.completion = len(incoming.said)
    _add_side(cells.pop("completion"), "assistant", incoming)
    return "prompt and completion"


def _preference(cells: Json, incoming: Incoming) -> str:
    """The chosen side is the conversation. It may begin with the prompt."""
    chosen, prompt = cells.pop("chosen"), cells.pop("prompt", None)
    if not any(text(each.get("role") or each.get("from")) in ("user", "human") for each in _messages_in(chosen)):
        if prompt is None:
            raise Unreadable("it has a chosen reply and no prompt. Name that column prompt.")
        _add_side(prompt, "user", incoming)
    _add_side(chosen, "assistant", incoming)
    return "preference"


def _rejected_answer(chosen: Any, rejected: Any, last: Said) -> Said | None:
    """The rejected answer, if the two sides differ only in their last answers and neither is a tool call."""
    with suppress(Unreadable, ValueError):
        (*before, good), (*before_bad, bad) = (_side(cell, "assistant") for cell in (chosen, rejected))
        are_words = good.role == bad.role == "assistant" and not (good.calls or bad.calls)
        if are_words and before == before_bad and good.content == last.content and parsed(rejected):
            return replace(bad, speaker=last.speaker)
    return None


def _add_side(cell: Any, role: str, incoming: Incoming) -> None:
    for said in _side(cell, role):
        incoming.add(said)


def _side(cell: Any, role: str) -> list[Said]:
    messages = _messages_in(cell) or [{"role": role, "content": text(cell)}]
    return [said for message in messages for said in read_message(message)]


def _messages_in(cell: Any) -> list[Json]:
    """The messages in a cell. Empty if it holds plain words."""
    found = parsed(cell)
    items = list(map(parsed, found)) if isinstance(found, list) else [found]
    return objects(items, "messages") if items and is_message(items[0]) else []


def _camel(cells: Json, incoming: Incoming) -> str:
    numbered = sorted((int(found[1]), name) for name in cells if (found := _NUMBERED.fullmatch(name)))
    for position, (_, name) in enumerate(numbered):
        message = parsed(cell := cells.pop(name))
        if not (isinstance(message, dict) and "content" in message):  # The science sets have bare texts.
            message = {"role_type": ("user", "assistant")[position % 2], "content": text(cell) or None}
        role = text(message.get("role_type") or message.get("role")).rpartition(".")[2]
        if message["content"] is not None:  # A table has as many columns as its longest conversation needs.
            for each in read_message({"role": role, "content": message["content"]}):
                incoming.add(each)
    said = incoming.said
    if said and said[-1].role == "user" and _CAMEL_DONE in said[-1].content:
        incoming.closing = said.pop().content
    reason = text(cells.pop("termination_reason", None))
    cells.pop("num_messages", None)
    incoming.fields |= {
        "task": text(cells.pop("original_task", None)),
        "assistant_role": _ROLE_TYPE.sub("", text(cells.pop("role_1", None))),
        "user_role": _ROLE_TYPE.sub("", text(cells.pop("role_2", None))),
        "stop_reason": _CAMEL_REASONS.get(reason, "" if reason == "error" else reason),
        "instructions_from": "user" if any("Instruction:" in each.content for each in said[:1]) else "",
    }
    return "CAMEL"
