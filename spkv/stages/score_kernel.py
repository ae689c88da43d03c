"""Score trials by a kernel on the speaker factors, with no SVM (Zhang et al., eq. 12 to 15).

BACKGROUND is a JFA model with eigenvoices. TESTS and the Z cohort are features, statistics, or models that
are enrolled already.

Example:
  spkv score-kernel --kernel cosine jfa.h5 models.h5 stats.h5 trials cosine.h5
"""

from dataclasses import dataclass
from typing import Literal

from spkv.io.archive import Archive
from spkv.io.background import BACKGROUNDS
from spkv.io.files.atomic import StrPath
from spkv.options import option
from spkv.stages.scorers.driver import ScoringOptions, write_scores
from spkv.stages.scorers.kernel_options import KernelOptions
from spkv.system.source import TEST_KINDS


@dataclass(frozen=True, kw_only=True)
class Options(KernelOptions, ScoringOptions):
    kernel: Literal["linear", "cosine", "gaussian", "polynomial"] = option("cosine", "The kernel.")


def run(
    background: StrPath,
    models: StrPath,
    tests: StrPath,
    trials: StrPath,
    scores: StrPath,
    options: Options = Options(),
) -> None:
    archives = Archive(background, *BACKGROUNDS), Archive(models, "models"), Archive(tests, *TEST_KINDS)
    write_scores("score-kernel", *archives, trials, scores, options, TEST_KINDS)
