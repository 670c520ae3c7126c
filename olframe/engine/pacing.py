"""When the engine stops to read the meters, how much it plays between stops, and Ctrl-C."""

import contextlib
import itertools
import signal
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from olframe.protocol.batch import Batch

BATCH_ROWS = 2**16
"""Batches are cut to this, so that what the engine holds for one stays in the cache."""
NOTED_NUMBERS = 2**22
"""Or to fewer rows, if their notes would be more than this."""


def checkpoints() -> Iterator[int]:
    """1, 2, 3, 4, 5, 6, 8, 10, 13, 16, …: three to a doubling, with every power of two."""
    thirds = (round(2 ** (step / 3)) for step in itertools.count())
    return (value for value, _ in itertools.groupby(thirds))


def evenly_spaced(count: int, rounds: int) -> Iterator[int]:
    """`count` checkpoints, or one for each round if those are fewer. The last is at `rounds`."""
    count = min(count, rounds)
    return (-(-k * rounds // count) for k in range(1, count + 1))


def most_rows(note_size: int) -> int:
    return min(BATCH_ROWS, 1 + NOTED_NUMBERS // max(note_size, 1))


def limited(batches: Iterable[Batch], rounds: int | None, note_size: int = 0) -> Iterator[Batch]:
    """The first `rounds` rows, in batches that are neither empty nor too long."""
    left = float("inf") if rounds is None else rounds
    most = most_rows(note_size)
    for batch in batches:
        for start in range(0, len(batch), most):
            piece = batch.rows(start, start + int(min(most, left)))
            yield piece
            left -= len(piece)
            if left == 0:
                return


def read_ahead(batches: Iterator[Batch]) -> Iterator[Batch]:
    """Draw each batch on another thread while the one before it is played."""
    pool = ThreadPoolExecutor(1)
    try:
        coming = pool.submit(next, batches, None)
        while (batch := coming.result()) is not None:
            coming = pool.submit(next, batches, None)
            yield batch
    finally:
        pool.shutdown(wait=False)


@contextlib.contextmanager
def interruption() -> Iterator[threading.Event]:
    """An event that the first Ctrl-C sets. A second one raises as usual."""
    pressed = threading.Event()

    def handle(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, handle)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, previous)
