"""Uploads run in a process of their own, since the Hub's client reads its address at import."""

import base64
import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qs

import pytest

from tests.export.export_runs import contents, conversation, make_run

pytestmark = pytest.mark.slow

TOKEN = "hf_only_for_the_mock"
PUSH = """
import json, sys
from camel_rp.core.errors import Error
from camel_rp.export.exporter import export
try:
    print(export([sys.argv[1]], sys.argv[2], push="ann/bread", **json.loads(sys.argv[3])))
except Error as error:
    print(type(error).__name__, error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        siblings = [{"rfilename": path} for path in self.server.files]
        self.answer({"id": "ann/bread", "private": self.server.private, "siblings": siblings})

    def do_PUT(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.body()
        self.answer({})

    def do_POST(self):
        hub, body = self.server, self.body()
        page = f"{hub.url}/datasets/ann/bread"
        if hub.failure:
            self.answer({"error": "No"}, hub.failure)
        elif self.path == "/api/repos/create":
            exists = hub.private is not None
            hub.private = hub.private if exists else json.loads(body)["visibility"] == "private"
            self.answer({"url": page}, 409 if exists else 200)
        elif "/preupload/" in self.path:
            paths = [file["path"] for file in json.loads(body)["files"]]
            modes = {path: "lfs" if path.endswith(".parquet") else "regular" for path in paths}
            self.answer({"files": [{"path": p, "uploadMode": m, "shouldIgnore": False} for p, m in modes.items()]})
        elif self.path.endswith("/objects/batch"):
            objects = json.loads(body)["objects"]
            self.answer(
                {"objects": [o | {"actions": {"upload": {"href": f"{hub.url}/lfs/{o['oid']}"}}} for o in objects]}
            )
        elif "/paths-info/" in self.path:
            asked = parse_qs(body.decode())
            self.answer([self.describe(path, asked["expand"][0].lower() == "true") for path in asked["paths"]])
        elif "/commit/" in self.path:
            self.commit(*map(json.loads, body.splitlines()))
            self.answer({"commitUrl": f"{page}/commit/{'a' * 40}", "commitOid": "a" * 40})
        else:
            self.answer({})

    def describe(self, path, expand):
        commit = {"id": "a" * 40, "title": self.server.titles[path], "date": "2026-01-01T00:00:00.000Z"}
        return {"type": "file", "path": path, "size": 1, "oid": "b" * 40, "lastCommit": commit if expand else None}

    def commit(self, header, *operations):
        hub = self.server
        hub.commits += 1
        for operation in operations:
            file = operation["value"]
            hub.titles[file["path"]] = header["value"]["summary"]
            if operation["key"] == "deletedFile":
                del hub.files[file["path"]]
            else:
                hub.files[file["path"]] = hub.blobs[file["oid"]] if "oid" in file else base64.b64decode(file["content"])

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def answer(self, value, status=200):
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.private, server.failure, server.files, server.blobs = None, 0, {}, {}
        server.titles, server.commits = {}, 0
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def push(hub, tmp_path):
    run = make_run(tmp_path / "run", [conversation(), conversation("Boil an egg")])

    def pushed(token=TOKEN, out="hf", **options):
        env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "HUGGING"))}
        env |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "home"), "HF_TOKEN": token}
        env |= {"HF_HUB_DISABLE_XET": "1", "NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1"}
        command = [sys.executable, "-c", PUSH, run, tmp_path / out, json.dumps(options)]
        result = subprocess.run(command, env=env, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        assert TOKEN not in result.stdout + result.stderr
        return result.stdout

    return pushed


def test_data_and_card_are_uploaded_privately(hub, push, tmp_path):
    assert f"Uploaded to {hub.url}/datasets/ann/bread" in push()
    assert hub.private is True
    assert hub.files.keys() == {"README.md", "data/train-00000-of-00001.parquet"}
    assert hub.files.items() <= contents(tmp_path / "hf").items()


def test_public_on_request(hub, push):
    push(public=True, format="messages")
    assert (hub.private, hub.files.keys()) == (False, {"README.md", "train.jsonl"})


def test_a_later_push_removes_what_it_does_not_replace_in_the_same_commit(hub, push):
    push(test_size=1)
    push(format="sharegpt", test_size=1, out="elsewhere")
    assert hub.files.keys() == {"README.md", "train.jsonl", "test.jsonl", "dataset_info.json"}
    push()
    assert (hub.files.keys(), hub.commits) == ({"README.md", "data/train-00000-of-00001.parquet"}, 3)


def test_shards_that_no_card_names_go_too_and_a_users_files_stay(hub, push):
    ours = [f"data/train-{number:05}-of-00060.parquet" for number in range(60)]
    theirs = ["notes.md", "test.jsonl", "data/test-00000-of-00002.parquet", "dataset_info.json"]
    # The Hub itself may add to .gitattributes in the commit that brings a large file.
    hub.titles = dict.fromkeys([*ours, ".gitattributes"], "Export with camel-rp") | dict.fromkeys(theirs, "Upload")
    hub.files = dict.fromkeys(hub.titles, b"")
    push()
    assert hub.files.keys() == {"README.md", "data/train-00000-of-00001.parquet", ".gitattributes", *theirs}


def test_nothing_goes_to_a_public_repository_unasked(hub, push):
    hub.private = False
    assert "Add --public" in push()
    assert not hub.files


@pytest.mark.parametrize(("status", "error"), [(400, "UsageError"), (503, "Paused")])
def test_a_failed_upload_keeps_the_export(hub, push, tmp_path, status, error):
    hub.failure = status
    assert push().startswith(f"{error} The export is saved")
    assert (tmp_path / "hf" / "README.md").exists()


def test_a_missing_token_is_reported_before_any_work(push, tmp_path):
    assert "HF_TOKEN" in push(token="")
    assert not (tmp_path / "hf").exists()
