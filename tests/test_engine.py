import threading

import attrs
import numpy as np
import pytest

import olframe
from olframe_learners import Mix
from tests.learners import literal
from tests.plain import SignDescent
from tests.recording import Recording

SMALL = "sparse-iid:dim=20"


def test_a_plain_learner_plays_as_in_a_loop_by_hand():
    played, learner = Recording(SignDescent(), SMALL, 300), SignDescent()
    learner.start(played.game)
    for t, theta in enumerate(played.iterates):
        assert theta == pytest.approx(learner.play())
        learner.update(played.gradient(t, theta))


def test_the_result_depends_on_neither_blocks_nor_meters_nor_watchers():
    usual = olframe.play("saboa", SMALL, rounds=3000)
    for options in ({"block": 1}, {"block": 77, "read_ahead": False}):
        other = olframe.play("saboa", SMALL, rounds=3000, **options)
        assert other.as_json() == usual.as_json()
    assert np.array_equal(Recording("saboa", SMALL, 3000).run.iterate, usual.iterate)


def test_seeds_decide_the_stream_and_learners_do_not():
    first, same, other = (
        Recording(*pair, 50, seed)
        for *pair, seed in [("ogd", SMALL, 1), ("boa", SMALL, 1), ("ogd", SMALL, 2)]
    )
    assert np.array_equal(first.x, same.x)
    assert not np.array_equal(first.y, other.y)


def test_subscribers_hear_every_event_in_order():
    heard = []

    class Listener:
        def olframe_run_started(self, event):
            heard.append(("started", event.rounds))

        def olframe_rounds_played(self, event):
            heard.append(("played", event.round))

        def olframe_checkpoint(self, event):
            heard.append(("checkpoint", event.round))

        def olframe_announced(self, event):
            heard.append((event.topic, event.round))

        def olframe_run_finished(self, event):
            heard.append(("finished", event.run.rounds))

    olframe.play("saboa:tuning=paper", SMALL, rounds=2, meters=(), subscribers=[Listener()])
    assert [each for each in heard if each[0] != "compiling"] == [
        ("started", 2),
        ("restart", 1),
        ("played", 1),
        ("checkpoint", 1),
        ("played", 2),
        ("checkpoint", 2),
        ("finished", 2),
    ]


def test_a_misspelt_hook_is_refused():
    class Listener:
        def olframe_check_point(self, event):
            pass

    with pytest.raises(olframe.InputError, match="olframe_check_point"):
        olframe.play("ogd", SMALL, subscribers=[Listener()])


def test_stopping_keeps_the_results_so_far():
    stop = threading.Event()

    class Stopper:
        def olframe_rounds_played(self, event):
            if event.round >= 100:
                stop.set()

    run = olframe.play("ogd", SMALL, subscribers=[Stopper()], stop=stop, block=1)
    assert run.interrupted
    assert run.final == olframe.play("ogd", SMALL, rounds=100).final


def test_an_impossible_pairing_names_those_that_work():
    with pytest.raises(olframe.UnsuitableError, match=r"not Box.*These can:.*freerex-momentum"):
        olframe.play("saboa", "median")


class Faulty(SignDescent):
    def update(self, gradient):
        raise ZeroDivisionError("from the plugin")


class FaultyLoss(olframe.Loss):
    def value(self, prediction, label):
        raise ZeroDivisionError("from the plugin")


@pytest.mark.parametrize(("learner", "loss"), [(Faulty(), "square"), ("ogd", FaultyLoss())])
def test_an_exception_in_plain_python_reaches_the_caller(learner, loss):
    with pytest.raises(ZeroDivisionError, match="from the plugin"):
        olframe.learn([[1.0]], [1.0], learner, loss)


def test_a_plain_loss_gives_what_the_compiled_one_does():
    class Square(olframe.Loss):
        def value(self, prediction, label):
            return (prediction - label) ** 2

        def slope(self, prediction, label):
            return 2 * (prediction - label)

    x = np.random.default_rng(0).normal(size=(50, 3))
    plain, built_in = (olframe.learn(x, x[:, 0], "ogd", loss) for loss in (Square(), "square"))
    assert np.array_equal(plain.predictions, built_in.predictions)


def test_a_plain_learner_may_see_labels_and_predict_anything():
    class LastLabel(SignDescent):
        last = 0.0

        def observe(self, x, label, weight):
            self.last = label

        def predict(self, x):
            return self.last + x[0]

    run = olframe.learn([[10.0], [20.0], [30.0]], [1, 2, 3], LastLabel(), intercept=False)
    assert run.predictions.tolist() == [10, 21, 32]


def test_a_mix_of_compiled_and_plain_members_follows_the_better():
    members = ["ogd:step=1e-9", SignDescent(0.01)]
    worse, better, mixed = (
        olframe.play(each, SMALL, rounds=5000, meters=()).final["loss"]
        for each in (*members, Mix(members))
    )
    assert mixed < 1.05 * better < worse / 2


def test_an_environment_in_plain_python_may_react():
    class Chasing:
        def reveal(self, theta, draw, gradient):
            gradient[:] = np.sinh(theta - draw)
            return np.cosh(theta - draw).sum()

    @attrs.frozen
    class Chase(olframe.Environment):
        def open(self, seed):
            game = olframe.Game(dim=2, reacting=True)
            return olframe.World(game, [olframe.Batch(np.ones((40, 2)))], opponent=Chasing())

    played = Recording("freerex:tuning=paper", Chase(), 1000)
    by_hand = literal.replay(literal.freerex(2, False), lambda t, theta: np.sinh(theta - 1), 40)
    assert played.iterates == pytest.approx(by_hand)
    assert played.run.final["loss"] == pytest.approx(np.cosh(by_hand - 1).sum() / 40)
