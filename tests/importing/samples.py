"""A small conversation in each shape, and ways to look at what an import made of it."""

import json
from pathlib import Path

import camel_rp as rp
from camel_rp.store.reader import RunReader

RECORDED = Path(__file__).parent / "recorded"
FUNCTION = {"name": "weather", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
TOOL = {"type": "function", "function": FUNCTION}


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def call(call_id, city):
    return {"id": call_id, "type": "function", "function": {"name": "weather", "arguments": json.dumps({"city": city})}}


def chat(question="Hi", answer="Hello.", **columns):
    return {"messages": [said("user", question), said("assistant", answer)], **columns}


def sharegpt(*turns, **columns):
    return {"conversations": [{"from": speaker, "value": value} for speaker, value in turns], **columns}


def camel_message(side, content):
    name = {"user": "Baker", "assistant": "Chemist"}[side]
    return {"role_type": side.upper(), "role_name": name, "role": side, "content": content}


OPENAI = {
    "messages": [
        said("system", "Be brief."),
        said("user", " Oslo and Rome?\r\n", name="ada"),
        said("assistant", "Looking.", tool_calls=[call("a", "Oslo"), call("b", "Rome")]),
        said("tool", "21 °C", tool_call_id="b"),
        said("tool", "3 °C", tool_call_id="a"),
        said("assistant", "Solution: 3 and 21. Next request."),
        said("system", "Say goodbye."),
        said("user", "Thanks"),
    ],
    "tools": [TOOL],
}
SHAREGPT = sharegpt(
    ("gpt", "<p>Welcome.</p>"),
    ("human", "Oslo and Rome?"),
    (
        "function_call",
        '<think>Both.</think>\n[{"name":"weather","arguments":{"city":"Oslo"}},'
        '{"name":"weather","arguments":{"city":"Rome"}}]',
    ),
    ("observation", '["3 °C","21 °C"]'),
    ("gpt", "3 and 21."),
    ("human", "Thanks"),
    system="Be brief.",
    tools=json.dumps([FUNCTION], separators=(",", ":")),
)
ALPACA = {
    "instruction": "Translate.",
    "input": "Good day\n\nto you",
    "output": " Guten Tag",
    "system": "Be brief.",
    "history": [["Ready?", "No."], ["Ready now?", "Yes."]],
}
CAMEL = {
    "id": "001_002_003",
    "role_1": "Chemist_RoleType.ASSISTANT",
    "role_2": "Baker_RoleType.USER",
    "original_task": "Improve bread",
    "specified_task": "Make rye bread rise higher",
    **{
        f"message_{2 * turn + place}": camel_message(side, words.format(turn))
        for turn in range(5)
        for place, side, words in (
            (1, "user", "Instruction: Give tip {}.\nInput: None"),
            (2, "assistant", "Solution: Tip {}.\nNext request."),
        )
    },
    "message_11": camel_message("user", "<CAMEL_TASK_DONE>"),
    "termination_reason": "<CAMEL_TASK_DONE>",
    "num_messages": 11,
}
TRANSFER = {"id": "t", "type": "function", "function": {"name": "transfer", "arguments": "{}"}}
SWARM = [
    said("user", "A refund, please"),
    said("assistant", None, sender="Triage", tool_calls=[TRANSFER], function_call=None),
    said("tool", '{"assistant": "Refunds"}', tool_call_id="t", tool_name="transfer"),
    said("assistant", "Refunded.", sender="Refunds", tool_calls=None),
]


def write_lines(rows, name="rows.jsonl"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))
    return name


def imported(source, out="run"):
    return list(rp.import_run(source, out=out).records())


def steps_of(record, out="run"):
    with RunReader(Path(out)) as reader:
        return reader.steps(record.id)


def transcript(record):
    """Each message's speaker, and its words or else the names of the tools that it calls."""
    return [(m.speaker, m.content or [each["name"] for each in m.calls]) for m in record.messages]


def exported(format, out="run", **options):
    rp.Run(out).export(f"{out}-{format}.jsonl", format=format, **options)
    return [json.loads(line) for line in Path(f"{out}-{format}.jsonl").read_bytes().splitlines()]
