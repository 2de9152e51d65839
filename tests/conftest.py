import pytest
from click.testing import CliRunner

from camel_rp.cli import verbs
from tests.support.endpoints import Batches, Scripted, Sim


@pytest.fixture(autouse=True)
def _no_paid_endpoint(monkeypatch, tmp_path):
    for name in ("OPENAI_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)


def _started(kind):
    running = []

    def start(*arguments, **options):
        running.append(kind(*arguments, **options))
        return running[-1]

    yield start
    for endpoint in running:
        endpoint.stop()


@pytest.fixture
def sim():
    """`sim("--turns", 3)` starts the simulated endpoint."""
    yield from _started(Sim)


@pytest.fixture
def scripted():
    """`scripted({"user": [...], "assistant": [...]})` starts an endpoint that answers from a script."""
    yield from _started(Scripted)


@pytest.fixture
def batches():
    """`batches(endpoint, "--expire", 0.5)` starts the simulated Batch API in front of an endpoint."""
    yield from _started(Batches)


@pytest.fixture
def hosted():
    """`hosted(script)` starts a provider that has all three APIs."""
    from tests.support.providers import Provider

    yield from _started(Provider)


@pytest.fixture
def cli():
    """Runs `camel-rp` in this process. The result has `exit_code`, `stdout` and `stderr`."""

    def invoke(*arguments, typed=None):
        return CliRunner().invoke(verbs, [str(part) for part in arguments], input=typed, catch_exceptions=False)

    return invoke
