"""Every route of a release's viewer still answers, on a run of that release."""

import json
import urllib.request

import pytest

from tests.release.replies import reply
from tests.release.versions import TODAY

pytestmark = pytest.mark.slow


def answers(version, routes, conversation):
    """For each route, the type of its answer and the keys of its JSON."""
    found = set()
    with version.start("-m", "camel_rp", "view", "run", "--port", 0) as viewer:
        try:
            origin = viewer.stdout.readline().strip().rstrip("/")
            assert origin, viewer.stderr.read()
            for method, path in routes:
                body = None if method in ("GET", "HEAD") else b'{"keep": true}'
                headers = {"Origin": origin, "Content-Type": "application/json"}
                request = urllib.request.Request(origin + path.format(id=conversation), body, headers, method=method)
                with urllib.request.urlopen(request, timeout=30) as answer:
                    kind, content = answer.headers.get_content_type(), answer.read()
                found.add((method, path, kind))
                if kind == "application/json" and content and isinstance(data := json.loads(content), dict):
                    found |= {(method, path, key) for key in data}
        finally:
            viewer.kill()
    return found


def test_every_route_still_answers(release, scripted):
    made = release.probe("commands", {"run": ["run", "Plan a soup", "--out", "run", "--json", *scripted(reply).flags]})
    conversation, routes = json.loads(made["run"]["stdout"])["id"], release.probe("routes", "run")

    assert ["GET", "/"] in routes
    assert answers(release, routes, conversation) - answers(TODAY, routes, conversation) == set()
