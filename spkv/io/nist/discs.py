"""Finding lists and audio in a release, whatever its edition's folders and letter case."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from spkv.errors import SpkvError
from spkv.io.datadir.corpus_folder import walk
from spkv.io.lists.spellings import AUDIO_SUFFIXES
from spkv.io.nist.layouts import Layout


class Discs:
    def __init__(self, roots: Sequence[Path]) -> None:
        self._audio: dict[str, list[str]] = {}
        self._others: list[Path] = []
        for root in map(Path.absolute, roots):
            for parts in [()] if root.is_file() else walk(root):
                path = os.path.join(root, *parts)
                stem, suffix = os.path.splitext(os.path.basename(path).lower())
                if suffix in AUDIO_SUFFIXES:
                    self._audio.setdefault(stem, []).append(path)
                elif not stem.startswith("."):
                    self._others.append(Path(path))

    def lists(self, layout: Layout) -> list[Path]:
        depth = layout.pattern.count("/")
        found = [
            path
            for path in self._others
            if fnmatchcase((path.as_posix() if depth else f"/{path.name}").lower(), f"*/{layout.pattern}")
        ]
        return [max(found, key=_version)] if found and layout.revised else found

    def audio(self, segment: str) -> str | None:
        paths = self._audio.get(segment, [])
        paths = [path for path in paths if path.lower().endswith(".sph")] or paths
        if len(paths) > 1 and len({os.path.getsize(path) for path in paths}) > 1:
            raise SpkvError(
                f"{paths[0]} and {paths[-1]} differ but have one name. Give --corpus for one release only."
            )
        return paths[0] if paths else None


def _version(path: Path) -> tuple[list[int], str]:
    """v11a comes after v11 and v9."""
    return [int(number) for number in re.findall(r"\d+", path.name)], path.name.lower().split(".")[0]
