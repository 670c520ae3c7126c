"""Data in memory, against the peers and against bare loops."""

from functools import partial

import numba
import numpy as np
from river import linear_model, preprocessing
from sklearn.linear_model import SGDRegressor
from vowpalwabbit import Workspace

import olframe
from tests.benchmarks.speed.timing import HEADER, dense_rows, libsvm_lines, race, sparse_rows
from tests.learners import literal
from tests.plain import SignDescent

VOWPAL, PIPELINE = "Vowpal Wabbit `--coin`, cached", "river, scaler and regression"


def against_peers(seed, folder):
    yield HEADER
    tables = {
        f"d = {d:,}": dense_rows(seed, n, d)
        for n, d in ((10**6, 10), (200_000, 100), (20_000, 1000))
    }
    tables["50 of 10⁶"] = sparse_rows(seed, 200_000)
    for name, targets in (("ogd", (1.5, 2, 2, 1.5)), ("adagrad", (1.5, 2, 2, 0.5))):
        for (size, (x, y)), target in zip(tables.items(), targets, strict=True):
            ours, theirs = partial(olframe.learn, x, y, name), partial(scikit_learn, x, y)
            yield race(f"`{name}`, {size}", ours, "scikit-learn", theirs, len(y), target)
    for place, (size, (x, y)) in enumerate(tables.items()):
        x, y = (x, y) if place == 3 else (x[: len(y) // 4], y[: len(y) // 4])
        (folder / "rows.vw").write_text(libsvm_lines(x, y, "| "))
        coin = partial(
            vowpal_wabbit, "-d", f"{folder}/rows.vw", "--cache_file", f"{folder}/{place}", "--coin"
        )
        for name, target in [("freerex-momentum-diag", 2)] + [("auto", 1)] * (place == 3):
            yield race(
                f"`{name}`, {size}",
                partial(olframe.learn, x, y, name),
                VOWPAL,
                coin,
                len(y),
                target,
            )
    for size in ("d = 100", "d = 1,000"):
        x, y = (part[:10_000] for part in tables[size])
        theirs = partial(one_by_one, river_pipeline, dictionaries(x), y.tolist())
        yield race(f"`auto`, {size}", partial(olframe.learn, x, y), PIPELINE, theirs, len(y), 10, 2)


def one_row_at_a_time(seed, folder):
    yield HEADER
    x, y = dense_rows(seed, 20_000, 100)
    forms, y = {"arrays": list(x), "dictionaries": dictionaries(x)}, y.tolist()
    for name, peer, make, targets in (
        ("adagrad", "river, regression", linear_model.LinearRegression, (3, 1)),
        ("auto", PIPELINE, river_pipeline, (2, 2)),
    ):
        theirs = partial(one_by_one, make, forms["dictionaries"], y)
        for (form, rows), target in zip(forms.items(), targets, strict=True):
            ours = partial(one_by_one, partial(olframe.Model, name), rows, y)
            yield race(f"`{name}`, d = 100, {form}", ours, peer, theirs, len(y), target)


def against_loops(seed, folder):
    yield HEADER
    for experts in (100, 1000):
        x, y = dense_rows(seed, 2 * 10**7 // experts, experts)
        ours = partial(olframe.aggregate, x, y, "ml-poly")
        np.testing.assert_allclose(
            ours().predictions[:200], bare_ml_poly(x[:200], y[:200]), atol=1e-9
        )
        yield race(
            f"`ml-poly`, K = {experts:,}",
            ours,
            "a bare numba loop",
            partial(bare_ml_poly, x, y),
            len(y),
            0.5,
        )

    x, y = (np.sign(part) for part in dense_rows(seed, 4095, 1000))

    def by_hand(make):
        return lambda: literal.replay(
            make(), lambda t, theta: 2 * (x[t] @ theta - y[t]) * x[t], len(y)
        )

    ours = partial(olframe.aggregate, x, y, "squint-boa:scale=6,rates=24")
    theirs = by_hand(partial(literal.algorithm_1, None, np.full(1000, 1e-3), 6, 24))
    yield race(
        "`squint-boa`, 24 rates, K = 1,000", ours, "the NumPy transcription", theirs, len(y), 10, 2
    )
    ours = partial(olframe.learn, x, y, "saboa:tuning=paper,radius=1,scale=6", intercept=False)
    theirs = by_hand(partial(literal.saboa, 1000, 1, 4.5))
    yield race(
        "`saboa:tuning=paper`, d = 1,000", ours, "the NumPy transcription", theirs, len(y), 10, 1
    )

    for dim in (10, 1000):
        rows, ball = dense_rows(seed, 20_000, dim), olframe.L2Ball()
        ours = partial(olframe.learn, *rows, SignDescent(), intercept=False, domain=ball)
        theirs = partial(plain_loop, *rows, ball)
        yield race(
            f"a plain NumPy learner, d = {dim:,}",
            ours,
            "the same in a `for` loop",
            theirs,
            20_000,
            0.7,
        )


def scikit_learn(x, y):
    SGDRegressor(shuffle=False, eta0=1e-4).partial_fit(x, y)


def vowpal_wabbit(*arguments):
    Workspace(arg_list=[*arguments, "--quiet", "-b", "20"]).finish()


def river_pipeline():
    return preprocessing.StandardScaler() | linear_model.LinearRegression()


def dictionaries(x):
    names = [f"x{j}" for j in range(x.shape[1])]
    return [dict(zip(names, row, strict=True)) for row in x.tolist()]


def one_by_one(make, rows, labels):
    model = make()
    for row, label in zip(rows, labels, strict=True):
        model.predict_one(row)
        model.learn_one(row, label)


def plain_loop(x, y, domain):
    learner, loss = SignDescent(), 0.0
    learner.start(olframe.Game(dim=x.shape[1], domain=domain))
    for row, label in zip(x, y.tolist(), strict=True):
        error = row @ learner.play() - label
        loss += error**2
        learner.update(2 * error * row)


@numba.njit(fastmath=True, error_model="numpy")
def bare_ml_poly(x, y):
    """The rule alone, fused by hand: no checks, no sleepers, and one loss."""
    rounds, experts = x.shape
    regret, squared, weights = np.zeros(experts), np.zeros(experts), np.ones(experts)
    predictions, floor, total = np.empty(rounds), 0.0, float(experts)
    for t in range(rounds):
        mixed = 0.0
        for k in range(experts):
            mixed += weights[k] * x[t, k]
        predictions[t] = mixed = mixed / total
        slope, bits, total = 2 * (mixed - y[t]), 0, 0.0
        for k in range(experts):
            instant = slope * (mixed - x[t, k])
            regret[k] += instant
            squared[k] += instant**2
            bits = max(bits, np.float64(instant**2).view(np.int64))
        floor = max(floor, np.int64(bits).view(np.float64))
        for k in range(experts):
            weights[k] = max(regret[k], 0.0) / (squared[k] + floor)
            total += weights[k]
        if total == 0:
            weights[:], total = 1.0, float(experts)
    return predictions
