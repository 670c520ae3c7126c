"""A model learns all of a call's rows or, if one is refused, none."""

import copy
from collections.abc import Iterable
from typing import Any

from olframe.model.stepping import Stepper
from olframe.protocol.batch import Batch
from olframe.state.players import export_player


class Undo:
    """Make it before the rows are encoded, and pass them through `guard` to be learned."""

    def __init__(self, stepper: Stepper) -> None:
        self._stepper, self._player, self._engine = stepper, stepper.player, stepper.engine
        self._saved: dict[str, Any] | None = None

    def guard(self, x: Any, batches: Iterable[Batch]) -> Iterable[Batch]:
        """To undo takes a copy of the state. Few rows are cheaper to try out beforehand."""
        stepper, player = self._stepper, self._player
        if player is None or player is not stepper.player:
            return batches
        game = player.game
        is_wider = not hasattr(x, "indptr") and x.shape[1] + game.intercept > game.dim
        are_few = x.size < 10 * game.dim and not (is_wider or stepper.class_room > game.classes)
        if not are_few:
            self._saved = copy.deepcopy(export_player(player))
        if are_few or stepper.running().watched:  # What subscribers were told cannot be undone.
            stepper.try_out(player, batches := list(batches))
        return batches

    def roll_back(self) -> None:
        stepper, engine = self._stepper, self._engine
        stepper.player = stepper.imported(self._saved) if self._saved else self._player
        stepper.engine = engine
        if engine and stepper.player:
            engine.player = stepper.player
