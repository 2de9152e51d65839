"""Tasks in, a dataset out."""

import pytest

from tests.support.dialogue import by_position, lines_of, text_of, write


@pytest.mark.parametrize("tasks", [5, pytest.param(200, marks=pytest.mark.slow)])
def test_exact_calls_then_none_and_both_files_load(sim, cli, tasks, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    endpoint = sim("--strict-roles", "--turns", 10)
    write("tasks.txt", "".join(f"Build tool number {number}\n" for number in range(tasks)))
    for _ in range(2):
        result = cli("generate", "tasks.txt", "--out", "run", *endpoint.flags)
        assert (result.exit_code, result.stdout) == (0, "")
        assert f"task_done {tasks}" in result.stderr
        assert endpoint.stats()["requests"] == 21 * tasks
    assert cli("export", "run", "--out", "hf").exit_code == 0

    lines = datasets.load_dataset("json", data_files="run/conversations.jsonl", split="train", cache_dir="cache")
    exported = datasets.load_dataset("hf", split="train", cache_dir="cache")
    shapes = [(row["stop_reason"], len(row["messages"]), row["usage"]["calls"]) for row in lines]
    assert shapes == [("task_done", 20, 21)] * tasks
    assert sorted(exported["id"]) == sorted(lines["id"])


def test_a_failed_conversation_does_not_end_the_batch(scripted, cli):
    broken = {"status": 400, "body": {"error": {"message": "The tokenizer choked"}}}
    endpoint = scripted(lambda request: broken if "Plan trips" in text_of(request) else by_position(request))
    tasks = write("tasks.txt", "Plan meals\nPlan trips\nPlan gifts\n")
    result = cli("generate", tasks, "--out", "run", "--concurrency", 1, *endpoint.flags)
    assert result.exit_code == 1
    assert [line["stop_reason"] for line in lines_of("run/conversations.jsonl")] == ["task_done", "error", "task_done"]
