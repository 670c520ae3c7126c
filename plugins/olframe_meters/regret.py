"""Regret against the best fixed point."""

import copy

import attrs

import olframe


class SolvingMeter(olframe.Meter):
    """A default meter with a comparator. Unless it is named, it gives up on a slow one."""

    default, frugal = True, False

    def by_default(self) -> "SolvingMeter":
        meter = copy.copy(self)
        meter.frugal = True
        return meter


@attrs.define(slots=False)
class Regret(SolvingMeter):
    """The total loss, minus that of the domain's best fixed point on the same rounds.

    It may be negative. Under a loss that is neither square nor linear it keeps the rows, and once
    they are many it is read only when the rounds double, and then only at the end.
    """

    def start(self, world: olframe.World) -> None:
        self.game, self.hindsight, self.gap = world.game, world.hindsight, 0.0
        self.past = None if self.hindsight else past_of(world, self.frugal)

    def record(self, played: olframe.RoundsPlayed) -> None:
        if self.past:
            self.past.add(played.batch, played.losses)

    def read(self, standing: olframe.Standing) -> dict[str, float]:
        if self.hindsight:
            return {"regret": standing.total_loss - self.hindsight()}
        assert self.past
        if not worth_solving(self.past, standing):
            return {}
        _, least, self.gap = self.past.best(self.game.domain)
        return {"regret": standing.total_loss - least}

    def remark(self) -> str:
        certified = f", to within {self.gap:.1g}" if self.gap else ""
        return f"against the best fixed point of {self.game.domain}{certified}"


def past_of(world: olframe.World, frugal: bool = False) -> olframe.Past:
    return olframe.Past(world.game, world.opponent if world.oblivious else None, frugal)


def worth_solving(past: olframe.Past, standing: olframe.Standing) -> bool:
    if standing.total_weight == 0:
        raise olframe.UnsuitableError("no row had both a prediction and a label")
    doubled = standing.round.bit_count() == 1
    is_cheap = standing.last or past.effort < (2**31 if doubled else 2**28)
    return past.affords(standing.last) and is_cheap
