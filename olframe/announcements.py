"""How a learner tells whoever is watching that something happened."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar

_listener: ContextVar[Callable[[str, str], None] | None] = ContextVar("listener", default=None)
compiling = threading.Event()
"""Set while any thread of this process compiles, for a display that must not look stalled."""
phases: list[str] = []
"""The long pieces of work under way that play no rounds, outermost first, for the same."""


def announce(topic: str, message: str) -> None:
    """Send subscribers an `Announced` event. Call it from Python, as in a state's `refresh`."""
    if listener := _listener.get():
        listener(topic, message)


@contextlib.contextmanager
def phase(doing: str) -> Iterator[None]:
    """Name the work of a block, such as "saving the state"."""
    phases.append(doing)
    try:
        yield
    finally:
        phases.remove(doing)


@contextlib.contextmanager
def listening(listener: Callable[[str, str], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
