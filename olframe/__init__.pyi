from .announcements import announce as announce
from .arrays import (
    Array as Array,
    add_scaled as add_scaled,
    assign as assign,
    dot as dot,
    exp as exp,
    fill as fill,
    largest as largest,
    largest_magnitude as largest_magnitude,
    rescale as rescale,
    soft_threshold as soft_threshold,
    total as total,
    zeros as zeros,
)
from .averaging import accelerability as accelerability
from .batch import Batch as Batch
from .domains import (
    Box as Box,
    Domain as Domain,
    Everywhere as Everywhere,
    L1Ball as L1Ball,
    L2Ball as L2Ball,
    Simplex as Simplex,
)
from .environment import (
    Environment as Environment,
    Opponent as Opponent,
    Risk as Risk,
    World as World,
)
from .errors import (
    InputError as InputError,
    RowError as RowError,
    UnsuitableError as UnsuitableError,
)
from .events import (
    Announced as Announced,
    Checkpoint as Checkpoint,
    RoundsPlayed as RoundsPlayed,
    RunFinished as RunFinished,
    RunStarted as RunStarted,
)
from .game import Game as Game
from .hookspecs import hookimpl as hookimpl
from .jobs.world import file_world as file_world
from .learner import (
    Learner as Learner,
    State as State,
    check_pairing as check_pairing,
    make_state as make_state,
)
from .loss import Linear as Linear, Loss as Loss
from .meter import Meter as Meter, Standing as Standing
from .model.fitting import aggregate as aggregate, learn as learn
from .model.model import Model as Model, load as load
from .native import Attached as Attached, compiled as compiled, kernel as kernel, scalars as scalars
from .optimum.certificate import Optimum as Optimum
from .optimum.descent import minimise_risk as minimise_risk
from .optimum.empirical import minimise as minimise
from .optimum.oracles import oracles as oracles
from .optimum.past import Past as Past
from .optimum.quadratic import minimise_quadratic as minimise_quadratic
from .parameters import between as between, positive as positive
from .playing import play as play
from .projections import Region as Region
from .rows import (
    DenseRow as DenseRow,
    Feedback as Feedback,
    Row as Row,
    SparseRow as SparseRow,
    full_row as full_row,
)
from .run import Run as Run
from .sleeping import share_among_awake as share_among_awake
from .specs import resolve as resolve
from .states import overlay as overlay
from .sweep.comparing import compare as compare
from .sweep.comparison import Comparison as Comparison
