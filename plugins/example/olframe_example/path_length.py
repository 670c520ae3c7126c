import attrs
import numpy as np

import olframe


@attrs.define(slots=False)
class PathLength(olframe.Meter):
    """How far the iterate has travelled: Σ‖θ_t − θ_{t−1}‖₂."""

    needs_iterates = True

    def start(self, world: olframe.World) -> None:
        self.length, self.last = 0.0, np.empty((0, 0))

    def record(self, played: olframe.RoundsPlayed) -> None:
        assert played.iterates is not None
        # A stream's dimension may have grown since the last block.
        last = np.pad(self.last, ((0, 0), (0, played.iterates.shape[1] - self.last.shape[1])))
        steps = np.linalg.norm(np.diff(played.iterates, axis=0, prepend=last), axis=1)
        # Added in order, the steps give the same bits wherever the engine cuts the rounds.
        self.length = np.cumsum([self.length, *steps])[-1]
        self.last = played.iterates[-1:].copy()

    def read(self, standing: olframe.Standing) -> dict[str, float]:
        return {"path_length": self.length}
