import numpy as np
import pytest

import olframe
from olframe.comparators import past
from olframe.engine.meters import choose_meters


def test_a_slow_comparator_under_a_kink_is_found_only_if_its_meter_is_named(monkeypatch):
    x = np.random.default_rng(0).normal(size=(300, 5))

    def run(meter, loss="absolute"):
        return olframe.learn(x, x[:, 0] ** 2, "ogd", loss, meters=[meter])

    unnamed, named = choose_meters(None)["regret"], run("regret").final["regret"]
    assert run(unnamed).final["regret"] == pytest.approx(named)
    monkeypatch.setattr(past, "KINKED_EFFORT", 1e7)
    assert "ask for it by name with --meter" in run(unnamed).absent["regret"]
    assert run("regret").final["regret"] == named
    assert "regret" in run(unnamed, "huber").final


def test_a_dense_answer_in_a_thousand_dimensions_is_not_tried_by_default(monkeypatch):
    x = np.random.default_rng(0).normal(size=(50, 1000))
    monkeypatch.delattr(past.Past, "best")
    run = olframe.learn(x, x[:, 0], "ogd", "absolute", meters=[choose_meters(None)["regret"]])
    assert "regret" in run.absent
