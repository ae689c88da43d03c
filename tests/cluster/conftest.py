import pytest

from tests.support.processes import GatedCorpus


@pytest.fixture
def gated(tmp_path, chain):
    return GatedCorpus(tmp_path, chain)


@pytest.fixture
def out(tmp_path):
    """A folder for outputs alone, with a name that a shell must quote."""
    folder = tmp_path / "it's out"
    folder.mkdir()
    return folder
