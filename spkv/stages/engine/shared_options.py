"""Options that several commands have, so that each means and reads the same in all of them."""

from typing import Any

from spkv.io.audio.sources import CHANNEL_PATTERN
from spkv.options import option
from spkv.system.training.options import beam_option as beam_option
from spkv.system.training.options import seed_option as seed_option


def where_option(what: str) -> Any:
    text = f"Use only the {what} with this label. May be repeated; `a,b` accepts either value."
    return option((), text, pattern="[^=]+=.+", metavar="LABEL=VALUE")


def channel_option(text: str = "Channel of the stereo files that name none.") -> Any:
    return option(None, text, pattern=CHANNEL_PATTERN, metavar="A|B|N|mix")


def allow_pipes_option() -> Any:
    return option(False, "Run the shell commands in wav.scp.", affects_result=False)


def one_voice_option() -> Any:
    return option(False, "Take each recording as one person's, and look for no second voice.")


def utt2spk_option() -> Any:
    return option(None, "The speaker of each model and test, where archives and key lack it.")


def json_option() -> Any:
    return option(False, "Print JSON.", affects_result=False)
