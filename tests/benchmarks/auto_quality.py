"""Print how the loss of auto compares with that of its rivals."""

import argparse
import itertools
import sys
import time
import timeit
from pathlib import Path

import auto_data
import auto_simulations
import numpy as np
import pandas as pd
from scipy import sparse, special
from scipy.stats import gmean

import olframe
from olframe_learners.auto.on_features import OnFeatures

SHARED = Path(__file__).resolve().parents[3] / "shared"
SPARSE = [
    "dim=200,sparsity=2",
    "dim=500,sparsity=5",
    "dim=5000,sparsity=10",
    "dim=1000,sparsity=30",
    "dim=500,sparsity=5,noise=0.5",
    "dim=200,sparsity=10,correlation=0.9",
    "dim=1000,sparsity=5,correlation=0.5",
    "dim=500,sparsity=20,correlation=0.5",
    "dim=200,sparsity=2,loss=logistic",
    "dim=1000,sparsity=5,norm=5,loss=logistic",
    "dim=500,sparsity=5,norm=3,correlation=0.5,loss=logistic",
    "dim=200,sparsity=15,norm=10,correlation=0.7,loss=logistic",
]
DENSE = [
    "dim=20,sparsity=20",
    "dim=200,sparsity=200",
    "dim=500,sparsity=500,norm=10",
    "dim=200,sparsity=200,norm=5,correlation=0.8",
    "dim=100,sparsity=100,norm=10,loss=logistic",
]
DRIFTING = [
    "dim=20,sparsity=20,drift=0.001",
    "dim=200,sparsity=5,drift=0.001",
    "dim=200,sparsity=5,drift=0.0001",
    "dim=200,sparsity=200,norm=10,drift=0.0002",
    "dim=100,sparsity=10,norm=8,drift=0.0005,loss=logistic",
]


def rivals(dim, curvature, slope):
    """Twenty settings each, placed by the risk's curvature and the size of the first slopes."""
    thresholds = slope * np.array([0, 0.7, 1.2, 1.8, 2.6])
    for step in np.geomspace(0.003, 0.6, 8) / curvature:
        yield f"ogd:schedule=sqrt,step={step}"
        yield f"ogd:schedule=constant,step={step / 20}"
    for step, offset in itertools.product((1, 2), (1, 4)):
        yield f"ogd:schedule=inverse,step={step / curvature},offset={offset * dim}"
    for step in np.geomspace(0.001, 1, 20):
        yield f"adagrad:step={step}"
    for alpha, l1 in itertools.product(np.geomspace(0.01, 1, 5), (0, 10, 30, 100)):
        yield f"ftrl-proximal:alpha={alpha},l1={l1 * slope}"
    for gamma, threshold in itertools.product(curvature * np.geomspace(2, 54, 4), thresholds):
        yield f"rda:gamma={gamma},rho={threshold / gamma}"
    for eta, wait, l1 in itertools.product((0.25, 0.6), (30, 200), thresholds):
        yield f"ssr:eta={eta * curvature},epsilon={eta * curvature * wait},l1={l1}"


def drawn(env, rounds, seed):
    world, x, y = olframe.resolve("environments", env).open(seed), [], []
    for batch in world.batches:
        x.append(batch.x), y.append(batch.y)
        if sum(map(len, y)) >= rounds:
            return world, np.concatenate(x)[:rounds], np.concatenate(y)[:rounds]
    raise AssertionError("the environment is endless")


def excess_risk(learner, env, rounds, seed):
    run = olframe.play(learner, env, rounds=rounds, seed=seed, meters=["excess-risk"])
    return run.final["excess_risk"]


