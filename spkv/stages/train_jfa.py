"""Train a Joint Factor Analysis model: eigenvoices V, eigenchannels U and the diagonal residual D.

BACKGROUND is a UBM, or a JFA model with --extend. INPUT is features or statistics with speaker labels;
each utterance is one session. The output embeds the UBM.

Example:
  spkv train-jfa --eigenvoices 300 --eigenchannels 100 ubm.h5 phone.h5 jfa.h5
  spkv train-jfa --extend --eigenchannels 50 jfa.h5 microphone.h5 jfa_stacked.h5
"""

from dataclasses import dataclass

from spkv.io.archive import Archive
from spkv.io.archive.fingerprints import shared_fingerprints
from spkv.io.archive.record import digest_of
from spkv.io.background import BACKGROUNDS, jfa_arrays, read_jfa, read_ubm
from spkv.io.files.atomic import StrPath
from spkv.stages.engine.build import Build
from spkv.stages.engine.options import ParallelOptions
from spkv.stages.engine.shared_options import where_option
from spkv.system.source import INPUTS, Source
from spkv.system.training.jfa import JfaOptions, train_jfa


@dataclass(frozen=True, kw_only=True)
class Options(ParallelOptions, JfaOptions):
    where: tuple[str, ...] = where_option("sessions")


def run(background: StrPath, input: StrPath, jfa: StrPath, options: Options = Options()) -> None:
    base = Archive(background, "jfa") if options.extend else Archive(background, *BACKGROUNDS)
    sessions = Archive(input, *INPUTS)
    fingerprints = shared_fingerprints(base, sessions)
    build = Build("train-jfa", jfa, options, [base, sessions], learns_from=[(sessions, options.where)])
    if build.is_up_to_date():
        return
    start = read_jfa(base) if options.extend else read_ubm(base)
    with build.workspace() as folder, options.runner(folder) as runner:
        model = train_jfa(
            start, Source.of(sessions), sessions.items.where(options.where), options, runner, folder
        )
    arrays = jfa_arrays(model)
    build.write("jfa", fingerprints | {"jfa": digest_of(*arrays.values())}, arrays)
