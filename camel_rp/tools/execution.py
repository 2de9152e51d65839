"""Running generated tests in a throwaway copy of the project, confined and under limits."""

import os
import re
import selectors
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, Self

from camel_rp.core.backend import Json
from camel_rp.core.errors import UsageError
from camel_rp.core.settings.credentials import hide_keys
from camel_rp.tools import harness
from camel_rp.tools.confinement import confining, require_confinement

_MOST_OUTPUT = 1_000_000
_HEAD, _TAIL = 2000, 6000
_DURATION = re.compile(r"^(Ran \d+ tests?) in [\d.]+s$", re.MULTILINE)
_ADDRESS = re.compile(r" at 0x[0-9a-f]{6,}")
# One test run for each core. More would slow each other into their time limits.
_cores = threading.BoundedSemaphore(os.cpu_count() or 1)


@dataclass(frozen=True)
class Limits:
    seconds: float
    megabytes: int
    wrapper: str
    unconfined: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        return cls(options["test_timeout"], options["test_memory"], options["wrapper"], options["unconfined"])

    def require(self) -> None:
        """Raise `UsageError` if this machine cannot run code under these limits.

        Call it before any call is paid for.
        """
        if os.name != "posix":
            raise UsageError("Running generated code needs Linux or macOS. On Windows, use WSL.")
        if not wrapper_command(self.wrapper) and not self.unconfined:
            require_confinement()


def run_tests(files: Mapping[str, str], tests: Sequence[str], limits: Limits) -> Json:
    """Gives `outcome` (passed, failed, no_tests, timeout or flood), `exit_code` and `output`."""
    with _cores, tempfile.TemporaryDirectory(prefix="camel-rp-", ignore_cleanup_errors=True) as scratch:
        project, home = Path(scratch, "project").resolve(), Path(scratch, "home").resolve()
        for folder in (project, home):
            folder.mkdir()
        for path, content in files.items():
            (project / path).parent.mkdir(parents=True, exist_ok=True)
            (project / path).write_bytes(on_disk(content))
        outcome, code, raw = _supervised(_command(project, tests, limits), project, home, limits)
    said, has_started, rest = raw.decode(errors="replace").partition(f"{harness.STARTED}\n")
    if not has_started:
        cause = _without_keys(said).strip()[-_HEAD:] or outcome or f"exit code {code}"
        raise UsageError(
            f"Python did not start, so no test ran: {cause}\n"
            "Check --wrapper, --test-memory and --test-timeout. The same command goes on from here."
        )
    output = _without_keys(_portable(rest, project))
    # A project that exits as it is imported gives 0 too, without one test having run.
    if not outcome and harness.FINISHED in output:
        outcome = {0: "passed", harness.NO_TESTS: "no_tests"}.get(code, "failed")
    elif not outcome and code == 0:
        output += "\nThe program exited before its tests had run."
    if len(output) > _HEAD + _TAIL:
        output = f"{output[:_HEAD]}\n[...]\n{output[-_TAIL:]}"
    return {"outcome": outcome or "failed", "exit_code": code, "output": output.strip()}


def on_disk(content: str) -> bytes:
    return f"{content}\n".encode() if content else b""


def _without_keys(output: str) -> str:
    """A key's variable may have any name, and the code was given none of ours, so each long value is hidden."""
    return hide_keys(output, also=[value for name, value in os.environ.items() if name != "PATH"])


def _portable(output: str, project: Path) -> str:
    """The output without paths, times and addresses, so that the same failure always makes the same request."""
    places = {f"{project}/": "", str(project): ".", str(project.parent): "<scratch>", sys.executable: "python"}
    places |= {sysconfig.get_path(name): "<python>" for name in ("purelib", "platlib", "stdlib")}
    for place, name in places.items():
        output = output.replace(place, name)
    return _ADDRESS.sub(" at 0x...", _DURATION.sub(r"\1", output)).replace("\0", "")


def wrapper_command(wrapper: str) -> list[str]:
    """Split the wrapper into words. Its program gets an absolute path, since it starts in another folder."""
    try:
        words = shlex.split(wrapper)
    except ValueError as error:
        raise UsageError(f"Cannot read --wrapper: {str(error).lower()}. Quote it as in a shell.") from None
    if not words:
        return []
    if not (program := shutil.which(words[0])):
        raise UsageError(f"The wrapper {words[0]!r} is not installed, or not on the PATH.")
    return [str(Path(program).absolute()), *words[1:]]


def _command(project: Path, tests: Sequence[str], limits: Limits) -> list[str]:
    wrapper = [part.replace("{workspace}", str(project)) for part in wrapper_command(limits.wrapper)]
    supervisor = [
        sys.executable,
        "-I",
        "-S",
        str(Path(__file__).with_name("supervisor.py")),
        str(limits.megabytes * 2**20),
    ]
    if wrapper:
        python = [*wrapper, "python3"]
    else:
        python = [sys.executable] if limits.unconfined else [*confining(project.parent), sys.executable]
    return [*supervisor, *python, "-B", "-u", "-c", Path(harness.__file__).read_text(), *tests]


def _supervised(command: list[str], project: Path, home: Path, limits: Limits) -> tuple[str, int, bytes]:
    """The limit that it broke, if any, its exit code and its output."""
    path = os.environ.get("PATH", os.defpath)
    if not limits.wrapper:  # A test that starts `python` gets the one that it may read.
        path = f"{Path(sys.executable).parent}{os.pathsep}{path}"
    environment = {"PATH": path, "HOME": str(home), "TMPDIR": str(home), "PYTHONUTF8": "1", "PYTHONHASHSEED": "0"}
    with subprocess.Popen(
        command,
        cwd=project,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    ) as process:
        try:
            broken, output = _watch(process, monotonic() + limits.seconds)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    return broken, process.returncode, output


def _watch(process: subprocess.Popen[bytes], deadline: float) -> tuple[str, bytes]:
    assert process.stdout
    output = bytearray()
    with selectors.DefaultSelector() as selector:
        selector.register(process.stdout, selectors.EVENT_READ)
        while monotonic() < deadline and len(output) <= _MOST_OUTPUT:
            # A child that it left behind may hold the pipe open, so watch the process and not the pipe.
            has_ended = process.poll() is not None
            chunk = os.read(process.stdout.fileno(), 65536) if selector.select(0 if has_ended else 0.05) else None
            if has_ended and not chunk:
                return "", bytes(output)
            if chunk == b"":
                selector.unregister(process.stdout)
            output += chunk or b""
    return "flood" if len(output) > _MOST_OUTPUT else "timeout", bytes(output)
