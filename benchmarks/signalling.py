"""The tones of a telephone line, at 8 kHz."""

import numpy as np

from spkv.core.arrays import Float32

RATE = 8000
# Each is a list of (frequencies, seconds), played in turn.
TONES = {
    "ring, North America": [((440, 480), 2), ((), 4)],
    "ring, Europe": [((425,), 1), ((), 4)],
    "ring, Britain": [((400, 450), 0.4), ((), 0.2), ((400, 450), 0.4), ((), 2)],
    "busy": [((480, 620), 0.5), ((), 0.5)],
    "dial": [((350, 440), 5)],
    "no such number": [((950,), 0.33), ((1400,), 0.33), ((1800,), 0.33), ((), 1)],
    "fax": [((1100,), 0.5), ((), 1), ((2100,), 3)],
    "DTMF": [
        part
        for pair in zip((697, 941, 770, 852) * 3, (1209, 1477, 1336) * 4, strict=True)
        for part in ((pair, 0.12), ((), 0.1))
    ],
}


def tone(name: str, seconds: float) -> Float32:
    """At about -20 dBFS, over faint hiss."""
    parts = [
        sum((np.sin(2 * np.pi * hertz * times) for hertz in frequencies), 0 * times)
        for frequencies, length in TONES[name]
        for times in [np.arange(round(length * RATE)) / RATE]
    ]
    played = 0.1 * np.resize(np.concatenate(parts), round(seconds * RATE))
    return (played + np.random.default_rng(0).normal(0, 3e-4, len(played))).astype(np.float32)
