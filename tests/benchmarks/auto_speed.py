"""Time `auto` against Vowpal Wabbit, and on experts against `ml-poly`, on an idle machine.

python -m tests.benchmarks.auto_speed
"""

import tempfile
from functools import partial
from pathlib import Path

import olframe
from tests.benchmarks.speed.arrays import VOWPAL, vowpal_wabbit
from tests.benchmarks.speed.timing import HEADER, dense_rows, libsvm_lines, race, sparse_rows

NUMBERS = 2 * 10**7


def rows(folder):
    yield HEADER
    yield ("---",) * len(HEADER)
    tables = [
        (f"d = {dim:,}", partial(dense_rows, 0, NUMBERS // max(dim, 100), dim), target)
        for dim, target in ((12, 0.6), (37, 0.6), (150, 1), (1500, 1), (10_000, 1))
    ]
    tables.append(("50 of 10⁶", partial(sparse_rows, 0, 200_000), 1.5))
    for place, (size, draw, target) in enumerate(tables):
        x, y = draw()
        (text := folder / "rows.vw").write_text(libsvm_lines(x, y, "| "))
        coin = partial(vowpal_wabbit, "-d", str(text), "--cache_file", f"{text}{place}", "--coin")
        yield race(f"`auto`, {size}", partial(olframe.learn, x, y), VOWPAL, coin, len(y), target, 3)
    for experts in 60, 300:
        x, y = dense_rows(0, NUMBERS // experts // 4, experts)
        own, poly = (partial(olframe.aggregate, x, y, name) for name in ("auto", "ml-poly"))
        yield race(f"`auto`, {experts} experts", own, "`ml-poly`", poly, len(y), 0.05, 3)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for row in rows(Path(folder)):
            print("|", " | ".join(row), "|", flush=True)
