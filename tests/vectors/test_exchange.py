import gzip
import os
import pickle
import threading

import kaldiio
import numpy as np
import pytest

from spkv.io.archive import Archive
from tests.support.commands import refused, spkv
from tests.support.vectors import exported, imported, scores_in

IDS = ["id10270/x6u/00001.wav", "b", "Zoë"]


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def vectors(rng):
    return {name: rng.standard_normal(5, np.float32) for name in IDS}


@pytest.fixture
def matrices(rng):
    return {name: rng.standard_normal((12 + row, 5), np.float32) for row, name in enumerate(IDS)}


def read_back(tmp_path, *arguments):
    spkv("import", "--extractor", "x", *arguments, "in.h5")
    return exported("in.h5", tmp_path)


def refusal(tmp_path, *arguments, status=1):
    message = refused("import", "--extractor", "x", *arguments, "in.h5", status=status)
    assert not list(tmp_path.glob("*in.h5*"))
    return message


@pytest.mark.parametrize("data", ["vectors", "matrices"])
@pytest.mark.parametrize("file", ["a.ark", "a.scp", "text.ark", "text.scp", "double.ark", "a.npz"])
def test_import_reads_what_others_write(tmp_path, request, data, file):
    arrays = request.getfixturevalue(data)
    kaldiio.save_ark("a.ark", arrays, scp="a.scp")
    kaldiio.save_ark("text.ark", arrays, scp="text.scp", text=True)
    kaldiio.save_ark("double.ark", {name: values.astype(float) for name, values in arrays.items()})
    np.savez_compressed("a.npz", **arrays)
    np.testing.assert_equal(read_back(tmp_path, file), arrays)
    assert Archive("in.h5").kind == ("vectors" if data == "vectors" else "features")


@pytest.mark.parametrize("data", ["vectors", "matrices"])
def test_export_writes_what_others_read(tmp_path, request, data):
    np.savez("a.npz", **(arrays := request.getfixturevalue(data)))
    read_back(tmp_path, "a.npz")
    spkv("export", "--scp", "out.scp", "in.h5", "out.ark")
    spkv("export", "in.h5", "out.txt")
    spkv("export", "in.h5", "out.txt.gz")
    for found in (kaldiio.load_scp("out.scp").items(), *map(kaldiio.load_ark, ("out.ark", "out.txt"))):
        np.testing.assert_equal(found := dict(found), arrays)
        assert list(found) == sorted(IDS, key=str.encode)
    np.testing.assert_equal(read_back(tmp_path, "out.txt.gz"), arrays)


def test_the_usual_shapes_of_embeddings(tmp_path, vectors):
    np.savez("table.npz", embeddings=np.array(list(vectors.values())), names=IDS)
    np.savez("batched.npz", **{name: values[None, None] for name, values in vectors.items()})
    for row, values in enumerate(vectors.values()):
        np.save(f"my {row}.npy", values)
    (tmp_path / "npy.scp").write_text("".join(f"{name}\tmy {row}.npy\r\n" for row, name in enumerate(IDS)))
    for file in ("table.npz", "batched.npz", "npy.scp"):
        np.testing.assert_equal(read_back(tmp_path, file), vectors)


def test_text_as_people_save_it(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"\xef\xbb\xbfa  [ 0 0.5 ]\r\n\r\nb\t[1, -2e-1]")
    np.testing.assert_equal(read_back(tmp_path, "a.txt"), {"a": [0, 0.5], "b": np.float32([1, -0.2])})


def test_compressed_matrices_and_ranges(tmp_path, matrices):
    kaldiio.save_ark("a.ark", matrices, scp="a.scp", compression_method=2)
    (tmp_path / "cut.scp").write_text((tmp_path / "a.scp").read_text().replace("\n", "[2:4]\n"))
    for name, values in read_back(tmp_path, "cut.scp").items():
        np.testing.assert_allclose(values, matrices[name][2:5], atol=0.03)
    (tmp_path / "in.h5").unlink()
    (tmp_path / "cut.scp").write_text((tmp_path / "a.scp").read_text().replace("\n", "[2:15]\n"))
    assert "line 1" in (message := refusal(tmp_path, "cut.scp"))
    assert "the range is outside" in message


def test_labels_travel_and_a_changed_ark_is_read_again(tmp_path, vectors):
    kaldiio.save_ark("a.ark", vectors, scp="a.scp")
    for name, values in {"utt2spk": "ppq", "frames": "789", "rooms": "xyx"}.items():
        (tmp_path / name).write_text("".join(f"{i} {v}\n" for i, v in zip(IDS, values, strict=True)))
    (tmp_path / "genders").write_text("p Male\nq F\nabsent f\n")
    lists = ("--utt2spk", "utt2spk", "--spk2gender", "genders", "--utt2num-frames", "frames")
    read_back(tmp_path, *lists, "--label", "room=rooms", "a.scp")
    items = Archive("in.h5").items
    assert items.frames.tolist() == [7, 8, 9]
    assert ["".join(items.labels[name]) for name in ("speaker", "gender", "room")] == ["ppq", "mmf", "xyx"]
    assert list(exported("in.h5", tmp_path, "--where", "gender=f")) == ["Zoë"]
    doubled = {name: 2 * values for name, values in vectors.items()}
    kaldiio.save_ark("a.ark", doubled)
    np.testing.assert_equal(read_back(tmp_path, *lists, "--label", "room=rooms", "a.scp"), doubled)


