"""The edges of the viewer's graph: from speaker to speaker, and from a speaker to a tool."""

from collections.abc import Iterable

from camel_rp.core.records import Message
from camel_rp.core.tool_use.functions import TRANSFER

Route = tuple[str, str, str]
"""Its kind (`turn`, `handoff` or `tool`), where it starts, and where it leads."""


def routes_of(messages: Iterable[Message]) -> list[Route]:
    """The routes in a conversation, repeated as often as they were taken."""
    routes: list[Route] = []
    speaker = taker = ""
    for message in messages:
        if message.role == "system":  # Only imports have these. They take no turn.
            continue
        if message.role != "tool":
            if speaker and message.speaker not in (speaker, taker):
                routes.append(("turn", speaker, message.speaker))
            speaker, taker = message.speaker, ""
            continue
        if message.handoff:
            taker = message.handoff
            routes.append(("handoff", speaker, taker))
        if not (message.handoff and message.speaker.startswith(TRANSFER)):
            routes.append(("tool", speaker, message.speaker))
    return routes
