"""An installed copy runs the main job from another folder.

The package is built and installed for real. Its dependencies are borrowed from this environment, and pip checks
them against the declared bounds.
"""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.support.dialogue import lines_of
from tests.support.endpoints import ROOT

pytestmark = pytest.mark.slow


def output_of(*command):
    result = subprocess.run([str(part) for part in command], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout.strip()


def wheel():
    output_of(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", "dist", ROOT)
    return next(Path("dist").glob("*.whl"))


def git_url():
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_runs_the_main_job(source, sim, tmp_path):
    venv.create("env")
    python, command = tmp_path / "env/bin/python", tmp_path / "env/bin/camel-rp"
    packages = Path(output_of(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))
    output_of(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", source())
    # A folder that a .pth file adds has its own .pth files ignored, so the editable checkout stays out of reach.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    output_of(python, "-m", "pip", "install", "--no-index", "--dry-run", "camel-rp")
    assert Path(output_of(python, "-c", "import camel_rp; print(camel_rp.__file__)")).is_relative_to(packages)

    output_of(command, "generate", "tasks/starter.jsonl", "--out", "run", *sim("--strict-roles", "--turns", 2).flags)
    output_of(command, "export", "run", "--out", "chat.jsonl")
    assert len(lines_of("chat.jsonl")) == len(lines_of(ROOT / "tasks/starter.jsonl"))
