"""Another tool's decisions on where the speech is: Kaldi's vad.scp, or RTTM."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spkv.core.arrays import Float64
from spkv.core.speech.stretches import runs_of
from spkv.errors import SpkvError
from spkv.io.audio.sources import CHANNEL_PATTERN, channel_name
from spkv.io.datadir.reader import DataDir
from spkv.io.lists.rttm import read_rttm
from spkv.io.lists.spellings import as_id

# Kaldi's frames are 25 ms long and 10 ms apart. Each decision holds for the 10 ms about its frame's middle.
KALDI_HOP, KALDI_FIRST = 0.01, 0.0075
TOLERANCE_SECONDS = 0.1


class GivenSpeech(NamedTuple):
    """Stretches in seconds from the utterance's start, and its length if the decisions state one."""

    stretches: Float64
    seconds: float | None = None

    def within(self, seconds: float) -> Float64:
        """The stretches, for audio of this length."""
        if self.seconds is not None and abs(self.seconds - seconds) > TOLERANCE_SECONDS:
            raise SpkvError(
                f"it lasts {seconds:.2f} s, but its speech decisions cover {self.seconds:.2f} s at 10 ms each"
            )
        return self.stretches


def read_given_speech(path: Path, data: DataDir, channel: str | None = None) -> dict[str, GivenSpeech]:
    """By utterance. One that the file does not mention is left out. channel: that of sources with none."""
    is_kaldi = path.suffix.lower() in (".scp", ".ark")
    given = _from_kaldi(path, data) if is_kaldi else _from_rttm(path, data, channel and channel_name(channel))
    if not given:
        raise SpkvError(f"{path} names none of the utterances or recordings of {data.items.source}.")
    return given


def _from_kaldi(path: Path, data: DataDir) -> dict[str, GivenSpeech]:
    from spkv.io.exchange.readers import read_entries

    given, wanted = {}, set(data.items.ids.tolist())
    for name, values, place in read_entries(path):
        if values.size != len(values) or not np.isin(values, (0, 1)).all():
            raise SpkvError(f"{place}: '{name}' must be a vector with 0 or 1 for each frame.")
        if name in wanted:
            stretches = KALDI_FIRST + KALDI_HOP * runs_of(values.ravel() == 1)
            given[name] = GivenSpeech(stretches, KALDI_HOP * len(values))
    return given


def _from_rttm(path: Path, data: DataDir, channel: str | None) -> dict[str, GivenSpeech]:
    """RTTM's file is a recording's id or else, if no other audio file has it, a stem."""
    files = read_rttm(path)
    stems = {each.source.path: as_id(Path(each.source.path).stem) for each in data.utterances}
    uses = Counter(stems.values())
    given = {}
    for utterance, recording in zip(data.utterances, data.items.label("recording").tolist(), strict=True):
        stem = stems[utterance.source.path]
        if channels := files.get(recording) or (uses[stem] == 1 and files.get(stem)):
            stretches = _of_channel(channels, utterance.source.channel or channel)
            given[utterance.id] = GivenSpeech(stretches - utterance.start)
    return given


def _of_channel(channels: Mapping[str, Float64], wanted: str | None) -> Float64:
    """Tools write any channel for mono audio, so it counts only where a file has several."""
    if len(channels) > 1 and wanted not in (None, "mix"):
        first = min(channels)
        named = {
            channel_name(name) if re.fullmatch(CHANNEL_PATTERN, name) else name: stretches
            for name, stretches in channels.items()
        }
        return named.get(str(int(wanted) - 1) if first == "0" else wanted, np.empty((0, 2)))
    return np.concatenate(list(channels.values()))
