"""How many of a packed system's decisions change when both recordings begin with tones or music.

EXP is the folder of a `custom` or `librispeech/best` run. It needs the test data in SPKV_TEST_DATA.
"""

import argparse
import os
from pathlib import Path

import numpy as np
import peers
from signalling import RATE, tone

import spkv
from spkv.core.arrays import Float32, Text
from spkv.core.simulation.filters import rms
from spkv.io.audio.reader import read_utterances
from spkv.io.lists.by_id import read_enrolment
from spkv.scripting import read_audio, read_data_dir, read_key

MODELS, TRIALS_OF_A_KIND = 30, 5
Trials = dict[str, list[tuple[str, bool]]]


def preludes() -> dict[str, Float32]:
    """None lasts a whole number of frames, so the speech is also framed anew."""
    music = {
        "jazz": Path(os.environ["SPKV_TEST_DATA"], "sounds/music/vibe-ace.opus"),
        "hold music": min(peers.debian("asterisk-moh-opsound-wav").glob("asterisk/moh/*.wav")),
    }
    return {
        "Ring tone": tone("ring, North America", 3.013),
        "DTMF": tone("DTMF", 2.507),
        **{
            f"10 s of {name}": read_audio(path, RATE)[20 * RATE : 30 * RATE + 37]
            for name, path in music.items()
        },
    }


def some_trials(key_file: Path) -> Trials:
    """As many targets as non-targets, for some of the models."""
    key, rng = read_key(key_file), np.random.default_rng(0)
    models, tests = (side.values[side.codes] for side in (key.trials.model, key.trials.test))
    trials: Trials = {}
    for model in rng.permutation(np.unique(models[key.is_target]))[:MODELS]:
        kinds = (np.flatnonzero((models == model) & (key.is_target == kind)) for kind in (True, False))
        rows = np.concatenate([rng.permutation(each)[:TRIALS_OF_A_KIND] for each in kinds])
        trials[model] = list(zip(tests[rows], key.is_target[rows], strict=True))
    return trials


def decisions(exp: Path, trials: Trials, prelude: Float32) -> Text:
    system, data = spkv.load(exp / "system.h5"), read_data_dir(exp / "data/eval")
    utterances, enrolments = {each.id: each for each in data.utterances}, read_enrolment(exp / "data/enroll")

    def heard(names: list[str]) -> list[spkv.Audio]:
        """The prelude is as loud as the speech."""
        audio = read_utterances([utterances[name] for name in names], RATE)
        return [spkv.Audio(np.r_[prelude * np.float32(rms(each)), each], RATE) for each in audio]

    verdicts = (
        system.verify_each(
            system.enroll(heard(enrolments[model]), one_voice=True),
            heard([name for name, _ in tests]),
            min_speech=0.1,
        )
        for model, tests in trials.items()
    )
    return np.array([str(verdict.decision) for each in verdicts for verdict in each])


def main(exp: Path) -> None:
    trials = some_trials(exp / "data/key")
    is_target = np.array([answer for tests in trials.values() for _, answer in tests])
    print(f"{is_target.sum()} target and {(~is_target).sum()} non-target trials\n")
    print("| Before both | Decisions changed | Targets accepted | Non-targets accepted |\n|---|--:|--:|--:|")
    plain = decisions(exp, trials, np.zeros(0, np.float32))
    for name, prelude in {"Nothing": None, **preludes()}.items():
        made = plain if prelude is None else decisions(exp, trials, prelude / np.float32(rms(prelude)))
        shares = (made != plain, made[is_target] == "accept", made[~is_target] == "accept")
        print(f"| {name} | {' | '.join(f'{each.mean():.1%}' for each in shares)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("exp", type=Path)
    main(parser.parse_args().exp)
