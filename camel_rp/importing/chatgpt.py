"""A conversation of ChatGPT's data export, as items of the Responses API."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from camel_rp.core.backend import Json
from camel_rp.importing.incoming import objects, text
from camel_rp.importing.messages import not_text
from camel_rp.sources.taskfile.origin import Unreadable
from camel_rp.sources.taskfile.values import parsed

_NOT_SAID = ("reasoning_recap", "model_editable_context")
_SOUND = ("audio_asset_pointer", "real_time_user_audio_video_asset_pointer")
"""These come beside their transcription."""
# Between private-use characters stand the page's widgets, such as citations.
_WIDGET = re.compile("( ?)\ue200([^\ue200-\ue202]*+)\ue202?([^\ue200\ue201]*+)\ue201")


def items_of(mapping: Json, current: Any) -> list[Json]:
    items: list[Json] = []
    for message, following in pairwise([*_branch(mapping, current), {}]):
        role, content = _role(message), message.get("content") or {}
        kind, about = content.get("content_type"), message.get("metadata") or {}
        last = items[-1].get("type") if items else ""
        if kind == "user_editable_context":
            own = (content.get("user_profile"), content.get("user_instructions"))
            items.append({"role": "system", "content": "\n\n".join(filter(None, own))})
        elif kind == "thoughts":
            thoughts = objects(content.get("thoughts"), "thoughts")
            items.append({"type": "reasoning", "summary": [{"text": each.get("content")} for each in thoughts]})
        elif role == "tool":
            if last == "function_call":
                items.append({"type": "function_call_output", "output": _words(content)})
            elif last == "function_call_output":
                items[-1]["output"] = f"{items[-1]['output']}\n\n{_words(content)}".strip()
        elif role == "assistant" and (tool := message.get("recipient") or "all") != "all":
            if _role(following) == "tool":
                given = _words(content)
                arguments = given if isinstance(parsed(given), dict) else {"input": given}
                items.append({"type": "function_call", "name": tool, "arguments": arguments})
        elif not (kind in _NOT_SAID or about.get("is_visually_hidden_from_conversation")):
            words = _WIDGET.sub(_as_shown, _words(content)) if role == "assistant" else _words(content)
            finish = (about.get("finish_details") or {}).get("type")
            if words:
                said = {"role": role, "content": words, "timestamp": message.get("create_time")}
                items.append(said | {"finish_reason": finish})
    return items


def _branch(mapping: Json, current: Any) -> list[Json]:
    """The messages that lead to the current one. Edits and regenerated answers are on other branches."""
    if current not in mapping:
        raise Unreadable("its current_node is not in its mapping, so the branch to take is not known.")
    nodes: dict[str, Json] = {}
    while current in mapping and current not in nodes:
        nodes[current] = mapping[current]
        current = nodes[current].get("parent")
    return [node["message"] for node in reversed(nodes.values()) if node.get("message")]


def _role(message: Json) -> str:
    return text((message.get("author") or {}).get("role"))


def _words(content: Json) -> str:
    return (
        "\n".join(_texts(content["parts"]))
        if "parts" in content
        else text(content.get("text") or content.get("result"))
    )


def _texts(parts: list[Any]) -> Iterator[str]:
    for part in parts:
        if isinstance(part, str) or "text" in part:
            yield part if isinstance(part, str) else text(part["text"])
        elif part.get("content_type") not in _SOUND:
            raise not_text(part.get("content_type"))


def _as_shown(widget: re.Match[str]) -> str:
    """A widget as text: an entity becomes its name, and any other widget is dropped."""
    space, kind, fields = widget[1], widget[2], parsed(widget[3])
    return space + text(fields[1]) if kind.endswith("entity") and isinstance(fields, list) and fields[1:] else ""
