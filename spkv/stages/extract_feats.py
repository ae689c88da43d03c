"""Compute MFCC features for every utterance of a data directory.

The defaults are the front end of the Symmetric Scoring paper; conf/d-norm.toml has that of the D-norm
paper. The directory's labels travel with the features.

Example:
  spkv extract-feats --config conf/d-norm.toml data/train feats.h5
"""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from spkv.core.arrays import Array, Float32, lengths_of
from spkv.errors import SpkvError
from spkv.io.archive.writer import item_arrays
from spkv.io.audio.cache import read_through_cache
from spkv.io.audio.reader import read_utterances
from spkv.io.audio.sources import Utterance
from spkv.io.datadir.reader import DataDir, read_data_dir
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.parallel.chunks import chunk_slices
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import PerItemOptions
from spkv.stages.engine.parts import SKIPPED, write_in_parts
from spkv.stages.engine.shared_options import allow_pipes_option, channel_option, where_option
from spkv.system.front_end import FrontEnd, FrontEndOptions
from spkv.system.speed import at_speed, check_speeds, items_at_speeds

CHUNK_SECONDS = (120, 900)


@dataclass(frozen=True, kw_only=True)
class Options(PerItemOptions, FrontEndOptions):
    channel: str | None = channel_option()
    allow_pipes: bool = allow_pipes_option()
    audio_cache: Path | None = option(
        None,
        "Keep the decoded audio of compressed files here for other front ends: 115 MB an hour at 8 kHz.",
        metavar="DIR",
        affects_result=False,
    )
    skip_bad: bool = option(False, "List unusable recordings in the archive, instead of failing.")
    where: tuple[str, ...] = where_option("utterances")
    speed: tuple[float, ...] = option(
        (1.0,), "Play the audio at this speed, as a new speaker. May be repeated.", low=0.5, high=2
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_speeds(self.speed)


def run(data_dir: StrPath, feats: StrPath, options: Options = Options()) -> None:
    data = read_data_dir(data_dir)
    # With --skip-bad, whether pipes may run decides what is skipped.
    contents = [data.signature(), item_arrays(data.items), options.skip_bad and options.allow_pipes]
    build = Build("extract-feats", feats, options, contents=contents, files=data.files())
    if build.is_up_to_date():
        return
    files, seconds = data.by_file(data.items.where(options.where))
    chunks = [data.take(np.concatenate(files[part])) for part in chunk_slices(seconds, *CHUNK_SECONDS)]
    front_end = FrontEnd(options)
    task = partial(_extract, front_end, options)
    write_in_parts(build, options, "features", {"front_end": front_end.fingerprint}, task, chunks)


def _extract(front_end: FrontEnd, options: Options, data: DataDir) -> dict[str, Array]:
    how = options.sample_rate, options.channel, options.allow_pipes
    cache = options.audio_cache
    audio = read_through_cache(cache, data, *how) if cache else read_utterances(data.utterances, *how)
    rows, features, skipped = [], [], []
    for row, (utterance, samples) in enumerate(zip(data.utterances, audio, strict=True)):
        try:
            features += [_features(front_end, utterance, samples, speed) for speed in options.speed]
            rows.append(row)
        except SpkvError as error:
            skipped.append(f"{utterance.id}: {error}")
    items = replace(
        items_at_speeds(data.items.take(np.array(rows, int)), options.speed),
        frames=lengths_of(features),
    )
    joined = np.concatenate([np.empty((0, front_end.size), np.float32), *features])
    return {**item_arrays(items), "features": joined, SKIPPED: np.array(skipped, str)}


def _features(
    front_end: FrontEnd, utterance: Utterance, samples: Float32 | SpkvError, speed: float
) -> Float32:
    if isinstance(samples, SpkvError):
        raise samples
    try:
        return front_end(at_speed(samples, speed))
    except SpkvError as error:
        raise SpkvError(f"{utterance.source.path}: {error}.") from error
