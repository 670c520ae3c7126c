"""Each check of an environment, a meter or a loss, failed by a plugin with that fault."""

import attrs
import numpy as np
import pytest

import olframe
from olframe import checks


@attrs.frozen
class Altered(olframe.Environment):
    """A sound environment, with something in its world replaced."""

    change: object

    def open(self, seed):
        world = olframe.resolve("environments", "sparse-iid:dim=5,design=bounded").open(seed)
        return attrs.evolve(world, **self.change(world))


class Unseeded(olframe.Environment):
    def open(self, seed):
        rows = np.random.default_rng().normal(size=(50, 3))
        return olframe.World(olframe.Game(dim=3), [olframe.Batch(rows)])


def with_game(**changes):
    return Altered(lambda world: {"game": attrs.evolve(world.game, **changes)})


@attrs.frozen
class Distorted:
    risk: object
    value_scale: float = 1.0
    gradient_scale: float = 1.0

    def values(self, points):
        return self.value_scale * self.risk.values(points)

    def gradient(self, point):
        return self.gradient_scale * self.risk.gradient(point)


def with_risk(**scales):
    return Altered(lambda world: {"risk": Distorted(world.risk, **scales)})


class ReadsNaN(olframe.Meter):
    def read(self, standing):
        return {"ratio": np.nan}


class Noisy(olframe.Meter):
    def read(self, standing):
        return {"noise": np.random.default_rng().random()}


class CountsBlocks(olframe.Meter):
    blocks = 0

    def record(self, played):
        self.blocks += 1

    def read(self, standing):
        return {"blocks": self.blocks}


class CentresLabels(olframe.Meter):
    def record(self, played):
        played.batch.y[:] -= played.batch.y.mean()


class Square(olframe.Loss):
    def value(self, prediction, label):
        return (prediction - label) ** 2

    def slope(self, prediction, label):
        return 2 * (prediction - label)


class HalfSlope(Square):
    def slope(self, prediction, label):
        return prediction - label


class Wavy(olframe.Loss):
    def value(self, prediction, label):
        return np.sin(prediction - label)

    def slope(self, prediction, label):
        return np.cos(prediction - label)


class Averages(Square):
    def value(self, prediction, label):
        return super().value(prediction, label) / np.size(prediction)


class Exponential(olframe.Loss):
    def value(self, prediction, label):
        return np.exp(prediction * label)

    def slope(self, prediction, label):
        return label * np.exp(prediction * label)


class ClaimsLinear(Square):
    linear = True


class ClaimsAKink(Square):
    def kink(self, label):
        return label


HALF_GRADIENT = olframe.Functions(
    value=lambda theta, t: theta @ theta, gradient=lambda theta, t: theta, dim=3
)
FAULTS = [
    (HALF_GRADIENT, "has the gradients of convex losses", "below a tangent"),
    (with_game(dim=6), "deals rounds that fit its game", "5 columns, not 6"),
    (Unseeded(), "repeats itself for a seed", "one seed gives two"),
    (with_game(gradient_bound=0.1), "keeps to its gradient bound", "above 0.1"),
    (with_risk(value_scale=2.0), "has the risk that it declares", "off the risk"),
    (with_risk(gradient_scale=2.0), "has the risk that it declares", "finite differences"),
    (Altered(lambda world: {"best": world.best / 2}), "knows its best point", "is lower"),
    (ReadsNaN(), "reads finite numbers", "ratio is nan"),
    (olframe.Meter(), "reads finite numbers", "measures nothing"),
    (Noisy(), "is deterministic", "changes noise"),
    (CountsBlocks(), "gives one result for any block size", "changes blocks"),
    (CentresLabels(), "leaves the run alone", "alters"),
    (HalfSlope(), "has the slope of its value", "finite differences"),
    (Square(), "has the curvature of its slope", "finite differences"),
    (Wavy(), "is convex", "below a tangent"),
    (Averages(), "gives the engine what it gives arrays", "value"),
    (Exponential(), "stays finite on extreme input", "not finite"),
    (ClaimsLinear(), "is what it declares", "linear"),
    (ClaimsAKink(), "is what it declares", "kink"),
]


@pytest.mark.parametrize(("plugin", "check", "words"), FAULTS, ids=[f[1] for f in FAULTS])
def test_a_faulty_plugin_fails(plugin, check, words):
    (case,) = (case for case in checks.cases(plugin) if case.name == check)
    with pytest.raises(checks.CheckFailed, match=words):
        case.run()


def test_every_check_has_a_faulty_plugin():
    names = {
        case.name
        for case in checks.cases(olframe.resolve("environments", "median"), "loss", "square")
    }
    assert names == {check for _, check, _ in FAULTS}
