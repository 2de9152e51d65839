"""Noticing that a run folder is on a network file system, where SQLite's log and locks are not safe."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

_NETWORK_TYPES = {
    *("nfs", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "9p", "webdav", "davfs", "sshfs"),
    *("lustre", "gpfs", "beegfs", "ceph", "ceph-fuse", "glusterfs", "panfs", "wekafs", "juicefs", "mfs"),
    *("s3fs", "gcsfuse", "blobfuse", "blobfuse2", "goofys", "rclone"),
}
_warned: set[str] = set()


def warn_if_remote(folder: Path, say: Callable[[str], None]) -> None:
    """Warn of a network file system, once for each mount, since some commands open several runs."""
    mount = _network_mount(folder.resolve())
    if mount and mount not in _warned:
        _warned.add(mount)
        say(
            f"{folder} is on a network file system ({mount}), where its database can be damaged. Use a local disk"
            " and copy the folder when the run has ended, or at least open it from no other machine meanwhile."
        )


def _network_mount(folder: Path) -> str:
    if folder.drive.startswith("\\\\"):  # Windows resolves a mapped drive to its share.
        return folder.drive
    with suppress(OSError, psutil.Error):  # Some sandboxes hide the table of mounts.
        # Of two mounts at one place, the later covers the earlier.
        types = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
        nearest = next((place for place in (folder, *folder.parents) if place in types), None)
        if nearest and types[nearest].lower().removeprefix("fuse.") in _NETWORK_TYPES:
            return f"{types[nearest]} at {nearest}"
    return ""
