import cvxpy as cp
import numpy as np
import pytest

import olframe

RNG = np.random.default_rng(0)
CONSTRAINTS = {
    olframe.Simplex(): lambda v: [v >= 0, cp.sum(v) == 1],
    olframe.L1Ball(0.7): lambda v: [cp.norm1(v) <= 0.7],
    olframe.L1Ball(0.7, free=1): lambda v: [cp.norm1(v[1:]) <= 0.7],
    olframe.L2Ball(0.7): lambda v: [cp.norm2(v) <= 0.7],
    olframe.Box(-0.2, 0.5): lambda v: [v >= -0.2, v <= 0.5],
}


@pytest.mark.parametrize("domain", CONSTRAINTS, ids=repr)
@pytest.mark.parametrize("spread", [0.01, 1])
def test_projections_agree_with_a_convex_solver(domain, spread):
    point, variable = RNG.normal(0, spread, 9), cp.Variable(9)
    for norm in (np.ones(9), RNG.lognormal(0, 2, 9)):
        distance = cp.sum(cp.multiply(norm, (variable - point) ** 2))
        least = cp.Problem(cp.Minimize(distance), CONSTRAINTS[domain](variable)).solve("CLARABEL")
        projected = domain.project(point)
        if (norm != 1).any():
            domain.region.project_in_norm(projected := point.copy(), norm.copy())
        assert domain.contains(projected)
        assert norm @ (projected - point) ** 2 == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("domain", [d for d in CONSTRAINTS if not d.free], ids=repr)
def test_extreme_points_agree_with_a_convex_solver(domain):
    gradient, variable = RNG.normal(size=9), cp.Variable(9)
    least = cp.Problem(cp.Minimize(gradient @ variable), CONSTRAINTS[domain](variable)).solve()
    assert gradient @ domain.extreme(gradient) == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("far", [1e9, 1e40])
def test_a_distant_point_still_lands_inside(far):
    point = far * np.array([1.0, 1.0, -0.5])
    assert olframe.Simplex().project(point) == pytest.approx([0.5, 0.5, 0])
    assert olframe.L1Ball().project(-point) == pytest.approx([-0.5, -0.5, 0])
