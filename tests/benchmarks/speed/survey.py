"""Every installed learner, environment and meter: the time that a round takes."""

import signal
import timeit
import traceback
from functools import partial

import numpy as np

import olframe
from olframe.engine.pairing import suitable_learners
from olframe.registry.plugins import installed
from tests.benchmarks.speed.arrays import one_by_one
from tests.benchmarks.speed.files import frame
from tests.benchmarks.speed.timing import dense_rows, duration, sizes, sparse_rows

PATIENCE = 0.08
"""Rounds are multiplied by four until a run takes this many seconds."""
LIMIT = 5
"""A figure that takes this many seconds to get, compiling apart, is given up."""


def give_up(number, frame):
    """Unless numba is at work, in which case the clock starts again."""
    if any("numba" in each.f_code.co_filename for each, _ in traceback.walk_stack(frame)):
        signal.alarm(LIMIT)
    else:
        raise TimeoutError


def per_round(run, most):
    """The time that each further round adds to `run(rounds)`; a dash if the game is refused."""
    times, rounds = [], 16
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(LIMIT)
    try:
        run(rounds)
        while rounds <= most and (len(times) < 2 or times[-1] < PATIENCE):
            times.append(min(timeit.repeat(partial(run, rounds), number=1, repeat=2)))
            rounds *= 4
    except olframe.InputError:
        return "–"
    except TimeoutError:
        return "slow"
    finally:
        signal.alarm(0)
    return duration(max(times[-1] - times[-2], times[-1] / 10) / (3 * rounds / 16))


def learners(seed, folder):
    small, middle, large = sizes(seed, 10, 300, 10_000)
    tables = [
        dense_rows(seed, rounds, dim)
        for rounds, dim in ((2**18, small), (2**16, middle), (2**12, large))
    ]
    tables.append(sparse_rows(seed, 2**16))
    for rounds in 4 ** np.arange(2, 9):
        frame(*(part[:rounds] for part in tables[0])).to_csv(folder / f"{rounds}.csv", index=False)
    yield (
        "learner",
        *(f"`learn`, d = {dim:,}" for dim in (small, middle, large)),
        "`learn`, 50 of 10⁶",
        f"`aggregate`, K = {middle}",
        f"`play`, d = {middle}",
        f"a file, d = {small}",
        f"`learn_one`, d = {small}",
    )
    for name, cls in sorted(installed().classes["learners"].items()):
        # A learner that needs a ball gets one, and only one that picks its features is made to.
        plays_free = name in suitable_learners(_free_game())
        domain = None if plays_free else olframe.L1Ball()
        env = f"limited-iid:dim={middle}" if cls.chooses_features else f"sparse-iid:dim={middle}"
        yield f"`{name}`", *_learner_cells(name, domain, env, tables, folder)


def _free_game():
    return olframe.Game(dim=3, loss=olframe.resolve("losses", "square"), intercept=True)


def _learner_cells(name, domain, env, tables, folder):
    def on(fit, table, **options):
        return per_round(lambda n: fit(table[0][:n], table[1][:n], name, **options), len(table[1]))

    yield from (on(olframe.learn, table, domain=domain) for table in tables)
    yield on(olframe.aggregate, tables[1])
    yield per_round(lambda n: olframe.play(name, env, rounds=n, meters=()), 2**16)
    file = "table:path={}/{}.csv,target=y"
    yield per_round(lambda n: olframe.play(name, file.format(folder, n), meters=()), 2**16)
    make, (x, y) = partial(olframe.Model, name, domain=domain), tables[0]
    yield per_round(lambda n: one_by_one(make, x[:n], y[:n].tolist()), 2**16)


def environments(seed, folder):
    dims = sizes(seed, 10, 10_000)
    yield "environment, played by `ogd`", *(f"d = {dim:,}" for dim in dims)
    designs = [f"sparse-iid:design={design}," for design in ("correlated", "collinear", "bounded")]
    drawn = installed().classes["environments"].keys() - {"table", "market"}
    names = [f"{name}:" for name in sorted(drawn)]
    for start in (*names, *designs):
        learner = "dantzig" if "limited" in start else "ogd"
        specs = ["median", "none"] if "median" in start else [f"{start}dim={dim}" for dim in dims]
        runs = (partial(_play, learner, spec, ()) for spec in specs)
        yield f"`{start[:-1]}`", *(per_round(run, 2**20) for run in runs)


def meters(seed, folder):
    dims = sizes(seed, 10, 500, 10_000)
    yield "meter, on `ogd` and `sparse-iid`", *(f"d = {dim:,}" for dim in dims)
    for name in installed().classes["meters"]:
        runs = (partial(_play, "ogd", f"sparse-iid:dim={dim}", [name]) for dim in dims)
        yield f"`{name}`", *(per_round(run, 2**20) for run in runs)


def _play(learner, env, meters, rounds):
    olframe.play(learner, env, rounds=rounds, meters=meters)
