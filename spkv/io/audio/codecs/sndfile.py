"""Whatever libsndfile reads: FLAC, Ogg, MP3, AIFF and more."""

import io
import re

from spkv.errors import SpkvError
from spkv.io.audio.codecs.sound import Sound, check_claims, check_complete

MALFORMED_FILE = 3  # SF_ERR_MALFORMED_FILE
ID3V1_BYTES = 128
OGG_END_OF_STREAM = 0x04
UNKNOWN_LENGTH = (1 << 63) - 1
# libsndfile reads a short file without complaint, but its log shows the size that it corrected.
_CORRECTED_SIZE = re.compile(
    r"^ *(?:data|SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE
)


class UnknownFormatError(SpkvError):
    """Another decoder may know the format."""


class _Stream(io.BytesIO):
    def seek(self, offset: int, whence: int = 0) -> int:
        """A damaged header can ask for any position, and an error here would only be printed."""
        try:
            return super().seek(offset, whence)
        except (ValueError, OverflowError):
            return -1


def decode_with_sndfile(data: bytes) -> Sound:
    import soundfile

    if data.startswith(b"OggS") and not _has_last_ogg_page(data):
        raise SpkvError("is truncated: its last Ogg page is missing.")
    try:
        file = soundfile.SoundFile(stream := _Stream(data))
    except soundfile.LibsndfileError as error:
        if error.code == MALFORMED_FILE:
            raise SpkvError(f"is truncated or damaged: {error.error_string}") from error
        raise UnknownFormatError(f"cannot be read as audio: {error.error_string}") from error
    with file:
        if file.frames == UNKNOWN_LENGTH:
            raise UnknownFormatError("does not state its length.")
        check_claims(file.frames, file.channels, file.samplerate)
        for claimed, found in _CORRECTED_SIZE.findall(file.extra_info):
            check_complete(int(claimed), int(found), "bytes")
        try:
            stored = file.read(
                file.frames, "int16" if file.subtype == "PCM_16" else "float32", always_2d=True
            )
        except soundfile.LibsndfileError as error:
            raise SpkvError(f"is truncated or damaged: {error.error_string}") from error
        if file.format != "MP3" or _states_mp3_length(data):
            check_complete(file.frames, len(stored), "samples")
        elif len(data) - stream.tell() > ID3V1_BYTES:  # libsndfile stops at the length that it guessed
            raise UnknownFormatError("is an MP3 file that does not state its length.")
        return Sound(stored, file.samplerate)


def _has_last_ogg_page(data: bytes) -> bool:
    page = data.rfind(b"OggS\0")
    header = data[page : page + 27]
    if page < 0 or len(header) < 27:
        return False
    segments = data[page + 27 : page + 27 + header[26]]
    return bool(header[5] & OGG_END_OF_STREAM) and page + 27 + header[26] + sum(segments) <= len(data)


def _states_mp3_length(data: bytes) -> bool:
    """Whether the first frame, which follows any ID3 tag, is one that holds the length."""
    tag = 10 + sum(byte << 7 * (3 - at) for at, byte in enumerate(data[6:10])) if data[:3] == b"ID3" else 0
    return re.search(b"Xing|Info", data[tag : tag + 64]) is not None
