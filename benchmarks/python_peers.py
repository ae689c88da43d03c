"""The front end and one UBM EM pass beside python_speech_features and scikit-learn, in one process.

It needs nothing but spkv and LibriSpeech (SPKV_LIBRISPEECH), and takes about a minute.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import python_speech_features
from corpus import RATE, real_speech
from measure import hardware, restart_on_one_thread
from sklearn.mixture import GaussianMixture

from spkv.core.features.mfcc import Mfcc
from spkv.core.gmm import training
from spkv.system.front_end import FrontEnd, FrontEndOptions

COMPONENTS, FRAMES = 1024, 100_000


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """The least CPU time of three runs, and the result."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def report(stage: str, peer: str, theirs: float, ours: float, difference: float) -> None:
    print(f"| {stage} | {peer} | {theirs:.2f} | {ours:.3f} | {theirs / ours:.0f}× | {difference:.0e} |")


def mfcc(recordings: list[np.ndarray]) -> None:
    settings = {"nfilt": 24, "nfft": 256, "lowfreq": 300, "highfreq": 3400, "winfunc": np.hamming}
    ours = Mfcc(RATE, 25, 10, 0.97, 24, (300, 3400), 12)
    their_time, expected = timed(
        lambda: [python_speech_features.mfcc(x, RATE, **settings) for x in recordings]
    )
    our_time, result = timed(lambda: [ours(samples).T for samples in recordings])
    difference = np.median(np.abs(np.concatenate(result) - np.concatenate(expected)))
    report(f"MFCC, {len(recordings) / 120:.1f} h", "python_speech_features", their_time, our_time, difference)


def em_pass(recordings: list[np.ndarray]) -> None:
    front_end, rng = FrontEnd(FrontEndOptions()), np.random.default_rng(0)
    frames = rng.permutation(np.concatenate([front_end(samples) for samples in recordings]))[:FRAMES]
    gmm = training.grow(frames, COMPONENTS, 0.01, rng)
    peer = GaussianMixture(COMPONENTS, covariance_type="diag")

    def their_pass() -> np.ndarray:
        # `fit` would end with a second E-step, so its two steps are called directly.
        peer.weights_, peer.means_, peer.precisions_cholesky_ = (
            values.astype(np.float32) for values in (gmm.weights, gmm.means, 1 / gmm.deviations)
        )
        peer._m_step(frames, peer._e_step(frames)[1])
        return peer.means_

    their_time, expected = timed(their_pass)
    our_time, result = timed(lambda: training.maximization(gmm, training.expectation(gmm, frames), 0.01, rng))
    stage = f"EM pass, {len(frames):,} frames, {COMPONENTS} × 39"
    report(stage, "scikit-learn, float32", their_time, our_time, np.median(np.abs(result.means - expected)))


if __name__ == "__main__":
    restart_on_one_thread()
    with tempfile.TemporaryDirectory() as folder:
        speech = np.array(real_speech(Path(sys.argv[1] if sys.argv[1:] else folder)))
    pieces = list(speech[: len(speech) // (30 * RATE) * 30 * RATE].reshape(-1, 30 * RATE))
    print(f"{hardware()}\n\n| Stage | Peer | Peer, CPU s | spkv, CPU s | Ratio | Median difference |")
    print("|---|---|--:|--:|--:|--:|")
    mfcc(pieces)
    em_pass(pieces)
