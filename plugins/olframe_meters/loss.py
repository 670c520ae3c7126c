"""The mean loss."""

import attrs

import olframe


@attrs.define(slots=False)
class MeanLoss(olframe.Meter):
    """The mean loss so far, each round counted by its sample weight."""

    default = takes_many_classes = True

    def read(self, standing: olframe.Standing) -> dict[str, float]:
        if standing.total_weight == 0:
            raise olframe.UnsuitableError("no row had both a prediction and a label")
        return {"loss": standing.total_loss / standing.total_weight}
