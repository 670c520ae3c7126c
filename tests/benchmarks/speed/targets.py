"""The default learner under other losses, with features, and through the serving interfaces."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.linear_model import SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import olframe
import olframe.river
import olframe.sklearn
from tests.benchmarks.speed.arrays import (
    PIPELINE,
    dictionaries,
    one_by_one,
    river_pipeline,
    vowpal_wabbit,
)
from tests.benchmarks.speed.timing import HEADER, dense_rows, libsvm_lines, race, sizes

CLASSES = 10


def losses(seed, folder):
    yield HEADER
    (dim,), generator = sizes(seed, 20), np.random.default_rng(seed)
    x, y = dense_rows(seed, 100_000, dim)
    scores = x @ generator.normal(size=(dim, CLASSES)) + generator.gumbel(size=(len(y), CLASSES))
    cases = {
        "logistic": (np.sign(y), "--loss_function logistic"),
        "poisson": (generator.poisson(np.exp(y)), "--loss_function poisson"),
        "softmax": (1 + scores.argmax(axis=1), f"--loss_function logistic --oaa {CLASSES}"),
    }
    for loss, (labels, options) in cases.items():
        lines = libsvm_lines(x, 0 * y, "| ").splitlines()
        (text := folder / f"{loss}.vw").write_text(
            "".join(
                f"{it:.0f}{line[line.index(' ') :]}\n"
                for it, line in zip(labels, lines, strict=True)
            )
        )
        ours = partial(olframe.learn, x, labels, loss=loss)
        theirs = partial(vowpal_wabbit, "-d", str(text), "-c", *options.split())
        work = f"`auto`, {loss}, d = {dim}" + (f", {CLASSES} classes" if loss == "softmax" else "")
        yield race(work, ours, "Vowpal Wabbit, cached", theirs, len(y), 2)
    plain, bent = partial(olframe.learn, x, y), y + np.abs(x[:, 0]) + x[:, 1] * x[:, 2]
    for truth, labels in ("linear", y), ("curved", bent):
        ours = partial(olframe.learn, x, labels, features="auto")
        yield race(f"`--features auto`, d = {dim}, {truth}", ours, "`auto`", plain, len(y), 2)


def serving(seed, folder):
    yield HEADER
    (dim,) = sizes(seed, 20)
    x, y = dense_rows(seed, 20_000, dim)
    rows, labels = dictionaries(x), y.tolist()
    table, target = pd.DataFrame(rows), pd.Series(y)
    theirs = partial(one_by_one, river_pipeline, rows, labels)
    ours = partial(one_by_one, olframe.river.Regressor, rows, labels)
    yield race("the river adapter, row by row", ours, PIPELINE, theirs, len(y), 3)

    def in_batches(make):
        model = make()
        for start in range(0, len(y), 100):
            model.learn_many(table[start : start + 100], target[start : start + 100])

    ours, theirs = (partial(in_batches, it) for it in (olframe.river.Regressor, river_pipeline))
    yield race("its `learn_many`, 100 rows a call", ours, PIPELINE, theirs, len(y), 3)
    ours = partial(olframe.sklearn.Regressor().fit, x, y)
    theirs = partial(make_pipeline(StandardScaler(), SGDRegressor()).fit, x, y)
    yield race(
        "the scikit-learn adapter's `fit`", ours, "scaler and `SGDRegressor`", theirs, len(y)
    )

    def predict_each(model):
        for row in rows:
            model.predict_one(row)

    (pipeline := river_pipeline()).learn_many(table, target)
    frozen = olframe.learn(table, y).model.freeze()
    ours, theirs = (partial(predict_each, it) for it in (frozen, pipeline))
    yield race("a frozen model's `predict_one`", ours, PIPELINE, theirs, len(y), 3)

    def answer_late():
        model = olframe.Model()
        for t, row in enumerate(rows):
            model.predict_one(row, id=t)
            if t >= 100:
                model.learn_one(id=t - 100, y=labels[t - 100])

    theirs = partial(one_by_one, river_pipeline, rows, labels)
    yield race("labels 100 rows late, by `id`", answer_late, PIPELINE, theirs, len(y), 3)
