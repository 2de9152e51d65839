"""The CPU that a call costs Ray's driver, against what it costs a single process."""

import argparse
import time
from contextlib import nullcontext
from pathlib import Path

from bench import Bench, bench

import camel_rp as rp
from camel_rp.runner.cluster.connection import connected

_MODELS = {"model": "sim", "user_model": "sim-user", "assistant_model": "sim-assistant"}
_CONVERSATIONS = 10_000_000


def measure_here(rig: Bench, out: Path, **options: object) -> tuple[int, float, float]:
    """Calls, calls a second, and CPU seconds per call in all the threads of this process, but in no other process."""
    options |= _MODELS | {"base_url": f"{rig.address}/v1", "progress": False}
    began = time.process_time()
    rp.generate(rp.RolePlay(), rig.scratch / "tasks.txt", out=out, **options)
    cpu_seconds, stats = time.process_time() - began, rig.take_stats()
    return stats["answered"], stats["answered"] / stats["span_s"], cpu_seconds / stats["answered"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--conversations", type=int, default=3072)
    parser.add_argument("--in-flight", type=int, default=512)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()

    placements = {"One process": {}, "Driver": {"ray": "local", "workers": options.workers}}
    per_call = {}
    with bench(options.conversations, "--latency", 0.2, "--turns", 10) as rig:
        measure_here(rig, rig.scratch / "imports", limit=1)
        print(f"{'':<12}{'Calls':>8}{'Calls a second':>16}{'CPU per call':>15}")
        for name, placement in placements.items():
            with connected("local") if placement else nullcontext():
                calls, rate, per_call[name] = measure_here(
                    rig, rig.scratch / name, concurrency=options.in_flight, **placement
                )
            print(f"{name:<12}{calls:>8,}{rate:>16,.0f}{1000 * per_call[name]:>12.2f} ms", flush=True)
        folder_bytes = sum(file.stat().st_size for file in (rig.scratch / "Driver").iterdir())
    scale, driver = _CONVERSATIONS / options.conversations, per_call["Driver"]
    print(f"The driver spends {driver / per_call['One process']:.0%} of a single process's CPU on a call.")
    print(
        f"Projection: one driver carries {1 / driver:,.0f} calls a second. {_CONVERSATIONS:,} conversations are"
        f" {calls * scale:,.0f} calls, {calls * scale * driver / 3600:,.1f} hours of its CPU"
        f" and {folder_bytes * scale / 1e9:,.0f} GB."
    )


if __name__ == "__main__":
    main()
