"""`olframe learn --learner adagrad` against Vowpal Wabbit on the same rows as text.

    python tests/benchmarks/file_speed.py [--megabytes 500] [--repeats 3] [--folder DIR]

Each figure is the best of some whole processes, after a first run has compiled olframe's code.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

BLOCK = 5000
VOWPAL = "from vowpalwabbit import Workspace; Workspace(arg_list=['-d','rows.vw','--quiet','-b','20']).finish()"  # noqa: E501


def dense(digits):
    x = np.random.default_rng(0).normal(size=(BLOCK, 100))
    rows = [[f"{value:.{digits}f}" for value in (row[:5].sum(), *row)] for row in x]
    header = ",".join(["y", *(f"x{j}" for j in range(100))]) + "\n"
    ours = "".join(",".join(row) + "\n" for row in rows)
    pairs = (" ".join(map("{}:{}".format, range(100), row[1:])) for row in rows)
    return header, ours, "".join(f"{row[0]} | {it}\n" for row, it in zip(rows, pairs, strict=True))


def sparse():
    random = np.random.default_rng(0)
    indices = random.integers(0, 20_000, (BLOCK, 50)) + 20_000 * np.arange(50)
    x = random.normal(size=indices.shape)
    pairs = (" ".join(map("{}:{:.4f}".format, *row)) for row in zip(indices, x, strict=True))
    theirs = "".join(f"{row[:5].sum():.4f} | {it}\n" for row, it in zip(x, pairs, strict=True))
    return "", theirs.replace("| ", ""), theirs


CASES = {
    "CSV, 100 columns of 4 decimals": lambda: dense(4),
    "CSV, 100 columns of 16 decimals": lambda: dense(16),
    "LIBSVM, 50 of 10^6 features": sparse,
}


def seconds(arguments, folder):
    """By the clock, and of CPU."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, stdout=subprocess.DEVNULL, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, sum(after[:2]) - sum(before[:2])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", help="where to write the files")
    options = parser.parse_args()
    print("| file | olframe, s (CPU) | Vowpal Wabbit, s (CPU) | ratio (CPU) |")
    print("| --- | --- | --- | --- |")
    for name, make in CASES.items():
        header, ours, theirs = make()
        blocks = round(options.megabytes * 1e6 / len(ours))
        learn = ["-m", "olframe", "learn", "rows", "--learner", "adagrad"]
        learn += ["--target", "y"] * bool(header)
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            for path, first, block in (("rows", header, ours), ("rows.vw", "", theirs)):
                with Path(folder, path).open("w") as file:
                    file.writelines([first, *[block] * blocks])
            seconds(learn, folder)
            runs = [
                [seconds(command, folder) for command in (learn, ["-c", VOWPAL])]
                for _ in range(options.repeats)
            ]
        best = np.min(runs, axis=0)
        cells = [f"{clock:.2f} ({cpu:.2f})" for clock, cpu in (*best, best[1] / best[0])]
        print("|", " | ".join([name, *cells]), "|")


if __name__ == "__main__":
    main()
