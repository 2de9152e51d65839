"""A program written for a release gives the same results today."""

from pathlib import Path

import pytest

from tests.release.replies import reply
from tests.release.versions import TODAY

pytestmark = pytest.mark.slow


def test_a_program_gives_the_same_results(release, scripted):
    models = scripted(reply).options
    for folder in ("then", "now"):
        Path(folder).mkdir()

    then = release.probe("program", models, cwd="then")

    stop_reasons = [then[name]["stop_reason"] for name in ("role play", "tools", "own guard", "group chat", "own flow")]
    assert stop_reasons == ["task_done", "task_done", "no_oil", "text", "8 for 2 messages on borscht"]
    assert TODAY.probe("program", models, cwd="now") == then
