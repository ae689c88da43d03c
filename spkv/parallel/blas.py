"""Work is spread over chunks, so a BLAS thread pool would only cost start-up time and change the rounding."""

import os


def single_threaded_blas() -> None:
    """Call this before numpy is imported."""
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
