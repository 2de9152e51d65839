"""Every verb, flag and argument of a release is still there, and can be given as it was."""

import pytest

from tests.release.versions import TODAY

pytestmark = pytest.mark.slow

RENAMED = {"curate --compare is gone"}
"""Each has its upgrade step in the changelog."""


def flag_losses(old, new):
    yield from (f"no longer {ability}" for ability in old["abilities"] if ability not in new["abilities"])
    if new["choices"]:
        yield from (f"refuses {each}" for each in old["choices"] or ["free text"] if each not in new["choices"])


def test_every_verb_and_flag_is_still_there(verbs):
    today = TODAY.probe("flags")

    lost = [f"{verb} is gone" for verb in verbs.keys() - today.keys()]
    for verb in verbs.keys() & today.keys():
        old, new = verbs[verb], today[verb]
        lost += [f"{verb} {flag} is gone" for flag in old.keys() - new.keys()]
        lost += [f"{verb} {f} {loss}" for f in old.keys() & new.keys() for loss in flag_losses(old[f], new[f])]
        required = [flag for flag in new if new[flag]["required"] and not old.get(flag, {}).get("required")]
        lost += [f"{verb} {flag} is now required" for flag in required]

    assert "--no-specify" in verbs["generate"]
    assert set(lost) <= RENAMED
