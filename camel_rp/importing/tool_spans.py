"""What the spans of a trace tell about its tools: when each ran, and which model calls were made inside one."""

from collections import defaultdict
from collections.abc import Iterable

from camel_rp.core.backend import Json
from camel_rp.importing.gists import forms_of, gists_of
from camel_rp.importing.spans import ModelCall, Span
from camel_rp.sources.taskfile.values import parsed


class ToolRuns:
    def __init__(self, spans: Iterable[Span]) -> None:
        self._unclaimed = defaultdict[str, list[Span]](list)
        for span in spans:
            self._unclaimed[span.tool].append(span)

    def claim(self, call: Json, asked: Span, told: Span) -> Span | None:
        """The span in which a tool call ran, between the model calls that asked for it and that got its result."""
        runs, arguments = self._unclaimed[call["name"]], parsed(call["arguments"])
        found = max(
            (run for run in runs if run.call_id == call["id"] or asked.started <= run.started <= told.started),
            key=lambda run: (asked.started <= run.started, run.call_id == call["id"], run.arguments == arguments),
            default=None,
        )
        if found:
            runs.remove(found)
        return found


def by_scope(calls: list[ModelCall]) -> list[list[ModelCall]]:
    """An agent that is called as a tool has a conversation of its own. Its caller sees only the result."""
    scopes = defaultdict[int, list[ModelCall]](list)
    for call in calls:
        scopes[id(next((span for span in call.ancestry if span.tool), None))].append(call)
    return [group for scope in scopes.values() for group in _apart_from_helpers(scope)]


def _apart_from_helpers(calls: list[ModelCall]) -> list[list[ModelCall]]:
    """Split off the calls of agents that served as tools, where the tool itself has no span."""
    helpers: dict[int, tuple[int, str]] = {}
    waiting: dict[str, int] = {}
    for place, call in enumerate(calls):
        if (asked := waiting.pop(call.agent, None)) is not None:
            helpers = _helping(calls, asked, place) | helpers
        if any(said.calls for said in call.said):
            waiting[call.agent] = place
    groups = defaultdict[tuple[int, str] | None, list[ModelCall]](list)
    for place, call in enumerate(calls):
        groups[helpers.get(place)].append(call)
    return list(groups.values())


def _helping(calls: list[ModelCall], asked: int, told: int) -> dict[int, tuple[int, str]]:
    """The calls between `asked` and `told` that served a tool, by index, each with `asked` and its agent.

    Such a call gave the tool's result, or ran within the caller's span. An agent whose own words the caller is sent had
    a handoff, and is no helper.
    """
    between = {place: calls[place] for place in range(asked + 1, told)}
    if not between:
        return {}
    home = next((span for span in calls[asked].ancestry[1:] if span.agent), None)
    results = {gist for heard in calls[told].heard if heard.role == "tool" for gist in gists_of(heard)}
    spoken = {form for heard in calls[told].heard if heard.role != "tool" for form in forms_of(heard)}
    agents: set[str] = set()
    for call in between.values():
        replies = {gist for said in call.said for gist in gists_of(said)}
        if replies & spoken:
            agents.discard(call.agent)
        elif replies & results or (results and any(span is home for span in call.ancestry)):
            agents.add(call.agent)
    return {place: (asked, call.agent) for place, call in between.items() if call.agent in agents}
