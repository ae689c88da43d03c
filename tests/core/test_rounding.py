import numpy as np
import pytest

from spkv.core.scoring.rounding import WIDTHS, RoundedRows, rounded_bytes


@pytest.mark.parametrize("bits", WIDTHS)
@pytest.mark.parametrize(("blocks", "block"), [(1, 1), (1, 39), (37, 7)])
def test_each_value_is_within_a_step_and_the_error_is_orthogonal_to_its_row(rng, bits, blocks, block):
    values = (rng.standard_normal((9, blocks, block)) * 10 ** rng.uniform(-6, -3, (9, blocks, 1))).astype(
        np.float32
    )
    values[4] = 0
    flat = values.reshape(9, -1)
    rounded = RoundedRows.joined(
        [RoundedRows.of(flat[:5], bits, block), RoundedRows.of(flat[5:], bits, block)]
    )
    rows = rng.permutation(9)
    assert np.vecdot(rounded[rows], flat[rows]) == pytest.approx(np.vecdot(flat, flat)[rows], rel=1e-5, abs=0)
    errors = np.abs(rounded[rows] - flat[rows]).reshape(values.shape)
    ranges = np.abs(values[rows]).max(axis=2, keepdims=True) * 2 ** (1 / 16)
    assert (errors <= 2 * ranges / 2**bits + 1e-20).all()
    stored = rounded.words.nbytes + rounded.ranges.nbytes + rounded.peaks.nbytes
    assert stored == rounded_bytes(9, blocks * block, bits, block)
