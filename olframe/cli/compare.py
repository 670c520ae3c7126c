"""`olframe compare`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from olframe import report
from olframe.cli.report import announce
from olframe.errors import InputError

Specs = Annotated[list[str] | None, Parameter(consume_multiple=True)]


def compare(
    file: Path | None = None,
    /,
    *,
    learner: Specs = None,
    env: Specs = None,
    seeds: int | None = None,
    rounds: float | None = None,
    meter: Specs = None,
    rank: str | None = None,
    tuning_seeds: int | None = None,
    checkpoints: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: Path | None = None,
    as_json: Annotated[bool, Parameter(name="--json")] = False,
    debug: bool = False,
) -> int:
    """Play every learner against every environment on the same seeds, and rank them.

    A key that repeats in a spec makes a grid, as in ogd:step=0.1,step=1. So does a range:
    ogd:step=0.01..100/9 is 9 log-spaced values.

    Args:
        file: A TOML file with the sweep. Specs given here are added to its own, and numbers given
            here replace its own.
        learner: Specs. Of a grid, the point that is best on other seeds is ranked.
        env: Specs. Each point of a grid has its own leaderboard.
        seeds: How many. By default 5.
        rounds: How many in each run. By default 100,000, or a whole table.
        meter: Specs. By default, all the usual ones that apply.
        rank: The series to rank by, best first. By default the regret, or else the loss.
        tuning_seeds: How many other seeds choose a grid's winner. By default 3.
        checkpoints: Read the meters this many times, evenly spaced. By default, log-spaced.
        jobs: How many processes. By default, one for each core.
        scheduler: The address of a dask scheduler, to run on its cluster.
        out: A folder for each run as it arrives, and for the report. The same command resumes.
        as_json: Print one JSON object instead of the leaderboards.
        debug: Run the learners interpreted, in this process, so that print and pdb work.
    """
    from olframe.display.activity import working
    from olframe.display.leaderboard import Leaderboard, print_comparison
    from olframe.display.summary import print_json
    from olframe.report.folder import PAGE
    from olframe.sweep import comparing, grids

    settings = grids.read_file(file) if file else {}
    for key, specs in {"learners": learner, "envs": env, "meters": meter}.items():
        if specs or key != "meters":
            settings[key] = grids.listed(settings.get(key, [])) + (specs or [])
    typed = {"seeds": seeds, "rounds": rounds, "rank": rank, "tuning_seeds": tuning_seeds}
    typed["checkpoints"] = checkpoints
    settings |= {key: value for key, value in typed.items() if value is not None}
    board = Leaderboard()
    try:
        with board.showing(live=not debug):
            result = comparing.compare(
                **settings, debug=debug, jobs=jobs, scheduler=scheduler, out=out, watch=board.watch
            )
    except KeyboardInterrupt:
        if not (board.latest and board.latest.records):
            raise
        result = board.latest
        if out:
            with working("drawing the report"):
                report.write(out, result.records, rank=result.rank)
    if result.finished and not result.runs:
        first = result.records[0]
        why = f"{first.learner} on {first.env}: {first.status}: {first.reason}"
        raise InputError(f"no run was played to its end. {why}")
    if as_json:
        print_json(result.as_json())
    else:
        print_comparison(result)
    if out:
        announce(out / PAGE)
    return 0 if result.finished else 130
