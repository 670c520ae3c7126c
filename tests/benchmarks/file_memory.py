"""Peak memory and CPU time of the commands, from 10^5 to 10^7 rows.

    python tests/benchmarks/file_memory.py [--largest 1e7] [--folder DIR]

Each figure is one whole process, after a first run has compiled its code. The check fails unless,
over the last tenfold step, memory grows by under a quarter and time at most twelvefold.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

BLOCK = 100_000
CASES = {
    "learn, CSV": "learn data.csv --target y --learner adagrad --predictions out.csv",
    "learn, CSV, --state": "learn data.csv --target y --learner adagrad --state job.olf",
    "learn, Parquet": "learn data.parquet --target y --learner adagrad",
    "learn, LIBSVM": "learn data.libsvm --learner adagrad",
    "aggregate, CSV": "aggregate data.csv --target y --learner ml-poly --predictions out.csv",
}


def write_files(folder, rows):
    """One block of rows, over and over: ten dense features, or ten of 100,000."""
    import pyarrow.csv
    import pyarrow.parquet

    random = np.random.default_rng(0)
    x = random.normal(size=(BLOCK, 10)).round(4)
    y = (x.mean(axis=1) + random.normal(0, 0.1, BLOCK)).round(4)
    table = pyarrow.table({"y": y, **{f"x{j}": x[:, j] for j in range(10)}})
    indices = random.integers(0, 10_000, x.shape) + 10_000 * np.arange(10)
    lines = "".join(
        f"{label} {' '.join(map('{}:{}'.format, *row))}\n"
        for label, *row in zip(y.tolist(), indices.tolist(), x.tolist(), strict=True)
    )
    with (
        pyarrow.csv.CSVWriter(folder / "data.csv", table.schema) as csv,
        pyarrow.parquet.ParquetWriter(folder / "data.parquet", table.schema) as parquet,
        (folder / "data.libsvm").open("w") as libsvm,
    ):
        for _ in range(rows // BLOCK):
            csv.write(table)
            parquet.write(table)
            libsvm.write(lines)


def measure(folder, command):
    """Peak megabytes and CPU seconds."""
    (folder / "job.olf").unlink(missing_ok=True)
    arguments = [sys.executable, "-m", "olframe", *command.split()]
    process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"olframe {command} failed")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--largest", type=float, default=1e7)
    parser.add_argument("--folder", help="where to write the files: 2.5 GB at 10^7 rows")
    options = parser.parse_args()
    sizes = [int(options.largest / 10**power) for power in (2, 1, 0)]
    results = {name: [] for name in CASES}
    with tempfile.TemporaryDirectory(dir=options.folder) as folder:
        for rows in sizes:
            # A child's peak starts from its parent's, so the parent must stay small.
            subprocess.run([sys.executable, __file__, "write", folder, str(rows)], check=True)
            for name, command in CASES.items():
                if rows == sizes[0]:
                    measure(Path(folder), command)
                results[name].append(measure(Path(folder), command))
    print("| command |", *(f"{rows:,} rows |" for rows in sizes))
    print("| --- |", *("--- |" for _ in sizes))
    for name, figures in results.items():
        print(f"| {name} |", *(f"{peak:.0f} MB, {seconds:.1f} s |" for peak, seconds in figures))
    growth = np.array([np.divide(figures[-1], figures[-2]) for figures in results.values()])
    return int((growth > [1.25, 12]).any())


if __name__ == "__main__":
    if sys.argv[1:2] == ["write"]:
        write_files(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        sys.exit(main())
