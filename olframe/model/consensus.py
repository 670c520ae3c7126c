"""Where some forecasts lie and how far they differ, whatever a wild one among them says."""

import numpy as np

from olframe.geometry.vectors import Array

WILD = 20.0
"""A forecast is wild if it lies this many times further from the centre than most do."""


def median(values: Array) -> Array:
    """Along the last axis, without the gaps; NaN if there is nothing else."""
    ordered, count = np.sort(values), (~np.isnan(values)).sum(axis=-1, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, at, -1) for at in ((count - 1) // 2, count // 2))
    return ((lower + upper) / 2)[..., 0]


def spread(forecasts: Array, centre: Array) -> Array:
    """Each row's mean distance from its centre; 0 for a row without forecasts."""
    distances = np.abs(forecasts - centre[:, None])
    usual = median(distances)[:, None]
    distances = np.minimum(distances, np.where(usual > 0, WILD * usual, np.inf))
    return np.nansum(distances, axis=1) / np.maximum((~np.isnan(distances)).sum(axis=1), 1)
