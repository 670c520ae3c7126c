"""The two papers' algorithms, transcribed as printed. They share no code with olframe.

Each is a generator: it yields the point to play, and is sent the gradient there.
"""

import math

import numpy as np
from scipy.special import logsumexp


def replay(learner, gradient, rounds):
    """The points played against `gradient(t, theta)`."""
    points = [next(learner)]
    for t in range(rounds - 1):
        points.append(learner.send(gradient(t, points[-1])))
    return np.array(points)


def corners(dim, radius):
    return radius * np.kron(np.eye(dim), [[1], [-1]])


def algorithm_1(grid, prior, scale, count):
    """With no grid, the experts are the coordinates."""
    rates = np.exp(-np.arange(1, count + 1))[:, None] / scale
    regret, squared = np.zeros((2, len(prior)))
    while True:
        logs = np.log(prior) + logsumexp(
            np.log(rates) + rates * regret - rates**2 * squared, axis=0
        )
        weights = np.exp(logs - logsumexp(logs))
        theta = weights if grid is None else weights @ grid
        gradient = yield theta
        instant = gradient @ theta - (gradient if grid is None else grid @ gradient)
        regret, squared = regret + instant, squared + instant**2


def truncated(theta, k):
    kept = np.argsort(-np.abs(theta), kind="stable")[:k]
    return np.where(np.isin(np.arange(len(theta)), kept), theta, 0.0)


def dilated(theta, threshold, k, radius=1.0):
    soft = np.sign(theta) * np.maximum(np.abs(theta) - threshold, 0)
    norm = np.abs(soft).sum()
    return soft * min(1 + 2 * k * threshold / norm, radius / norm) if norm else soft


def restarted(make_grid, scale):
    """Algorithm 1 in epochs of 2^i rounds. `make_grid` is given i and the last epoch's plays."""
    played = []
    for epoch in range(100):
        grid, played = np.array(make_grid(epoch, played)), []
        count = max(1, math.ceil(math.log(scale * (2**epoch) ** 2)))
        inner = algorithm_1(grid, np.full(len(grid), 1 / len(grid)), scale, count)
        theta = next(inner)
        for _ in range(2**epoch):
            played.append(theta)
            theta = inner.send((yield theta))


def saboa(dim, radius, bound):
    def make_grid(epoch, played):
        mean = np.mean(played, axis=0) if played else np.zeros(dim)
        sparsities = sorted({min(2**power, dim) for power in range(dim)})
        soft = [
            dilated(mean, radius / 2**i, k, radius) for i in range(epoch + 1) for k in sparsities
        ]
        return [*soft, *(truncated(mean, k) for k in range(1, dim + 1)), *corners(dim, radius)]

    return restarted(make_grid, 4 * radius * bound / 3)


def boa_plus(dim, radius, bound, leader):
    """`leader(n)` minimises the first n losses over the ball."""

    def make_grid(epoch, played):
        best = leader(2**epoch - 1) if epoch else np.zeros(dim)
        return [*(truncated(best, k) for k in range(dim + 1)), *corners(dim, 2 * radius)]

    return restarted(make_grid, 8 * radius * bound / 3)


def freerex(dim, momentum, bound=math.inf):
    """On R^d; or, where d = 1, on [−bound, bound]."""
    largest = q = a = norms = 0.0
    w, total, weighted = np.zeros((3, dim))
    while True:
        gradient = yield w
        size = np.linalg.norm(gradient)
        total, norms, weighted = total + gradient, norms + size, weighted + size * w
        largest = max(largest, size)
        if largest == 0:
            continue
        pull = np.linalg.norm(total)
        q = max(q + 2 * size**2, largest * pull)
        a = max(a, q / largest**2)
        w = weighted / (1 + norms) if momentum else np.zeros(dim)
        if pull > 0:
            w = w - total / (a * pull) * math.expm1(pull / math.sqrt(5 * q))
        w = np.clip(w, -bound, bound)


def coordinate_wise(dim, bound):
    copies = [freerex(1, True, bound) for _ in range(dim)]
    gradient = yield np.concatenate([next(copy) for copy in copies])
    while True:
        plays = [copy.send(gradient[j : j + 1]) for j, copy in enumerate(copies)]
        gradient = yield np.concatenate(plays)
