"""Make an enrolment list and a key from a data directory.

The output folder gets `enroll`, and `key`, which also serves as the trial list. A model is never tried on its
own session (utt2session), recording or audio file. Where sessions are unknown, target trials may pair two
files of one sitting, which is easier than real use; the key and the file `notes` then say so.

Example:
  spkv make-trials --enroll-utterances 3 data/eval data/eval_trials
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from spkv.core.items import Items
from spkv.core.trial_design import Model, design_trials
from spkv.errors import SpkvError
from spkv.io.datadir.reader import read_data_dir
from spkv.io.datadir.writer import write_folder
from spkv.io.files.atomic import StrPath
from spkv.options import BaseOptions, option
from spkv.stages.data.summary import counted
from spkv.stages.engine.shared_options import seed_option, where_option

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Options(BaseOptions):
    where: tuple[str, ...] = where_option("utterances")
    enroll_utterances: int = option(1, "Most utterances that enrol a model, all from one session.", low=1)
    models_per_speaker: int = option(3, "Most models of one speaker, each from another session.", low=1)
    max_targets: int = option(100, "Most target trials of one model; more are sampled.", low=1)
    max_nontargets: int = option(2000, "Most non-target trials of one model; more are sampled.", low=1)
    cross_gender: bool = option(False, "Also pair speakers of different genders, which is easier.")
    condition: str | None = option(
        None, "Add a column `condition` with this name.", pattern=r"[\w.-]+", metavar="NAME"
    )
    seed: int = seed_option()


def run(data_dir: StrPath, output: StrPath, options: Options = Options()) -> None:
    data = read_data_dir(data_dir, needs_audio=False)
    data = data.take(data.items.where(options.where))
    items = data.items
    if 0 < (unknown := items.label_or_blank("gender") == "").sum() < len(items) and not options.cross_gender:
        raise SpkvError(
            f"{data_dir}: some genders are known, but not that of '{items.label('speaker')[unknown][0]}', "
            "who would be an easy impostor for both. Complete spk2gender, or use --cross-gender."
        )
    files = np.array([utterance.source.path for utterance in data.utterances])
    models = design_trials(
        items,
        [items.label_or_blank("session"), items.label("recording"), files],
        models_per_speaker=options.models_per_speaker,
        enrolment_size=options.enroll_utterances,
        most_targets=options.max_targets,
        most_nontargets=options.max_nontargets,
        cross_gender=options.cross_gender,
        seed=options.seed,
    )
    if not models:
        raise SpkvError(
            f"{data_dir}: no speaker has two sessions or recordings, so there is no target trial."
        )
    targets, nontargets = (
        sum(len(each.targets) for each in models),
        sum(len(each.nontargets) for each in models),
    )
    if not nontargets:
        raise SpkvError(f"{data_dir}: there is no non-target trial. It takes two speakers of one gender.")
    notes = _notes(items, models)
    enrolment = [" ".join([each.name, *items.ids[each.enrolment]]) for each in models]
    lists = {"enroll": enrolment, "key": _key_lines(items, models, notes, options.condition), "notes": notes}
    write_folder(output, lists)
    log.info(
        "wrote %s: %s, %d target and %d non-target trials",
        output,
        counted(len(models), "model"),
        targets,
        nontargets,
    )
    for note in notes:
        log.warning("%s", note)


def _notes(items: Items, models: Sequence[Model]) -> list[str]:
    notes = []
    unknown, speakers = items.label_or_blank("session") == "", items.label("speaker")
    if doubtful := sum(int((unknown[each.targets] | unknown[each.enrolment].any()).sum()) for each in models):
        notes.append(
            f"Sessions are unknown for {counted(doubtful, 'target trial')}, so enrolment and test may come "
            "from one sitting and the results may be optimistic."
        )
    if (items.label_or_blank("gender") == "").any():
        notes.append(
            "Genders are unknown, so some non-target trials may pair a man with a woman, which is easy."
        )
    if idle := len(set(speakers.tolist()) - {speakers[each.enrolment[0]] for each in models}):
        notes.append(
            f"With only one session or recording, {counted(idle, 'speaker')} served only as impostors."
        )
    return notes


def _key_lines(
    items: Items, models: Sequence[Model], notes: Sequence[str], condition: str | None
) -> Iterator[str]:
    yield from (f"# {note}" for note in notes)
    yield "model test label model_speaker test_speaker" + " condition" * bool(condition)
    ids, speakers = items.ids.tolist(), items.label("speaker").tolist()
    ending = f" {condition}" if condition else ""
    for model in models:
        for label, rows in ("target", model.targets), ("nontarget", model.nontargets):
            middle = f"{label} {speakers[model.enrolment[0]]}"
            yield from [f"{model.name} {ids[row]} {middle} {speakers[row]}{ending}" for row in rows.tolist()]
