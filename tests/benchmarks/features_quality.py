"""What `--features auto` scores, with nothing else set.

    python tests/benchmarks/features_quality.py [--only streams linear clicks counts ...]

Ratios are of losses or of CPU times: below 1, olframe is better. `cpu` and `memory` are run only if
they are named, and `memory` must be named alone.
Set OMP_NUM_THREADS=1 and OPENBLAS_NUM_THREADS=1 for `cpu`.
"""

import argparse
import itertools
import resource
import time
from pathlib import Path

import features_data
import numpy as np
import pandas as pd
from scipy.stats import gmean

import olframe

SHARED = Path(__file__).resolve().parents[3] / "shared"


def public_streams():
    """Name, rows, labels, loss, the best peer's next-row loss, and LightGBM's as a kept model."""
    from sklearn.datasets import load_svmlight_file

    linear = pd.read_csv(SHARED / "reference/streams_loss.csv").groupby("stream").mean_loss.min()
    for name, peers in pd.read_csv(SHARED / "reference/strong_peers.csv").groupby("stream"):
        x, y = load_svmlight_file(SHARED / f"data/streams/{name}.libsvm")
        best = min(linear[name], peers[peers.protocol == "next-row"].mean_loss.min())
        kept = peers[peers.peer == "lightgbm"].mean_loss.item()
        yield name, x, y, peers.loss.iloc[0], best, kept


def losses(x, y, loss, features="auto"):
    """On the next row, and of the model kept at 70% of the rows on the rest."""
    model, cut = olframe.Model(loss=loss, features=features), int(0.7 * len(y))
    scores = model.partial_fit(x[:cut], y[:cut]).scores(x[cut:])
    kept = olframe.resolve("losses", loss).value(scores, y[cut:]).mean()
    return np.array([model.partial_fit(x[cut:], y[cut:]).mean_loss, kept])


def summary(ratios):
    return f"{gmean(ratios):.3f}, worst {max(ratios):.3f}"


def streams():
    ratios = []
    for name, x, y, loss, *peers in public_streams():
        ratios.append((own := losses(x, y, loss)) / peers)
        print(f"    {name}: {own[0]:.4g} and {own[1]:.4g} kept, ratios {ratios[-1].round(3)}")
    online, kept = np.transpose(ratios)
    yield "next row, eight streams / best peer", summary(online), "≤ 0.90, none above 1.25"
    yield "kept model / LightGBM", summary(kept), "≤ 1.00"


def linear():
    cases = [
        (*features_data.linear(rows, width, loss, seed, active), loss)
        for seed, (rows, (width, active), loss) in enumerate(
            itertools.product(
                (300, 3000, 20_000), ((3, 3), (20, 20), (100, 5)), ("square", "logistic")
            )
        )
    ]
    cases.append((*features_data.clicks(50_000, joint=0), "logistic"))
    cases.append((*features_data.messages(5000), "logistic"))
    x, y = features_data.linear(300, 4, "square")
    dates = pd.date_range("2024-01-01", periods=len(y), freq="h")
    cases.append((pd.DataFrame(x).add_prefix("x").assign(when=dates), y, "square"))
    ratios = [losses(*case) / losses(*case, features=()) for case in cases]
    for (x, _, loss), ratio in zip(cases, ratios, strict=True):
        print(f"    {x.shape}, {loss}: {ratio.round(4)}")
    online, kept = np.transpose(ratios)
    yield "linear truth, next row / no features", summary(online), "≤ 1.02"
    yield "linear truth, kept model / no features", summary(kept), "≤ 1.02"


def wabbit(lines, options):
    """Its raw prediction for each row, before it learns that row."""
    import vowpalwabbit

    model = vowpalwabbit.Workspace(arg_list=["--quiet", "-b", "22", *options.split()])
    predictions = []
    for line in lines:
        model.learn(example := model.example(line))
        predictions.append(example.get_simplelabel_prediction())
        model.finish_example(example)
    return np.array(predictions)


def against_wabbit(frame, y, loss, lines, variants):
    value = olframe.resolve("losses", loss).value
    peers = {it: value(wabbit(lines, f"--loss_function {loss} {it}"), y).mean() for it in variants}
    own = olframe.Model(loss=loss, features="auto").partial_fit(frame, y).mean_loss
    print(f"    {len(y):,} rows: {own:.4f};", *(f"vw {k}: {it:.4f};" for k, it in peers.items()))
    return own / min(peers.values())


