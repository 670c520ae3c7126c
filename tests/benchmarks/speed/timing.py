"""Clocks, data and the form of a row."""

import os
import subprocess
import sys
import time

import numpy as np
from scipy import sparse

HEADER = "work", "olframe", "peer", "peer's", "ratio"


def seconds(*calls, repeats=5):
    """Each call's least time by the clock. They take turns, after one round that warms them up."""
    times = np.empty((repeats + 1, len(calls)))
    for repeat, place in np.ndindex(times.shape):
        began = time.perf_counter()
        calls[place]()
        times[repeat, place] = time.perf_counter() - began
    return times[1:].min(axis=0)


def duration(value):
    scale, unit = next(
        pair
        for pair in ((1, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns"))
        if value * pair[0] >= 1 or pair[0] == 1e9
    )
    return f"{value * scale:.3g} {unit}"


def race(work, ours, peer, theirs, rounds, repeats=5):
    """A row of the table: the time that each takes a round, and how many times faster we are."""
    own, other = seconds(ours, theirs, repeats=repeats) / rounds
    return work, duration(own), peer, duration(other), f"{other / own:.2f}×"


def process(*arguments, folder=None, env=None):
    """Python may keep its bytecode, as it does for an installed package."""
    command, env = [sys.executable, *arguments], dict(env or os.environ, PYTHONDONTWRITEBYTECODE="")
    return subprocess.run(command, cwd=folder, env=env, stdout=subprocess.PIPE, check=True).stdout


def peak_megabytes(call):
    """Of a call to `process`. A small launcher runs it, as a child starts at its parent's peak."""
    launcher = (
        "import resource, subprocess, sys;"
        "subprocess.run([sys.executable, *sys.argv[1:]], stdout=subprocess.DEVNULL, check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(process("-c", launcher, *call.args, **call.keywords)) / 1024


def sizes(seed, *usual):
    return [round(size * np.random.default_rng(seed).uniform(0.9, 1.1)) for size in usual]


def dense_rows(seed, rounds, dim):
    generator = np.random.default_rng(seed)
    x = generator.normal(size=(rounds, dim))
    return x, x[:, :5].mean(axis=1) + 0.1 * generator.normal(size=rounds)


def sparse_rows(seed, rounds, dim=10**6, nonzeros=50):
    generator, band = np.random.default_rng(seed), dim // nonzeros
    columns = generator.integers(0, band, (rounds, nonzeros)) + band * np.arange(nonzeros)
    values = generator.normal(size=columns.shape)
    x = sparse.csr_matrix(
        (values.ravel(), columns.ravel(), nonzeros * np.arange(rounds + 1)), (rounds, dim)
    )
    return x, x @ generator.normal(0, 0.1, dim) + 0.1 * generator.normal(size=rounds)


def libsvm_lines(x, y, mark="", digits=4):
    """Rows as LIBSVM text; or, with the mark "| ", as Vowpal Wabbit's."""
    x = sparse.csr_matrix(x)
    cells = list(map(f"{{}}:{{:.{digits}f}}".format, x.indices.tolist(), x.data.tolist()))
    spans = zip(y.tolist(), x.indptr, x.indptr[1:], strict=False)
    return "".join(f"{label:.{digits}f} {mark}{' '.join(cells[a:b])}\n" for label, a, b in spans)
