"""What the benchmarks share: the simulated endpoint, and child processes with their costs measured."""

import compileall
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
_MODELS = ("--model", "sim", "--user-model", "sim-user", "--assistant-model", "sim-assistant")


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


@dataclass(frozen=True)
class Bench:
    """A simulated endpoint, a task file and a scratch folder."""

    address: str
    scratch: Path

    def generate(self, out: str, *flags: object) -> list[object]:
        """The command for a run. A later flag outranks an earlier one."""
        common = ("--out", self.scratch / out, "--base-url", f"{self.address}/v1", *_MODELS, "--concurrency", 64)
        return [sys.executable, "-m", "camel_rp", "generate", self.scratch / "tasks.txt", *common, *flags]

    def stats(self) -> Counter[str]:
        with urllib.request.urlopen(f"{self.address}/stats") as answer:
            return Counter(json.load(answer))

    def take_stats(self) -> Counter[str]:
        """What the endpoint saw since they were last taken."""
        stats = self.stats()
        urllib.request.urlopen(f"{self.address}/reset", b"").close()
        return stats

    def records(self, out: str) -> list[dict]:
        return [json.loads(line) for line in (self.scratch / out / "conversations.jsonl").read_bytes().splitlines()]


@contextmanager
def bench(tasks: int, *endpoint_flags: object) -> Iterator[Bench]:
    with (
        _serving("sim_endpoint.py", *endpoint_flags) as address,
        tempfile.TemporaryDirectory(prefix="camel-rp-bench-") as scratch,
    ):
        with Path(scratch, "tasks.txt").open("w") as file:
            file.writelines(f"Build tool number {number}\n" for number in range(tasks))
        yield Bench(address, Path(scratch))


@contextmanager
def batch_api(rig: Bench, *flags: object) -> Iterator[Bench]:
    """The same bench, reached through the simulated Batch API."""
    with _serving("sim_batches.py", "--upstream", f"{rig.address}/v1", *flags) as address:
        yield Bench(address, rig.scratch)


@contextmanager
def _serving(script: str, *flags: object) -> Iterator[str]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = start([sys.executable, HERE.parent / script, "--port", port, *flags])
    try:
        while not _is_listening(port):
            if server.poll() is not None:
                sys.exit(f"{script} did not start.")
            time.sleep(0.05)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


def checked_out(commit: str, scratch: Path) -> list[object]:
    """The start of a command that runs Python with that commit's camel-rp in place of this one."""
    (folder := scratch / commit).mkdir()
    archive = subprocess.check_output(["git", "-C", HERE.parents[1], "archive", commit])
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    for tree in (folder, HERE.parents[1]):
        compileall.compile_dir(tree / "camel_rp", quiet=1)  # As pip does, so that no timed command pays for it.
    return ["env", f"PYTHONPATH={folder}", sys.executable, "-P"]


def start(command: Sequence[object], stderr: object = subprocess.DEVNULL) -> subprocess.Popen:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
    return subprocess.Popen([str(part) for part in command], stdout=subprocess.DEVNULL, stderr=stderr, env=environment)


def measure(command: Sequence[object], exit_codes: Sequence[int] = (0,)) -> Cost:
    began = time.monotonic()
    with start(command, subprocess.PIPE) as process:
        said = process.stderr.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if (code := os.waitstatus_to_exitcode(status)) not in exit_codes:
        sys.exit(f"{said}\nExit code {code} from: {' '.join(map(str, command))}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.monotonic() - began, usage.ru_utime + usage.ru_stime, peak_bytes / 1e6)


def _is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
