"""Every installed plugin passes every check. All of a learner's cases share a test, and so a
process, because its compilation is nearly all of their cost."""

import itertools

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from hypothesis.extra.numpy import arrays

import olframe
from olframe import checks
from olframe.checks.extremes import require_finite_or_refused
from olframe.checks.rehearsal import rehearse
from olframe.checks.trials import DOMAINS, WIDTH, Trial
from olframe.checks.verdicts import within
from olframe.engine.player import Player
from olframe.protocol.parameters import parameters_of
from olframe.registry.plugins import installed

CLASSES = installed().classes
LOSSES = dict.fromkeys(olframe.resolve("losses", it).for_one_class() for it in CLASSES["losses"])
SCALE_FREE = {
    *("adahedge", "auto", "boa", "ewa", "fixed-share", "hedge"),
    *("ml-ewa", "ml-poly", "ridge", "squint", "squint-boa"),
}
# st.floats would mix in constants from whatever source is imported, and so not be repeatable.
SIZES = [1e-300, 1e-170, 1e-40, 1e-8, 0.01, 0.1, 0.3, 0.5, 0.9, 1.0, 1.7, 40.0, 1e9, 1e20, 1e50]
NUMBERS = st.sampled_from([0.0, np.nan, *SIZES, *(-size for size in SIZES)])


def assert_all_pass(cases):
    outcomes = [(case, case.outcome()) for case in cases]
    failures = [f"{case}: {reason}" for case, (status, reason) in outcomes if status == "failed"]
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("name", sorted(CLASSES["learners"]))
def test_learner(name):
    cases = checks.cases(olframe.resolve("learners", name), kinds=3, modes=["compiled"])
    assert_all_pass(cases)
    candidate = cases[0].subject
    any_rows_give_a_result_or_a_refusal(candidate)
    for trial in candidate.trials:
        with within(trial), np.errstate(over="ignore"):
            huge_and_tiny_features_do_no_harm(candidate.learner, trial)
            if name in SCALE_FREE and trial.kind == "experts" and not trial.loss.binary:
                units_do_not_matter(candidate.learner, trial)


def any_rows_give_a_result_or_a_refusal(candidate):
    """In every pairing of a domain and a loss that the learner accepts."""
    kinds = {trial.kind for trial in candidate.trials}
    pairings = [
        *itertools.product(sorted(kinds - {"reacting", "experts"}), DOMAINS, LOSSES),
        *(("experts", olframe.Simplex(), loss.for_experts()) for loss in LOSSES),
        *(("reacting", domain, olframe.Linear()) for domain in DOMAINS),
    ]
    pairings = [each for each in pairings if each[0] in kinds]
    options = ([Trial(*each, informed=told) for told in (False, True)] for each in pairings)
    firsts = (next(filter(candidate.accepts, both), None) for both in options)
    trials = [trial for trial in firsts if trial]
    assert trials
    # A learner that calls a solver between rounds takes a hundred times as long over an example.
    solves = hasattr(Player(candidate.learner, trials[0].game(trials[0].rows())).state, "refresh")

    @settings(
        max_examples=3 if solves else 12,
        derandomize=True,
        database=None,
        deadline=None,
        phases=["generate"],
        suppress_health_check=list(HealthCheck),
    )
    @given(arrays(float, (10, WIDTH), elements=NUMBERS), arrays(float, 10, elements=NUMBERS))
    def play(x, y):
        for trial in trials:
            signs = np.where(y > 0, 1.0, -1.0)
            batch = trial.batch(x, signs if trial.loss.binary or trial.loss.linear else y)
            with within(trial), np.errstate(all="ignore"):
                require_finite_or_refused(candidate.learner, trial, batch)

    play()


def huge_and_tiny_features_do_no_harm(learner, trial):
    x = np.zeros((2, WIDTH))
    x[:, 0] = 1e200, 1.0
    with pytest.raises(olframe.RowError, match="row 0"):
        rehearse(learner, trial, trial.batch(x, np.ones(2)))
    x[0, 0] = 1e-170
    record = rehearse(learner, trial, trial.batch(x, np.array([-1.0, 1.0])))
    assert np.isfinite([*record.predictions, *record.player.iterate()]).all()


def units_do_not_matter(learner, trial):
    rows = trial.rows()
    plain = rehearse(learner, trial, rows, watch=True)
    for unit in (1e-6, 1e6):
        scaled = rehearse(learner, trial, olframe.Batch(unit * rows.x, unit * rows.y), watch=True)
        np.testing.assert_allclose(scaled.iterates, plain.iterates, atol=1e-6)
        np.testing.assert_allclose(scaled.predictions / unit, plain.predictions, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        (kind, name)
        for kind in ("environments", "meters", "losses", "domains")
        for name in CLASSES[kind]
    ],
)
def test_other_plugin(kind, name, tmp_path):
    if name == "market":
        (path := tmp_path / "ratios.csv").write_text("a,b\n1.1,0.9\n0.8,1.05\n")
        name += f":path={path}"
    elif "path" in parameters_of(CLASSES[kind][name]):
        (path := tmp_path / "rows.svm").write_text("1 0:1 2:0.5\n-2 1:3\n0.5 0:-1\n")
        name += f":path={path}"
    # The interpreter looks for a kernel's bad index, and all the meters have one kernel among them.
    modes = ["compiled"] if kind == "meters" and name != "excess-risk" else checks.MODES
    assert_all_pass(checks.cases(olframe.resolve(kind, name), modes=modes))


@pytest.mark.parametrize("name", CLASSES["features"])
def test_feature(name):
    named = {"cross": ":columns=a*b", "curve": ":column=a"}.get(name, "")
    assert_all_pass(checks.cases(olframe.resolve("features", name + named), modes=["compiled"]))


def test_the_default_learner_outlives_one_huge_feature():
    model = olframe.Model(loss="logistic")
    model.learn_one(np.array([1.0, 1e20]), 1)
    for sign in [1.0, -1.0] * 100:
        model.learn_one(np.array([sign, 0.0]), sign)
    assert model.predict([[1.0, 0.0], [-1.0, 0.0]]) == pytest.approx([1, 0], abs=0.05)


def test_the_default_learner_sees_past_a_raw_timestamp():
    signs = np.random.default_rng(0).choice([-1.0, 1.0], 1000)
    run = olframe.learn(np.column_stack([1.7e9 + 60 * np.arange(1000), signs]), 3 * signs)
    assert run.predictions[-100:] == pytest.approx(3 * signs[-100:], abs=0.01)
