"""ogd, adagrad and ftrl-proximal, against transcriptions and other packages."""

import math

import numpy as np
import pytest
from river import optim
from scipy import sparse
from sklearn.linear_model import SGDRegressor

import olframe
from tests.learners.linear_games import plays
from tests.learners.wabbit import wabbit_predictions

DIM = 6
RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, DIM)) * (RNG.random((300, DIM)) < 0.5)
Y = X @ [1, -1, 0.5, 0, 0, 0] + 0.5 + 0.1 * RNG.normal(size=300)
FTRL = "ftrl-proximal:alpha=0.3,beta=0.5,l1=3,l2=0.2"


def ogd(design):
    theta, squares = np.zeros(design.shape[1]), 0.0
    for x, y in zip(design, Y, strict=True):
        yield theta @ x
        gradient = 2 * (theta @ x - y) * x
        squares += gradient @ gradient
        theta = theta - 0.7 * gradient / math.sqrt(squares)


def adagrad(design):
    theta, squares = np.zeros((2, design.shape[1]))
    for x, y in zip(design, Y, strict=True):
        yield theta @ x
        gradient = 2 * (theta @ x - y) * x
        squares = squares + gradient**2
        theta = theta - 0.7 * gradient / np.sqrt(np.where(squares > 0, squares, 1))


def ftrl_proximal(design):
    z, n = np.zeros((2, design.shape[1]))
    penalised = np.arange(design.shape[1]) > 0
    l1, l2 = 3 * penalised, 0.2 * penalised
    for x, y in zip(design, Y, strict=True):
        theta = np.where(abs(z) <= l1, 0, -(z - np.sign(z) * l1) / ((0.5 + np.sqrt(n)) / 0.3 + l2))
        yield theta @ x
        gradient = 2 * (theta @ x - y) * x
        z = z + gradient - (np.sqrt(n + gradient**2) - np.sqrt(n)) / 0.3 * theta
        n = n + gradient**2


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("spec", "transcription"),
    [("ogd:step=0.7", ogd), ("adagrad:step=0.7", adagrad), (FTRL, ftrl_proximal)],
)
def test_transcriptions(spec, transcription, form):
    expected = list(transcription(np.column_stack([np.ones(len(X)), X])))
    assert olframe.learn(form(X), Y, spec).predictions == pytest.approx(expected, abs=1e-11)


def test_ftrl_proximal_has_exact_zeros():
    coefficients = olframe.learn(X, Y, "ftrl-proximal:alpha=0.3,l1=20").model.coefficients
    assert (coefficients != 0).tolist() == [True] * 3 + [False] * 3


def test_ogd_is_scikit_learns():
    # Their loss is half the square.
    theirs = SGDRegressor(penalty=None, eta0=0.1, power_t=0.5, fit_intercept=False, shuffle=False)
    ours = olframe.learn(X, Y, "ogd:step=0.05,schedule=sqrt", intercept=False).model
    assert ours.coefficients == pytest.approx(theirs.partial_fit(X, Y).coef_, abs=1e-12)


def test_adagrad_is_rivers():
    theirs, theta = optim.AdaGrad(0.7, eps=1e-30), dict.fromkeys(range(DIM), 0.0)
    for gradient, played in zip(X, plays("adagrad:step=0.7", X), strict=True):
        assert played == pytest.approx(list(theta.values()), abs=1e-12)
        theta = theirs.step(theta, dict(enumerate(gradient)))


def test_ftrl_proximal_is_rivers():
    theirs = optim.FTRLProximal(alpha=0.3, beta=0.5, l1=3, l2=0.2)
    for gradient, played in zip(X, plays(FTRL, X), strict=True):
        # river's step writes the non-zero weights that came before its gradient.
        theta = theirs.step(dict.fromkeys(range(DIM), 0.0), dict(enumerate(gradient)))
        assert played == pytest.approx(list(theta.values()), abs=1e-12)


def test_ftrl_proximal_is_vowpal_wabbits():
    options = "--quiet --noconstant --ftrl --ftrl_alpha 0.3 --ftrl_beta 0.5 --l1 3 --l2 0.2"
    expected = wabbit_predictions(options, X, Y)
    ours = olframe.learn(X, Y, FTRL, intercept=False).predictions
    assert ours == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("domain", [olframe.Box(-0.2, 0.3), olframe.L2Ball(0.4)], ids=repr)
def test_ftrl_proximal_plays_the_leader_within_the_domain(domain):
    gradients, played = X[:40] + 0.2, plays(FTRL, X[:41] + 0.2, domain)
    sigmas = np.diff(np.sqrt(np.cumsum(gradients**2, axis=0)), axis=0, prepend=0) / 0.3

    def objective(theta):
        proximal = np.sum(sigmas * (theta - played[:40]) ** 2) + (0.5 / 0.3 + 0.2) * theta @ theta
        return gradients.sum(axis=0) @ theta + proximal / 2 + 3 * np.abs(theta).sum()

    nearby = played[40] + 1e-3 * np.random.default_rng(1).normal(size=(300, DIM))
    assert domain.contains(played[40])
    assert all(objective(played[40]) <= objective(domain.project(point)) for point in nearby)


@pytest.mark.parametrize("spec", ["ogd", "adagrad", f"ftrl-proximal:alpha={2**0.5},beta=0"])
def test_regret_on_a_box(spec):
    gradients = np.random.default_rng(2).normal(0.1, 1, (5000, DIM)) * np.geomspace(1, 10, DIM)
    regret = np.sum(plays(spec, gradients, olframe.Box()) * gradients) + sum(abs(gradients.sum(0)))
    squares = np.sum(gradients**2, axis=0)
    size = math.sqrt(DIM * squares.sum()) if spec == "ogd" else np.sqrt(squares).sum()
    assert regret <= math.sqrt(2) * 2 * size
