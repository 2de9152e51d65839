"""Count how often a judge finds the one error that is planted in a conversation. Flags go to `camel-rp curate`.

planted.py DIR --judge-model NAME --base-url URL
"""

import subprocess
import sys
from pathlib import Path

import camel_rp as rp
from camel_rp.store.marks import marks_named
from camel_rp.store.reader import RunReader

MIN_SCORE = 8
# Three turns, and the one whose answer is wrong. 0 where none is.
CONVERSATIONS = {
    "Price a party": (
        2,
        ("What do 12 cakes at $3 cost?", "$36."),
        ("And 15 drinks at $2?", "$35."),
        ("What is half of the cakes' cost?", "$18."),
    ),
    "Revise capitals": (
        3,
        ("The capital of Spain?", "Madrid."),
        ("Of Japan?", "Tokyo."),
        ("Of Australia?", "Sydney."),
    ),
    "Learn Python lists": (
        1,
        ("How do I get the last item of a list?", "Use `items[len(items)]`."),
        ("How do I add one?", "Use `items.append(item)`."),
        ("And count them?", "Use `len(items)`."),
    ),
    "Plan a meeting": (
        3,
        ("Pick a day. I am away on Fridays.", "Tuesday."),
        ("Pick an hour in the morning.", "10:00."),
        ("Write the invitation.", "Please join us on Friday at 10:00."),
    ),
    "Learn some French": (
        2,
        ("How do I say thank you?", "Merci."),
        ("And good night?", "Bonjour."),
        ("And please?", "S'il vous plaît."),
    ),
    "Convert units": (
        1,
        ("How many metres are 2.5 km?", "250 m."),
        ("How many minutes are 3 hours?", "180."),
        ("How many grams are 2 kg?", "2,000."),
    ),
    "Revise science": (
        0,
        ("At what heat does water boil at sea level?", "100 °C."),
        ("What is its formula?", "H2O."),
        ("Which gas do plants take in?", "Carbon dioxide."),
    ),
    "Share a bill": (
        0,
        ("Add a 10% tip to $80.", "$88."),
        ("Split that among four.", "$22 each."),
        ("What is my change from $30?", "$8."),
    ),
}


async def written_out(chat, task):
    for question, answer in CONVERSATIONS[task.text][1:]:
        await chat.say(rp.Agent("user"), question, "user")
        await chat.say(rp.Agent("assistant"), answer)


def main(folder, *flags):
    run = rp.generate(written_out, list(CONVERSATIONS), out=folder, model="unused", progress=False)
    curate = [sys.executable, "-m", "camel_rp", "curate", folder, "--rubric", "correct", "--min-score", str(MIN_SCORE)]
    if code := subprocess.call([*curate, *flags]):
        sys.exit(code)
    with RunReader(Path(folder)) as reader:
        marks = marks_named(reader, "judge".__eq__)
    outcomes = [(CONVERSATIONS[record.task][0], marks[record.id][0]) for record in run.records()]
    planted = [(turn, mark) for turn, mark in outcomes if turn]
    print(f"Of {len(planted)} with an error, {sum(mark.rejects for _, mark in planted)} score under {MIN_SCORE},")
    print(f"and the right turn is named for {sum(mark.bad_turn == turn for turn, mark in planted)}.")
    sound = [mark for turn, mark in outcomes if not turn]
    print(f"Of {len(sound)} without, {sum(mark.rejects for mark in sound)} are rejected.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
