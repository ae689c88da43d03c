"""scikit-learn's side of Monte-Carlo KL2: UBM MODELS COUNT, with 10,000 plain samples each way.

It prints the CPU and wall seconds of the estimation alone, then each model's KL2 and standard error.
"""

import sys
import time

import h5py
import numpy as np
from sklearn.mixture import GaussianMixture

SAMPLES = 10000


def mixture(weights: np.ndarray, means: np.ndarray, variances: np.ndarray, seed: int) -> GaussianMixture:
    model = GaussianMixture(len(weights), covariance_type="diag", random_state=seed)
    model.weights_, model.means_, model.covariances_ = weights, means, variances
    model.precisions_cholesky_ = variances**-0.5
    return model


ubm, offsets = h5py.File(sys.argv[1]), h5py.File(sys.argv[2])["offset"][: int(sys.argv[3])]
weights, means, variances = (ubm[name][:] for name in ("weights", "means", "variances"))
results = []
cpu, wall = time.process_time(), time.perf_counter()
for number, offset in enumerate(offsets):
    world = mixture(weights, means, variances, 2 * number)
    model = mixture(
        weights, means + np.sqrt(variances) * offset.reshape(means.shape), variances, 2 * number + 1
    )
    ratios = []
    for p, q in ((model, world), (world, model)):
        frames = p.sample(SAMPLES)[0]
        ratios.append(p.score_samples(frames) - q.score_samples(frames))
    results += [np.mean(ratios, axis=1).sum(), np.sqrt(np.var(ratios, axis=1).sum() / SAMPLES)]
print(time.process_time() - cpu, time.perf_counter() - wall, *results)
