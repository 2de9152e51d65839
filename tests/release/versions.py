"""A released version and today's, each run in processes of its own."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.endpoints import ROOT

RELEASES = ["c1ea739", "88839ae"]
"""The commits whose interface and runs keep working. A new release is one more entry."""

PROBES = Path(__file__).with_name("probes")


@dataclass(frozen=True)
class Version:
    packages: Path
    """The folder that holds its `camel_rp`."""
    docs: Path
    commit: str = ""

    def start(self, *arguments, cwd=None):
        """Starts a Python that imports this version, and knows of no endpoint or key."""
        environment = {name: value for name, value in os.environ.items() if not name.startswith("OPENAI_")}
        return subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=cwd,
            env=environment | {"PYTHONPATH": str(self.packages)},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def probe(self, name, given=None, cwd=None):
        """Runs `main(given)` of a file in `probes/` under this version, and returns its result."""
        with self.start(PROBES / "launch.py", name, cwd=cwd) as process:
            output, errors = process.communicate(json.dumps(given, default=str))
        assert process.returncode == 0, errors
        answer = json.loads(output)
        assert Path(answer["package"]) == self.packages / "camel_rp", "it imported another version"
        return answer["result"]


TODAY = Version(ROOT, ROOT / "docs")


def install(commit, folder):
    """Builds the commit and installs it in the folder. Its dependencies are borrowed from this environment."""
    git = ["git", "-C", ROOT]
    try:
        subprocess.run([*git, "cat-file", "-e", f"{commit}^{{commit}}"], check=True, capture_output=True)
    except FileNotFoundError:
        pytest.skip(f"Release {commit} comes from the git history, and git is not installed.")
    except subprocess.CalledProcessError:
        pytest.skip(f"This copy has no history of release {commit}. In a shallow clone, run git fetch --unshallow.")
    source, packages = folder / "source", folder / "packages"
    source.mkdir()
    archive = subprocess.check_output([*git, "archive", commit])
    subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", packages, source], check=True
    )
    return Version(packages, source / "docs", commit)


def without_additions(new, old):
    """`new` without the keys that `old` lacks, at any depth, since a later version may add some."""
    if isinstance(new, dict) and isinstance(old, dict):
        return {key: without_additions(new[key], old[key]) for key in old if key in new} | _uncounted(old)
    if isinstance(new, list) and isinstance(old, list) and len(new) == len(old):
        return list(map(without_additions, new, old))
    return new


def _uncounted(old):
    """A release's status had `checks` only where `generate` ran some. Today's has them for every run."""
    return {"checks": None} if old.get("checks", {}) is None else {}
