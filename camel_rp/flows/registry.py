"""Flows by name, and a user's own code by `module:name`."""

import importlib
import sys
from pathlib import Path
from typing import Any

from camel_rp.core.errors import UsageError
from camel_rp.flows.base import Flow, FlowFunction, OwnFlow
from camel_rp.flows.roleplay.flow import RolePlay
from camel_rp.flows.roleplay.variants import Code, Natural, QuestionAnswer

FlowLike = Flow | FlowFunction | str

BUILT_IN: dict[str, type[Flow]] = {
    "roleplay": RolePlay,
    "code": Code,
    "qa": QuestionAnswer,
    "natural": Natural,
}


def as_flow(flow: FlowLike) -> Flow:
    if isinstance(flow, str):
        if flow in BUILT_IN:
            return BUILT_IN[flow]()
        if ":" not in flow:
            raise UsageError(f"There is no flow {flow!r}. Choose {', '.join(BUILT_IN)}, or module:function.")
        flow = import_code(flow)
    if isinstance(flow, Flow):
        return flow
    if isinstance(flow, type) or not callable(flow):
        raise UsageError(f"{flow!r} is not a flow. Give one such as RolePlay(), or an async function of (chat, task).")
    return OwnFlow(function=flow)


def import_code(reference: str) -> Any:
    """Import `module:name`, looking in the current folder too."""
    module, _, name = reference.rpartition(":")
    if not (module and name):
        raise UsageError(f"Name code as module:function, not {reference!r}.")
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return getattr(importlib.import_module(module.removesuffix(".py")), name)
    except Exception as error:
        raise UsageError(
            f"Cannot load {reference}: {type(error).__name__}: {error}. The module must be installed or in this folder."
        ) from None
