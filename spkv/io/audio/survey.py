"""Listening to a corpus once before the work starts: what each utterance holds, or why it is of no use."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from spkv.core.arrays import Float32
from spkv.errors import ResourceError, SpkvError
from spkv.io.audio.reader import cut_utterance, read_sound
from spkv.io.audio.sources import Utterance


class Heard(NamedTuple):
    """digest: equal for equal samples, whatever the format. twin_channels: all channels hold the same."""

    rate: int
    seconds: float
    channels: int
    twin_channels: bool
    digest: bytes


def survey_file(
    utterances: Sequence[Utterance],
    channel: str | None,
    allow_pipes: bool,
    judge: Callable[[Float32, int], str],
) -> list[Heard | str]:
    """For the utterances of one audio file. judge: what is wrong with samples at a rate, if anything."""
    path = utterances[0].source.path
    try:
        sound = read_sound(path, allow_pipes)
        twins = sound.is_mono
    except ResourceError:
        raise
    except SpkvError as error:
        return [str(error)] * len(utterances)
    results: list[Heard | str] = []
    for utterance in utterances:
        try:
            samples = cut_utterance(sound, utterance, channel)
            if fault := judge(samples, sound.rate):
                raise SpkvError(f"{path}: {fault}.")
        except SpkvError as error:
            results.append(str(error))
        else:
            digest = hashlib.sha256(samples.data).digest()
            results.append(Heard(sound.rate, len(samples) / sound.rate, sound.channels, twins, digest))
    return results


def same_audio(heard: Iterable[Heard | str]) -> list[list[int]]:
    """The groups of rows that hold the same samples."""
    rows: dict[bytes, list[int]] = {}
    for row, each in enumerate(heard):
        if isinstance(each, Heard):
            rows.setdefault(each.digest, []).append(row)
    return [group for group in rows.values() if len(group) > 1]
