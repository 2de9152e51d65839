"""Having a model say what an example's user wanted. The writer of tasks sees that, and never the example."""

from collections.abc import Callable

from pydantic import BaseModel

from camel_rp.core.backend import Json, Reply
from camel_rp.core.chat import Chat
from camel_rp.core.drafts import ReplyRules
from camel_rp.core.records import Task
from camel_rp.core.replies.reading import INVALID_OUTPUT, Reading, schema_of, typed
from camel_rp.taskmaker.lister import LISTER, Lister
from camel_rp.taskmaker.originals import name_in

DESCRIBE = "example"
"""The name of the prompt."""


class Description(BaseModel):
    names: list[str]
    topic: str
    wanted: str
    persona: str
    language: str
    manner: str
    weakness: str


class Describer(Lister):
    """Treats a description as a list of one JSON item, so that it is bought and stored as lists are."""

    async def __call__(self, chat: Chat, task: Task) -> str:
        if task.text != DESCRIBE:
            return await super().__call__(chat, task)
        chat.keep(await chat.draft(LISTER, messages_for(task, chat.prompt), ReplyRules(_read, schema_of(Description))))
        return "task_done"


def messages_for(task: Task, render: Callable[..., str]) -> list[Json]:
    return [{"role": "system", "content": render(DESCRIBE)}, {"role": "user", "content": task.metadata["example"]}]


def _read(reply: Reply) -> Reading:
    reading = typed(Description)(reply)
    if reading.fault:
        return reading
    description = Description.model_validate_json(reading.text)
    if name := name_in("\n".join(description.model_dump(exclude={"names"}).values()), description.names):
        return Reading(reading.text, INVALID_OUTPUT, f'"{name}" is among the names, so no other field may have it.')
    return reading
