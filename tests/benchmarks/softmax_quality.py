"""The softmax loss beside Vowpal Wabbit's `--oaa`: one pass, each row predicted and then learned.

python -m tests.benchmarks.softmax_quality [--features SPEC]

Vowpal Wabbit is told the number of classes. olframe is run both with the classes named beforehand
and meeting them as they come.
"""

import argparse

import numpy as np
import pandas as pd
import vowpalwabbit
from river import datasets
from sklearn.datasets import load_digits, load_wine
from sklearn.utils import shuffle

import olframe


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
    print(f"{'log loss':16}{'--oaa':>8}{'--coin':>8}{'named':>8}{'as met':>8}")
    for name, x, y in streams():
        own = [olframe.learn(x, y, classes=it, **options) for it in (np.unique(y), None)]
        losses = wabbit(x, y), wabbit(x, y, "--coin"), *(run.final["loss"] for run in own)
        print(f"{name:16}" + "".join(f"{loss:8.3f}" for loss in losses))


if __name__ == "__main__":
    main()
