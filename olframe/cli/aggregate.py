"""`olframe aggregate`."""

from pathlib import Path

from olframe.cli.tables import File, ReadingOptions, TableOptions, run_and_show


def aggregate(
    file: File,
    /,
    *,
    target: str,
    quantiles: str | None = None,
    awake: Path | None = None,
    weights: Path | None = None,
    options: TableOptions | None = None,
    reading: ReadingOptions | None = None,
) -> None:
    """Combine the forecasts in a table. Each other column of numbers is an expert.

    An empty forecast is an expert asleep. A row with an empty target is forecast and not learned.

    Args:
        file: CSV, TSV, Parquet or xlsx, compressed or not; - for standard input.
        target: The column of actual values.
        quantiles: Forecast these levels instead, such as 0.05,0.5,0.95.
        awake: A table with the same rows, giving how far each expert is awake, from 0 to 1.
        weights: Write a CSV file with the experts' weights in each forecast.
    """
    run_and_show(
        options or TableOptions(),
        reading or ReadingOptions(),
        {"file": file, "awake": awake, "weights": weights},
        experts=True,
        target=target,
        quantiles=quantiles,
    )
