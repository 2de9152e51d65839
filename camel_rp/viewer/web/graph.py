"""Agents and tools with the routes between them: those taken, and those only declared."""

from collections import Counter
from collections.abc import Mapping

from camel_rp.core.backend import Json
from camel_rp.flows.registry import BUILT_IN
from camel_rp.flows.stored import declared_routes, members
from camel_rp.store.reader import Setup
from camel_rp.store.routes import Route


def graph(setup: Setup, taken: Counter[Route], calls: Mapping[str, int]) -> Json:
    """`calls` are by agent. One that was called but is on no route, such as a critic, is `offstage`."""
    options = setup.options if setup.flow in BUILT_IN else {}
    routes = dict.fromkeys(declared_routes(options), 0) | taken
    agents = members(options) + _opener(taken)
    for kind, source, target in routes:
        agents += [source] if kind == "tool" else [source, target]
    return {
        "agents": [{"name": name, "calls": calls.get(name, 0)} for name in dict.fromkeys(agents)],
        "offstage": [{"name": name, "calls": count} for name, count in calls.items() if name not in agents],
        "routes": [
            {"kind": kind, "from": source, "to": target, "count": count}
            for (kind, source, target), count in routes.items()
        ],
    }


def _opener(taken: Counter[Route]) -> list[str]:
    """The agent that spoke first: it passes the turn on more often than it receives it."""
    surplus: Counter[str] = Counter()
    for (kind, source, target), count in taken.items():
        if kind != "tool":
            surplus[source] += count
            surplus[target] -= count
    return [name for name, _ in surplus.most_common(1)]
