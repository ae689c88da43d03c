"""Looking into archives."""

from spkv.io.archive import Archive
from spkv.io.scores import read_score_set


def scores_by_trial(path):
    scores = read_score_set(Archive(path))
    pairs = zip(scores.models.ids[scores.model_rows], scores.tests.ids[scores.test_rows], strict=True)
    return dict(zip(pairs, scores.scores, strict=True))


def rows_by_id(path, name):
    archive = Archive(path)
    return dict(zip(archive.items.ids, archive.read(name), strict=True))


def frames_by_id(path):
    archive = Archive(path)
    offsets, features = archive.read("offsets"), archive.read("features")
    return {name: features[offsets[row] : offsets[row + 1]] for row, name in enumerate(archive.items.ids)}
