"""Who is in a group chat."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from camel_rp.core.agent import Agent
from camel_rp.core.errors import CallFailed, UsageError

USER = "user"
"""A seat that every team has. A person takes it, unless an agent has the name."""
SELECTOR = Agent("selector")


class Team:
    def __init__(self, agents: Sequence[Agent], human: Sequence[str]) -> None:
        self._agents, self._human = agents, human
        by_name = {agent.name: agent for agent in agents}
        self.order = [*by_name, *[USER] * (USER in human and USER not in by_name)]
        """The seats that take turns."""
        self.people = {*human, *[USER] * (USER not in by_name)}
        self.descriptions = {name: by_name[name].description if name in by_name else "" for name in self.order}
        # Handoff targets become agents, so that each transfer tool can carry its target's description.
        self.models = {
            name: replace(agent, handoffs=[by_name.get(taker, taker) for taker in agent.takers])
            for name, agent in by_name.items()
            if name not in self.people
        }

    def check(self, *, needs_selector: bool) -> None:
        names = ", ".join(self.order)
        for name, count in Counter(agent.name for agent in self._agents).items():
            if count > 1 or (needs_selector and name == SELECTOR.name):
                raise UsageError(f"The name {name!r} is used twice in the team. Rename one of the agents.")
        for seat in self._human:
            if seat not in self.order:
                raise UsageError(f"The team has no seat {seat!r} for a person. Its seats are: {names}, {USER}.")
        if not self.models:
            raise UsageError("Every seat of the team is a person's. Leave at least one to a model.")
        for agent in self.models.values():
            for taker in agent.takers:
                if not self.has(taker):
                    raise UsageError(f"{agent.name} hands over to {taker!r}, who is not in the team: {names}.")
            agent.toolbox  # noqa: B018 - a function that cannot be a tool is reported before the first call.

    def has(self, name: str) -> bool:
        return name in self.models or name in self.people

    def member(self, name: str) -> Agent:
        if name not in self.models:
            raise CallFailed(f"The turn goes to {name!r}, who is not in the team: {', '.join(self.order)}.")
        return self.models[name]
