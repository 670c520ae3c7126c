"""Whole commands: start-up, the headline run, and growth with the size of the work."""

import contextlib
import os
import pty
import subprocess
import sys
import time
from functools import partial

from tests.benchmarks.speed.files import frame, learn
from tests.benchmarks.speed.timing import dense_rows, duration, peak_megabytes, process, seconds

HEADLINE = "-m", "olframe", "play", "--learner", "saboa", "--env", "sparse-iid"


def on_terminal(*arguments):
    """Run with standard error on a pseudo-terminal, so that the dashboard is drawn."""
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm-256color", "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=env) as child:
        os.close(terminal)
        with contextlib.suppress(OSError):
            while os.read(screen, 2**16):
                pass
    os.close(screen)
    assert child.returncode == 0


def whole_commands(seed, folder):
    yield "work", "measured"
    frame(*dense_rows(seed, 100, 5)).to_csv(folder / "small.csv", index=False)
    aggregate = "-m", "olframe", "aggregate", "small.csv", "--target", "y"
    usage, small, watched, bare = seconds(
        partial(process, "-m", "olframe", "--help"),
        partial(process, *aggregate, folder=folder),
        partial(on_terminal, *HEADLINE),
        partial(process, *HEADLINE, "--meter", "loss"),
    )
    yield "`olframe --help`", duration(usage)
    yield "`aggregate` on 100 rows", duration(small)
    yield "the headline command, with its dashboard", duration(watched)
    yield "the same, over the same with only `loss`", f"{watched / bare:.2f}×"
    firsts = {"the headline command": HEADLINE, "`aggregate`": aggregate}
    for work, arguments in (firsts | {"`learn`": learn(folder, "small.csv").args}).items():
        began, empty = time.perf_counter(), {"NUMBA_CACHE_DIR": f"{folder}/{arguments[2]}"}
        peak = peak_megabytes(partial(process, *arguments, folder=folder, env=os.environ | empty))
        yield f"{work}, first run", f"{duration(time.perf_counter() - began)}, {peak:.0f} MB"


def scaling(seed, folder):
    yield "work", "usual", "ten times as much"
    for rows in (10**6, 10**7):
        frame(*dense_rows(seed, rows, 10)).round(4).to_parquet(folder / f"{rows}.parquet")
    only_loss = *HEADLINE[:-1], "sparse-iid:dim={}", "--meter", "loss"
    for work, make, usual in (
        (
            "the headline command, 10⁵ rounds",
            lambda n: partial(process, *HEADLINE, f"--rounds={n}"),
            10**5,
        ),
        (
            "`saboa`, only `loss`, d = 500",
            lambda d: partial(process, *(a.format(d) for a in only_loss)),
            500,
        ),
        ("`learn` with `auto`, 10⁶ rows", lambda n: learn(folder, f"{n}.parquet"), 10**6),
    ):
        calls = make(usual), make(10 * usual)
        times = seconds(*calls, repeats=1)
        yield (
            work,
            *(
                f"{duration(t)}, {peak_megabytes(call):.0f} MB"
                for t, call in zip(times, calls, strict=True)
            ),
        )
