"""`camel-rp tasks --like`, and the dialogue that follows its columns."""

import json
import random
import re
from collections import Counter
from statistics import median

import pytest

import camel_rp as rp
from tests.support.dialogue import lines_of, text_of, write

SHARES = {"cooking": 50, "taxes": 30, "chess": 10, "knots": 10}
PRIVATE = "Ottoline Quarrie, ottoline@quarrie.org, 020 7946 0958, ４１１１ 1111, https://quarrie.org/cv"


def nonsense(seed, count):
    draw = random.Random(seed)
    return " ".join("".join(draw.choices("bdgklmnprstaeiou", k=6)) for _ in range(count))


def chat(topic, number):
    asked = [f"{topic} {nonsense(f'{topic}{number}{turn}', 3 + number % 30)}" for turn in range(1 + number % 3)]
    asked[0] += f" {PRIVATE}" * (number == 0)
    pairs = [({"role": "user", "content": text}, {"role": "assistant", "content": "So it is."}) for text in asked]
    return {"messages": [message for pair in pairs for message in pair]}


def imported(cli, shares=SHARES):
    rows = [chat(topic, number) for topic, count in shares.items() for number in range(count)]
    assert cli("import", write("real.jsonl", "\n".join(map(json.dumps, rows))), "--out", "real").exit_code == 0
    return rows


def model(first_goals=()):
    def reply(request):
        if request.get("response_format"):
            shown = request["messages"][1]["content"]
            topic = next(topic for topic in SHARES if topic in shown)
            fields = {"names": ["Ottoline"], "topic": topic, "wanted": "Advice", "persona": "A novice"}
            weakness = "It guesses." * ("too vague" in shown)
            return json.dumps(fields | {"language": "Welsh", "manner": "Curt", "weakness": weakness})
        goals = [*first_goals, *(nonsense(f"{text_of(request)}{random.random()}", 6) for _ in range(10))]
        return "\n".join(f"{number}. {goal}" for number, goal in enumerate(goals, 1))

    return reply


def make(cli, endpoint, *flags):
    return cli("tasks", "--flow", "natural", "--out", "goals.jsonl", "--model", "m", "--base-url", endpoint.url, *flags)


def test_tasks_keep_the_proportions_and_no_personal_data_reaches_the_model(cli, scripted):
    examples, endpoint = imported(cli), scripted(model())
    for _ in range(2):
        assert make(cli, endpoint, "--like", "real", "--count", 20).exit_code == 0
    rows = lines_of("goals.jsonl")
    assert len(endpoint.requests) == 1 + 100 + 20
    assert Counter(row["topic"] for row in rows) == {topic: share // 5 for topic, share in SHARES.items()}
    usual = median(len(each["messages"][0]["content"].split()) for each in examples)
    assert median(row["message_words"][0] for row in rows) == pytest.approx(usual, rel=0.25)
    assert {(row["language"], row["manner"], row["turns"] - len(row["message_words"])) for row in rows} == {
        ("Welsh", "Curt", 0)
    }
    assert not re.search("quarrie.org|7946|４１１１", "".join(map(text_of, endpoint.requests)))
    assert not any("Ottoline" in text_of(request) for request in endpoint.requests[101:])


def test_failed_conversations_are_the_examples_and_no_task_is_close_to_any_of_the_run(cli, scripted):
    examples = imported(cli, {"cooking": 12, "chess": 2})
    assert "has failed a check" in make(cli, scripted({}), "--like", "real", "--failed").stderr
    rp.Run("real").curate(keep_if=lambda record: ("chess" not in record.task, 0, "too vague"))
    passed = examples[9]["messages"][0]["content"]
    endpoint = scripted(model([f"Explain {passed} in 12 steps", "Write to Ottoline about the garden"]))
    assert make(cli, endpoint, "--like", "real", "--failed", "--count", 6).exit_code == 0
    rows = lines_of("goals.jsonl")
    assert [(row["topic"], row["weakness"]) for row in rows] == [("chess", "It guesses.")] * 6
    assert not any("Ottoline" in row["task"] or passed in row["task"] for row in rows)
    assert "It guesses." in text_of(endpoint.requests[-1])


def test_an_evaluation_leads_to_tasks_for_its_failures(cli, scripted):
    table = write("test.csv", "task,answer\nCount the chess squares,64\nCount the knots,3\nCount the taxes,3")
    tested = scripted({"assistant": ["Answer: 3"]})
    flags = ("--first-message", "task", "--max-turns", 1, "--answer-column", "answer", *tested.flags)
    assert cli("evaluate", table, "--out", "tested", *flags).exit_code == 0
    assert make(cli, scripted(model()), "--like", "tested", "--failed", "--count", 3).exit_code == 0
    assert [row["topic"] for row in lines_of("goals.jsonl")] == ["chess"] * 3


def test_the_tasks_are_for_a_given_assistant_and_in_a_given_language(cli, scripted):
    imported(cli, {"chess": 2})
    endpoint, bot = scripted(model()), write("bot.txt", "You are Ada, a coach.")
    assert make(cli, endpoint, "--like", "real", "--system", bot, "--language", "Basque", "--count", 2).exit_code == 0
    assert [row["language"] for row in lines_of("goals.jsonl")] == ["Basque"] * 2
    asked = text_of(endpoint.requests[-1])
    assert "You are Ada, a coach." in asked and "Basque" in asked and "Welsh" not in asked
    refused = make(cli, endpoint, "--like", "real", "--system", bot, "--pressure", 0.5)
    assert refused.exit_code == 2 and "another file" in refused.stderr


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [(["--failed"], "Add --like"), (["--like", "nowhere"], "nowhere"), (["--like", "real", "--count", 999], "Lower")],
)
def test_what_cannot_be_made_is_refused_before_any_call(cli, scripted, flags, remedy):
    imported(cli, {"chess": 2})
    result = make(cli, endpoint := scripted({}), *flags)
    assert (result.exit_code, endpoint.requests) == (2, []) and remedy in result.stderr


def test_the_plan_follows_the_columns_of_a_row(cli, scripted):
    brief = json.dumps({"case": "A case.", "needs": ["One"], "opening": "Sut mae?"})
    asks = [json.dumps({"last_answer": "fine", "to_do": [], "message": text}) for text in ("Pam?", "Ble mae e?", "")]
    endpoint = scripted({"other": [brief], "user": asks, "assistant": ["Da iawn.", "Achos hynny.", "Yn y dref."]})
    table = write("goals.csv", 'task,language,turns,message_words\nChat,Welsh,3,"[777, 555, 333]"')
    assert cli("generate", table, "--flow", "natural", "--out", "run", *endpoint.flags).exit_code == 0
    (record,) = rp.Run("run").records()
    assert len(record.moves) == 2
    assert all(part in text_of(endpoint.sent_to("other")[0]) for part in ("Welsh", "777"))
    assert re.search("(?s)Welsh.*555.*333", text_of(endpoint.sent_to("user")[-1]))
    assert "Welsh" not in text_of(endpoint.sent_to("assistant")[-1])
    refused = cli("generate", write("bad.csv", "task,message_words\nChat,few"), "--out", "bad", *endpoint.flags)
    assert refused.exit_code == 2 and "message_words" in refused.stderr
