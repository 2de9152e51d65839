"""Runs with documents: what agents see, what is stored and exported, and embeddings."""

import json
import shutil
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support import company
from tests.support.dialogue import lines_of, said, text_of, write
from tests.support.documents import asking, customer, files_by_turn, product, with_embeddings, write_page, write_pages
from tests.support.runs import failure

TASK = asking(
    f"How long is the {product(2)} under warranty?",
    f"Is that true of every {product(2)} warranty?",
    f"How heavy is a {product(4)}, in weight?",
)


def generate(endpoint, rows=(TASK,), flow="natural", **options):
    return rp.generate(flow, rows, **endpoint.options | {"out": "run", "documents": "help", "passages": 1} | options)


@pytest.fixture(autouse=True)
def _pages(_no_paid_endpoint):
    write_pages()


@pytest.mark.parametrize("flow", ["roleplay", "qa", "natural"])
def test_the_assistant_sees_passages_and_neither_the_user_nor_the_transcript_does(scripted, flow):
    endpoint = scripted(customer)
    (record,) = generate(endpoint, flow=flow, specify=False).records()
    first = endpoint.sent_to("assistant")[0]["messages"]
    generate(without := scripted(customer), flow=flow, specify=False, documents=(), out="without")
    usual_system = without.sent_to("assistant")[0]["messages"][0]["content"]
    assert len(first[0]["content"]) > len(usual_system), "The system prompt must explain the passages"
    assert first[1]["content"].startswith(
        "<passages>\n[page 2.md: Zorbla kettle > Warranty]\nThe kettle has a warranty"
    )
    assert "WAR2X" not in json.dumps([endpoint.sent_to("user"), said(record)])
    assert record.sources == json.loads(lines_of("run/conversations.jsonl")[0]["sources"])


@pytest.mark.parametrize("flow", ["roleplay", "qa", "natural"])
def test_the_assistant_is_sent_what_the_row_holds(scripted, cli, flow):
    endpoint = scripted(customer)
    generate(endpoint, flow=flow, specify=False)
    assert cli("export", "run", "--out", "rows.jsonl").exit_code == 0
    [row] = lines_of("rows.jsonl")
    assert row["messages"][:-1] == endpoint.sent_to("assistant")[-1]["messages"]


@pytest.mark.parametrize("flow", ["roleplay", "natural"])
def test_an_assistant_may_lack_the_answer_turn_after_turn(scripted, flow):
    answer = "Solution: " * (flow == "roleplay") + "I don't have that information."
    endpoint = scripted(lambda request: answer if request["model"] == "assistant" else customer(request))
    (record,) = generate(endpoint, flow=flow, specify=False).records()
    assert (record.turns, record.stop_reason, record.repairs) == (3, "task_done", {})


def test_a_reply_that_copies_its_passages_out_never_reaches_the_user(scripted):
    def script(request):
        is_first = request["model"] == "assistant" and len(endpoint.sent_to("assistant")) == 1
        return request["messages"][1]["content"].partition("\n\n")[0] if is_first else customer(request)

    endpoint = scripted(script)
    (record,) = generate(endpoint).records()
    assert record.repairs == {"repetition": 1} and "WAR2X" not in json.dumps([endpoint.sent_to("user"), said(record)])


def test_a_request_extends_the_last_and_a_passage_is_sent_and_stored_once(scripted, cli):
    endpoint = scripted(customer)
    (record,) = generate(endpoint).records()
    first, second, third = (request["messages"] for request in endpoint.sent_to("assistant"))
    assert second[:2] == first and third[:4] == second
    assert json.dumps(third).count("WAR2X") == 1
    assert files_by_turn(record) == {1: ["page 2.md"], 2: ["page 2.md"], 3: ["page 4.md"]}
    assert "WAR2X" in record.sources[1]["text"]
    assert Path("run/run.sqlite").read_bytes().count(b"WAR2X") == 1
    assert "Passages: page 4.md: Zortri kettle > Weight" in cli("show", "run", record.id).stdout


def test_a_window_shows_a_passage_again_once_it_is_out_of_view(scripted):
    about = f"{product(2)} warranty"
    questions = [f"What is the {about}?", f"{product(4)} weight, please", f"Descale {product(5)}", f"Back to {about}!"]
    endpoint = scripted({"user": questions, "assistant": ["Two years.", "A kilo.", "Use vinegar.", "It still holds."]})
    generate(endpoint, window=1, max_turns=4, specify=False)
    last = text_of(endpoint.sent_to("assistant")[-1])
    assert last.count("WAR2X") == 1 and "WEI4X" not in last


