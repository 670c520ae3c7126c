"""What `play`, `learn`, `aggregate` and `predict` return."""

import copyreg
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import attrs

from olframe.comparators.verdict import Verdict
from olframe.engine.player import Player
from olframe.errors import InputError
from olframe.geometry.vectors import Array
from olframe.protocol.result import Result
from olframe.state.players import export_player, import_player

# A player holds addresses, which mean nothing to another process. It goes as its saved state.
copyreg.pickle(Player, lambda it: (import_player, (it.learner, it.game, export_player(it))))


@attrs.frozen(kw_only=True, eq=False)
class Run(Result):
    """The engine's result, with the ways to draw it and to take it further."""

    predictions: Array | None = attrs.field(default=None, repr=False)
    """What was predicted for each row before its label was seen. Each quantile has a column."""
    weights: Array | None = attrs.field(default=None, repr=False)
    """The experts' weights in each forecast; with `keep_weights=True`, any point played."""
    bias: Array | None = attrs.field(default=None, repr=False)
    """Beside the experts' weights: prediction = Σ weight × forecast + bias."""
    model: Any = attrs.field(default=None, repr=False)
    """The `Model` or the `Group`, ready to predict and to learn more."""
    notes: Sequence[str] = attrs.field(default=(), repr=False)
    """What the command's summary would say of the rows and the columns."""
    tables: Mapping[str, Callable[[], Any]] = attrs.field(factory=dict, repr=False)
    _verdict: Verdict | Callable[[], Verdict | None] | None = attrs.field(default=None, repr=False)
    """Arrays are judged only on demand, since that can cost more than learning them."""

    @functools.cached_property
    def verdict(self) -> Verdict | None:
        """Of `aggregate`: whether the forecasts beat the experts' mean. `print` gives the sentence.

        None if no row could be scored.
        """
        return self._verdict() if callable(self._verdict) else self._verdict

    @classmethod
    def of(cls, result: Result, **more: Any) -> Self:
        return cls(**attrs.asdict(result, recurse=False), **more)

    def frame(self, name: str) -> Any:
        """`predictions`, `weights`, `coefficients` or `scores`, as a table.

        A verdict adds `series` and `horizons`, worst first.

        It is a frame of the library that the data came in, with that frame's keys and index; and
        for a file or an array it is a `pyarrow.Table`.
        """
        if name not in self.tables:
            hint = ". An array's weights need keep_weights=True" if name == "weights" else ""
            raise InputError(f"this run has the tables {list(self.tables)}, and not {name!r}{hint}")
        return self.tables[name]()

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
