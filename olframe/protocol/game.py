"""What a learner may know before round 1."""

from typing import Literal, get_args

import attrs
import numpy as np

from olframe.errors import InputError, UnsuitableError
from olframe.geometry.domains import Domain, Everywhere
from olframe.protocol.loss import Linear, Loss
from olframe.protocol.randomness import Random

MAX_DIM = 2**27
MAX_STATE_BYTES = 4 * 2**30

Revealed = Literal["value", "gradient", "function"]
REVEALED: tuple[Revealed, ...] = get_args(Revealed)
"""What a round may show of its loss, from the least to the most."""
LEARNER_STREAM = 0x6C726E
"""Sets a learner's random numbers apart from those that an environment draws from the same seed."""


@attrs.frozen(kw_only=True)
class Game:
    """Each round's loss is `loss(⟨θ, row⟩, label)`, and the comparator lies in `domain`."""

    dim: int
    domain: Domain = attrs.field(factory=Everywhere)
    loss: Loss = attrs.field(factory=Linear)
    experts: bool = False
    """Rows are experts' forecasts, and an expert may sleep."""
    quantile_experts: bool = False
    """The experts forecast the very quantile that the loss asks for, and not the labels' centre."""
    reacting: bool = False
    """An opponent sees the play and picks any convex loss. The row is its gradient there."""
    intercept: bool = False
    """Coordinate 0, counted in `dim`, is a constant 1 that the engine adds. It is unconstrained."""
    classes: int = 0
    """Under the softmax loss, how many classes there is room for. Each has a θ of its own."""
    budget: int | None = None
    """The learner sees only this many features a round, and chooses which."""
    gradient_bound: float | None = None
    """G, a bound on the gradients' sup norm."""
    strong_convexity: float = 0.0
    """μ, if every round's loss lies above its tangent plus μ/2 times the squared distance."""
    horizon: int | None = None
    """The number of rounds, where it is known."""
    reveals: Revealed = attrs.field()
    """The loss's value at the play; its gradient there too; or the whole function."""
    hints: bool = False
    """Before each play, the learner is offered a guess of the coming gradient."""
    seed: int = 0
    """Of the learner's random numbers. `play` sets it to the run's."""
    stream: int = 0
    """Which of the seed's independent streams is this learner's. Members have their own."""

    @reveals.default
    def _all_that_there_is(self) -> Revealed:
        return "gradient" if self.reacting else "function"

    def __attrs_post_init__(self) -> None:
        if not 1 <= self.dim <= MAX_DIM + self.intercept:
            raise InputError(f"the dimension must be from 1 to {MAX_DIM:,}, not {self.dim:,}")
        if self.reveals not in REVEALED:
            raise InputError(f"a game reveals one of {', '.join(REVEALED)}, not {self.reveals!r}")
        if self.reveals != "function" and (self.experts or self.intercept or self.budget):
            raise InputError(
                f"a game that reveals only the {self.reveals} shows no row,"
                " so it has no sleeping experts, intercept or budget"
            )
        if self.loss.multinomial != (self.classes > 0):
            raise InputError("the softmax loss needs a table of features, labelled with classes")
        if self.intercept:
            object.__setattr__(self, "domain", self.domain.with_intercept())

    def generator(self) -> np.random.Generator:
        """A new generator at the start of the run's own stream. Keep it as an attribute."""
        stream = np.random.SeedSequence(self.seed, spawn_key=(LEARNER_STREAM, self.stream))
        return np.random.Generator(np.random.SFC64(stream))

    def random(self) -> Random:
        """The same stream for a compiled learner. Keep it as a field of the state."""
        return Random(self.generator().bit_generator.state["state"]["state"])

    def for_member(self, number: int) -> "Game":
        """The same game with a stream of its own, for one of a composite's members."""
        stream = np.random.SeedSequence([self.stream, number]).generate_state(1)[0]
        return attrs.evolve(self, stream=int(stream))

    def for_one_class(self) -> "Game":
        """The game as a learner is given it: of two labels, where this one has many classes."""
        return attrs.evolve(self, loss=self.loss.for_one_class(), classes=0)

    @property
    def shows_features(self) -> bool:
        """Whether a prediction may depend on the row. If not, the row is the loss itself."""
        return not self.loss.linear and self.reveals == "function"

    def require_domain(self, *kinds: type[Domain]) -> None:
        if not self.domain.is_a(*kinds):
            wanted = " or ".join(kind.__name__ for kind in kinds)
            raise UnsuitableError(f"it needs the domain {wanted}, not {self.domain}")

    def require_standard_domain(self) -> None:
        """For a learner that needs more of a domain than its projection and its extreme points."""
        if not self.domain.standard:
            raise UnsuitableError(
                f"it needs R^d, a box, a ball or the simplex, and not {self.domain}"
            )

    def require_bounded(self) -> None:
        if not self.domain.bounded:
            raise UnsuitableError("it needs a bounded domain")

    def require_features(self) -> None:
        if not self.shows_features:
            raise UnsuitableError(
                "it needs features and labels, and this game shows only gradients"
            )

    def require_memory(self, numbers: float) -> None:
        """Refuse a state of this many floats if it is too large to hold."""
        if 8 * numbers > MAX_STATE_BYTES:
            raise UnsuitableError(
                f"at dimension {self.dim:,} it needs about {8 * numbers / 2**30:,.1f} GiB"
                f" of memory, and the limit is {MAX_STATE_BYTES // 2**30} GiB"
            )
