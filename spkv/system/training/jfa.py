"""Training a Joint Factor Analysis model: V, then U, then D."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Literal

import numpy as np

from spkv.core.arrays import Float32, Ints, lengths_of
from spkv.core.factors.jfa import RELEVANCE, Enroller, Jfa, residual_em_step, residual_offsets
from spkv.core.factors.subspace import Subspace
from spkv.core.gmm.mixture import Gmm
from spkv.core.gmm.statistics import Stats, join_stats
from spkv.errors import SpkvError, UsageError
from spkv.options import BaseOptions, option
from spkv.parallel.runner import Runner
from spkv.system.source import Source
from spkv.system.training.options import seed_option
from spkv.system.training.subspace import SubspaceTrainer, item_chunks

# Each speaker's rows in the input.
Speakers = Sequence[Ints]
log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class JfaOptions(BaseOptions):
    eigenvoices: int = option(
        0, "Rank of V. It needs many more speakers than this to help.", low=0, high=2000
    )
    eigenchannels: int = option(40, "Rank of U.", low=0, high=2000)
    residual: Literal["relevance", "trained"] = option(
        "relevance", "D is that of relevance MAP, or trained by EM."
    )
    relevance: float = option(RELEVANCE, "Relevance factor.", above=0)
    d_holdout: float = option(
        0.2, "Share of the speakers kept from V to train D on. With 0, both use all of them.", low=0, below=1
    )
    iterations: int = option(10, "EM iterations for each matrix.", low=1, high=1000)
    min_sessions: int | None = option(
        None, "Leave out speakers with fewer sessions. By default 2 with eigenchannels, else 1.", low=1
    )
    extend: bool = option(False, "Keep BACKGROUND's V, U and D, and stack more eigenchannels on its U.")
    seed: int = seed_option()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.extend and self.eigenchannels == 0:
            raise UsageError("--extend needs --eigenchannels above 0.")


def train_jfa(
    start: Gmm | Jfa,
    source: Source,
    rows: Ints,
    options: JfaOptions,
    runner: Runner,
    folder: Path | None = None,
) -> Jfa:
    """Train on these rows of features or statistics with speaker labels. `folder` keeps the checkpoints.

    start: a UBM or, to extend, a JFA model.
    """
    model = start if isinstance(start, Jfa) else Jfa.relevance_map(start, options.relevance)
    trainer = SubspaceTrainer(model.ubm, runner, folder, options.iterations, options.seed)
    source, rows = trainer.statistics(source, rows)
    speakers = _enough_sessions(source.items.by_speaker(rows)[1], options)
    for_voices, for_residual = _hold_out(speakers, options)
    _check_ranks(source.items.source, speakers, for_voices, options)
    if not options.extend:
        model = replace(model, eigenvoices=_train_voices(trainer, source, for_voices, options.eigenvoices))
    channels = _train_channels(trainer, source, speakers, model, options)
    model = replace(model, eigenchannels=np.hstack([model.eigenchannels, channels]))
    if options.residual == "trained" and not options.extend:
        model = replace(model, residual=_train_residual(trainer, source, for_residual, model))
    return model


def _enough_sessions(speakers: Speakers, options: JfaOptions) -> Speakers:
    fewest = options.min_sessions or (2 if options.eigenchannels else 1)
    kept = [rows for rows in speakers if len(rows) >= fewest]
    log.info("%d sessions of %d speakers", sum(map(len, kept)), len(kept))
    if len(kept) < len(speakers):
        log.info("left out %d speakers with fewer than %d sessions", len(speakers) - len(kept), fewest)
    return kept


def _hold_out(speakers: Speakers, options: JfaOptions) -> tuple[Speakers, Speakers]:
    """The speakers for V, and those for D: V explains its own speakers so well that D would collapse."""
    if options.residual != "trained" or options.extend or not (options.eigenvoices and options.d_holdout):
        return speakers, speakers
    held = np.random.default_rng(options.seed).permutation(len(speakers)) < options.d_holdout * len(speakers)
    return list(compress(speakers, ~held)), list(compress(speakers, held))


def _check_ranks(name: str, speakers: Speakers, for_voices: Speakers, options: JfaOptions) -> None:
    if not speakers:
        raise SpkvError(
            f"{name}: no speaker has enough sessions. Eigenchannels need several of each speaker."
        )
    if not options.extend and len(for_voices) < options.eigenvoices:
        raise SpkvError(
            f"{name}: {len(for_voices)} speakers are too few for {options.eigenvoices} eigenvoices. "
            "Use more speakers or a lower --eigenvoices."
        )
    if (repeats := sum(len(rows) - 1 for rows in speakers)) < options.eigenchannels:
        raise SpkvError(
            f"{name}: {len(speakers)} speakers with {repeats} sessions beyond their first are too few for "
            f"{options.eigenchannels} eigenchannels. Use more sessions or a lower --eigenchannels."
        )


def _train_voices(trainer: SubspaceTrainer, source: Source, speakers: Speakers, rank: int) -> Float32:
    chunks = [speakers[part] for part in item_chunks(np.ones(len(speakers), int))]
    return trainer.train("eigenvoices", rank, partial(_pooled, trainer.ubm, source), chunks)


def _train_channels(
    trainer: SubspaceTrainer, source: Source, speakers: Speakers, model: Jfa, options: JfaOptions
) -> Float32:
    if options.eigenchannels == 0:
        return model.eigenchannels
    parts = item_chunks(lengths_of(speakers))
    task = partial(_speaker_factors, Subspace(model.eigenvoices, len(model.ubm.weights)), model.ubm, source)
    factors = trainer.runner.map(task, [speakers[part] for part in parts], "speaker factors")
    chunks = [(speakers[part], y) for part, y in zip(parts, factors, strict=True)]
    del task  # its Gram matrices are the largest thing in memory
    known_channels = Subspace(model.eigenchannels, len(model.ubm.weights))
    load = partial(_sessions_less_speaker, model, known_channels, source)
    return trainer.train("eigenchannels", options.eigenchannels, load, chunks)


def _train_residual(trainer: SubspaceTrainer, source: Source, speakers: Speakers, model: Jfa) -> Float32:
    chunks = [speakers[part] for part in source.group_chunks(speakers)]
    left = join_stats(
        list(trainer.runner.map(partial(_left_over, Enroller(model), source), chunks, "residual"))
    )
    residual = model.residual
    for iteration in range(1, trainer.iterations + 1):
        residual, objective = residual_em_step(left, residual)
        log.info("residual, iteration %d: objective %.4f an item", iteration, objective / len(left))
    return residual


def _pooled(ubm: Gmm, source: Source, speakers: Speakers) -> Stats:
    batches = (speakers[part] for part in source.group_chunks(speakers))
    return join_stats(
        [source.stats(ubm, np.concatenate(batch)).pooled(lengths_of(batch)) for batch in batches]
    )


def _speaker_factors(voices: Subspace, ubm: Gmm, source: Source, speakers: Speakers) -> Float32:
    if voices.rank == 0:
        return np.zeros((len(speakers), 0), np.float32)
    return voices.factors(_pooled(ubm, source, speakers))


def _sessions_less_speaker(
    model: Jfa, known_channels: Subspace, source: Source, chunk: tuple[Speakers, Float32]
) -> Stats:
    """Less V y or, with no eigenvoices, the speaker's pooled MAP offset; then less the known channels."""
    speakers, y = chunk
    sessions, sizes = source.stats(model.ubm, np.concatenate(speakers)), lengths_of(speakers)
    offsets = y @ model.eigenvoices.T if y.size else residual_offsets(sessions.pooled(sizes), model.residual)
    return known_channels.residual(sessions.recentred(np.repeat(offsets, sizes, axis=0)))


def _left_over(enroller: Enroller, source: Source, speakers: Speakers) -> Stats:
    sessions = source.stats(enroller.jfa.ubm, np.concatenate(speakers))
    return enroller.remove_subspaces(sessions, lengths_of(speakers))[0]
