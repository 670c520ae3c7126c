"""On wide sparse rows, a learner that costs O(d) pays only for the features that have occurred."""

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import olframe
from olframe.engine import states
from olframe.engine.player import Pass, Player
from olframe.state.damage import DamageError
from olframe.state.players import export_player, import_player
from tests.plain import SignDescent

WIDTH, ROWS, USED = 5_000_000, 300, 200
SQUARE = olframe.resolve("losses", "square")
RANDOM = np.random.default_rng(0)
PLACES = np.sort(RANDOM.choice(np.arange(10_000, WIDTH), USED, replace=False))
NARROW = RANDOM.normal(size=(ROWS, USED)) * (RANDOM.random((ROWS, USED)) < 0.05)
NARROW[:, -1] = RANDOM.normal(size=ROWS)
Y = 2 * NARROW[:, -1] + 0.1 * RANDOM.normal(size=ROWS)


def widened(x, places=PLACES, width=WIDTH):
    rows = sparse.csr_array(x)
    return sparse.csr_array((rows.data, places[rows.indices], rows.indptr), (len(x), width))


WIDE = widened(NARROW)


def libsvm(path):
    lines = (
        " ".join([repr(float(y)), *(f"{PLACES[j]}:{float(x[j])!r}" for j in np.flatnonzero(x))])
        for x, y in zip(NARROW, Y, strict=True)
    )
    path.write_text("\n".join(lines) + "\n")
    return path


def is_small(player):
    return states.size(player.state) < 1000 * USED


@pytest.mark.parametrize("delay", [0, 3])
@pytest.mark.parametrize("learner", ["freerex-momentum", SignDescent()])
def test_a_rule_that_ignores_the_dimension_gives_what_it_does_without_the_gaps(learner, delay):
    gappy = np.where((NARROW != 0) & (np.arange(ROWS)[:, None] % 50 == 7), np.nan, NARROW)
    wide, narrow = (olframe.learn(x, Y, learner, delay=delay) for x in (widened(gappy), gappy))
    assert is_small(wide.player)
    np.testing.assert_allclose(wide.predictions, narrow.predictions, atol=1e-9)
    coefficients = wide.model.coefficients
    assert len(coefficients) == WIDTH
    assert set(np.flatnonzero(coefficients)) <= set(PLACES)
    np.testing.assert_allclose(coefficients[PLACES], narrow.model.coefficients, atol=1e-9)
    np.testing.assert_allclose(wide.model.predict(WIDE), narrow.model.predict(NARROW), atol=1e-9)


def test_saboa_learns_alike_from_a_matrix_a_file_a_game_and_single_rows(tmp_path):
    run, path = olframe.learn(WIDE, Y, "saboa"), libsvm(tmp_path / "rows.libsvm")
    assert is_small(run.player)
    assert np.abs(run.model.coefficients).argmax() == PLACES[-1]
    assert np.mean((run.predictions - Y)[-100:] ** 2) < 0.1 * Y.var()

    from_file = olframe.learn(path, learner="saboa")
    np.testing.assert_array_equal(from_file.predictions, run.predictions)
    played = olframe.play("saboa", f"table:path={path}", meters=[])
    np.testing.assert_array_equal(played.iterate[1 + PLACES], run.model.coefficients[PLACES])

    model = olframe.Model("saboa")
    for t in range(ROWS):
        model.learn_one(WIDE[[t]], Y[t])
        model.predict(WIDE[[-1 - t]])
        if t in (0, 100):
            model.save(tmp_path / "model.olf")
            model = olframe.load(tmp_path / "model.olf")
    np.testing.assert_array_equal(model.coefficients, run.model.coefficients)


def test_each_point_played_and_dense_rows_are_in_the_game_s_coordinates():
    places = 20 * np.arange(USED)
    x = widened(NARROW, places, 4000)
    wide, narrow = (
        olframe.learn(it[:100], Y[:100], "freerex-momentum", keep_weights=True)
        for it in (x, NARROW)
    )
    assert wide.player.numbers is not None
    np.testing.assert_allclose(wide.weights[:, 1 + places], narrow.weights[:, 1:], atol=1e-9)
    wide.model.partial_fit(x[100:].toarray(), Y[100:])
    narrow.model.partial_fit(NARROW[100:], Y[100:])
    np.testing.assert_allclose(wide.model.coefficients[places], narrow.model.coefficients)


