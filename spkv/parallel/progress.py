"""Progress on stderr: a bar on a terminal, plain lines in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 10


def with_progress(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        from tqdm import tqdm

        yield from tqdm(items, title, total, leave=False, delay=1, unit="chunk")
        return
    start = last_line = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if (now := time.monotonic()) - last_line > SECONDS_BETWEEN_LINES:
            log.info(
                "%s: %d%%, about %.0f s left", title, 100 * done / total, (now - start) * (total / done - 1)
            )
            last_line = now
