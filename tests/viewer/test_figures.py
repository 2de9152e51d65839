"""`status`, `compare`, the overview and `view A B` give the same figures, and an export bears them out."""

import json
import shutil
from pathlib import Path
from urllib.request import urlopen

import pytest

import camel_rp as rp
from camel_rp.store.marks import mark_by_hand
from tests.support import runs
from tests.support.dialogue import write
from tests.support.endpoints import wait_until
from tests.support.spoilt import exported, spoiling
from tests.viewer import web_runs

FIGURES = ("kept", "pass_rate", "cost_per_kept", "tokens_per_kept")
TOKENS_A_CALL, PRICE = 110, 1e-6


def test_the_four_views_agree_through_a_kill_hand_marks_and_a_second_judge(scripted, cli):
    script = spoiling(2, 0.25)
    endpoint = scripted(lambda request: script(request | {"model": request["model"].removeprefix("second-")}))
    write("c.toml", 'price = "1,1"\nmin-score = 8\n[roles.judge]\nprice = "1,1"\n')
    command = ["generate", runs.task_file(200), "--out", "run", "--no-specify", "--seed", 1, "--config", "c.toml"]
    command += ["--target", 12, "--judge-model", "judge", "--concurrency", 2, *endpoint.flags]
    with runs.spawn(*command) as process:
        wait_until(lambda: len(endpoint.sent_to("judge")) > 6)
        process.kill()
    shutil.copytree("run", "copy/run")

    def agreed():
        status = json.loads(cli("status", "run", "--json").stdout)["checks"]
        compared = json.loads(cli("compare", "run", "copy/run", "--json").stdout)
        page, both = (json.load(urlopen(address + path)) for path in ("a/api/outcome", "api/pilots"))
        for view in (compared["a"], page, both["pilots"][0]["outcome"]):
            assert [view[name] for name in FIGURES] == [status[name] for name in FIGURES]
        assert [both["pilots"][1]["outcome"][name] for name in FIGURES] == [compared["b"][name] for name in FIGURES]
        assert (page["spent"], page["rejected"]) == (status["spent"], status["rejected"])
        assert (both["conclusions"], len(exported(cli))) == (compared["conclusions"], status["kept"])
        for name, count in status["rejected"].items():
            assert json.load(urlopen(f"{address}a/api/conversations?rejected_by={name}"))["total"] == count
        return status

    with web_runs.viewer("run", "copy/run") as address:
        assert 0 < agreed()["kept"] < 12
        assert cli(*command).exit_code == 0
        met = agreed()
        lost = len(endpoint.requests) - rp.Run("run").status().usage.calls - met["judge_calls"]
        assert (met["kept"], 0 <= lost <= 2) == (12, True)

        for record in list(rp.Run("run").records(kept=True))[:5]:
            mark_by_hand(Path("run"), record.id, False)
        marked = agreed()
        assert (marked["kept"], marked["rejected"]["by_hand"], marked["spent"]) == (7, 5, met["spent"])
        assert "Kept:          7 of 12" in cli("status", "run").stdout

        shutil.rmtree("copy/run")
        shutil.copytree("run", "copy/run")
        judge = ["--config", "c.toml", "--judge-model", "second-judge", "--base-url", endpoint.url]
        assert cli("curate", "run", *judge).exit_code == 0
        judged, tokens = agreed(), (len(endpoint.requests) - lost) * TOKENS_A_CALL
        assert (judged["kept"], judged["target"], judged["tokens_per_kept"]) == (7, 12, tokens / 7)
        assert judged["cost_per_kept"] == pytest.approx(tokens * PRICE / 7)

        assert cli("curate", "copy/run", *judge).exit_code == 0
        assert agreed() == json.loads(cli("status", "copy/run", "--json").stdout)["checks"]

        versus = scripted(lambda _: json.dumps({"reason": "", "better": "tie"}))
        said = cli("compare", "run", "copy/run", "--judge-model", "judge", "--base-url", versus.url).stdout
        assert (json.load(urlopen(f"{address}api/pilots"))["verdict"], agreed()) == (said.splitlines()[-1], judged)
        mark_by_hand(Path("copy/run"), record.id, None)
        assert json.load(urlopen(f"{address}api/pilots"))["verdict"] is None
