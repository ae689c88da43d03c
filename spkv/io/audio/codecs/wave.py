"""RIFF WAVE. Plain 16-bit samples are used in place, and libsndfile decodes the rest."""

import struct

import numpy as np

from spkv.errors import SpkvError
from spkv.io.audio.codecs.sndfile import decode_with_sndfile
from spkv.io.audio.codecs.sound import Sound, check_claims, check_complete

PCM = 1
# A program that writes to a pipe cannot go back to fill in the size, and leaves one of these.
SOX_STREAM_SIZES = range(0x7FFF_E000, 0x8000_0001)
STREAM_SIZES = (0, 0xFFFF_FFFF)


def decode_wave(data: bytes) -> Sound:
    chunks = _chunks_up_to_data(data)
    start, size = chunks[b"data"]
    present = len(data) - start
    has_true_length = int.from_bytes(data[4:8], "little") + 8 == len(data)
    if (size in STREAM_SIZES or size in SOX_STREAM_SIZES) and not (size == 0 and has_true_length):
        size = min(present, STREAM_SIZES[-1])
        data = b"".join([data[: start - 4], struct.pack("<I", size), memoryview(data)[start:]])
    check_complete(size, present, "bytes of samples")
    format_start, format_size = chunks.get(b"fmt ", (0, 0))
    if format_size >= 16:
        coding, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", data, format_start)
        if (coding, bits) == (PCM, 16):
            check_claims(size // max(2 * channels, 1), channels, rate)
            stored = np.frombuffer(data, "<i2", size // (2 * channels) * channels, start)
            return Sound(stored.reshape(-1, channels), rate)
    return decode_with_sndfile(data)


def _chunks_up_to_data(data: bytes) -> dict[bytes, tuple[int, int]]:
    """The start and size of each chunk."""
    chunks: dict[bytes, tuple[int, int]] = {}
    at = 12
    while b"data" not in chunks:
        if at + 8 > len(data):
            raise SpkvError("is truncated or damaged: it ends before its samples begin.")
        name, size = struct.unpack_from("<4sI", data, at)
        if not name.strip(b"\0"):
            raise SpkvError("is damaged: its header has a run of zeros.")
        chunks[name] = at + 8, size
        at += 8 + size + size % 2
    return chunks
