"""What confined code may read and write, and whether this machine can confine it."""

import json
import site
import subprocess
import sys
import sysconfig
import tempfile
import zoneinfo
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from camel_rp.core.errors import UsageError

# Not all of /usr, /etc or /proc: they hold applications, their keys, and the environment of each process.
_SYSTEM = """/bin /lib /lib64 /usr/bin /usr/lib /usr/lib64 /usr/libexec /usr/share /usr/local/bin /usr/local/lib
    /usr/local/share /nix/store /etc/ld.so.cache /etc/localtime /etc/mime.types /etc/os-release /etc/passwd /etc/group
    /etc/nsswitch.conf /etc/fonts /etc/ssl/certs /etc/ssl/openssl.cnf /dev/zero /dev/random /dev/urandom
    /proc/self /proc/cpuinfo /proc/meminfo /proc/stat /sys/devices/system/cpu"""
_WITH_OWN_SHARED_MEMORY = (
    *("unshare", "--map-root-user", "--mount"),
    *("sh", "-c", 'mount -t tmpfs -o size=1g tmpfs /dev/shm && exec "$@"', "sh"),
)


def confining(folder: Path) -> list[str]:
    """The prefix that confines a command, so that it writes only in `folder`."""
    return [*_working_prefix(), *_launcher(str(folder))]


def require_confinement() -> None:
    _working_prefix()


@cache
def _working_prefix() -> tuple[str, ...]:
    """The prefix that works here, found by trial. Many systems forbid the namespace that a private /dev/shm needs."""
    cause = "that takes Linux"
    for prefix in (_WITH_OWN_SHARED_MEMORY, ()) if sys.platform == "linux" else ():
        with tempfile.TemporaryDirectory(prefix="camel-rp-") as folder:
            command = [*prefix, *_launcher(folder), sys.executable, "-I", "-c", ""]
            try:
                trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, cwd=folder, check=False)
            except FileNotFoundError:
                continue
        if not trial.returncode:
            return prefix
        cause = trial.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"exit code {trial.returncode}"
    raise UsageError(
        f"Generated code cannot be confined here: {cause}. Give --wrapper a container to run it in, or add"
        " --unconfined to let it use your files and network."
    )


def _launcher(folder: str) -> list[str]:
    # It starts with an empty HOME and no PYTHONPATH, and so might not find these by itself.
    found = [find_spec(name) for name in ("landlockpy", "seccompy")]
    libraries = [str(Path(spec.origin).parents[1]) for spec in found if spec and spec.origin]
    access = {"libraries": libraries, "read": [*_SYSTEM.split(), *_python_and_its_packages()], "write": [folder]}
    return [sys.executable, "-I", "-S", str(Path(__file__).with_name("confined.py")), json.dumps(access)]


def _python_and_its_packages() -> list[str]:
    """The paths that Python needs.

    Not the whole virtual environment, which may hold keys or be the project's folder.
    """
    own = [sys.executable, Path(sys.prefix, "pyvenv.cfg"), Path(sys.base_prefix, "lib"), sysconfig.get_path("stdlib")]
    return [*map(str, own), *site.getsitepackages(), *zoneinfo.TZPATH]
