"""Whose program is at the other end of a loopback connection. Only Linux tells."""

import os
import sys
from ipaddress import IPv4Address
from pathlib import Path

_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))
_ROOT = 0
"""It can read the run anyway, and relays the browser's connections under WSL."""

Address = tuple[str, int]


def is_another_users(peer: Address, own: Address) -> bool:
    """Whether another user of this machine owns the connection. A closed socket has no owner, and counts as one."""
    peer_end, own_end = _as_listed(peer), _as_listed(own)
    for table in filter(Path.exists, _TABLES):
        for line in table.read_text().splitlines():
            if peer_end in line:
                _, local, remote, _, _, _, _, user, _, inode, *_ = line.split()
                if local.endswith(peer_end) and remote.endswith(own_end):
                    return inode == "0" or int(user) not in (os.geteuid(), _ROOT)
    return False


def _as_listed(address: Address) -> str:
    host, port = address
    return f"{int.from_bytes(IPv4Address(host).packed, sys.byteorder):08X}:{port:04X}"
