import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import olframe
from tests.learners.curvature.exact import regression


def test_under_the_square_loss_it_is_least_squares_on_the_past():
    x, y = regression(300, 4)
    run = olframe.learn(x, y, "ftl:growth=0", intercept=False, keep_weights=True)
    for t in (10, 256, 299):
        assert run.weights[t] == pytest.approx(np.linalg.lstsq(x[:t], y[:t])[0])


def test_under_the_logistic_loss_it_is_scikit_learns_fit():
    x, y = regression(512, 4)
    labels = np.sign(y + np.random.default_rng(1).logistic(size=len(y)))
    fitted = LogisticRegression(C=np.inf, tol=1e-10).fit(x, labels)
    run = olframe.learn(x, labels, "ftl:growth=1", "logistic")
    assert run.iterate == pytest.approx([*fitted.intercept_, *fitted.coef_[0]], abs=1e-5)


def test_it_comes_back_from_a_start_with_one_class():
    x, labels = np.zeros((64, 1)), np.repeat([1.0, -1.0], [16, 48])
    run = olframe.learn(x, labels, "ftl:growth=1", "logistic", domain=olframe.L1Ball(1))
    assert run.iterate == pytest.approx([np.log(16 / 48), 0])


def test_it_declares_its_bound_only_where_that_holds():
    def bound(learner, env):
        game = olframe.resolve("environments", env).open(0).game
        return olframe.resolve("learners", learner).regret_bound(game, np.array([1000]))

    assert bound("ftl", "strongly-convex:dim=5") > regret("strongly-convex:dim=5")
    assert bound("ftl", "adversary") is bound("ftl:growth=1", "strongly-convex") is None


def regret(env, learner="ftl"):
    return olframe.play(learner, env, rounds=1000, meters=["regret"]).final["regret"]


def test_curvature_makes_the_difference():
    # Here μ = 2 and ‖g‖ ≤ 2(0.5 + 0.1·√5).
    assert 0 < regret("strongly-convex:dim=5") <= (0.5 + 0.1 * 5**0.5) ** 2 * (1 + np.log(1000))
    assert regret("adversary:dim=1", "ftl:strong_convexity=0") > 450
    with pytest.raises(olframe.UnsuitableError, match="only tangents"):
        regret("acute")
