"""What a run leaves."""

import math
from typing import TYPE_CHECKING, Any

import attrs

from olframe.arrays import Array
from olframe.player import Player

if TYPE_CHECKING:
    from olframe.model.model import Model


@attrs.frozen(kw_only=True, eq=False)
class Run:
    learner: str
    env: str
    rounds: int
    seed: int
    final: dict[str, float]
    """Each series' last value."""
    curves: dict[str, Array] = attrs.field(repr=False)
    """`round`, the log-spaced checkpoints, and each series there."""
    absent: dict[str, str] = attrs.field(repr=False)
    """Why a meter was left out."""
    remarks: dict[str, str] = attrs.field(repr=False)
    """What a meter says of its series, such as the comparator."""
    announcements: list[tuple[int, str, str]] = attrs.field(repr=False)
    """The round, topic and message of the learner's last thousand announcements."""
    seconds: float = attrs.field(repr=False)
    """Wall-clock time, any compiling included."""
    interrupted: bool = attrs.field(repr=False)
    player: Player = attrs.field(repr=False)
    predictions: Array | None = attrs.field(default=None, repr=False)
    """From `learn` and `aggregate`: what was predicted for each row before its label was seen."""
    weights: Array | None = attrs.field(default=None, repr=False)
    """From `learn` and `aggregate` with `keep_weights=True`: the point played at each row."""
    bias: Array | None = attrs.field(default=None, repr=False)
    """From `aggregate` with `keep_weights=True`: prediction = Σ weight × forecast + bias."""
    model: "Model | None" = attrs.field(default=None, repr=False)
    """From `learn` and `aggregate`: the model, ready to predict and to learn more."""

    @property
    def iterate(self) -> Array:
        """The point that the learner would play next."""
        return self.player.iterate()

    def plot(
        self, series: str | None = None, *, ax: Any = None, label: str | None = None, **style: Any
    ) -> Any:
        """Draw a series, by default the regret, on matplotlib axes, and return them.

        A learner's bound, if it has one, is the series `regret_bound`. `label` and `style` go
        to matplotlib as they are.
        """
        from olframe.report.labels import Labels
        from olframe.report.record import record_of
        from olframe.report.run_figures import plot

        return plot({label or Labels().drawn(self.learner): [record_of(self)]}, series, ax, **style)

    def as_json(self) -> dict[str, Any]:
        """The run as strict JSON has it, with null for a number that is not finite."""
        return {
            "learner": self.learner,
            "env": self.env,
            "rounds": self.rounds,
            "seed": self.seed,
            "final": {name: value for name, value in self.final.items() if math.isfinite(value)},
            "curves": {
                name: [value if math.isfinite(value) else None for value in curve.tolist()]
                for name, curve in self.curves.items()
            },
            "absent": self.absent,
            "interrupted": self.interrupted,
        }
