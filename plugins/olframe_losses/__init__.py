"""The built-in losses."""

import olframe
from olframe_losses.classification import Hinge, Logistic, LogLoss
from olframe_losses.counts import Poisson, PoissonRate
from olframe_losses.log_wealth import LogWealth
from olframe_losses.regression import Absolute, Huber, Percentage, Pinball, Square
from olframe_losses.softmax import Softmax


@olframe.hookimpl
def olframe_losses() -> dict[str, type[olframe.Loss]]:
    return {
        "absolute": Absolute,
        "hinge": Hinge,
        "huber": Huber,
        "linear": olframe.Linear,
        "log": LogLoss,
        "log-wealth": LogWealth,
        "logistic": Logistic,
        "percentage": Percentage,
        "pinball": Pinball,
        "poisson": Poisson,
        "poisson-rate": PoissonRate,
        "softmax": Softmax,
        "square": Square,
    }
