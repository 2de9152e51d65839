import json
import sqlite3
from contextlib import closing
from itertools import cycle

import pytest
from filelock import FileLock

import camel_rp as rp
from camel_rp.core.errors import UsageError
from camel_rp.store.marks import mark_by_hand
from tests.curate.curate_runs import dialogue, marks, prose, rejected
from tests.export.export_runs import call, conversation, lines, make_run
from tests.support.dialogue import by_position

QUESTION = "Janet's ducks lay 16 eggs per day and she eats three for breakfast every morning before selling the rest"


def run_of(tmp_path, *conversations):
    return rp.Run(make_run(tmp_path / "run", conversations))


def test_each_filter_marks_with_its_reason_and_the_export_honours_it(tmp_path, cli):
    good = prose(1)
    run = run_of(
        tmp_path,
        dialogue(good, stop_reason="role_flip"),
        dialogue(good),
        dialogue(good),
        dialogue(good.replace(good.split()[9], "changed")),
        dialogue(prose(2), prose(3), prose(4)),
        dialogue("Short."),
        dialogue(prose(5, 900)),
        dialogue(prose(6), stop_reason="max_turns"),
    )
    before = (run.folder / "conversations.jsonl").read_bytes()

    result = cli("curate", run.folder, "--max-turns", 2, "--min-chars", 100, "--max-chars", 3000)

    assert result.exit_code == 0
    assert "2 of 8" in result.stdout
    names = {"c0": "stop_reason", "c2": "duplicate", "c3": "near_duplicate", "c4": "turns"}
    assert rejected(run) == names | {"c5": "length", "c6": "length"}
    assert marks(run)["c3", "near_duplicate"].reason == "It says nearly the same as c1."
    assert marks(run)["c4", "turns"].reason == "It has 3 turn(s), more than 2."
    run.export("out.jsonl")
    assert len(lines(tmp_path / "out.jsonl")) == 2
    assert (run.folder / "conversations.jsonl").read_bytes() == before


def test_curating_again_replaces_the_marks(tmp_path):
    run = run_of(tmp_path, dialogue(prose(1)), dialogue(prose(1)), dialogue(prose(2), stop_reason="role_flip"))
    assert run.curate(min_turns=5).kept == 0
    assert run.curate() == run.curate()
    assert rejected(run) == {"c1": "duplicate", "c2": "stop_reason"}
    assert run.curate(stop_reasons="role_flip").kept == 1
    assert run.curate(keep_duplicates=True, include_stopped=True).kept == 3
    assert marks(run) == {}


def test_by_default_it_keeps_the_stop_reasons_that_an_export_takes(tmp_path):
    reasons = ["task_done", "max_turns", "context_limit", "repetition", "error", "text", "messages", "handoff"]
    run = run_of(tmp_path, *(dialogue(prose(n), stop_reason=reason) for n, reason in enumerate(reasons)))
    run.export("out.jsonl")
    assert run.curate().kept == len(lines(tmp_path / "out.jsonl"))


def test_a_fork_is_no_copy_of_its_parent(tmp_path):
    run = run_of(tmp_path, dialogue(prose(1)), dialogue(prose(1), parent="c0"), dialogue(prose(1) + " x", parent="c0"))
    assert run.curate().kept == 3


def test_tool_calls_are_part_of_what_was_said(scripted):
    def look_up(query: str) -> str:
        """Look something up."""
        return "Found."

    queries = cycle([prose(1), prose(1), prose(2)])

    def answer(request):
        last = request["messages"][-1]
        if last["role"] == "tool":
            return "Done."
        function = {"name": "look_up", "arguments": json.dumps({"query": next(queries)})}
        calls = [{"id": "a", "type": "function", "function": function}]
        return {"message": {"content": None, "tool_calls": calls}}

    async def flow(chat, task):
        await chat.turn(rp.Agent("clerk", tools=[look_up]))

    options = {"out": "run", "model": "m", "base_url": scripted(answer).url}
    assert rp.generate(flow, ["Look it up"], samples=3, **options).curate().rejected == {"duplicate": 1}


def test_a_persons_mark_is_left_alone_and_outranks_the_filters(tmp_path):
    run = run_of(tmp_path, dialogue(prose(1)), dialogue(prose(1)), dialogue("Short."))
    mark_by_hand(run.folder, "c0", False, "dull")
    mark_by_hand(run.folder, "c2", True)

    report = run.curate(min_chars=100)

    assert (report.kept, report.rejected) == (2, {"by_hand": 1})
    assert marks(run)["c0", "by_hand"].reason == "dull"
    assert rejected(run) == {"c0": "by_hand"}
    mark_by_hand(run.folder, "c2", None)
    assert rejected(run) == {"c0": "by_hand", "c2": "length"}
    with pytest.raises(UsageError, match="no finished conversation"):
        mark_by_hand(run.folder, "nobody", True)


def test_it_works_while_a_run_holds_the_folder(tmp_path):
    run = run_of(tmp_path, dialogue(prose(1)), dialogue(prose(1)))
    with FileLock(run.folder / "run.lock"), closing(sqlite3.connect(run.folder / "run.sqlite")) as other:
        other.executescript("BEGIN; SELECT count(*) FROM records")
        assert run.curate().rejected == {"duplicate": 1}


