import numpy as np
import pytest

import olframe
from tests.learners.curvature.exact import regression


def test_it_follows_the_rule():
    (x, y), ball = regression(200, 4), olframe.L2Ball(1)
    theta, curvature, predictions = np.zeros(4), 0.0, []
    for row, label in zip(x, y, strict=True):
        predictions.append(theta @ row)
        gradient, curvature = 2 * (theta @ row - label) * row, curvature + 0.5
        added = (np.sqrt(curvature**2 + 8 * gradient @ gradient / 12) - curvature) / 2
        curvature += added
        theta = ball.project(theta - (gradient + added * theta) / curvature)
    run = olframe.learn(x, y, "adaptive-ogd:strong_convexity=0.5", intercept=False, domain=ball)
    assert run.predictions == pytest.approx(predictions)


def test_regret_is_logarithmic_only_where_the_loss_is_curved():
    def regret(env, rounds):
        return olframe.play("adaptive-ogd", env, rounds=rounds, meters=["regret"]).final["regret"]

    # Here H = 2 and ‖g‖² ≤ 4(1.5 + 0.1·√5)², and the bound is 3·‖g‖²/H·(1 + ln T).
    assert 0 < regret("strongly-convex:dim=5", 10**5) <= 6 * (1.5 + 0.1 * 5**0.5) ** 2 * 12.6
    # Here D = 2 and ‖g‖ = √5, and the bound is a multiple of D·‖g‖·√T.
    assert 0.1 <= regret("adversary:dim=5", 10**5) / (2 * 5**0.5 * 10**2.5) <= 3
