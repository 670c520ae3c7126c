"""The built-in learners."""

import olframe
from olframe_learners.auto.active_set import ActiveSet
from olframe_learners.auto.auto import Auto
from olframe_learners.auto.kalman import Kalman
from olframe_learners.auto.meta_descent import MetaDescent
from olframe_learners.descent.adagrad import AdaGrad
from olframe_learners.descent.ftrl_proximal import FTRLProximal
from olframe_learners.descent.ogd import OGD
from olframe_learners.experts.ewa import EWA
from olframe_learners.experts.fixed_share import FixedShare
from olframe_learners.experts.ml_ewa import MLEWA
from olframe_learners.experts.ml_poly import MLPoly
from olframe_learners.experts.ml_prod import MLProd
from olframe_learners.experts.ridge import Ridge
from olframe_learners.mix import Mix
from olframe_learners.sparse_boa.boa import BOA


@olframe.hookimpl
def olframe_learners() -> dict[str, type[olframe.Learner]]:
    return {
        "active-set": ActiveSet,
        "adagrad": AdaGrad,
        "auto": Auto,
        "boa": BOA,
        "ewa": EWA,
        "fixed-share": FixedShare,
        "ftrl-proximal": FTRLProximal,
        "kalman": Kalman,
        "meta-descent": MetaDescent,
        "mix": Mix,
        "ml-ewa": MLEWA,
        "ml-poly": MLPoly,
        "ml-prod": MLProd,
        "ogd": OGD,
        "ridge": Ridge,
    }
