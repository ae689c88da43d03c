import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import soundfile

import spkv
from spkv.io.archive import Archive
from spkv.io.archive.record import Record
from spkv.io.background import read_jfa, read_ubm
from spkv.io.manifest import write_manifest
from spkv.system import encoders
from spkv.system.parts import manifest_of
from spkv.system.source import Source
from tests.support.archives import scores_by_trial
from tests.support.lab import MODEL, SYSTEMS, TEST, close

TESTS = [TEST, f"{MODEL}-2", "eval02f-3"]
MALE = {"gender": "m"}


@pytest.fixture(scope="module")
def system(lab):
    return spkv.load(lab.folder / "system.h5")


def test_importing_the_package_is_light():
    code = "import spkv, sys; print('numpy' in sys.modules); [getattr(spkv, name) for name in spkv.__all__]"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout == b"False\n"


def test_arrays_and_paths_are_alike(lab, system):
    expected = system.verify(lab.enrolment(), lab.wav(TEST)).scores
    for dtype in ("float64", "int16", "int32"):
        first, _, test = (
            spkv.Audio(*soundfile.read(path, dtype=dtype)) for path in (*lab.enrolment(), lab.wav(TEST))
        )
        assert system.verify([first, lab.enrolment()[1]], test).scores == close(expected)
    assert system.verify(lab.enrolment(), spkv.Audio(test.samples[:, None], 8000)).scores == close(expected)
    assert test.between(0.5, 2).samples.tolist() == spkv.Audio.read(f"{lab.wav(TEST)}@0.5-2").samples.tolist()


def test_a_test_of_several_recordings_is_their_speech_together(lab, system):
    parts = [lab.wav(f"{MODEL}-{session}") for session in (2, 3)]
    both, *alone = system.verify_each(lab.enrolment(), [parts, *parts])
    assert both.test_seconds == pytest.approx(sum(each.test_seconds for each in alone))
    # Linear Scoring is a mean over frames, but for the channel, which is now estimated once.
    assert both.scores["ls"] == pytest.approx(np.mean([each.scores["ls"] for each in alone]), rel=0.3)


def test_the_matrix_is_the_weighted_mean_of_the_batch_scores(lab, system):
    woman = system.enroll(lab.enrolment("eval00f"), labels={"gender": "f"})
    matrix = system.score([woman, lab.enrolment()], map(lab.wav, TESTS))
    weights = Archive(lab.folder / "fusion.h5").read("weights")[:2, 0]
    batch = [
        [[lab.batch(name, model, test) for name in system.names] for test in TESTS]
        for model in ("eval00f", MODEL)
    ]
    assert matrix == close(np.array(batch) @ weights / np.abs(weights).sum())
    assert system.score(woman, lab.wav(TEST)) == close(matrix[:1, :1])
    assert system.score([woman], []).shape == (1, 0)


def test_each_recording_is_decoded_once_and_each_front_end_runs_once(lab, monkeypatch):
    lab.run("normalize --method t llr.h5 llr_t.h5", "fuse-scores llr_zt.h5 llr_t.h5 ls.h5 three.h5")
    system, calls = lab.system("three"), []
    at_rate = encoders.at_rate
    monkeypatch.setattr(encoders, "at_rate", lambda *arguments: calls.append(1) or at_rate(*arguments))
    system.score([lab.enrolment()], map(lab.wav, TESTS))
    assert (len(system.members), len(system.encoders), len(calls)) == (3, 2, 5)


def test_it_pickles_and_serves_threads(lab):
    system = spkv.load(lab.folder / "system.h5")
    with ThreadPoolExecutor(6) as pool:  # from the very first call, when nothing is prepared yet
        verdicts = list(pool.map(lambda test: system.verify(lab.enrolment(), lab.wav(test)), TESTS * 4))
    person = pickle.loads(pickle.dumps(system.enroll(lab.enrolment())))
    copy = pickle.loads(pickle.dumps(system))
    assert [copy.verify(person, lab.wav(test)) for test in TESTS] * 4 == verdicts
    assert manifest_of(system).root == system.fingerprint


