"""`olframe learn`."""

from pathlib import Path

from olframe.cli.tables import File, ReadingOptions, TableOptions, run_and_show


def learn(
    file: File,
    /,
    *,
    target: str | None = None,
    categorical: list[str] | None = None,
    hash_bits: int | None = None,
    sample_weight: str | None = None,
    no_intercept: bool = False,
    coefficients: Path | None = None,
    options: TableOptions | None = None,
    reading: ReadingOptions | None = None,
) -> None:
    """Fit a linear model to a file in one pass, predicting each row before learning it.

    Args:
        file: CSV, TSV, Parquet, xlsx or LIBSVM, compressed or not; - for standard input.
        target: The column of labels. LIBSVM needs none.
        categorical: A column of numbers that are IDs; repeat it for several. Text always is.
        hash_bits: Hash categories, or LIBSVM indices, into 2^N features, which bounds the memory.
        sample_weight: The column that says how much each row counts.
        no_intercept: Fit no constant term.
        coefficients: Write a CSV file with the final coefficients, by name.
    """
    run_and_show(
        options or TableOptions(),
        reading or ReadingOptions(),
        {"file": file, "coefficients": coefficients},
        experts=False,
        target=target,
        categorical=categorical,
        hash_bits=hash_bits,
        sample_weight=sample_weight,
        intercept=False if no_intercept else None,
    )
