"""The mirror map of ½‖θ‖_p², whose regret on an ℓ1 ball grows as √ln d when q is about ln d."""

import olframe
from olframe import Array


@olframe.kernel
def steepest(dual: Array, q: int, out: Array) -> float:
    """Write the point of the unit p-ball that is most aligned with `dual`, and return ‖dual‖_q.

    That is sign(z)·(|z|/‖z‖_q)^(q−1), with 1/p + 1/q = 1. A whole q lets the powers vectorise.
    """
    top = olframe.largest_magnitude(dual)
    if top < 1e-300:
        olframe.fill(out, 0.0)
        return 0.0
    unit = 1 / top
    olframe.assign(out, dual, unit)
    for _ in range(q - 2):
        for j in range(len(out)):
            out[j] *= abs(dual[j]) * unit
    norm = (olframe.dot(out, dual) * unit) ** (1 / q)
    olframe.rescale(out, norm ** (1 - q))
    return top * norm
