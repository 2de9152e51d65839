"""Every public name of a release is still there, with the members and parameters that its docs give."""

import re

import pytest

from tests.release.pages import public_code, role_keys
from tests.release.versions import TODAY

pytestmark = pytest.mark.slow

OPTIONS = {
    **dict.fromkeys(["run", "arun", "stream", "astream"], ("run", "")),
    **dict.fromkeys(["generate", "agenerate"], ("generate", "")),
    "Run.curate": ("curate", ""),
    "Run.export": ("export", ""),
    "Run.to_dataset": ("export", "out license push public"),
    "Run.fork": ("replay", ""),
    "Run.replay": ("replay", "at edit"),
}
"""The functions whose `**options` are a verb's flags, each with the verb and the flags that it does not take."""
COMMAND_LINE_ONLY = {"help", "as_json", "dry_run", "no_system", "go_on"}


def options_of(name, release, verbs, names):
    if name not in OPTIONS:
        return set()
    verb, left_out = OPTIONS[name]
    options = {described["keyword"] for flag, described in verbs[verb].items() if flag.startswith("-")}
    if "model" in options:
        options |= {"roles", *role_keys(release.docs)}
    if "flow" in options:
        options |= set(names["RolePlay"]["keywords"])
    return options - COMMAND_LINE_ONLY - set(left_out.split())


def is_documented(member, kind, code):
    patterns = {"field": rf"\b{member}\b", "own": rf"[.`]{member}\b|\b{member}\("}
    return kind in patterns and re.search(patterns[kind], code)


def call_losses(old, new, words, options):
    """A parameter's name is promised only if it is among the words of its page; its position always is."""
    if not new["takes_any_keyword"]:
        keywords = words.intersection(old["keywords"]) | options
        yield from (f"has no keyword {keyword}" for keyword in keywords.difference(new["keywords"]))
    for place, name in enumerate(old["positions"]):
        if place >= len(new["positions"]) or (name in words and new["positions"][place] != name):
            yield f"does not take {name} as argument {place + 1}"
    given = {*old["required"], *new["positions"][: len(set(old["positions"]) & set(old["required"]))]}
    yield from (f"now requires {name}" for name in new["required"] if name not in given)
    if old["is_async"] != new["is_async"]:
        yield "has changed between sync and async"


def test_every_public_name_is_still_there(release, verbs, names):
    today, pages = TODAY.probe("names"), public_code(release.docs)

    lost, checked = [], set()
    for name, old in names.items():
        owner, _, member = name.partition(".")
        code = pages.get(owner, "")
        words = set(re.findall(r"\w+", code))
        if member and not is_documented(member, old["kind"], code):
            continue
        checked.add(name)
        if not (new := today.get(name)):
            lost.append(f"{name} is gone")
            continue
        lost += [f"{name} is no longer a {base}" for base in old["bases"] if base not in new["bases"]]
        # A class that the docs never construct, such as Chat, is one that users only receive.
        if not old["bases"] or f"{name}(" in code:
            options = options_of(name, release, verbs, names)
            lost += [f"{name} {loss}" for loss in call_losses(old, new, words, options)]

    assert {"Run.fork", "Chat.ask", "Record.stop_reason", "Turn.asked", "stop.text"} <= checked
    assert lost == []