def against_tuned(setting, rounds, seeds):
    """auto's excess risk over that of each seed's best rival, which is picked by its loss."""
    env, own, theirs = f"sparse-iid:{setting},domain=everywhere", 0.0, 0.0
    for seed in range(seeds):
        world, x, y = drawn(env, rounds, seed)
        loss, losses = world.game.loss, {}
        slope = np.sqrt(np.mean(loss.slope(0.0, y) ** 2))
        for rival in rivals(x.shape[1], loss.curvature(0.0, 1.0), slope):
            try:
                losses[rival] = olframe.learn(x, y, rival, loss, intercept=False).final["loss"]
            except olframe.InputError:  # It diverged.
                continue
        best = min(losses, key=losses.get)
        own += excess_risk("auto", env, rounds, seed) / seeds
        theirs += excess_risk(best, env, rounds, seed) / seeds
    return note(f"{setting}: {own:.1f} / {theirs:.1f} ({best.partition(':')[0]})", own / theirs)


def recovered(setting, rounds, seed):
    world, x, y = drawn(f"sparse-iid:{setting}", rounds, seed)
    coefficients = olframe.learn(x, y, intercept=False).model.coefficients
    return np.array_equal(np.asarray(coefficients) != 0, world.truth != 0)


def simulated(quick):
    rounds, seeds = (2**12, 1) if quick else (2**15, 2)
    settings = [setting for setting in SPARSE if not (quick and "5000" in setting)]
    ratios = [against_tuned(setting, rounds, seeds) for setting in settings]
    squares = [setting for setting in settings if "logistic" not in setting]
    yield "sparse truth / best tuned rival", summary(ratios), "≤ 0.4"
    yield "  square loss", summary(ratios[: len(squares)]), ""
    yield "  logistic loss", summary(ratios[len(squares) :]), ""
    runs = itertools.product(squares, range(2 if quick else 10))
    found = [recovered(setting, min(rounds, 2**14), seed) for setting, seed in runs]
    yield "exact support", f"{sum(found)} of {len(found)}", "90%"
    for name, settings, target in ("dense", DENSE, 1.1), ("drifting", DRIFTING, 0.55):
        ratios = [against_tuned(setting, rounds, seeds) for setting in settings]
        yield f"{name} truth / best tuned rival", summary(ratios), f"≤ {target}"


def kept_loss(x, y, loss):
    """Of the model kept from the first 70% of the rows, on the rest."""
    cut, function = int(0.7 * len(y)), olframe.resolve("losses", loss)
    model = olframe.learn(x[:cut], y[:cut], loss=loss).model
    return function.value(model.scores(x[cut:]), y[cut:]).mean()


def batch_loss(x, y, loss):
    """The same for scikit-learn's cross-validated fit on standardised features."""
    from sklearn.linear_model import LogisticRegression, RidgeCV
    from sklearn.model_selection import GridSearchCV
    from sklearn.preprocessing import StandardScaler

    cut = int(0.7 * len(y))
    z, penalties = StandardScaler().fit(x[:cut]).transform(x), np.geomspace(1e-3, 1e4, 8)
    if loss == "square":
        scores = RidgeCV(penalties).fit(z[:cut], y[:cut]).predict(z[cut:])
    else:
        grid = {"C": 1 / penalties}
        search = GridSearchCV(LogisticRegression(max_iter=1000), grid, scoring="neg_log_loss")
        scores = search.fit(z[:cut], y[:cut]).decision_function(z[cut:])
    return olframe.resolve("losses", loss).value(scores, y[cut:]).mean()


def streams(quick):
    from sklearn.datasets import load_svmlight_file

    strong = pd.read_csv(SHARED / "reference/strong_peers.csv")
    batch = strong[strong.peer == "sklearn linear cv"].set_index("stream").mean_loss
    ratios, kept = [], []
    for name, peers in pd.read_csv(SHARED / "reference/streams_loss.csv").groupby("stream"):
        (path,) = (SHARED / "data/streams").glob(f"{name}.*")
        if path.suffix == ".csv":
            y, x = np.split(pd.read_csv(path).to_numpy(), [1], axis=1)
        else:
            x, y = load_svmlight_file(path)
        loss = olframe.learn(x, y.ravel(), loss=peers.loss.iloc[0]).final["loss"]
        ratios.append(note(f"{name}: {loss:.4g}", loss / peers.mean_loss.min()))
        if name in batch:
            kept.append(note(f"{name}, kept", kept_loss(x, y, peers.loss.iloc[0]) / batch[name]))
    yield "kept model, eight streams / batch fit", summary(kept), "≤ 1.02, none above 1.15"
    yield "nine streams / best peer", summary(ratios), "≤ 0.75, none above 1.02"


