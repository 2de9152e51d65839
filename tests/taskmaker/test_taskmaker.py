"""`camel-rp tasks`, against an endpoint on loopback."""

import json
import random
import re
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from camel_rp.sources.taskfile import read_tasks

OUT = Path("made.jsonl")
SAME = "Write a clear and friendly letter to the landlord about the broken heating in the flat"


def prompt_of(request):
    return request["messages"][-1]["content"]


def items(request):
    """As many as are asked for, different for each prompt."""
    prompt = prompt_of(request)
    draw, count = random.Random(prompt), int(re.search(r"exactly (\d+)", prompt)[1])
    return [" ".join("".join(draw.choices("abcdefgh", k=6)) for _ in range(4)).capitalize() for _ in range(count)]


def numbered(lines):
    return "\n".join(f"{number}. {line}" for number, line in enumerate(lines, 1))


def willing(request):
    return f"<think>\n1. Count them.\n</think>Here you are:\n\n{numbered(items(request))}\n\nEnjoy!"


def rows(path=OUT):
    return [json.loads(line) for line in path.read_text().splitlines()]


def spread(column):
    return sorted(Counter(row[column] for row in rows()).values())


def grid(assistants, users):
    Path("a.txt").write_text(numbered(f"Helper {n}" for n in range(assistants)))
    Path("u.txt").write_text(numbered(f"Client {n}" for n in range(users)))
    return "--assistant-roles", "a.txt", "--user-roles", "u.txt"


@pytest.fixture
def maker(cli, scripted):
    def start(script=willing):
        endpoint = scripted(script)

        def make(*flags, out=OUT, code=0):
            result = cli("tasks", "--out", out, "--model", "m", "--base-url", endpoint.url, *flags)
            assert result.exit_code == code, result.stderr
            return result

        return make, endpoint.requests

    return start


def test_a_small_grid_is_made_in_full_and_bought_once(maker):
    make, requests = maker()
    make(*grid(2, 3), "--per-pair", 4)
    pairs = Counter((row["assistant_role"], row["user_role"]) for row in rows())
    assert pairs == {(f"Helper {a}", f"Client {u}"): 4 for a in range(2) for u in range(3)}
    written = OUT.read_bytes()
    OUT.unlink()
    make(*grid(2, 3), "--per-pair", 4)
    assert (len(requests), OUT.read_bytes()) == (6, written)


def test_our_lists_are_sampled_unless_a_count_is_given(maker):
    make, requests = maker()
    assert "= 25,000. Making 100 in about 100 call(s)" in make().stderr
    assert spread("assistant_role") == spread("user_role") == [2] * 50
    assert len(requests) == 100


@pytest.mark.parametrize(("assistants", "users", "count"), [(4, 6, 13), (6, 6, 8), (3, 5, 37), (1, 2, 90)])
def test_a_count_is_exact_and_even(maker, assistants, users, count):
    make, requests = maker()
    said = make(*grid(assistants, users), "--count", count).stderr
    assert len({row["task"] for row in rows()}) == count
    for column, length in (("assistant_role", assistants), ("user_role", users)):
        assert len(spread(column)) == length
        assert spread(column)[-1] - spread(column)[0] <= 1
    assert f"about {len(requests)} call" in said


def test_a_higher_count_keeps_the_rows_and_buys_only_new_cells(maker):
    make, requests = maker()
    seen = []
    for count, calls in ((5, 5), (9, 9), (60, 12), (7, 12)):
        assert "no longer" not in make(*grid(3, 4), "--count", count).stderr
        assert (len(rows()), len(requests)) == (count, calls)
        seen.append(rows())
    assert all(longer[: len(shorter)] == shorter for shorter, longer in pairwise(sorted(seen, key=len)))


def test_the_seed_picks_the_sample(maker):
    make, _ = maker()
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        make("--count", 4, "--seed", seed, out=f"{name}.jsonl")
    assert rows(Path("a.jsonl")) == rows(Path("b.jsonl")) != rows(Path("c.jsonl"))


