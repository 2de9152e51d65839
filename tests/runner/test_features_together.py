"""Features in pairs. Those on Ray are in test_cluster.py, and a target on the Batch API is in test_batches.py."""

import json

import pytest

import camel_rp as rp
from tests.support import api
from tests.support.together import EXTENDED, extend_and_judge, follows_up, support_agent, with_documents_and_tools


@pytest.mark.parametrize("batch", [False, True])
def test_documents_with_tools(scripted, batches, batch):
    endpoint = scripted(support_agent)
    run = with_documents_and_tools(batches(endpoint) if batch else endpoint, "run", batch=batch)
    [record] = run.records(kept=True)
    assert api.calls_of(record) == [api.CANCEL]
    assert all(json.dumps(request).count("WAR2X") == 1 for request in endpoint.sent_to("assistant"))
    assert "WAR2X" not in json.dumps(endpoint.sent_to("user"))
    [row] = run.to_dataset()
    assert [message["role"] for message in row["messages"]] == ["system", "user", "assistant", "tool", "assistant"]
    assert "WAR2X" in row["messages"][1]["content"]


@pytest.mark.parametrize("batch", [False, True])
def test_an_import_is_extended_and_then_judged(scripted, batches, batch):
    endpoint = scripted(follows_up)
    run = extend_and_judge(batches(endpoint) if batch else endpoint, "run", batch=batch)
    [row] = run.to_dataset()
    assert [message["content"] for message in row["messages"] if message["role"] != "system"] == EXTENDED
    assert [record.score for record in rp.Run("run").records()] == [9]
