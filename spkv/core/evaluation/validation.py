"""How well a calibration did on its trials, and how sure its weights are."""

from dataclasses import dataclass

import numpy as np

from spkv.core.arrays import Bools, Float64
from spkv.core.evaluation.intervals import CONFIDENCE
from spkv.core.evaluation.metrics import Detection

CURVE = np.linspace(-15, 15, 301)


@dataclass(frozen=True, eq=False)
class Validation:
    """figures: the EER, Cllr and minCllr. errors: the miss and false-accept rates at each ratio of CURVE.

    Both are of cross-validated ratios if `folds` is not 0. covariance: of the calibration's weights.
    """

    figures: Float64
    errors: Float64
    covariance: Float64
    speakers: int
    folds: int

    @classmethod
    def of(
        cls, ratios: Float64, is_target: Bools, covariance: Float64, speakers: int, folds: int
    ) -> "Validation":
        detection = Detection.of(ratios, is_target)
        figures = np.array([detection.hull.eer(), detection.cllr(), detection.hull.min_cllr()])
        return cls(figures, np.array(detection.error_rates(CURVE)), covariance, speakers, folds)

    def errors_at(self, threshold: float) -> tuple[float, float]:
        misses, false_accepts = (float(np.interp(threshold, CURVE, each)) for each in self.errors)
        return misses, false_accepts

    def margins(self, terms: Float64) -> Float64:
        """Half the width of each ratio's interval. terms: as `Calibration.terms` gives them."""
        from scipy.special import stdtrit

        spread = np.sqrt(np.vecdot(terms @ self.covariance, terms).clip(0))
        return spread * stdtrit(max(self.speakers - 1, 1), (1 + CONFIDENCE) / 2)
