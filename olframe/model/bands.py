"""Quantiles from a point forecast, calibrated online."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from olframe.engine.loop import LEARN, PREDICT, STEP
from olframe.geometry.vectors import Array, fill
from olframe.jit import kernel
from olframe.model.consensus import median, spread
from olframe.model.levels import Plan
from olframe.model.tallies import Tallies

MEMORIES = (1000.0, 100.0, 6.0)
"""The usual error, and two more recent ones, are means over about this many rows."""
FIRST_POWERS = (0.3, 0.2, 0.3, 0.4)
"""The width is the usual error times powers of four ratios to the usual: those two errors, the
experts' spread, and the error at the row's horizon. The powers start here, and are learned."""
POWER_RATE, HIGHEST_POWER = 0.5, 1.5
HORIZONS, HORIZON_MEMORY = 48, 50.0
"""So many horizons are told apart. Each one's error is a mean over about this many rows."""
FIRST_RATE, LAST_RATE = 0.15, 0.01
"""A level's multiple of the width moves at the first rate over √rows, and never below the last."""
LARGEST_ERROR = 10.0
"""An error counts as no more than this many widths."""
FAR_SMALLER, CALM = 30.0, 4.0
"""A series' errors are forgotten once new ones have been this many times smaller, for this many
rows and the root of its rows more. A wild first label, or a change of unit, then passes."""
MEAN_ERRORS_TO_A_DEVIATION = 1.3
"""For Gaussian errors it is 1.25, and for Laplace's 1.41."""

# A series' tallies; the calibration's, which a pool shares; and a row's note.
ALL_ROWS, CALM_ROWS, ROWS, USUAL_SPREAD, ERRORS = range(5)
LEARNED, LATENESS, POWERS = range(3)
PROFILE = POWERS + len(FIRST_POWERS)
PROFILE_ROWS = PROFILE + HORIZONS
MULTIPLES = PROFILE_ROWS + HORIZONS
CENTRE, USUAL, WIDTH, ROWS_THEN, HORIZON, RATIOS = range(6)
QUANTILES = RATIOS + len(FIRST_POWERS)


class Bands:
    """Each quantile is the point forecast plus a multiple of a width.

    The width estimates the size of the coming error. The multiple rises when a label falls above
    its quantile and falls otherwise, in steps that balance only at the right coverage.

    Rows in which every expert forecasts 0, such as a solar farm's nights, are calibrated apart. So
    each series has two rows of tallies.
    """

    def __init__(self, levels: Sequence[float], pooled: bool) -> None:
        self.levels, self._pooled = np.array(levels), pooled
        multiples = [MEAN_ERRORS_TO_A_DEVIATION * NormalDist().inv_cdf(it) for it in levels]
        self.errors = Tallies(np.zeros(ERRORS + len(MEMORIES)), each=2)
        profile = *np.ones(HORIZONS), *np.zeros(HORIZONS)
        self.calibration = Tallies([0, 0, *FIRST_POWERS, *profile, *multiples], each=2)

    def play(self, plan: Plan, centres: Array, forecasts: Array | None) -> Array:
        """By row and level. `forecasts` are the experts', if there are any."""
        rows, notes = plan.rows, plan.rows.note("bands", QUANTILES + len(self.levels))
        notes[plan.forecast, CENTRE] = centres[plan.forecast]
        spreads, idle = np.zeros(len(rows)), np.zeros(len(rows), np.int64)
        if forecasts is not None:
            spreads, idle[:] = (
                spread(forecasts, median(forecasts)),
                ~np.nan_to_num(forecasts).any(1),
            )
        series, units = 2 * rows.series + idle, 2 * rows.series * (not self._pooled) + idle
        tallies = self.errors.of(series), self.calibration.of(units)
        _calibrate(
            plan.steps,
            series,
            units,
            plan.ahead,
            spreads,
            rows.labels,
            self.levels,
            *tallies,
            notes,
        )
        return notes[:, QUANTILES:].copy()

    def offsets(self, series: int) -> Array:
        """How far each quantile lies from the kept model, where the spread is the usual."""
        unit = 0 if self._pooled else 2 * series
        usual = self.errors.of(2 * series)[2 * series, ERRORS]
        return usual * self.calibration.of(unit)[unit, MULTIPLES:]

    def tallies(self) -> dict[str, Tallies]:
        return {"errors": self.errors, "calibration": self.calibration}


