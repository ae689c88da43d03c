import os
from pathlib import Path

import pytest
from hypothesis import settings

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
