"""The built-in features: terms that are made from a row's columns."""

import olframe
from olframe_features.calendar import Calendar
from olframe_features.cross import Cross
from olframe_features.found import AutoFeatures, Curve
from olframe_features.words import Words


@olframe.hookimpl
def olframe_features() -> dict[str, type[olframe.Feature]]:
    return {
        "auto": AutoFeatures,
        "calendar": Calendar,
        "cross": Cross,
        "curve": Curve,
        "words": Words,
    }