def test_an_utterance_without_a_speaker_is_refused(tmp_path, vectors):
    np.savez("a.npz", **vectors)
    (tmp_path / "utt2spk").write_text(f"{IDS[0]} p\nb p\n")
    assert "utt2spk has no line for:\n  Zoë" in refusal(tmp_path, "--utt2spk", "utt2spk", "a.npz")


def test_all_bad_vectors_are_listed_together(tmp_path):
    bad = {"short": [1, 2], "nan": [1, np.nan, 2], "inf": [np.inf] * 3, "zero": [0] * 3, "2d": np.eye(3)}
    np.savez("a.npz", good=[1, 2, 3], **bad, **{"two words": [1, 2, 3]})
    np.savez("b.npz", good=[1, 2, 3])
    message = refusal(tmp_path, "a.npz", "b.npz")
    for cause in (
        "a.npz: 'short' has length 2, but the first has 3",
        "'nan' holds NaN",
        "'inf' holds a value of inf",
        "'zero' is all zeros",
        "'2d' has the shape (3, 3)",
        "holds white space",
        "b.npz: 'good' is also in a.npz",
    ):
        assert cause in message


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


def test_nothing_is_run_or_unpickled(tmp_path, vectors):
    (tmp_path / "pipe.scp").write_text("a touch sprung |\n")
    assert "line 1: is a shell command" in refusal(tmp_path, "pipe.scp")
    kaldiio.save_ark("a.ark", vectors)
    (tmp_path / "b.ark").write_bytes((tmp_path / "a.ark").read_bytes() + b"c PKL" + pickle.dumps(Trap()))
    np.savez("a.npz", a=np.array([Trap()]))
    for file in ("b.ark", "a.npz"):
        assert "cannot be read" in refusal(tmp_path, file)
    assert not (tmp_path / "sprung").exists()