def test_a_new_process_can_unpickle_it(lab, system):
    code = "import pickle, sys; s, v, t = pickle.load(sys.stdin.buffer); print(s.verify(v, t).llr)"
    sent = pickle.dumps((system, system.enroll(lab.enrolment()), spkv.Audio.read(lab.wav(TEST))))
    printed = subprocess.run([sys.executable, "-c", code], input=sent, capture_output=True, check=True).stdout
    assert float(printed) == close(system.verify(lab.enrolment(), lab.wav(TEST)).llr)


def test_the_manifest_names_no_flag_command_or_path(lab):
    with h5py.File(lab.folder / "system.h5") as file:
        text, version = file["manifest"].asstr()[0], file.attrs["format_version"]
    assert version == 2
    assert not [word for word in ("--", "score-", "map-adapt", ".h5", str(lab.folder)) if word in text]
    assert {"branch", "linear_scorer", "cohort_tests"} < {
        each["type"] for each in json.loads(text)["parts"].values()
    }


@pytest.mark.parametrize("change", [{"type": "future_scorer"}, {"future_setting": 1}])
def test_a_part_from_a_newer_release_is_refused(system, tmp_path, change):
    manifest = manifest_of(system)
    next(each for each in manifest.parts.values() if each["type"] == "linear_scorer").update(change)
    write_manifest(tmp_path / "new.h5", manifest, Record("system"))
    with pytest.raises(spkv.SpkvError, match=r"new.h5: .*future_.*Upgrade spkv"):
        spkv.load(tmp_path / "new.h5")


def test_info_shows_the_members(lab):
    printed = lab.run("info system.h5").stdout
    assert "llr_zt × 1: LikelihoodRatioScorer, ZT-norm, Z cohort of 32 at 16 bits, T cohort of 16" in printed
    assert "arrays/" not in printed


def test_a_smaller_cohort_size_rounds_further(lab):
    lab.run("normalize --method s ls.h5 ls_s.h5")
    expected, errors = np.array([*scores_by_trial(lab.folder / "ls_s.h5").values()]), []
    for size, bits in (0.012, 8), (0.001, 3):
        assert f"to {bits} bits" in lab.run(f"pack --cohort-size {size} ls_s.h5 small.h5").stderr
        lab.run("score-system --enroll enroll/ small.h5 eval/ key/ rounded.h5")
        errors.append(np.std(np.array([*scores_by_trial(lab.folder / "rounded.h5").values()]) - expected))
    assert errors[0] < 0.005 < errors[1] < 0.1


def test_fitting_on_arrays_gives_what_the_commands_give(lab):
    features = Source.of(Archive(lab.folder / "world2.h5"))
    utterances, speakers = (
        features.utterances(np.arange(len(features.items))),
        features.items.label("speaker"),
    )
    ubm = spkv.fit_ubm(utterances, components=8, iterations=1)
    assert ubm.means == pytest.approx(read_ubm(Archive(lab.folder / "ubm2.h5")).means)
    assert spkv.fit_ubm(np.concatenate(utterances), components=8, iterations=1).means == pytest.approx(
        ubm.means, abs=1e-3
    )

    lab.run("train-jfa --eigenvoices 3 --eigenchannels 2 --iterations 2 ubm2.h5 world2.h5 from_frames.h5")
    jfa = spkv.fit_jfa(ubm, utterances, speakers, eigenvoices=3, eigenchannels=2, iterations=2)
    assert jfa.eigenchannels == close(read_jfa(Archive(lab.folder / "from_frames.h5")).eigenchannels)
    assert spkv.fit_jfa(jfa, utterances, speakers, extend=True, eigenchannels=1).eigenchannels.shape[1] == 3

    (lab.folder / "pair").write_text(f"{MODEL}-0 {TEST}\n")
    lab.run("train-plda world_vectors.h5 plda.h5", "score-plda plda.h5 vectors.h5 vectors.h5 pair/ pair.h5")
    world, vectors = Archive(lab.folder / "world_vectors.h5"), Archive(lab.folder / "vectors.h5")
    plda = spkv.fit_plda(world.read("vector"), world.items.label("speaker").tolist())
    model, test = vectors.read("vector")[vectors.items.find(np.array([f"{MODEL}-0", TEST]))]
    assert plda.score([model], [test])[0] == close(Archive(lab.folder / "pair.h5").read("scores"))


