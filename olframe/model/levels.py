"""A learner for each level of quantile, over many series."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

from olframe.data.schema import Schema
from olframe.engine.bank import Bank, Turns
from olframe.engine.classwise import fitted, scores_in
from olframe.engine.loop import PREDICT, STEP
from olframe.geometry.vectors import Array
from olframe.model.backlog import Backlog
from olframe.model.consensus import WILD, median
from olframe.model.terms import kept_terms
from olframe.protocol.feature import Term
from olframe.protocol.findings import Findings
from olframe.protocol.game import Game
from olframe.protocol.learner import Learner
from olframe.state.banks import export_bank, import_bank
from olframe.state.damage import require

REACH = 0.25
"""Levels share their weights by a Gaussian kernel with this standard deviation."""


class Plan(NamedTuple):
    """Some rows, and the steps to take on them."""

    rows: Backlog
    steps: Array
    ahead: Array
    """Each row's horizon."""

    @property
    def forecast(self) -> Array:
        """The rows that these steps forecast."""
        return self.steps[self.steps & PREDICT > 0] // STEP


class Mix(NamedTuple):
    predictions: Array
    """By row and level."""
    weights: Array
    """By row, level and expert. There are no experts here unless their weights were asked for."""


class Levels:
    """A bank of states for each game. `name` sets its notes apart from those of another."""

    def __init__(self, name: str, learner: Learner, games: Sequence[Game], schema: Schema) -> None:
        self.name, self.learner, self.games, self.schema = name, learner, games, schema
        self._banks: list[Bank] = []
        self._neighbours = None
        if games[0].quantile_experts and len(games) > 1:
            levels = np.array([game.loss.tau for game in games])  # type: ignore[attr-defined]
            self._neighbours = np.exp(-(((levels[:, None] - levels) / REACH) ** 2) / 2)

    @property
    def banks(self) -> list[Bank]:
        """They are made once the schema has its first features."""
        if not self._banks:
            features = self.schema.features
            width = max(features.width if features.nameless else features.first_width, 1)
            games = [attrs.evolve(game, dim=width + game.intercept) for game in self.games]
            declared = getattr(self.schema.classes, "declared", 0)
            games = [attrs.evolve(it, classes=it.classes and max(declared, 1)) for it in games]
            self._banks = [Bank(self.learner, game, declared) for game in games]
        if self.games[0].classes:
            self._banks[0].make_class_room(len(self.schema.classes.names))
        return self._banks

    def play(self, plan: Plan, members: Array, weighed: bool) -> Mix:
        rows, turns, shares = plan.rows, Turns.of(plan.steps, members), self._neighbours is not None
        played = []
        for level, bank in enumerate(self.banks):
            notes = rows.note(f"{self.name} {level}", bank.note_size)
            played.append(
                bank.play(rows.forecasts(level), turns, plan.ahead, notes, weighed | shares)
            )
        mix = Mix(*(np.stack(parts, axis=1) for parts in zip(*played, strict=True)))
        if classes := bank.game.classes:
            named = max(len(self.schema.classes.names), 1)  # A refused row may have made more room.
            mix = mix._replace(predictions=scores_in(notes, classes)[:, :named])
        if shares and rows.by_level is not None:
            mix = self._shared(mix, rows.by_level)
        return mix if weighed else mix._replace(weights=mix.weights[:, :, :0])

    def points(self, member: int) -> Array:
        """The kept models, with an entry for each of the schema's features."""
        size = self.games[0].intercept + self.schema.features.width
        points = np.array([fitted(bank.player(member).kept(), size) for bank in self.banks])
        if self.games[0].classes:
            return points[0, self.classes(member)[1]]
        if self._neighbours is None:
            return points
        return self._neighbours @ points / self._neighbours.sum(axis=1, keepdims=True)

    def terms(self, member: int) -> list[list[Term]]:
        terms = [own for bank in self.banks for own in kept_terms(bank.player(member))]
        return [terms[k] for k in self.classes(member)[1]] if self.games[0].classes else terms

    def classes(self, member: int) -> tuple[Sequence[Any], Array]:
        """Under softmax, the labels and the numbers of the classes that a member has met."""
        known: Any = self.schema.classes
        return known.among(self.banks[0].player(member).state.met)

    def biases(self, member: int) -> Array:
        experts = self.schema.experts
        return np.array([bank.player(member).bias() if experts else 0.0 for bank in self.banks])

    def findings(self, member: int) -> Findings:
        """The levels see the same labels, so the middle one speaks for them."""
        return self.banks[len(self.banks) // 2].findings(member)

    def forget(self, members: Array) -> None:
        for bank, member in itertools.product(self._banks, members.tolist()):
            bank.members.pop(member, None)

    def export(self) -> list[Any]:
        return list(map(export_bank, self.banks))

    def restore(self, saved: Sequence[Any], rows: Backlog | None) -> None:
        """Notes that an earlier revision of the learner wrote are dropped from the `rows`."""
        width = self.schema.features.width
        most = width if self.schema.experts else 2 * (width + 1) + 1
        for level, (bank, part) in enumerate(zip(self.banks, saved, strict=True)):
            is_stale, name = import_bank(bank, part, most), f"{self.name} {level}"
            if bank.game.classes and bank.members:
                bank.make_class_room(max(bank.player(it).game.classes for it in bank.members))
            if rows and is_stale:
                rows.notes.pop(name, None)
            elif rows and name in rows.notes and bank.game.classes:
                rows.note(name, bank.note_size)
            elif rows and name in rows.notes:
                require(rows.notes[name].shape[1] == bank.note_size, "a note has the wrong size")

    def _shared(self, mix: Mix, forecasts: Array) -> Mix:
        """Each level takes up its neighbours' weights, for the experts that it can use itself."""
        assert self._neighbours is not None
        played, distances = ~np.isnan(mix.predictions), forecasts - mix.predictions[:, :, None]
        masses = np.maximum(played @ self._neighbours, 1e-300)[:, :, None]
        changes = self._neighbours @ mix.weights / masses - mix.weights
        is_tame = np.abs(distances) <= WILD * median(np.abs(distances))[:, :, None]
        changes *= is_tame | (mix.weights != 0)
        predictions = mix.predictions + np.nansum(changes * distances, axis=2)
        return Mix(predictions, changes + mix.weights * (1 - changes.sum(axis=2, keepdims=True)))
