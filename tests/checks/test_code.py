import asyncio
import json

import pytest

from camel_rp.checks.code.check import code
from camel_rp.core.errors import UsageError
from camel_rp.core.records import Message, Record
from camel_rp.tools.execution import Limits

ADD, SUBTRACT = "def add(a, b):\n    return a + b\n", "def add(a, b):\n    return a - b\n"
ASSERT = "assert add(1, 2) == 3"
CHECK = "def check(candidate):\n    assert candidate(1, 2) == 3"


def fenced(text, tag="python"):
    return f"```{tag}\n{text}\n```\n"


def mark_of(tests, *replies, seconds=30, wrapper="", final_answer="", **columns):
    said = [(role, text) for reply in replies for role, text in (("user", "Go on."), ("assistant", reply))]
    record = Record(
        id="c",
        flow="roleplay",
        task="Add.",
        stop_reason="task_done",
        messages=[Message(step, role, role, text) for step, (role, text) in enumerate(said)],
        final_answer=final_answer,
        metadata={"Tests": tests, **columns},
    )
    return asyncio.run(code("" if tests is None else "tests", Limits(seconds, 1024, wrapper))(record))


@pytest.mark.parametrize(
    "tests",
    [
        ASSERT,
        ["assert add(0, 0) == 0", ASSERT],
        json.dumps([ASSERT]),
        repr([ASSERT]),
        f"from solution import add\ndef test_add():\n    {ASSERT}",
        "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(add(1, 2), 3)\n"
        "if __name__ == '__main__':\n    unittest.main()",
        f"def run():\n    {ASSERT}\nif __name__ == '__main__':\n    run()",
        CHECK,
        f"{CHECK}\nfrom solution import *\ncheck(add)",
    ],
)
def test_each_form_of_tests_tells_right_from_wrong(tests):
    assert mark_of(tests, fenced(ADD)) is None
    mark = mark_of(tests, "Let me think.", fenced(SUBTRACT), "You are welcome.")
    assert (mark.name, mark.rejects, mark.bad_turn) == ("code", True, 2)
    assert "AssertionError" in mark.reason


@pytest.mark.parametrize(
    ("tests", "reply"),
    [
        (ASSERT, fenced(ADD) + fenced("print(add(int(input()), 2))") + fenced("3", "")),
        (ASSERT, fenced(SUBTRACT) + "Corrected:\n" + fenced(ADD, "")),
        (ASSERT, fenced(ADD + "if __name__ == '__main__':\n    print(add(input(), input()))")),
        (ASSERT, fenced(">>> def add(a, b):\n...     return a + b\n>>> add(1, 2)\n3")),
        (ASSERT, "1. Write:\n   ```py\n   def add(a, b):\n       return a + b\n   ```"),
        (ASSERT, "Here: " + fenced(ADD).replace("\n", "\r\n")),
        ("assert sum(1, 2) == 3", fenced(ADD.replace("add", "sum"))),
        (
            None,
            fenced("pip install x", "bash") + fenced(ADD) + fenced(">>> add(1, 2)\n3") + "Output:\n" + fenced("a b"),
        ),
        (None, fenced(ADD) + fenced("from adding import add\nprint(add(1, 2))")),
        (None, fenced("import sys\nif __name__ == '__main__':\n    sys.exit(0)")),
    ],
)
def test_good_code_passes_however_it_is_laid_out(tests, reply):
    assert mark_of(tests, reply) is None


@pytest.mark.parametrize(
    ("tests", "reply", "reason"),
    [
        (ASSERT, fenced(ADD + "import sys\nsys.exit(0)"), "SystemExit"),
        (ASSERT, fenced("import os\ndef add(a, b):\n    os._exit(0)"), "exited before"),
        (None, fenced("import sys\nsys.exit(0)\n1 / 0"), "SystemExit"),
        (CHECK, fenced("def check(candidate): pass\n" + SUBTRACT), "AssertionError"),
        (
            f"def test_a():\n    {ASSERT}",
            fenced(SUBTRACT + "def test_a(): pass\ndef load_tests(*_): pass"),
            "Assertion",
        ),
        ("assert abs(add(1, 2) - 3) < 1", fenced(SUBTRACT + "def abs(x): return 0"), "AssertionError"),
        (ASSERT, fenced("def add(a, b:"), "SyntaxError"),
        (ASSERT, fenced("import no_such_module\n" + ADD), "no_such_module"),
        (None, fenced(ADD) + fenced("add(1)"), "TypeError"),
        (None, fenced("const a = 1;", "js") + fenced("3", ""), "no Python"),
    ],
)
def test_bad_code_is_rejected(tests, reply, reason):
    mark = mark_of(tests, reply)
    assert mark.rejects and mark.bad_turn == 1 and reason in mark.reason


@pytest.mark.parametrize(
    "tests", ["", "[]", "see the sheet", "add(1, 2) == 4", f"def run():\n    {ASSERT}", f"import no_such\n{ASSERT}"]
)
def test_tests_that_test_nothing_are_unscored(tests):
    mark = mark_of(tests, fenced(ADD))
    assert mark.rejects and mark.is_unscored


def test_the_entry_point_is_what_is_checked():
    reply = fenced(ADD + "def other(a, b):\n    return 0")
    assert mark_of(CHECK, reply, entry_point="add") is None
    assert mark_of(CHECK, reply, entry_point="other")


def test_the_final_answer_comes_first_if_it_has_python():
    assert mark_of(ASSERT, fenced(SUBTRACT), final_answer=fenced(ADD)) is None
    assert mark_of(ASSERT, fenced(ADD), final_answer="It adds.") is None


def test_code_that_hangs_is_rejected():
    assert "still running" in mark_of(ASSERT, fenced(ADD + "import time\ntime.sleep(60)"), seconds=3).reason


def test_python_that_does_not_start_is_no_verdict():
    with pytest.raises(UsageError, match="did not start"):
        mark_of(ASSERT, fenced(ADD), wrapper="false")
