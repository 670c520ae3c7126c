"""`auto` lays its records out to suit the rows, which must change nothing that it learns."""

import numpy as np
import pytest
from scipy import sparse

import olframe


@pytest.mark.parametrize("dim", [5, 16, 61])
def test_dense_and_sparse_rows_may_take_turns(dim, tmp_path):
    rng = np.random.default_rng(dim)
    x = rng.normal(3, size=(600, dim)) * (rng.random((600, dim)) < rng.choice([0.3, 1], dim))
    y = x[:, :3].sum(axis=1) + rng.normal(size=600)
    x[rng.random(x.shape) < 0.02] = np.nan
    whole, model = olframe.learn(x, y).model, olframe.Model()
    for turn, start in enumerate(range(0, 600, 75)):
        rows = x[start : start + 75]
        model.partial_fit(sparse.csr_matrix(rows) if turn % 2 else rows, y[start : start + 75])
        np.testing.assert_allclose(model.predict(sparse.csr_matrix(x)), model.predict(x), atol=1e-9)
        model.save(tmp_path / "model.olf")
        model = olframe.load(tmp_path / "model.olf")
    np.testing.assert_allclose(model.coefficients, whole.coefficients, atol=1e-9)


def test_a_stream_that_turns_very_wide_frees_the_seats_of_its_first_features():
    rng = np.random.default_rng(0)
    x = sparse.random(3000, 400, density=0.02, random_state=1).toarray()
    x[:, :2] = rng.normal(size=(3000, 2))
    model = olframe.learn(x, x[:, 0] - x[:, 1] + 0.1 * rng.normal(size=3000)).model
    roster = model.stepper.player.state.panel.roster
    seated = roster.columns[2 : roster.filters.seen.used]
    assert {1, 2} <= set(seated)
    assert len(seated) <= 14
    assert np.flatnonzero(roster.slot_of).tolist() == sorted(seated)
    assert roster.slot_of[seated].tolist() == list(range(2, 2 + len(seated)))
