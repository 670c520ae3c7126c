"""`olframe.compare`: from specs to a finished sweep."""

import contextlib
import itertools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import joblib

from olframe import report
from olframe.engine.meters import choose_meters
from olframe.errors import InputError
from olframe.protocol.parameters import whole
from olframe.registry.plugins import installed
from olframe.report.record import Record
from olframe.sweep.comparison import Comparison
from olframe.sweep.grids import expand, listed
from olframe.sweep.provenance import Provenance
from olframe.sweep.store import Store
from olframe.sweep.task import Task
from olframe.sweep.workers import play_all

FIRST_TUNING_SEED = 1_000_000
MOST_RUNS = 100_000
ALSO_MEASURED = "excess-risk", "growth"
"""Meters that a sweep uses besides the default ones."""


def compare(
    learners: Any,
    envs: Any,
    *,
    seeds: int = 5,
    rounds: float | None = None,
    meters: Any = None,
    rank: str | None = None,
    tuning_seeds: int | None = None,
    checkpoints: int | None = None,
    debug: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | os.PathLike[str] | None = None,
    watch: Callable[[Comparison], None] | None = None,
) -> Comparison:
    """Play every learner against every environment, on the seeds 0 to `seeds` − 1.

    Each is a spec, a plugin, or a mapping as in the TOML file. A grid of environments is swept. A
    grid of learners is also played on `tuning_seeds` other seeds (3 by default), which choose the
    point that is ranked, by the series `rank`. The runs are shared among `jobs` processes, by
    default one for each core, or sent to the dask `scheduler`. With `out`, each is stored as it
    arrives and is not played again, and a report is written. `watch` is shown each step.
    `checkpoints` and `debug` are as in `play`; with `debug`, every run is played in this process.

    >>> result = compare(["boa", "ogd"], "iid-experts", seeds=2, rounds=100, jobs=1)
    >>> len(result.runs), [standing.rank for standing in result.summary]
    (4, [1, 2])
    """
    if scheduler and jobs is not None:
        raise InputError("a scheduler has its own workers: give it no number of jobs")
    if debug and (scheduler or jobs not in (None, 1)):
        raise InputError("debug plays in this process: give it no jobs and no scheduler")
    if jobs is None:
        jobs = 1 if debug else joblib.cpu_count()
    jobs, seeds = whole("jobs", jobs, 1), whole("seeds", seeds, 1)
    checkpoints = None if checkpoints is None else whole("checkpoints", checkpoints, 1)
    options = {"checkpoints": checkpoints, "debug": debug}
    tasks = list(_plan(learners, envs, meters, rounds, seeds, tuning_seeds, options))
    store = None
    if out is not None:
        data = {Path(path) for task in tasks for each in task.provenances for path in each.data}
        report.claim(Path(out), data)
        store = Store(Path(out))
    records = {task: store.find(task) if store else None for task in tasks}
    waiting = [task for task in tasks if records[task] is None]

    entries = list(dict.fromkeys(task.blank.entry for task in tasks if not task.blank.tuning))

    def so_far() -> Comparison:
        done = [record for record in records.values() if record]
        return Comparison(done, len(tasks), len(tasks) - len(waiting), rank, entries)

    with contextlib.closing(play_all(waiting, jobs, scheduler)) as results:
        while True:
            comparison = so_far()
            _check_rank(comparison)
            if watch:
                watch(comparison)
            if (result := next(results, None)) is None:
                break
            records[result[0]] = result[1]
            if store:
                store.add(*result)
    if out is not None:
        report.write(out, comparison.records, rank=rank)
    return comparison


def _plan(
    learners: Any,
    envs: Any,
    meters: Any,
    rounds: Any,
    seeds: int,
    tuning_seeds: int | None,
    options: dict[str, Any],
) -> Iterator[Task]:
    """Seed by seed, and the tuning seeds first, so that the leaderboard soon has everyone."""
    grids = expand("learners", learners)
    entrants = [(entry, point) for entry, points in grids.items() for point in points]
    worlds = list(itertools.chain(*expand("environments", envs).values()))
    tuned = [(entry, point) for entry, point in entrants if len(grids[entry]) > 1]
    if tuning_seeds is not None and not tuned:
        raise InputError("tuning seeds choose the winner of a grid, and no learner has one")
    tuning_seeds = 3 if tuning_seeds is None else whole("tuning seeds", tuning_seeds, 1)
    if (count := len(worlds) * (seeds * len(entrants) + tuning_seeds * len(tuned))) > MOST_RUNS:
        raise InputError(f"this sweep has {count:,} runs, and the limit is {MOST_RUNS:,}")
    rounds = None if rounds is None else whole("rounds", rounds, 1)
    for world in worlds:  # A missing file or a wrong column is refused before anything is played.
        world.plugin.open(0)
    if meters is None:
        known = installed().classes["meters"]
        meters = [name for name, cls in known.items() if cls.default or name in ALSO_MEASURED]
    panel = list(choose_meters(listed(meters)).values())
    measuring = [Provenance.of(meter) for meter in panel]
    of_learner = {point.name: Provenance.of(point.plugin) for _, point in entrants}
    of_env = {world.name: Provenance.of(world.plugin) for world in worlds}
    for seed in [*range(FIRST_TUNING_SEED, FIRST_TUNING_SEED + tuning_seeds), *range(seeds)]:
        tuning = seed >= FIRST_TUNING_SEED
        for world, (entry, point) in itertools.product(worlds, tuned if tuning else entrants):
            blank = Record(
                learner=point.name, env=world.name, seed=seed, entry=entry, tuning=tuning
            )
            provenances = [of_learner[point.name], of_env[world.name], *measuring]
            yield Task(blank, point.plugin, world.plugin, panel, rounds, provenances, options)


def _check_rank(comparison: Comparison) -> None:
    """A misspelt series is refused as soon as one run shows what there is."""
    played = (run for run in comparison.records if run.status == "played")
    if comparison.rank and (run := next(played, None)) and comparison.rank not in run.final:
        known = ", ".join(run.final)
        raise InputError(f"{run.env} has no series {comparison.rank!r} to rank by, only {known}")
