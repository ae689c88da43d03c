"""Settings for a process that is all spkv's: a command, or a cluster's worker."""

import atexit
import gc
import os


def tune_process() -> None:
    """Best called before numpy is imported, which is when BLAS reads its variables."""
    # Work is spread over chunks, so a BLAS thread pool would only cost start-up time.
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ[variable] = "1"
    # Searching the imported libraries for garbage, while they load and again at exit, takes half a second.
    gc.set_threshold(200_000, 20, 20)
    atexit.register(gc.freeze)
    # Once glibc has freed a block this large, it keeps smaller ones for reuse, which saves page faults.
    bytes(30 << 20)
