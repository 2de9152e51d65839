"""Calls a second and CPU per call of camel-rp, AutoGen and a bare client, against one simulated endpoint."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from bench import HERE, bench, checked_out, measure

_AUTOGEN = "0.7.5"
_TARGET = 5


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
    parser.add_argument("--beside", metavar="COMMIT", help="also measure this version of camel-rp")
    options = parser.parse_args()

    rates = {}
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
        print(f"{'Client':<10}{'Calls':>8}{'Calls a second':>16}{'CPU per call':>15}")
        for name, command in commands.items():
            cost, stats = measure(command), rig.take_stats()
            calls = stats["answered"]
            rates[name] = calls / stats["span_s"]
            print(f"{name:<10}{calls:>8,}{rates[name]:>16,.0f}{1000 * cost.cpu_seconds / calls:>12.2f} ms", flush=True)
    print(f"camel-rp makes {rates['camel-rp'] / rates['floor']:.0%} of the floor's calls a second.")
    if commit:
        print(f"camel-rp makes {rates['camel-rp'] / rates[commit]:.2f} times the calls a second of {commit}.")
    if "AutoGen" in rates:
        ratio = rates["camel-rp"] / rates["AutoGen"]
        print(f"camel-rp makes {ratio:.1f} times AutoGen's (target: at least {_TARGET}).")
        sys.exit(ratio < _TARGET)


if __name__ == "__main__":
    main()
