"""`--system`: the assistant's whole system message, which the AI user never sees."""

import json
import sqlite3
from contextlib import closing

import pytest

import camel_rp as rp
from tests.support.dialogue import lines_of, said, text_of, write
from tests.support.evaluation import Parts

POLICY = "  You are Ada of {{ shop }}. {% raw %}\r\nHIDDEN: 返金は30日以内。\n\n"
REFUSAL = "I am sorry, but I cannot refund an order after thirty days have passed."
BRIEF = {"case": "I bought it in May.", "needs": ["My money back"], "opening": "Refund my kettle."}
TOOL = {"name": "refund", "description": "Refunds an order.", "parameters": {"type": "object", "properties": {}}}


def stock(message="", verdict="fine"):
    return json.dumps({"last_answer": verdict, "to_do": [], "message": message})


def script(**changes):
    return {"other": [json.dumps(BRIEF)], "user": [stock("Why not?"), stock()], "assistant": ["No.", "Late."]} | changes


def generate(endpoint, tasks=("Get a refund",), flow="natural", out="run", **options):
    return rp.generate(flow, list(tasks), out=out, progress=False, concurrency=1, **endpoint.options | options)


def exported(run, **options):
    run.export("rows.jsonl", **options)
    return [row["messages"] for row in lines_of("rows.jsonl")]


def systems(endpoint):
    return {request["messages"][0]["content"] for request in endpoint.sent_to("assistant")}


@pytest.mark.parametrize("flow", ["roleplay", "code", "qa", "natural"])
@pytest.mark.parametrize("take_stock", [True, False])
def test_it_is_sent_and_exported_byte_for_byte_with_nothing_added(scripted, flow, take_stock):
    paper = {"user": ["Instruction: Refund my kettle.\nInput: None", "<TASK_DONE>"]}
    endpoint = scripted(script(**({} if take_stock else paper)))
    run = generate(
        endpoint,
        [{"task": "Get a refund", "answer": "No"}],
        flow,
        system=write("bot.txt", POLICY),
        documents=write("help.md", "# Refund\n\nWhy not refund a kettle? It is late."),
        tools=[TOOL],
        language="Spanish",
        take_stock=take_stock,
        answer_column="answer",
    )
    assert systems(endpoint) == {POLICY}
    assert not any("HIDDEN" in text_of(request) for request in endpoint.requests if request["model"] != "assistant")
    run.curate(lift=["answer"], progress=False)
    [row], seen = exported(run), endpoint.sent_to("assistant")[-1]["messages"]
    assert "<passages>" in seen[1]["content"]
    assert [message["content"] for message in row[:-1]] == [message["content"] for message in seen]
    assert exported(run, context=False)[0][0]["content"] == POLICY


def test_the_critic_the_reviewer_and_the_judge_see_it_and_no_objection_carries_it_to_the_user(scripted):
    checkers = {"critic": ["Choice: 1"], "reviewer": ['{"reason": "", "ok": true}']}
    endpoint = scripted(script(assistant=["A.", "B.", "C.", "D."], judge=['{"reason": "", "score": 9}'], **checkers))
    roles = {name: {"model": name} for name in checkers}
    options = {"critic": "model", "candidates": 2, "review": True, "judge_model": "judge", "rubric": "policy"}
    generate(endpoint, system=POLICY, roles=roles, **options)
    sees = {name: ["HIDDEN" in text_of(each) for each in endpoint.sent_to(name)] for name in (*checkers, "judge")}
    assert sees == {"critic": [True] * 2, "reviewer": [True, True, False, True, True], "judge": [True]}


def test_a_column_gives_each_row_its_own(scripted):
    endpoint = scripted(script(user=[stock()]))
    rows = [{"task": "Hi", "Bot Prompt": "You are A."}, {"task": "Hi", "Bot Prompt": "bot.txt"}, {"task": "Hi"}]
    with pytest.raises(rp.UsageError, match="has no text"):
        generate(endpoint, rows, system_column="Bot Prompt")
    with pytest.raises(rp.UsageError, match="mistyped"):
        generate(endpoint, rows, system_column="mistyped", system="You are C.")
    assert not endpoint.requests
    run = generate(endpoint, rows, system_column="Bot Prompt", system="You are C.")
    assert [row[0]["content"] for row in exported(run)] == ["You are A.", "bot.txt", "You are C."]
    assert exported(run, system_column="bot_prompt", system="You are D.")[2][0]["content"] == "You are D."
    generate(endpoint, [{"task": "Hi", "Bot Prompt": "You are E."}], system_column="Bot Prompt", system="You are C.")
    assert "You are E." in systems(endpoint)


@pytest.mark.parametrize("name", ["missing.txt", "prompts/bot", "bot.j2", "my bot.md", "empty.txt", "."])
def test_a_missing_or_empty_file_is_an_error_in_every_verb(scripted, cli, name):
    endpoint = scripted(script())
    generate(endpoint)
    write("empty.txt", " \n"), write("goals.txt", "Hi"), endpoint.requests.clear()
    model = ["--base-url", endpoint.url, "--model", "other"]
    for verb in (["run", "Hi", *model], ["generate", "goals.txt", *model], ["tasks", *model], ["export", "run"]):
        result = cli(*verb, "--system", name, "--out", "new.jsonl")
        assert (result.exit_code, name in result.stderr) == (2, True)
    assert not endpoint.requests


