"""The softmax loss beside Vowpal Wabbit's `--oaa`: one pass, each row predicted and then learned.

python -m tests.benchmarks.softmax_quality [--features SPEC]

Vowpal Wabbit is told the number of classes, and runs at its default learning rate and at the best
of five in hindsight. olframe runs with the classes named beforehand, and meeting them as they come.
The ratio is that of the first to Vowpal Wabbit's best.
"""

import argparse

import numpy as np
import pandas as pd
import vowpalwabbit
from river import datasets
from sklearn.datasets import load_digits, load_wine
from sklearn.utils import shuffle

import olframe

RATES = 1, 2, 5, 10, 20


def streams():
    yield "digits", *load_digits(return_X_y=True)
    rows, labels = zip(*datasets.ImageSegments(), strict=True)
    yield "ImageSegments", pd.DataFrame(rows).to_numpy(float), np.array(labels)
    yield "wine, shuffled", *shuffle(*load_wine(return_X_y=True), random_state=0)


def wabbit(x, y, *options):
    classes, numbers = np.unique(y, return_inverse=True)
    arguments = ["--oaa", str(len(classes)), "--probabilities", "--loss_function", "logistic"]
    workspace = vowpalwabbit.Workspace(arg_list=[*arguments, "--quiet", *options])
    losses = []
    for row, number in zip(x, numbers, strict=True):
        features = " ".join(f"f{j}:{value}" for j, value in enumerate(row) if value)
        losses.append(-np.log(max(workspace.predict(f"| {features}")[number], 1e-15)))
        workspace.learn(f"{number + 1} | {features}")
    return np.mean(losses)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--features", action="append", default=[])
    options = {"loss": "softmax", "features": parser.parse_args().features}
    headings = "--oaa", "best -l", "named", "as met", "ratio"
    print(f"{'log loss':16}" + "".join(f"{heading:>9}" for heading in headings))
    for name, x, y in streams():
        tuned = min(wabbit(x, y, "-l", str(rate)) for rate in RATES)
        own = [
            olframe.learn(x, y, classes=it, **options).final["loss"] for it in (np.unique(y), None)
        ]
        figures = wabbit(x, y), tuned, *own, own[0] / tuned
        print(f"{name:16}" + "".join(f"{figure:9.3f}" for figure in figures))


if __name__ == "__main__":
    main()
