"""Panels of forecasts, as whole processes."""

from functools import partial

import numpy as np

from tests.benchmarks.forecasts import SHARED
from tests.benchmarks.speed.files import frame
from tests.benchmarks.speed.timing import dense_rows, duration, peak_megabytes, process, seconds

PUBLIC = {
    "m3_panel.csv.gz": "--time ds --origin cutoff --by unique_id --pool",
    "flusight_2022_23.parquet": "--time date --origin origin --by location --level level --pool",
    "epf_belgium.csv.gz": "--time time --block 1d --quantiles 0.05,0.5,0.95",
}


def whole_commands(seed, folder):
    def row(work, table, options):
        arguments = "aggregate", str(table), "--target=y", "--predictions=out.csv", *options.split()
        run = partial(process, "-m", "olframe", *arguments, folder=folder)
        return work, duration(seconds(run, repeats=1)[0]), f"{peak_megabytes(run):.0f} MB"

    yield "`aggregate` on", "time", "memory"
    for name, options in PUBLIC.items():
        yield row(f"{name}, `{options}`", SHARED / "data/forecasts" / name, options)
    for count, more in ((50_000, ""), (50_000, "--pool"), (5000, "--state s.olf")):
        x, y = dense_rows(seed, 10 * count, 4)
        ids, times = np.divmod(np.arange(len(y)), 10)
        table = frame(x + y[:, None], y).round(3).assign(id=ids, t=times)
        table.to_csv(folder / "many.csv", index=False)
        options = f"--time t --by id {more}".strip()
        yield row(f"{count:,} series of 10 rows, `{options}`", "many.csv", options)
