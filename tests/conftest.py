import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from tests.support.chain import build_chain

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The public test data, which lives outside the repository."""
    folder = Path(os.environ.get("SPKV_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        if os.environ.get("SPKV_REQUIRE_TEST_DATA"):
            pytest.fail(f"no test data in {folder}")
        pytest.skip("set SPKV_TEST_DATA to the public test data")
    return folder.resolve()


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    """The folder of `build_chain`. Tests read it and write elsewhere."""
    return build_chain(tmp_path_factory.mktemp("chain"))


@pytest.fixture
def rng():
    return np.random.default_rng(0)
