"""The sum of a linear part and some terms, for sparse rows."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from olframe.engine.sources import LIMIT
from olframe.errors import RowError
from olframe.geometry.vectors import Array
from olframe.jit import kernel
from olframe.protocol.feature import Factor, Term

COEFFICIENT, GAP, SLOT, IS_PAIRED = range(4)
LOW, HIGH, IF_MISSING, INPUT, CLOSES = range(5)


class TermSum(NamedTuple):
    """`table` has a row for each coordinate, and `factors` one for each factor of each product.

    A pair of categories is looked up by its key, since there may be a million such terms.
    """

    table: Array
    factors: Array
    coefficients: Array
    pair_keys: Array
    pair_coefficients: Array

    @classmethod
    def of(cls, linear: Array, terms: Sequence[Term]) -> "TermSum":
        table, width = np.zeros((len(linear), 4)), len(linear)
        table[:, COEFFICIENT] = linear
        factors, coefficients, pairs, slots = [], [], {}, dict[int, int]()
        for own, coefficient in terms:
            places = sorted({it.coordinate for it in own})
            if own == (Factor(places[0], 0.0, 0.0, 1.0),):
                table[places[0], GAP] += coefficient
            elif len(places) == 2 and own == tuple(map(Factor, places)):
                pairs[width * places[0] + places[1]] = coefficient
                table[places[0], IS_PAIRED] = table[places[1], IS_PAIRED] = 1.0
            else:
                coefficients.append(coefficient)
                for k, (at, *ramp) in enumerate(own, 1):
                    factors.append([*ramp, slots.setdefault(at, len(slots) + 1), k == len(own)])
        table[list(slots), SLOT] = list(slots.values())
        keys = sorted(pairs)
        return cls(
            table,
            np.array(factors, float).reshape(-1, 5),
            np.array(coefficients, float),
            np.array(keys, np.int64),
            np.array([pairs[key] for key in keys], float),
        )

    def over(self, values: Array, columns: Array, starts: Array) -> Array:
        """For rows in compressed form, in which NaN is a gap. Unknown columns have no effect."""
        out, inputs = np.empty(len(starts) - 1), np.empty(len(self.factors) + 1)
        rows = np.asarray(values, float), np.asarray(columns, int), np.asarray(starts, int)
        if (beyond := _add_up(*self, *rows, inputs, out)) >= 0:
            row = int(np.searchsorted(starts, beyond, "right")) - 1
            raise RowError(row, f"the value {values[beyond]:g} is beyond ±{LIMIT:g}")
        return out


@kernel
def _add_up(
    table: Array,
    factors: Array,
    coefficients: Array,
    pair_keys: Array,
    pair_coefficients: Array,
    values: Array,
    columns: Array,
    starts: Array,
    inputs: Array,
    out: Array,
) -> int:
    """Return where the first value that is too large lies, or −1."""
    for t in range(len(out)):
        total = 0.0
        for slot in range(len(inputs)):
            inputs[slot] = 0.0
        for k in range(starts[t], starts[t + 1]):
            at, value = columns[k], values[k]
            if abs(value) > LIMIT:
                return k
            if not 0 <= at < len(table):
                continue
            total += table[at, GAP] if math.isnan(value) else table[at, COEFFICIENT] * value
            inputs[int(table[at, SLOT])] = value
            for j in range(starts[t], k if table[at, IS_PAIRED] and value > 0 else starts[t]):
                other = columns[j]
                if values[j] > 0 and 0 <= other < len(table) and table[other, IS_PAIRED]:
                    found = _position(pair_keys, len(table) * min(at, other) + max(at, other))
                    both = min(value, 1.0) * min(values[j], 1.0)
                    total += both * pair_coefficients[found] if found >= 0 else 0.0
        term, product = 0, 1.0
        for factor in factors:
            value, low, high = inputs[int(factor[INPUT])], factor[LOW], factor[HIGH]
            ramp = min(max((value - low) / (high - low), 0.0), 1.0) if low != high else 0.0
            product *= factor[IF_MISSING] if math.isnan(value) else ramp
            if factor[CLOSES]:
                total += coefficients[term] * product
                term, product = term + 1, 1.0
        out[t] = total
    return -1


@kernel
def _position(keys: Array, key: int) -> int:
    """In sorted keys, or −1."""
    low, high = 0, len(keys)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low if low < len(keys) and keys[low] == key else -1
