"""TOML settings: a table for each command, with the command's flags as keys."""

import tomllib
from collections.abc import Collection
from typing import Any

from spkv.errors import SpkvError, did_you_mean
from spkv.io.files.atomic import StrPath
from spkv.io.files.text import text_blocks

LONGEST_FILE = 1 << 16


def read_toml(path: StrPath) -> dict[str, Any]:
    text = ""
    for _, block in text_blocks(path):
        if len(text := text + block) > LONGEST_FILE:
            raise SpkvError(f"{path}: too long for a file of settings.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise SpkvError(f"{path}: not valid TOML: {error}.") from error


def read_stage_settings(
    path: StrPath, stage: str, stages: Collection[str], keys: Collection[str]
) -> dict[str, Any]:
    """The settings of one stage, keyed by the fields of its Options."""
    settings: dict[str, Any] = {}
    for title, table in read_toml(path).items():
        command = title.lower().replace("_", "-")
        if not isinstance(table, dict):
            raise SpkvError(f"{path}: '{title}' must stand under a command's table, such as [{stage}].")
        if command not in stages:
            raise SpkvError(f"{path}: [{title}] is not a command.{did_you_mean(command, stages)}")
        for key, value in table.items() if command == stage else ():
            name = key.lower().replace("-", "_")
            if name not in keys:
                hint = did_you_mean(key.lower(), [known.replace("_", "-") for known in keys])
                raise SpkvError(f"{path}: [{title}] has no option '{key}'.{hint}")
            if name in settings:
                raise SpkvError(f"{path}: [{title}] sets '{key}' twice.")
            settings[name] = value
    return settings
