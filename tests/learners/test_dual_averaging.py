import numpy as np
import pytest
from scipy import sparse

import olframe


def shrink(values, threshold):
    return np.sign(values) * np.maximum(np.abs(values) - threshold, 0)


def literal_rda(x, y, domain):
    theta, total = np.zeros((2, x.shape[1]))
    for t, (row, label) in enumerate(zip(x, y, strict=True), 1):
        yield row @ theta
        total += 2 * (row @ theta - label) * row
        theta = domain.project(-shrink(total, 0.02 * t + 8 * 0.1 * t**0.5) / (8 * t**0.5))


def literal_ssr(x, y, domain):
    z = np.zeros(x.shape[1])
    for t, (row, label) in enumerate(zip(x, y, strict=True), 1):
        theta = domain.project(shrink(z, 1.5 * (t + 1) ** 0.5) / (20 + 0.5 * (t - 1)))
        yield row @ theta
        z -= 2 * (row @ theta - label) * row - 0.5 * theta


@pytest.fixture(scope="module")
def stream():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2000, 30)) * (rng.random((2000, 30)) < 0.5)
    return x, x[:, 0] - x[:, 1] + 0.1 * rng.normal(size=2000)


@pytest.mark.parametrize("domain", [olframe.Everywhere(), olframe.L1Ball(1), olframe.Box(-0.5, 2)])
@pytest.mark.parametrize(
    ("spec", "literal"),
    [("rda:l1=0.02,gamma=8,rho=0.1", literal_rda), ("ssr:l1=1.5,eta=0.5,epsilon=20", literal_ssr)],
)
def test_it_matches_the_formulas(stream, spec, literal, domain):
    x, y = stream[0][:300], stream[1][:300]
    run = olframe.learn(sparse.csr_array(x), y, spec, intercept=False, domain=domain)
    assert run.predictions == pytest.approx(list(literal(x, y, domain)), abs=1e-9)


@pytest.mark.parametrize("name", ["rda", "ssr"])
def test_the_defaults_find_the_support_and_spare_the_intercept(stream, name):
    model = olframe.learn(sparse.csr_array(stream[0]), stream[1] + 0.01, name).model
    assert np.flatnonzero(model.coefficients).tolist() == [0, 1]
    assert model.intercept == pytest.approx(0.01, abs=0.03)
    assert model.intercept != 0


def test_the_simplex_is_refused():
    with pytest.raises(olframe.InputError, match="shrinks towards 0"):
        olframe.play("rda", "iid-experts", rounds=1)
