"""Gists: the keys by which a message of a trace is recognised when a later call repeats it."""

import re

import orjson

from camel_rp.core.given import Said
from camel_rp.sources.taskfile.values import parsed

_SIGNATURE = re.compile(r"\A[\w -]{1,40}(?: said)?:\s+")


def gists_of(said: Said) -> list[bytes]:
    """A message's gists, which ignore its role, since one agent's answer is what the next one is told.

    Each tool call has its own, since calls that were made at once may be repeated one by one.
    """
    calls = [(call["name"], parsed(call["arguments"])) for call in said.calls]
    return [orjson.dumps(call, option=orjson.OPT_SORT_KEYS) for call in calls] or [orjson.dumps(said.content.strip())]


def forms_of(heard: Said) -> set[bytes]:
    """The gists that it may be a repeat of: a framework may put the speaker's name before the words."""
    unsigned = Said(heard.role, _SIGNATURE.sub("", heard.content), calls=heard.calls)
    return {gists_of(heard)[-1], gists_of(unsigned)[-1]}
