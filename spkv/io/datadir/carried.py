"""The lists that Kaldi keeps in a data directory and spkv only hands on, word for word."""

from collections.abc import Mapping
from pathlib import Path

from spkv.io.datadir.reader import DataDir
from spkv.io.files.text import text_blocks
from spkv.io.lists.ids import composed

# For each list, the lines that concern each utterance.
Carried = dict[str, dict[str, list[str]]]

_OF_UTTERANCES = "feats.scp ivector.scp text utt2dur utt2num_frames utt2num_samples vad.scp xvector.scp"
_OF_RECORDINGS = "reco2dur reco2file_and_channel reco2num_spk rttm"
OWNERS = {
    **dict.fromkeys(_OF_UTTERANCES.split(), "utterance"),
    **dict.fromkeys(_OF_RECORDINGS.split(), "recording"),
    "cmvn.scp": "speaker",
    "frame_shift": "nobody",
}


def read_carried(folder: Path, data: DataDir) -> Carried:
    carried = {}
    for name, owner in (OWNERS if data.has_audio else OWNERS | {"segments": "utterance"}).items():
        if (folder / name).is_file():
            place = _place_of_id(name)
            rows: dict[str, list[str]] = {}
            for line in (line for _, block in text_blocks(folder / name) for line in block.split("\n")):
                if line.strip():
                    words = line.strip().split(None, place + 1)
                    key = "" if owner == "nobody" else composed("".join(words[place : place + 1]))
                    rows.setdefault(key, []).append(line.strip())
            owners = _owners(data, owner, data.wav_ids)
            carried[name] = {each: rows[key] for each, key in owners.items() if key in rows}
    return carried


def carried_lists(carried: Carried, data: DataDir, wav_ids: Mapping[str, str]) -> dict[str, list[str]]:
    """The lines for these utterances. wav_ids: each one's recording, as it is called in the new lists."""
    lists = {}
    for name, rows in carried.items():
        owners = _owners(data, OWNERS.get(name, "utterance"), wav_ids)
        kept = {key: rows[each] for each, key in owners.items() if each in rows}
        lists[name] = [_renamed(line, key, _place_of_id(name)) for key in sorted(kept) for line in kept[key]]
    return {name: lines for name, lines in lists.items() if lines}


def _owners(data: DataDir, owner: str, wav_ids: Mapping[str, str]) -> dict[str, str]:
    ids = data.items.ids.tolist()
    if owner == "recording":
        return {each: wav_ids.get(each, each) for each in ids}
    keys = ids if owner == "utterance" else data.items.label_or_blank(owner).tolist()
    return dict(zip(ids, keys, strict=True))


def _place_of_id(name: str) -> int:
    return 1 if name == "rttm" else 0


def _renamed(line: str, key: str, place: int) -> str:
    words = line.split(None, place + 1)
    return " ".join([*words[:place], key, *words[place + 1 :]]) if key else line
