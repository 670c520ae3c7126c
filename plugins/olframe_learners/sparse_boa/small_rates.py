"""Five rates that stand for all of Algorithm 1's small ones.

Where η·|R| and η²·V are at most 1, exp(ηR − η²V) is nearly a polynomial in η. So Gaussian
quadrature gives its sum over that rate and all the smaller ones, to a relative error below 10⁻¹².
"""

import functools

import numpy as np

from olframe import Array

NODES = 5
LONGEST = 40
"""Rates after this many add less than the rounding error."""


@functools.cache
def gauss_rules() -> Array:
    """Entry n has the pairs (node, mass) for the sum of e^−j·f(e^−j) over j < n."""
    rules = np.zeros((LONGEST + 1, NODES, 2))
    for count in range(NODES + 1, LONGEST + 1):
        rates = np.exp(-np.arange(count))
        # The nodes are the eigenvalues of multiplying by the rate, among polynomials of low degree.
        basis = np.linalg.qr(np.sqrt(rates)[:, None] * np.vander(rates, NODES, increasing=True))[0]
        nodes, vectors = np.linalg.eigh(basis.T @ (rates[:, None] * basis))
        rules[count] = np.column_stack([nodes, rates.sum() * vectors[0] ** 2])
    return rules