def test_evaluate_gives_what_eval_det_gives(lab):
    scores = scores_by_trial(lab.folder / "fused.h5")
    key = {
        (model, test): int(answer) for model, test, answer in map(str.split, lab.key.read_text().splitlines())
    }
    found = spkv.evaluate(list(scores.values()), [key[trial] for trial in scores], "voxsrc")
    (row,) = json.loads(lab.run("eval-det --json --preset voxsrc key/ fused.h5").stdout)
    assert vars(found) == pytest.approx({name: row[name] for name in vars(found)})


NOISE = np.random.default_rng(0).standard_normal((400, 3))
WITH_NAN = np.where(np.arange(400)[:, None] == 7, np.nan, NOISE)
PAIRS = np.arange(400) // 2


def small_ubm():
    return spkv.fit_ubm(NOISE, components=2, iterations=1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda s, wav: spkv.load(None), "must be a path, not None"),
        (lambda s, wav: spkv.load(wav), "not an spkv archive"),
        (lambda s, wav: spkv.Audio(WITH_NAN[:, 0], 8000), r"samples\[7\] is nan"),
        (lambda s, wav: spkv.Audio(NOISE, 8000), r"shape \(400, 3\). Give one channel"),
        (lambda s, wav: spkv.Audio([], 8000), "must not be empty"),
        (lambda s, wav: spkv.Audio("a.wav", 8000), "real numbers, not a value of type str"),
        (lambda s, wav: spkv.Audio([[0.1], [0.1, 0.2]], 8000), "array of numbers"),
        (lambda s, wav: spkv.Audio(NOISE[:, 0] * 1j, 8000), "complex"),
        (lambda s, wav: spkv.Audio([1, 2], 8000), "int16 or int32"),
        (lambda s, wav: spkv.Audio(8000, NOISE[:, 0]), "rate must be"),
        (lambda s, wav: spkv.Audio(NOISE[:, 0], 16), "rate must be"),
        (lambda s, wav: spkv.Audio.read(wav).between(1, np.nan), "end must be"),
        (lambda s, wav: s.enroll(NOISE[:, 0]), r"spkv.Audio\(samples, rate\)"),
        (lambda s, wav: s.enroll((NOISE[:, 0], 8000)), r"spkv.Audio\(samples, rate\)"),
        (lambda s, wav: s.enroll([]), "one or more"),
        (lambda s, wav: s.enroll(spkv.Audio(NOISE[:5, 0], 8000, "blip")), "blip"),
        (lambda s, wav: s.enroll(spkv.Audio(np.zeros(16000), 8000)), "silent"),
        (lambda s, wav: s.enroll(wav, labels="gender=m"), "dictionary of text"),
        (lambda s, wav: s.enroll(wav, channel=1), "channel must be text"),
        (lambda s, wav: s.enroll(wav, min_speech=np.nan), "min_speech"),
        (lambda s, wav: s.verify(wav, None), "not None"),
        (lambda s, wav: s.verify(wav, s.enroll(wav)), "type Voiceprint"),
        (lambda s, wav: s.verify(wav, wav, point=0.01), "OperatingPoint"),
        (lambda s, wav: s.verify(wav, wav, point=spkv.OperatingPoint(np.nan)), "p_target"),
        (
            lambda s, wav: s.verify(s.enroll(wav, labels=MALE), wav, labels={"gender": "f"}),
            "not enrolled with",
        ),
        (lambda s, wav: s.score([], [wav]), "no models"),
        (lambda s, wav: s.score([wav], NOISE), "spkv.Audio"),
        (lambda s, wav: spkv.evaluate([1, np.nan], [1, 0]), r"scores\[1\] is nan"),
        (lambda s, wav: spkv.evaluate([1, 2, 3], [True, False]), "shape"),
        (lambda s, wav: spkv.evaluate([1, 0], [0.3, 2.0]), "Scores come first"),
        (lambda s, wav: spkv.evaluate([1, 0], ["target", "nontarget"]), "is_target"),
        (lambda s, wav: spkv.evaluate([1, 2], [1, 1]), "both"),
        (lambda s, wav: spkv.fit_ubm(WITH_NAN, components=2), r"frames\[7, 0\] is nan"),
        (lambda s, wav: spkv.fit_ubm(NOISE[:, 0]), r"shape \(frames, values\)"),
        (lambda s, wav: spkv.fit_ubm([NOISE, NOISE[:, :2]]), r"frames\[1\] has 2 values"),
        (lambda s, wav: spkv.fit_ubm(NOISE), "too few .* a lower components"),
        (lambda s, wav: spkv.fit_ubm(NOISE, components="8"), "^components must be a whole number"),
        (lambda s, wav: spkv.fit_ubm(NOISE, n_components=2), "Did you mean 'components'"),
        (lambda s, wav: spkv.fit_jfa("ubm.h5", [NOISE], ["a"]), "fit_ubm"),
        (lambda s, wav: spkv.fit_jfa(small_ubm(), [NOISE] * 2, ["a"]), "one entry for each"),
        (lambda s, wav: spkv.fit_jfa(small_ubm(), [NOISE[:, :2]] * 2, [1, 1]), "do not fit a mixture over 3"),
        (lambda s, wav: spkv.fit_plda(WITH_NAN, PAIRS), "is nan"),
        (lambda s, wav: spkv.fit_plda(NOISE, np.where(PAIRS == 1, np.nan, PAIRS)), r"speakers\[2\] is nan"),
        (lambda s, wav: spkv.fit_plda(NOISE, PAIRS).score(NOISE, NOISE[:, :2]), "trained on 3"),
    ],
)
def test_wrong_input_raises_the_cause(lab, system, call, cause):
    with pytest.raises(spkv.SpkvError, match=cause):
        call(system, lab.wav(TEST))


