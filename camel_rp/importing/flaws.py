"""The marks by which a file says that an answer is nothing to learn from."""

from typing import Any

from camel_rp.core.backend import Json, Reply
from camel_rp.core.given import Said
from camel_rp.core.replies.debris import split_reasoning
from camel_rp.importing.incoming import Incoming, text
from camel_rp.sources.taskfile.values import parsed

_WEIGHTS = ("weight", "loss_weight", "loss_scale", "loss", "loss_mask", "step_loss_mask", "train", "training")
_LABELS = ("label", "kto_tag")
_FINISHES = ("finish_reason", "finishreason", "finishReason", "done_reason")
_UNTOLD = ("", "unknown", "unspecified", "function_calls")
# Under `stop_reason` some servers give the stop text, and frameworks a sentence, so only these count there.
_EARLY_STOPS = ("length", "max_tokens", "model_context_window_exceeded", "refusal", "content_filter")
_KEYS = frozenset((*_WEIGHTS, *_LABELS, *_FINISHES, "masked", "stop_reason", "status", "flaw"))


def flaw_of(message: Json) -> str:
    """The flaw that a message is marked with. A mark on one part counts for the whole, which is masked as one."""
    lists = (parsed(message.get("train_detail")), message.get("content"))
    parts = [part for found in lists if isinstance(found, list) for part in found if isinstance(part, dict)]
    return next(filter(None, map(_marked, [message, *parts])), "")


def mark_by_columns(cells: Json, incoming: Incoming) -> None:
    """Apply a row's marks. A weight covers all its answers, and any other mark its completion or last answer."""
    if not (flaw := _marked(cells)):
        return
    answers = [each for each in incoming.said[incoming.completion :] if each.role == "assistant"]
    if _switched_off(cells, _WEIGHTS):
        answers = [each for each in incoming.said if each.role == "assistant"]
    elif incoming.completion is None:
        answers = answers[-1:]
    for each in answers:
        each.flaw = each.flaw or flaw


def with_empty_answers_flawed(said: list[Said]) -> list[Said]:
    """Mark empty answers as flawed. One that its speaker follows up at once is dropped, and passes on its reasoning."""
    kept = []
    for place, each in enumerate(said, 1):
        if each.role == "assistant" and not each.calls and _is_empty(each.content):
            following = said[place] if place < len(said) else Said("")
            if (following.role, following.speaker) == (each.role, each.speaker) and not each.content.strip():
                following.reasoning = "\n\n".join(filter(None, (each.reasoning, following.reasoning)))
                continue
            each.flaw = each.flaw or "empty"
        kept.append(each)
    return kept


def _is_empty(content: str) -> bool:
    """Whether it is blank or only reasoning. Text with no tag at either end is neither, and is not parsed."""
    is_in_words = content[:1].isalnum() and not content.rstrip().endswith((">", "]", "▷"))
    return not (is_in_words or split_reasoning(content)[1].strip())


def finish_flaw(reason: Any) -> str:
    """The flaw, if a finish reason means cut off or filtered. An SDK may have written it as `FinishReason.STOP`."""
    finish = text(reason or "").strip().lower().rpartition(".")[2].removeprefix("finish_reason_")
    reply = Reply(finish=finish)
    return f"finish_reason: {finish[:40]}" if finish not in _UNTOLD and (reply.is_cut_off or reply.is_filtered) else ""


def _marked(holder: Json) -> str:
    if _KEYS.isdisjoint(holder):
        return ""
    if flaw := _switched_off(holder, (*_LABELS, *_WEIGHTS)):
        return flaw
    for name, values in (("masked", ("true", "1")), ("stop_reason", _EARLY_STOPS), ("status", ("incomplete",))):
        if (value := text(holder.get(name)).strip().lower()) in values:
            return f"{name}: {value}"
    own = holder.get("flaw") if "speaker" in holder else ""  # As in the messages of our records.
    return next(filter(None, (finish_flaw(holder.get(name)) for name in _FINISHES)), text(own))


def _switched_off(holder: Json, names: tuple[str, ...]) -> str:
    """The first of these fields that is false or not positive, as a flaw. Values may be text, as in a CSV."""
    for name in names:
        value = text(holder.get(name)).strip().lower()
        if value == "false" or _is_not_positive(value):
            return f"{name}: {value[:40]}"
    return ""


def _is_not_positive(value: str) -> bool:
    try:
        return float(value.replace(",", ".")) <= 0
    except ValueError:
        return False