def rmse(x, y, learner="auto", **options):
    return olframe.aggregate(x, y, learner, **options).final["loss"] ** 0.5


def markets(quick):
    blocks, days = [], []
    for name in "belgium", "nordpool":
        table = pd.read_csv(SHARED / f"data/forecasts/epf_{name}.csv.gz")
        x, y = table.drop(columns=["time", "y"]).to_numpy(), table.y.to_numpy()
        model, errors, mean = olframe.Model(experts=True), [], rmse(x, y, "mean")
        for day in np.arange(len(y)).reshape(-1, 24):
            errors.append(model.predict(x[day]) - y[day])
            model.partial_fit(x[day], y[day])
        blocks.append(note(f"{name}, blocks", rmse(x, y, block=24) / mean))
        days.append(note(f"{name}, kept", np.sqrt(np.mean(np.square(errors))) / mean))
    yield "two markets, blocks of 24 / the mean", summary(blocks), "≤ 0.995, none above 1.005"
    yield "  row by row, then predict each day", summary(days), "none above 1.01"


def tables(quick):
    reference = pd.read_csv(SHARED / "reference/experts_rmse.csv").query("method == 'MLpol'")
    found = {name: [] for name in ("plain", "convex", 7, 24, "pinball", "coverage")}
    for name, opera in zip(reference.table, reference.rmse, strict=True):
        table = pd.read_csv(SHARED / f"data/experts/{name}.csv")
        x, y = table.drop(columns="y").to_numpy(), table.y.to_numpy()
        for key, learner in ("plain", "auto"), ("convex", "auto:convex=true"):
            found[key].append(note(f"{name}, {learner}", rmse(x, y, learner) / opera))
        for block in 7, 24:
            own, *rivals = (rmse(x, y, it, block=block) for it in ("auto", "mean", "ml-poly"))
            found[block].append(note(f"{name}, blocks of {block}", own / min(rivals)))
        losses = [f"pinball:tau={tau}" for tau in (0.05, 0.95)]
        found["pinball"] += [note(f"{name}, {q}", against_ml_poly(x, y, loss=q)) for q in losses]
        if len(y) >= 300 and len(set(y)) > 2:
            low, high = (olframe.aggregate(x, y, loss=loss).predictions for loss in losses)
            found["coverage"].append(f"{np.mean((low <= y) & (y <= high)):.1%}")
    yield "six tables / opera's MLpol, RMSE", summary(found["plain"]), "≤ 0.83, none above 1.02"
    yield "  convex=true", summary(found["convex"]), ""
    for block in 7, 24:
        title = f"  blocks of {block} / the better of the mean and ml-poly"
        yield title, summary(found[block]), "≤ 0.95, none above 1.03"
    yield "  pinball at 0.05 and 0.95 / ml-poly", summary(found["pinball"]), "≤ 0.88"
    yield "  coverage of the 5-95% band", ", ".join(found["coverage"]), "85-95%"


def against_ml_poly(x, y, **options):
    own, poly = (olframe.aggregate(x, y, name, **options) for name in ("auto", "ml-poly"))
    return own.final["loss"] / poly.final["loss"]


