"""Miniature LDC releases in the layouts of docs/nist.md. The speech is LibriSpeech's, in μ-law SPHERE."""

from collections import defaultdict
from itertools import count, product
from string import ascii_lowercase

import numpy as np
from scipy.signal import lfilter

from tests.support.sphere import sphere_bytes

FOLDER = {"f": "female", "m": "male"}


class Press:
    """Writes audio at once, and lists when `finish` is called."""

    def __init__(self, root, seconds=4):
        self.root, self.seconds = root, seconds
        self.lists = defaultdict(list)
        self._names = map("".join, product(ascii_lowercase, repeat=4))
        self._models = count(1000)

    def record(self, folder, *speakers, name=None, coloured=False):
        """One file with a speaker on each channel. Returns its name."""
        name = name or next(self._names)
        samples = np.stack([speaker.say(self.seconds) for speaker in speakers], axis=1)
        if coloured:
            samples = lfilter([0.5, 0.3], [1], samples, axis=0)
        (self.root / folder).mkdir(parents=True, exist_ok=True)
        (self.root / folder / f"{name}.{'SPH' if name.isupper() else 'sph'}").write_bytes(
            sphere_bytes(samples)
        )
        return name

    def calls(self, folder, speakers, **options):
        """Everyone speaks once, to someone of the other gender. Yields (speaker, segment, side)."""
        half = len(speakers) // 2
        for number, pair in enumerate(zip(speakers[:half], speakers[half:], strict=True)):
            pair = pair[::-1] if number % 2 else pair
            name = self.record(folder, *pair, **options)
            yield from zip(pair, [name] * 2, "ab", strict=True)

    def model(self):
        return str(next(self._models))

    def finish(self):
        for name, lines in self.lists.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text("\n".join(lines) + "\n")
        return self.root


def press_sre06(press, speakers):
    models = {}
    for speaker, segment, side in press.calls("LDC2011S09/data/train/data", speakers):
        models[speaker] = model = f"T{press.model()}"
        trn = f"LDC2011S09/data/train/{FOLDER[speaker.gender]}/1conv4w.trn"
        press.lists[trn].append(f"{model} {segment}.sph:{side.upper()}")
        row = f"{model} 1conv4w {speaker.name} {speaker.gender} ENG {segment}.sph:{side}"
        press.lists["keys/sre06_model_key_v9.txt"].append(row)
    for condition, language in ("1conv4w", "ENG"), ("1conv4w", "CHN"), ("1convmic", "ENG"):
        folder = "LDC2011S10/data/test/data"
        for speaker, segment, side in press.calls(folder, speakers, coloured=condition == "1convmic"):
            for claimed, model in models.items():
                if claimed.gender == speaker.gender:
                    index = f"LDC2011S10/data/trials/1conv4w-{condition}.ndx"
                    press.lists[index].append(f"{model} {speaker.gender} {segment} {side.upper()}")
                    press.lists["keys/sre06_test_seg_key_v11a.txt"].append(
                        f"{segment} {condition} c{segment} - {speaker.name} {speaker.gender} {side} "
                        f"{language} - {model} - - - - - {'target' if claimed is speaker else 'nontarget'}"
                    )


def press_sre05(press, speakers):
    models = {speaker: f"M{press.model()}" for speaker in speakers}
    sides = defaultdict(list)
    for _ in range(3):
        for speaker, segment, side in press.calls("LDC2011S01/data/data", speakers):
            sides[speaker].append(f"{segment}.sph:{side.upper()}")
    for speaker, model in models.items():
        press.lists[f"LDC2011S01/data/{FOLDER[speaker.gender]}/3conv4w.trn"].append(
            f"{model} {','.join(sides[speaker])}"
        )
    for condition in "1conv4w", "1convmic", "1convmic":
        for speaker, segment, side in press.calls(
            "LDC2011S04/data/speech", speakers, coloured="mic" in condition
        ):
            model, gender = models[speaker], speaker.gender
            press.lists[f"LDC2011S04/data/3conv4w-{condition}.ndx"].append(
                f"{model} {gender} {segment} {side}"
            )
            row = f"{model} {segment} ENG c{segment} {side} {speaker.name} - - {gender}"
            press.lists["keys/sre05-key-v7b.txt"].append(row)


def press_sre04(press, speakers):
    for speaker in speakers:
        for condition, size in ("1side", 1), ("3sides", 3):
            model = press.model()
            files = ",".join(f"{press.record('LDC2006S44/train/data', speaker)}.sph" for _ in range(size))
            press.lists[f"LDC2006S44/train/{FOLDER[speaker.gender]}/{condition}.trn"].append(
                f"{model} {files}"
            )
            press.lists["keys/model_speaker-map-v2.txt"].append(
                f"{model} {speaker.name} E {speaker.gender} {size}"
            )
        segment = press.record("LDC2006S44/test/data", speaker)
        row = f"{segment} ENG c{segment} B 1s {speaker.name} {speaker.gender.upper()} 300 E Regular Landline"
        press.lists["keys/sre04_key-v2.txt"].append(row)


def press_switchboard(press, speakers, calls_each, cellular=False):
    """Yields each side as (speaker, segment, side)."""
    half = len(speakers) // 2
    for number, (_, at) in enumerate(product(range(calls_each), range(half)), 41000 if cellular else 20000):
        one, other = speakers[at], speakers[half + at]
        people = f"{one.name},{other.name},{one.gender.upper()},{other.gender.upper()}"
        if cellular:
            press.record("LDC2004S07/data", one, other, name=f"sw_{number}")
            press.lists["LDC2004S07/docs/swb_callstats.tbl"].append(f"{number},{people},,7")
        else:
            press.record("LDC99S79/DISC1/SWB2", one, other, name=f"SW_{number}")
            press.lists["LDC99S79/DISC1/doc/callstat.tbl"].append(f"{number},,{people},7")
            press.lists["LDC99S79/DISC1/doc/callinfo.tbl"] += [f"sw_{number},{side}" for side in "AB"]
        yield from [(one, f"sw_{number}", "a"), (other, f"sw_{number}", "b")]


def press_sre00(press, speakers, handsets):
    press.lists["models.csv"].append("model,train,speaker,gender,handset")
    press.lists["segments.csv"].append("segment,speaker,gender,handset")
    models = {speaker: press.model() for speaker in speakers}
    for speaker, model in models.items():
        facts = f"{speaker.name},{speaker.gender},{handsets[speaker]}"
        train, test = {"f": ("sid00tr1/female", "sid00e1f"), "m": ("sid00tr2/males", "sid00e1m")}[
            speaker.gender
        ]
        press.record(f"LDC2001S97/{train}", speaker, name=model)
        press.lists["models.csv"].append(f"{model},{model}.sph,{facts}")
        for _ in range(3):
            segment = press.record(f"LDC2001S97/{test}/data", speaker)
            rivals = [models[each] for each in speakers if each.gender == speaker.gender]
            press.lists[f"LDC2001S97/{test}/data/detect1.ndx"].append(" ".join([segment, *rivals]))
            press.lists["segments.csv"].append(f"{segment},{facts}")
