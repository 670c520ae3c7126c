"""Rules that weigh experts, against transcriptions of their formulas and their regret bounds."""

import math

import numpy as np
import pytest
from scipy import integrate, special

import olframe
from olframe_learners.experts.squint import evidence
from tests.learners.linear_games import expert_weights, plays

ROUNDS, EXPERTS = 4000, 5
LOG_K = math.log(EXPERTS)


def games():
    """Losses of 0 or 1: a clear best; no best; a leader that always loses next; a late best."""
    rng = np.random.default_rng(0)
    easy = rng.random((ROUNDS, EXPERTS)) < [0.2, 0.5, 0.5, 0.6, 0.7]
    noise = rng.random((ROUNDS, EXPERTS)) < 0.5
    seesaw = np.ones((ROUNDS, EXPERTS))
    seesaw[::2, 0] = seesaw[1::2, 1] = 0
    seesaw[0, 1] = 0.5
    late = np.vstack([easy[:1000], easy[1000:, ::-1]])
    return {"easy": 1.0 * easy, "noise": 1.0 * noise, "seesaw": seesaw, "late": 1.0 * late}


GAMES = games()
every_game = pytest.mark.parametrize("losses", GAMES.values(), ids=GAMES)


def regrets(learner, losses):
    """r[t, k], the mix's loss less expert k's."""
    return np.sum(expert_weights(learner, losses) * losses, axis=1, keepdims=True) - losses


def regret(learner, losses):
    return regrets(learner, losses).sum(axis=0).max()


@every_game
def test_hedge(losses):
    rate = math.sqrt(8 * LOG_K / ROUNDS)
    expected = special.softmax(-rate * (losses.cumsum(axis=0) - losses), axis=1)
    np.testing.assert_allclose(expert_weights(f"hedge:rate={rate}", losses), expected, rtol=1e-9)
    assert regret(f"hedge:rate={rate}", losses) <= math.sqrt(ROUNDS * LOG_K / 2)
    assert regret("hedge", losses) <= math.sqrt(np.sum(np.ptp(losses, axis=1) ** 2) * LOG_K) + 2


def test_following_the_leader_breaks_those_bounds():
    assert regret("hedge:rate=1e100", GAMES["seesaw"]) > ROUNDS / 3


@every_game
def test_adahedge(losses):
    def mix(total, gap):
        least = total.min()
        if gap == 0:
            return (total == least) / np.sum(total == least), least
        weights = np.exp(-LOG_K / gap * (total - least))
        return weights / weights.sum(), least - math.log(weights.mean()) * gap / LOG_K

    total, gap, expected = np.zeros(EXPERTS), 0.0, []
    for loss in losses[:500]:
        weights, before = mix(total, gap)
        total = total + loss
        gap += max(0, weights @ loss - (mix(total, gap)[1] - before))
        expected.append(weights)
    played = expert_weights("adahedge", losses)
    np.testing.assert_allclose(played[:500], expected, atol=1e-9)

    # Theorem 6 of de Rooij et al.
    r = regrets("adahedge", losses)
    assert r.sum(axis=0).max() <= 2 * math.sqrt(np.sum(played * r**2) * LOG_K) + 4 / 3 * LOG_K + 2


@pytest.mark.parametrize(
    ("regret", "variance", "logarithm"),
    [
        (0, 0, -0.69314718056),
        (1, 1, -0.52374786331),
        (-50, 10, -3.91986898319),
        (300, 1000, 19.6184873034),
        (5000, 6000, 1037.88927424),
    ],
)
def test_squints_integral_far_out(regret, variance, logarithm):
    factor, peak = evidence(float(regret), float(variance))
    assert math.log(factor) + peak == pytest.approx(logarithm, rel=1e-11)


def test_squints_integral_against_quadrature():
    for size in np.geomspace(1e-8, 100, 21):
        for variance in np.geomspace(1e-12, 1000, 16):
            for r in size, -size:
                expected, _ = integrate.quad(
                    lambda eta, r=r, v=variance: math.exp(eta * r - eta**2 * v),
                    *(0, 0.5),
                    epsabs=0,
                    epsrel=1e-13,
                )
                factor, peak = evidence(r, variance)
                assert factor * math.exp(peak) == pytest.approx(expected, rel=1e-10)


