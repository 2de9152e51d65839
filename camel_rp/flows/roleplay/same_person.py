"""Meeting a person of an earlier run again, with the outline, brief, plan and first message that they had there."""

from dataclasses import replace

from camel_rp.core.backend import Reply
from camel_rp.core.chat import Chat
from camel_rp.core.journal import Step
from camel_rp.core.records import Rerun, Task
from camel_rp.core.replies.reading import Reading
from camel_rp.flows.roleplay.outline import Outline


def their_outline(task: Task, drawn: Outline) -> Outline:
    """The earlier run's outline, if there is one. Fields that depend on this run's options come from `drawn`."""
    if not (isinstance(task, Rerun) and task.person["outline"]):
        return drawn
    theirs = Outline(**task.person["outline"])
    needs = drawn.needs or theirs.needs
    return replace(theirs, protocol=drawn.protocol, labels_answer=drawn.labels_answer, needs=needs)


async def meet_again(chat: Chat, task: Task) -> None:
    if not isinstance(task, Rerun) or any(step.came_with_fork for step in chat.tape.steps):
        return
    steps = [
        Step(0, "say", agent, "", {}, reply=Reply(raw, cost=0), reading=Reading(text), note=note)
        for agent, note, text, raw in task.person["notes"]
    ]
    if opening := task.person["opening"]:
        steps.append(Step(0, "say", "user", "", {}, reading=Reading(opening), role="user"))
    await chat.begin_with([replace(step, number=number) for number, step in enumerate(steps, chat.tape.next_number)])
