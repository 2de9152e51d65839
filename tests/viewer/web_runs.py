"""Runs for the viewer's tests, made by the product against scripted endpoints, and a viewer to serve them."""

import json
import logging
import subprocess
import time
from contextlib import contextmanager

import camel_rp as rp
from tests.support.runs import spawn

HOSTILE = """Solution: <script>window.pwned = 1</script> </script><img src=x onerror="window.pwned = 1">
<iframe src="/frame"></iframe> <style>body { display: none }</style> <!-- {{ 7 * 7 }}
[click](javascript:window.pwned=1) [data](data:text/html,hi) [near](/api/overview) <javascript:window.pwned=1>
![pixel](https://images.invalid/pixel.png) [docs](https://docs.invalid/a "x\\" onmouseover=\\"window.pwned=1")

| a | b |
|:-:|--:|
| <b>1</b> | 2 |

```html"><script>window.pwned=1</script>
</code></pre><script>window.pwned = 1</script>
```
Next request."""
HOSTILE_NAME = "<img src=x onerror=window.pwned=1>"

INSTRUCTIONS = [
    "Instruction: Write a function that loads daily closing prices from a CSV file.\nInput: Columns `date` and `close`",
    "Instruction: Add a signal that fires when the short average crosses the long one.\nInput: 20 and 50 days",
    "Instruction: Summarise the risks of this strategy in a table.\nInput: None",
]
SOLUTIONS = [
    "Solution: Parse the dates on the way in, and sort so that **rolling windows** run forward in time:\n\n```python\n"
    'import pandas as pd\n\ndef load_prices(path: str) -> pd.Series:\n    table = pd.read_csv(path, index_col="date", '
    'parse_dates=True)\n    return table["close"].sort_index().dropna()  # holidays have no close\n```\nNext request.',
    "Solution: Compare the two means, and keep the days on which the sign changes:\n\n```python\n"
    "def crossings(close, short=20, long=50):\n    above = close.rolling(short).mean() > close.rolling(long).mean()\n"
    "    return above.astype(int).diff()  # 1 buys, -1 sells\n```\nNext request.",
    "Solution: Two risks matter most.\n\n| Risk | Remedy |\n|---|---|\n| Whipsaws in a flat market | Require a 1% gap |"
    "\n| Late exits | Add a trailing stop |\n\nNext request.",
]
TASKS = [
    {"task": "Build a moving-average trading bot", "assistant_role": "Python Programmer", "user_role": "Stock Trader"},
    {"task": "Backtest a crossover strategy on Zürich shares", "assistant_role": "Quant", "user_role": "Fund Manager"},
    {"task": "Teach signals with 100% real data", "assistant_role": "Data Scientist", "user_role": "Lecturer"},
]


def role_play_script(pause=0.0):
    """The first task takes three turns, the second two with a repair, and the third one."""
    draws = []

    def script(request):
        text = json.dumps(request["messages"], ensure_ascii=False)
        turn = sum(message["role"] == "assistant" for message in request["messages"])
        task = next((n for n, row in enumerate(TASKS) if row["task"] in text), 0)
        time.sleep(pause * (3 if request["model"] == "assistant" else 1))
        if request["model"] == "user":
            return INSTRUCTIONS[turn] if turn < 3 - task else "<TASK_DONE>"
        if request["model"] == "judge":
            return json.dumps({"reason": "The code answers each instruction.", "score": 9 - 2 * task})
        if request["model"] == "other":
            return (
                "Reason: It explains itself best.\nChoice: 1"
                if "Choice" in text
                else f"{TASKS[task]['task']} in pandas."
            )
        if task == 1 and request["messages"][-1]["content"].endswith("`close`"):
            return "Instruction: Please tell me which file to load.\nInput: None"
        draws.append(text)
        return SOLUTIONS[turn].replace("Solution: ", "Solution: " + "Here it is. " * ((draws.count(text) - 1) % 2))

    return script


def role_plays(endpoint, out, tasks=TASKS, **options):
    """In the paper's protocol, where the assistant's requests show the task, and a marker can be out of place."""
    flow = rp.RolePlay(take_stock=False)
    return rp.generate(flow, tasks, out=out, **endpoint.options | {"price": "2,8", "progress": False} | options)


def with_a_flaw(scripted):
    """Two turns. The first answer is faulted twice, and stands."""
    brief = {"case": "A flat with no oven.", "needs": ["It is cooked on a hob"], "opening": "What can I do with leeks?"}
    said = [("mistake", "I have no oven."), ("mistake", "I have no oven."), ("fine", "")]
    user = [json.dumps({"last_answer": verdict, "to_do": [], "message": message}) for verdict, message in said]
    replies = {"other": [json.dumps(brief)], "user": user, "assistant": ["Bake them.", "Roast them.", "Fry them."]}
    return rp.run("natural", "Cook leeks", out="run", **scripted(replies).options)


def track_parcel(order: str) -> str:
    """Say where an order is."""
    logging.getLogger(__name__).info("asking the carrier about %s", order)
    return "Held at the Leeds depot since Monday: the address has no flat number."


def redeliver(order: str, address: str) -> str:
    """Book another delivery."""
    return "Booked for Thursday, 9:00 to 12:00."


def refund(order: str) -> str:
    """Pay an order back."""
    return "Refunded."


def team():
    return rp.GroupChat(
        [
            rp.Agent("triage", "You route customers.", handoffs=["shipping", "billing"], model="triage"),
            rp.Agent(
                "shipping", "You find parcels.", tools=[track_parcel, redeliver], handoffs=["triage"], model="ship"
            ),
            rp.Agent("billing", "You handle refunds.", tools=[refund], model="billing"),
        ],
        pick="handoff",
        stop=rp.stop.text("Thursday morning"),
    )


def calling(name, text="", **arguments):
    call = {"id": f"call_{name}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"message": {"content": text, "tool_calls": [call]}, "finish_reason": "tool_calls"}


def team_script(pause=0.0):
    def script(request):
        time.sleep(pause)
        text = json.dumps(request["messages"])
        if request["model"] == "triage":
            return calling("transfer_to_shipping", "Sorry about the wait. I am passing you to our shipping desk.")
        if "Leeds" not in text:
            return calling("track_parcel", "Let me see where it is.", order="A-1042")
        if "Booked" not in text:
            return calling(
                "redeliver", "The label lacks your flat number.", order="A-1042", address="Flat 3, 12 Mill Lane"
            )
        return "Your parcel was held in Leeds. I have corrected the address, and it arrives on **Thursday morning**."

    return script


PARCEL = "Order A-1042 should have reached Flat 3, 12 Mill Lane last week. Where is it?"


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


@contextmanager
def viewer(*folders):
    """`camel-rp view` in a process of its own. Yields its address."""
    with spawn("view", *folders, "--port", 0, stdout=subprocess.PIPE) as process:
        try:
            address = process.stdout.readline().strip()
            assert address, process.stderr.read()
            yield address
        finally:
            process.terminate()
        complaints = process.stderr.read()
    assert (process.returncode, "Traceback" in complaints) == (0, False), complaints
