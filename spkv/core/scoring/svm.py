"""SVMs of one speaker against a shared set of impostors (Zhang et al., eq. 11), trained by LIBSVM."""

from typing import NamedTuple

import numpy as np

from spkv.core.arrays import Bools, Float64, Floats, Ints

# Impostor scores differ by about 0.02, so LIBSVM's usual 1e-3 would show in them.
TOLERANCE = 1e-5


class Svm(NamedTuple):
    """f(s) = own_weight · K(speaker, s) + Σ_i impostor_weights[i] · K(impostor i, s) + bias."""

    own_weight: float
    impostor_weights: Float64
    bias: float


class SvmProblem(NamedTuple):
    """gram: the kernel among the impostors. to_impostors, to_itself: the speaker's row of the kernel."""

    gram: Float64
    to_impostors: Floats
    to_itself: float
    cost: float

    def solve(self, negatives: Bools) -> Svm:
        from sklearn.svm import _libsvm  # SVC's checks take five times as long as a fit on 250 impostors

        rows = np.flatnonzero(negatives)
        kernel = np.empty((len(rows) + 1, len(rows) + 1))
        kernel[:-1, :-1] = self.gram if negatives.all() else self.gram[rows].take(rows, axis=1)
        kernel[-1] = kernel[:, -1] = np.append(self.to_impostors[rows], self.to_itself)
        is_speaker = (np.arange(len(kernel)) == len(rows)).astype(float)
        _libsvm.set_verbosity_wrap(0)
        support, _, _, duals, bias, *_ = _libsvm.fit(
            kernel, is_speaker, kernel="precomputed", C=self.cost, tol=TOLERANCE
        )
        # LIBSVM's positive class is the one with the lower label.
        weights = np.zeros(len(self.gram) + 1)
        weights[np.append(rows, len(self.gram))[support]] = -duals[0]
        return Svm(weights[-1], weights[:-1], -bias[0])

    def held_out_scores(self, negatives: Bools, folds: Ints) -> Float64:
        """Each impostor's score by an SVM that was trained without its fold.

        An SVM puts its support vectors at exactly −1, so its own negatives say little about how it scores
        impostors that it has not seen.
        """
        scores = np.empty(len(self.gram))
        for fold in np.unique(folds):
            held = folds == fold
            svm = self.solve(negatives & ~held)
            from_impostors = self.gram[held] @ svm.impostor_weights
            scores[held] = svm.own_weight * self.to_impostors[held] + from_impostors + svm.bias
        return scores