def test_exports_carry_the_passages_unless_told_not_to(scripted, cli):
    endpoint = scripted(customer)
    (record,) = generate(endpoint).records()
    shutil.rmtree("help")
    assert cli("export", "run", "--out", "with.jsonl").exit_code == 0
    sent = endpoint.sent_to("assistant")[-1]["messages"][1:]
    without_reminders = [message | {"content": message["content"].partition("\n\n---\nReply")[0]} for message in sent]
    assert lines_of("with.jsonl")[0]["messages"][1:-1] == without_reminders
    assert cli("export", "run", "--out", "without.jsonl", "--no-context").exit_code == 0
    assert [message["content"] for message in lines_of("without.jsonl")[0]["messages"][1:]] == said(record)


@pytest.mark.parametrize("documents", ["help", "moved", None])
def test_a_run_resumes_and_forks_after_its_documents_have_moved(scripted, capsys, documents):
    endpoint = scripted(customer)
    whole = said(next(generate(endpoint, out="whole").records()))
    generate(endpoint, max_turns=1, take_stock=False)
    Path("help").rename("moved")
    capsys.readouterr()
    run = generate(endpoint, documents=documents, take_stock=False)
    (record,) = run.records()
    assert said(record) == whole
    assert "Index" not in capsys.readouterr().err
    assert run.replay(record.id) == record
    fork = run.fork(record.id, at=1, edit=f"How do I descale a {product(5)}?", base_url=endpoint.url)
    assert files_by_turn(fork)[1] == ["page 5.md"]
    later = run.fork(record.id, at=record.messages[3].step, base_url=endpoint.url)
    assert (said(later), later.sources) == (whole, record.sources)


def test_changed_documents_are_refused_by_name(scripted):
    endpoint = scripted(customer)
    generate(endpoint)
    write("help/page 1.md", "Other words.")
    Path("help/page 3.md").unlink()
    write_page("help", 9)
    with pytest.raises(rp.UsageError, match=r"changed: page 1.md\n  new: page 9.md\n  missing: page 3.md\n"):
        generate(endpoint, [TASK, asking("More?")])
    assert len(endpoint.sent_to("assistant")) == 3


@pytest.mark.parametrize(
    ("first", "then", "message"),
    [
        ({"documents": None}, {}, "documents: none there"),
        ({}, {"passages": 4}, "passages: 1 there, 4 now"),
        ({}, {"remember": "task"}, "remember"),
    ],
)
def test_other_grounding_on_the_same_folder_is_refused(scripted, first, then, message):
    endpoint = scripted(customer)
    generate(endpoint, **first)
    with pytest.raises(rp.UsageError, match=message):
        generate(endpoint, **then)


def test_a_run_folder_among_the_documents_does_not_change_them(scripted):
    endpoint = scripted(customer)
    generate(endpoint, out="help/run")
    write("help/run/notes.md", "Mine.")
    assert generate(endpoint, [TASK, asking("More?")], out="help/run").status().done == 2


def test_the_judge_the_critic_and_the_reviewer_see_the_passages(scripted):
    def script(request):
        if request["model"] == "other":
            return '{"reason": "Fine.", "ok": true, "choice": 1}'
        return customer(request) + f" Draw {len(endpoint.requests)}." * (request["model"] == "assistant")

    endpoint = scripted(script)
    rows = [asking(f"The {product(2)} warranty?")]
    run = generate(endpoint, rows, critic="model", candidates=2, review=True, specify=False)
    run.curate(judge_model="judge", rubric=["faithful"], base_url=endpoint.url)
    assert [("WAR2X" in text_of(request)) for request in endpoint.sent_to("other")] == [True] * 3
    (judged,) = map(text_of, endpoint.sent_to("judge"))
    assert "WAR2X" in judged


def test_a_dry_run_counts_the_passages_and_writes_nothing(scripted, cli):
    endpoint = scripted(customer)
    command = ["generate", write("t.txt", "Ask"), "--out", "run", "--dry-run", *endpoint.flags]
    shown, plain = cli(*command, "--documents", "help").stdout, cli(*command).stdout
    assert "Documents:     18 passages" in shown
    tokens = [int(text.partition("Tokens:        about ")[2].split()[0].replace(",", "")) for text in (shown, plain)]
    assert tokens[0] > tokens[1] and not Path("run").exists()