@kernel
def _calibrate(
    steps: Array,
    series: Array,
    units: Array,
    ahead: Array,
    spreads: Array,
    labels: Array,
    levels: Array,
    errors: Array,
    calibration: Array,
    notes: Array,
) -> None:
    for step in steps:
        row = step // STEP
        own, shared, note = errors[series[row]], calibration[units[row]], notes[row]
        if step & PREDICT:
            _issue(own, shared, ahead[row], spreads[row], note)
        if step & LEARN and abs(labels[row] - note[CENTRE]) >= 0:
            _learn(own, shared, spreads[row], labels[row], levels, note)


@kernel
def _issue(own: Array, shared: Array, ahead: float, spread: float, note: Array) -> None:
    """The kept model's rows lie too far ahead for recent errors to say anything."""
    usual, exponent, is_near = own[ERRORS], 0.0, ahead < math.inf
    note[USUAL], note[ROWS_THEN], note[WIDTH] = usual, shared[LEARNED], 2 * spread
    note[HORIZON] = horizon = min(max(ahead, 1.0), HORIZONS) - 1
    if usual > 0:
        note[RATIOS] = _log_ratio(own[ERRORS + 1], usual) * is_near
        note[RATIOS + 1] = _log_ratio(own[ERRORS + 2], usual) * is_near
        note[RATIOS + 2] = _log_ratio(spread, own[USUAL_SPREAD])
        note[RATIOS + 3] = math.log(shared[PROFILE + int(horizon)]) * is_near
        for k in range(len(FIRST_POWERS)):
            exponent += shared[POWERS + k] * note[RATIOS + k]
        note[WIDTH] = usual * math.exp(exponent)
    for k in range(len(shared) - MULTIPLES):
        note[QUANTILES + k] = note[CENTRE] + shared[MULTIPLES + k] * note[WIDTH]


@kernel
def _learn(
    own: Array, shared: Array, spread: float, label: float, levels: Array, note: Array
) -> None:
    error = abs(label - note[CENTRE])
    if error > 0:
        own[CALM_ROWS] = (own[CALM_ROWS] + 1) * (FAR_SMALLER * error < own[ERRORS])
    if own[CALM_ROWS] > CALM + math.sqrt(own[ALL_ROWS]):
        fill(own[CALM_ROWS:], 0.0)
    own[ALL_ROWS] += 1
    own[ROWS] += 1
    if note[USUAL] > 0:
        error = min(error, LARGEST_ERROR * max(note[WIDTH], own[ERRORS]))
        # Rows that were all forecast before any of them was learned are not separate evidence.
        late = max(shared[LEARNED] - note[ROWS_THEN], 0.0)
        shared[LEARNED] += 1
        shared[LATENESS] += (late - shared[LATENESS]) / min(shared[LEARNED], MEMORIES[0])
        caution = 1 / math.sqrt(1 + shared[LATENESS])
        # The slope of the errors' log-likelihood, were they Laplace's with this width.
        slope = min(error / note[WIDTH], 4.0) - 1
        rate = caution * POWER_RATE / math.sqrt(shared[LEARNED] + 50)
        for k in range(len(FIRST_POWERS)):
            power = shared[POWERS + k] + rate * slope * note[RATIOS + k]
            shared[POWERS + k] = min(max(power, 0.0), HIGHEST_POWER)
        at = min(max(int(note[HORIZON]), 0), HORIZONS - 1)
        shared[PROFILE_ROWS + at] += 1
        memory = min(shared[PROFILE_ROWS + at] + 4, max(HORIZON_MEMORY, shared[LATENESS]))
        ratio = min(max(error / note[USUAL], 0.01), 5.0)
        shared[PROFILE + at] += (ratio - shared[PROFILE + at]) / memory
        rate = caution * max(FIRST_RATE / math.sqrt(shared[LEARNED] + 20), LAST_RATE)
        for k in range(len(levels)):
            surplus = levels[k] - (label < note[QUANTILES + k])
            shared[MULTIPLES + k] += rate * surplus / math.sqrt(levels[k] * (1 - levels[k]))
    for k in range(len(MEMORIES)):
        own[ERRORS + k] += (error - own[ERRORS + k]) / min(own[ROWS], MEMORIES[k])
    if own[USUAL_SPREAD] > 0:
        spread = min(spread, LARGEST_ERROR * own[USUAL_SPREAD])
    own[USUAL_SPREAD] += (spread - own[USUAL_SPREAD]) / min(own[ROWS], MEMORIES[0])


@kernel
def _log_ratio(value: float, usual: float) -> float:
    """It stays finite where the value is 0, or wild."""
    return math.log(0.1 + 0.9 * min(value / usual, 3 * LARGEST_ERROR)) if usual > 0 else 0.0
