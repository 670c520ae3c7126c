"""The conclusion of Gaillard & Wintenberger."""

from typing import Any

import attrs

import olframe
from olframe_learners.experts.mix import mixture
from olframe_learners.parts.leader import check_leader
from olframe_learners.parts.members import chain
from olframe_learners.sparse_boa.boa_plus import BOAPlus
from olframe_learners.sparse_boa.restarts import OnBall
from olframe_learners.sparse_boa.saboa import SABOA

MEMBERS = SABOA(), BOAPlus()


@attrs.frozen(kw_only=True)
class SABOAPlus(OnBall):
    """A mix of `saboa` and `boa-plus`, for losses that may or may not be i.i.d.

    The conclusion of Gaillard & Wintenberger (2018) proposes it. It has the memory of `boa-plus`.
    Its members have the default tuning, so it has no proven rate but `ml-poly`'s against them.
    """

    overshoot = BOAPlus.overshoot

    def check(self, game: olframe.Game) -> None:
        super().check(game)
        check_leader(game)

    def note_size(self, game: olframe.Game) -> int:
        return sum(1 + member.note_size(game) for member in MEMBERS)

    def on_ball(self, game: olframe.Game, radius: float) -> Any:
        states = [(each.on_ball(game, radius), each.note_size(game)) for each in MEMBERS]
        return mixture(game, chain(states))