def test_in_a_team_only_the_agent_with_documents_sees_them(scripted, cli):
    endpoint = scripted(lambda request: f"The {product(3)} warranty, says {request['model']}.")
    write(
        "team.toml",
        '[[agents]]\nname = "ann"\nmodel = "ann"\n[[agents]]\nname = "bob"\nmodel = "bob"\ndocuments = "help"\n',
    )
    command = ["run", "Talk", "--config", "team.toml", "--base-url", endpoint.url, "--max-turns", 4, "--out", "run"]
    assert cli(*command).exit_code == 0
    assert ["WAR3X" in text_of(request) for request in endpoint.requests] == [False, True, False, True]
    for speaker, flags, is_shown in [("bob", [], True), ("ann", [], False), ("bob", ["--no-context"], False)]:
        assert cli("export", "run", "--out", "rows.jsonl", "--speaker", speaker, *flags).exit_code == 0
        text = Path("rows.jsonl").read_text()
        assert ("WAR3X" in text, "passages" in text) == (is_shown, is_shown)
    write("help/page 3.md", "Changed.")
    assert "changed: page 3.md" in cli(*command).stderr


def test_an_agent_of_an_own_flow_reads_its_documents_in_turns_and_side_calls(scripted):
    async def flow(chat, task):
        expert = rp.Agent("expert", "Help.", documents=Path("help"))
        await chat.ask(expert, f"{product(1)} cleaning")
        await chat.turn(expert)

    endpoint = scripted(lambda _: "So it is.")
    options = {"out": "run", "model": "m", "base_url": endpoint.url, "passages": 1}
    rp.generate(flow, [f"{product(5)} weight"], **options)
    shutil.rmtree("help")
    rp.generate(flow, [f"{product(4)} weight"], **options)
    codes = [[code for code in ("CLE1X", "WEI5X", "WEI4X") if code in text_of(r)] for r in endpoint.requests]
    assert codes == [["CLE1X"], ["WEI5X"], ["CLE1X"], ["WEI4X"]]
    exported = json.dumps(rp.Run("run").to_dataset()[0]["messages"])
    assert "WEI5X" in exported and "CLE1X" not in exported


def test_the_documents_of_a_run_serve_a_flow_of_side_calls(scripted):
    async def flow(chat, task):
        await chat.ask(rp.Agent("expert"), task.text)

    endpoint = scripted(lambda _: "So it is.")
    generate(endpoint, [f"{product(5)} weight"], flow)
    assert "WEI5X" in text_of(endpoint.requests[0])


def test_a_fork_of_a_fork_keeps_the_other_documents(scripted):
    endpoint = scripted(customer)
    run = generate(endpoint)
    write("other/new.md", "No warranty, and no weight.")
    fork = run.fork(next(run.records()).id, at=1, documents="other", base_url=endpoint.url)
    assert files_by_turn(run.fork(fork.id, at=1, base_url=endpoint.url))[1] == ["new.md"]


def test_the_company_reads_documents(scripted):
    write("rules/style.md", "An adder must obey RULE7.")
    endpoint = scripted(company.script())
    record = company.build(endpoint, documents="rules")
    assert record.stop_reason == "task_done"
    assert "RULE7" in text_of(endpoint.sent_to("product_manager")[0])
    assert "RULE7" in json.dumps(rp.Run("run").to_dataset()[0]["messages"])


def test_embeddings_find_what_words_miss_and_are_paid_once_within_the_budget(scripted):
    write_pages(count=30)
    endpoint = scripted(with_embeddings)
    options = {"embedding_model": "embed", "passages": 2, "price": "1000,0", "max_tokens": 50, "temperature": 1}
    options["roles"] = {"embedder": {"price": "1000,0"}}
    rows = [asking(f"Any guarantee, and the weight of a {product(7)}?")]
    with pytest.raises(rp.Paused, match="budget"):
        generate(endpoint, rows, budget=6, **options)
    assert 0 < sum(len(request["input"]) for request in endpoint.requests) < 90
    run = generate(endpoint, rows, budget=100, **options)
    assert {source["file"] for source in next(run.records()).sources} == {"page 3.md", "page 7.md"}
    generate(endpoint, [*rows, asking("Another guarantee?")], budget=100, **options)
    embedded = endpoint.sent_to("embed")
    assert sum(len(request["input"]) for request in embedded) == 90 + 2
    assert all(request.keys() == {"model", "input"} for request in embedded)
    assert run.status().cost == pytest.approx(92 * 0.1 + (len(endpoint.requests) - len(embedded)) * 0.1)
    assert run.status().unsettled == 0


@pytest.mark.parametrize("answer", [failure(404), failure(501), {"body": {"data": []}}])
def test_an_endpoint_without_embeddings_is_named_before_any_chat(scripted, answer):
    endpoint = scripted(lambda request: answer if "input" in request else customer(request))
    with pytest.raises(rp.UsageError, match="gives no embeddings with 'embed'"):
        generate(endpoint, embedding_model="embed")
    assert not endpoint.sent_to("user")
    assert generate(endpoint).status().done == 1


def test_embeddings_without_documents_are_refused(scripted):
    with pytest.raises(rp.UsageError, match="Add --documents"):
        generate(scripted(customer), documents=None, embedding_model="embed")