def test_a_voiceprint_serves_only_its_own_system(lab, system):
    with pytest.raises(spkv.SpkvError, match="another system"):
        lab.system("llr_zt").verify(system.enroll(lab.enrolment()), lab.wav(TEST))


def test_a_system_of_warped_features_refuses_to_diarise(lab):
    assert lab.system("ls").diarize(lab.wav(TEST))
    with pytest.raises(spkv.SpkvError, match="cannot tell turns apart"):
        lab.system("llr_zt").diarize(lab.wav(TEST))


@pytest.mark.parametrize("name", ["llr_dt", "svm_kl", "plda_s", "ss"])
def test_a_saved_gallery_scores_as_its_system_does(lab, name, tmp_path):
    *earlier, last = SYSTEMS[name]
    lab.run(*earlier, f"{last} for_gallery.h5")
    system, labels = lab.system("for_gallery"), {"gender": "m"}
    for recording in lab.enrolment():
        with spkv.Gallery.editing(tmp_path / "gallery.h5", system) as gallery:
            gallery.add("model", recording, labels=labels)
    (found,) = spkv.Gallery.load(tmp_path / "gallery.h5").identify(lab.wav(TEST)).candidates
    assert found.score == close(system.score([lab.enrolment()], [lab.wav(TEST)], labels=labels)[0, 0])