def vowpal_wabbit(x, y, loss):
    """The least mean loss among its default, --coin and --ftrl."""
    from vowpalwabbit import Workspace

    x, losses = sparse.csr_array(x), []
    lines = [
        f"{label} | " + " ".join(map("{}:{}".format, x.indices[a:b], x.data[a:b]))
        for label, a, b in zip(y, x.indptr, x.indptr[1:], strict=False)
    ]
    for option in ("", "--coin", "--ftrl"):
        name = "squared" if loss == "square" else loss
        model, predictions = Workspace(f"--quiet -b 22 --loss_function {name} {option}"), []
        for line in lines:
            model.learn(example := model.parse(line))
            predictions.append(example.get_simplelabel_prediction())
            model.finish_example(example)
        losses.append(olframe.resolve("losses", loss).value(np.array(predictions), y).mean())
    return min(losses)


def river(x, y, loss):
    """The mean loss of its default model after StandardScaler."""
    from river import linear_model, preprocessing

    binary, predictions = loss == "logistic", []
    regression = linear_model.LogisticRegression() if binary else linear_model.LinearRegression()
    model = preprocessing.StandardScaler() | regression
    for values, label in zip(x.tolist(), y.tolist(), strict=True):
        row = dict(enumerate(values))
        predictions.append(model.predict_proba_one(row)[True] if binary else model.predict_one(row))
        model.learn_one(row, label > 0 if binary else label)
    scores = special.logit(np.clip(predictions, 1e-15, 1 - 1e-15)) if binary else predictions
    return olframe.resolve("losses", loss).value(np.array(scores), y).mean()


def clicks(quick):
    x, y = auto_data.clicks(20_000 if quick else 300_000, seed=0)
    ratio = olframe.learn(x, y, loss="logistic").final["loss"] / vowpal_wabbit(x, y, "logistic")
    yield "clicks / Vowpal Wabbit's best", f"{ratio:.3f}", "≤ 1"


def held_out(quick):
    for title, source in (
        ("bundled", auto_data.bundled_streams),
        ("awkward", auto_data.awkward_streams),
    ):
        ratios = []
        for name, x, y, loss in itertools.islice(source(), 3 if quick else None):
            peers = [vowpal_wabbit(x, y, loss), river(x, y, loss)]
            if loss == "square":
                peers.append(np.mean((y - np.r_[0, np.cumsum(y)[:-1] / np.arange(1, len(y))]) ** 2))
            ratios.append(
                note(name, olframe.learn(x, y, loss=loss).final["loss"] / np.nanmin(peers))
            )
        yield f"{len(ratios)} {title} streams / best peer", summary(ratios), ""
    ratios = [
        note(f"{name}, kept", kept_loss(*stream) / batch_loss(*stream))
        for name, *stream in itertools.islice(auto_data.bundled_streams(), 3 if quick else None)
    ]
    yield f"kept model, {len(ratios)} bundled streams / batch fit", summary(ratios), ""
    ratios = [note(name, against_ml_poly(x, y) ** 0.5) for name, x, y in auto_data.tables()]
    yield f"{len(ratios)} other tables / ml-poly, RMSE", summary(ratios), ""


def without(part):
    """`auto` on experts, as a spec, without one of its parts."""
    linear = "regression:linear=true,forgetting=10"
    steady = {"inverse-loss": "inverse-loss", "mean": "mean", "linear": linear}
    recent = {
        "median": "median",
        "ml-poly": "ml-poly",
        "corrected": "autocorrect:learner=inverse-loss",
        "drifting": "autocorrect:learner=(regression:drift=0.03)",
    }
    lists = (";".join(it for name, it in each.items() if name != part) for each in (steady, recent))
    spec = "by-horizon:steady=({}),recent=({})".format(*lists)
    if part == "autocorrect":
        spec = spec.replace(recent["corrected"] + ";", "")
        spec = spec.replace(recent["drifting"], "regression:drift=0.03")
    return spec if part == "screen" else f"screen:learner=(clip:learner=({spec}))"


class WithoutRefit(OnFeatures):
    refits = False