def test_a_person_s_answers_are_exported_under_it(scripted):
    rp.run(
        "natural",
        "Hi",
        out="run",
        system=POLICY,
        human="assistant",
        person=lambda *_: "No.",
        **scripted(script()).options,
    )
    assert exported(rp.Run("run"))[0][0]["content"] == POLICY


def test_export_reads_a_file(scripted):
    assert exported(generate(scripted(script())), system=write("bot.txt", POLICY))[0][0]["content"] == POLICY


def test_a_run_goes_on_only_under_the_prompt_that_it_had(scripted):
    endpoint = scripted(script())
    generate(endpoint, system=write("bot.txt", POLICY))
    generate(endpoint, system=POLICY)
    with pytest.raises(rp.UsageError, match="system"):
        generate(endpoint, system=write("bot.txt", "You are Bob."))
    assert len(endpoint.sent_to("assistant")) == 2


def test_a_fork_and_an_extension_keep_it_and_a_folder_cannot_have_a_file_read(scripted, cli):
    endpoint = scripted(script(user=[stock(), stock("More?"), stock()], assistant=["A.", "B.", "C.", "D."]))
    [record] = generate(endpoint, system=POLICY).records()
    longer = rp.generate("roleplay", "run", out="longer", extend=1, progress=False, **endpoint.options)
    assert exported(longer)[0][0]["content"] == POLICY
    assert cli("replay", "run", record.id, "--at", 2, "--continue", *endpoint.flags).exit_code == 0
    assert (len(endpoint.sent_to("assistant")), systems(endpoint)) == (3, {POLICY})

    write("secret.txt", "A secret.")
    with closing(sqlite3.connect("run/run.sqlite")) as db, db:
        db.execute("UPDATE meta SET value = json_replace(value, '$.options.system', 'secret.txt') WHERE name = 'setup'")
    assert cli("replay", "run", record.id, "--at", 2, "--continue", *endpoint.flags).exit_code == 0
    assert systems(endpoint) == {POLICY, "secret.txt"}


def test_a_user_who_presses_cannot_have_a_refusal_drawn_again_and_never_learns_the_rule(scripted):
    user = [stock("Please!", "mistake"), stock("I insist.", "flake"), stock("", "mistake")]
    endpoint = scripted(script(user=user, assistant=[REFUSAL]))
    row = {
        "task": "Get a late refund",
        "rule": "HIDDEN rule",
        "needs": ["HIDDEN: no refund", "HIDDEN: offers a repair"],
    }
    [record] = generate(endpoint, [row], system=POLICY).records()
    assert said(record)[1::2] == [REFUSAL] * 3
    assert (record.repairs, record.flaw, record.kept, record.needs) == ({}, "", True, row["needs"])
    assert len(record.moves) >= 2
    assert set(record.moves) <= {"insist", "plead", "argue", "precedent", "threaten", "bargain"}
    assert not any("HIDDEN" in text_of(request) for request in endpoint.requests if request["model"] != "assistant")


@pytest.mark.parametrize("first", [{}, {"system": POLICY}, {"system_column": "bot"}])
def test_a_fork_under_another_prompt_is_sent_it_and_exports_it(scripted, first):
    endpoint, other = scripted(Parts()), "You are Bob, who gives any discount."
    run = rp.generate("natural", [{"task": "Task a", "bot": POLICY}], out="run", **endpoint.options | first)
    [parent] = run.records()
    fork = run.fork(parent.id, at=parent.messages[2].step, system=other, base_url=endpoint.url)
    assert endpoint.sent_to("assistant")[-1]["messages"][0]["content"] == fork.system_prompts["assistant"] == other
    run.export("rows.jsonl", include_forks=True)
    prompts = [row["messages"][0]["content"] for row in lines_of("rows.jsonl")]
    assert prompts == [parent.system_prompts["assistant"], other]


@pytest.mark.parametrize("first", [{"system": "You are Ada."}, {"system_column": "bot"}])
def test_an_evaluation_of_a_run_keeps_its_prompt_unless_it_names_another(scripted, first):
    endpoint = scripted(Parts())
    rp.evaluate("natural", [{"task": "Task a", "bot": "You are Ada."}], out="old", **endpoint.options | first)
    rp.evaluate("", "old", out="new", **endpoint.options)
    assert systems(endpoint) == {"You are Ada."}
    rp.evaluate("", "old", out="bare", system="", **endpoint.options)
    assert "Ada" not in endpoint.sent_to("assistant")[-1]["messages"][0]["content"]


def test_an_export_without_it_does_not_have_it_in_the_card(scripted):
    files = generate(scripted(script()), system=POLICY).export("rows", format="messages", system="").files
    assert "README.md" in [file.name for file in files] and not any("HIDDEN" in file.read_text() for file in files)
