import numpy as np
import pytest
from scipy import optimize, sparse
from sklearn.datasets import load_svmlight_file

import olframe
from olframe_learners.curvature.metagrad import MetaGrad
from tests.learners.curvature.exact import DOMAINS, bounded_regression, projected, regression

# Regrets from the classes of DirkvdH/Online-Appendix-MetaGrad (0a99223) on LIBSVM's heart_scale,
# whose loader drops the last feature: by coordinate, at ranks 2, 11 and 26, and in full.
AUTHORS = {12: [30.30, 34.51, 31.57, 31.46, 31.46], 13: [28.86, 33.16, 30.64, 30.51, 30.51]}


@pytest.mark.parametrize("features", AUTHORS)
def test_logistic_regret_is_that_of_the_authors_code(shared, features):
    x, y = load_svmlight_file(str(shared / "data/streams/heart_scale.libsvm"))
    order = np.arange(len(y))
    np.random.RandomState(841992).shuffle(order)
    x, y = np.column_stack([np.ones(len(y)), x.toarray()[:, :features]])[order], y[order]
    best = optimize.minimize(lambda u: np.logaddexp(0, -y * (x @ u)).sum(), np.zeros(features + 1))
    u = best.x
    slab = {"scale": np.linalg.norm(u), "clip": 3 * np.abs(x @ u).max()}
    learners = [
        MetaGrad(version="coordinate", scale=np.abs(u).max(), radius=3 * np.abs(u).max()),
        *(MetaGrad(version="sketched", rank=rank, **slab) for rank in (2, 11, 26)),
        MetaGrad(**slab),
    ]
    losses = [
        olframe.learn(x, y, each, "logistic", intercept=False).final["loss"] for each in learners
    ]
    assert len(y) * np.array(losses) - best.fun == pytest.approx(AUTHORS[features], abs=0.02)


def literal(x, y, domain):
    """The paper's algorithms 1 and 2 under the square loss, with a solver's projections."""
    dim, scale = x.shape[1], domain.diameter(x.shape[1]) / 2
    centre, experts, predictions = domain.project(np.zeros(dim)), {}, []
    largest = total = ratios = reference = 0.0
    for row, label in zip(x, y, strict=True):
        rates = [2.0**i for i in range(-40, 40) if 2 * largest <= 2.0**-i <= 2 * (total + largest)]
        experts = {eta: experts.get(eta, [1.0, centre, np.eye(dim) / scale**2]) for eta in rates}
        tilted = [eta * mass for eta, (mass, _, _) in experts.items()]
        w = np.average([e[1] for e in experts.values()], 0, tilted) if experts else centre
        predictions.append(w @ row)
        g = 2 * (w @ row - label) * row
        span = max(abs((w - domain.extreme(sign * g)) @ g) for sign in (1, -1))
        wider, before = max(largest, span), sum(e[0] for e in experts.values())
        for eta, (mass, point, matrix) in experts.items():
            regret, matrix = (w - point) @ g, matrix + 2 * eta**2 * np.outer(g, g)
            gain = eta * regret * largest / wider
            point = point - eta * (1 - 2 * eta * regret) * np.linalg.solve(matrix, g)
            experts[eta] = [mass * np.exp(gain - gain**2), projected(point, matrix, domain), matrix]
        after = sum(e[0] for e in experts.values())
        total, ratios, largest = total + min(span, largest), ratios + span / wider, wider
        reset = largest > ratios * reference
        reference = largest if reset else reference
        for expert in experts.values():
            expert[0] = 1.0 if reset else expert[0] * before / after
    return predictions


@pytest.mark.parametrize("domain", DOMAINS[1:3], ids=str)
@pytest.mark.parametrize("learner", ["metagrad", "metagrad:version=sketched,rank=5"])
def test_on_a_ball_it_is_the_papers_algorithm(learner, domain):
    x, y = regression(40, 4)
    run = olframe.learn(x, y, learner, intercept=False, domain=domain)
    assert run.predictions == pytest.approx(literal(x, y, domain), abs=1e-3)


@pytest.mark.parametrize("version", ["full", "sketched", "coordinate"])
def test_regret_is_logarithmic_on_a_curved_loss(version):
    x, y = bounded_regression(2**17)
    run = olframe.learn(x, y, MetaGrad(version=version, radius=1), intercept=False)
    excess = (run.predictions - y) ** 2 - (x @ np.linalg.lstsq(x, y)[0] - y) ** 2
    regret = np.cumsum(excess)
    assert regret[-1] < 3 * regret[2**12]  # √T would give 5.7 times.


def test_on_all_of_space_it_needs_no_units():
    x, y = regression(2000, 4)
    plain = olframe.learn(x, y, "metagrad", intercept=False)
    scaled = olframe.learn(x * 2.0**-30, y * 2.0**20, "metagrad", intercept=False)
    assert scaled.predictions * 2.0**-20 == pytest.approx(plain.predictions)
    assert plain.iterate == pytest.approx(np.linalg.lstsq(x, y)[0], abs=0.05)


def test_a_matrix_too_large_is_refused_with_its_size():
    rows = sparse.csr_array(np.ones((1, 100_000)))
    with pytest.raises(olframe.InputError, match=r"about [\d,.]+ GiB"):
        olframe.learn(rows, [1.0], "metagrad")