def refit_ablation(quick):
    """Loss without the batch ridge fit over auto's, on truths that stand still."""
    ratios = {}
    for seed in range(18 if quick else 60):
        x, y, loss = auto_simulations.still(seed)
        losses, function = [], olframe.resolve("losses", loss)
        for learner in WithoutRefit(), "auto":
            run = olframe.learn(x[:-3000], y[:-3000], learner, loss)
            kept = function.value(run.model.scores(x[-3000:]), y[-3000:]).mean()
            losses.append(np.array([run.final["loss"], kept]))
        if x.shape[1] > (40 if loss == "square" else 7):
            kind = f"{loss}, {'over' if x.shape[1] > 40 else 'up to'} 40 features"
            ratios.setdefault(kind, []).append(losses[0] / losses[1])
    for kind, own in sorted(ratios.items()):
        both = " / ".join(map(summary, np.transpose(own)))
        yield f"without the batch fit, {kind}: next row / kept", both, ""


def ablation(quick):
    yield from refit_ablation(quick)
    yield from member_ablation(quick)


def member_ablation(quick):
    """RMSE without a part, over auto's."""
    tables = [auto_simulations.table(seed) for seed in range(10 if quick else 60)]
    markets = [auto_simulations.market(seed) for seed in range(4)]
    perfect = [auto_simulations.nearly_perfect(seed) for seed in range(10)]
    wild = [
        (np.where(np.arange(x.size).reshape(x.shape) % 499 == 99, 1e7, x), y) for x, y in tables
    ]

    def scores(learner):
        works = (tables, None), (tables, 24), (markets, 24), (perfect, None), (wild, None)
        return np.array([gmean([rmse(*it, learner, block=n) for it in own]) for own, n in works])

    whole = scores("auto")
    parts = "inverse-loss linear median ml-poly corrected drifting autocorrect screen"
    for part in parts.split():
        ratios = " / ".join(f"{it:.3f}" for it in scores(without(part)) / whole)
        yield f"without {part}: next row / blocks / markets / perfect / wild", ratios, ""
    streams = [auto_simulations.stream(seed) for seed in range(24 if quick else 144)]
    for member in "active-set", "meta-descent", "kalman":
        for width in ("narrow",) if member == "kalman" else ("narrow", "wide"):
            own = [it for it in streams if (it[0].shape[1] > 40) == (width == "wide")]
            ratios = [
                olframe.learn(x, y, member, loss).final["loss"]
                / olframe.learn(x, y, "auto", loss).final["loss"]
                for x, y, loss in own
            ]
            yield f"{member} alone / auto, {width} streams", summary(ratios), ""


def speed(quick):
    rng = np.random.default_rng(0)
    for dim, rounds in (100, 50_000), (1000, 10_000):
        x = rng.normal(size=(rounds, dim))
        y, few = x @ rng.normal(size=dim) + rng.normal(size=rounds), rounds // 20
        olframe.learn(x[:few], y[:few])
        own = cpu_seconds(olframe.learn, x, y) / rounds
        theirs = cpu_seconds(river, x[:few], y[:few], "square") / few
        yield f"speed / river's default pipeline, d = {dim}", f"{theirs / own:.1f}", "≥ 10"


def cpu_seconds(function, *arguments):
    return min(timeit.repeat(lambda: function(*arguments), timer=time.process_time, number=1))


def note(name, ratio):
    print(f"  {ratio:6.3f}  {name}", file=sys.stderr, flush=True)
    return ratio


def summary(ratios):
    return f"{gmean(ratios):.3f}, worst {max(ratios):.3f}"


def main():
    parts = {
        part.__name__: part
        for part in (markets, streams, tables, simulated, clicks, held_out, ablation, speed)
    }
    parser = argparse.ArgumentParser(description="Each case's ratio goes to standard error.")
    parser.add_argument("--quick", action="store_true", help="fewer rounds, seeds and cases")
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    options = parser.parse_args()
    rows = [row for name in options.only for row in parts[name](options.quick)]
    print("| work | geometric mean | target |\n| --- | --- | --- |")
    for row in rows:
        print("|", " | ".join(row), "|")


if __name__ == "__main__":
    main()
