"""A user's program, written from the docs of the first release. It returns what does not depend on the prompts."""

import asyncio
from pathlib import Path

from pydantic import BaseModel

import camel_rp as rp

TASK = "Plan a soup"
writer = rp.Agent("writer", "You write the text.", model="writer")
editor = rp.Agent("editor", "Say APPROVED once it is good.", model="editor")
team = rp.GroupChat([writer, editor], stop=rp.stop.text("APPROVED", speakers="editor") | rp.stop.messages(8))


class Grade(BaseModel):
    score: int


def reserve(item: str, context: rp.Context, count: int = 1) -> dict:
    """Reserve an item from the stock."""
    context["basket"] = [*context.get("basket", []), item]
    return {"reserved": count}


def no_oil(turn: rp.Turn) -> str | None:
    return "Use no oil." if turn.role == "assistant" and "oil" in turn.body else None


async def interview(chat: rp.Chat, task: rp.Task):
    subject = await chat.step("shout", str.upper, task.text)
    await chat.say(editor, f"{subject}: {await chat.consult('reader', 'What about it?')}", "user")
    answer = await chat.turn(writer)
    grade = await chat.ask(rp.Agent("grader", model="grader"), f"Score this: {answer.content}", output=Grade)
    return f"{grade.score} for {len(chat.messages)} messages on {chat.context['dish']}"


def picked(value, names):
    return {name: getattr(value, name) for name in names.split()}


def outcome(record):
    said = [picked(message, "speaker role content tool_calls tool_call_id handoff") for message in record.messages]
    kept = "flow task assistant_role user_role stop_reason completed error repairs context metadata parent"
    return picked(record, kept) | {"messages": said}


def raised(call, *arguments, **options):
    try:
        call(*arguments, **options)
    except rp.Error as error:
        return [kind.__name__ for kind in (rp.UsageError, rp.Paused, rp.Diverged) if isinstance(error, kind)]


def conversations(models):
    desk = rp.Agent("desk", "You take orders.", model="desk", tools=[reserve], handoffs=[writer])
    service = rp.GroupChat([desk, writer], pick="handoff", stop=rp.stop.messages(1))
    records = {
        "role play": rp.run(rp.RolePlay(assistant="Cook", user="Student"), TASK, **models),
        "turn limit": asyncio.run(rp.arun(rp.RolePlay(max_turns=5), rp.Task(TASK, "Chef"), max_turns=1, **models)),
        "tools": rp.run(rp.RolePlay(tools=[reserve]), TASK, **models | {"assistant_model": "shopper"}),
        "own guard": rp.run(rp.RolePlay(guards=[no_oil], guards_off=["flake"]), TASK, specify=False, **models),
        "group chat": rp.run(team, "Write on bees", base_url=models["base_url"], model="other"),
        "handoff": rp.run(service, "Order a leek", base_url=models["base_url"], model="other"),
        "own flow": rp.run(interview, {"task": TASK, "dish": "borscht"}, person=lambda *_: "Is it hot?", **models),
    }
    return {name: outcome(record) for name, record in records.items()}


def events(models):
    every = list(rp.stream(team, "Write on bees", base_url=models["base_url"], model="other"))
    return [picked(event, "kind agent text") for event in every if event.kind != "text"], outcome(every[-1].record)


def batch(models):
    tasks = [{"question": f"Plan soup {number}", "pot": number} for number in range(4)]
    run = rp.generate("roleplay", tasks, out="run", columns={"task": "question"}, limit=3, concurrency=1, **models)
    records = list(run.records())
    first = records[0]
    fork = run.fork(first.id, at=first.messages[0].step, edit="Name three roots.", **models)
    return {
        "folder": run.folder,
        "records": {record.id: outcome(record) for record in records},
        "status": picked(rp.Run("run").status(), "total done failed stop_reasons repairs running"),
        "fork": outcome(fork),
        "replay": run.replay(first.id, rp.RolePlay()) == first,
        "replay of another flow": raised(run.replay, first.id, team),
        "curate": picked(run.curate(min_turns=2, stop_reasons=["task_done"]), "total kept rejected failed"),
        "export": picked(run.export("chat.jsonl", system=""), "files rows conversations left_out url"),
        "exported": Path("chat.jsonl").read_text(),
        "dataset": list(run.to_dataset(system="You cook.", include_forks=True)["messages"]),
    }


def main(models):
    return conversations(models) | {
        "events": events(models),
        "batch": batch(models),
        "bad option": raised(rp.run, "roleplay", TASK, max_turns=0, **models),
    }
