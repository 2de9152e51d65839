"""The verbs as a notebook uses them."""

import hashlib
import json
import re
import sys
import threading
from pathlib import Path

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

import camel_rp as rp
from tests.support import runs
from tests.support.dialogue import text_of
from tests.support.endpoints import ROOT


def answer(request):
    """It lists, acts and judges. The judge dislikes every task that has an odd number."""
    text = text_of(request)
    word = hashlib.sha1(text.encode()).hexdigest()
    if "first_bad_turn" in text:
        score = 3 if re.search(r"job \d*[13579] ", text) else 9
        return json.dumps({"reason": f"It earns {score}.", "score": score, "first_bad_turn": None})
    if count := re.search(r"list of exactly (\d+)", text):
        return "\n".join(
            f"{n}. Do job {ord(word[n])} {word[n : n + 8]} {word[-n - 8 : -n]}" for n in range(1, int(count[1]) + 1)
        )
    fields = request.get("response_format", {}).get("json_schema", {}).get("schema", {}).get("properties", ())
    if "opening" in fields:
        return json.dumps({"case": "", "needs": ["One part"], "opening": f"Write part {word[:9]}."})
    return json.dumps({"last_answer": "fine", "to_do": [], "message": ""}) if "to_do" in fields else f"It is {word}."


def judged(endpoint, rubric="Be strict: a wrong figure is a 1."):
    rows = [{"task": f"Do job {number} now", "level": "easy", "id": number} for number in (1, 2)]
    run = rp.generate("roleplay", rows, out="run", model="m", base_url=endpoint.url, progress=False)
    run.curate(judge_model="m", base_url=endpoint.url, rubric=rubric, min_score=8, progress=False)
    return run


def test_records_carry_their_marks_and_can_be_filtered(scripted):
    run = judged(scripted(answer))
    [bad], [good] = run.records(kept=False), run.records(kept=True)
    assert [(mark.name, mark.rejects, mark.score, mark.reason) for mark in bad.marks] == [
        ("judge", True, 3, "It earns 3.")
    ]
    assert (bad.kept, good.kept, good.score, len(list(run.records()))) == (False, True, 9, 2)


def test_the_frame_has_scores_and_columns(scripted):
    frame = judged(scripted(answer)).to_pandas()
    assert frame[["kept", "score", "rejected_by", "level", "metadata_id"]].to_numpy().tolist() == [
        [False, 3, "judge", "easy", 1],
        [True, 9, "", "easy", 2],
    ]


@pytest.mark.parametrize("rubric", ["Be strict.", "Reward and/or punish brevity", "严格评分。", "Is it right?\n" * 500])
def test_a_rubric_may_be_text(scripted, rubric):
    endpoint = scripted(answer)
    judged(endpoint, rubric)
    assert rubric.strip() in text_of(endpoint.requests[-1])


@pytest.mark.parametrize("rubric", ["my rubric.txt", "my rubrics/strict", "rubrics/strict", "strict"])
def test_a_mistyped_rubric_is_not_taken_for_text(scripted, rubric):
    with pytest.raises(rp.UsageError, match="rubric"):
        judged(scripted(answer), rubric)


def test_text_stays_text_in_a_notebook():
    text = "<script>alert(1)</script> **2** &lt; $x_1$\n  indented"
    run = rp.import_run([[{"role": "user", "content": text}, {"role": "assistant", "content": "<b>No"}]], out="<i>")
    page = BeautifulSoup(next(run.records())._repr_html_() + run._repr_html_(), "html.parser")
    assert {tag.name for tag in page.find_all()} == {"div", "pre", "b"}
    assert all(part in page.get_text() for part in (text, "<b>No", "<i>", "1 done"))


def test_an_estimate_has_the_figures_of_the_dry_run_and_calls_nothing(scripted, cli):
    endpoint, file = scripted(answer), runs.task_file(3)
    found = rp.estimate("roleplay", file, max_turns=2, price="1,2", **endpoint.options)
    assert (found.tasks, found.conversations, found.calls, endpoint.requests) == (3, 3, 15, [])
    assert found.cost == pytest.approx((found.prompt_tokens + 2 * found.completion_tokens) / 1e6, rel=0.01)
    printed = cli("generate", file, "--dry-run", "--max-turns", 2, "--price", "1,2", *endpoint.flags).stdout
    assert printed == f"{found}\n"


def test_tasks_are_returned_saved_and_bought_once(scripted):
    endpoint = scripted(answer)
    made = rp.tasks(topic="soup", count=4, out="tasks.jsonl", model="m", base_url=endpoint.url)
    calls = len(endpoint.requests)
    assert [task.text for task in made] == [
        json.loads(line)["task"] for line in Path("tasks.jsonl").read_text().splitlines()
    ]
    assert rp.tasks(topic="soup", count=4, out="tasks.jsonl", model="m", base_url=endpoint.url) == made
    assert (len(made), len(endpoint.requests)) == (4, calls)


def test_two_runs_are_compared(scripted):
    a, b = (runs.generate(scripted(runs.dialogue(3)), ["Build it"], out=f"run{n}", max_turns=n) for n in (1, 2))
    assert "max_turns" in rp.compare(a, "run2").settings
    assert rp.compare(a, b) == a.compare(b)


@pytest.fixture
def kernel(monkeypatch):
    monkeypatch.setenv("JUPYTER_PATH", f"{sys.prefix}/share/jupyter")
    for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR"):
        monkeypatch.setenv(name, str(Path(name).resolve()))
    return lambda notebook: NotebookClient(notebook, timeout=120, kernel_name="python3")


def test_the_notebook_in_the_docs_goes_from_a_topic_to_a_dataset(scripted, kernel, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", scripted(answer).url)
    notebook = nbformat.read(ROOT / "docs/topic-to-dataset.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(len(frame), len(best), len(dataset))"))
    kernel(notebook).execute()
    total, best, rows = map(int, notebook.cells[-1].outputs[0].text.split())
    assert 0 < best == rows < total == 20
    assert sum("text/html" in each.get("data", ()) for cell in notebook.cells for each in cell.get("outputs", ())) >= 4


def test_interrupting_a_cell_stops_the_run_and_running_it_again_goes_on(scripted, kernel):
    def interrupting(request):
        if len(endpoint.requests) == 5:
            client.km.provisioner.process.send_signal(2)
            has_stopped.wait(60)
        return runs.dialogue(2)(request)

    endpoint, has_stopped = scripted(interrupting), threading.Event()
    options = endpoint.options | {"concurrency": 1, "specify": False}
    code = f"import camel_rp as rp\nrp.generate('roleplay', {runs.tasks(50)}, out='run', **{options})"
    client = kernel(nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)]))
    with pytest.raises(CellExecutionError, match="KeyboardInterrupt"):
        client.execute()
    has_stopped.set()
    assert (rp.Run("run").status().running, len(endpoint.requests)) == (False, 5)
    assert runs.generate(endpoint, runs.tasks(2)).status().done == 2
