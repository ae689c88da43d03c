"""Where an utterance's audio is: the right-hand side of wav.scp, and a line of segments."""

import getopt
import os
import re
import shlex
from typing import NamedTuple

from spkv.errors import SpkvError
from spkv.io.audio.codecs.sndfile import RAW_CODINGS

MIX = "mix"
CHANNEL_PATTERN = r"(?i:[a-h]|[1-9]\d?|left|right|mix)"
_WITH_CHANNEL = re.compile(f"(.+):({CHANNEL_PATTERN})")
# A file with no header states its coding, and its rate unless that is 8 kHz: call.raw:s16le@16000.
CODING_PATTERN = rf"({'|'.join(RAW_CODINGS)})(?:@(\d{{1,7}}))?"
RAW_SUFFIXES = (".al", ".alaw", ".gsm", ".pcm", ".raw", ".sln", ".sln16", ".ul", ".ulaw")
_WITH_CODING = re.compile(f"(.+):{CODING_PATTERN}")
_TIME = r"(?:\d{1,7}:){0,2}\d{1,7}(?:\.\d+)?"
_WITH_TIMES = re.compile(f"(.+)@({_TIME})?-({_TIME})?")
_SHELL_SYNTAX = re.compile(r"[|&;<>$`*?(]")
_RANGE = re.compile(r"[\d.:-]{1,40}")


class AudioSource(NamedTuple):
    """A file, or a shell command that writes one (`path` then ends in |). A file's coding ends `path` too.

    channel: "1", "2"... or "mix". crop: the range of sph2pipe's -t (seconds) or -s (samples).
    """

    path: str
    channel: str | None = None
    crop: tuple[str, float, float | None] | None = None

    @property
    def is_command(self) -> bool:
        return self.path.endswith("|")

    @property
    def file(self) -> str:
        """The path without a coding."""
        return match[1] if ":" in self.path and (match := _WITH_CODING.fullmatch(self.path)) else self.path

    @property
    def coding(self) -> tuple[str, int] | None:
        """The stated coding and rate of a file with no header."""
        match = _WITH_CODING.fullmatch(self.path)
        return (match[2], int(match[3] or 8000)) if match else None

    def entry(self) -> str:
        """The text for wav.scp that `parse_source` reads back."""
        if self.crop:
            flag, start, end = self.crop
            span = ":".join("" if at is None else f"{at:f}".rstrip("0").rstrip(".") for at in (start, end))
            channel = f" -c {self.channel}" if self.channel else ""
            return f"sph2pipe -f wav -p{channel} {flag} {span} {shlex.quote(self.path)} |"
        return f"{self.path}:{self.channel}" if self.channel else self.path


class Utterance(NamedTuple):
    """A stretch of a source, in seconds. An `end` of None is the end of the recording."""

    id: str
    source: AudioSource
    start: float = 0.0
    end: float | None = None


def channel_name(text: str) -> str:
    """ "A" and "left" are "1"; "B" and "right" are "2"."""
    if not re.fullmatch(CHANNEL_PATTERN, text):
        raise SpkvError(f"'{text}' is not a channel. Use A, B, a number from 1, or mix.")
    name = {"left": "a", "right": "b"}.get(text.lower(), text.lower())
    return str(ord(name) - ord("a") + 1) if len(name) == 1 and name.isalpha() else name


def parse_source(text: str) -> AudioSource:
    """`path`, `path:CHANNEL`, `path:CODING` or `command |`."""
    if text.endswith("|"):
        return _sph2pipe_source(text[:-1]) or AudioSource(text)
    if ":" in text and (match := _WITH_CHANNEL.fullmatch(text)) and not os.path.exists(text):
        return AudioSource(match[1], channel_name(match[2]))
    return AudioSource(text)


def parse_recording(text: str) -> Utterance:
    """A source that may end in a time range, such as `call.wav:B@65-1:30.5`. Either time may be left out."""
    match = None if os.path.exists(text) else _WITH_TIMES.fullmatch(text)
    if not match or not (match[2] or match[3]):
        return Utterance(text, parse_source(text))
    start, end = _seconds(match[2] or "0"), _seconds(match[3]) if match[3] else None
    if end is not None and end <= start:
        raise SpkvError(f"{text}: the range must end after it starts.")
    return Utterance(text, parse_source(match[1]), start, end)


def _seconds(time: str) -> float:
    return sum(float(part) * 60**place for place, part in enumerate(reversed(time.split(":"))))


def _sph2pipe_source(command: str) -> AudioSource | None:
    """What a plain call of sph2pipe reads, or None for any other command."""
    try:
        program, *arguments = shlex.split(command) if re.search(r"['\"\\]", command) else command.split()
        flags, (path,) = getopt.gnu_getopt(arguments, "pf:c:t:s:")
        is_plain = not _SHELL_SYNTAX.search(re.sub(r"'[^']*'|\"[^\"$`]*\"", "", command))
        if os.path.basename(program).removesuffix(".exe") != "sph2pipe" or not is_plain:
            return None
        source = AudioSource(path)
        for flag, value in flags:
            if flag == "-c":
                source = source._replace(channel={"1": "1", "2": "2"}[value])
            elif flag in ("-t", "-s"):
                start, end = re.split("[:-]", value if _RANGE.fullmatch(value) else "")
                source = source._replace(crop=(flag, float(start or 0), float(end) if end else None))
    except (ValueError, KeyError, getopt.GetoptError):
        return None
    return source
