import pytest

from tests.release.versions import RELEASES, install


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    return install(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="session")
def verbs(release):
    """The release's verbs, each with its flags and arguments."""
    return release.probe("flags")


@pytest.fixture(scope="session")
def names(release):
    """The release's public names and their members, each with its parameters."""
    return release.probe("names")
