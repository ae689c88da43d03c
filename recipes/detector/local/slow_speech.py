"""Drawn-out words and lone syllables, as from children and from people who spell. Read speech has none."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator
from scipy import ndimage

from spkv.core.arrays import Float32
from spkv.core.speech.inputs import RATE

HOP, SEARCH = 120, 60  # samples; the search spans the period of a deep voice
WINDOW = np.hanning(2 * HOP + 1)[:-1].astype(np.float32)


def stretched(samples: Float32, factor: float) -> Float32:
    """Slower at the same pitch: each piece is taken where it best goes on from the last (WSOLA)."""
    pieces = sliding_window_view(np.pad(samples, (SEARCH, 4 * HOP)), 2 * HOP)
    hops = int(len(samples) * factor / HOP)
    result, at = np.zeros((hops + 1) * HOP, np.float32), SEARCH
    for hop in range(hops):
        result[hop * HOP :][: 2 * HOP] += WINDOW * pieces[at]
        first = int((hop + 1) * HOP / factor)
        at = first + int(np.argmax(pieces[first : first + 2 * SEARCH] @ pieces[at + HOP]))
    return result


def slow_speech(voices: Sequence[Float32], count: int, rng: Generator) -> list[Float32]:
    """That many recordings: slow phrases and rows of syllables in turn."""
    chosen = (voices[row] for row in rng.integers(len(voices), size=count))
    return [(_syllables if number % 2 else _phrase)(each, rng) for number, each in enumerate(chosen)]


def _phrase(speech: Float32, rng: Generator) -> Float32:
    start = rng.integers(max(1, len(speech) - 3 * RATE))
    return stretched(speech[start : start + 3 * RATE], rng.uniform(1.3, 2.5))


def _syllables(speech: Float32, rng: Generator) -> Float32:
    """Each is cut out about a loud vowel, and followed by a pause."""
    level = ndimage.uniform_filter1d(np.square(speech), RATE // 20)
    vowels = np.flatnonzero((level == ndimage.maximum_filter1d(level, RATE // 3)) & (level > level.max() / 6))
    parts = []
    for middle in rng.choice(vowels, 4):
        before, after = (rng.uniform(0.05, 0.16, 2) * RATE).astype(int)
        syllable = stretched(speech[max(0, middle - before) : middle + after], rng.uniform(1.3, 4))
        place = np.linspace(0, 1, len(syllable), dtype=np.float32)
        fades = np.minimum(np.minimum(place / rng.uniform(0.03, 0.2), place[::-1] / rng.uniform(0.1, 0.5)), 1)
        parts += [syllable * fades, np.zeros(int(rng.uniform(0.3, 2) * RATE), np.float32)]
    return np.concatenate(parts)
