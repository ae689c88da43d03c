"""Ctrl-C, a scheduler's SIGTERM and a closed terminal all end a command in the same orderly way."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

RETRY_SECONDS = 0.01
received: list[int] = []


def interrupt_on_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    sys.unraisablehook = _interrupt_again


@contextmanager
def interruptible() -> Iterator[None]:
    """Compiled libraries may turn an interrupt into an error of their own. This turns it back."""
    try:
        yield
    except Exception as error:
        if received:
            raise KeyboardInterrupt from error
        raise


def interrupted_status() -> int:
    return 128 + (received[0] if received else signal.SIGINT)


def _interrupt(number: int, _: object) -> None:
    received.append(number)
    raise KeyboardInterrupt


def _interrupt_again(unraisable: Any) -> None:
    """Python drops an exception that is raised inside a finalizer, and h5py runs many of those."""
    if received and unraisable.exc_type is KeyboardInterrupt:
        threading.Timer(RETRY_SECONDS, _thread.interrupt_main, [received[0]]).start()
    else:
        sys.__unraisablehook__(unraisable)
