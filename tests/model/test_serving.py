"""Rows that wait for their labels, as in a click log."""

import datetime
import pickle
import time

import numpy as np
import pytest

import olframe

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 3))


def with_waiting_rows(times, **options):
    model = olframe.Model("adagrad", "logistic", classes=(0, 1), **options)
    for t, moment in enumerate(times):
        model.predict_one(X[t], id=t, at=moment)
    return model


def test_a_cancelled_row_is_not_learned():
    model = with_waiting_rows([None] * 3)
    assert (model.cancel(1), model.cancel(1), model.pending) == (True, False, 2)
    assert [model.is_pending(t) for t in range(3)] == [True, False, True]
    assert np.isnan(model.mean_loss)
    with pytest.raises(olframe.InputError, match="cancelled"):
        model.learn_one(id=1, y=1)


@pytest.mark.parametrize(
    ("times", "limits", "expired"),
    [
        ([1, 2, 3, 4], {}, [0, 1, 2, 3]),
        ([1, 2, 3, 4], {"before": 3}, [0, 1]),
        ([1, 2, 3, 4], {"keep": 1}, [0, 1, 2]),
        ([1, 2, 3, 4], {"before": 3, "keep": 3}, [0, 1]),
        ([1, 2, 3, 4], {"before": 0}, []),
        ([9, 1, 8, 2], {"before": 3}, [1, 3]),
        ([None, None], {"before": time.time() - 3600}, []),
        ([None, None], {"before": datetime.datetime(2999, 1, 1)}, [0, 1]),
    ],
)
def test_expired_rows_learn_the_default_label_even_after_a_restart(times, limits, expired):
    model, by_hand = pickle.loads(pickle.dumps(with_waiting_rows(times))), with_waiting_rows(times)
    assert model.expire(0, 2.0, **limits) == len(expired)
    for t in expired:
        by_hand.learn_one(id=t, y=0, weight=2.0)
    assert model.pending == len(times) - len(expired)
    assert np.array_equal(model.coefficients, by_hand.coefficients)


@pytest.mark.parametrize(
    ("label", "limits", "message"),
    [
        (None, {}, "label is needed"),
        (7, {}, "third label"),
        (0, {"before": "noon"}, "before must be"),
        (0, {"keep": -1}, "keep"),
    ],
)
def test_a_refused_expiry_loses_no_row(label, limits, message):
    model = with_waiting_rows([1, 2])
    with pytest.raises(olframe.InputError, match=message):
        model.expire(label, **limits)
    assert model.pending == 2


@pytest.mark.parametrize(("click", "other"), [("yes", "no"), ("hit", "all quiet")])
def test_held_labels_are_learned_in_the_rows_own_order(click, other):
    """A lone "hit" starts as the negative class, and changes sides when the other label comes."""
    model, clicked = olframe.Model("adagrad", "logistic"), X[:40, 0] > 0.5
    for t in range(40):
        model.predict_one(X[t], id=t)
    assert all(model.label(t, click, 2.0) for t in np.flatnonzero(clicked)[::-1].tolist())
    model = pickle.loads(pickle.dumps(model))
    assert (model.expire(other), model.label(0, click)) == (40, False)
    in_order = olframe.Model("adagrad", "logistic")
    in_order.partial_fit(X[:40], np.where(clicked, click, other), 1 + clicked)
    assert np.array_equal(model.coefficients, in_order.coefficients)


@pytest.mark.parametrize(("label", "weight"), [(np.inf, 1), (0, 1), (1, -1), (1, "heavy")])
def test_a_label_that_could_not_be_learned_is_not_held(label, weight):
    model = olframe.Model("adagrad", "percentage")
    model.predict_one(X[0], id=0)
    with pytest.raises(olframe.InputError):
        model.label(0, label, weight)
    assert model.expire(1.0) == 1


def test_dropped_rows_are_counted_and_announced():
    topics = []

    class Listener:
        @olframe.hookimpl
        def olframe_announced(self, event):
            topics.append(event.topic)

    with pytest.warns(RuntimeWarning, match="max_pending=2") as caught:
        model = with_waiting_rows([None] * 20, max_pending=2, subscribers=[Listener()])
    assert len(caught) == topics.count("dropped") == 2  # At the first and the tenth.
    assert (model.pending, pickle.loads(pickle.dumps(model)).dropped) == (2, 18)
    model.learn_one(id=18, y=1)
    with pytest.raises(olframe.InputError, match="max_pending=2"):
        model.learn_one(id=17, y=1)


def test_the_recent_loss_fades_by_a_thousandth_a_row():
    y = X[:, 0] * np.where(np.arange(3000) < 2500, 1, -3)
    weights = RNG.uniform(0.5, 2, 3000)
    run = olframe.learn(X, y, "adagrad", sample_weight=weights)
    expected = np.average((run.predictions - y) ** 2, weights=weights * 0.999 ** -np.arange(3000))
    assert run.model.recent_loss == pytest.approx(expected)
    with pytest.raises(olframe.RowError):
        run.model.partial_fit(X[:2], [1.0, np.inf])
    assert pickle.loads(pickle.dumps(run.model)).recent_loss == pytest.approx(expected)
    assert np.isnan(olframe.Model().recent_loss)
