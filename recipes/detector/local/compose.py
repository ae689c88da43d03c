"""Write a MIDI file of random passages, for a synthesiser to turn into music and sound effects.

Usage: compose.py MINUTES SEED OUTPUT.mid
"""

import sys
from collections.abc import Iterator

import numpy as np
from mido import Message, MidiFile, MidiTrack
from numpy.random import Generator

PASSAGE_SECONDS = 5
TICKS_A_SECOND = 960  # MIDI's default tempo and resolution
DRUMS = 9
# General MIDI's strings, voices, brass, reeds and leads, which are the easiest to take for speech.
VOICE_LIKE = [*range(40, 44), *range(52, 61), *range(64, 88), 109, 110, 111]
EFFECTS = range(120, 128)
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 6, 7, 10), tuple(range(12)))

Events = Iterator[tuple[float, Message]]


def part(channel: int, pitches: np.ndarray, beat: float, rng: Generator) -> Events:
    """One instrument's melody or chords, played straight or with slides."""
    is_effect = channel != DRUMS and rng.random() < 0.15
    program = rng.choice(EFFECTS if is_effect else VOICE_LIKE if rng.random() < 0.4 else 120)
    bank = rng.integers(6) if is_effect else 0
    vibrato, reverb = rng.choice([0, 0, 60, 127]), rng.integers(100)
    for control, value in ((120, 0), (0, bank), (1, vibrato), (7, rng.integers(70, 128)), (91, reverb)):
        yield 0, Message("control_change", channel=channel, control=control, value=int(value))
    yield 0, Message("program_change", channel=channel, program=0 if channel == DRUMS else int(program))
    slide = rng.choice([0, 0, 0, 3000, 8000])
    voices, held, rests = rng.choice([1, 1, 1, 2, 3]), rng.uniform(0.4, 1), rng.uniform(0, 0.4)
    place, time = rng.integers(len(pitches) // 6, len(pitches) * 5 // 6), 0.0
    lengths = beat * rng.choice([1, 1, 2, 2, 3, 4, 8], 3)
    while (end := time + rng.choice(lengths)) < PASSAGE_SECONDS:
        place = np.clip(place + rng.integers(-3, 4), 0, len(pitches) - 5)
        notes = rng.integers(35, 82, voices) if channel == DRUMS else pitches[place::2][:voices]
        for note in notes.tolist() if rng.random() > rests else []:
            yield time, Message("note_on", channel=channel, note=note, velocity=int(rng.integers(60, 128)))
            yield time + held * (end - time), Message("note_off", channel=channel, note=note)
        for step, bend in enumerate(np.linspace(*rng.uniform(-slide, slide, 2), 8)):
            yield time + step / 8 * (end - time), Message("pitchwheel", channel=channel, pitch=int(bend))
        time = end


def passage(rng: Generator) -> Events:
    scale, key = SCALES[rng.integers(len(SCALES))], rng.integers(12)
    pitches = np.array([note for note in range(33, 96) if (note - key) % 12 in scale])
    beat = rng.uniform(0.08, 0.3)
    for channel in [*range(rng.choice([1, 1, 2, 3, 4, 5])), *[DRUMS] * (rng.random() < 0.4)]:
        yield from part(channel, pitches, beat, rng)


def compose(minutes: float, rng: Generator) -> MidiFile:
    events = [
        (round((start + time) * TICKS_A_SECOND), message)
        for start in range(0, round(60 * minutes), PASSAGE_SECONDS)
        for time, message in passage(rng)
    ]
    events.sort(key=lambda event: event[0])
    waits = np.diff([tick for tick, _ in events], prepend=0).tolist()
    track = MidiTrack(message.copy(time=wait) for wait, (_, message) in zip(waits, events, strict=True))
    return MidiFile(tracks=[track])


if __name__ == "__main__":
    compose(float(sys.argv[1]), np.random.default_rng(int(sys.argv[2]))).save(sys.argv[3])
