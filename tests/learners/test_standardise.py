import numpy as np
import pytest
from scipy import sparse

import olframe

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2000, 4)) * (RNG.random((2000, 4)) < 0.8)
Y = X @ [1.0, -2.0, 0.0, 0.5] + 0.1 * RNG.normal(size=2000)
RAW = (X + np.array([0, 1000, 0, 5])) * [1e-4, 1, 1e5, 30]


def test_the_learner_inside_sees_running_z_scores():
    past = [RAW[:t] for t in range(2, 200)]
    scores = [(RAW[len(it)] - it.mean(axis=0)) / (it.std(axis=0) + 1e-300) for it in past]
    shown = np.zeros((200, 4))
    for t, (rows, score) in enumerate(zip(past, scores, strict=True), 2):
        shown[t] = np.clip(score, -(t**0.5), t**0.5) * (np.ptp(rows, axis=0) > 0)
    own = olframe.learn(RAW[:200], Y[:200], "standardise:learner=adagrad").predictions
    assert own == pytest.approx(olframe.learn(shown, Y[:200], "adagrad").predictions, abs=1e-8)


def test_the_kept_model_is_linear_in_the_features_own_units():
    gappy = np.where(RNG.random(RAW.shape) < [0, 0, 0.2, 0], np.nan, RAW)
    model = olframe.learn(gappy, Y, "standardise").model
    assert model.coefficients * np.array([1e-4, 1, 1e5, 30]) == pytest.approx(
        [1, -2, 0, 0.5], abs=0.05
    )
    far = 1000 * RAW[:5]
    assert model.predict(far) == pytest.approx(far @ model.coefficients + model.intercept)
    same = olframe.learn(sparse.csr_array(gappy), Y, "standardise").model
    assert same.predict(gappy) == pytest.approx(model.predict(gappy), abs=1e-8)
