"""The built-in learners."""

import olframe
from olframe_learners.descent.adagrad import AdaGrad
from olframe_learners.descent.ogd import OGD
from olframe_learners.experts.ml_poly import MLPoly
from olframe_learners.mix import Mix
from olframe_learners.sparse_boa.boa import BOA


@olframe.hookimpl
def olframe_learners() -> dict[str, type[olframe.Learner]]:
    return {
        "adagrad": AdaGrad,
        "boa": BOA,
        "mix": Mix,
        "ml-poly": MLPoly,
        "ogd": OGD,
    }
