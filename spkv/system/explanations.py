"""Why a trial was withheld, in plain words, and what to do about it."""

from typing import NamedTuple

import numpy as np

from spkv.core.quality import QUALITY
from spkv.system.conditions import DOUBTS, MEASURES, Conditions, Pairs, Withheld
from spkv.system.profile import Profile


class Wording(NamedTuple):
    """A measure's title, and what a recording is when the measure is too low, or too high."""

    title: str
    low: str
    high: str
    unit: str = " dB"


QUIET = "has a quieter background"
OTHER_SPEECH = "is another kind of speech or sound, such as another language, style or microphone"
WORDINGS = {
    "snr": Wording("SNR", "is noisier", QUIET),
    "snr_low": Wording("SNR at 300-1000 Hz", "is noisier", QUIET),
    "snr_high": Wording("SNR at 2-3.3 kHz", "is noisier", QUIET),
    "low_edge": Wording("level below 160 Hz", "has less bass", "has more bass, hum or rumble"),
    "high_edge": Wording("level at the top of the band", "has a narrower band", "has a wider band"),
    "tilt": Wording("high band over low", "is more muffled", "is brighter"),
    "peaks": Wording("peaks over the mean level", "is clipped or compressed", "has clicks or sudden sounds"),
    "decay": Wording("fastest decay in 64 ms", "has more reverberation or noise", "has more abrupt silences"),
    "likelihood": Wording("fit to the background model", OTHER_SPEECH, OTHER_SPEECH, ""),
    "offset": Wording("distance from the background model", OTHER_SPEECH, OTHER_SPEECH, ""),
    "novelty": Wording("novelty of its sounds", OTHER_SPEECH, OTHER_SPEECH, ""),
}
CAUSES_OF_DOUBT = {
    "noise": "the recordings are noisy, and a shared noise makes voices sound alike",
    "decay": "the recordings are reverberant, and a shared room makes voices sound alike",
    "band": "both have a narrow band, such as a telephone's, which makes voices sound alike",
    "misfit": "both recordings fit the background model poorly, as in a shared room or over other sounds",
    "novelty": "both recordings hold kinds of speech or sound that the calibration's did not",
    "shared_novelty": "both recordings hold the same unusual sounds or words",
    "concentration": "it rests on a few sounds, as when both recordings hold the same noise, tune or words",
    "resemblances": "the two do not resemble the same other voices, so a shared line or place may explain it",
    "cosine": "the voices agree less than their score suggests, so a shared line or place may explain it",
}
SHORT_REASONS = {
    Withheld.ENROLMENT: "an enrolment unlike the calibration's",
    Withheld.TEST: "a test unlike the calibration's",
    Withheld.SAME_AUDIO: "the same audio on both sides",
    Withheld.BEYOND_TARGETS: "a score far beyond the calibration's targets",
    Withheld.DOUBTFUL_MATCH: "a match that a shared condition may explain",
}
ADAPT = "Fit the system to about 30 recordings like these with `spkv adapt`, or use others."
NEAR_THE_BOUND = 0.7
TELEPHONE_EDGE_DB = -18


def explanations(conditions: Conditions, trial: Pairs, flags: Withheld) -> list[str]:
    """For one trial. A recording that is unlike the calibration's also explains an odd score."""
    ((model, test),) = trial.sides()
    if Withheld.SAME_AUDIO in flags:
        return ["The enrolment and the test hold the same audio. Compare two different recordings."]
    sides = [("enrolment", model, Withheld.ENROLMENT), ("test", test, Withheld.TEST)]
    if notes := [
        f"The {name} {differences(conditions, each)}" for name, each, flag in sides if flag in flags
    ]:
        return notes
    if Withheld.BEYOND_TARGETS in flags:
        return [
            "The score is far beyond that of any one speaker's recordings in the calibration, so the two "
            f"share more than a voice: a sound, or one sitting. {ADAPT}"
        ]
    cause = CAUSES_OF_DOUBT[list(DOUBTS)[int(conditions.doubts(trial).argmax())]]
    return [f"The recordings match, but not as one speaker's did in the calibration: {cause}. {ADAPT}"]


def differences(conditions: Conditions, profile: Profile) -> str:
    """What sets a side apart that `is_unlike` the calibration's, to follow its name."""
    (least, most), (low, high) = conditions.allowed_seconds, conditions.seconds
    if profile.speech_share < conditions.least_speech_share:
        return (
            f"is not all speech: {1 - profile.speech_share:.0%} of what this system would compare is music, "
            "tones or noise. Give the speech alone, as FILE@START-END; `spkv detect-speech` finds it."
        )
    if not least <= profile.seconds <= most:
        advice = "Give more." if profile.seconds < least else "Give a part, as FILE@START-END."
        return (
            f"has {profile.seconds:.1f} s of speech; the calibration had {low:.1f} to {high:.1f} s. {advice}"
        )
    (values,), (deviations,) = conditions.measures([profile]), conditions.deviations([profile])
    excess, usual = conditions.region.excess(deviations), values - deviations * conditions.usual.spread
    found: dict[str, str] = {}
    # A fault of the channel also explains a poor fit, so it is named in its place.
    order = np.argsort(-excess)
    for at in [at for at in order if at < len(QUALITY) and excess[at] > NEAR_THE_BOUND] or order[:1]:
        wording, is_low = WORDINGS[MEASURES[at]], values[at] < usual[at]
        words = wording.low if is_low else wording.high
        if MEASURES[at] == "high_edge" and is_low and values[at] < TELEPHONE_EDGE_DB:
            words = "has a telephone band, and theirs was wider"
        figures = f" ({wording.title} {values[at]:.0f} dB; usually {usual[at]:.0f})" if wording.unit else ""
        found.setdefault(words, figures)
    listed = "; it ".join(words + figures for words, figures in list(found.items())[:3])
    return f"is unlike the calibration's recordings: it {listed}. {ADAPT}"
