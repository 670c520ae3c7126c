"""The rounds so far, kept so that their best fixed point can be found."""

import math
from typing import Any

import numpy as np

from olframe.announcements import phase
from olframe.comparators.baselines import filled_forecasts
from olframe.comparators.certificate import Optimum
from olframe.comparators.cutting import minimise_convex
from olframe.comparators.design import Design
from olframe.comparators.empirical import FEW_COLUMNS, kinked_effort, minimise, minimise_linear
from olframe.comparators.quadratic import minimise_quadratic
from olframe.errors import UnsuitableError
from olframe.geometry.domains import Domain, L1Ball, Simplex
from olframe.geometry.vectors import Array
from olframe.protocol.batch import Batch, concatenate
from olframe.protocol.game import Game

MAX_MOMENTS_DIM = 1024
MAX_ROWS, MAX_BYTES = 2**21, 2**31
CHUNK_NUMBERS = 2**19
CALL_EFFORT = 2.0**18
"""What a solve spends on each round whose loss is a Python function, in `effort`'s operations."""
_TOO_MANY = f"its comparator needs every row, and at most {MAX_ROWS:,} rows or 2 GiB are kept"
KINKED_EFFORT = 6e8
"""What a frugal `Past` spends on its last solve. All the earlier ones may take half as much."""


