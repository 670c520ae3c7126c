"""The whole plugin contract."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    from olframe.geometry.domains import Domain
    from olframe.protocol import events
    from olframe.protocol.environment import Environment
    from olframe.protocol.feature import Feature
    from olframe.protocol.learner import Learner
    from olframe.protocol.loss import Loss
    from olframe.protocol.meter import Meter

hookspec = pluggy.HookspecMarker("olframe")
hookimpl = pluggy.HookimplMarker("olframe")


@hookspec
def olframe_learners() -> "Mapping[str, type[Learner]] | None":
    """Learner classes, by name."""


@hookspec
def olframe_environments() -> "Mapping[str, type[Environment]] | None":
    """Environment classes, by name."""


@hookspec
def olframe_meters() -> "Mapping[str, type[Meter]] | None":
    """Meter classes, by name."""


@hookspec
def olframe_losses() -> "Mapping[str, type[Loss]] | None":
    """Loss classes, by name."""


@hookspec
def olframe_domains() -> "Mapping[str, type[Domain]] | None":
    """Domain classes, by name."""


@hookspec
def olframe_features() -> "Mapping[str, type[Feature]] | None":
    """Feature classes, by name."""


@hookspec
def olframe_run_started(event: "events.RunStarted") -> None:
    """Before round 1."""


@hookspec
def olframe_rounds_played(event: "events.RoundsPlayed") -> None:
    """After each block of rounds."""


@hookspec
def olframe_checkpoint(event: "events.Checkpoint") -> None:
    """When the meters have been read: thrice in each doubling of the rounds, and at the end."""


@hookspec
def olframe_announced(event: "events.Announced") -> None:
    """When a learner announces something, such as a restart, or when compiling begins."""


@hookspec
def olframe_run_finished(event: "events.RunFinished") -> None:
    """After the last checkpoint."""
