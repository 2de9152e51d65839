"""Stored conversations on the terminal: what was said, and the tree of what happened."""

from collections.abc import Iterator, Sequence

import orjson
from rich.text import Text
from rich.tree import Tree

from camel_rp.core.journal import EDITED, Step
from camel_rp.core.marks import NeedVerdict, need_verdicts
from camel_rp.core.passages.retrieval import EMBEDDING, RETRIEVAL
from camel_rp.core.records import Record, Task
from camel_rp.flows.stored import brief_in, moves_by_step
from camel_rp.runner.progress import money
from camel_rp.store.reader import RunReader
from camel_rp.text.strings import labelled, printable
from camel_rp.viewer.candidates import candidate_numbers
from camel_rp.viewer.live import closing, plain_console, speaker_style, title_of

_EXCERPT = 160


def print_conversation(run: RunReader, conversation: str, *, trace: bool) -> None:
    with run.snapshot():
        task, steps, record = run.task(conversation), run.steps(conversation), run.record(conversation)
        verdicts = need_verdicts(run.marks(conversation))
    print_head(conversation, task, record)
    if trace:
        print_trace(steps)
    else:
        kept = {message.step for message in record.messages} if record else {step.number for step in steps if step.role}
        # Show only the notes that are fields of the record. The others are drafts of later messages.
        shown = [s for s in steps if s.number in kept or s.note in Record.model_fields or s.kind == RETRIEVAL]
        print_steps([step for step in shown if not step.superseded], steps)
    if record and (verdicts or record.needs):
        _print_needs(verdicts, record.needs)
    plain_console().print(printable(closing(record, run.folder)) if record else "It has not ended.")


def _print_needs(verdicts: Sequence[NeedVerdict], unjudged: Sequence[str]) -> None:
    words = {True: "met", False: "not met", None: "not raised"}
    lines = [f"  {words[met]:<12}{need}\n{'':14}{' '.join(reason.split())}" for need, met, reason in verdicts]
    plain_console().print(printable("\n".join(["Needs", *(lines or (f"  {need}" for need in unjudged)), ""])))


def print_head(conversation: str, task: Task, record: Record | None) -> None:
    lines = {
        "Id": conversation,
        "Fork of": f"{record.parent}, at step {record.parent_step}" if record and record.parent else "",
        "Task": task.text,
        "Roles": f"{task.assistant_role} (assistant), {task.user_role} (user)" if task.assistant_role else "",
    }
    plain_console().print(printable(labelled(lines, 10) + "\n"))


def print_steps(shown: Sequence[Step], steps: Sequence[Step]) -> None:
    """Print each step of `shown` that has words, under its number. `steps` are all of the conversation's."""
    console, planned = plain_console(), _planned(steps)
    for step in shown:
        if step.kind == RETRIEVAL and step.result:
            console.print(printable(f"[{step.number}] Passages: {'; '.join(_places(step))}\n"), style="dim")
        if not (step.role or step.note or step.reply) or step.kind == EMBEDDING:
            continue
        heading = _text(f"[{step.number}] ", "dim") + _text(title_of(step.agent), speaker_style(step.agent))
        console.print(heading + _text(f" ({remark})" if (remark := _fate(step, steps, planned)) else "", "dim"))
        calls = [f"calls {call['name']}({call['arguments']})" for call in step.message.calls]
        words = step.reply.text if step.reply and not (step.role or step.note) else step.text
        console.print(printable("\n".join(filter(None, [words, *calls])) + "\n"), style="" if step.role else "dim")


def print_trace(steps: Sequence[Step]) -> None:
    """A branch for each turn or side call, with the steps that it took."""
    tree, owner = Tree(_text("Trace", "bold")), None
    branch, numbers, planned = tree, candidate_numbers(steps), _planned(steps)
    for step in steps:
        if (its_owner := _owner(step, owner)) != owner or step.kind == "route":
            owner = its_owner
            branch = tree.add(_text(title_of(owner), speaker_style(owner)))
        action = _action(step, _fate(step, steps, planned))
        node = branch.add(_text(f"[{step.number}] ", "dim") + _text(action) + _text(_bill(step), "dim"))
        if step.number in numbers and not step.superseded:
            node.add(_text(f"candidate {numbers[step.number]}", "dim"))
        for line in _details(step):
            node.add(_text(line, "dim"))
    console = plain_console()
    if not console.is_terminal:
        console.width = 2 * _EXCERPT
    console.print(tree, soft_wrap=False)


