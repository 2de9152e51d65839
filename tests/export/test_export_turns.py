"""Masked turns, and the formats with a row for each turn."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import camel_rp as rp
from camel_rp.core.drafts import SENT_BACK
from camel_rp.core.marks import Mark, NeedVerdict
from camel_rp.core.replies.reading import Reading
from camel_rp.export.exporter import export, to_dataset
from camel_rp.flows.company.markdown import as_message
from tests.export.export_runs import call, conversation, lines, load, make_run
from tests.export.test_export_flaws import chat, flawed
from tests.export.test_export_samples import make, sample, wrong
from tests.importing.samples import OPENAI, imported, said
from tests.importing.samples import call as tool_call


def words(messages):
    return " ".join(message["content"] or "CALL" for message in messages if message["role"] != "system")


def turn_rows(run, **options):
    rows = to_dataset([Path(run)], **options)
    return [
        f"{words(row['prompt'])} > {words(row.get('completion', []))} {row.get('label', '')}".strip() for row in rows
    ]


def weights(run, **options):
    rows = to_dataset([Path(run)], format="openai", system="", **options)
    return [[(message["content"], message.get("weight", 1)) for message in row["messages"]] for row in rows]


@pytest.fixture
def run():
    sent_back = replace(call("assistant", "first"), role="", reading=Reading("first", "mistake", SENT_BACK))
    mended = [call("user", "q"), sent_back, call("user", "no", kept=False), flawed("assistant", "BAD")]
    return make_run(Path("run"), [conversation("A", [*mended, *chat("r", "sorry", "s", "BAD")])])


def test_a_flawed_turn_is_context_and_no_target(run):
    assert weights(run) == [[("q", 1), ("BAD", 0), ("r", 1), ("sorry", 1)]]
    assert turn_rows(run, per_turn=True) == ["q BAD r > sorry"]
    assert turn_rows(run, format="kto") == [
        "q > BAD False",
        "q BAD r > sorry True",
        "q BAD r sorry s > BAD False",
        "q > first False",
    ]
    assert turn_rows(run, format="prompts") == ["q BAD r sorry s >"]
    assert turn_rows(run, format="prompts", per_turn=True) == ["q >", "q BAD r >", "q BAD r sorry s >"]
    with pytest.raises(rp.UsageError, match="--per-turn keep"):
        to_dataset([run])


def test_a_curation_without_checks_leaves_the_rest(run):
    rp.Run(run).curate()
    assert turn_rows(run, per_turn=True) == ["q BAD r > sorry"]


def test_what_the_checks_did_not_read_is_no_target():
    run = make_run(Path("run"), [conversation("A", chat("q", "a", "r", "BAD", "s", "SECRET"))])
    rp.Run(run).curate(keep_if=lambda record: "SECRET" not in str(record.messages))
    assert weights(run) == [[("q", 1), ("a", 1)]]
    assert turn_rows(run, format="kto") == ["q > a True", "q a r > BAD False"]
    assert "checks read no further" in str(export([run], Path("out.jsonl"), per_turn=True))
    Path("benchmark.txt").write_text("Some question of a benchmark\n")
    rp.Run(run).curate(decontaminate=["benchmark.txt"])
    assert turn_rows(run, format="kto") == ["q > a True"]


def test_a_conversation_with_nothing_but_a_flaw_serves_kto_alone():
    imported([{"prompt": "q", "completion": answer, "label": label} for answer, label in (("a", True), ("b", False))])
    assert turn_rows("run", format="kto") == ["q > a True", "q > b False"]
    assert export([Path("run")], Path("out.jsonl"), format="openai").left_out == {"flawed": 1}


def test_the_calls_that_led_to_a_flawed_answer_are_masked_and_get_no_label():
    calling = call("assistant", "")
    calling.reply.tool_calls = [{"id": "c", "name": "look", "arguments": "{}"}]
    result = replace(call("look", "3"), kind="tool", role="tool", reply=None, request={"id": "c"}, result={})
    steps = [call("user", "q"), calling, result, flawed("assistant", "BAD"), *chat("r", "sorry")]
    run = make_run(Path("run"), [conversation("A", steps)])
    assert [weight for _, weight in weights(run)[0]] == [1, 0, 1, 0, 1, 1]
    assert turn_rows(run, format="kto") == ["q CALL 3 > BAD False", "q CALL 3 BAD r > sorry True"]


def test_kto_takes_the_answer_that_a_check_blamed():
    samples = [sample("q a r b"), sample("q c r X", wrong(2)), sample("q Y", wrong()), sample("q d r e", wrong())]
    assert turn_rows(make(*samples), format="kto") == ["q > a True", "q a r > b True", "q c r > X False", "q > Y False"]


def test_a_projects_earlier_versions_of_a_file_are_masked():
    plan, faulty, mended = as_message("plan.md", "Plan"), as_message("a.py", "x = 0"), as_message("a.py", "x = 1")
    steps = [call("planner", plan), call("engineer", faulty), call("reviewer", "Change."), call("engineer", mended)]
    run = make_run(Path("run"), [conversation("A", steps, flow="company", instructions_from="")])
    assert weights(run, speaker="engineer")[0][1::2] == [(faulty, 0), (mended, 1)]
    assert [weight for text, weight in weights(run)[0] if "x = " in text] == [0, 1]
    assert [row["completion"][0]["content"] for row in to_dataset([run], speaker="engineer", per_turn=True)] == [mended]
    assert words(to_dataset([run])[0]["messages"]) == f"A {plan}\n\n{mended}"
    assert words(to_dataset([run], speaker="engineer")[0]["messages"]) == f"A\n\n{plan} {mended}"
    assert weights(run, speaker="reviewer")[0][-1] == ("Change.", 1)


def test_each_call_is_a_row_and_parallel_ones_are_reported():
    imported([OPENAI])
    report = export([Path("run")], Path("out.jsonl"), per_turn=True)
    assert sorted(len(row["prompt"]) for row in lines(Path("out.jsonl"))) == [2, 5]
    assert report.with_parallel_calls == 2 and "parallel calls" in str(report)


def test_per_turn_is_refused_where_it_has_no_meaning(run):
    with pytest.raises(rp.UsageError, match="no --per-turn"):
        to_dataset([run], format="sharegpt", per_turn=True)


def test_prompts_have_the_tasks_columns_as_text():
    cells = [{"answer": 18, "prompt": "Ours stays"}, {"answer": "1/2", "tests": ["assert f()"]}]
    run = make_run(Path("run"), [conversation(metadata=each, needs=["Short"]) for each in cells])
    rows = sorted(to_dataset([run], format="prompts"), key=lambda row: row["id"])
    assert [(row["answer"], row["tests"]) for row in rows] == [("18", None), ("1/2", '["assert f()"]')]
    assert [json.loads(row["metadata"]) for row in rows] == cells
    assert (rows[0]["needs"], rows[0]["prompt"][-1]["role"]) == (["Short"], "user")


def test_the_dataset_has_the_scores_and_the_needs(tmp_path):
    verdicts = [NeedVerdict("Kind", None, "").as_mark(1), NeedVerdict("Right", True, "").as_mark(2)]
    marked = [
        sample("q a", Mark("keep_if:short", False, 1, "")),
        sample("q b", Mark("judge", False, 7.5, ""), *verdicts),
    ]
    needy = make_run(Path("needy"), [conversation(needs=["Short"])])
    export([make(*marked), needy], Path("out"))
    table = load("out", tmp_path, split="train")
    names = ("score_keep_if:short", "score_judge", "needs", "needs_met")
    assert set(table.column_names[-4:]) == set(names)
    assert [tuple(map(row.get, names)) for row in table] == [
        (None, 7.5, ["Kind", "Right"], [None, True]),
        (1, None, None, None),
        (None, None, ["Short"], None),
    ]


def test_rows_that_tell_a_type_come_first():
    thinking = said("assistant", "b", reasoning="Hm.")
    calling = said("assistant", "", tool_calls=[tool_call("c", "Oslo")])
    answers = [[said("assistant", "a")], [said("assistant", "z")], [thinking], [calling]]
    imported([{"messages": [said("user", "q"), *each]} for each in answers])
    export([Path("run")], Path("out.jsonl"), per_turn=True, keep_reasoning=True)
    assert [words(row["completion"]) for row in lines(Path("out.jsonl"))] == ["b", "CALL", "a", "z"]


def test_rows_with_tools_have_a_copy_for_an_old_datasets(tmp_path):
    import pyarrow.parquet as pq

    imported([OPENAI])
    assert '"plain"' in str(export([Path("run")], Path("out")))
    new, old = (load("out", tmp_path, name=name, split="train")[0]["messages"][2] for name in (None, "plain"))
    assert json.loads(old["tool_calls"][0]["function"]["arguments"]) == new["tool_calls"][0]["function"]["arguments"]
    header = Path("out/README.md").read_text().split("---")[1]
    schema = pq.read_schema(next(Path("out/plain").iterdir()))
    assert "json" not in f"{header} {schema} {schema.metadata}".lower()
