"""A user's own data."""

from typing import Any, Literal

import attrs

import olframe


def _columns(names: str | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(filter(None, names.split("+"))) if isinstance(names, str) else tuple(names)


@attrs.frozen(kw_only=True)
class Table(olframe.Environment):
    """The rows of a CSV, Parquet, xlsx or LIBSVM file, in order. The seed changes nothing.

    The file is read as `olframe learn` reads it or, with `experts=true`, as `olframe aggregate`.
    """

    default_rounds = None

    path: str
    target: str | None = None
    """The column of labels. LIBSVM needs none."""
    experts: bool = False
    """Whether the other columns are forecasts, to be weighed on the simplex."""
    loss: str = "square"
    radius: float | None = olframe.positive(None)
    """Keep the coefficients, save for the intercept, in the ℓ1 ball of this radius."""
    intercept: bool | None = None
    """True by default, except for experts."""
    ignore: str | tuple[str, ...] = ""
    """Columns to leave out, joined by +."""
    categorical: str | tuple[str, ...] = ""
    """Columns of numbers that are IDs, joined by +."""
    hash_bits: int | None = None
    sample_weight: str | None = None
    positive: str | None = None
    """The label of the positive class."""
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: str | None = None

    def __attrs_post_init__(self) -> None:
        if self.experts and (self.radius or self.intercept or self.categorical or self.hash_bits):
            raise olframe.InputError("experts take no radius, intercept, categorical or hash_bits")

    def open(self, seed: int) -> olframe.World:
        options: dict[str, Any] = attrs.asdict(self) | {
            "ignore": _columns(self.ignore),
            "categorical": _columns(self.categorical),
            "decimal": {"point": ".", "comma": ",", None: None}[self.decimal],
        }
        radius = options.pop("radius")
        return olframe.file_world(domain=radius and olframe.L1Ball(radius), **options)
