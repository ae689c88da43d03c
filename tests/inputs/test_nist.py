import csv
import gzip
import json
import shutil

import numpy as np
import pytest

from spkv.core.trials import Column, Trials
from spkv.errors import SpkvError
from spkv.io.audio.reader import read_utterances
from spkv.io.datadir.reader import read_data_dir
from spkv.io.lists.by_id import read_enrolment
from spkv.io.lists.trials import read_key, read_trials
from spkv.io.nist.submission import write_submission
from tests.support.commands import refused, spkv
from tests.support.discs import Press, press_sre04, press_sre05, press_sre06, press_switchboard


class Hum:
    """A speaker whose samples are all one value, which tells who is on a channel."""

    def __init__(self, number):
        self.name, self.gender, self.level = str(number), "ffmm"[number % 4], 0.5 ** (number % 4 + 1)

    def say(self, seconds):
        return np.full(80, self.level)


SPEAKERS = [Hum(number) for number in range(100, 104)]


def written(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return root


def imported(release, root, *options):
    spkv("import-nist", "--corpus", root, *options, release, root.parent / "out")
    return root.parent / "out"


def table_of(key):
    columns = {"label": np.where(key.is_target, "target", "nontarget"), **key.columns}
    return {
        key.trials.name(row): {name: each[row] for name, each in columns.items()}
        for row in range(len(key.trials))
    }


@pytest.fixture
def sre06(tmp_path):
    press = Press(tmp_path / "the discs")
    press_sre06(press, SPEAKERS)
    return press.finish()


@pytest.mark.parametrize(
    ("release", "collection", "make", "sides"),
    [
        ("sre04", "mixer", press_sre04, 20),
        ("sre05", "mixer", press_sre05, 24),
        ("sre06", "mixer", press_sre06, 16),
        ("swb2p2", "swb2", lambda *given: list(press_switchboard(*given, 2)), 8),
        ("swbcell2", "cell", lambda *given: list(press_switchboard(*given, 2, cellular=True)), 8),
    ],
)
def test_each_side_gets_the_speaker_who_is_on_it(tmp_path, release, collection, make, sides):
    press = Press(tmp_path / "discs")
    make(press, SPEAKERS)
    data = read_data_dir(imported(release, press.finish()) / "background")
    assert len(data.items) == sides
    speakers = {f"{collection}_{each.name}": each for each in SPEAKERS}
    for row, samples in enumerate(read_utterances(data.utterances, 8000)):
        speaker = speakers[data.items.labels["speaker"][row]]
        assert samples[-1] == pytest.approx(speaker.level, rel=0.25)
        assert data.items.labels["gender"][row] == speaker.gender
    assert set(data.items.labels["channel_type"]) == (
        {"tel", "mic"} if release in ("sre05", "sre06") else {"tel"}
    )


def test_a_condition_has_its_lists_and_leaves_bad_trials_out_of_the_key(sre06):
    key = sre06 / "keys" / "sre06_test_seg_key_v11a.txt"
    first, _, *rest = key.read_text().splitlines()
    key.write_text("\n".join([first.replace("target", "bad"), *rest]))
    (sre06 / "keys" / "sre06_test_seg_key_v9.txt").write_text("an older revision\n")
    folder = imported("sre06", sre06, "--condition", "1conv4w-1conv4w") / "1conv4w-1conv4w"
    assert (len(read_trials(folder / "trials")), len(read_key(folder / "key").trials)) == (16, 14)
    assert len(read_key(folder / "key_english").trials) == 6
    assert read_enrolment(folder / "enroll")["t1001"] == ["sre06_aaaa_b"]
    for trial in table_of(read_key(folder / "key")).values():
        assert (trial["label"] == "target") == (trial["model_speaker"] == trial["test_speaker"])
    assert [path.name for path in folder.parent.glob("[!.]*")] == ["1conv4w-1conv4w"]


def test_all_that_is_missing_is_listed(sre06, tmp_path):
    for name in "aaaa", "aaad":
        next(sre06.rglob(f"{name}.sph")).unlink()
    message = refused("import-nist", "--corpus", sre06, "sre06", tmp_path / "out")
    assert "aaaa.sph\n  aaad.sph" in message
    assert not (tmp_path / "out").exists()
    assert len(read_trials(imported("sre06", sre06, "--skip-missing") / "1conv4w-1conv4w" / "trials")) == 6
    shutil.rmtree(sre06 / "keys")
    message = refused("import-nist", "--corpus", sre06, "sre06", tmp_path / "out")
    assert "sre06_model_key" in message
    assert "sre06_test_seg_key" in message


def test_a_list_in_another_layout_is_refused_with_its_line(sre06, tmp_path):
    next(sre06.rglob("*convmic.ndx")).write_text("t1000 f aaag a\nt1000 aaag f a\n")
    assert "convmic.ndx, line 2" in refused("import-nist", "--corpus", sre06, "sre06", tmp_path / "out")


def test_sre08(tmp_path):
    files = {
        "train/MALE/SHORT2.TRN": "10058 tcsns.sph:A\n",
        "train/female/short2.trn": "10017 tbbbb.sph:B\n",
        "trials/short2-short3.ndx": "10017 f fivsw.sph:B\n10058 m fivsw.sph:A\n",
        "keys/NIST_SRE08_short2.model.key": "model_id,gender,segment\n10058,m,tcsns:a,100001,x\n",
        "keys/NIST_SRE08_short2-short3.trial.key": "model_id,segment_id,channel,status\n"
        "10017,fivsw,b,nontarget,N,N,N,Y,N,N,N,N\n10058,fivsw,a,target,N,N,N,N,N,Y,Y,N\n",
    }
    audio = dict.fromkeys(["TCSNS.SPH", "tbbbb.sph", "fivsw.sph"], "")
    key = table_of(
        read_key(imported("sre08", written(tmp_path / "in", files | audio)) / "short2-short3" / "key")
    )
    target, other = key["10058 sre08_fivsw_a"], key["10017 sre08_fivsw_b"]
    assert (target["label"], target["common_6"], target["test_speaker"]) == ("target", "Y", "mixer_100001")
    assert (other["label"], other["common_4"], other["common_6"], other["gender"]) == (
        "nontarget",
        "Y",
        "N",
        "f",
    )


def test_sre10(tmp_path):
    files = {
        "train/coreext.trn": "30673 m interview/3min/eabvp.sph:A\n",
        "trials/coreext-coreext.ndx": "".join(f"30673 m phonecall/tel/tabeb.sph:{side}\n" for side in "AB"),
        "keys/coreext.modelkey.csv": "30673,NOT_SCORED,x\n",
        "keys/coreext-coreext.trialkey.csv": "modelid,segmentid,side,targettype\n"
        "30673,tabeb,a,nontarget,Y,N,N,N,N,Y,N,N,N,N\n30673,tabeb,b,target,N,N,N,N,N,Y,N,N,N,N\n",
        "data/interview/3min/eabvp.sph": "",
        "data/phonecall/tel/tabeb.sph": "",
    }
    key = read_key(imported("sre10", written(tmp_path / "in", files)) / "coreext-coreext" / "key")
    ((name, trial),) = table_of(key).items()
    assert (name, trial["common_5"], trial["common_1"]) == ("30673 sre10_tabeb_a", "Y", "N")
    assert (trial["model_channel_type"], trial["test_channel_type"]) == ("mic", "tel")


def test_a_release_without_known_lists_takes_a_table(tmp_path):
    root = written(
        tmp_path / "in", {"a.sph": "", "b.sph": "", "t.csv": "Segment;Speaker;Sex\na;7;Female\nb;8;M\n"}
    )
    assert "--table" in refused("import-nist", "--corpus", root, "sre02", tmp_path / "out")
    background = imported("sre02", root, "--table", root / "t.csv") / "background"
    assert (background / "spk2gender").read_text() == "cell_7 f\ncell_8 m\n"


def hull_eer(targets, nontargets):
    """The largest, over priors, of the smallest error rate over thresholds."""
    thresholds = np.append(np.unique(targets), np.inf)
    misses = np.searchsorted(np.sort(targets), thresholds) / len(targets)
    false_alarms = 1 - np.searchsorted(np.sort(nontargets), thresholds) / len(nontargets)
    eer = max((prior * misses + (1 - prior) * false_alarms).min() for prior in np.linspace(0.2, 0.8, 6001))
    return eer, (0.1 * misses + 0.99 * false_alarms).min()


def test_the_real_sre06_key_and_planted_scores(shared_data, tmp_path):
    source = shared_data / "lists" / "sre06-core-key.tsv.gz"
    assert "808 models, 3,835 tests, 55,659 trials, 3,618 targets" in (
        spkv("import-nist", "--table", source, "sre06", tmp_path).stdout
    )
    with gzip.open(source, "rt") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    column = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    is_target, is_female = column["label"] == "target", column["gender"] == "f"
    scores = np.random.default_rng(0).normal(size=len(rows)) + is_target * np.where(is_female, 2, 3)
    lines = [
        f"{row['model']} sre06_{row['segment']}_{row['channel']} {s}"
        for row, s in zip(rows, scores, strict=True)
    ]
    (tmp_path / "planted").write_text("\n".join(lines))
    folder = tmp_path / "1conv4w-1conv4w"
    assert len(read_key(folder / "key").columns["model_speaker"].values) == 592
    results = [
        row
        for key, by in (("key", "gender"), ("key_english", "test_language"))
        for row in json.loads(
            spkv("eval-det", "--json", "--by", by, folder / key, tmp_path / "planted").stdout
        )
    ]
    english = column["model_lang"] == "eng"
    subsets = {
        (55659, 3618): is_female | True,
        (28945, 2022): is_female,
        (26714, 1596): ~is_female,
        (23218, 1669): english & (column["test_lang"] == "eng"),
        (25657, 1848): english & np.isin(column["test_lang"], ["eng", "use"]),
    }
    found = {(row["trials"], row["targets"]): (row["eer"], row["min_dcf"]) for row in results}
    for counts, chosen in subsets.items():
        expected = hull_eer(scores[chosen & is_target], scores[chosen & ~is_target])
        assert found[counts] == pytest.approx(expected, abs=1e-5)


def test_a_submission(tmp_path):
    trials = Trials(Column.of(np.array(["t2", "t1"])), Column.of(np.array(["sre06_oaby_b", "oaek.sph:A"])))
    write_submission(tmp_path / "out", trials, np.array([-1.25, 2.0]), np.array(["f", "m"]), threshold=2)
    assert (tmp_path / "out").read_text().splitlines() == [
        "1conv4w n 1conv4w m t2 oaby b f -1.25",
        "1conv4w n 1conv4w f t1 oaek a t 2.0",
    ]
    with pytest.raises(SpkvError, match="'t1' has none"):
        write_submission(tmp_path / "no", trials, np.zeros(2), np.array(["", "m"]), 0)
    assert not (tmp_path / "no").exists()
