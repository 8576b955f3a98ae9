"""Tells the workers of the main thread of signals, and gives those back when the last has ended."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import Any

_listeners: dict[int, list[Callable[[], None]]] = {}
_earlier: dict[int, Any] = {}


def _tell(number: int, _: object) -> None:
    for listener in _listeners[number]:
        listener()


def _give_back() -> None:
    """A process that a handler forks, as multiprocessing does, must still end on SIGTERM."""
    for number, earlier in _earlier.items():
        signal.signal(number, earlier or signal.SIG_DFL)


os.register_at_fork(after_in_child=_give_back)


@contextlib.contextmanager
def listening(numbers: Iterable[int], listener: Callable[[], None]) -> Iterator[None]:
    numbers = set(numbers) if threading.current_thread() is threading.main_thread() else set()
    for number in numbers:
        _listeners.setdefault(number, []).append(listener)
        _earlier.setdefault(number, signal.signal(number, _tell))
    try:
        yield
    finally:
        for number in numbers:
            _listeners[number].remove(listener)
            if not _listeners[number]:
                signal.signal(number, _earlier.pop(number) or signal.SIG_DFL)