@pytest.mark.parametrize(
    ("flow", "columns", "calls"),
    [
        ("roleplay", ["assistant_role", "user_role"], 2 + 3),
        ("code", ["language", "domain"], 1 + 3),
        ("qa", ["topic", "subtopic"], 1 + 3 + 3),
        ("natural", ["persona", "goal"], 2 + 3),
    ],
)
def test_a_topic_makes_a_file_that_generate_takes(maker, cli, flow, columns, calls):
    make, requests = maker()
    said = make("--flow", flow, "--topic", "养蜂 {{ 7*7 }}", "--count", 3).stderr
    assert [list(row) for row in rows()] == [["task", *columns, "difficulty"]] * 3
    assert spread(columns[0]) == spread(columns[1]) == [1, 1, 1]
    assert len(requests) == calls
    assert f"about {calls} call" in said
    assert all("养蜂 {{ 7*7 }}" in prompt_of(request) for request in requests)
    shown = cli("generate", OUT, "--flow", flow, "--model", "m", "--dry-run")
    assert shown.exit_code == 0
    assert all(rows()[0][column] in shown.stdout for column in columns)


def test_near_copies_are_dropped_across_cells_and_topped_up(maker):
    def script(request):
        copy = f"{SAME} {random.Random(prompt_of(request)).choice(['today', 'now', 'soon'])}."
        return numbered([copy, *items(request)[1:]])

    make, requests = maker(script)
    make(*grid(2, 2), "--per-pair", 3)
    assert (spread("user_role"), sum(SAME in row["task"] for row in rows())) == ([6, 6], 1)
    assert [SAME in prompt_of(request) for request in requests] == [False] * 4 + [True] * 3


def test_a_model_that_runs_dry_is_reported_and_not_asked_again(maker):
    make, requests = maker(lambda _: f"1. {SAME}")
    assert "39 short of 40" in make("--count", 40).stderr
    bought = len(requests)
    make("--count", 40)
    assert (len(rows()), len(requests)) == (1, bought)
    assert bought <= 80


def test_other_cells_make_up_for_one_that_is_refused(maker):
    make, _ = maker(lambda r: "I'm sorry, but I can't help with that." if "Client 0" in prompt_of(r) else willing(r))
    make(*grid(2, 3), "--count", 12)
    assert Counter(row["user_role"] for row in rows()) == {"Client 1": 6, "Client 2": 6}


def test_a_reply_cap_that_leaves_no_item_is_named_and_can_be_raised(maker):
    def script(request):
        is_short = (request.get("max_tokens") or request["max_completion_tokens"]) < 50
        return {"message": {"content": "1. Write a"}, "finish_reason": "length"} if is_short else willing(request)

    make, _ = maker(script)
    assert "Raise --max-tokens" in make(*grid(1, 1), "--max-tokens", 5, code=1).stderr
    assert not OUT.exists()
    make(*grid(1, 1), "--max-tokens", 500)
    assert len(rows()) == 10


def test_failed_calls_are_tried_again_by_the_same_command(maker):
    failing = ["Client 0"]
    refusal = {"status": 400, "body": {"error": {"message": "Bad luck"}}}
    make, requests = maker(lambda r: refusal if any(name in prompt_of(r) for name in failing) else willing(r))
    assert "Bad luck" in make(*grid(1, 3), "--per-pair", 2, "--concurrency", 1, code=1).stderr
    assert len(rows()) == 4
    failing.clear()
    make(*grid(1, 3), "--per-pair", 2)
    assert (len(rows()), len(requests)) == (6, 4)


def test_a_budget_pauses_and_a_higher_one_goes_on(maker):
    make, requests = maker()
    flags = ("--count", 30, "--price", "100,100", "--max-tokens", 100)
    assert "Raise --budget" in make(*flags, "--budget", 0.2, code=3).stderr
    assert 0 < len(requests) <= 0.2 / 0.011
    assert not OUT.exists()
    make(*flags, "--budget", 5)
    assert len(rows()) == len(requests) == 30


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.json", "new/t.jsonl"])
def test_every_format_reads_back(maker, name):
    tasks = ['=SUM(A1) is "wrong"; say why, briefly', "写一封信"]
    make, _ = maker(lambda _: numbered(tasks))
    make(*grid(1, 1), "--per-pair", 2, out=name)
    assert [(task.text, task.user_role) for task in read_tasks(name)] == [(task, "Client 0") for task in tasks]
    assert "\n=" not in Path(name).read_text().replace('"', "")


