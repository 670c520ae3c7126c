"""The built-in meters."""

import olframe
from olframe_meters.loss import MeanLoss


@olframe.hookimpl
def olframe_meters() -> dict[str, type[olframe.Meter]]:
    return {
        "loss": MeanLoss,
    }
