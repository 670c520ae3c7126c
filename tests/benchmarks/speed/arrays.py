"""Data in memory, against the peers and against bare loops."""

import itertools
from functools import partial

import numba
import numpy as np
from river import linear_model, preprocessing
from sklearn.linear_model import SGDRegressor
from vowpalwabbit import Workspace

import olframe
from tests.benchmarks.speed.timing import HEADER, dense_rows, libsvm_lines, race, sizes, sparse_rows
from tests.learners import literal
from tests.plain import SignDescent

VOWPAL, PIPELINE = "Vowpal Wabbit `--coin`, cached", "river, scaler and regression"
DIAGONAL = "freerex-momentum-diag"


def cached_coin(folder, x, y):
    """Vowpal Wabbit's first pass writes the cache that the others read."""
    (text := folder / "rows.vw").write_text(libsvm_lines(x, y, "| "))
    (cache := folder / "rows.cache").unlink(missing_ok=True)
    return partial(vowpal_wabbit, "-d", str(text), "--cache_file", str(cache), "--coin")


def the_default(seed, folder):
    yield HEADER
    for dim in sizes(seed, 12, 37, 150, 1500, 10_000):
        x, y = dense_rows(seed, min(2 * 10**7 // dim, 500_000), dim)
        ours, coin = partial(olframe.learn, x, y), cached_coin(folder, x, y)
        yield race(f"`auto`, d = {dim:,}", ours, VOWPAL, coin, len(y), 2)
    x, y = sparse_rows(seed, 200_000)
    ours, coin = partial(olframe.learn, x, y), cached_coin(folder, x, y)
    yield race("`auto`, 50 of 10⁶", ours, VOWPAL, coin, len(y), 3)
    x, y = dense_rows(seed, 10_000, 100)
    theirs = partial(one_by_one, river_pipeline, dictionaries(x), y.tolist())
    yield race("`auto`, d = 100", partial(olframe.learn, x, y), PIPELINE, theirs, len(y), 2)
    for experts in sizes(seed, 8, 60, 300):
        x, y = dense_rows(seed, 50_000, experts)
        own, rule = (
            partial(olframe.aggregate, x + y[:, None], y, it) for it in ("auto", "ml-poly")
        )
        yield race(f"`auto`, {experts} experts", own, "`ml-poly`", rule, len(y), 3)


def against_peers(seed, folder):
    yield HEADER
    tables = {
        f"d = {d:,}": dense_rows(seed, n, d)
        for n, d in ((10**6, 10), (200_000, 100), (20_000, 1000))
    }
    tables["50 of 10⁶"] = sparse_rows(seed, 200_000)
    for name, (size, (x, y)) in itertools.product(("ogd", "adagrad"), tables.items()):
        ours, theirs = partial(olframe.learn, x, y, name), partial(scikit_learn, x, y)
        yield race(f"`{name}`, {size}", ours, "scikit-learn", theirs, len(y))
    for size, (x, y) in tables.items():
        x, y = (x[: len(y) // 4], y[: len(y) // 4]) if "=" in size else (x, y)
        ours, coin = partial(olframe.learn, x, y, DIAGONAL), cached_coin(folder, x, y)
        yield race(f"`{DIAGONAL}`, {size}", ours, VOWPAL, coin, len(y))
    x, y = dense_rows(seed, 10_000, 300)
    for domain in ("simplex", "l1-ball"):
        fit = partial(olframe.learn, x, y, domain=domain, intercept=False)
        own, plain = (partial(fit, learner=it) for it in (DIAGONAL, "freerex-momentum"))
        yield race(f"`{DIAGONAL}`, {domain}, d = 300", own, "`freerex-momentum`", plain, len(y), 3)


def one_row_at_a_time(seed, folder):
    yield HEADER
    x, y = dense_rows(seed, 20_000, 100)
    forms, y = {"arrays": list(x), "dictionaries": dictionaries(x)}, y.tolist()
    for name, peer, make in (
        ("adagrad", "river, regression", linear_model.LinearRegression),
        ("auto", PIPELINE, river_pipeline),
    ):
        theirs = partial(one_by_one, make, forms["dictionaries"], y)
        for form, rows in forms.items():
            ours = partial(one_by_one, partial(olframe.Model, name), rows, y)
            yield race(f"`{name}`, d = 100, {form}", ours, peer, theirs, len(y), 3)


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
        )

    x, y = (np.sign(part) for part in dense_rows(seed, 4095, 1000))

    def by_hand(make):
        return lambda: literal.replay(
            make(), lambda t, theta: 2 * (x[t] @ theta - y[t]) * x[t], len(y)
        )

    ours = partial(olframe.aggregate, x, y, "squint-boa:scale=6,rates=24")
    theirs = by_hand(partial(literal.algorithm_1, None, np.full(1000, 1e-3), 6, 24))
    yield race(
        "`squint-boa`, 24 rates, K = 1,000", ours, "the NumPy transcription", theirs, len(y), 2
    )
    ours = partial(olframe.learn, x, y, "saboa:tuning=paper,radius=1,scale=6", intercept=False)
    theirs = by_hand(partial(literal.saboa, 1000, 1, 4.5))
    yield race(
        "`saboa:tuning=paper`, d = 1,000", ours, "the NumPy transcription", theirs, len(y), 1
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
