"""The order in which a panel's rows are forecast and learned, so that no forecast sees ahead."""

import numpy as np

from olframe.engine.loop import LEARN, PREDICT, SCORE, STEP
from olframe.geometry.vectors import Array
from olframe.jit import kernel


def schedule(units: Array, origins: Array, due: Array, labelled: Array, waiting: int) -> Array:
    """The steps that forecast all but the first `waiting` rows, and learn those that fall due.

    A row is learned just before its unit's first forecast whose origin is no earlier than its
    `due`. Rows are learned by `due`, and then in their own order, so the steps do not depend on how
    a table is cut into runs. If no label is due by then, it waits; unless it is due at −∞.
    """
    new = waiting + np.lexsort((origins[waiting:], units[waiting:]))
    rows = np.flatnonzero(labelled)
    slots = np.searchsorted(_pairs(units[new], origins[new]), _pairs(units[rows], due[rows]))
    in_time = np.append(units[new], -1)[slots] == units[rows]
    prompt = due[rows] == -np.inf
    places = np.zeros(len(units), np.int64)
    places[new] = 1 + np.arange(len(new))
    slots = np.where(prompt, places[rows], slots)
    rows, slots = rows[in_time | prompt], slots[in_time | prompt]
    by_due = np.argsort(due[rows], kind="stable")
    steps = np.concatenate([rows[by_due] * STEP + LEARN, new * STEP + (PREDICT | SCORE)])
    steps = steps[np.argsort(np.append(slots[by_due], np.arange(len(new))), kind="stable")]
    # A row that is learned as soon as it is forecast takes one step.
    at_once = np.flatnonzero(steps[1:] - steps[:-1] == LEARN - (PREDICT | SCORE))
    at_once = at_once[steps[at_once] % STEP == PREDICT | SCORE]
    steps[at_once] += LEARN
    return np.delete(steps, at_once + 1)


def deferred(series: Array, times: Array, origins: Array, due: Array) -> Array:
    """`due`, put off until each row's own series and time have been forecast for the last time."""
    if (due > origins).all():
        return due
    _, same = np.unique(_pairs(series, times), return_inverse=True)
    last = np.full(len(due), -np.inf)
    np.maximum.at(last, same, origins)
    return np.maximum(due, np.nextafter(last[same], np.inf))


def horizons(
    steps: Array, series: Array, times: Array, counted: Array, waiting: int, newest: Array
) -> Array:
    """For each row, how many times its series has forecast since its newest label, its own too.

    `newest` holds the time of each series' newest label, and is brought up to date. Rows that are
    not `counted` got no forecast.
    """
    ahead, held = np.ones(len(series)), np.flatnonzero(counted[:waiting])
    held = held[np.lexsort((times[held], series[held]))]
    # The rows that wait are forecast again here, before their series' steps.
    steps = np.concatenate([held * STEP + PREDICT, steps[counted[steps // STEP]]])
    steps = steps[np.argsort(series[steps // STEP], kind="stable")]
    _count_ahead(steps, series, times, newest, np.empty(len(series) + 1), ahead)
    return ahead


@kernel
def _count_ahead(
    steps: Array, series: Array, times: Array, newest: Array, open_times: Array, ahead: Array
) -> None:
    """`open_times[first:stop]` are a series' distinct times without a label, in order."""
    current, first, stop = -1, 0, 0
    for step in steps:
        row = step // STEP
        if series[row] != current:
            current, first, stop = series[row], 0, 0
        if step & PREDICT and times[row] > newest[current]:
            place = stop
            while place > first and open_times[place - 1] >= times[row]:
                place -= 1
            if place == stop or open_times[place] != times[row]:
                for k in range(stop, place, -1):
                    open_times[k] = open_times[k - 1]
                open_times[place], stop = times[row], stop + 1
            ahead[row] = 1 + place - first
        if step & LEARN:
            newest[current] = max(newest[current], times[row])
            while first < stop and open_times[first] <= newest[current]:
                first += 1


def _pairs(first: Array, second: Array) -> Array:
    """NumPy orders complex numbers as it would pairs."""
    return np.column_stack([first, second]).astype(float).view(complex)[:, 0]
