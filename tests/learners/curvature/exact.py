"""Data, and projections by a general solver."""

import numpy as np
from scipy import optimize

import olframe

DOMAINS = olframe.Box(-0.3, 0.2), olframe.L2Ball(0.4), olframe.L1Ball(0.5), olframe.Simplex()


def regression(rounds, dim):
    """Correlated features, and a truth outside each of `DOMAINS`."""
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rounds, dim)) + generator.normal(size=(rounds, 1))
    return x, x @ np.linspace(-1, 1.5, dim) + 0.3 * generator.normal(size=rounds)


def bounded_regression(rounds):
    """‖x‖ = 1 and |y| ≤ 1, so on the unit ball ‖g‖ ≤ 4 and the square loss has α = 1/8."""
    generator = np.random.default_rng(0)
    x = generator.choice([-1.0, 1.0], (rounds, 2)) / 2**0.5
    return x, x @ [0.3, -0.4] + generator.choice([-0.5, 0.5], rounds)


def projected(point, matrix, domain):
    """The point of the domain that is nearest in the matrix's norm."""
    dim, region = len(point), domain.region
    if domain.contains(point, 0):
        return point
    if isinstance(domain, olframe.L2Ball):

        def pulled(multiplier):
            return np.linalg.solve(matrix + multiplier * np.eye(dim), matrix @ point)

        return pulled(optimize.brentq(lambda m: np.linalg.norm(pulled(m)) - domain.radius, 0, 1e9))
    lift, bounds, constraints = np.eye(dim), (region.low, region.high), []
    if isinstance(domain, olframe.L1Ball):
        lift, bounds = np.hstack([lift, -lift]), (0, None)
        constraints = {"type": "ineq", "fun": lambda u: domain.radius - u.sum()}
    elif isinstance(domain, olframe.Simplex):
        constraints = {"type": "eq", "fun": lambda u: 1 - u.sum()}
    found = optimize.minimize(
        lambda u: (lift @ u - point) @ matrix @ (lift @ u - point),
        np.zeros(lift.shape[1]),
        jac=lambda u: 2 * (lift @ u - point) @ matrix @ lift,
        method="SLSQP",
        bounds=[bounds] * lift.shape[1],
        constraints=constraints,
        tol=1e-14,
    )
    return lift @ found.x
