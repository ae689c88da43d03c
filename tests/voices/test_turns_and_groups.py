import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score

from spkv import Audio, Gallery, SpkvError
from spkv.io.datadir.reader import read_data_dir
from tests.support.commands import ROOT, refused, spkv


def confusion(truth, found):
    names = [sorted({turn[2] for turn in turns}) for turns in (truth, found)]
    shared = np.zeros([len(each) for each in names])
    for start, end, who in truth:
        for first, last, label in found:
            shared[names[0].index(who), names[1].index(label)] += max(0, min(end, last) - max(start, first))
    return 1 - shared[linear_sum_assignment(-shared)].sum() / shared.sum()


def turns_in(rttm):
    rows = map(str.split, rttm.splitlines())
    return [(float(row[3]), round(float(row[3]) + float(row[4]), 3), row[7]) for row in rows]


def test_recordings_are_grouped_without_the_number_of_people(town, tmp_path):
    unsorted = town.folder / "unsorted"
    *rows, meeting = sorted(
        json.loads(
            spkv("cluster-speakers", "--json", "--output", tmp_path, town.path, unsorted, town.meeting).stdout
        ),
        key=lambda row: "meeting" in row["recording"],
    )
    truth = [Path(row["recording"]).stem.split("-")[0] for row in rows]
    assert adjusted_rand_score(truth, [row["speaker"] or row["recording"] for row in rows]) > 0.7
    assert meeting["speaker"] is None
    assert "3 voices" in meeting["notes"][0]
    written = read_data_dir(tmp_path).items
    assert dict(zip(written.ids, written.label("speaker"), strict=True)) == {
        Path(row["recording"]).stem: row["speaker"] for row in rows if row["speaker"]
    }
    uncalibrated = town.folder / "uncalibrated.h5"
    assert "Give --speakers" in refused("cluster-speakers", uncalibrated, unsorted)
    rows = json.loads(spkv("cluster-speakers", "--json", "--speakers", 12, uncalibrated, unsorted).stdout)
    assert len({row["speaker"] for row in rows} - {None}) == 12


def test_a_simulated_conversation_is_diarised(town):
    turns = town.system.diarize(town.meeting)
    assert confusion(town.turns, turns) < 0.08
    assert list(dict.fromkeys(turn.speaker for turn in turns)) == ["speaker1", "speaker2", "speaker3"]
    assert turns_in(spkv("diarize", town.path, town.meeting).stdout) == turns
    for count in 1, 2, 5:
        assert len({turn.speaker for turn in town.system.diarize(town.meeting, speakers=count)}) == count
    with pytest.raises(SpkvError, match="too little for 2"):
        town.system.diarize(Audio.read(town.meeting).between(0, 2), speakers=2)


def test_one_speaker_stays_one(town):
    calls = sorted((town.folder / "unsorted").iterdir())
    assert sum(len({turn.speaker for turn in town.system.diarize(each)}) > 1 for each in calls) <= 1


def test_ranges_and_segments_keep_the_recordings_times_and_one_set_of_speakers(town, tmp_path):
    (tmp_path / "wav.scp").write_text(f"talk {town.meeting}\n")
    (tmp_path / "segments").write_text("a talk 5 25\nb talk 30 60\n")
    by_segments = spkv("diarize", town.path, tmp_path).stdout
    by_ranges = spkv("diarize", town.path, f"{town.meeting}@5-25", f"{town.meeting}@30-1:00").stdout
    assert by_segments.replace("talk", "meeting") == by_ranges
    turns = turns_in(by_ranges)
    assert confusion(town.turns, turns) < 0.1
    assert all(5 <= start < end < 25.1 or 29.9 < start < end <= 60 for start, end, _ in turns)


def test_known_people_get_their_names(town, tmp_path):
    gallery = shutil.copy(town.gallery, tmp_path)
    spkv("enroll", "--remove", town.guest, gallery)
    turns = turns_in(
        spkv("diarize", "--gallery", gallery, "--output", tmp_path / "out", gallery, town.meeting).stdout
    )
    (first, _, _), (second, _, _) = town.turns[1:3]
    at = {time: name for start, end, name in turns for time in (first, second) if start < time + 2 < end}
    assert (at[first], at[second][:-1]) == (town.host, "speaker")
    assert {town.host, "meeting-speaker1"} <= set(read_data_dir(tmp_path / "out").items.label("speaker"))


def test_verify_and_identify_go_voice_by_voice(town):
    gallery = Gallery.load(town.gallery)
    people = {each.name: each for each in gallery.people}
    verdict = town.system.verify(people[town.host], town.meeting)
    assert (verdict.decision, len(verdict.voices)) == ("accept", 3)
    assert verdict.llr == pytest.approx(max(each.llr for each in verdict.voices) - np.log(3), abs=0.2)
    assert verdict.interval[0] < verdict.llr <= verdict.interval[1]
    assert town.system.verify(people[town.known[-1]], town.meeting).decision != "accept"
    assert not town.system.verify(people[town.known[-1]], town.meeting, one_voice=True).voices
    own_turn = town.system.verify(f"{town.meeting}@1.4-7.9", town.meeting)
    assert own_turn.withheld
    assert "same audio" in own_turn.notes[-1]
    found = gallery.identify(town.meeting)
    assert {town.host, town.guest} <= {each.speaker for each in found.voices}
    turns = [(*turn, str(at)) for at, voice in enumerate(found.voices) for turn in voice.turns]
    assert confusion(town.turns, turns) < 0.08


def test_an_enrolment_of_two_voices_is_refused_with_the_way_to_choose_one(town, tmp_path):
    enroll = ("enroll", "--speaker", "ann", town.path)
    assert "holds 3 voices" in refused(
        "verify", town.path, "--enroll", town.meeting, town.call(town.known[0])
    )
    message = refused(*enroll, town.meeting, tmp_path / "gallery.h5")
    ranges = re.findall(r"[\d.]+-[\d.]+", re.search(r"one at (.*?);", message)[1])
    spkv(*enroll, *(f"{town.meeting}@{each}" for each in ranges), tmp_path / "gallery.h5")
    assert Gallery.load(tmp_path / "gallery.h5").identify(town.call(town.host)).speaker == "ann"
    spkv(*enroll, "--one-voice", town.meeting, tmp_path / "other.h5")


def test_the_page_of_the_docs_runs(town, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "system.h5", "known", "calls", "unsorted", "meeting.wav":
        Path(name).symlink_to(town.folder / name)
    shutil.copy(town.call(town.strangers[0]), "interview.wav")
    shutil.copy(town.call(town.strangers[0], 2), "call.wav")
    page, names = (ROOT / "docs/who.md").read_text(), {}
    for line in "".join(re.findall(r"```bash\n(.*?)```", page, re.DOTALL)).splitlines():
        command, _, output = line.partition(" > ")
        printed = spkv(*shlex.split(command, comments=True)[1:]).stdout
        if output:
            Path(output).write_text(printed)
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert names["found"].candidates[0].speaker == "ann"
    assert town.host in Path("meeting.rttm").read_text()
    assert Path("meeting.png").stat().st_size > 5000
