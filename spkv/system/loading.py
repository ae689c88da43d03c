"""Opening a packed system."""

from contextlib import closing

from spkv.errors import SpkvError
from spkv.io.archive import Archive
from spkv.io.files.atomic import StrPath
from spkv.io.manifest import read_manifest
from spkv.system.checks import checked_path
from spkv.system.history import version_1
from spkv.system.system import System, restore_system


def load(path: StrPath) -> System:
    """The system in a file from `spkv pack` or a recipe. It is read whole, and the file closed."""
    with closing(Archive(checked_path("path", path), "system")) as archive:
        return read_system(archive)


def read_system(archive: Archive) -> System:
    if archive.format_version == 1:
        assembly, no_ratio = version_1.assembly_of(archive)
        return assembly.system(no_ratio)
    manifest = read_manifest(archive)
    try:
        return restore_system(manifest, archive.record.fingerprints.get("gallery_of", manifest.root))
    except SpkvError as error:
        raise SpkvError(f"{archive.path}: {error}") from error