class Past:
    """Sums of fixed size under the square and linear losses, and otherwise the rows themselves.

    Rows are summed in chunks of one length, so the bits do not depend on how they arrive. In a
    reacting game it needs the oblivious `opponent`, whose draws it keeps and plays again. If it is
    `frugal`, it gives up where a loss with a kink would take over a second or so to minimise.
    """

    def __init__(self, game: Game, opponent: Any = None, frugal: bool = False) -> None:
        self.game, self._length = game, max(CHUNK_NUMBERS // min(game.dim, MAX_MOMENTS_DIM), 1)
        self._kept: _Sums | _Rows | _Draws = _Rows(game)
        if game.reacting:
            if opponent is None:
                raise UnsuitableError("this opponent's losses have no known best point")
            self._kept = _Draws(opponent, game.dim)
        elif game.loss.linear or (game.loss.quadratic and game.dim <= MAX_MOMENTS_DIM):
            self._kept = _Sums(game)
        elif (game.horizon or 0) > MAX_ROWS:
            raise UnsuitableError(_TOO_MANY)
        self._waiting: list[tuple[Any, Array, Array]] = []
        self._room = self._length
        self._start: Array | None = None
        self._frugal, self._spent = frugal and game.loss.kink(1.0) is not None, 0.0

    @property
    def effort(self) -> float:
        """About how many operations a step of the solver would take now, beyond a fixed number."""
        if isinstance(self._kept, _Sums):
            return 0.0
        if isinstance(self._kept, _Draws):
            return CALL_EFFORT * (len(self._kept.draws) + self._length - self._room)
        used = 0 if self._start is None else np.count_nonzero(self._start)
        return 8.0 * self._kept.x.bytes + self._kept.x.rows * used**2

    def affords(self, last: bool) -> bool:
        """Whether to solve now. It raises `UnsuitableError` if not even a last solve would do."""
        if (effort := self._kinked_effort()) > KINKED_EFFORT:
            raise UnsuitableError(
                "under this loss its comparator takes long to find; ask for it by name with --meter"
            )
        return last or self._spent + effort <= KINKED_EFFORT / 2

    def _kinked_effort(self) -> float:
        if not (self._frugal and isinstance(self._kept, _Rows)):
            return 0.0
        kept, waiting = self._kept.x, [x for x, _, _ in self._waiting]
        rows, numbers = kept.rows + self._length - self._room, kept.bytes / 8
        used = max([kept.width, *(x.shape[1] for x in waiting)])
        if self.game.domain.is_a(L1Ball, Simplex):
            # The solver takes up to twice the last answer's columns.
            support = 0 if self._start is None else int(np.count_nonzero(self._start))
            used = min(used, max(2 * support, FEW_COLUMNS))
        return kinked_effort(rows, numbers + sum(x.size for x in waiting), used)

    def add(self, batch: Batch, losses: Array) -> None:
        """Keep the rows that were scored. A sleeper forecasts the mean of those awake."""
        if self.game.experts:
            x = filled_forecasts(batch.x, batch.awake).forecasts
        else:
            x = batch.design(self.game.intercept)
        rows: Any = x, batch.y, np.ones(len(batch)) if batch.weight is None else batch.weight
        if not (scored := ~np.isnan(losses)).all():
            rows = tuple(part[scored] for part in rows)
        while len(rows[1]):
            self._waiting.append(tuple(part[: self._room].copy() for part in rows))
            rows, self._room = tuple(p[self._room :] for p in rows), self._room - len(rows[1])
            if self._room <= 0:
                self._kept.add(*self._joined())
                self._waiting, self._room = [], self._length
                self.affords(last=True)

    @phase("finding the best fixed point in hindsight")
    def best(self, domain: Domain) -> Optimum:
        """The point of least total loss. Each solve starts from the last one's answer."""
        found = self._kept.best(self._joined(), domain, self._start)
        self._start, self._spent = found.point, self._spent + self._kinked_effort()
        return found

    def total_loss(self, point: Array) -> float:
        return self._kept.total_loss(self._joined(), point)

    def _joined(self) -> tuple[Any, Array, Array]:
        if not self._waiting:
            return np.empty((0, self.game.dim)), np.empty(0), np.empty(0)
        xs, ys, weights = zip(*self._waiting, strict=True)
        rows = (x if isinstance(x, np.ndarray) else x.tocsr() for x in xs)
        x = concatenate(list(map(Batch, rows)), absent=0.0).x
        x = x if isinstance(x, np.ndarray) else x.to_scipy()
        return x, np.concatenate(ys), np.concatenate(weights)


class _Sums:
    """XᵀWX, XᵀWy and yᵀWy; under the linear loss, only the second."""

    def __init__(self, game: Game) -> None:
        self.linear, side = game.loss.linear, 0 if game.loss.linear else game.dim
        self.sums = np.zeros((side, side)), np.zeros(game.dim), 0.0

    def add(self, *rows: Any) -> None:
        self.sums = self._plus(*rows)

    def _plus(self, x: Any, y: Array, weights: Array) -> tuple[Array, Array, float]:
        (gram, moment, squares), design = self.sums, Design(x)
        if (more := design.width - len(moment)) > 0:
            if design.width > MAX_MOMENTS_DIM and not self.linear:
                raise UnsuitableError(f"the dimension grew past {MAX_MOMENTS_DIM:,}")
            gram, moment = np.pad(gram, (0, 0 if self.linear else more)), np.pad(moment, (0, more))
        design.width = len(moment)
        gram = gram if self.linear else gram + design.gram(weights)
        return gram, moment + design.weigh(weights * y), squares + weights @ y**2

    def best(self, rest: Any, domain: Domain, start: Array | None) -> Optimum:
        gram, moment, squares = self._plus(*rest)
        if self.linear:
            return minimise_linear(moment, domain)
        if start is not None:
            start = np.pad(start, (0, len(moment) - len(start)))
        point, value, gap = minimise_quadratic(gram, -moment, domain, start)
        return Optimum(point, max(2 * value + squares, 0.0), 2 * gap)

    def total_loss(self, rest: Any, point: Array) -> float:
        gram, moment, squares = self._plus(*rest)
        point = np.pad(point, (0, len(moment)))[: len(moment)]  # A model grows in leaps.
        return float(
            point @ moment if self.linear else point @ (gram @ point - 2 * moment) + squares
        )


class _Rows:
    def __init__(self, game: Game) -> None:
        self.loss, self.horizon, self.x = game.loss, game.horizon or 0, Design()
        self.labels: list[Array] = []
        self.weights: list[Array] = []

    def add(self, x: Any, y: Array, weights: Array) -> None:
        self.x.append(x)
        self.labels.append(y)
        self.weights.append(weights)
        foreseen = self.x.bytes * max(self.horizon / self.x.rows, 1)
        if self.x.rows > MAX_ROWS or foreseen > MAX_BYTES:
            raise UnsuitableError(_TOO_MANY)

    def _plus(self, x: Any, y: Array, weights: Array) -> tuple[Design, Array, Array]:
        labels = np.concatenate([*self.labels, y])
        return self.x.followed_by(x), labels, np.concatenate([*self.weights, weights])

    def best(self, rest: Any, domain: Domain, start: Array | None) -> Optimum:
        x, y, weights = self._plus(*rest)
        return minimise(self.loss, x, y, domain, weights, start)

    def total_loss(self, rest: Any, point: Array) -> float:
        x, y, weights = self._plus(*rest)
        return weights @ self.loss.value(x.times(np.pad(point, (0, x.width))), y)


class _Draws:
    def __init__(self, opponent: Any, dim: int) -> None:
        self.opponent, self.dim = opponent, dim
        self.draws: list[Array] = []

    def add(self, x: Array, y: Array, weights: Array) -> None:
        self.draws += list(x)
        if len(self.draws) > MAX_ROWS:
            raise UnsuitableError(_TOO_MANY)

    def _tangent(self, rest: Any, point: Array) -> tuple[float, Array]:
        draws = [*self.draws, *rest[0]]
        gradients = np.zeros((len(draws), self.dim))
        values = map(self.opponent.reveal, (point.copy() for _ in draws), draws, gradients)
        value, gradient = math.fsum(values), gradients.sum(axis=0)
        if not (math.isfinite(value) and np.isfinite(gradient).all()):
            raise UnsuitableError(f"a loss or its gradient is not finite at {point}")
        return value, gradient

    def best(self, rest: Any, domain: Domain, start: Array | None) -> Optimum:
        start = np.zeros(self.dim) if start is None else start
        return minimise_convex(lambda point: self._tangent(rest, point), domain, start)

    def total_loss(self, rest: Any, point: Array) -> float:
        return self._tangent(rest, point)[0]
