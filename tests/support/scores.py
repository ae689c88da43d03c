"""Made-up trials with speakers, and systems' scores for them."""

import numpy as np

from spkv.core.items import Items
from spkv.core.scoring.score_set import ScoreSet
from spkv.io.archive.record import Record
from spkv.io.archive.writer import write_archive
from spkv.io.scores import score_arrays


class Experiment:
    """Each speaker has one model and six tests, of which half are short. The key is written at once."""

    def __init__(self, folder, random, speakers=16, prefix="s"):
        self.folder, self.random = folder, random
        self.models = _items("m", np.arange(speakers), np.full(speakers, 2000), prefix)
        self.tests = _items(
            "t", np.repeat(np.arange(speakers), 6), np.tile([300, 2000], 3 * speakers), prefix
        )
        self.model_rows, self.test_rows = np.indices((speakers, 6 * speakers), np.int32).reshape(2, -1)
        self.is_target = self.model_rows == self.test_rows // 6
        self.is_short = self.tests.frames[self.test_rows] == 300
        self.names = [
            f"{model} {test}"
            for model, test in zip(
                self.models.ids[self.model_rows], self.tests.ids[self.test_rows], strict=True
            )
        ]
        self.key = self.write("key", self.is_target.astype(int), "model test label")

    def write(self, name, values, header=""):
        lines = [f"{trial} {value}" for trial, value in zip(self.names, values, strict=True)]
        (self.folder / name).write_text("\n".join([header, *lines]).strip() + "\n")
        return self.folder / name

    def key_with_conditions(self):
        columns = zip(self.is_target, np.where(self.is_short, "short", "long"), strict=True)
        return self.write(
            "key", [f"{int(t)} {condition}" for t, condition in columns], "model test label condition"
        )

    def scores(self, separation=3.0):
        return self.random.normal(size=len(self.names)) + separation * (self.is_target - 0.5)

    def archive(self, name, scores, stage="score-ls"):
        path = self.folder / name
        with write_archive(path, Record("scores", stage)) as writer:
            writer.put(
                score_arrays(ScoreSet(self.models, self.tests, self.model_rows, self.test_rows, scores))
            )
        return path


def _items(side, speakers, frames, prefix):
    labels = {
        "speaker": np.char.add(prefix, speakers.astype(str)),
        "gender": np.array(["f", "m"])[speakers % 2],
    }
    return Items(np.char.add(f"{prefix}{side}", np.arange(len(speakers)).astype(str)), frames, labels)
