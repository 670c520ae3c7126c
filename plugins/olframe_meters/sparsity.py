"""How sparse the iterate is."""

import attrs
import numpy as np

import olframe


@attrs.define(slots=False)
class Sparsity(olframe.Meter):
    """The fewest coordinates that hold 99% of the iterate's ℓ1 norm, and its exact non-zeros.

    Where the truth is known, it adds that effective support's precision and recall. An intercept
    is not counted.
    """

    default = True

    def start(self, world: olframe.World) -> None:
        self.first, self.truth = int(world.game.intercept), world.truth

    def read(self, standing: olframe.Standing) -> dict[str, float]:
        sizes = np.abs(standing.iterate[self.first :])
        order = np.flatnonzero(sizes)
        order = order[np.argsort(-sizes[order], kind="stable")]
        held = np.append(0, np.cumsum(sizes[order]))
        support = order[: np.searchsorted(held, 0.99 * held[-1])]
        series: dict[str, float] = {"effective_nonzeros": len(support), "nonzeros": len(order)}
        if self.truth is not None and (true := self.truth[self.first :] != 0).any():
            series["precision"] = true[support].sum() / max(len(support), 1)
            series["recall"] = true[support].sum() / true.sum()
        return series
