"""The mathematics written plainly in float64, for the fast code to be checked against."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import norm

from spkv.core.gmm.mixture import Gmm
from spkv.core.gmm.statistics import Stats


def random_gmm(rng, components, size):
    """Far from the origin and unevenly scaled, as raw cepstra are."""
    scale = rng.uniform(0.1, 10, size)
    means = 100 + scale * rng.standard_normal((components, size))
    variances = scale**2 * rng.uniform(0.5, 2, (components, size))
    return Gmm(rng.dirichlet(np.full(components, 5)), means, variances)


def draw_frames(rng, gmm, count):
    drawn = rng.choice(len(gmm.weights), count, p=gmm.weights)
    return rng.normal(gmm.means[drawn], gmm.deviations[drawn]).astype(np.float32)


def weighted_log_likelihoods(gmm, frames):
    return np.log(gmm.weights) + norm.logpdf(frames[:, None, :], gmm.means, gmm.deviations).sum(axis=2)


def log_likelihoods(gmm, frames):
    return logsumexp(weighted_log_likelihoods(gmm, frames), axis=1)


def posteriors(gmm, frames):
    return np.exp(weighted_log_likelihoods(gmm, frames) - log_likelihoods(gmm, frames)[:, None])


def statistics(gmm, frames, aligned_to=None):
    gamma = posteriors(aligned_to or gmm, frames)
    first = np.einsum("tc,tcf->cf", gamma, (frames[:, None, :] - gmm.means) / gmm.deviations)
    return gamma.sum(axis=0), first.ravel()


def llr(gmm, offset, frames, top):
    world, model = (weighted_log_likelihoods(each, frames) for each in (gmm, gmm.adapted(offset)))
    best = np.argsort(-world, axis=1)[:, :top]
    world, model = (logsumexp(np.take_along_axis(each, best, 1), axis=1) for each in (world, model))
    return np.mean(model - world)


def planted_stats(rng, offsets, components, frames):
    """The statistics of sessions whose true whitened offsets are given."""
    counts = rng.dirichlet(np.full(components, 10), len(offsets)) * frames
    spread = np.repeat(counts, offsets.shape[1] // components, axis=1)
    first = spread * offsets + np.sqrt(spread) * rng.standard_normal(offsets.shape)
    return Stats(counts.astype(np.float32), first.astype(np.float32))


def enrol(jfa, sessions):
    """y and every x by one dense solve, then z: the offset, y and the x's."""
    voices, channels, d = (each.astype(float) for each in (jfa.eigenvoices, jfa.eigenchannels, jfa.residual))
    count = len(sessions)
    design = np.hstack([np.tile(voices, (count, 1)), np.kron(np.eye(count), channels)])
    counts = np.repeat(sessions.counts, jfa.ubm.shape[1], axis=1).astype(float)
    precision = np.eye(design.shape[1]) + design.T @ (counts.reshape(-1, 1) * design)
    factors = np.linalg.solve(precision, design.T @ sessions.first.ravel())
    left = (sessions.first - counts * (design @ factors).reshape(count, -1)).sum(axis=0)
    y, x = np.split(factors, [voices.shape[1]])
    return voices @ y + d * d * left / (1 + d * d * counts.sum(axis=0)), y, x.reshape(count, -1)
