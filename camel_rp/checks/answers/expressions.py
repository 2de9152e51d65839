"""Comparing expressions with math-verify. It can hang, so it runs in a process that can be killed."""

import atexit
import json
import re
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

from camel_rp.core.errors import UsageError
from camel_rp.core.threads import call_off_loop

_SECONDS = 10
_INSTALL = 'pip install "camel-rp[math]"'
_LOST_IN_PARSING = re.compile(r"[A-Z]|_\{?\w+|\\approx|\\sim\b|\d ?\(\d+\)|°")
"""math-verify reads R as r, 101_2 as 101 and 2(3) as 5."""


class Unreadable(Exception):
    """The expected answer cannot be parsed."""


class _Worker:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        atexit.register(self.kill)

    def compare(self, expected: str, found: str) -> bool | str | None:
        with self._lock:
            process = self._running()
            assert process.stdin and process.stdout
            with suppress(BrokenPipeError):
                process.stdin.write(json.dumps([expected, found, _SECONDS]).encode() + b"\n")
            if line := process.stdout.readline():
                verdict: bool | str | None = json.loads(line)
                return verdict
            self.kill()  # It ran out of time.
            return None

    def kill(self) -> None:
        if process := self._process:
            process.kill()
            process.wait()

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process and self._process.poll() is None:
            return self._process
        if self._process:
            self._process.communicate()  # Closes its pipes.
        # Without -P, the modules beside the script would hide the standard library's.
        command = [sys.executable, "-P", str(Path(__file__).with_name("expressions_worker.py"))]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        assert self._process.stdout
        if not self._process.stdout.readline():
            raise UsageError(f"math-verify did not start. Install it again with: {_INSTALL}")
        return self._process


_worker = _Worker()


async def are_equal(expected: str, found: str) -> bool | None:
    """None if that cannot be told."""
    if not find_spec("math_verify"):
        raise UsageError(
            f"The answer {expected} is an expression, and needs math-verify, which is not installed. "
            f"Get it with: {_INSTALL}"
        )
    if expected == found:
        return True
    verdict: bool | str | None = await call_off_loop(_worker.compare, expected, found)
    if isinstance(verdict, str):
        raise Unreadable(expected)
    return verdict if set(_LOST_IN_PARSING.findall(expected)) == set(_LOST_IN_PARSING.findall(found)) else None
