"""Reaching Ray, and packing a job for its workers."""

import logging
import os
import signal
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from unittest.mock import patch

from camel_rp.core.errors import UsageError
from camel_rp.jobs.job import Job

_TESTED_RAY = "2.61"
"""The release on which `without_cloud_probes` is known to work. pyproject.toml has the same bound."""
_IMPATIENT = {"RAY_gcs_server_port_wait_time_s": "1", "RAY_py_gcs_connect_timeout_s": "5"}
"""One short attempt to reach the head. Ray's own twenty take over ten minutes."""


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A Ray that the program has already joined is used, and left running."""
    if not find_spec("ray"):
        raise UsageError('--ray needs Ray, which is not installed. Get it with: pip install "camel-rp[ray]"')
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would ship the current folder to every node, run folders and all.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    if address != "local" and "ray" not in sys.modules:  # Ray reads these variables on import.
        os.environ.update(_IMPATIENT | os.environ)
    import ray

    if ray.is_initialized():
        yield
        return
    try:
        _join(address)
        yield
    finally:
        ray.shutdown()


def without_cloud_probes() -> AbstractContextManager[object]:
    """Starts a head without its API server, which a run has no use for.

    Even with the dashboard and the statistics off, that process calls the metadata addresses of three clouds,
    and Ray has no setting against it. The function that starts it is private, so any other Ray is refused.
    """
    import ray

    private = "ray._private.services.start_api_server"
    with suppress(ImportError, AttributeError):
        if ray.__version__.startswith(f"{_TESTED_RAY}.") and resolve_name(private):
            return patch(private, return_value=("", None))
    raise UsageError(
        f"A local Ray {ray.__version__} cannot be kept from calling the metadata addresses of cloud providers."
        f' Install the tested one with: pip install --force-reinstall "ray=={_TESTED_RAY}.*", or give --ray the'
        " address of a cluster."
    )


def _join(address: str) -> None:
    import ray

    init = partial(ray.init, address, log_to_driver=False, logging_level=logging.ERROR)
    try:
        with _own_termination():
            if address == "local":
                with without_cloud_probes():
                    init(include_dashboard=False, resources={"TPU": 0})  # Or Ray asks Google's metadata server.
            else:
                init()
    except UsageError:
        raise
    except Exception as error:  # Ray has no one type for an address, a token or a version that is wrong.
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        remedy = "" if address == "local" else " Check the address, and the cluster's token."
        raise UsageError(f"Cannot use Ray at {address}: {cause}.{remedy}") from None


@contextmanager
def _own_termination() -> Iterator[None]:
    """Put our SIGTERM handler back after Ray starts. Ray's exits at once, and would lose the replies in flight."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    except SystemExit as exiting:
        if exiting.code == signal.SIGTERM and callable(handler):
            raise KeyboardInterrupt from None
        raise
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)


def packed(job: Job) -> bytes:
    """The pickled job. The user's modules go along by value, since the workers share no files with the driver."""
    from ray import cloudpickle

    # A set, since a module may have two names.
    own = {module for module in list(sys.modules.values()) if _is_own(module)}
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(replace(job)))
    except Exception as error:
        raise UsageError(
            f"The flow cannot be sent to Ray's workers: {error}."
            " Open connections, locks and files inside your tools, not at the top of their module."
        ) from None
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def secrets_of(job: Job) -> dict[str, str]:
    """The keys that workers need. They go as a call's argument, since Ray logs and shows a runtime environment."""
    return {name: os.environ.get(name, "") for name in job.worker_variables}


def _is_own(module: object) -> bool:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    if not isinstance(module, ModuleType) or not isinstance(file, str) or not file.endswith(".py"):
        return False
    if module.__name__.partition(".")[0] == "camel_rp" or sys.modules.get(module.__name__) is not module:
        return False
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not is_installed and not file.startswith(sysconfig.get_path("stdlib"))