@every_game
def test_squint(losses):
    r = regrets("squint:bound=1", losses)
    total, variance = r.sum(axis=0), np.sum(r**2, axis=0)
    # Theorem 4 of Koolen & van Erven.
    log = math.log((0.5 + math.log(ROUNDS + 1)) * EXPERTS)
    bound = np.sqrt(2 * variance) * (1 + math.sqrt(2 * log))
    assert np.all(total <= bound + 5 * math.log(1 + (1 + 2 * math.log(ROUNDS + 1)) * EXPERTS))

    rates = np.linspace(0, 0.5, 2001)[:, None]
    integrals = integrate.simpson(np.exp(rates * r[:99].sum(0) - rates**2 * (r[:99] ** 2).sum(0)).T)
    weights = expert_weights("squint:bound=1", losses)[99]
    assert weights == pytest.approx(integrals / integrals.sum(), rel=1e-7)


@every_game
def test_ml_poly_and_ml_prod(losses):
    # Theorem 5 and Corollary 4 of Gaillard, Stoltz & van Erven.
    r = regrets("ml-poly", losses)
    variance = 1 + np.sum(r**2, axis=0)
    assert np.all(r.sum(axis=0) <= np.sqrt(EXPERTS * (1 + math.log(1 + ROUNDS)) * variance))

    r = regrets("ml-prod", losses)
    constant = 3 * LOG_K + math.log(1 + EXPERTS / (2 * math.e) * (1 + math.log(ROUNDS + 1)))
    variance = 1 + np.sum(r**2, axis=0)
    assert np.all(r.sum(axis=0) <= constant * (np.sqrt(variance / LOG_K) + 2))


@every_game
def test_ml_ewa(losses):
    r = regrets("ml-ewa", losses)
    exponents = np.sqrt(LOG_K / (np.cumsum(r**2, axis=0) + 1e-300)) * r.cumsum(axis=0)
    expected = special.softmax(exponents[:-1], axis=1)
    np.testing.assert_allclose(expert_weights("ml-ewa", losses)[1:], expected, atol=1e-7)


@every_game
@pytest.mark.parametrize("rule", ["ewa", "fixed-share"])
def test_calibration_keeps_hedges_bound(rule, losses):
    assert regret(rule, losses) <= math.sqrt(ROUNDS * LOG_K)


def test_fixed_share_against_the_best_sequence_with_one_switch():
    losses, share, rate = GAMES["late"], 1 / ROUNDS, 0.15
    lost = np.sum(expert_weights(f"fixed-share:rate={rate},share={share}", losses) * losses)
    code_length = 2 * LOG_K - math.log(share) - ROUNDS * math.log(1 - share)
    bound = (
        losses[:1000, 0].sum() + losses[1000:, -1].sum() + code_length / rate + rate * ROUNDS / 8
    )
    assert lost <= bound < np.sum(expert_weights(f"ewa:rate={rate}", losses) * losses)


@every_game
def test_ab_prod(losses):
    a, b = (regret(member, losses) for member in ("adahedge", "hedge:rate=1e100"))
    ours = regret(f"ab-prod:bound=1,horizon={ROUNDS}", losses)
    assert ours <= b + 2 * math.log(2)
    assert ours <= a + 2 * math.sqrt(ROUNDS * math.log(ROUNDS))

    weights_a, weights_b = (expert_weights(one, losses) for one in ("adahedge", "hedge:rate=1e100"))
    weight, squares, rate, shares = 0.5, 0.0, 0.5, []
    for lead in np.sum((weights_b - weights_a) * losses, axis=1):
        shares.append([rate * weight / (rate * weight + 0.25)])
        squares += lead**2
        old, rate = rate, min(0.5, 1 / math.sqrt(1 + squares))
        weight *= (1 + old * lead) ** (rate / old)
    expected = weights_b + np.array(shares) * (weights_a - weights_b)
    np.testing.assert_allclose(expert_weights("ab-prod:bound=1", losses), expected, atol=1e-9)


def test_eg_on_a_ball():
    rng, radius, dim = np.random.default_rng(0), 3, 20
    gradients = rng.choice([-1.0, 1.0], (ROUNDS, dim), p=[0.45, 0.55])
    rate = math.sqrt(2 * math.log(2 * dim) / ROUNDS) / radius
    played = plays(f"eg:rate={rate}", gradients, olframe.L1Ball(radius))
    angles = rate * radius * (gradients.cumsum(axis=0) - gradients)
    expected = -radius * np.sinh(angles) / np.cosh(angles).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(played, expected, atol=1e-10)
    lost = np.sum(played * gradients) + radius * np.abs(gradients.sum(axis=0)).max()
    assert lost <= radius * math.sqrt(2 * ROUNDS * math.log(2 * dim))

    game = olframe.Game(dim=dim, domain=olframe.L1Ball(radius), horizon=ROUNDS, gradient_bound=1)
    state = olframe.make_state(olframe.resolve("learners", "eg"), game)
    assert state.rule.schedule.fixed == pytest.approx(rate)
