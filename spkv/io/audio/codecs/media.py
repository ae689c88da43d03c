"""What phones record, such as m4a, AMR and WebM, through PyAV."""

import io
from typing import Any

import numpy as np

from spkv.errors import SpkvError
from spkv.io.audio.codecs.sound import Sound, check_claims

# Only containers that hold their own audio: FFmpeg's playlist formats would open other files or addresses.
CONTAINERS = "mov,amr,matroska,aac,asf,caf,ogg,flac,mp3,wav,avi,wv"
MAY_FALL_SHORT_SECONDS = 0.25  # a container's duration counts the encoder's delay and padding


def decode_with_pyav(data: bytes, earlier_fault: str) -> Sound:
    """earlier_fault: why libsndfile would not read the file."""
    try:
        import av
    except ImportError as error:
        raise SpkvError(
            f"{earlier_fault} PyAV reads more, such as m4a and AMR: pip install 'spkv[media]'."
        ) from error
    try:
        with av.open(
            io.BytesIO(data), "r", options={"format_whitelist": CONTAINERS}, metadata_errors="ignore"
        ) as file:
            if not file.streams.audio:
                raise SpkvError("has no audio track.")
            stream = file.streams.audio[0]
            as_floats = av.AudioResampler(format="fltp")
            parts, frames, rate = [], 0, 0
            for coded in file.decode(stream):
                for frame in as_floats.resample(coded):
                    frames, rate = frames + frame.samples, frame.sample_rate
                    check_claims(frames, len(frame.planes), rate)
                    parts.append(frame.to_ndarray())
            promised = _stated_seconds(file, stream)
    except (av.FFmpegError, ValueError, OSError) as error:
        raise SpkvError(
            "cannot be read as audio: it is truncated, damaged or in an unknown format."
        ) from error
    if not parts:
        raise SpkvError("holds no samples.")
    if frames / rate < promised - MAY_FALL_SHORT_SECONDS:
        raise SpkvError(
            f"is truncated: its header promises {promised:.1f} s, but it holds {frames / rate:.1f} s."
        )
    return Sound(np.concatenate(parts, axis=1).T, rate)


def _stated_seconds(file: Any, stream: Any) -> float:
    """Only MP4 and Matroska state a duration; for other containers FFmpeg estimates it."""
    if "mov" in file.format.name and stream.duration:
        return float(stream.duration * stream.time_base)
    if "matroska" in file.format.name and len(file.streams) == 1 and file.duration:
        return (file.duration - (file.start_time or 0)) / 1e6
    return 0
