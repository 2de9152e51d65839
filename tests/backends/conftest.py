import pytest


@pytest.fixture
def hosted():
    """`hosted(script)` starts a provider that has all three APIs."""
    from tests.support.providers import Provider

    running = []
    yield lambda script: running.append(Provider(script)) or running[-1]
    for provider in running:
        provider.stop()
