import json

import numpy as np
import pytest

from benchmarks.shared_conditions import RATE, tried
from spkv import Audio, evaluate, load
from tests.archives.test_stored_systems import HERE, LABELS
from tests.support.commands import refused, spkv
from tests.support.speech import voices


@pytest.fixture(scope="module")
def split(other_corpus):
    known = list(dict.fromkeys(each.speaker for each in other_corpus))[:30]
    return [[each for each in other_corpus if (each.speaker in known) == side] for side in (True, False)]


def test_without_labels_it_decides_and_gives_no_ratio(small_system, split, saved, tmp_path):
    for name, take in {each.speaker: each for each in split[0]}.items():
        saved(f"calls/{name}.wav", take.samples)
    command = "adapt", small_system, tmp_path / "calls", (path := tmp_path / "adapted.h5")
    printed = spkv(*command).stdout
    assert "at most 1.0% of different people" in printed
    assert spkv(*command).stdout == printed
    outcome = tried(system := load(path), split[1])
    assert outcome.decided > 0.85
    assert outcome.false_accepts <= 0.02
    assert outcome.misses < 0.4
    verdict = system.verify(*(Audio(each.samples, RATE) for each in split[1][:2]))
    assert (verdict.llr, verdict.threshold) == (None, system.impostors.threshold)
    assert verdict.decision == ("accept" if verdict.score >= verdict.threshold else "reject")
    looser = json.loads(spkv(*command, "--json", "--false-accepts", 0.1).stdout)
    assert looser["threshold"] < verdict.threshold


def test_with_labels_it_gives_ratios(small_system, split, saved, tmp_path):
    for number, take in enumerate(split[0]):
        saved(f"people/{take.speaker}/{number}.wav", take.samples)
    printed = spkv("adapt", small_system, tmp_path / "people", path := tmp_path / "adapted.h5").stdout
    assert "Cross-validated: EER" in printed
    before, after = (tried(load(each), split[1]) for each in (small_system, path))
    assert after.decided > 0.85
    assert after.false_accepts <= 0.02
    assert evaluate(after.ratios, after.is_target).cllr < min(
        0.45, evaluate(before.ratios, before.is_target).cllr
    )
    saved("people/loose.wav", split[1][0].samples)
    assert "'loose' is in no speaker's folder" in refused("adapt", small_system, tmp_path / "people", path)


@pytest.mark.parametrize(
    ("own", "others", "cause"), [(0, 10, "too few"), (24, 0, "one voice"), (14, 14, "one voice")]
)
def test_too_few_recordings_or_voices(
    small_system, shared_data, strangers, saved, tmp_path, own, others, cause
):
    voice = voices(shared_data, "test-clean", 1)[1]
    takes = [voice.say(10) for _ in range(own)] + [each.samples for each in strangers[::2][:others]]
    for number, samples in enumerate(takes):
        saved(f"calls/{number}.wav", samples)
    assert cause in refused("adapt", small_system, tmp_path / "calls", tmp_path / "adapted.h5")
    assert not (tmp_path / "adapted.h5").exists()


def test_a_system_of_version_1_with_every_scorer(strangers, saved, tmp_path):
    names = [f"{each.speaker}-{number}" for number, each in enumerate(strangers)]
    paths = [
        saved(f"{name}.wav", each.samples[: 6 * RATE]) for name, each in zip(names, strangers, strict=True)
    ]
    for file, values in {
        "wav.scp": paths,
        "utt2spk": [each.speaker for each in strangers],
        "utt2handset": ["a"] * len(names),
    }.items():
        (tmp_path / file).write_text("".join(f"{n} {v}\n" for n, v in zip(names, values, strict=True)))
    (tmp_path / "spk2gender").write_text("".join({f"{each.speaker} {each.gender}\n" for each in strangers}))
    spkv("adapt", HERE / "v1/every_scorer.h5", tmp_path, path := tmp_path / "adapted.h5")
    verdict = load(path).verify(paths[0], paths[3], labels=LABELS)
    assert np.isfinite(verdict.llr)
