"""Text files, plain or gzipped, read once from start to end so that pipes work too."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice

from charset_normalizer import from_bytes

from spkv.errors import SpkvError
from spkv.io.files.atomic import StrPath, atomic_path

BLOCK_CHARACTERS = 1 << 17  # a block's cells stay in the processor's cache
LONGEST_LINE = 1 << 24
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
EXAMINED_BYTES = 1 << 23
GZIP_MAGIC = b"\x1f\x8b"
NOT_TEXT = "not a text file, or not in one encoding. Save it as plain text or CSV in UTF-8."


def text_blocks(path: StrPath, name: str = "") -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each line ending in a newline, with the number of the run's first line."""
    line, name = 1, name or str(path)
    try:
        with open(path, "rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(GZIP_MAGIC) else raw
            buffered = io.BufferedReader(stream, EXAMINED_BYTES)
            with io.TextIOWrapper(buffered, _encoding_of(buffered.peek())) as text:
                while block := text.read(BLOCK_CHARACTERS):
                    block += (rest := text.readline(LONGEST_LINE))
                    if "\0" in block:
                        raise SpkvError(f"{name}: {NOT_TEXT}")
                    if len(rest) == LONGEST_LINE:
                        raise SpkvError(f"{name}: a line is longer than {LONGEST_LINE:,} characters.")
                    block = block.removesuffix("\n") + "\n"
                    yield line, block.replace("\ufeff", "")  # joined files have a mark at every join
                    line += block.count("\n")
    except UnicodeDecodeError as error:
        raise SpkvError(f"{name}: {NOT_TEXT}") from error
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise SpkvError(f"{name}: the gzip file is truncated or damaged.") from error
    except OSError as error:
        raise SpkvError(f"{name}: {error.strerror or error}.") from error


def _encoding_of(head: bytes) -> str:
    lines = head if len(head) < EXAMINED_BYTES else head.rpartition(b"\n")[0]
    # Ids are no language to guess from. With nothing to sample or reject, the first encoding that fits wins.
    match = from_bytes(
        lines, threshold=99, steps=1, chunk_size=1, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    return match.encoding if match else "utf-8"


def write_lines(path: StrPath, lines: Iterable[str]) -> None:
    """Write the whole file or nothing. A name that ends in .gz is compressed."""
    remaining = iter(lines)
    with atomic_path(path) as temporary, open(temporary, "wb") as raw:
        compressed = str(path).lower().endswith(".gz")
        with gzip.GzipFile("", "wb", 1, raw, mtime=0) if compressed else raw as stream:
            while batch := list(islice(remaining, 10_000)):
                stream.write("\n".join([*batch, ""]).encode())
