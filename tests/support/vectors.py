"""Synthetic embeddings, and reading results back as a user would."""

import numpy as np

from tests.support.commands import spkv


def speakers_of(rng, sessions, between, within, prefix="s"):
    """Vectors by id, `SPEAKER-N`, from a two-covariance model. sessions: the number for each speaker."""
    zero = np.zeros(len(between))
    voices = rng.multivariate_normal(zero + 3, between, len(sessions))
    noise = iter(rng.multivariate_normal(zero, within, sum(sessions)))
    return {
        f"{prefix}{speaker}-{number}": (voice + next(noise)).astype(np.float32)
        for speaker, (voice, count) in enumerate(zip(voices, sessions, strict=True))
        for number in range(count)
    }


def imported(archive, vectors, extractor="synthetic"):
    np.savez(npz := archive.with_suffix(".npz"), **vectors)
    utt2spk = archive.with_suffix(".utt2spk")
    utt2spk.write_text("".join(f"{name} {name.split('-')[0]}\n" for name in vectors))
    spkv("import", "--extractor", extractor, "--utt2spk", utt2spk, npz, archive)
    return archive


def exported(archive, folder, *options):
    spkv("export", *options, archive, folder / "exported.npz")
    with np.load(folder / "exported.npz") as file:
        return dict(file)


def scores_in(archive):
    arrays = exported(archive, archive.parent)
    return {(model, test): score for model, test, score in zip(*arrays.values(), strict=True)}
