import pytest
import soundfile

from benchmarks.shared_conditions import RATE, Take, readers, talkers
from spkv.io.files.text import write_lines
from tests.support.commands import spkv
from tests.support.speech import voices

FRONT_END = "--low-hz 60 --high-hz 3900 --cepstra 14 --deltas 1 --no-mva --normalization mean --augment 1"


def write_set(folder, takes):
    """Gives the takes by their ids."""
    folder.mkdir()
    named = {f"{each.speaker}-{number}": each for number, each in enumerate(takes)}
    for name, take in named.items():
        soundfile.write(folder / f"{name}.wav", take.samples, RATE)
    write_lines(folder / "wav.scp", (f"{name} {folder / name}.wav" for name in named))
    write_lines(folder / "utt2spk", (f"{name} {take.speaker}" for name, take in named.items()))
    write_lines(folder / "spk2gender", sorted({f"{each.speaker} {each.gender}" for each in takes}))
    return named


@pytest.fixture(scope="session")
def small_system(shared_data, tmp_path_factory):
    """One member of `best` in miniature, on real speech. It has never met test-clean."""
    folder = tmp_path_factory.mktemp("small_system")
    write_set(folder / "world", readers(shared_data, "train-clean-100", 120)[::2])
    people, lengths = voices(shared_data, "dev-clean", 9), (15, 15, 8, 4)
    tried = write_set(
        folder / "dev", [Take(each.name, each.gender, each.say(n)) for each in people for n in lengths]
    )
    pairs = [(m, t) for m in tried for t in tried if m < t and tried[m].gender == tried[t].gender]
    ends = ("", ""), ("-aug1", ""), ("-aug1", "-aug1")
    write_lines(
        folder / "key",
        (f"{m}{a} {t}{b} {int(tried[m].speaker == tried[t].speaker)}" for m, t in pairs for a, b in ends),
    )
    for command in (
        f"extract-feats {FRONT_END} world/ world.h5",
        f"extract-feats {FRONT_END} dev/ dev.h5",
        "cut-feats world.h5 cuts.h5",
        "train-ubm --components 128 --iterations 2 world.h5 ubm.h5",
        "acc-stats ubm.h5 cuts.h5 stats.h5",
        "train-jfa --eigenvoices 0 --eigenchannels 25 --relevance 8 --iterations 3 ubm.h5 stats.h5 jfa.h5",
        "acc-stats --where augmented=no ubm.h5 world.h5 real.h5",
        "map-adapt jfa.h5 real.h5 cohort.h5",
        "map-adapt --per-utterance jfa.h5 dev.h5 models.h5",
        "score-ls --z-cohort world.h5 --t-cohort cohort.h5 jfa.h5 models.h5 dev.h5 key/ ls.h5",
        "normalize --method s ls.h5 ls_s.h5",
        "train-calibration --durations --quality --folds 4 key/ ls_s.h5 calibration.h5",
        "apply-calibration calibration.h5 ls_s.h5 ratios.h5",
        "pack calibration.h5 system.h5",
    ):
        spkv(*(folder / word if word.endswith((".h5", "/")) else word for word in command.split()))
    return folder / "system.h5"


@pytest.fixture(scope="session")
def strangers(shared_data):
    return readers(shared_data, "test-clean", 24, 12)


@pytest.fixture(scope="session")
def other_corpus(shared_data):
    return talkers(sorted(each for each in (shared_data / "commands-en").iterdir() if each.is_dir())[:70])


@pytest.fixture
def saved(tmp_path):
    def save(name, samples):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, RATE, "FLOAT")
        return path

    return save
