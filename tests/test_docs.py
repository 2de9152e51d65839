"""The examples in README.md and docs/*.md run as tests.

The fenced blocks of a page run in order, in one empty folder:

- `python` blocks share one namespace.
- In `bash` and `sh` blocks, each line is a `camel-rp` (or `scripts/run`) command, which runs in this process and must
  exit with 0, or with N if the line ends in `# exits N`. `NAME=value` may stand before it, or after `export`. Any
  other command fails the test. A line with `--push` is left out, since it uploads.
- A block of any language with `title="NAME"` is written as that file. Other blocks are only shown.

OPENAI_BASE_URL and every http(s) address in an example lead to a scripted endpoint that takes any model name and tells
the parts apart by their prompts. A comment on the line before a block changes how it runs:

    <!-- example: skip -->        never: it needs the outside world
    <!-- example: slow -->        only in the slow tier, where the page runs again in full
    <!-- example: embedded -->    the same, and without OPENAI_BASE_URL, so on the embedded model
    <!-- example: types 1 -->     with that line as every answer on stdin

A page may bring tests/doc_pages/PAGE.py, with `FILES`, texts by path, `BEFORE`, commands that run first, and
`answer(request)`, which returns a reply as `Scripted` takes it, or None for the usual one.
"""

import json
import re
import runpy
import shlex
import sys
from dataclasses import dataclass, fields
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.core.records import Message, Usage
from tests.support.dialogue import DONE, INSTRUCTIONS, SOLUTIONS, SPECIFIED, text_of, write
from tests.support.endpoints import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
CONTRIBUTING = ROOT / "CONTRIBUTING.md"
BLOCK = re.compile(r'^(?:<!-- example: ([^\n]*) -->\n+)?```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.M | re.S)
ADDRESS = re.compile(r"""https?://[^\s"')]+""")


@dataclass
class Block:
    marker: str
    language: str
    title: str
    code: str

    @property
    def is_slow(self):
        return self.marker in ("slow", "embedded")


def blocks_of(page):
    found = (Block(*parts) for parts in BLOCK.findall(page.read_text(encoding="utf-8")))
    return [b for b in found if b.marker != "skip" and (b.title or b.language in ("python", "bash", "sh"))]


def tiers():
    for page in PAGES:
        blocks = blocks_of(page)
        if fast := [block for block in blocks if not block.is_slow]:
            yield pytest.param(page, fast, id=page.name)
        if fast != blocks:
            yield pytest.param(page, blocks, id=f"{page.name}-in-full", marks=pytest.mark.slow)


def usual_answer(request):
    first = request["messages"][0]
    turn = sum(message["role"] == "assistant" for message in request["messages"])
    if first["role"] != "system":
        if first["content"].startswith("Pick the best"):
            return "Reason: It is the most specific.\nChoice: 1"
        return "1. Choose vegetables.\n2. Write a recipe." if "numbered list" in text_of(request) else SPECIFIED
    if first["content"].startswith(("You direct", "You set one problem", "You play a person")):
        return INSTRUCTIONS[turn] if turn < len(INSTRUCTIONS) else DONE
    return SOLUTIONS[turn % len(SOLUTIONS)]


def varied(answer, request, draw):
    """Solutions differ from draw to draw, so that a critic has a choice."""
    reply = answer(request)
    return usual_answer(request).replace(".\nNext", f" (note {draw}).\nNext") if reply is None else reply


def run_commands(code, cli, monkeypatch, typed=None):
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line.removeprefix("export "), comments=True)
        with monkeypatch.context() as for_one_line:
            while words and re.match(r"\w+=", words[0]):
                (monkeypatch if line.startswith("export ") else for_one_line).setenv(*words.pop(0).split("=", 1))
            if not words or "--push" in words:
                continue
            words = ["camel-rp", "run", *words[1:]] if words[0] == "scripts/run" else words
            assert words[0] == "camel-rp", f"Mark the block with <!-- example: skip -->: {line}"
            result = cli(*words[1:], typed=typed)
        expected = re.search(r"# exits (\d+)$", line)
        assert result.exit_code == (int(expected[1]) if expected else 0), f"{line}\n{result.stderr}"


