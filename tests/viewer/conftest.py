"""Chromium, for the viewer's tests. A console error, or a request that leaves the page's origin, fails the test."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.viewer import web_runs
from tests.viewer.slow_link import SlowLink

expect.set_options(timeout=30_000)


# Not for the session: Playwright's event loop would be in the way of other tests.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium")
    assert program, "Install Chromium: apt-get install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class Visit:
    def __init__(self, page, cli, stack):
        self._page, self._cli, self._stack = page, cli, stack
        self.errors, self.requests, self.origins = [], [], ["data:"]
        self.link = None
        page.on("console", lambda message: message.type in ("error", "warning") and self.errors.append(message.text))
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("request", lambda request: self.requests.append(request.url))

    def __call__(self, folder, *, copy=False):
        """Opens the served run; with `copy=True`, the page that --html writes."""
        if not copy:
            return self._open(self._stack.enter_context(web_runs.viewer(folder)))
        assert self._cli("view", folder, "--html", "copy.html").exit_code == 0
        return self._open(Path("copy.html").resolve().as_uri())

    def slowly(self, *folders, at=""):
        """Each answer of the server takes 300 ms longer."""
        viewer = self._stack.enter_context(web_runs.viewer(*folders))
        self.link = self._stack.enter_context(closing(SlowLink(viewer)))
        return self._open(self.link.address, at)

    def excuse_failed_requests(self):
        self.errors[:] = [error for error in self.errors if not error.startswith("Failed to load resource")]

    def _open(self, origin, at=""):
        self.origins.append(origin)
        self._page.goto(origin + at)
        return self._page


@pytest.fixture
def visit(browser, cli):
    page = browser.new_page()
    with ExitStack() as stack:
        visiting = Visit(page, cli, stack)
        yield visiting
        page.close()
    assert visiting.errors == []
    assert [url for url in visiting.requests if not url.startswith(tuple(visiting.origins))] == []
