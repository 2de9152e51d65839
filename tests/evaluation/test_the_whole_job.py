"""From a system prompt to training data, and to the answer whether the tuned model is better."""

import json
import shlex

from tests.support.dialogue import lines_of, write
from tests.support.evaluation import FILES, shop

BOT = "You are Ada of {{ shop }}.\r\nGive no discount. 返金は30日以内。\n"
BOTH = "--flow natural --system bot.txt --model MODEL"
COMMANDS = f"""
    tasks {BOTH} --documents help/ --tools api.json --pressure 0.3 --count 10 --out goals.jsonl
    generate goals.jsonl {BOTH} --documents help/ --tools api.json --judge-model JUDGE --rubric policy --min-score 8 \
        --target 8 --out data/bot
    evaluate held-out.jsonl {BOTH} --assistant-model OLD --judge-model JUDGE --out data/old --json
    evaluate data/old {BOTH} --assistant-model NEW --judge-model JUDGE --out data/new --json
    compare data/old data/new
    export data/bot --out rows.jsonl
"""


def test_five_commands(scripted, cli, monkeypatch):
    endpoint = scripted(shop())
    monkeypatch.setenv("OPENAI_BASE_URL", endpoint.url)
    for path, text in (FILES | {"bot.txt": BOT}).items():
        write(path, text)
    results = [cli(*shlex.split(command)) for command in COMMANDS.strip().splitlines()]
    assert [result.stderr for result in results if result.exit_code] == []
    assert [row["messages"][0]["content"] for row in lines_of("rows.jsonl")] == [BOT] * 8
    assert [json.loads(result.stdout)["pass_rate"] for result in results[2:4]] == [1 / 7, 1]
    old, new = ({str(each["messages"][:2]) for each in endpoint.sent_to(model)} for model in ("OLD", "NEW"))
    assert (old, len(old)) == (new, 7)
    assert "B is better on more tasks than chance would explain (p = 0.031)" in results[4].stdout
