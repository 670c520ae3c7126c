"""Sparse regression in which only a few features can be seen each round."""

import attrs

import olframe
from olframe_environments.drawing import MAX_DIM
from olframe_environments.sparse_iid import SparseIID


@attrs.frozen(kw_only=True)
class LimitedIID(SparseIID):
    """`sparse-iid`, but the learner sees only the features that it asks for, up to a budget.

    The others count as 0 in its prediction. Regret is against the best point that sees them all.
    The setting of Foster, Kale & Karloff (2016) and of Kale, Karnin, Liang & Pál (2017).
    """

    dim: int = olframe.between(1, MAX_DIM, 16)
    sparsity: int | None = olframe.positive(attrs.Factory(lambda env: min(3, env.dim), True))
    """How many coefficients are large: 3, or `dim` if that is less."""
    budget: int = olframe.between(1, MAX_DIM, 8)
    """How many features the learner sees a round."""

    def open(self, seed: int) -> olframe.World:
        world = super().open(seed)
        return attrs.evolve(world, game=attrs.evolve(world.game, budget=self.budget))
