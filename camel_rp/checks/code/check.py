"""The check that a conversation's final Python runs, and passes the tests in its task's column."""

import json
import textwrap
from pathlib import Path

from camel_rp.checks.check import Check, rejection
from camel_rp.checks.code.listings import completed, given_blocks, python_blocks
from camel_rp.checks.columns import cell, items
from camel_rp.checks.plain import plain
from camel_rp.core.marks import UNSCORED, Mark, at_turn
from camel_rp.core.records import Record
from camel_rp.core.threads import call_off_loop
from camel_rp.tools.execution import Limits, run_tests
from camel_rp.tools.harness import FINISHED

_TAIL = 600
_LOADERS = ("code_loader.py", "reply_runner.py")


def code(tests_column: str, limits: Limits) -> Check:
    loaders = {name: Path(__file__).with_name(name).read_text(encoding="utf-8") for name in _LOADERS}
    failures = {
        "failed": "Its code failed the tests." if tests_column else "Its code failed.",
        "timeout": f"Its code was still running after {limits.seconds:g} s.",
        "flood": "Its code printed too much.",
    }

    async def check(record: Record) -> Mark | None:
        tests = _tests(record, tests_column) if tests_column else ""
        if tests_column and not tests:
            return rejection("code", f"{UNSCORED}Its column {tests_column!r} has no tests.")
        turn, blocks = _final_python(record)
        if not blocks:
            return rejection("code", at_turn(turn, "It has no Python in a fenced block."))
        entry_point = str(cell(record, "entry_point") or "").strip()
        given = given_blocks(record.task)
        blocks = completed(given, blocks)
        files = loaders | {
            "blocks.json": json.dumps({"given": given, "reply": blocks}),
            "solution.py": "\n".join(blocks),  # For tracebacks, and for a child process that imports it.
            "given_tests.py": tests,
            "start.py": f"import code_loader\nglobals().update(code_loader.load(__name__, {entry_point!r}))",
        }
        result = await call_off_loop(run_tests, files, ["start.py"], limits)
        if result["outcome"] == "passed":
            return None
        if result["outcome"] == "no_tests":
            why = result["output"].partition(FINISHED)[0].partition("\n---")[0][-_TAIL:]
            return rejection("code", f"{UNSCORED}No test in its column {tests_column!r} ran.\n{why}".strip())
        return rejection("code", at_turn(turn, f"{failures[result['outcome']]}\n{result['output'][-_TAIL:]}".strip()))

    return check


def _tests(record: Record, column: str) -> str:
    parts = [part for part in items(cell(record, column)) if isinstance(part, str)]
    return "\n".join(textwrap.dedent(part.replace("\r\n", "\n")) for part in parts).strip()


def _final_python(record: Record) -> tuple[int, list[str]]:
    """The last turn that has Python, and its blocks of code."""
    for index, message in reversed(list(enumerate(record.messages))):
        if message.role == "assistant" and (blocks := python_blocks(plain(record).texts[index])):
            return min(1 + sum(earlier.ends_turn for earlier in record.messages[:index]), record.turns), blocks
    return record.turns, []