@pytest.mark.parametrize(("page", "blocks"), list(tiers()))
def test_examples(page, blocks, scripted, cli, monkeypatch):
    own_file = ROOT / "tests/doc_pages" / f"{page.stem}.py"
    own = runpy.run_path(str(own_file)) if own_file.exists() else {}
    endpoint = scripted(lambda request: varied(own.get("answer", lambda _: None), request, len(endpoint.requests)))
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    monkeypatch.setattr(sys, "path", list(sys.path))
    if any("load_dataset" in block.code for block in blocks):
        monkeypatch.setattr("datasets.config.HF_HUB_OFFLINE", True)
        monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", Path("datasets-cache").resolve())
    for path, text in own.get("FILES", {}).items():
        write(path, text)
    run_commands(own.get("BEFORE", ""), cli, monkeypatch)
    namespace = {"__name__": "__main__"}
    for block in blocks:
        code = ADDRESS.sub(endpoint.url, block.code)
        if block.marker == "embedded":
            monkeypatch.delenv("OPENAI_BASE_URL")
        if block.title:
            write(block.title, code)
        elif block.language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        else:
            typed = f"{block.marker.removeprefix('types ')}\n" * 100 if block.marker.startswith("types ") else None
            run_commands(code, cli, monkeypatch, typed)
        if block.marker == "embedded":
            monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)


def test_the_first_run_in_the_help(scripted, cli, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", scripted(usual_answer).url)
    commands = re.findall(r"^ +(camel-rp .+)", cli("generate", "--help").stdout, re.M)
    run_commands("\n".join(commands), cli, monkeypatch)
    assert len(Path("data/chat.jsonl").read_text().splitlines()) == 3


def prose_of(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """Those that GitHub makes of its headings, and those that it names itself."""
    headings = re.findall(r"^#+ (.+)", prose := prose_of(page), re.M)
    made = {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
    return made | set(re.findall(r'<a id="([^"]+)">', prose))


@pytest.mark.parametrize("page", [*PAGES, CONTRIBUTING], ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)", prose_of(page))
    targets = [(page.parent / (file or page.name), anchor) for file, anchor in links]
    assert [file for file, _ in targets if not file.exists()] == []
    assert [(file.name, anchor) for file, anchor in targets if anchor and anchor not in anchors_of(file)] == []


@pytest.mark.parametrize("page", [ROOT / "docs/architecture.md", CONTRIBUTING], ids=lambda page: page.name)
def test_the_source_files_that_a_page_names_exist(page):
    named = re.findall(r"`([a-z_]+/[\w/-]+\.(?:py|txt|md))`", prose_of(page))
    missing = [name for name in named if not ((ROOT / name).exists() or (ROOT / "camel_rp" / name).exists())]
    assert [name for name in missing if "NAME" not in name and "debate" not in name] == []


def test_the_command_line_reference_is_current():
    script = runpy.run_path(str(ROOT / "scripts/cli_reference.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["reference"](), "Run python scripts/cli_reference.py"


def test_the_record_schema_lists_every_field_with_its_type():
    kinds = {str: "string", int: "integer", bool: "boolean", list: "list", dict: "object"}
    line = json.loads(rp.Record(id="", flow="", task="", stop_reason="").model_dump_json())
    actual = {name: kinds[type(value)] for name, value in line.items()}
    for prefix, part in (("messages[]", Message), ("usage", Usage)):
        actual |= {f"{prefix}.{field.name}": kinds[field.type] for field in fields(part)}
    page = (ROOT / "docs/records.md").read_text(encoding="utf-8")
    assert dict(re.findall(rf"^\| `([^`]+)` \| ({'|'.join(kinds.values())}) \|", page, re.M)) == actual
