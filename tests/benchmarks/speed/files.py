"""Files, as whole processes."""

import gzip
from functools import partial

import numpy as np
import pandas as pd

from tests.benchmarks.speed.timing import (
    HEADER,
    dense_rows,
    duration,
    libsvm_lines,
    process,
    race,
    seconds,
    sparse_rows,
)

MEGABYTES, BLOCK = 500, 5000
VOWPAL = """
from vowpalwabbit import Workspace
Workspace(arg_list=["-d", "rows.vw", "--quiet", "-b", "20"]).finish()
"""
RIVER = """
from river import linear_model, preprocessing, stream
model = preprocessing.StandardScaler() | linear_model.LinearRegression()
converters = dict.fromkeys(["y", *(f"x{j}" for j in range(100))], float)
for x, y in stream.iter_csv("rows.csv", target="y", converters=converters):
    model.predict_one(x)
    model.learn_one(x, y)
"""


def frame(x, y):
    return pd.DataFrame({"y": y} | {f"x{j}": column for j, column in enumerate(x.T)})


def with_text(seed, rows):
    """Five columns of numbers, and eight of categories that have from 4 to 65,536 values."""
    table, generator = frame(*dense_rows(seed, rows, 5)), np.random.default_rng(seed)
    for column in range(1, 9):
        codes = generator.zipf(1.3, rows) % 4**column
        table["y"] += generator.normal(0, 0.2, 4**column)[codes]
        table[f"c{column}"] = "v" + pd.Series(codes).astype(str)
    return table.round(4)


def learn(folder, name, *options):
    target = ["--target", "y"] * ("libsvm" not in name)
    return partial(process, "-m", "olframe", "learn", name, *target, *options, folder=folder)


def against_peers(seed, folder):
    yield HEADER
    for name, digits in (("rows.libsvm", 4), ("rows.csv", 16), ("rows.csv", 4)):
        if name.endswith("csv"):
            rows, work = dense_rows(seed, BLOCK, 100), f"CSV of 100 columns, {digits} decimals"
            header, block = (
                frame(*rows).to_csv(index=False, float_format=f"%.{digits}f").split("\n", 1)
            )
        else:
            rows, work = sparse_rows(seed, BLOCK), "LIBSVM, 50 of 10⁶"
            header, block = "", libsvm_lines(*rows)
        blocks = round(MEGABYTES * 1e6 / len(block))
        with (folder / name).open("w") as ours, (folder / "rows.vw").open("w") as theirs:
            ours.writelines([header + "\n" * bool(header), *[block] * blocks])
            theirs.writelines([libsvm_lines(*rows, "| ", digits)] * blocks)
        vowpal = partial(process, "-c", VOWPAL, folder=folder)
        ours = learn(folder, name, "--learner", "adagrad")
        yield race(f"`adagrad`, {work}", ours, "Vowpal Wabbit", vowpal, 1, 2)
    river = partial(process, "-c", RIVER, folder=folder)
    yield race(f"`auto`, {work}", learn(folder, name), "river, scaler and regression", river, 1, 1)
    table = with_text(seed, 10**6)
    table.to_csv(folder / "rows.csv", index=False)
    words = (f" {name}{':' if name[0] == 'x' else '='}" + table[name].astype(str) for name in table)
    (folder / "rows.vw").write_text("\n".join(sum(list(words)[1:], table["y"].astype(str) + " |")))
    ours = learn(folder, "rows.csv")
    yield race(
        "`auto`, CSV of 5 numbers and 8 categories, 10⁶ rows", ours, "Vowpal Wabbit", vowpal, 1, 2
    )


def readers(seed, folder):
    """The whole command, less its time on a file of 100 rows."""
    yield "format", "10 columns, a number", "1,000 columns, a number"
    writers = {
        "rows.csv": lambda table, path: table.to_csv(path, index=False),
        "semicolons.csv": lambda table, path: table.to_csv(path, index=False, sep=";", decimal=","),
        "rows.csv.gz": lambda table, path: path.write_bytes(
            gzip.compress(table.to_csv(index=False).encode(), 1)
        ),
        "rows.parquet": lambda table, path: table.to_parquet(path),
        "rows.xlsx": lambda table, path: table.to_excel(path, index=False),
        "rows.libsvm": lambda table, path: path.write_text(
            libsvm_lines(table.to_numpy()[:, 1:], table["y"])
        ),
    }
    for name, write in writers.items():
        cells, numbers = [], 10**6 if "xlsx" in name else 2 * 10**7
        for dim in (10, 1000):
            table = frame(*dense_rows(seed, numbers // dim, dim)).round(4)
            write(table, folder / name)
            write(table[:100], folder / f"small-{name}")
            calls = (learn(folder, each, "--learner", "ogd") for each in (name, f"small-{name}"))
            whole, small = seconds(*calls, repeats=2)
            cells.append(duration((whole - small) / (numbers - 100 * dim)))
        yield f"`{name}`", *cells
