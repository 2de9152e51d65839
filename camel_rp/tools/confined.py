"""Gives up all access but what it is told to keep, then execs a command. `confinement` runs it as a script."""

import ctypes
import errno
import json
import os
import socket
import sys
from pathlib import Path

_OLDEST_ABI = 3  # Before it, any file could be truncated.
_X32 = 0x40000000  # On x86-64, each call has a second number with this bit.
_CAPABILITY_VERSION_3 = 0x20080522
# Landlock does not see these ways to reach the network, the kernel's keyrings or another program's memory.
_REFUSED = """socket socketpair io_uring_setup keyctl add_key request_key mq_open mq_unlink
    shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl"""
# Nor these, which change permissions or leave the process group. They become no-ops, since an error would break
# `shutil.copy`.
_IGNORED = """chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat setxattr lsetxattr fsetxattr setxattrat
    removexattr lremovexattr fremovexattr removexattrat setsid setpgid"""


def main() -> None:
    access, *command = sys.argv[1:]
    paths = json.loads(access)
    sys.path += paths["libraries"]
    from landlockpy import abi_version

    if (abi := abi_version()) < _OLDEST_ABI:
        sys.exit("this system lacks the Landlock of Linux 6.2 or later")
    _filter_calls(abi)
    _restrict_files(paths["read"], paths["write"])
    _drop_capabilities()
    os.execv(command[0], command)


def _filter_calls(abi: int) -> None:
    from landlockpy import AccessFS, fs_for_abi
    from seccompy import ArgCmp, CmpOp, Filter, syscall_nr

    calls = Filter()
    if AccessFS.RESOLVE_UNIX in fs_for_abi(abi):  # Landlock then keeps it from the socket files of others.
        calls.allow("socket", args={0: socket.AF_UNIX})
        calls.allow("socketpair", args={0: socket.AF_UNIX})
    # asyncio and multiprocessing need a socket pair. A stream pair cannot be connected to another address.
    calls.allow("socketpair", args=[(0, CmpOp.EQ, socket.AF_UNIX), ArgCmp(1, CmpOp.MASKED_EQ, socket.SOCK_STREAM, 0xF)])
    for names, error in ((_REFUSED, errno.EACCES), (_IGNORED, 0)):
        for name in names.split():
            try:
                number = syscall_nr(name)
            except ValueError:  # ARM lacks the older calls.
                continue
            calls.errno(number, error)
            calls.errno(number | _X32, error)
    calls.load()


def _restrict_files(read: list[str], write: list[str]) -> None:
    from landlockpy import AccessFS, Ruleset, Scope

    to_use = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.TRUNCATE
    with Ruleset(scoped=Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET) as rules:
        for path in filter(os.path.exists, read):
            to_list = AccessFS.READ_DIR if Path(path).is_dir() else AccessFS.NONE
            rules.allow_path(path, AccessFS.READ_FILE | AccessFS.EXECUTE | to_list)
        for path in write:
            rules.allow_path(path, rules.handled_fs)
        rules.allow_path(os.devnull, to_use)
        if Path("/dev/shm").is_dir():  # The C library keeps the locks of multiprocessing there.
            rules.allow_path("/dev/shm", to_use | AccessFS.MAKE_REG | AccessFS.REMOVE_FILE)
        rules.restrict()


def _drop_capabilities() -> None:
    """Without this, code run as root could still set the clock or restart the machine."""
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        raise OSError(ctypes.get_errno(), "capabilities cannot be dropped")


if __name__ == "__main__":
    main()
