"""The viewer's server and its --html page, without a browser."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest

import camel_rp as rp
from camel_rp.viewer.web.markup import to_html
from tests.support import runs
from tests.support.dialogue import lines_of
from tests.support.endpoints import Scripted
from tests.viewer.web_runs import (
    HOSTILE,
    PARCEL,
    TASKS,
    role_play_script,
    role_plays,
    team,
    team_script,
    viewer,
)


class Site:
    def __init__(self, address, run, endpoint):
        self.host, self.run, self.endpoint = urlsplit(address).netloc, run, endpoint
        self.ids = [record.id for record in run.records()]

    def send(self, method, path, body=None, **headers):
        connection = http.client.HTTPConnection(self.host)
        connection.request(method, path, body, headers)
        with connection.getresponse() as response:
            status, data = response.status, response.read()
        connection.close()
        return status, data

    def get(self, path, **query):
        status, data = self.send("GET", f"/api/{path}?{urlencode(query)}")
        assert status == 200, data
        return json.loads(data)

    def listed(self, **query):
        return [self.ids.index(row["id"]) for row in self.get("conversations", **query)["rows"]]

    def mark(self, index, keep, **headers):
        path = f"/api/conversations/{self.ids[index]}/mark"
        return self.send("PUT", path, json.dumps({"keep": keep}), **headers)[0]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    endpoint = Scripted(role_play_script())
    run = role_plays(endpoint, tmp_path_factory.mktemp("web") / "run", critic="model", candidates=2, concurrency=1)
    run.curate(judge=True, model="judge", base_url=endpoint.url)
    with viewer(run.folder) as address:
        yield Site(address, run, endpoint)
    endpoint.stop()


def page_data(cli, folder="run"):
    result = cli("view", folder, "--html", "page.html")
    assert result.exit_code == 0, result.stderr
    return json.loads(re.search(r'<script id="run"[^>]*>(.*?)</script>', Path("page.html").read_text(), re.S)[1])


def sent_messages(requests):
    return [[requests["pieces"][at] for at in call["messages"]] for call in requests["calls"] if call]


def test_each_bar_lists_what_it_counts(site):
    charts = site.get("overview")["charts"]
    found = {name: {bar["label"]: site.listed(**bar["filter"]) for bar in bars} for name, bars in charts.items()}
    assert found == {
        "stops": {"task_done": [0, 1, 2]},
        "lengths": {"1": [2], "2": [1], "3": [0]},
        "repairs": {"role_flip": [1]},
        "scores": {"5": [2], "6": [], "7": [], "8": [], "9": [0]},
    }
    assert [bar["count"] for bar in charts["scores"]] == [1, 0, 0, 0, 1]


def test_curating_again_does_not_count_a_score_twice(site):
    before = site.get("overview")["charts"]["scores"]
    site.run.curate(judge=True, model="judge", base_url=site.endpoint.url)
    assert site.get("overview")["charts"]["scores"] == before


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"search": "WHIPSAWS"}, [0]),
        ({"search": "ZÜRICH"}, [1]),
        ({"search": "which file to load"}, [1]),
        ({"search": "lecturer"}, [2]),
        ({"search": "%"}, [0, 2]),
        ({"search": "load_p_ices"}, []),
        ({"search": "' OR 1 --\0"}, []),
        ({"search": "crosses", "max_turns": 2}, [1]),
        ({"sort": "turns"}, [2, 1, 0]),
        ({"sort": "score"}, [2, 0, 1]),
        ({"sort": "score", "descending": 1}, [0, 2, 1]),
        ({"descending": 1, "page": 99}, [2, 1, 0]),
        ({"only": "filtered"}, [1]),
        ({"only": "open"}, []),
    ],
)
def test_search_filter_and_sort(site, query, expected):
    assert site.listed(**query) == expected


@pytest.mark.parametrize(
    "path", ["?sort=task", "?page=0", f"?score={10**30}", "?colour=red", "/nobody", "/%ff/requests"]
)
def test_a_bad_request_is_explained(site, path):
    status, data = site.send("GET", f"/api/conversations{path}")
    assert status == 400
    assert json.loads(data)["error"]


def test_the_requests_shown_are_those_sent(site):
    shown = [messages for name in site.ids for messages in sent_messages(site.get(f"conversations/{name}/requests"))]
    sent = [request["messages"] for request in site.endpoint.requests if request["model"] != "judge"]
    assert sorted(map(str, shown)) == sorted(map(str, sent))


def test_a_turn_holds_its_rejected_attempts_and_the_critics_candidates(site):
    found = site.get(f"conversations/{site.ids[1][:6]}")
    assert [part["kind"] for part in found["parts"]] == ["note", *["message"] * 4, "done"]
    steps = [found["steps"][at] for at in found["parts"][2]["steps"]]
    assert [step["fault"] or step["agent"] for step in steps] == [*["role_flip", "assistant"] * 2, "critic", "critic"]
    assert [at for part in found["parts"] for at in part["steps"]] == list(range(len(found["steps"])))


def test_exports_honour_a_mark(site):
    own = {"Origin": f"http://{site.host}"}
    assert [site.mark(0, False, **own), site.mark(1, True, **own)] == [200, 200]
    assert [site.listed(only=only) for only in ("rejected", "kept", "unmarked")] == [[0], [1], [2]]
    site.run.export("chat.jsonl")
    exported = json.dumps(lines_of("chat.jsonl"), ensure_ascii=False)
    assert [row["task"] in exported for row in TASKS] == [False, True, True]
    assert [site.mark(index, None, **own) for index in (0, 1)] == [200, 200]
    assert site.listed(only="unmarked") == [0, 1, 2]


def test_only_its_own_page_may_read_and_write(site):
    for origin in ({}, {"Origin": "null"}, {"Origin": "http://other.invalid"}, {"Origin": "http://127.0.0.1:1"}):
        assert site.mark(0, False, **origin) == 403
    assert site.listed(only="rejected") == []
    for host in ("other.invalid", "localhost.other.invalid", "127.0.0.1@other.invalid"):
        assert site.send("GET", "/api/overview", Host=host)[0] == 403
    assert site.send("GET", "/", Host="localhost:9000")[0] == 200


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid(), reason="Only root can act as another user.")
def test_another_user_of_the_machine_is_refused(site):
    os.seteuid(65534)
    try:
        theirs = socket.socket()
    finally:
        os.seteuid(0)
    with theirs:
        theirs.connect(("127.0.0.1", int(site.host.partition(":")[2])))
        theirs.sendall(b"GET /api/overview HTTP/1.0\r\nHost: localhost\r\n\r\n")
        assert theirs.recv(100).split()[1] == b"403"
    assert site.send("GET", "/api/overview")[0] == 200


def test_a_copy_names_no_folder_above_the_current_one(site, cli):
    assert page_data(cli, site.run.folder)["overview"]["folder"] == site.run.folder.name


def test_the_graph_counts_routes_and_shows_those_never_taken(scripted, cli):
    rp.generate(team(), [PARCEL], out="run", samples=2, model="triage", base_url=scripted(team_script()).url)
    data = page_data(cli)
    for graph, times in ((data["overview"]["graph"], 2), (data["conversations"][0]["graph"], 1)):
        assert {(route["from"], route["to"]): route["count"] for route in graph["routes"]} == {
            ("triage", "shipping"): times,
            ("triage", "billing"): 0,
            ("shipping", "triage"): 0,
            ("shipping", "track_parcel"): times,
            ("shipping", "redeliver"): times,
            ("billing", "refund"): 0,
        }


def test_a_reopened_conversation_keeps_the_requests_that_were_set_aside(scripted, cli):
    endpoint = scripted(runs.dialogue(3))
    for turns in (1, 2):
        runs.generate(endpoint, runs.tasks(1), max_turns=turns, final_answer=True)
    data = page_data(cli)
    assert "superseded" in [part["kind"] for part in data["conversations"][0]["parts"]]
    shown = sent_messages(*data["requests"].values())
    assert sorted(map(str, shown)) == sorted(str(request["messages"]) for request in endpoint.requests)
    assert [route["count"] for route in data["overview"]["graph"]["routes"]] == [2, 1]


def test_a_fork_at_any_step_can_be_shown(scripted, cli):
    options = {"model": "triage", "base_url": scripted(team_script()).url}
    parent = rp.run(team(), PARCEL, out="run", **options)
    steps = range(parent.messages[-1].step + 1)
    for step in steps:
        rp.Run("run").fork(parent.id, team(), at=step, **options)
    rp.Run("run").fork(parent.id, team(), at=6, edit="Found in Leeds.", **options)
    original, *forks = page_data(cli)["conversations"]
    assert original["forks"] == [fork["id"] for fork in forks]
    assert [fork["shared"] for fork in forks] == [*steps, 5]


def test_a_fork_of_a_fork_shares_the_edit_that_it_took_over(scripted, cli):
    endpoint = scripted(runs.dialogue())
    [record] = runs.generate(endpoint, runs.tasks(1)).records()
    for edit in ("Write the tests.", None, "Write the docs."):
        record = rp.Run("run").fork(record.id, at=3, edit=edit, base_url=endpoint.url)
    assert [each["shared"] for each in page_data(cli)["conversations"]] == [0, 2, 3, 2]


def test_a_review_stands_under_the_turn_that_it_read(scripted, cli):
    dialogue, fine = runs.dialogue(), '{"reason": "Fine.", "ok": true}'
    endpoint = scripted(lambda request: fine if request["model"] == "other" else dialogue(request))
    runs.generate(endpoint, runs.tasks(1), review=True, max_turns=2)
    [found] = page_data(cli)["conversations"]
    agents = [[found["steps"][at]["agent"] for at in part["steps"]] for part in found["parts"]]
    *turns, verdict = agents
    assert turns == [["user"], ["assistant", "reviewer"], ["user", "reviewer"], ["assistant", "reviewer"]]
    assert verdict == ["user"]


def test_a_check_that_leaves_no_mark_has_passed_and_attempts_know_each_other(scripted, cli):
    def second_time(record):
        return record.attempt == 2

    runs.generate(
        scripted(runs.dialogue(1)), runs.tasks(1), samples=2, keep_if=second_time, keep_duplicates=True, attempts=2
    )
    data = page_data(cli)
    found = {each["id"]: each for each in data["conversations"]}
    pairs = [(found[each["replaces"]], each) for each in found.values() if each["attempt"] == 2]
    assert [earlier["replaced_by"] == later["id"] for earlier, later in pairs] == [True, True]
    verdicts = [[(v["name"], v["rejects"]) for v in each["verdicts"]] for each in pairs[0]]
    assert verdicts == [[("keep_if:second_time", True)], [("keep_if:second_time", False)]]
    assert (data["outcome"]["kept"], [bar["count"] for bar in data["outcome"]["rejections"]]) == (2, [2])


def test_the_first_call_is_timed_without_the_start_up(scripted, cli):
    """The clock of this process leaps ahead while it imports the HTTP client."""
    Path("leaping.py").write_text(
        "import sys, time\n"
        "real = time.time\n"
        "time.time = lambda: real() + 1000 * ('openai' in sys.modules)\n"
        "from camel_rp.cli import main\n"
        "main()\n"
    )
    flags = scripted(runs.dialogue(1)).flags
    subprocess.run([sys.executable, "leaping.py", "run", "Build it", "--out", "run", *flags], check=True)
    assert max(step["seconds"] for step in page_data(cli)["conversations"][0]["steps"]) < 1000


def test_the_page_states_its_cap(scripted, cli):
    async def greet(chat, task):
        await chat.say(rp.Agent("greeter"), "Hello.")

    rp.generate(greet, runs.tasks(203), out="run", model="other", base_url=scripted(runs.dialogue()).url)
    assert "the first 200 of 203 conversations" in cli("view", "run", "--html", "new/page.html").stderr
    assert len(page_data(cli)["conversations"]) == 200


def test_bad_usage_is_explained_and_loses_nothing(site, cli):
    folder = site.run.folder
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, remedy in (
            (["nowhere"], "not a run folder"),
            (["nowhere", "--html", "page.html"], "not a run folder"),
            ([folder, "--port", taken.getsockname()[1]], "another --port"),
            ([folder, "--html", folder / "run.sqlite"], "ends in .html"),
            ([folder, "--html", folder], "another file"),
            ([folder, "nowhere"], "not a run folder"),
            ([folder, folder, "--html", "page.html"], "writes one run"),
        ):
            result = cli("view", *arguments)
            assert (result.exit_code, remedy in result.stderr) == (2, True), result.stderr
    assert site.listed() == [0, 1, 2]


def test_a_page_that_cannot_be_written_whole_leaves_the_earlier_one(site):
    resource = pytest.importorskip("resource")
    Path("page.html").write_text("earlier")
    with runs.spawn("view", site.run.folder, "--html", "page.html") as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (40_000, 40_000))
        said = process.communicate()[1]
    assert (process.returncode, "Cannot write page.html" in said) == (2, True), said
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"page.html": "earlier"}


def test_a_page_is_written_through_a_link_and_stays_private(site, cli):
    Path("private.html").touch(0o600)
    Path("page.html").symlink_to("private.html")
    assert page_data(cli, site.run.folder)
    assert (Path("page.html").is_symlink(), Path("private.html").stat().st_mode & 0o777) == (True, 0o600)


def test_a_page_can_go_to_a_pipe(site):
    with runs.spawn("view", site.run.folder, "--html", "/dev/stdout", stdout=subprocess.PIPE) as process:
        assert "</html>" in process.communicate()[0]


def test_model_text_makes_no_active_element():
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(to_html(HOSTILE))
    assert {tag for tag, _ in tags} <= {"p", "br", "a", "pre", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert {name for _, attributes in tags for name in attributes} <= {"href", "title", "target", "rel", "class"}
    assert [attributes["href"][:8] for tag, attributes in tags if tag == "a"] == ["https://"] * 2


def test_code_may_begin_on_the_line_of_a_marker():
    assert '<span class="tok-k">pass</span>' in to_html("Solution: ```python\npass\n```\nNext request.")


@pytest.mark.parametrize(
    "text", ["a" * 200_001, "[" * 5001, "|a" * 400 + "|\n" + "|-" * 400 + "|\n" + "a\n" * 400], ids=len
)
def test_text_too_heavy_for_markdown_is_shown_as_it_is(text):
    assert to_html(f"{text}<b>") == f"<pre>{text}&lt;b&gt;</pre>"