def test_wide_dense_rows_are_played_as_they_are():
    x = np.pad(NARROW[:40], ((0, 0), (0, 3000)))
    whole = Player(olframe.resolve("learners", "saboa"), olframe.Game(dim=3200, loss=SQUARE))
    (played := Pass(whole, olframe.Batch(x, Y[:40]))).play(0, 40)
    run = olframe.learn(x, Y[:40], "saboa", intercept=False)
    np.testing.assert_array_equal(run.predictions, played.predictions)


def test_each_class_has_its_coefficients_under_their_own_indices():
    labels = np.digitize(Y, [-1, 1])
    wide, narrow = (olframe.learn(x, labels, "freerex-momentum", "softmax") for x in (WIDE, NARROW))
    assert is_small(wide.player)
    np.testing.assert_allclose(wide.model.coefficients[:, PLACES], narrow.model.coefficients)


def test_hashed_dictionaries_and_series_agree_with_their_tables():
    ids = RANDOM.integers(30, size=120)
    frame = pd.DataFrame({"id": [f"u{k}" for k in ids], "y": ids % 3 + 0.0})
    options = {"learner": "freerex-momentum", "target": "y"}
    table = olframe.learn(frame, hash_bits=22, **options)
    model = olframe.Model("freerex-momentum", hash_bits=22)
    for name, y in frame.itertuples(index=False):
        model.learn_one({"id": name}, y)
    assert is_small(model.stepper.player)
    np.testing.assert_allclose(model.coefficients, table.model.coefficients)

    frame["shop"] = np.resize(["north", "south", "east"], len(frame))
    hashed, named = (
        olframe.learn(frame, by="shop", **options, **more) for more in ({"hash_bits": 22}, {})
    )
    np.testing.assert_allclose(hashed.predictions, named.predictions, atol=1e-9)


def test_a_state_of_format_1_goes_on_with_every_feature():
    learner, game = olframe.resolve("learners", "saboa"), olframe.Game(dim=3, loss=SQUARE)
    saved = export_player(Player(learner, game))
    released = {key: saved[key] for key in ("dim", "tally", "state")}
    rows = olframe.Batch(widened(np.ones((1, 1)), np.array([9999]), 10_000))
    old, new = (import_player(learner, game, it) for it in (released, saved))
    for player in (old := import_player(learner, game, export_player(old)), new):
        Pass(player, rows).play(0, 1)
    assert states.size(old.state) > 10_000 > states.size(new.state)


@pytest.mark.parametrize(
    "damage",
    [{"room": 3}, {"room": 10**9}, {"known": np.array([0, 5, 5])}, {"known": np.array([0, 10**8])}],
)
def test_damaged_numbers_are_refused(damage):
    player = olframe.learn(WIDE[:2], Y[:2], "freerex-momentum").player
    saved = export_player(player)
    with pytest.raises(DamageError, match="numbers clash"):
        import_player(player.learner, player.game, saved | {"numbers": saved["numbers"] | damage})


@attrs.define(slots=False)
class Pinned(SignDescent):
    held: tuple[int, ...] = ()

    def update(self, gradient):
        gradient[list(self.held)] = 0
        super().update(gradient)


def test_a_learner_that_lists_features_is_shown_their_own_indices():
    x = widened(NARROW[:20], 20 * np.arange(USED), 4000)
    free, pinned = (
        olframe.learn(x, Y[:20], Pinned(held=held), intercept=False).model.coefficients[3980]
        for held in ((), (3980,))
    )
    assert pinned == 0 != free


def test_where_features_cannot_be_left_out_long_work_is_refused_with_its_estimate():
    x, y = sparse.vstack([WIDE] * 100), np.tile(Y, 100)
    with pytest.raises(olframe.InputError, match=r"30,000 rows that use 200 .* about \d+ minutes"):
        olframe.learn(x, y, "ogd", domain="simplex")


def test_features_that_would_outgrow_the_memory_are_refused_before_any_is_learned():
    model = olframe.Model("boa-plus")
    x = sparse.csr_array((np.ones(50_000), 100 * np.arange(50_000), 50 * np.arange(1001)))
    with pytest.raises(olframe.InputError, match=r"dimension 50,001 it needs about .* GiB"):
        model.partial_fit(x, np.ones(1000))
