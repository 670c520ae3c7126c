import math

import numpy as np
import pytest

import olframe

ROUNDS = np.array([1.0, 100.0, 4096.0])


def bound(learner, env):
    game = olframe.resolve("environments", env).open(0).game
    return olframe.resolve("learners", learner).regret_bound(game, ROUNDS)


@pytest.mark.parametrize(
    "learner",
    [
        "ogd",
        "ogd:schedule=sqrt,offset=3",
        "ogd:schedule=constant,step=0.02",
        "hedge:rate=0.01",
        "squint-boa:scale=2,rates=8",
        "freerex-momentum:tuning=paper",
    ],
)
def test_an_adversary_cannot_push_the_regret_past_the_bound(learner):
    env = "adversary:dim=2,domain=l1,bias=0.3"
    run = olframe.play(learner, env, rounds=ROUNDS[-1], meters=["regret"])
    assert 0 < run.final["regret"] <= bound(learner, env)[-1]


def test_bounds_take_their_textbook_values_at_the_best_rates():
    # Gradients of norm √3 on a ball of diameter 2; losses of range 2 for 8 experts.
    assert bound("ogd", "random-signs:dim=3") == pytest.approx(2 * np.sqrt(2 * 3 * ROUNDS))
    hedge = bound(f"hedge:rate={math.sqrt(8 * math.log(8) / 100) / 2}", "iid-experts:dim=8")
    assert hedge[1] == pytest.approx(2 * math.sqrt(100 * math.log(8) / 2))


@pytest.mark.parametrize(
    ("learner", "env"),
    [
        ("ogd", "scale-jumps"),
        ("ogd", "random-signs:radius=none"),
        ("ogd:schedule=inverse", "random-signs"),
        ("hedge:rate=1,radius=0.5", "random-signs:domain=l1"),
        ("squint-boa", "iid-experts"),
        ("squint-boa:scale=0.1,rates=8", "iid-experts"),
        ("freerex-momentum", "median"),
        ("freerex-momentum:tuning=paper,k=1", "median"),
    ],
)
def test_no_bound_is_given_where_its_conditions_fail(learner, env):
    assert bound(learner, env) is None
