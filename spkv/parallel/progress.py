"""Progress on stderr: a bar on a terminal, plain lines in a log."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import count
from typing import TypeVar

Item = TypeVar("Item")
log = logging.getLogger(__name__)
SECONDS_BETWEEN_LINES = 10


def with_progress(items: Iterable[Item], total: int, title: str) -> Iterator[Item]:
    if sys.stderr.isatty() and log.isEnabledFor(logging.INFO):
        from tqdm import tqdm

        return iter(tqdm(items, title, total, leave=False, delay=1, unit="chunk"))
    start = last_line = time.monotonic()

    def passed_on(item: Item, done: int) -> Item:
        nonlocal last_line
        if (now := time.monotonic()) - last_line > SECONDS_BETWEEN_LINES:
            seconds_left = (now - start) * (total / done - 1)
            log.info("%s: %d%%, about %.0f s left", title, 100 * done / total, seconds_left)
            last_line = now
        return item

    return map(passed_on, items, count(1))  # a loop would hold each result while the next is computed