def test_a_conversation_that_goes_on_loses_its_marks_visibly(sim):
    options = sim("--turns", 3).options | {"out": "run", "specify": False, "progress": False}
    run = rp.generate("roleplay", ["Bake bread", "Fly a kite"], max_turns=1, **options)
    first, second = (record.id for record in run.records())
    run.curate(min_turns=2)
    mark_by_hand(run.folder, second, True, "Fine.")

    rp.generate("roleplay", ["Bake bread", "Fly a kite"], max_turns=2, **options)

    assert set(marks(run)) == {(first, "stale"), (second, "stale"), (second, "by_hand")}
    assert marks(run)[second, "by_hand"].reason == "Marked before the conversation changed. Fine."
    assert "1 curated: stale" in str(run.export("out.jsonl"))
    assert run.curate(min_turns=2).kept == 2
    assert set(marks(run)) == {(second, "by_hand")}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("bench.jsonl", json.dumps({"id": 1, "item": {"turns": [QUESTION]}})),
        ("bench.csv", f'\ufeffquestion;answer\r\n"{QUESTION}";18\r\n'),
        ("bench.txt", f"Too short\n{QUESTION}\n"),
    ],
)
def test_overlap_with_a_benchmark_is_found_in_task_and_messages(tmp_path, name, content):
    (tmp_path / name).write_text(content, encoding="utf-8")
    part = " ".join(QUESTION.upper().split()[2:16]).replace("DAY", "DAY,\n")
    run = run_of(
        tmp_path,
        dialogue(prose(1), task=QUESTION),
        dialogue(f"{prose(2)} {part} {prose(3)}"),
        dialogue(f"{prose(4)} ducks lay 16 eggs per day"),
    )
    run.curate(decontaminate=tmp_path / name)
    assert rejected(run) == {"c0": "contaminated", "c1": "contaminated"}
    assert name in marks(run)["c1", "contaminated"].reason
    assert run.curate(decontaminate=[name], ngram=5).kept == 0


def test_short_benchmark_texts_match_whole_also_without_spaces(tmp_path):
    rows = ["What is the capital of France?", "None of these", "小明有五个苹果，吃了两个，还剩下几个苹果？"]
    (tmp_path / "bench.txt").write_text("\n".join(rows), encoding="utf-8")
    said = ["So, what is the capital of France", "What is the capital of Spain? None of these", f"请问{rows[2]}好"]
    run = run_of(tmp_path, *map(dialogue, said))
    run.curate(decontaminate="bench.txt")
    assert rejected(run) == {"c0": "contaminated", "c2": "contaminated"}


def test_the_card_names_the_filters_and_no_path(tmp_path):
    (tmp_path / "bench.txt").write_text(QUESTION)
    run = run_of(tmp_path, dialogue(prose(1)))
    run.curate(decontaminate=tmp_path / "bench.txt", max_chars=4321)
    run.export("hf")
    card = (tmp_path / "hf" / "README.md").read_text()
    assert '"max_chars": 4321' in card
    assert "bench.txt" in card
    assert str(tmp_path) not in card


def test_the_report_gives_variety_and_lengths(tmp_path, cli):
    def asked(instruction, answer, task):
        return conversation(task, [call("user", f"Instruction: {instruction}"), call("assistant", answer)])

    said = [("Write a poem", "a" * 88, "Poems"), ("write a poem!", "b" * 187, "Poems"), ("Sing", "c" * 4996, "Songs")]
    run = run_of(tmp_path, *(asked(*each) for each in said))

    profile = json.loads(cli("curate", run.folder, "--json").stdout)["profile"]

    assert (profile["tasks"]["distinct"], profile["instructions"]["distinct"]) == (2, 2)
    assert profile["instructions"]["openings"] == {"write a": 2 / 3, "sing": 1 / 3}
    assert profile["characters"] == {"least": 100, "median": 200, "p90": 5000, "most": 5000}
    assert profile["over_tokens"] == {"1024": 1, "2048": 0, "4096": 0, "8192": 0}


def test_an_empty_run_gives_an_empty_report(tmp_path):
    assert str(run_of(tmp_path).curate()).split() == ["Kept:", "0", "of", "0"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--min-turns", 3, "--max-turns", 2], "--min-turns is above"),
        (["--min-chars", -1], "min_chars"),
        (["--similarity", "nan"], "similarity"),
        (["--min-score", 70], "min_score"),
        (["--min-score", 7], "has not been judged"),
        (["--model", "m"], "Add --judge"),
        (["--rubric", "short.txt"], "Add --judge"),
        (["--judge", "--rubric", "missing.txt"], "Cannot read the rubric"),
        (["--judge", "--rubric", "latin.txt"], "not UTF-8"),
        (["--compare-size", 5], "Add --against-one-reply"),
        (["--decontaminate", "missing.jsonl"], "no such file"),
        (["--decontaminate", "short.txt"], "Lower --ngram"),
    ],
)
def test_bad_options_say_why_and_leave_the_marks(tmp_path, cli, flags, message):
    (tmp_path / "short.txt").write_text("Two words")
    (tmp_path / "latin.txt").write_bytes(b"caf\xe9")
    run = run_of(tmp_path, dialogue("Short."))
    run.curate(min_chars=100)
    result = cli("curate", run.folder, *flags)
    assert (result.exit_code, rejected(run)) == (2, {"c0": "length"})
    assert message in result.stderr


def test_an_export_says_when_conversations_ended_after_curation(scripted):
    endpoint = scripted(by_position)
    run = rp.generate("roleplay", ["Plan meals"], out="run", **endpoint.options)
    run.curate()
    assert "unchecked" not in str(run.export("a.jsonl"))
    rp.generate("roleplay", ["Plan meals", "Plan a picnic"], out="run", **endpoint.options)
    assert "1 ended after the run was curated" in str(run.export("a.jsonl"))
