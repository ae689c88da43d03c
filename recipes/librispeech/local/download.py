"""Download the three LibriSpeech subsets of the protocol, check them and unpack them."""

import argparse
import hashlib
import sys
import tarfile
import urllib.request
from http.client import HTTPException
from pathlib import Path

from tqdm import tqdm

SUBSETS = ("test-clean", "dev-clean", "train-clean-100")
TIMEOUT_SECONDS = 60


def published_checksums(mirror: str) -> dict[str, str]:
    with urllib.request.urlopen(f"{mirror}/md5sum.txt", timeout=TIMEOUT_SECONDS) as response:
        words = response.read().decode().split()
    return dict(zip(words[1::2], words[::2], strict=False))


def download(url: str, path: Path) -> str:
    """Save a URL, and return its MD5."""
    digest = hashlib.md5(usedforsecurity=False)
    with (
        urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response,
        open(path, "wb") as file,
        tqdm(desc=path.name, total=response.length, unit="B", unit_scale=True, disable=None) as bar,
    ):
        while block := response.read(1 << 20):
            digest.update(block)
            bar.update(file.write(block))
    return digest.hexdigest()


def unpack(packed: Path, folder: Path) -> None:
    """Only plain files, and only into `folder`. Debian 12's Python lacks tarfile's own filter for that."""
    with tarfile.open(packed) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            path = (folder / member.name).resolve()
            if not path.is_relative_to(folder.resolve()):
                raise tarfile.TarError(f"{packed.name} has a file outside its folder, {member.name!r}")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())


def fetch(mirror: str, folder: Path) -> None:
    missing = [subset for subset in SUBSETS if not (folder / f".{subset}.done").exists()]
    checksums = published_checksums(mirror) if missing else {}
    folder.mkdir(parents=True, exist_ok=True)
    for subset in missing:
        packed = folder / f"{subset}.tar.gz"
        print(f"downloading {mirror}/{packed.name}", file=sys.stderr)
        try:
            if download(f"{mirror}/{packed.name}", packed) != checksums.get(packed.name):
                sys.exit(f"Error: {mirror}/{packed.name} does not match md5sum.txt. Run the recipe again.")
            unpack(packed, folder)
        finally:
            packed.unlink(missing_ok=True)
        (folder / f".{subset}.done").touch()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    try:
        fetch(arguments.mirror.rstrip("/"), arguments.folder)
    except (OSError, HTTPException, tarfile.TarError) as error:
        sys.exit(
            f"Error: cannot download from {arguments.mirror}: {error}. Give --corpus DIR or --mirror URL."
        )
