"""The side calls before the dialogue: the task specifier and the planner."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from camel_rp.core.agent import Agent
from camel_rp.core.backend import Json, Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.reading import INVALID_OUTPUT, Reading, json_objects, plain
from camel_rp.core.text import storable
from camel_rp.flows.roleplay import grammars
from camel_rp.flows.roleplay.stems import telling
from camel_rp.flows.turns import phrases
from camel_rp.flows.turns.markers import NOTHING

_SPECIFIER, _PLANNER = Agent("specifier"), Agent("planner")
_LABEL = re.compile(r"\A[*#_ ]*(?:more )?(?:specific|specified|concrete) task[*_]*[:：][*_]*\s*", re.IGNORECASE)
_PLANNED_STEP = re.compile(r"^ {0,3}\d{1,2}[.)] +(\S.*)", re.MULTILINE)
_ADDITIONS = ("situation", "details")
"""The fields of a reply that are added to the task, if the prompt names them, as a stored run's may."""
_CONCRETE = '{"kind": "concrete"}'
_FACT = re.compile(r"\d+(?:[.,:]\d+)*|(?<=[\w,;] )[A-Z][\w+#]*|\w+_\w+|`[^`\n]+`")
_WORD = re.compile(r"\w{4,}|[^\x00-\u2e7f]")
_MOST_WORDS_OF_A_VAGUE_TASK, _WORDS_THAT_RESTATE, _SHARE_THAT_RESTATES = 6, 4, 0.4


async def specify(chat: Chat) -> str:
    task, template, prompt = chat.variables["task"], chat.engine.prompts.texts["specifier"], chat.prompt("specifier")
    # A prompt that does not name the schema's fields is a stored run's or the user's own, and rewrites the task.
    if '"details"' in template:
        # A model fills in every field that it is given, even one that it is told to leave empty.
        fields = [] if prompt.endswith(_CONCRETE) else [name for name in _ADDITIONS if f'"{name}"' in template]
        rules = ReplyRules(partial(_read_details, task), _schema(fields))
    elif chat.engine.role_models.model_for(_SPECIFIER).is_local:
        rules = ReplyRules(_read_task, pattern=grammars.TASK)
    else:
        rules = ReplyRules(partial(_read_rewritten, task))
    return await chat.ask(_SPECIFIER, prompt, rules=rules, remember="specified_task")


async def plan(chat: Chat) -> str:
    rules = ReplyRules(_read_plan, pattern=grammars.PLAN)
    return await chat.ask(_PLANNER, chat.prompt("planner"), rules=rules, remember="plan")


def planned_steps(plan: str) -> list[str]:
    return [step.strip() for step in _PLANNED_STEP.findall(plan)]


def _schema(additions: Iterable[str]) -> Json:
    kind = {"kind": {"type": "string", "enum": ["concrete", "vague"]}}
    fields = kind | {name: {"type": "string"} for name in additions}
    closed = {"required": list(fields), "additionalProperties": False}
    return {"title": "specification", "type": "object", "properties": fields, **closed}


def _read_details(task: str, reply: Reply) -> Reading:
    """The task stands word for word, so nothing of it can be lost."""
    reading = plain(reply)
    found = next(
        (each for each in json_objects(reading.text) if "details" in each or each == {"kind": "concrete"}), None
    )
    if reading.fault:
        return reading
    if not found:
        is_broken = reading.text.startswith(("{", "```json"))
        return Reading(reading.text, INVALID_OUTPUT) if is_broken else _read_rewritten(task, reply)
    parts = (storable(str(found.get(name) or "")).strip() for name in _ADDITIONS)
    given = [part for part in parts if not NOTHING.fullmatch(part)]
    details = " ".join([*map(_with_a_stop, given[:-1]), *given[-1:]])
    if found.get("kind") == "concrete" or not details or _restates(task, details):
        return Reading(task)
    return Reading(details, "refusal") if phrases.is_refusal(details) else Reading(_joined(task, details))


def _restates(task: str, details: str) -> bool:
    """Asked for a fact, a small model may say the task again. One that has the task in it is joined as it is."""
    added = telling(details) - {"have"}
    if task.rstrip(".") in details or any(map(str.isdigit, details)):
        return False
    return len(added & telling(task)) >= max(_WORDS_THAT_RESTATE, _SHARE_THAT_RESTATES * len(added))


def _read_rewritten(task: str, reply: Reply) -> Reading:
    """A rewriting that may have lost something is added to the task, and does not replace it."""
    reading = _read_task(reply)
    words, said = _WORD.findall(task.casefold()), reading.text.casefold()
    must_stay = [fact.casefold() for fact in _FACT.findall(task)]
    must_stay += words if len(words) > _MOST_WORDS_OF_A_VAGUE_TASK else []
    is_whole = all(part in said and re.search(rf"(?<!\d){re.escape(part)}(?!\d)", said) for part in must_stay)
    return reading if reading.fault or is_whole else Reading(_joined(task, reading.text))


def _joined(task: str, details: str) -> str:
    if task.rstrip(".") in details:
        return details
    return task + ("\n\n" if "\n" in task else ". " if task[-1].isalnum() else " ") + details


def _with_a_stop(sentence: str) -> str:
    return f"{sentence}." if sentence[-1:].isalnum() and sentence.isascii() else sentence


def _read_task(reply: Reply) -> Reading:
    reading = _read_side_call(reply)
    text = _LABEL.sub("", reading.text)
    return replace(reading, text=text, fault=reading.fault or ("" if text else "empty_reply"))


def _read_plan(reply: Reply) -> Reading:
    reading = _read_side_call(reply)
    steps = [step.lower() for step in planned_steps(reading.text)]
    return replace(reading, fault=reading.fault or ("repetition" if len(set(steps)) < len(steps) else ""))


def _read_side_call(reply: Reply) -> Reading:
    reading = plain(reply)
    return replace(reading, fault="refusal") if not reading.fault and phrases.is_refusal(reading.text) else reading
