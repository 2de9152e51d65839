"""Model agents act out tasks; the conversations become training data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from camel_rp.api import (
        Run,
        aevaluate,
        agenerate,
        arun,
        astream,
        compare,
        estimate,
        evaluate,
        generate,
        import_run,
        reward,
        run,
        stream,
        tasks,
    )
    from camel_rp.core import stop
    from camel_rp.core.agent import Agent
    from camel_rp.core.chat import Chat
    from camel_rp.core.engine import Event
    from camel_rp.core.errors import Diverged, Error, Paused, UsageError
    from camel_rp.core.records import Record, Task
    from camel_rp.core.tool_use.functions import Context, Handoff
    from camel_rp.evaluation.figures import Evaluation
    from camel_rp.evaluation.measurement import BelowTheBar
    from camel_rp.flows.company.flow import Company
    from camel_rp.flows.company.stages import Stage
    from camel_rp.flows.group.flow import GroupChat
    from camel_rp.flows.roleplay.flow import RolePlay
    from camel_rp.flows.turns.guards import Turn
    from camel_rp.store.totals import Status

__all__ = [
    "Agent",
    "BelowTheBar",
    "Chat",
    "Company",
    "Context",
    "Diverged",
    "Error",
    "Evaluation",
    "Event",
    "GroupChat",
    "Handoff",
    "Paused",
    "Record",
    "RolePlay",
    "Run",
    "Stage",
    "Status",
    "Task",
    "Turn",
    "UsageError",
    "aevaluate",
    "agenerate",
    "arun",
    "astream",
    "compare",
    "estimate",
    "evaluate",
    "generate",
    "import_run",
    "reward",
    "run",
    "stop",
    "stream",
    "tasks",
]

# Names load on first use, so that `camel-rp --help` imports none of the libraries.
_HOMES = {
    "api": (
        "Run",
        "aevaluate",
        "agenerate",
        "arun",
        "astream",
        "compare",
        "estimate",
        "evaluate",
        "generate",
        "import_run",
        "reward",
        "run",
        "stream",
        "tasks",
    ),
    "core.agent": ("Agent",),
    "core.chat": ("Chat",),
    "core.errors": ("Diverged", "Error", "Paused", "UsageError"),
    "core.engine": ("Event",),
    "core.records": ("Record", "Task"),
    "core.tool_use.functions": ("Context", "Handoff"),
    "evaluation.figures": ("Evaluation",),
    "evaluation.measurement": ("BelowTheBar",),
    "flows.company.flow": ("Company",),
    "flows.company.stages": ("Stage",),
    "flows.group.flow": ("GroupChat",),
    "flows.roleplay.flow": ("RolePlay",),
    "flows.turns.guards": ("Turn",),
    "store.totals": ("Status",),
}


def __getattr__(name: str) -> Any:
    if name == "stop":
        return import_module(f"{__name__}.core.stop")
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
