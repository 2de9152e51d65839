import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dialogue import DIALOGUE, INSTRUCTIONS, SOLUTIONS, SPECIFIED, lines_of, script, write


def test_the_dialogue_goes_to_stdout_and_the_closing_to_stderr(scripted, cli):
    result = cli("run", "Plan meals", "--price", "1000,2000", *scripted(script()).flags)
    [folder] = Path("data").iterdir()
    assert result.exit_code == 0
    assert result.stdout.startswith(
        f"Task specifier\n{SPECIFIED}\n\nAI user\n{DIALOGUE[0]}\n\nAI assistant\n{DIALOGUE[1]}\n\nAI user\n"
    )
    assert all(part in result.stderr for part in ("task_done, after 2 turns", "600 in, 60 out", "$0.72", str(folder)))


def test_a_streamed_reply_is_printed_once(sim, cli):
    result = cli("run", "Plan meals", "--out", "run", *sim("--turns", 2).flags)
    [record] = lines_of("run/conversations.jsonl")
    said = [message["content"].removesuffix("\nInput: None").partition(": ")[2] for message in record["messages"]]
    assert [result.stdout.count(text) for text in said] == [1, 1, 1, 1]


def test_json_prints_the_saved_record_alone(scripted, cli):
    result = cli("run", "Plan meals", "--json", "--out", "run", *scripted(script()).flags)
    assert [json.loads(result.stdout)] == lines_of("run/conversations.jsonl")


def test_a_finished_conversation_is_printed_again_without_a_call(scripted, cli):
    endpoint = scripted(script(other=[SPECIFIED, "Simmer it all."]))
    command = ["run", "Plan meals", "--out", "run", "--final-answer", *endpoint.flags]
    cli(*command)
    again = cli(*command)
    assert all(part in again.stdout for part in (SPECIFIED, *DIALOGUE, "Final answer\nSimmer it all."))
    assert len(endpoint.requests) == 7


def test_what_was_rejected_or_cut_away_is_told_from_what_was_kept(scripted, cli):
    overrun = f"{SOLUTIONS[0]}\n\nInstruction: Now add a dessert."
    endpoint = scripted(script(assistant=["", overrun, SOLUTIONS[1].replace("Solution:", "**Solution:**")]))
    shown = cli("run", "Plan meals", "--no-take-stock", *endpoint.flags).stdout
    assert "(rejected: empty_reply)" in shown
    assert f"AI assistant (as kept)\n{SOLUTIONS[0]}\n\nAI user\n{INSTRUCTIONS[1]}" in shown
    assert shown.count("(as kept)") == 1


def test_model_text_cannot_drive_the_terminal(scripted, cli):
    text = "Solution: [/bold] [red]hot[/red] :smile: \x1b[2J\x1b]0;title\x07 \x9b1m a\rb\x08 stew"
    result = cli("run", "Plan meals", "--max-turns", 1, *scripted(script(assistant=[text])).flags)
    assert "[/bold] [red]hot[/red] :smile:" in result.stdout
    assert not set(result.stdout_bytes.decode()) & set("\x1b\x07\x9b\r\x08")


def test_a_failed_conversation_exits_with_1(scripted, cli):
    broken = {"status": 400, "body": {"error": {"message": "The tokenizer choked"}}}
    result = cli("run", "Plan meals", *scripted(script(assistant=[SOLUTIONS[0], broken])).flags)
    assert result.exit_code == 1
    assert "The tokenizer choked" in result.stderr


def test_own_guards_and_flows_load_from_the_current_folder(scripted, cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write(
        "kitchen_rules.py",
        "import camel_rp as rp\n"
        "def no_oil(turn): return 'oil' in turn.body\n"
        "async def once(chat, task): await chat.turn(rp.Agent('cook'))\n",
    )
    flags = ["--json", *scripted(script()).flags]
    guarded = json.loads(cli("run", "Plan meals", "--guard", "kitchen_rules:no_oil", *flags).stdout)
    own = json.loads(cli("run", "Plan meals", "--flow", "kitchen_rules.py:once", *flags).stdout)
    assert guarded["stop_reason"] == "no_oil"
    assert (own["flow"], own["stop_reason"], own["messages"][0]["speaker"]) == ("once", "task_done", "cook")


def test_tool_calls_and_their_results_are_shown(scripted, cli, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    write(
        "kitchen_tools.py",
        "import camel_rp as rp\n"
        "def stock() -> str: return 'three onions'\n"
        "async def once(chat, task): await chat.turn(rp.Agent('cook', tools=[stock]))\n",
    )
    call = {"id": "a", "type": "function", "function": {"name": "stock", "arguments": "{}"}}
    endpoint = scripted({"other": [{"message": {"tool_calls": [call]}}, "Make onion soup."]})
    shown = cli("run", "Plan meals", "--flow", "kitchen_tools:once", *endpoint.flags).stdout
    assert shown == "cook\ncalls stock({})\n\nstock\nthree onions\n\ncook\nMake onion soup.\n\n"


@pytest.mark.parametrize("verb", [[], ["run"], ["generate"], ["export"]])
def test_help_imports_no_heavy_library(verb):
    command = [sys.executable, "-X", "importtime", "-m", "camel_rp", *verb, "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in result.stderr.splitlines()}
    heavy = {"openai", "aiohttp", "httpx2", "datasets", "pyarrow", "huggingface_hub", "mistralrs", "pydantic", "rich"}
    assert "click" in imported
    assert not imported & (heavy | {"jinja2", "genai_prices", "tqdm", "ray"})
