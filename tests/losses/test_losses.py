import itertools

import numpy as np
import pytest

import olframe
from olframe.protocol.loss import loss_routine
from olframe.registry.plugins import installed

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    "spec", [*installed().classes["losses"], "pinball:tau=0.9", "huber:delta=0.2"]
)
def test_derivatives_match_finite_differences_and_compiled_code(spec):
    loss, step = olframe.resolve("losses", spec).for_one_class(), 1e-6
    p = RNG.uniform(max(loss.span[0], -3), min(loss.span[1], 3), 50)
    y = RNG.choice([-1.0, 1.0], 50) if loss.binary else RNG.normal(size=50)
    y = np.abs(y) if spec.startswith("poisson") else y
    methods, routine = (loss.value, loss.slope, loss.curvature), loss_routine(loss)
    for method, derivative in itertools.pairwise(methods):
        difference = (method(p + step, y) - method(p - step, y)) / (2 * step)
        assert derivative(p, y) == pytest.approx(difference, rel=1e-5, abs=1e-6)
    for request, method in enumerate(methods):
        compiled = [routine.call(request, *pair) for pair in zip(p, y, strict=True)]
        assert compiled == pytest.approx(method(p, y), rel=1e-13)


@pytest.mark.parametrize(
    ("spec", "prediction", "label", "value"),
    [
        ("square", 1, 3, 4),
        ("pinball", 0, -1, 0.5),
        ("pinball:tau=0.9", 0, -1, 0.1),
        ("percentage", -1, -4, 0.75),
        ("huber", 3, 0, 2.5),
        ("hinge", 0.25, -1, 1.25),
        ("logistic", 1000, -1, 1000),
        ("log", 0.25, -1, -np.log(0.75)),
    ],
)
def test_values(spec, prediction, label, value):
    assert olframe.resolve("losses", spec).value(prediction, label) == pytest.approx(value)
