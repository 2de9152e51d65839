"""A benchmark's text stays out, and no later command undoes a check unless it is told to."""

import json
import sqlite3
from contextlib import closing

import pytest

import camel_rp as rp
from camel_rp.store.marks import mark_by_hand
from tests.curate.curate_runs import dialogue, marks, prose, rejected
from tests.export.export_runs import call, conversation, lines, make_run
from tests.support.dialogue import write

QUESTION = "Janet's ducks lay 16 eggs per day and she eats three for breakfast every morning before selling the rest"
OTHER = "A robe takes 2 bolts of blue fiber and half that much white fiber, so how many bolts does it take in total"


def run_of(tmp_path, *conversations, name="run"):
    return rp.Run(make_run(tmp_path / name, conversations))


def asking(request):
    return {"messages": [{"role": "user", "content": request}, {"role": "assistant", "content": "So."}]}


async def one_reply(chat, task):
    await chat.turn(rp.Agent("clerk"))


def replying(scripted, rows, answer=None, **options):
    endpoint = scripted(answer or (lambda request: prose(request["messages"][-1]["content"])))
    return rp.generate(one_reply, rows, out="run", model="m", base_url=endpoint.url, **options)


def kept(run):
    return [record.task for record in run.records() if record.kept]


@pytest.mark.parametrize(
    ("stock", "question"),
    [
        (
            "次の質問に答えてください。どうぞよろしくお願いいたします。",
            "太郎は毎朝三個の卵を食べ、残りの卵を市場で一個二百円で売っています。",
        ),
        (
            "请仔细阅读下面的问题并给出你的答案。",
            "小明每天早上吃三个鸡蛋，然后把剩下的鸡蛋拿到市场上以每个两元的价格卖掉。",
        ),
        ("กรุณาตอบคำถามต่อไปนี้ให้ถูกต้อง ", "เป็ดของสมชายออกไข่วันละสิบหกฟองเขากินสามฟองทุกเช้าและขายที่เหลือที่ตลาดในราคาฟองละสองบาท"),
    ],
)
def test_without_spaces_a_stock_phrase_is_no_overlap_and_a_question_is(tmp_path, stock, question):
    run = run_of(tmp_path, dialogue(f"{stock} {prose(1)}"), dialogue(f"{prose(2)} {question} {prose(3)}"))
    run.curate(decontaminate=write("bench.txt", stock + question))
    assert rejected(run) == {"c1": "contaminated"}


def test_a_very_short_question_counts_as_a_whole_request():
    write("bench.csv", f"question,answer\nWho wrote Hamlet?,{OTHER.replace(',', '')}\n法国的首都是哪里？,巴黎\n")
    asked = ["who wrote Hamlet", "法国的首都是哪里", "Tell me of the man who wrote Hamlet", "巴黎"]
    run = rp.import_run(list(map(asking, asked)), out="run")
    run.curate(decontaminate="bench.csv")
    assert kept(run) == asked[2:]


@pytest.mark.parametrize("is_live", [False, True])
def test_a_retrieved_passage_is_checked(scripted, is_live):
    write("docs/farm.md", f"# Poultry\n\n{QUESTION}.")
    options = {"decontaminate": write("bench.txt", QUESTION)}
    run = replying(scripted, ["Tell me about ducks and eggs"], documents="docs", **options if is_live else {})
    if not is_live:
        run.curate(**options)
    assert list(rejected(run).values()) == ["contaminated"]


def test_system_prompts_tools_and_json_are_checked():
    broken = json.dumps({"text": QUESTION.replace(" ", "\n")})
    tool = {"type": "function", "function": {"name": "find", "description": QUESTION, "parameters": {}}}

    def calling(arguments, result):
        made = {"id": "a", "type": "function", "function": {"name": "find", "arguments": arguments}}
        said = [{"role": "assistant", "tool_calls": [made]}, {"role": "tool", "tool_call_id": "a", "content": result}]
        first, last = asking("Find it.")["messages"]
        return {"messages": [first, *said, last]}

    system = {"messages": [{"role": "system", "content": QUESTION}, *asking("Hi.")["messages"]]}
    rows = [
        system,
        asking("Hello.") | {"tools": [tool]},
        calling(broken, "No."),
        calling("{}", broken),
        asking("Clean"),
    ]
    run = rp.import_run(rows, out="run")
    assert run.curate(decontaminate=write("bench.txt", QUESTION)).rejected == {"contaminated": 4}


def test_reasoning_and_rejected_drafts_are_checked(tmp_path):
    asked = call("user", "Instruction: Go on.")
    reasoned = [asked, call("assistant", prose(1), reasoning=QUESTION)]
    repaired = [asked, call("assistant", QUESTION, fault="flake"), call("assistant", prose(2))]
    run = run_of(tmp_path, conversation(steps=reasoned), conversation(steps=repaired))
    assert run.curate(decontaminate=write("bench.txt", QUESTION)).rejected == {"contaminated": 2}


