"""The expert rules against R's opera 1.2.2."""

import numpy as np
import pytest

import olframe

# On the French weekly load: RMSE with the gradient trick, without it, and with sleepers; then the
# final weights. With sleepers opera's BOA departs from its own formula, whose figure this is.
WEEKLY_LOAD = {
    "ml-poly": (1457.476154, 1499.057815, 1620.000211, [0.57711427, 0.42288573, 0]),
    "ml-prod": (1507.073064, 1491.231968, 1647.401604, [0.70340490, 0.24450186, 0.05209325]),
    "boa": (1500.625517, 1492.486882, 1640.269597, [0.72812430, 0.21561411, 0.05626159]),
    "ewa:rate=1e-7": (1450.073572, 1476.981137, 1615.108243, [0.58134299, 0.41649541, 0.00216159]),
    "fixed-share:rate=1e-7,share=0.01": (
        1414.353027,
        1432.284516,
        1561.504686,
        [0.58312080, 0.40075719, 0.01612201],
    ),
}
LOSSES = {"square": "square", "absolute": "absolute", "pinball0.9": "pinball:tau=0.9"}
RULES = {"MLpol": "ml-poly", "BOA": "boa"}


def read(path):
    return np.genfromtxt(path, delimiter=",", skip_header=1, ndmin=2)


def table(shared, name):
    cells = read(shared / "data" / "experts" / f"{name}.csv")
    return cells[:, 1:], cells[:, 0]


def rmse(run):
    return run.final["loss"] ** 0.5


def operas_rmse(shared, method):
    lines = (shared / "reference" / "experts_rmse.csv").read_text().splitlines()
    rows = [line.split(",") for line in lines]
    return {name: float(value) for name, _, _, rule, value in rows if rule == method and value}


@pytest.mark.parametrize("rule", WEEKLY_LOAD)
def test_the_weekly_load(shared, rule):
    forecasts, y = table(shared, "electric_load")
    with_trick, without_trick, with_sleepers, weights = WEEKLY_LOAD[rule]
    run = olframe.aggregate(forecasts, y, rule)
    assert rmse(run) == pytest.approx(with_trick, abs=1e-6)
    assert run.model.coefficients == pytest.approx(weights, abs=1e-8)

    plain = rule + ("," if ":" in rule else ":") + "gradient_trick=false"
    assert rmse(olframe.aggregate(forecasts, y, plain)) == pytest.approx(without_trick, abs=1e-6)

    awake = np.ones(forecasts.shape)
    awake[1::2, 0], awake[2::3, 2] = 0, 0.5
    run = olframe.aggregate(forecasts, y, rule, awake=awake)
    assert rmse(run) == pytest.approx(with_sleepers, abs=1e-6)


def test_every_round_that_opera_printed(shared):
    paths = sorted((shared / "reference" / "opera").glob("*.csv"))
    assert len(paths) >= 7
    for path in paths:
        name, rule, loss = path.stem.rsplit("_", 2)
        run = olframe.aggregate(*table(shared, name), RULES[rule], LOSSES[loss], keep_weights=True)
        expected = read(path)
        np.testing.assert_allclose(run.predictions, expected[:, 0], rtol=1e-9, err_msg=path.name)
        if expected.shape[1] > 1:
            np.testing.assert_allclose(run.weights, expected[:, 1:], rtol=1e-9, err_msg=path.name)


@pytest.mark.parametrize(("rule", "method"), [("ml-prod", "MLprod"), ("boa", "BOA")])
def test_every_table_without_sleepers(shared, rule, method):
    for name, expected in operas_rmse(shared, method).items():
        forecasts, y = table(shared, name)
        if not np.isnan(forecasts).any():
            assert rmse(olframe.aggregate(forecasts, y, rule)) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("rule", "method"), [("ewa", "EWA"), ("fixed-share", "FS")])
def test_calibration_is_about_as_good_as_operas(shared, rule, method):
    ratios = [
        rmse(olframe.aggregate(*table(shared, name), rule)) / expected
        for name, expected in operas_rmse(shared, method).items()
    ]
    assert np.mean(ratios) < 1
    assert max(ratios) < 1.1
