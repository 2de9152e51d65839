import os
import threading
from collections import Counter
from pathlib import Path

import pytest

import camel_rp as rp
from tests.support.dialogue import lines_of, write
from tests.support.endpoints import ROOT, wait_until
from tests.support.runs import spawn
from tests.support.teams import check_strictly, options, parcel_reply, parcels, templated

AT_ONCE = 25


@pytest.mark.slow
def test_200_parcels_killed_and_resumed_run_no_tool_twice_and_go_through_a_chat_template(scripted):
    held, killed = [], threading.Event()

    def answer(request):
        # The kill comes when every open conversation waits for a reply, so that no tool is cut off midway.
        if len(endpoint.requests) > 500 and not killed.is_set():
            held.append(request)
            killed.wait()
        return parcel_reply(request)

    endpoint = scripted(answer)
    write("orders.csv", "task,order\n" + "".join(f"Send parcel {n},{n}\n" for n in range(1, 201)))
    flags = ["--flow", "tests.support.teams:parcels", "--model", "m", "--base-url", endpoint.url, "--out", "run"]
    with spawn(
        "generate", "orders.csv", *flags, "--concurrency", AT_ONCE, env=os.environ | {"PYTHONPATH": str(ROOT)}
    ) as process:
        try:
            wait_until(lambda: len(held) == AT_ONCE or process.poll() is not None)
        finally:
            process.kill()
            process.wait()
            killed.set()
    assert 3 * rp.Run("run").status().done < len(Path("effects.log").read_text().splitlines()) < 600

    run = rp.generate(parcels, "orders.csv", out="run", **options(endpoint))

    effects = Counter(Path("effects.log").read_text().splitlines())
    assert effects == {f"{tool} {n}": 1 for tool in ("book", "collect", "shelve") for n in range(1, 201)}
    assert len(endpoint.requests) == 200 * 6 + AT_ONCE
    assert run.status().stop_reasons == {"text": 200}
    assert all(record.context["parcel"] == f"P{record.metadata['order']}" for record in run.records())
    for request in endpoint.requests:
        check_strictly(request["messages"], request["tools"])
    run.export("desk.jsonl", speaker="order desk")
    texts = [templated(row) for row in lines_of("desk.jsonl")]
    assert len(set(texts)) == 200
    assert all('<tool_call>book {"weight": 2.5}</tool_call>' in text for text in texts)
    assert all(text.endswith("<tool_call>transfer_to_courier {}</tool_call>\n") for text in texts)