def test_a_wrong_sample_with_held_out_text_makes_no_pair(scripted, tmp_path):
    replies = iter([f"Wrong. {QUESTION}", "Wrong. It is mud.", "Right."])
    run = replying(scripted, ["Say it"], lambda _: next(replies), samples=3)
    run.curate(
        decontaminate=write("bench.txt", QUESTION), keep_if=lambda record: "Right" in record.messages[-1].content
    )
    run.export("pairs.jsonl", format="preference")
    assert ["mud" in json.dumps(pair) for pair in lines(tmp_path / "pairs.jsonl")] == [True]


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("contaminated", {"decontaminate": "bench.txt"}),
        ("keep_if", {"keep_if": lambda record: "ducks" not in record.messages[-1].content}),
        ("guards", {"guards": True}),
        ("tests", {"tests": ["passed"]}),
    ],
)
def test_a_check_stays_in_force_until_it_is_lifted(tmp_path, cli, name, check):
    write("bench.txt", QUESTION)
    run = run_of(tmp_path, dialogue(f"{QUESTION}\n```python\nx = 1"), dialogue(prose(1), tests="passed"))
    run.curate(**check, max_chars=20)
    for _ in range(2):
        assert f"in force: {name}" in cli("curate", "run").stderr
        assert list(rejected(run)) == ["c0"]
    run.export("hf")
    assert f'"{next(iter(check))}"' in (tmp_path / "hf/README.md").read_text()
    assert f"kept now: 1 {name}" in cli("curate", "run", "--lift", name).stderr
    assert run.curate().kept == 2


def test_another_benchmark_adds_to_the_first_even_under_the_same_name(tmp_path):
    run = run_of(tmp_path, dialogue(QUESTION), dialogue(OTHER), dialogue(prose(1)))
    run.curate(decontaminate=write("a/test.txt", QUESTION))
    assert run.curate(decontaminate=write("b/test.txt", OTHER)).rejected == {"contaminated": 2}
    run.curate(decontaminate="b/test.txt", lift="contaminated")
    assert rejected(run) == {"c1": "contaminated"}


def test_the_marks_of_an_earlier_release_stay(tmp_path):
    run = run_of(tmp_path, dialogue(QUESTION))
    run.curate(decontaminate=write("bench.txt", QUESTION))
    with closing(sqlite3.connect("run/run.sqlite")) as db, db:
        db.execute("DELETE FROM meta WHERE name = 'checked'")
    assert run.curate().rejected == {"contaminated": 1}


def test_a_stopped_conversation_is_not_let_in_unchecked(tmp_path):
    run = run_of(tmp_path, dialogue(QUESTION, stop_reason="role_flip"), dialogue(prose(1), stop_reason="role_flip"))
    run.curate(decontaminate=write("bench.txt", QUESTION))
    assert run.curate(include_stopped=True).rejected == {"unchecked": 2}
    assert run.curate(include_stopped=True, decontaminate="bench.txt").rejected == {"contaminated": 1}


def test_what_ends_later_is_held_until_the_check_has_seen_it(scripted):
    replying(scripted, ["First"]).curate(decontaminate=write("bench.txt", QUESTION))
    run = replying(scripted, ["First", QUESTION, "Third"])
    assert kept(run) == ["First"]
    assert run.curate().rejected == {"unchecked": 2}
    run.curate(decontaminate="bench.txt")
    assert kept(run) == ["First", "Third"]


def test_what_ends_during_a_curation_is_held(scripted):
    def meanwhile(record):
        if record.task == "First":
            replying(scripted, ["First", "Second"])
        return record.task == "First"

    run = replying(scripted, ["First"])
    run.curate(keep_if=meanwhile)
    assert kept(run) == ["First"]


@pytest.mark.parametrize("by_generate", [False, True])
def test_generate_does_not_undo_a_check(scripted, by_generate):
    rows, check = [QUESTION, "Second", "Third"], {"decontaminate": write("bench.txt", QUESTION)}
    run = replying(scripted, rows[:2], **check if by_generate else {})
    run.curate(**{} if by_generate else check)
    for other in ({}, {"decontaminate": write("other.txt", OTHER)}):
        with pytest.raises(rp.UsageError, match=r"bench\.txt.*--lift contaminated"):
            replying(scripted, rows, target=2, **other)
        assert kept(run) == ["Second"]
    assert kept(replying(scripted, rows, target=2, **check)) == rows[1:]


def test_a_copy_of_another_runs_conversation_stays_out(tmp_path, cli):
    run_of(tmp_path, dialogue(prose(1)), name="test")
    train = run_of(tmp_path, dialogue(prose(1)), dialogue(prose(2)), name="train")
    cli("curate", "test", "train")
    assert train.curate().rejected == {"duplicate": 1}
    assert [json.loads(line)["kept"] for line in cli("curate", "train", "test", "--json").stdout.splitlines()] == [2, 0]
    assert rp.Run("test").curate(keep_duplicates=True).kept == 1


def test_a_person_overrules_only_an_overlap_that_they_could_see(tmp_path):
    run = run_of(tmp_path, dialogue(QUESTION))
    mark_by_hand(run.folder, "c0", True, "Well put.")
    assert run.curate(decontaminate=write("bench.txt", QUESTION)).kept == len(kept(run)) == 0
    assert "Well put." in marks(run)["c0", "contaminated"].reason
    mark_by_hand(run.folder, "c0", True)
    assert run.curate(decontaminate="bench.txt").kept == len(kept(run)) == 1


def test_a_mistyped_name_lifts_nothing(tmp_path, cli):
    run_of(tmp_path, dialogue(QUESTION))
    result = cli("curate", "run", "--lift", "decontaminate")
    assert (result.exit_code, "contaminated" in result.stderr) == (2, True)
