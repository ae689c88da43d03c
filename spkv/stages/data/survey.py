"""Decoding all the audio of a data directory, to find what is wrong with it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from spkv.core.arrays import Float32
from spkv.core.features.resample import resample
from spkv.errors import SpkvError
from spkv.io.audio.sources import channel_name
from spkv.io.audio.survey import Heard, survey_file
from spkv.io.datadir.reader import DataDir
from spkv.options import BaseOptions, option
from spkv.parallel.runner import local_runner
from spkv.stages.engine.options import jobs_option
from spkv.system.front_end import FrontEnd, FrontEndOptions


@dataclass(frozen=True, kw_only=True)
class SurveyOptions(BaseOptions):
    lowest_rate: int = option(8000, "A recording sampled below this rate, in Hz, is a problem.", low=1)
    require_speech: bool = option(
        False, "A recording in which the default front end finds no speech is a problem."
    )
    jobs: int | None = jobs_option()


def survey(
    data: DataDir, options: SurveyOptions, channel: str | None, allow_pipes: bool = False
) -> list[Heard | str]:
    """What each utterance holds, or what is wrong with it."""
    groups, _ = data.by_file(np.arange(len(data.utterances)))
    files = [[data.utterances[row] for row in rows] for rows in groups]
    task = partial(
        survey_file, channel=channel and channel_name(channel), allow_pipes=allow_pipes, judge=_judge(options)
    )
    with local_runner(options.jobs) as runner:
        return [each for part in runner.map(task, files, "reading audio") for each in part]


def _judge(options: SurveyOptions) -> Callable[[Float32, int], str]:
    settings = FrontEndOptions(mva=False, deltas=0, normalization="none")
    front_end = FrontEnd(settings) if options.require_speech else None

    def fault_of(samples: Float32, rate: int) -> str:
        if rate < options.lowest_rate:
            return f"its rate of {rate} Hz is below {options.lowest_rate} Hz"
        if np.ptp(samples) == 0:
            return "is silent"
        try:
            if front_end:
                front_end(resample(samples, rate, settings.sample_rate))
        except SpkvError as error:
            return str(error)
        return ""

    return fault_of