def test_a_file_that_someone_else_wrote_or_changed_is_kept(maker):
    make, requests = maker()
    make("--count", 1)
    for path in (OUT, Path("other.jsonl")):
        path.write_text("mine")
        assert "Move it away" in make("--count", 2, out=path, code=2).stderr
        assert path.read_text() == "mine"
    assert len(requests) == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("r.txt", "\ufeff1. Vet\r\n\r\n2) 3D Artist\r\n- vet\r\n"),
        ("r.txt", "Roles:\nVet\n3D Artist"),
        ("r.csv", "id;User Role\n1;Vet\n2;3D Artist\n"),
        ("r.csv", "role\nVet\n3D Artist\n"),
        ("r.json", '["Vet", "3D Artist"]'),
    ],
)
def test_lists_are_read_as_people_keep_them(maker, name, content):
    make, _ = maker()
    Path(name).write_text(content)
    make("--user-roles", name, "--count", 4)
    assert Counter(row["user_role"] for row in rows()) == {"Vet": 2, "3D Artist": 2}


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--count", 0], "count"),
        (["--count", 2501, "--per-pair", 1], "more than the grid holds"),
        (["--topic", " "], "topic"),
        (["--topic", "a\udcff"], "topic"),
        (["--flow", "poem"], "roleplay, code, qa, natural"),
        (["--domains", "bare.csv"], "--flow code"),
        (["--user-roles", "none.txt"], "no such file"),
        (["--user-roles", "bare.csv"], "header"),
        (["--out", "made.xlsx"], ".jsonl"),
        (["--out", "bare.csv/made.jsonl"], "bare.csv"),
    ],
)
def test_bad_input_is_refused_before_any_call(maker, flags, said):
    make, requests = maker()
    Path("bare.csv").write_text("Vet\nNurse\n")
    assert said in make(*flags, code=2).stderr
    assert (requests, [path.name for path in Path().iterdir()]) == ([], ["bare.csv"])


def test_a_dry_run_shows_size_prompt_and_cost(maker):
    make, requests = maker()
    shown = make("--count", 25000, "--price", "1,3", "--dry-run").stdout
    assert all(part in shown for part in ("2,500 call", "Helper: ", "about $3."))
    assert (requests, list(Path().iterdir())) == ([], [])


def test_own_prompts_and_the_config_file_of_generate_serve(maker):
    make, requests = maker()
    Path("mine").mkdir()
    Path("mine/roleplay.txt").write_text("Riddles for a {{ user_role }}.")
    Path("c.toml").write_text('max-turns = 3\nlimit = 1\nsamples = 2\nout = "data/run"\ntemperature = 0.5')
    make(*grid(1, 2), "--prompts", "mine", "--config", "c.toml")
    assert (len(rows()), len(requests), requests[0]["temperature"]) == (20, 2, 0.5)
    assert prompt_of(requests[0]).startswith("Riddles for a Client")


@pytest.mark.parametrize("per_pair", [1, 6])
def test_difficulty_is_spread_also_where_a_cell_gets_one_task(maker, per_pair):
    make, _ = maker()
    make(*grid(10, 9), "--per-pair", per_pair)
    counts = Counter(row["difficulty"] for row in rows())
    assert counts.keys() == {"easy", "medium", "hard"}
    assert min(counts.values()) >= len(rows()) / 5


@pytest.mark.parametrize(
    "form", ["1. [Hard] {}", "[hard] {}", "- **Hard:** {}", "1. {} (hard)", "1. Hard - {}", "1. [H] {}", "1 [Hard] {}"]
)
def test_the_models_own_word_for_the_difficulty_goes_into_the_column_and_not_the_task(maker, form):
    make, _ = maker(lambda request: form.format(SAME))
    make(*grid(1, 1), "--per-pair", 1)
    assert [(row["task"], row["difficulty"]) for row in rows()] == [(SAME, "hard")]
