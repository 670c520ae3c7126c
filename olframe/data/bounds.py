"""Columns whose names say which quantile of which expert they hold, such as `ETS-lo-90`."""

import re
from collections.abc import Collection, Iterable

from olframe.data.cells import folded

_NAMED = re.compile(
    r"(.+?)[-_. ](?:(lo|hi|q)[-_. ](\d\d?(?:\.\d+)?)|(ql)(0\.\d+)|median)", re.IGNORECASE
)


def quantiles_among(names: Iterable[str], experts: Collection[str]) -> dict[str, tuple[str, float]]:
    """Each such column's expert and level. One that is among the `experts` already stays one.

    A name that ends in `median` counts only beside another of the same expert's.
    """
    names, found = list(names), {}
    spellings = {folded(name): name for name in reversed([*experts, *names])}
    for name in names:
        if (parts := _NAMED.fullmatch(name)) and name not in experts:
            expert = spellings.setdefault(folded(parts[1]), parts[1])
            kind, number = (parts[2] or parts[4] or "").lower(), float(parts[3] or parts[5] or 0)
            levels = {"lo": 0.5 - number / 200, "hi": 0.5 + number / 200, "q": number / 100}
            found[name] = expert, round((levels | {"ql": number, "": 0.5})[kind], 10)
    bounded = {expert for expert, level in found.values() if level != 0.5}
    return {name: it for name, it in found.items() if it[0] in bounded and 0 < it[1] < 1}
