"""Text files, plain or gzipped, read once from start to end so that pipes work too."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice

from spkv.errors import SpkvError
from spkv.io.files.atomic import StrPath, atomic_path

BLOCK_CHARACTERS = 1 << 17  # a block's cells stay in the processor's cache
LONGEST_LINE = 1 << 24
GZIP_MAGIC = b"\x1f\x8b"


def text_blocks(path: StrPath) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each line ending in a newline, with the number of the run's first line."""
    line = 1
    try:
        with open(path, "rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
            with io.TextIOWrapper(stream, "utf-8-sig") as text:
                while block := text.read(BLOCK_CHARACTERS):
                    block += (rest := text.readline(LONGEST_LINE))
                    if "\0" in block:
                        raise SpkvError(f"{path}: not a text file in UTF-8. Save it as UTF-8.")
                    if len(rest) == LONGEST_LINE:
                        raise SpkvError(f"{path}: a line is longer than {LONGEST_LINE:,} characters.")
                    block = block.removesuffix("\n") + "\n"
                    yield line, block.replace("\ufeff", "")  # joined files have a mark at every join
                    line += block.count("\n")
    except UnicodeDecodeError as error:
        raise SpkvError(f"{path}: not a text file in UTF-8. Save it as UTF-8.") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise SpkvError(f"{path}: the gzip file is truncated or damaged.") from error
    except OSError as error:
        raise SpkvError(f"{path}: {error.strerror}.") from error


def write_lines(path: StrPath, lines: Iterable[str]) -> None:
    """Write the whole file or nothing. A name that ends in .gz is compressed."""
    remaining = iter(lines)
    with atomic_path(path) as temporary, open(temporary, "wb") as raw:
        compressed = str(path).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 1, raw, mtime=0) if compressed else raw as stream:
            while batch := list(islice(remaining, 10_000)):
                stream.write("\n".join([*batch, ""]).encode())
