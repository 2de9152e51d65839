"""Calls a second and CPU per call of camel-rp, AutoGen and a bare client, against one simulated endpoint."""

import argparse
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

from bench import HERE, bench, checked_out, measure

_AUTOGEN = "0.7.5"
_SHARE_OF_THE_FLOOR = 0.75


def autogen_python() -> Path:
    """AutoGen has an environment of its own, built once in the user's cache."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "camel-rp", f"autogen-{_AUTOGEN}")
    python, ready = folder / "bin/python", folder / "ready"
    if not ready.exists():
        print(f"Installing AutoGen into {folder}", file=sys.stderr)
        packages = [f"autogen-agentchat=={_AUTOGEN}", f"autogen-ext[openai]=={_AUTOGEN}"]
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        ready.touch()
    return python


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--in-flight", type=int, default=512)
    parser.add_argument("--conversations", type=int, default=3072, help="for camel-rp and the floor")
    parser.add_argument("--autogen-conversations", type=int, default=512, help="0 leaves AutoGen out")
    parser.add_argument("--beside", metavar="COMMIT", default="88839ae", help="an earlier version; '' leaves it out")
    parser.add_argument("--rounds", type=int, default=3, help="the figures are medians of these")
    options = parser.parse_args()

    measured = defaultdict(list)
    with bench(options.conversations, "--latency", 0.2, "--turns", 10) as rig:
        url, in_flight = f"{rig.address}/v1", options.in_flight
        commands = {
            "camel-rp": rig.generate("run", "--concurrency", in_flight),
            "floor": [sys.executable, HERE / "floor_client.py", url, options.conversations, in_flight],
        }
        if commit := options.beside:
            commands[commit] = [
                *checked_out(commit, rig.scratch),
                *rig.generate(commit + "-run", "--concurrency", in_flight)[1:],
            ]
        if count := options.autogen_conversations:
            commands["AutoGen"] = [autogen_python(), HERE / "autogen_client.py", url, count, in_flight]
        for _ in range(options.rounds):
            for name, command in commands.items():
                cost, stats = measure(command), rig.take_stats()
                measured[name].append((stats["answered"] / stats["span_s"], cost.cpu_seconds / stats["answered"]))
                print(f"{name}: {measured[name][-1][0]:,.0f} calls a second", file=sys.stderr)
            for run in rig.scratch.glob("*run"):
                shutil.rmtree(run)

    rates = {name: median(rate for rate, _ in rounds) for name, rounds in measured.items()}
    cpu_ms = {name: 1000 * median(seconds for _, seconds in rounds) for name, rounds in measured.items()}
    print("| Client | Calls a second | camel-rp makes | CPU for a call |\n| --- | --- | --- | --- |")
    for name, rate in rates.items():
        print(f"| {name} | {rate:,.0f} | {rates['camel-rp'] / rate:.2f} times that | {cpu_ms[name]:.3f} ms |")
    misses = []
    if rates["camel-rp"] < _SHARE_OF_THE_FLOOR * rates["floor"]:
        misses.append(f"That misses the target of {_SHARE_OF_THE_FLOOR:.0%} of the floor.")
    if commit and cpu_ms["camel-rp"] > cpu_ms[commit]:
        misses.append(f"A call takes more CPU than in {commit}.")
    sys.exit("\n".join(misses) or None)


if __name__ == "__main__":
    main()
