"""Fitting a message to where it is read: it may advise only what this command, or its recipe, can do."""

import os
import re
from collections.abc import Collection

import click

from spkv.cli.catalogue import SUMMARIES

FLAG = re.compile(r"(?<![\w/.-])--[a-z][a-z0-9-]*")
# What users of Kaldi type first.
KALDI_OPTIONS = {
    "--nj": "--jobs N sets the number of local workers.",
    "--num-jobs": "--jobs N sets the number of local workers.",
    "--num-threads": "--jobs N sets the number of local workers.",
    "--cmd": "--cluster FILE runs the workers on a batch scheduler; see docs/cluster.md.",
}
_NAMES_A_COMMAND = re.compile(rf"(?:spkv |`)(?:{'|'.join(SUMMARIES)})\b|[a-z]+-[a-z]+ --")


def flags_of(command: click.Command) -> set[str]:
    return {"--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}


def hint_for(option: str, flags: Collection[str]) -> str:
    if (hint := KALDI_OPTIONS.get(option)) and hint.split()[0] not in flags:
        return "This command runs as one process."
    return hint or ""


def without_foreign_advice(message: str, flags: Collection[str]) -> str:
    """Code that several commands share may end a line with a sentence on an option that this one lacks."""

    def applies(sentence: str) -> bool:
        return all(flag in flags for flag in FLAG.findall(sentence)) or bool(
            _NAMES_A_COMMAND.search(sentence)
        )

    lines = (re.split(r"(?<=\.) (?=[A-Z`-])", line) for line in message.split("\n"))
    return "\n".join(" ".join([cause, *filter(applies, advice)]) for cause, *advice in lines)


def _recipe_options() -> list[str]:
    return os.getenv("SPKV_RECIPE_OPTIONS", "").split()


def narrower_option(flag: str) -> str | None:
    """The recipe's option for one use of this flag, as --mic-eigenchannels is for --eigenchannels."""
    return next((each for each in _recipe_options() if each.endswith(flag[1:]) and each != flag), None)


def for_recipe(message: str, command: str, flags: Collection[str], given: Collection[str]) -> str:
    """In a recipe, an option is set by one of the recipe's own, or else in a --config file.

    given: the flags that the recipe passed to the command.
    """
    if not (own := _recipe_options()):
        return message
    settings = []

    def reworded(match: re.Match[str]) -> str:
        if (flag := match[0]) in own or flag not in flags:
            return flag
        if flag in given:
            return narrower_option(flag) or flag
        name, value = (flag[5:], "false") if flag.startswith("--no-") else (flag[2:], "...")
        settings.append(f"[{command}] {name} = {value}")
        return f"the setting '{name}'"

    message = FLAG.sub(reworded, message)
    return (
        f"{message}\nA TOML file for the recipe's --config takes it as: {settings[0]}"
        if settings
        else message
    )