def _owner(step: Step, current: str | None) -> str:
    if step.kind == "tool":
        return str(step.request["caller"])
    return current if step.agent == "critic" and current else step.agent


def _action(step: Step, fate: str) -> str:
    if step.kind == "route":
        return f"picked to speak: {step.result['by']}"
    if step.kind == "pick":
        return f"the critic picks step {step.result['chosen']} ({step.result['by']})"
    names = {"call": f"{'critic ' * (step.agent == 'critic')}call to {step.model}", "tool": f"tool {step.agent}"}
    action = (names | {"say": "says", "human": "a person answers"}).get(step.kind, step.kind)
    return f"{action}: {fate}" if fate else action


def _planned(steps: Sequence[Step]) -> dict[int, str]:
    """Labels for the brief and the planned moves, by step."""
    moves = {number: f"planned move: {move}" for number, move in moves_by_step(steps).items()}
    return moves | ({brief.number: "the brief, which only the AI user sees"} if (brief := brief_in(steps)) else {})


def _fate(step: Step, steps: Sequence[Step], planned: dict[int, str]) -> str:
    reading, outcome = step.reading, step.result if step.kind == "tool" else {}
    remarks = {
        planned.get(step.number, ""): step.number in planned and not step.superseded,
        "superseded": step.superseded,
        "edited": step.request.get(EDITED),
        f"rejected by {reading and reading.fault}": reading and reading.fault,
        f"flawed: {reading and reading.flaw}": reading and reading.flaw,
        "ends the task": reading and reading.done,
        "not picked": any(other.kind == "pick" and step.number in other.result["rejected"] for other in steps),
        "simulated": outcome.get("simulated"),
        "failed": outcome.get("error"),
        f"hands over to {outcome.get('handoff')}": outcome.get("handoff"),
    }
    return ", ".join(remark for remark, applies in remarks.items() if applies)


def _bill(step: Step) -> str:
    if step.inherited:
        return "  from the parent"
    if not (reply := step.reply):
        return f"  {step.seconds:.2f} s" if step.kind in ("tool", "step", "human") else ""
    if reply.from_cache:
        return "  from the cache"
    return (
        f"  {step.seconds:.2f} s, {reply.prompt_tokens:,} in, {reply.completion_tokens:,} out, cost {money(reply.cost)}"
    )


def _details(step: Step) -> Iterator[str]:
    if step.kind == "tool":
        yield f"arguments: {excerpt(step.request['arguments'])}"
        yield f"result: {excerpt(step.text)}"
        yield from (f"log: {excerpt(line)}" for line in step.result.get("log", ()))
        yield from (f"context: {name} = {excerpt(value)}" for name, value in step.result.get("set", {}).items())
        yield from (f"context: {name} is removed" for name in step.result.get("unset", ()))
    elif step.kind == "pick":
        yield f"reason: {excerpt(step.result['reason'])}"
    elif step.kind == RETRIEVAL:
        yield from map(excerpt, _places(step))
    elif step.kind not in ("route", EMBEDDING):
        if step.reading and step.reading.detail:
            yield f"why: {excerpt(step.reading.detail)}"
        if step.reply and step.reply.reasoning:
            yield f"reasoning: {excerpt(step.reply.reasoning)}"
        if step.reply and step.reply.text.startswith("{") and (step.role or step.note) and step.text != step.reply.text:
            yield f"raw: {excerpt(step.reply.text)}"
        if words := step.text or (step.reply.text or step.reply.refusal if step.reply else step.result):
            yield excerpt(words)


def _places(retrieval: Step) -> Iterator[str]:
    for place in retrieval.result:
        yield ": ".join(
            filter(None, ("earlier conversation" if place["recalled"] else place["file"], place["heading"]))
        )


def excerpt(value: object, size: int = _EXCERPT) -> str:
    text = " ".join((value if isinstance(value, str) else orjson.dumps(value).decode()).split())
    return printable(text if len(text) <= size else text[: size - 1] + "…")


def _text(words: str, style: str = "") -> Text:
    text = Text()
    return text.append(printable(words), style)
