"""How a person in the `natural` flow writes. `prompts/natural/manner.txt` spells each name out."""

import random
import re

from camel_rp.core.chat import Chat
from camel_rp.core.records import NumberedTask, Task
from camel_rp.core.retrieval import SERIES

MANNER = "manner"
VOICES = (
    *("terse", "rambling", "careless", "second_language", "impatient"),
    *("formal", "breezy", "anxious", "businesslike", "sarcastic", "excited", "dictating", "folksy", "capitals"),
)
HABITS = ("wrong_belief", "pastes", "changes_mind", "", "")
_ABOUT_CODE = re.compile(
    r"\b(?:code|coding|script|program(?:mer|ming)|developer|bug|debug|compiler?|regex|stack trace|api|git|docker"
    r"|python|javascript|typescript|java|rust|sql|html|css|bash)\b",
    re.IGNORECASE,
)
_CHEERFUL = ("breezy", "excited")
_ABOUT_SORROW = re.compile(
    r"\b(?:died|dying|death|passed away|funeral|eulogy|sympathy|condolences?|grie(?:f|ve|ving)|bereave\w*|miscarriage"
    r"|cancer|dementia|divorce|break-?up|lonel\w+|depress\w+|suicid\w+|laid off|redundancy|evict\w+)\b",
    re.IGNORECASE,
)


def manner_of(chat: Chat, task: Task, seed: int | None) -> str:
    """The task's own, or a voice and perhaps a habit. A fork keeps its parent's, and a series has one voice."""
    for step in chat.tape.steps:
        if MANNER in step.request:
            return str(step.request[MANNER])
    if given := str(task.metadata.get(MANNER) or "").strip():
        return given
    draw = random.Random(f"{seed or 0} {chat.variables.get(SERIES) or chat.id}")
    about = " ".join(str(chat.variables.get(name, "")) for name in ("task", "goal", "persona"))
    habits = ("developer", "developer", *HABITS[:3]) if _ABOUT_CODE.search(about) else HABITS
    voice = _dealt(task, seed or 0) if isinstance(task, NumberedTask) else draw.choice(VOICES)
    if voice in _CHEERFUL and _ABOUT_SORROW.search(about):
        voice = draw.choice([each for each in VOICES if each not in _CHEERFUL])
    return ", ".join(filter(None, (voice, draw.choice(habits))))


def _dealt(task: NumberedTask, seed: int) -> str:
    """From a shuffled deck, since independent draws would give two of six users one voice more often than not."""
    deck, place = divmod(task.number, len(VOICES))
    return random.Random(f"{seed} {task.first_row} {deck}").sample(VOICES, len(VOICES))[place]
