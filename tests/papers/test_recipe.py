"""papers.sh, unchanged, on a miniature LibriSpeech."""

import json

import numpy as np
import pytest
import soundfile

from spkv.io.archive import Archive
from spkv.io.datadir.reader import read_data_dir
from spkv.io.scores import read_score_set
from tests.support.commands import spkv
from tests.support.speech import voices
from tests.support.warm_recipes import run_recipe

SMALL = """
[train-ubm]
components = 32
iterations = 2
[train-jfa]
eigenchannels = 15
iterations = 4
[kl-mc]
samples = 2000
"""


def write_chapter(folder, speaker, chapter, utterances, seconds):
    (folder := folder / speaker.name / str(chapter)).mkdir(parents=True)
    for number in range(utterances):
        soundfile.write(folder / f"{speaker.name}-{chapter}-{number}.wav", speaker.say(seconds), 8000)


@pytest.fixture(scope="module")
def exp(shared_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("papers")
    corpus = folder / "my corpus"
    for speaker in voices(shared_data, "test-clean", 5):
        for chapter in (1, 2):
            write_chapter(corpus / "test-clean", speaker, chapter, 1, 30)
    for speaker in voices(shared_data, "train-clean-100", 12):
        write_chapter(corpus / "train-clean-100", speaker, 1, 2, 4)
    (corpus / "SPEAKERS.TXT").symlink_to(shared_data / "LibriSpeech/SPEAKERS.TXT")
    (folder / "small.toml").write_text(SMALL)
    sizes = ("--config", folder / "small.toml", "--mic-eigenchannels", 4, "--kernel-eigenvoices", 8)
    result = run_recipe("librispeech/papers.sh", "--corpus", corpus, "--exp", folder / "my exp", *sizes)
    assert result.returncode == 0, result.stderr
    return folder / "my exp"


def table(exp, name):
    return {row[0]: row[1:] for row in json.loads((exp / "paper" / f"{name}.json").read_text())["rows"]}


def test_the_tables_hold_the_results(exp):
    results = {
        (row["system"], row["condition"]): row for row in json.loads((exp / "results.json").read_text())
    }

    def figures(system, condition):
        rows = (results[system, condition], results[f"{system}_zt", condition])
        return [cell for row in rows for cell in (f"{100 * row['eer']:.2f}", f"{row['min_dcf']:.4f}")]

    expected = {"SS": figures("ss", "tel"), "approx-SS": figures("approx_ss", "tel")}
    assert table(exp, "symmetric_scoring/table1") == expected
    for number, condition in ((2, "tel"), (3, "tel_mic")):
        systems = {"LS": "ls", "KL kernel SVM": "svm", "SS": "ss"}
        expected = {name: figures(system, condition) for name, system in systems.items()}
        assert table(exp, f"symmetric_scoring/table{number}") == expected
    assert max(results[f"{name}_zt", "tel"]["eer"] for name in ("ls", "ss", "svm", "map_ls")) < 0.3
    assert len(table(exp, "symmetric_scoring/table4")) == 4
    assert list(table(exp, "d_norm/normalizations")) == [
        "No norm",
        *(f"{name}-norm" for name in ("D", "Z", "T", "DT", "HZ", "HT")),
    ]


def test_approximate_ss_is_ss_after_zt_norm(exp):
    ss, approximate, ss_zt, approximate_zt = (
        Archive(exp / "scores" / f"{name}.h5").read("scores")
        for name in ("ss", "approx_ss", "ss_zt", "approx_ss_zt")
    )
    assert np.abs(ss - approximate).max() > ss.std()
    np.testing.assert_allclose(approximate_zt, ss_zt, atol=1e-6)


def test_each_model_has_the_background_of_its_labels(exp):
    for cell in ("f_electret", "f_carbon", "m_electret", "m_carbon"):
        models = Archive(exp / "models" / cell / "models.h5").items
        assert set(zip(models.label("gender"), models.label("handset"), strict=True)) == {
            tuple(cell.split("_"))
        }
    for plain, by_handset in (("z", "hz"), ("t", "ht")):
        one, other = (
            Archive(exp / f"scores/d_norm/llr_{name}.h5").read("scores") for name in (plain, by_handset)
        )
        assert not np.isclose(one, other).any()
    assert Archive(exp / "models/f/stacked.h5").shape("eigenchannels")[1] == 15 + 4


def test_everything_says_simulated(exp):
    figures = {path.relative_to(exp / "paper").as_posix() for path in exp.glob("paper/*/*.png")}
    numbers = {"symmetric_scoring": "23", "d_norm": "1234"}
    assert figures == {f"{paper}/figure{number}.png" for paper in numbers for number in numbers[paper]}
    for path in [*exp.glob("paper/*/*.md"), *exp.glob("paper/*/*.tex"), exp / "report.html"]:
        assert "simulated" in path.read_text()


def test_the_packed_system_gives_the_recipes_score(exp):
    scores = read_score_set(Archive(exp / "models/m/tel/ss_zt.h5"))
    model, test = scores.trials.name(0).split()
    audio = {each.id: each.source.path for each in read_data_dir(exp / "data/eval_tel").utterances}
    recordings = ("--enroll", audio[f"{model}-s00-tel"], audio[test])
    verdict = json.loads(
        spkv("verify", "--json", "--label", "gender=m", exp / "system.h5", *recordings).stdout
    )
    assert verdict["scores"] == {"ss_zt": pytest.approx(scores.scores[0], abs=1e-3)}
