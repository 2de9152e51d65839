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


def mark_of(tests, *replies, seconds=30, wrapper="", final_answer="", task="Add.", **columns):
    said = [(role, text) for reply in replies for role, text in (("user", "Go on."), ("assistant", reply))]
    record = Record(
        id="c",
        flow="roleplay",
        task=task,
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
        ("assert TABLE == [1]", fenced("def build():\n    return [1]") + fenced("TABLE = build()")),
        (ASSERT, fenced("!pip install x\n" + ADD)),
        (ASSERT, fenced("import os") + fenced("from __future__ import annotations\n" + ADD)),
        (None, fenced(ADD) + fenced("Total: 3\n[1, 2]\nPoint(x=1)", "")),
        (None, fenced("import sys\ndef main():\n    return 0\nsys.exit(main())")),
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
        (ASSERT, fenced(ADD) + fenced("add(1)", ""), "TypeError"),
        (ASSERT, fenced(ADD) + fenced("n = int(input())\nadd = lambda a, b: n"), "EOFError"),
        (None, fenced("if __name__ == '__main__':\n    raise SystemExit") + fenced("1 / 0"), "ZeroDivisionError"),
        (None, fenced(ADD) + fenced("from no_such_module import add, other"), "no_such_module"),
        (ASSERT, fenced("(" * 5000, "") + fenced("\0"), "null bytes"),
        (None, fenced("const a = 1;", "js") + fenced("3", ""), "no Python"),
    ],
)
def test_bad_code_is_rejected(tests, reply, reason):
    mark = mark_of(tests, reply)
    assert mark.rejects and mark.bad_turn == 1 and reason in mark.reason


@pytest.mark.parametrize(
    "tests",
    [
        "",
        "[]",
        "see the sheet",
        "add(1, 2) == 4",
        f"def run():\n    {ASSERT}",
        f"import no_such\n{ASSERT}",
        f"def test_a(tmp_path):\n    {ASSERT}",
    ],
)
def test_tests_that_test_nothing_are_unscored(tests):
    mark = mark_of(tests, fenced(ADD))
    assert mark.rejects and mark.is_unscored


def test_the_entry_point_is_what_is_checked():
    reply = fenced(ADD + "def other(a, b):\n    return 0")
    assert mark_of(CHECK, reply, entry_point="add") is None
    assert mark_of(CHECK, reply, entry_point="other")


def test_it_reads_the_dialogue_which_is_exported_and_not_the_summary():
    assert mark_of(ASSERT, fenced(SUBTRACT), final_answer=fenced(ADD)).rejects
    assert mark_of(ASSERT, fenced(ADD), final_answer=fenced(SUBTRACT)) is None


CASE = "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n        self.assertEqual(add(1, 2), 3)\n"
OWN_TESTS = {
    "guarded": CASE + "if __name__ == '__main__':\n    unittest.main()",
    "unguarded": CASE + "unittest.main()",
    "no-exit": CASE + "unittest.main(argv=[''], exit=False)",
    "runner": CASE + "unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromTestCase(T))",
    "another-file": f"from calc import add\n{CASE}unittest.main()",
    "another-module": "import calc\nassert calc.add(1, 2) == 3",
    "doctest": "def show():\n    '>>> add(1, 2)\\n3'\nimport doctest\ndoctest.testmod()",
    "pytest": f"import pytest\ndef test_a():\n    {ASSERT}\nif __name__ == '__main__':\n    pytest.main([__file__])",
}


@pytest.mark.parametrize("own", OWN_TESTS.values(), ids=OWN_TESTS)
def test_a_script_must_pass_its_own_tests(own):
    assert mark_of(None, fenced(ADD) + fenced(own)) is None
    assert mark_of(None, fenced(SUBTRACT) + fenced(own)).bad_turn == 1


@pytest.mark.parametrize("own", ["guarded", "unguarded"])
def test_its_own_tests_count_beside_those_of_the_column(own):
    assert mark_of("assert add(1, 0) == 1", fenced(ADD + OWN_TESTS[own])) is None
    assert "own tests failed" in mark_of("assert add(1, 0) == 1", fenced(SUBTRACT + OWN_TESTS[own])).reason


@pytest.mark.parametrize(("heading", "tag"), [("", "python"), ("", ""), ("Result:\n", "python")])
@pytest.mark.parametrize("tests", ["assert double(4) == 8", "def check(candidate):\n    assert candidate(4) == 8"])
def test_a_later_block_replaces_an_earlier_one(tests, heading, tag):
    right, wrong = "double = lambda n: add(n, n)", "double = lambda n: add(n, 1)"
    assert mark_of(tests, fenced(ADD + right) + heading + fenced(wrong, tag)).bad_turn == 1
    assert mark_of(tests, fenced(ADD + wrong) + heading + fenced(right, tag)) is None


HELPER = "from typing import List\n\ndef plus(a, b):\n    return a + b\n\n"
STUB = 'def total(numbers: List[int]) -> int:\n    """Their sum.\n    >>> total([1])\n    1\n    """\n'
TOTAL = "def total(numbers: List[int]) -> int:\n    return plus(sum(numbers), 0)"


@pytest.mark.parametrize(
    "task",
    [
        HELPER + STUB,
        f"Complete this.\n{fenced(HELPER + STUB)}Be brief.",
        f"Complète la fonction.\n\n{HELPER}{STUB}\nN'utilise pas de boucle.",
        fenced(f"import no_such\n{HELPER}x = 1 / 0\nprint(input())\n{STUB}"),
    ],
)
@pytest.mark.parametrize("reply", [TOTAL, "    return plus(sum(numbers), 0)"])
def test_code_that_the_task_gave_is_there(task, reply):
    tests = "def check(candidate):\n    assert candidate([1, 2]) == plus(1, 2)"
    assert mark_of(tests, fenced(reply), task=task) is None
    assert mark_of(tests, fenced(reply.replace("0", "1")), task=task).bad_turn == 1


def test_a_body_has_the_imports_that_its_heading_came_with():
    task = 'def add(a, b):\n    import operator\n    """Their sum."""'
    assert mark_of(CHECK, fenced("    return operator.add(a, b)"), task=task) is None


def test_the_code_of_the_task_does_not_pass_in_place_of_the_reply():
    task = "Make it faster.\n" + fenced(ADD)
    assert "defines nothing" in mark_of(ASSERT, fenced("def other(): pass"), task=task).reason
    assert "defines nothing" in mark_of(CHECK, fenced("def other(): pass"), task=task, entry_point="add").reason
    assert mark_of(ASSERT, fenced(SUBTRACT), task=task).rejects
    task = "Write plus.\n" + fenced("def add(a, b):\n    return plus(a, b)")
    assert mark_of(ASSERT, fenced(ADD.replace("add", "plus")), task=task) is None


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.parametrize("tests", [None, "assert total() == 6"])
def test_its_functions_can_go_to_other_processes(tests, method):
    program = f"""import multiprocessing
def double(n):
    return 2 * n
def total():
    with multiprocessing.get_context({method!r}).Pool(2) as pool:
        return sum(pool.map(double, [1, 2]))
if __name__ == "__main__":
    assert total() == 6"""
    assert mark_of(tests, fenced(program)) is None


def test_code_that_hangs_is_rejected():
    assert "still running" in mark_of(ASSERT, fenced(ADD + "import time\ntime.sleep(60)"), seconds=3).reason


def test_python_that_does_not_start_is_no_verdict():
    with pytest.raises(UsageError, match="did not start"):
        mark_of(ASSERT, fenced(ADD), wrapper="false")
