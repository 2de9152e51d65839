"""A run whose index a released version made, in which 10⁶ is 106.

`old-index/` is never made again. Of its three tasks, one has ended, one is under way and one has not begun.
"""

import shutil
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.dialogue import text_of
from tests.support.documents import with_embeddings

TASKS = ["How many rows fit?", "What is the limit on rows?", "Are rows limited?"]


async def two_answers(chat, task):
    for name in ("first", "second"):
        await chat.turn(rp.Agent(name, "Answer."))


async def own_documents(chat, task):
    await chat.turn(rp.Agent("expert", "Answer.", documents="help"))


def script(request):
    return with_embeddings(request) if "input" in request else "So it is."


def generate(endpoint, **options):
    settings = {"model": "m", "embedding_model": "embed", "base_url": endpoint.url, "passages": 1, "concurrency": 1}
    return rp.generate(two_answers, TASKS, out="run", **settings | options)


def generate_with_own_documents(endpoint, count):
    return rp.generate(own_documents, TASKS[:count], out="own", model="m", base_url=endpoint.url, passages=1)


@pytest.fixture
def endpoint(scripted, tmp_path):
    shutil.copytree(Path(__file__).with_name("old-index"), tmp_path, dirs_exist_ok=True)
    return scripted(script)


def test_it_is_read_again_and_nothing_is_bought_twice(endpoint):
    run = generate(endpoint, documents="help")
    assert run.status().done == 3
    # The first call is for a turn whose passages were already in the journal.
    assert ["10⁶ rows" in text_of(request) for request in endpoint.sent_to("m")] == [False, True, True]
    passages = [text for request in endpoint.sent_to("embed") for text in request["input"] if text.startswith("Manual")]
    assert passages == ["Manual > Limits\nA table holds 10⁶ rows."]
    assert "106 rows" in next(run.records()).sources[0]["text"]  # The record keeps what was shown.

    shutil.rmtree("help")
    endpoint.requests.clear()
    fork = run.fork(next(run.records()).id, two_answers, at=1, base_url=endpoint.url)
    assert all("10⁶ rows" in source["text"] for source in fork.sources) and fork.sources
    assert not any(text.startswith("Manual") for request in endpoint.sent_to("embed") for text in request["input"])


@pytest.mark.parametrize("documents", [None, "gone"])
def test_without_the_documents_only_what_is_under_way_goes_on(endpoint, documents):
    for _ in range(2):
        with pytest.raises(rp.Paused, match="Give --documents again"):
            generate(endpoint, documents=documents)
        assert (rp.Run("run").status().done, len(endpoint.sent_to("m"))) == (2, 1)
    run = rp.Run("run")
    with pytest.raises(rp.UsageError, match="Give --documents again"):
        run.fork(next(run.records()).id, two_answers, at=1, base_url=endpoint.url)
    assert generate(endpoint, documents="help").status().done == 3
    assert ["10⁶ rows" in text_of(request) for request in endpoint.sent_to("m")[1:]] == [True] * 2


def test_the_same_holds_for_documents_that_a_flow_names_as_it_goes(endpoint):
    Path("help").rename("moved")
    for _ in range(2):
        with pytest.raises(rp.Paused, match="back at their path"):
            generate_with_own_documents(endpoint, 2)
    assert not endpoint.requests
    Path("moved").rename("help")
    assert generate_with_own_documents(endpoint, 2).status().done == 2
    assert ["10⁶ rows" in text_of(request) for request in endpoint.requests] == [True]
