"""`curate --best` and `--by`"""

import json
import random
from collections import Counter

import pytest

import camel_rp as rp
from camel_rp.store.marks import mark_by_hand
from camel_rp.store.reader import RunReader
from camel_rp.viewer.web.verdicts import outcome
from tests.support.dialogue import text_of, write

COMMON = ["the", "how", "can", "and", "with", "my", "for", "to"]


def latin(topic, number):
    return "".join(random.Random(f"{topic} {number}").choices("abcdefghijklmnopqrstuvwxyz", k=7))


def chinese(topic, number):
    return "".join(chr(code) for code in random.Random(f"{topic} {number}").sample(range(0x4E00, 0x7000), 2))


def imported(sizes, word=latin, score=lambda topic, number: 0):
    """A topic's rows draw on its own words, and on some that all share."""
    rows, draw = [], random.Random(1)
    for topic, size in enumerate(sizes):
        own = [word(topic, number) for number in range(150 if size > 100 else 40)]
        for number in range(size):
            asked, answer = (" ".join(draw.sample(own, count) + draw.sample(COMMON, 4)) for count in (8, 20))
            said = [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]
            said[1]["content"] += f" grade={score(topic, number)}"
            rows.append({"messages": said, "topic": f"t{topic}", "grade": score(topic, number)})
    draw.shuffle(rows)
    return rp.import_run(write("rows.jsonl", "\n".join(map(json.dumps, rows))), out="run")


def kept(run, column="topic"):
    return Counter(record.metadata[column] for record in run.records(kept=True))


def grading(request):
    return json.dumps({"reason": "As marked.", "score": int(text_of(request).partition("grade=")[2][0])})


@pytest.mark.parametrize("word", [latin, chinese])
def test_rare_topics_survive_and_a_higher_count_only_adds(word):
    run = imported([910, *[10] * 9], word)
    report = run.curate(best=50)
    assert (report.kept, report.rejected, len(kept(run))) == (50, {"beyond_best": 950}, 10)
    assert [group.passed for group in report.groups].count(10) == 9
    assert report.profile.tasks.count == sum(group.kept for group in report.groups) == 50
    with RunReader(run.folder) as reader:
        assert sum(bar["count"] for bar in outcome(reader)["groups"]) == 1000
    first = {record.id for record in run.records(kept=True)}
    assert run.curate(best=80).kept == 80
    assert first < {record.id for record in run.records(kept=True)}
    assert run.curate().kept == 1000


def test_high_scores_come_first_and_a_rare_topic_keeps_a_place(scripted):
    run = imported([60, 4], score=lambda topic, number: 3 if topic else 9 if number < 15 else 6)
    run.curate(best=9, judge_model="judge", base_url=scripted(grading).url, progress=False)
    grades = kept(run, "grade")
    assert grades[9] >= 6 and grades[3] >= 1


def test_a_functions_scores_count_where_there_is_no_judge():
    run = imported([40], score=lambda _, number: number)
    run.curate(best=2, keep_if=lambda record: (True, record.metadata["grade"] / 1000, ""))
    assert min(kept(run, "grade")) > 30


def test_the_pick_is_balanced_over_a_column_and_counts_what_a_person_kept(cli):
    run = imported([30, 20, 2])
    last = list(run.records())[-1]
    mark_by_hand(run.folder, last.id, True)
    result = cli("curate", "run", "--best", 12, "--by", "topic")
    assert kept(run) == {"t0": 5, "t1": 5, "t2": 2}
    assert "t0: 5 kept, 30 passed of 30" in result.stdout
    assert "t1: 20 kept" in cli("curate", "run", "--by", "topic").stdout
    refused = cli("curate", "run", "--by", "topics")
    assert refused.exit_code == 2 and "grade, topic" in refused.stderr


def test_embeddings_decide_what_is_close_and_are_bought_once(scripted):
    def embeddings(request):
        """Only the grade matters to this model."""
        data = [{"embedding": [1, "grade=1" in text, "grade=2" in text]} for text in request["input"]]
        return {"body": {"data": data, "usage": {"prompt_tokens": 1000}}}

    run, endpoint = imported([70], score=lambda _, number: number if number < 3 else 0), scripted(embeddings)
    options = {"embedding_model": "embedder", "base_url": endpoint.url, "price": "1,1"}
    with pytest.raises(rp.Error, match="budget is too small"):
        run.curate(best=3, budget=1e-9, **options)
    assert run.curate(best=3, **options).cost == pytest.approx(0.003)
    assert kept(run, "grade") == {0: 1, 1: 1, 2: 1}
    mark_by_hand(run.folder, next(run.records()).id, False)
    assert run.curate(best=5, **options).kept == 5
    assert sum(len(request["input"]) for request in endpoint.requests) == 70


def test_the_pick_of_a_large_run_has_each_conversation_once():
    run = imported([1100, 10])
    assert run.curate(best=1050, keep_duplicates=True).kept == 1050
    assert kept(run)["t1"]
