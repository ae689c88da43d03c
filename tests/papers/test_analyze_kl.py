import json

import numpy as np
import pytest

from spkv.io.archive import Archive
from spkv.io.scores import read_score_set
from tests.support.commands import refused, spkv


@pytest.fixture(scope="module")
def scored(chain, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kl")
    world = (chain / "ubm.h5", chain / "ubm_models.h5")
    spkv(
        "score-llr",
        "--z-cohort",
        chain / "cohort.h5",
        *world,
        chain / "eval.h5",
        chain / "key",
        folder / "llr.h5",
    )
    spkv("kl-mc", *world, folder / "kl.h5")
    spkv("normalize", "--method", "d", "--kl", folder / "kl.h5", folder / "llr.h5", folder / "llr_d.h5")
    return folder


def naive_means(path, kind):
    scores = read_score_set(Archive(path))
    is_target = scores.models.ids[scores.model_rows] == scores.tests.label("speaker")[scores.test_rows]
    chosen = is_target == (kind == "client")
    return np.array([scores.scores[chosen & (scores.model_rows == row)].mean() for row in range(8)])


def test_correlations_and_slopes(chain, scored):
    rows = json.loads(
        spkv("analyze-kl", "--format", "json", chain / "key", scored / "llr.h5", scored / "kl.h5").stdout
    )
    assert len(rows) == 6
    for row in rows:
        distances = Archive(scored / "kl.h5").read(row["distance"])
        raw, normalized = (naive_means(scored / name, row["scores"]) for name in ("llr.h5", "llr_d.h5"))
        assert row["correlation"] == pytest.approx(np.corrcoef(raw, distances)[0, 1])
        assert row["correlation_after_d_norm"] == pytest.approx(np.corrcoef(normalized, distances)[0, 1])
        assert row["slope"] == pytest.approx(np.linalg.lstsq(raw[:, None], distances)[0][0])


def test_a_selection_without_client_trials_and_its_plots(chain, scored, tmp_path):
    key = tmp_path / "key"
    key.write_text("".join(line for line in (chain / "key").read_text().splitlines(True) if "non" in line))
    names = {"--scatter": "1.svg", "--normalized-scatter": "2.svg", "--distributions": "3.svg"}
    plots = [word for flag, name in names.items() for word in (flag, tmp_path / name)]
    options = ("--where", "gender=f", "--title", "$women$", *plots)
    table = spkv("analyze-kl", *options, key, scored / "llr.h5", scored / "kl.h5").stdout
    impostor, client = (line.split() for line in table.splitlines()[5:7])
    assert (impostor[:3], client) == (["KL2", "impostor", "4"], ["KL2", "client", "0", "-", "-", "-"])
    assert f"α = {-float(impostor[4]):.2f}" in table
    assert f"impostor, r = {impostor[3]}" in (tmp_path / "1.svg").read_text()
    assert f"impostor, r = {impostor[5]}" in (tmp_path / "2.svg").read_text()
    assert "$women$" in (tmp_path / "3.svg").read_text()


def test_mistakes_are_named(chain, scored, tmp_path):
    key, llr, kl = chain / "key", scored / "llr.h5", scored / "kl.h5"
    assert "Give the raw scores" in refused("analyze-kl", key, scored / "llr_d.h5", kl)
    assert "models in common" in refused("analyze-kl", key, llr, kl, kl)
    assert "utt2handset" in refused("analyze-kl", "--where", "handset=carbon", key, llr, kl)
    assert "It needs 3" in refused("analyze-kl", "--where", "speaker=eval00f", key, llr, kl)
    spkv("kl-mc", chain / "jfa.h5", chain / "jfa_models.h5", tmp_path / "other.h5")
    assert "is not of the models" in refused("analyze-kl", key, llr, tmp_path / "other.h5")


def test_handset_norms_need_labels_and_a_cohort_for_each_handset(chain, scored, tmp_path):
    output = tmp_path / "normalized.h5"
    assert "has no label 'handset'" in refused("normalize", "--method", "hz", scored / "llr.h5", output)
    for name, handset in (("eval", "carbon"), ("cohort", "electret")):
        spkv("simulate-channel", "--through", handset, chain / name, tmp_path / name)
        # Through a carbon handset, a synthetic voice no longer passes for speech.
        ids = [line.split()[0] for line in (tmp_path / name / "wav.scp").read_text().splitlines()]
        (tmp_path / name / "utt2content").write_text("".join(f"{each} speech\n" for each in ids))
        spkv("extract-feats", tmp_path / name, tmp_path / f"{name}.h5")
        spkv("map-adapt", chain / "ubm.h5", tmp_path / f"{name}.h5", tmp_path / f"{name}_models.h5")
    (tmp_path / "trials").write_text("eval00f eval02f-1-sim\n")
    cohorts = ("--z-cohort", tmp_path / "cohort.h5", "--t-cohort", tmp_path / "cohort_models.h5")
    files = (tmp_path / name for name in ("eval_models.h5", "eval.h5", "trials", "llr.h5"))
    spkv("score-llr", *cohorts, chain / "ubm.h5", *files)
    for method in ("hz", "ht"):
        assert "handset=carbon has 0 usable" in refused(
            "normalize", "--method", method, tmp_path / "llr.h5", output
        )
