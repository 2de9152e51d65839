"""Starts a command under limits, and ends its process group if camel-rp dies. `execution` runs it as a script."""

import os
import resource
import signal
import subprocess
import sys
import threading
from contextlib import suppress

_LARGEST_FILE = 100 * 2**20


def _end_with_parent() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    memory, *command = sys.argv[1:]
    threading.Thread(target=_end_with_parent, daemon=True).start()
    limits = {resource.RLIMIT_DATA: int(memory), resource.RLIMIT_FSIZE: _LARGEST_FILE, resource.RLIMIT_CORE: 0}
    for kind, limit in limits.items():
        with suppress(ValueError):  # The system's own limit is lower.
            resource.setrlimit(kind, (limit, limit))
    code = subprocess.call(command, stdin=subprocess.DEVNULL)
    os._exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
