from .announcements import announce as announce
from .api.fitting import aggregate as aggregate, learn as learn, predict as predict
from .api.functions import Functions as Functions
from .api.playing import play as play
from .api.run import Run as Run
from .api.world import file_world as file_world
from .comparators.certificate import Optimum as Optimum
from .comparators.descent import minimise_risk as minimise_risk
from .comparators.empirical import minimise as minimise
from .comparators.oracles import oracles as oracles
from .comparators.past import Past as Past
from .comparators.quadratic import minimise_quadratic as minimise_quadratic
from .comparators.rivals import Rivals as Rivals
from .comparators.scores import Scores as Scores
from .engine.pairing import check_pairing as check_pairing, make_state as make_state
from .engine.sleeping import share_among_awake as share_among_awake
from .engine.states import overlay as overlay
from .errors import (
    InputError as InputError,
    RowError as RowError,
    UnsuitableError as UnsuitableError,
)
from .geometry.averaging import accelerability as accelerability
from .geometry.domains import (
    Box as Box,
    Domain as Domain,
    Everywhere as Everywhere,
    L1Ball as L1Ball,
    L2Ball as L2Ball,
    Simplex as Simplex,
)
from .geometry.projections import Region as Region
from .geometry.vectors import (
    Array as Array,
    add_scaled as add_scaled,
    assign as assign,
    dot as dot,
    exp as exp,
    fill as fill,
    largest as largest,
    largest_magnitude as largest_magnitude,
    padded as padded,
    rescale as rescale,
    soft_threshold as soft_threshold,
    total as total,
    within as within,
    zeros as zeros,
)
from .jit import (
    Attached as Attached,
    compiled as compiled,
    kernel as kernel,
    scalars as scalars,
    simd as simd,
)
from .jit.alike import Alike as Alike, member as member
from .model.frozen import Frozen as Frozen
from .model.group import Group as Group, load as load
from .model.model import Model as Model
from .protocol.batch import Batch as Batch
from .protocol.environment import (
    Environment as Environment,
    Opponent as Opponent,
    Risk as Risk,
    World as World,
)
from .protocol.events import (
    Announced as Announced,
    Checkpoint as Checkpoint,
    RoundsPlayed as RoundsPlayed,
    RunFinished as RunFinished,
    RunStarted as RunStarted,
)
from .protocol.feature import (
    ColumnKind as ColumnKind,
    Derived as Derived,
    Factor as Factor,
    Feature as Feature,
    Term as Term,
)
from .protocol.findings import Findings as Findings
from .protocol.game import Game as Game, Revealed as Revealed
from .protocol.hookspecs import hookimpl as hookimpl
from .protocol.learner import (
    Learner as Learner,
    RoundLoss as RoundLoss,
    State as State,
)
from .protocol.loss import Linear as Linear, Loss as Loss
from .protocol.meter import Meter as Meter, Standing as Standing
from .protocol.parameters import between as between, positive as positive
from .protocol.randomness import Random as Random
from .protocol.rows import (
    DenseRow as DenseRow,
    Feedback as Feedback,
    Row as Row,
    SparseRow as SparseRow,
    full_row as full_row,
)
from .registry.specs import resolve as resolve
from .sweep.comparing import compare as compare
from .sweep.comparison import Comparison as Comparison
