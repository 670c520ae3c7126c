"""Draws from SeqSEW's posterior: resampling, then Metropolis steps one coordinate at a time."""

import math
from typing import NamedTuple

import numpy as np

import olframe
from olframe import Array

SWEEPS = 2


@olframe.compiled
class History(NamedTuple):
    """The rounds, along the last axis. `bounds` holds the B to which each was clipped."""

    features: Array
    labels: Array
    weights: Array
    bounds: Array

    def with_room(self, more: int) -> "History":
        return History(*(np.append(past, np.zeros((*past.shape[:-1], more)), -1) for past in self))


def log_prior(points: Array, tau: float) -> Array:
    return math.log(1.5 / tau) - 4 * np.log1p(np.abs(points) / tau)


def resampled_and_moved(
    points: Array,
    exponents: Array,
    history: History,
    rate: float,
    tau: float,
    generator: np.random.Generator,
) -> tuple[Array, Array]:
    """Equally weighted columns, and their losses, from columns weighted by exp(exponents)."""
    count = len(exponents)
    masses = np.cumsum(np.exp(exponents - exponents.max()))
    marks = (np.arange(count) + generator.random()) / count * masses[-1]
    moved = points.T[np.searchsorted(masses[:-1], marks)].copy()

    # The loss alone would pin a coordinate to within `spread`, anywhere within about `reach`.
    squares = np.einsum("jt,jt,t->j", history.features, history.features, history.weights)
    spread = np.where(squares > 1e-200, (2 * rate) ** -0.5 / np.sqrt(squares + 1e-200), tau)
    reach = spread * math.sqrt(len(history.labels)) / 4
    losses, margins, shape = np.zeros(count), np.zeros(len(history.labels)), moved.shape
    for _ in range(SWEEPS):
        small = (
            tau * np.expm1(generator.exponential(1 / 3, shape)) * generator.choice([-1, 1], shape)
        )
        leaps = np.where(
            generator.random(shape) < 0.5, small, reach * generator.standard_cauchy(shape)
        )
        strolls = 2 * spread * generator.standard_normal(shape)
        draws = np.stack([leaps, strolls, *generator.exponential(size=(2, *shape))], axis=-1)
        _sweep(moved, draws, reach, tau, rate, *history, margins, losses)
    return moved.T, losses


@olframe.kernel
def _sweep(
    points: Array,
    draws: Array,
    reach: Array,
    tau: float,
    rate: float,
    features: Array,
    labels: Array,
    weights: Array,
    bounds: Array,
    margins: Array,
    losses: Array,
) -> None:
    """Offer each coordinate a leap, drawn from the prior or a Cauchy law, then a stroll nearby."""
    history = History(features, labels, weights, bounds)
    for i in range(len(points)):
        olframe.fill(margins, 0.0)
        for j in range(len(features)):
            olframe.add_scaled(margins, features[j], points[i, j])
        losses[i] = _loss(history, margins, 0, 0.0)
        for j in range(len(features)):
            for strolls in range(2):
                old = points[i, j]
                new = draws[i, j, strolls] + strolls * old
                loss = _loss(history, margins, j, new - old)
                gain = rate * (losses[i] - loss) + 4 * math.log((tau + abs(old)) / (tau + abs(new)))
                if not strolls:
                    gain += math.log(_leap(old, tau, reach[j]) / _leap(new, tau, reach[j]))
                if gain > -draws[i, j, 2 + strolls]:
                    olframe.add_scaled(margins, features[j], new - old)
                    points[i, j], losses[i] = new, loss


@olframe.kernel
def _leap(value: float, tau: float, reach: float) -> float:
    """Twice the density of a leap."""
    return 1.5 / tau / (1 + abs(value) / tau) ** 4 + 1 / (
        math.pi * reach * (1 + (value / reach) ** 2)
    )


@olframe.kernel(reorder=True)
def _loss(history: History, margins: Array, j: int, shift: float) -> float:
    """The total loss, were coordinate j to change by `shift`."""
    feature, result = history.features[j], 0.0
    for t in range(len(margins)):
        forecast = min(max(margins[t] + shift * feature[t], -history.bounds[t]), history.bounds[t])
        result += history.weights[t] * (history.labels[t] - forecast) ** 2
    return result
