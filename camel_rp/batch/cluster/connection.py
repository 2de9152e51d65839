"""Reaching Ray, and packing a job for its workers."""

import logging
import os
import signal
import sys
import sysconfig
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from camel_rp.batch.job import Job
from camel_rp.core.errors import UsageError

_CLIENT_SETTINGS = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID")


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A Ray that the program has already joined is used, and left running."""
    if not find_spec("ray"):
        raise UsageError('--ray needs Ray, which is not installed. Get it with: pip install "camel-rp[ray]"')
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    # Under `uv run`, Ray would ship the current folder to every node, run folders and all.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    import ray

    if ray.is_initialized():
        yield
        return
    on_terminate = signal.getsignal(signal.SIGTERM)
    try:
        local = {"include_dashboard": False} if address == "local" else {}
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **local)  # type: ignore[arg-type]
    except Exception as error:  # Ray has no one type for an address, a token or a version that is wrong.
        ray.shutdown()
        cause = str(error).strip().partition("\n")[0][:300]
        raise UsageError(f"Cannot use Ray at {address}: {cause} Check the address, and the cluster's token.") from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_terminate)  # Ray's own handler would exit on the spot.
    try:
        yield
    finally:
        ray.shutdown()


def packed(job: Job) -> bytes:
    """The user's own modules go along by value, since the workers share no files with the driver."""
    from ray import cloudpickle

    own = [module for module in list(sys.modules.values()) if _is_own(module)]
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
    """They travel as the argument of a call. Ray would log and display them in a runtime environment."""
    named = [job.casting.default.api_key_env, *(role.get("api_key_env", "") for role in job.casting.roles.values())]
    return {name: os.environ.get(name, "") for name in (*_CLIENT_SETTINGS, *filter(None, named))}


def _is_own(module: object) -> bool:
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    if not isinstance(module, ModuleType) or not isinstance(file, str) or not file.endswith(".py"):
        return False
    if module.__name__.partition(".")[0] == "camel_rp" or sys.modules.get(module.__name__) is not module:
        return False
    is_installed = {"site-packages", "dist-packages"} & set(Path(file).parts)
    return not is_installed and not file.startswith(sysconfig.get_path("stdlib"))