def clicks():
    ratios = []
    for shape in (50_000, 50, 40), (100_000, 300, 100), (100_000, 5000, 1000):
        frame, y = features_data.clicks(*shape)
        lines = [
            f"{it} |u {u} |i {i} |d {d}" for it, (u, i, d) in zip(y, frame.values, strict=True)
        ]
        variants = "-q ::", "-q ui", "--coin -q ::"
        ratios.append(against_wabbit(frame, y, "logistic", lines, variants))
    yield "clicks / Vowpal Wabbit's best with pairs", summary(ratios), "≤ 0.99"


def counts():
    ratios = []
    for rows in 5000, 30_000:
        frame, y = features_data.counts(rows)
        lines = [
            f"{count} |h h{when.hour} |w w{when.weekday()} |x warmth:{(warmth - 15) / 6}"
            for count, (when, warmth) in zip(y, frame.values, strict=True)
        ]
        ratios.append(against_wabbit(frame, y, "poisson", lines, ("", "-q hw", "--coin -q hw")))
    yield "counts / Vowpal Wabbit's best, given hour and weekday", summary(ratios), "≤ 0.95"


def lightgbm_refitted(x, y, loss):
    """At each 10% growth, with the settings of the reference figures."""
    import lightgbm

    settings = {"objective": "l2", "verbose": -1, "num_threads": 1}
    if loss == "logistic":
        settings |= {"objective": "binary", "learning_rate": 0.05, "num_leaves": 15}
        y = y > 0
    seen = 20
    while seen < len(y):
        booster = lightgbm.train(settings, lightgbm.Dataset(x[:seen], y[:seen]), 100)
        booster.predict(x[seen : (seen := int(1.1 * seen) + 1)])


def river_forest(x, y, loss):
    from river import forest

    is_binary = loss == "logistic"
    model = forest.ARFClassifier(seed=0) if is_binary else forest.ARFRegressor(seed=0)
    predict = model.predict_proba_one if is_binary else model.predict_one
    for values, label in zip(
        x.toarray().tolist(), (y > 0 if is_binary else y).tolist(), strict=True
    ):
        predict(row := dict(enumerate(values)))
        model.learn_one(row, label)


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def cpu(forest=True):
    """The forest is left out of the two wide streams, as it is of the reference figures."""

    def learn(x, y, loss):
        olframe.Model(loss=loss, features="auto").partial_fit(x, y)

    boosted, forests = [], []
    for name, *case, _, _ in public_streams():
        own = min(cpu_seconds(learn, *case) for _ in range(3))  # The first may compile.
        boosted.append(own / cpu_seconds(lightgbm_refitted, *case))
        line = f"    {name}: {own:.3f} s, {boosted[-1]:.3f} of LightGBM's"
        if forest and case[0].shape[1] < 100:
            forests.append(own / cpu_seconds(river_forest, *case))
            line += f", {forests[-1]:.4f} of the forest's"
        print(line)
    yield "CPU time / LightGBM refitted", summary(boosted), "≤ 0.333"
    if forest:
        yield "CPU time / river's forest", summary(forests), "≤ 0.033"


def memory():
    """Three numbers, and two columns of 3,000 IDs, whose pairs overflow their table."""
    from scipy import sparse

    model, random, peaks = olframe.Model(features="auto"), np.random.default_rng(0), {}
    rows, ids = 100_000, 3000
    for block in range(1, 101):
        x, (user, item) = random.normal(size=(rows, 3)), random.integers(ids, size=(2, rows))
        y = x[:, 0] * x[:, 1] + np.sin(user * item) + random.normal(size=rows)
        ones = sparse.eye_array(ids, format="csr")
        model.partial_fit(sparse.hstack([sparse.csr_array(x), ones[user], ones[item]], "csr"), y)
        peaks[block * rows] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    yield "peak MB at 10^6 and 10^7 rows", f"{peaks[10**6]:.0f}, {peaks[10**7]:.0f}", "flat"


def main():
    parts = {it.__name__: it for it in (streams, linear, clicks, counts, cpu, memory)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts)[:-2])
    for name in parser.parse_args().only:
        for work, figure, target in parts[name]():
            print(f"{work}: {figure} (target: {target})", flush=True)


if __name__ == "__main__":
    main()
