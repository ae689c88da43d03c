"""A data directory in one line of counts."""

from collections import Counter
from collections.abc import Sequence

from spkv.io.audio.survey import AudioFacts
from spkv.io.datadir.reader import DataDir


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def describe(data: DataDir, surveyed: Sequence[AudioFacts] = ()) -> str:
    """Such as `80 utterances, 20 speakers (9 f, 11 m), 0.07 hours, 8000 Hz (60), 44100 Hz (20)`."""
    parts = [counted(len(data.items), "utterance")]
    speakers = data.items.label_or_blank("speaker").tolist()
    genders = dict(zip(speakers, data.items.label_or_blank("gender").tolist(), strict=True))
    if genders.keys() - {""}:
        by_gender = Counter(gender for speaker, gender in genders.items() if speaker and gender)
        split = ", ".join(f"{number:,} {gender}" for gender, number in sorted(by_gender.items()))
        parts.append(counted(len(genders.keys() - {""}), "speaker") + (f" ({split})" if split else ""))
    if sessions := set(data.items.label_or_blank("session").tolist()) - {""}:
        parts.append(counted(len(sessions), "session"))
    if surveyed:
        parts.append(f"{sum(each.seconds for each in surveyed) / 3600:.2f} hours")
        rates = Counter(each.rate for each in surveyed)
        parts += [f"{rate} Hz ({number:,})" for rate, number in sorted(rates.items())]
    return ", ".join(parts)
