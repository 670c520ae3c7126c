"""The rule at the top of `auto` is the one in docs/auto.md, and keeps the bound given there."""

import numpy as np
import pytest

import olframe
from olframe.engine.player import Pass, Player
from olframe_learners.parts import constants as c
from olframe_learners.parts.horizon_rule import KEPT, MIXED, PLAYED

ROUNDS = 1500


def hostile_labels(name, signal):
    rng, time = np.random.default_rng(0), np.arange(ROUNDS)
    return {
        "sign changes": signal * (-1) ** np.floor(np.log2(time + 1)),
        "alternation": signal + 3 * (-1) ** time,
        "scale jumps": signal * (10.0 ** rng.uniform(-2, 2, 10))[time * 10 // ROUNDS],
        "falling noise": signal + rng.normal(size=ROUNDS) * 0.99**time,
        "Cauchy noise": signal + rng.standard_cauchy(ROUNDS),
    }[name]


def learned_rounds(x, y, experts):
    """The rule's note and the label that it was given, for each round that it learned."""
    domain = olframe.Simplex() if experts else olframe.Everywhere()
    loss, dim = olframe.resolve("losses", "square"), x.shape[1] + (not experts)
    game = olframe.Game(dim=dim, domain=domain, loss=loss, experts=experts, intercept=not experts)
    player = Player(olframe.resolve("learners", "auto"), game)
    played = Pass(player, olframe.Batch(x, y))
    notes, labels = [], []
    for t in range(len(y)):
        state = player.state
        rule, guard = (
            (state.inner.inner.rule, state.labels) if experts else (state.rule, state.guard)
        )
        rounds, owed, withheld = rule.seen.rounds, guard.seen.owed, guard.withheld.sum()
        played.play(t, t + 1)
        if (
            guard.found.restarts
            and guard.seen is not (player.state.labels if experts else player.state.guard).seen
        ):
            notes, labels = [], []
        elif rule.seen.rounds > rounds:
            released = withheld - guard.withheld.sum() if guard.seen.owed != owed else 0.0
            start = 2 if experts else 2 * len(rule.kept) + 1
            notes.append(played.notes[0, start:][: KEPT + 1 + len(rule.kept)].copy())
            labels.append(y[t] + owed + released - guard.seen.owed)
    return np.array(notes), np.array(labels)


def bound_on_the_mix(forecasts, mixed, y):
    """For each round and forecast. It also checks that the weights are those of the manual."""
    count, losses = forecasts.shape[1], (mixed - y) ** 2
    regret, variance, past, shrunk = np.zeros((4, count))
    bounds, ceiling, weights = [], np.zeros(count), np.eye(count)[0]
    first = largest = usual = peak = 0.0
    emphasis = 1.0
    for t, (f, m, label, loss) in enumerate(zip(forecasts, mixed, y, losses, strict=True), 1):
        assert m == pytest.approx(weights @ f, rel=1e-5, abs=1e-5 * np.abs(f).max())
        usual += (loss - usual) / min(max(t - 1, 1), 10 + (t - 1) / 10)
        peak, before = max(peak, usual) if t > 1 else 0.0, emphasis
        emphasis = max(emphasis, min(peak / usual, c.MOST_EMPHASIS))
        past += (1 / before - 1 / emphasis) * ceiling
        r = 2 * (m - label) * np.where(np.abs(m - f) > 1e-13 * abs(m), m - f, 0)
        if size := emphasis * np.abs(r).max():
            scale = min(c.LEAP * largest / size, 1.0) if largest else 1.0
            largest, first = max(largest, scale * size), first or size
            regret, variance = regret + scale * emphasis * r, variance + (scale * emphasis * r) ** 2
            shrunk += (1 - scale) * r
            handicap = np.append(-c.HEAD_START * largest, c.DOUBT * np.sqrt(variance[1:]))
            mass = np.maximum(regret - handicap, 0) / (variance + largest**2)
            weights = mass / mass.sum() if mass.any() else np.eye(count)[0]
            spread = np.log((variance.max() + largest**2) / first**2)
            factor = np.sqrt(count * (1 + 4 * spread)) + c.HEAD_START * (
                1 + np.log(largest / first)
            )
            ceiling = (c.DOUBT + factor) * np.sqrt(variance + largest**2)
        bounds.append(past + ceiling / emphasis + shrunk)
    return np.array(bounds), peak


@pytest.mark.parametrize("experts", [True, False])
@pytest.mark.parametrize(
    "name", ["sign changes", "alternation", "scale jumps", "falling noise", "Cauchy noise"]
)
def test_the_regret_to_every_member_is_within_the_bound(name, experts):
    x = np.random.default_rng(1).normal(size=(ROUNDS, 5))
    notes, y = learned_rounds(x, hostile_labels(name, x[:, :2].mean(axis=1)), experts)
    assert len(y) > 0.95 * ROUNDS
    losses = (notes - y[:, None]) ** 2
    bounds, peak = bound_on_the_mix(notes[:, KEPT:], notes[:, MIXED], y)
    regrets = np.cumsum(losses[:, [MIXED]] - losses[:, KEPT:], axis=0)
    assert (regrets <= bounds + 1e-9).all()
    costs = losses[:, PLAYED] - losses[:, MIXED]
    assert costs.sum() <= (c.BUDGET + 2 * c.TAX * len(y) ** 0.5) * peak + costs.max()
