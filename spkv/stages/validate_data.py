"""List every problem in a data directory, and sum up its speakers, hours and rates.

It checks the lists against each other and decodes all the audio. It finds missing, truncated and silent
recordings, segments out of range, and the same audio under two ids, even if one is a lossy copy. The status
is 1 if there is a problem.

Example:
  spkv validate-data data/train
"""

from dataclasses import dataclass

from spkv.errors import SpkvError, listing
from spkv.io.audio.survey import AudioFacts, same_audio
from spkv.io.datadir.lists import Problems
from spkv.io.datadir.reader import read_data_dir
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.data.summary import counted, describe
from spkv.stages.data.survey import SurveyOptions, survey
from spkv.stages.engine.shared_options import allow_pipes_option, channel_option


@dataclass(frozen=True, kw_only=True)
class Options(SurveyOptions):
    audio: bool = option(True, "Decode the audio. Without it, only the lists are checked.")
    channel: str | None = channel_option()
    allow_pipes: bool = allow_pipes_option()


def run(data_dir: StrPath, options: Options = Options()) -> str:
    """The summary of a sound directory. Otherwise the error lists the problems."""
    found = Problems()
    data = read_data_dir(data_dir, found, needs_audio=False)
    listens = options.audio and data.has_audio
    surveyed = survey(data, options, options.channel, options.allow_pipes) if listens else []
    ids = data.items.ids.tolist()
    problems = [
        *found.errors,
        *found.warnings,
        *(f"{ids[row]}: {each}" for row, each in enumerate(surveyed) if isinstance(each, str)),
        *(f"{', '.join(ids[row] for row in rows)}: the same audio." for rows in same_audio(surveyed)),
    ]
    summary = describe(data, [each for each in surveyed if isinstance(each, AudioFacts)])
    if problems:
        title = f"{data_dir} ({summary}) has {counted(len(problems), 'problem')}"
        raise SpkvError(listing(title, problems, limit=len(problems)))
    return f"{data_dir}: {summary}. No problems{'' if listens else ' in the lists'}."


def render(result: str, options: Options) -> str:
    return result
