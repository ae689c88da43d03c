"""Monte-Carlo Kullback-Leibler distances between a speaker model and the world (Ben et al., eq. 3)."""

from typing import NamedTuple

import numpy as np

from spkv.core.arrays import Float32, Float64, Floats
from spkv.core.gmm.alignment import BEAM, Aligner
from spkv.core.gmm.mixture import Gmm

SAMPLES_AT_ONCE = 1 << 14


class Divergence(NamedTuple):
    kl_client: float
    kl_impostor: float
    kl2: float
    standard_error: float


def monte_carlo_kl(
    world: Gmm, offset: Floats, samples: int, rng: np.random.Generator, beam: float = BEAM
) -> Divergence:
    """KL(model‖world), KL(world‖model), their sum and its standard error, from `samples` draws each way.

    Components are drawn by strata of the weights, and both directions share the component and the noise,
    so most of the sampling error cancels in the sum.
    """
    model = world.adapted(offset)
    in_world, in_model = Aligner(world, beam), Aligner(model, beam)
    world_means, model_means, deviations = (
        array.astype(np.float32) for array in (world.means, model.means, world.deviations)
    )

    def llr(frames: Float32) -> Float64:
        return in_model.log_likelihoods(frames) - in_world.log_likelihoods(frames)

    positions = (np.arange(samples) + rng.random(samples)) / samples
    components = np.searchsorted(np.cumsum(world.weights)[:-1], positions)
    client, impostor = np.empty(samples), np.empty(samples)
    for start in range(0, samples, SAMPLES_AT_ONCE):
        rows = slice(start, start + SAMPLES_AT_ONCE)
        drawn = components[rows]
        noise = deviations[drawn] * rng.standard_normal((len(drawn), world.shape[1]), np.float32)
        client[rows] = llr(model_means[drawn] + noise)
        impostor[rows] = -llr(world_means[drawn] + noise)

    # Neighbouring draws are from neighbouring strata, so their differences measure the error that is left.
    both = client + impostor
    standard_error = np.sqrt(np.mean(np.diff(both) ** 2) / (2 * samples))
    return Divergence(client.mean(), impostor.mean(), both.mean(), standard_error)
