"""The built-in learners."""

import olframe
from olframe_learners.auto.active_set import ActiveSet
from olframe_learners.auto.auto import Auto
from olframe_learners.auto.kalman import Kalman
from olframe_learners.auto.meta_descent import MetaDescent
from olframe_learners.averaged import Averaged
from olframe_learners.bandits.bandit_gd import BanditGD
from olframe_learners.bandits.exp3 import Exp3
from olframe_learners.combinators.autocorrect import Autocorrect
from olframe_learners.combinators.by_horizon import ByHorizon
from olframe_learners.combinators.clip import Clip
from olframe_learners.combinators.margin import Margin
from olframe_learners.combinators.screen import Screen
from olframe_learners.combinators.standardise import Standardise
from olframe_learners.curvature.adaptive_ogd import AdaptiveOGD
from olframe_learners.curvature.ftl import FTL
from olframe_learners.curvature.metagrad import MetaGrad
from olframe_learners.curvature.ons import ONS
from olframe_learners.descent.adagrad import AdaGrad
from olframe_learners.descent.dual_averaging import RDA, SSR
from olframe_learners.descent.frank_wolfe import FrankWolfe
from olframe_learners.descent.ftrl_proximal import FTRLProximal
from olframe_learners.descent.ogd import OGD
from olframe_learners.descent.optimistic import OptimisticOMD
from olframe_learners.experts.ab_prod import ABProd
from olframe_learners.experts.adahedge import AdaHedge
from olframe_learners.experts.consensus import ExpertMedian, Mean
from olframe_learners.experts.eg import EG
from olframe_learners.experts.ewa import EWA
from olframe_learners.experts.fixed_share import FixedShare
from olframe_learners.experts.hedge import Hedge
from olframe_learners.experts.inverse_loss import InverseLoss
from olframe_learners.experts.inverse_mse import InverseMSE
from olframe_learners.experts.mix import Mix
from olframe_learners.experts.ml_ewa import MLEWA
from olframe_learners.experts.ml_poly import MLPoly
from olframe_learners.experts.ml_prod import MLProd
from olframe_learners.experts.regression import Regression
from olframe_learners.experts.ridge import Ridge
from olframe_learners.experts.squint import Squint
from olframe_learners.freerex.diagonal import FreeRexMomentumDiag
from olframe_learners.freerex.freerex import FreeRex, FreeRexMomentum
from olframe_learners.limited.dantzig import Dantzig
from olframe_learners.limited.foster import Foster
from olframe_learners.parameter_free.cocob import COCOB
from olframe_learners.parameter_free.constrained import Constrained
from olframe_learners.parameter_free.freegrad import FreeGrad
from olframe_learners.parameter_free.kt import KT
from olframe_learners.sparse.comid import COMID
from olframe_learners.sparse.lasso import Lasso
from olframe_learners.sparse.radar import RADAR
from olframe_learners.sparse.saew import SAEW
from olframe_learners.sparse.seqsew import SeqSEW
from olframe_learners.sparse.truncated_gradient import TruncatedGradient
from olframe_learners.sparse_boa.boa import BOA
from olframe_learners.sparse_boa.boa_plus import BOAPlus
from olframe_learners.sparse_boa.cover_boa import CoverBOA
from olframe_learners.sparse_boa.saboa import SABOA
from olframe_learners.sparse_boa.saboa_plus import SABOAPlus
from olframe_learners.sparse_boa.squint_boa import SquintBOA
from olframe_learners.tracking.ader import Ader
from olframe_learners.tracking.saol import SAOL
from olframe_learners.tracking.sword import Sword


@olframe.hookimpl
def olframe_learners() -> dict[str, type[olframe.Learner]]:
    return {
        "ab-prod": ABProd,
        "active-set": ActiveSet,
        "adagrad": AdaGrad,
        "adahedge": AdaHedge,
        "adaptive-ogd": AdaptiveOGD,
        "ader": Ader,
        "auto": Auto,
        "autocorrect": Autocorrect,
        "averaged": Averaged,
        "bandit-gd": BanditGD,
        "boa": BOA,
        "boa-plus": BOAPlus,
        "by-horizon": ByHorizon,
        "clip": Clip,
        "cocob": COCOB,
        "comid": COMID,
        "constrained": Constrained,
        "cover-boa": CoverBOA,
        "dantzig": Dantzig,
        "eg": EG,
        "ewa": EWA,
        "exp3": Exp3,
        "fixed-share": FixedShare,
        "foster": Foster,
        "frank-wolfe": FrankWolfe,
        "freegrad": FreeGrad,
        "freerex": FreeRex,
        "freerex-momentum": FreeRexMomentum,
        "freerex-momentum-diag": FreeRexMomentumDiag,
        "ftl": FTL,
        "ftrl-proximal": FTRLProximal,
        "hedge": Hedge,
        "inverse-loss": InverseLoss,
        "inverse-mse": InverseMSE,
        "kalman": Kalman,
        "kt": KT,
        "lasso": Lasso,
        "margin": Margin,
        "mean": Mean,
        "median": ExpertMedian,
        "meta-descent": MetaDescent,
        "metagrad": MetaGrad,
        "mix": Mix,
        "ml-ewa": MLEWA,
        "ml-poly": MLPoly,
        "ml-prod": MLProd,
        "ogd": OGD,
        "ons": ONS,
        "optimistic-omd": OptimisticOMD,
        "radar": RADAR,
        "rda": RDA,
        "regression": Regression,
        "ridge": Ridge,
        "saboa": SABOA,
        "saboa-plus": SABOAPlus,
        "saew": SAEW,
        "saol": SAOL,
        "screen": Screen,
        "seqsew": SeqSEW,
        "squint": Squint,
        "squint-boa": SquintBOA,
        "ssr": SSR,
        "standardise": Standardise,
        "sword": Sword,
        "truncated-gradient": TruncatedGradient,
    }
