"""One declaration gives the flag, the config key and the typed keyword."""

import re
import subprocess
import sys

import pytest

from tests.support.dialogue import write
from tests.support.endpoints import ROOT

PROGRAM = """
from pathlib import Path

import camel_rp as rp

flow = rp.RolePlay(max_turns=3, critic="model", guards_off=["flake"])
run = rp.generate(flow, "t.jsonl", out="run", base_url="http://localhost", price=(1, 2), prompts=Path("p"), window=2)
rp.run(rp.GroupChat([rp.Agent("a")], stop=rp.stop.text("DONE")), "Talk", model="m", price="1,2")
run.curate(min_turns=2, decontaminate=["test.jsonl"])
run.export("out", format="alpaca", test_size=0.1)

rp.generate(flow, "t.jsonl", out="run", max_trns=3)  # wrong
rp.generate(flow, "t.jsonl", out="run", budget="ten")  # wrong
rp.run(flow, "Talk", critic="nobody")  # wrong
rp.RolePlay(execute=True)  # wrong
run.curate(min_turn=2)  # wrong
run.export("out", format="xml")  # wrong
"""


@pytest.mark.slow
def test_mypy_refuses_the_wrong_keywords_and_no_others(monkeypatch):
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", write("program.py", PROGRAM)]
    said = subprocess.run(command, capture_output=True, text=True).stdout
    wrong = {number for number, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# wrong")}
    assert {int(number) for number in re.findall(r"program.py:(\d+): error", said)} == wrong


def test_help_opens_with_what_a_first_run_needs(cli):
    first, *others = cli("generate", "--help").stdout.partition("To begin:")[2].split("\n\n")
    flags = re.findall(r"^  (--[\w-]+)", first, re.MULTILINE)
    assert {"--out", "--model", "--base-url", "--dry-run", "--budget"} <= set(flags)
    assert (len(flags) <= 10, len(others) >= 5) == (True, True)


def test_only_the_registry_and_the_reader_of_stored_runs_import_a_particular_flow():
    importing = re.compile(r"camel_rp\.flows\.(roleplay|group|company)\b")
    for file in (ROOT / "camel_rp").rglob("*.py"):
        place = file.relative_to(ROOT / "camel_rp").as_posix()
        others = {name for name in importing.findall(file.read_text()) if not place.startswith(f"flows/{name}/")}
        assert not others or place in ("flows/registry.py", "flows/stored.py", "__init__.py"), place
