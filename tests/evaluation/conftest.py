import numpy as np
import pytest

from tests.support.scores import Experiment


@pytest.fixture
def experiment(tmp_path):
    return Experiment(tmp_path, np.random.default_rng(0))
