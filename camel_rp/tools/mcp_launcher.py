"""Starts an MCP server, and ends its process group if camel-rp dies. `mcp_servers` runs it as a script."""

import os
import signal
import subprocess
import sys
from contextlib import suppress

_POLL_SECONDS = 0.2


def main() -> None:
    parent, *command = sys.argv[1:]
    server = subprocess.Popen(command)
    while server.poll() is None and os.getppid() == int(parent):
        with suppress(subprocess.TimeoutExpired):
            server.wait(_POLL_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)  # The SDK has made this process a group's leader.


if __name__ == "__main__":
    main()
