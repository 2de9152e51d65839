"""Agents and tools with the routes between them: those taken, and those only declared."""

from collections import Counter
from collections.abc import Iterator, Mapping

from camel_rp.core.backend import Json
from camel_rp.store.reader import Setup
from camel_rp.store.routes import Route


def graph(setup: Setup, taken: Counter[Route], calls: Mapping[str, int]) -> Json:
    """`calls` are by agent. One that was called but is on no route, such as a critic, is `offstage`."""
    routes = dict.fromkeys(_declared(setup), 0) | taken
    agents = [agent["name"] for agent in _team(setup)] + _opener(taken)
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
    """The agent that passes the turn on more often than it is given it."""
    surplus: Counter[str] = Counter()
    for (kind, source, target), count in taken.items():
        if kind != "tool":
            surplus[source] += count
            surplus[target] -= count
    return [name for name, _ in surplus.most_common(1)]


def _team(setup: Setup) -> list[Json]:
    """A flow of the user's may mean something else by `agents`."""
    agents = setup.options.get("agents")
    is_team = isinstance(agents, list) and all(
        isinstance(agent, dict) and agent.keys() >= {"name", "tools", "handoffs"} for agent in agents
    )
    return list(agents or ()) if is_team else []


def _declared(setup: Setup) -> Iterator[Route]:
    for agent in _team(setup):
        yield from (("handoff", agent["name"], taker) for taker in agent["handoffs"])
        yield from (("tool", agent["name"], tool["name"]) for tool in agent["tools"])
