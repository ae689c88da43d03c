"""Resemblyzer's d-vectors with spectralcluster, as in Wang et al. (2018), printing RTTM.

Usage: resemblyzer_diarize.py SPEECH.rttm AUDIO...
It has no detector that keeps times, so it is given that of spkv for free. It looks for 2 to 7 speakers.
"""

import sys
from pathlib import Path

import librosa
import numpy as np
import torch
from resemblyzer import VoiceEncoder, normalize_volume
from spectralcluster import RefinementOptions, SpectralClusterer, ThresholdType, configs

RATE, WINDOWS_A_SECOND, BLOCK_SECONDS = 16000, 2.5, 240

torch.set_num_threads(1)
speech: dict[str, list[tuple[float, float]]] = {}
for cells in map(str.split, Path(sys.argv[1]).read_text().splitlines()):
    speech.setdefault(cells[1], []).append((float(cells[3]), float(cells[4])))
encoder = VoiceEncoder("cpu", verbose=False)
# The best of ten settings on conversations of the development speakers.
refinement = RefinementOptions(
    gaussian_blur_sigma=0.2,
    p_percentile=0.9,
    thresholding_soft_multiplier=0.01,
    thresholding_type=ThresholdType.RowMax,
    refinement_sequence=configs.ICASSP2018_REFINEMENT_SEQUENCE,
)
clusterer = SpectralClusterer(
    2, 7, refinement_options=refinement, custom_dist="cosine", max_spectral_size=2000
)

for path in map(Path, sys.argv[2:]):
    samples = normalize_volume(librosa.load(path, sr=RATE)[0], -30, increase_only=True)
    times = np.concatenate([np.arange(round(a * 100), round((a + b) * 100)) for a, b in speech[path.stem]])
    frames = samples[: len(samples) // 160 * 160].reshape(-1, 160)
    times = times[times < len(frames)]
    vectors, centres = [], []
    for start in range(0, len(times), BLOCK_SECONDS * 100):
        block = frames[times[start : start + BLOCK_SECONDS * 100]].ravel()
        _, partial, slices = encoder.embed_utterance(block, return_partials=True, rate=WINDOWS_A_SECOND)
        vectors.append(partial)
        centres += [start + (each.start + each.stop) / 320 for each in slices]
    labels = clusterer.predict(np.concatenate(vectors).astype(float))
    labels = labels[np.interp(np.arange(len(times)), centres, np.arange(len(centres))).round().astype(int)]
    starts = np.flatnonzero((np.diff(labels, prepend=-1) != 0) | (np.diff(times, prepend=0) > 50))
    for first, last in zip(starts, np.append(starts[1:], len(times)) - 1, strict=True):
        start, length = times[first] / 100, (times[last] + 1 - times[first]) / 100
        print(f"SPEAKER {path.stem} 1 {start:.2f} {length:.2f} <NA> <NA> s{labels[first]:.0f} <NA> <NA>")