@pytest.mark.parametrize("file", ["a.ark", "a.txt", "a.npz"])
def test_a_truncated_file_is_refused_wherever_it_ends(tmp_path, file):
    arrays = {"a": np.arange(3, dtype=np.float32)}
    np.savez("a.npz", **arrays)
    kaldiio.save_ark("a.ark", arrays)
    kaldiio.save_ark("a.txt", arrays, text=True)
    whole = (tmp_path / file).read_bytes().rstrip()
    for end in range(0, len(whole), 1 + len(whole) // 30):
        (tmp_path / file).write_bytes(whole[:end])
        assert file in refusal(tmp_path, file)


def test_missing_files_are_named(tmp_path):
    assert "gone.ark: No such file" in refusal(tmp_path, "gone.ark")
    (tmp_path / "a.scp").write_text("a gone.ark:2\n")
    assert "a.scp, line 1" in refusal(tmp_path, "a.scp")


def test_imported_features_train_the_same_ubm(tmp_path, chain):
    spkv("export", chain / "cohort.h5", "feats.ark")
    spkv("import", "--extractor", "mfcc", "feats.ark", "feats.h5")
    for features, ubm in (("feats.h5", "a.h5"), (chain / "cohort.h5", "b.h5")):
        spkv("train-ubm", "--components", 1, "--iterations", 1, features, ubm)
    imported_ubm, own = (exported(ubm, tmp_path) for ubm in ("a.h5", "b.h5"))
    np.testing.assert_allclose(imported_ubm["variances"], own["variances"], rtol=1e-4)
    assert "different front end" in refused("acc-stats", "a.h5", chain / "cohort.h5", "stats.h5")


@pytest.fixture
def scores(tmp_path, rng):
    names = ["1001", "1002", "oaby_b"]
    np.savez("v.npz", **{name: rng.standard_normal(4) for name in names})
    (tmp_path / "genders").write_text("1001 m\n1002 f\noaby_b m\n")
    spkv("import", "--extractor", "x", "--label", "gender=genders", "v.npz", "v.h5")
    (tmp_path / "trials").write_text("1001 oaby_b\n1002 oaby_b\n")
    spkv("score-cosine", "v.h5", "v.h5", "trials", "scores.h5")
    return scores_in(tmp_path / "scores.h5")


def test_scores_export_exactly(tmp_path, scores):
    spkv("export", "scores.h5", "scores.gz")
    rows = [
        line.split() for line in gzip.decompress((tmp_path / "scores.gz").read_bytes()).decode().splitlines()
    ]
    assert {(model, test): float(score) for model, test, score in rows} == scores
    spkv("export", "--format", "nist", "--threshold", -2, "--where", "gender=f", "scores.h5", "nist.txt")
    assert (tmp_path / "nist.txt").read_text() == f"1conv4w n 1conv4w f 1002 oaby b t {rows[1][2]}\n"


def test_export_names_the_arrays_of_models_and_backgrounds(tmp_path, chain):
    models = Archive(chain / "jfa_models.h5")
    for options, name in (((), "offset"), (("--array", "y"), "y")):
        expected = dict(zip(models.items.ids, models.read(name), strict=True))
        np.testing.assert_equal(exported(models.path, tmp_path, *options), expected)
    assert {"means", "eigenvoices", "residual"} <= exported(chain / "jfa.h5", tmp_path).keys()
    assert "It has frames, offset, quality, y" in refused("export", "--array", "x", models.path, "x.npz")
    assert "exports as npz" in refused("export", chain / "ubm.h5", "ubm.txt")


def test_neither_command_overwrites_an_input(tmp_path, vectors):
    first, second = (imported(tmp_path / name, vectors) for name in ("a.h5", "b.h5"))
    assert "will not be overwritten" in refused("export", first, second)
    assert "will not be overwritten" in refused("import", "--extractor", "x", "a.npz", "b.npz")


def archive_of(tmp_path, *files):
    spkv("import", "--extractor", "mfcc", *files, tmp_path / "out.h5")
    return Archive(tmp_path / "out.h5")


@pytest.fixture
def kaldi_dir(tmp_path, rng):
    """A data directory with features and no audio, and the features."""
    (folder := tmp_path / "kaldi").mkdir()
    matrices = {name: rng.normal(size=(10, 3)).astype("f4") for name in ("a1", "a2", "b1", "b2")}
    kaldiio.save_ark(str(folder / "feats.ark"), matrices, scp=str(folder / "feats.scp"))
    (folder / "utt2spk").write_text("a1 al\na2 al\nb1 bo\nb2 bo\n")
    (folder / "spk2gender").write_text("al m\nbo m\n")
    return folder, np.concatenate(list(matrices.values()))


def test_a_kaldi_directory_without_audio(kaldi_dir, tmp_path):
    folder, frames = kaldi_dir
    archive = archive_of(tmp_path, folder)
    np.testing.assert_array_equal(archive.read("features"), frames)
    assert archive.items.label("speaker").tolist() == ["al", "al", "bo", "bo"]
    assert "4 utterances, 2 speakers (2 m)" in spkv("validate-data", folder).stdout
    assert "target" in spkv("make-trials", folder, tmp_path / "trials").stderr
    assert "`spkv import " in refused("extract-feats", folder, tmp_path / "feats.h5")


def test_a_range_may_run_three_rows_over(kaldi_dir, tmp_path):
    folder, frames = kaldi_dir
    first = (folder / "feats.scp").read_text().splitlines()[0]
    (scp := tmp_path / "cut.scp").write_text(f"{first}[4:12]\n")
    np.testing.assert_array_equal(archive_of(tmp_path, scp).read("features"), frames[4:10])
    for outside in "4:13", "0:9,0:3", "10:11":
        scp.write_text(f"{first}[{outside}]\n")
        assert "line 1" in refused("import", "--extractor", "mfcc", scp, tmp_path / "out.h5")


def test_an_ark_from_a_pipe_is_read_every_time(kaldi_dir, tmp_path):
    folder, frames = kaldi_dir
    ark = (folder / "feats.ark").read_bytes()
    os.mkfifo(pipe := tmp_path / "pipe")
    for contents, expected in (
        (ark, frames),
        (b"u [\n1 2\n3 4 ]\n", [[1, 2], [3, 4]]),
        (gzip.compress(ark), frames),
    ):
        (writer := threading.Thread(target=pipe.write_bytes, args=[contents])).start()
        np.testing.assert_array_equal(archive_of(tmp_path, pipe).read("features"), expected)
        writer.join()


@pytest.mark.parametrize("value", [9e14, -1e6])
def test_a_wild_value_is_refused_at_import(tmp_path, rng, value):
    frames = rng.normal(size=(50, 3))
    np.savez(tmp_path / "large.npz", u=frames * abs(value) / 10)
    assert archive_of(tmp_path, tmp_path / "large.npz").items.frames.tolist() == [50]
    frames[7, 1] = value
    np.savez(tmp_path / "wild.npz", u=frames)
    assert "'u' holds a value of" in refused(
        "import", "--extractor", "x", tmp_path / "wild.npz", tmp_path / "no"
    )


@pytest.mark.parametrize(("at", "byte"), [(6, 200), (8, 1), (10, 99)], ids=["version", "encrypted", "method"])
def test_a_zip_file_that_cannot_be_unpacked(tmp_path, at, byte):
    np.savez(path := tmp_path / "a.npz", u=np.ones(3))
    data = bytearray(path.read_bytes())
    data[data.index(b"PK\1\2") + at] = byte
    path.write_bytes(data)
    assert "cannot be read" in refused("import", "--extractor", "x", path, tmp_path / "out.h5")
