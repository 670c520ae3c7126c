"""A learner around any other, which searches for terms and uses them as far as they pay."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import attrs
import numpy as np

import olframe
from olframe import Array
from olframe_features.calendar import is_calendar_number
from olframe_features.search.algebra import one_thread
from olframe_features.search.basis import MOST_TERMS, Basis, basis
from olframe_features.search.gate import Gate, gate
from olframe_features.search.pairs import Pairs, pairs
from olframe_features.search.selection import DIALS, FIRST_SCORES, Found, Search
from olframe_features.search.window import Window, window

Places = Callable[[], Mapping[str, int]]

FIRST_SEARCH = 16
GROWTH, IDLE_GROWTH = 1.5, 2.0
"""The next search comes when the rows have grown by this factor; later if no term has paid."""
HURRIED_GROWTH = 1.15
"""It comes sooner after a row that the terms were far from foreseeing."""
LONGEST_WAIT = 32_768
ROUNDS = 2
"""A search draws candidates so many times; once, if no term has paid."""
TRIAL_ROWS = 256
SUREST = 3.0
"""After t rows, the next one's logit is held within this plus ln t."""

# The note, before the two learners' own. The first two also number the learners.
REST, PLAIN, OFFSET, BASIS, EXPANDED, BEGUN, NOTES = range(7)
VALUES, CELLS, DIRECTION = range(3)


@attrs.frozen
class Searching(olframe.Learner):
    learner: olframe.Learner
    places: Places = attrs.field(metadata={"parameter": False}, eq=False)
    curves: tuple[str, ...] | None = attrs.field(metadata={"parameter": False})
    """The columns that may have curves, and no other terms are sought; or None, to seek all."""

    def check(self, game: olframe.Game) -> None:
        game.require_features()
        if game.experts or game.budget is not None:
            raise olframe.UnsuitableError("terms are sought among features that are all shown")
        if game.domain.bounded:
            raise olframe.UnsuitableError("terms that are found would not stay in a bounded domain")
        olframe.check_pairing(self.learner, game)

    def plays_in(self, game: olframe.Game) -> olframe.Domain:
        return olframe.Everywhere(free=game.domain.free)

    def note_size(self, game: olframe.Game) -> int:
        return NOTES + 2 * self.learner.note_size(game)

    def initial_state(self, game: olframe.Game) -> "Expansion":
        shown = np.ones(game.dim)
        shown[_coordinates(self.places(), is_calendar_number, game)] = 0.0
        return Expansion(
            olframe.Alike(
                olframe.make_state(self.learner, it) for it in (game.for_member(1), game)
            ),
            basis(game.dim),
            pairs(game),
            window(game),
            gate(),
            gate(),
            np.zeros((*DIALS.shape, 1)),
            FIRST_SCORES.copy(),
            self.curves is None,
            game.loss.binary,
            olframe.scalars(searched=0, due=FIRST_SEARCH),
            olframe.Attached(functools.partial(self._search, game)),
            olframe.zeros(3, 8 * (MOST_TERMS // 8 + 1)),
            np.zeros(self.note_size(game)),
            np.zeros((2, game.dim)),
            shown,
            np.zeros(game.dim),
        )

    def _search(self, game: olframe.Game, state: "Expansion") -> Found:
        """The last terms stand if the rows' numbers are beyond the reach of floating point."""
        last, rows, curves = Found(state.basis, state.path, state.scores), state.window, None
        if self.curves is not None:
            named = self.places() or {it: int(it) for it in self.curves if it.isdecimal()}
            curves = set(_coordinates(named, self.curves.__contains__, game))
        with one_thread(), np.errstate(all="ignore"), contextlib.suppress(np.linalg.LinAlgError):
            fresh = rows.seen.rounds - state.seen.searched
            search = Search(rows.sample(), game, last, curves)
            covers = state.pairs.covers if state.pairs.seen.paying else lambda _: False
            found = search.run(fresh, ROUNDS if state.pays() else 1, covers)
            parts = found.basis.weights, found.basis.inverse_hessian, found.basis.seen.steepest
            if all(np.isfinite(it).all() for it in parts):
                return found
        return last


def _coordinates(
    places: Mapping[str, int], is_wanted: Callable[[str], bool], game: olframe.Game
) -> list[int]:
    wanted = (at + game.intercept for name, at in places.items() if is_wanted(name))
    return [at for at in wanted if at < game.dim]


def searching(
    learner: olframe.Learner, places: Places, curves: tuple[str, ...] | None
) -> Searching:
    """One search serves every feature that asks for one."""
    if not isinstance(learner, Searching):
        return Searching(learner, places, curves)
    is_open = curves is None or learner.curves is None
    return attrs.evolve(learner, curves=None if is_open else (*learner.curves, *curves))  # type: ignore[misc]


@olframe.compiled
class Expansion(NamedTuple):
    """The learner plays twice. PLAIN knows nothing of the terms, and REST learns what they leave.

    One gate mixes the two for the next row, and another for the kept model.
    """

    learners: olframe.Alike
    basis: Basis
    pairs: Pairs
    window: Window
    online: Gate
    kept: Gate
    path: Array
    scores: Array
    crosses: bool
    classifies: bool
    seen: Any
    search: olframe.Attached
    scratch: Array
    scratch_note: Array
    scratch_points: Array
    scratch_shown: Array
    """0 for the calendar's numbers, which would cost the learners more than they tell as lines."""
    scratch_values: Array

    def predict(self, row: olframe.Row, note: Array) -> float:
        note[BEGUN] = self.basis.seen.rows > 0
        self.ask(self.shown(row), note)
        if note[BEGUN] == 0:
            return note[PLAIN]
        near, far = self.basis.evaluate(row, self.scratch[VALUES], self.scratch[CELLS])
        is_far = row.ahead == math.inf
        # Beyond their reach, the lines go on only as far as the plain learner agrees.
        agreed = min(max(note[PLAIN], min(near, far)), max(near, far))
        note[BASIS] = far if is_far else agreed
        note[OFFSET] = note[BASIS] + self.pairs.forecast(row)
        note[EXPANDED] = note[OFFSET] + note[REST]
        if is_far:
            return self.kept.mix(note[PLAIN], note[EXPANDED])
        if self.classifies:
            surest = SUREST + math.log(1 + self.window.seen.rounds)
            note[EXPANDED] = min(max(note[EXPANDED], -surest), surest)
        return self.online.mix(note[PLAIN], note[EXPANDED])

    def ask(self, row: olframe.Row, note: Array) -> None:
        """Note the learners' forecasts. Looping over them compiles each method once."""
        for k in range(REST if note[BEGUN] else PLAIN, 2):
            note[k] = olframe.member(self.learners, k).predict(row, note[self.note_start(k) :])

    def shown(self, row: olframe.Row) -> olframe.Row:
        values = self.scratch_values[: len(row.values)]
        for k in range(len(values)):
            values[k] = row.values[k] * self.scratch_shown[row.column(k)]
        return row.with_values(values, row.awake)

    def note_start(self, k: int) -> int:
        return NOTES + k * (len(self.scratch_note) - NOTES) // 2

    def update(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        note, issued = feedback.note, feedback.issued
        if self.crosses:
            self.pairs.seat(row)
        has_begun = issued[BEGUN] > 0 and note[BEGUN] > 0
        due = has_begun and self.learn_terms(row, feedback)
        for k in range(REST if has_begun else PLAIN, 2):
            offset = issued[OFFSET] if k == REST else 0.0
            own = feedback.for_member(note[k] + offset, self.note_start(k)).shifted(offset)
            due |= olframe.member(self.learners, k).update(self.shown(row), own)
        due |= self.window.record(row, feedback)
        return due or self.window.seen.rounds >= self.seen.due

    def learn_terms(self, row: olframe.Row, feedback: olframe.Feedback) -> bool:
        issued, distant, values = feedback.issued, self.scratch_note, self.scratch[VALUES]
        distant[BEGUN] = 1.0
        self.ask(self.shown(row).lying(math.inf), distant)
        near, far = self.basis.evaluate(row, values, self.scratch[CELLS])
        steady = feedback.note[OFFSET] + distant[REST]
        self.kept.learn(feedback, distant[PLAIN], steady + far - feedback.note[BASIS])
        self.online.learn(feedback, issued[PLAIN], issued[EXPANDED])
        if abs(feedback.slope_at(near)) > feedback.weight * self.basis.seen.steepest:
            self.seen.due = min(self.seen.due, 1 + int(HURRIED_GROWTH * self.seen.searched))
        if near == far:
            self.basis.learn(values, near, feedback, self.scratch[DIRECTION])
        least = feedback.weight * self.basis.seen.least_curvature
        curvature = max(feedback.curvature_at(steady), least)
        return self.crosses and self.pairs.learn(-feedback.slope_at(steady), curvature)

    def iterate(self, out: Array) -> None:
        """The linear part of the next row's forecast."""
        for k in range(2):
            olframe.member(self.learners, k).iterate(self.scratch_points[k])
        self.blend(out, self.online.sums.share)

    def keep(self, out: Array) -> None:
        for state, point in zip(self.learners, self.scratch_points, strict=True):
            getattr(state, "keep", state.iterate)(point)
        self.blend(out, self.kept.sums.share)

    def blend(self, out: Array, share: float) -> None:
        olframe.assign(out, self.scratch_points[PLAIN], 1 - share)
        if share > 0:
            olframe.add_scaled(out, self.scratch_points[REST], share)
            self.basis.add_lines(out, share)

    def terms(self) -> list[olframe.Term]:
        share = float(self.kept.sums.share)
        found = [*self.basis.products(), *self.pairs.terms()] if share else []
        return [olframe.Term(factors, share * coefficient) for factors, coefficient in found]

    def refresh(self) -> "Expansion":
        seen, rounds = self.seen, int(self.window.seen.rounds)
        if rounds < seen.due:
            return self
        found = self.search.value(self)
        pays = self.pays() or rounds < TRIAL_ROWS
        seen.searched = rounds
        seen.due = min(int(rounds * (GROWTH if pays else IDLE_GROWTH)), rounds + LONGEST_WAIT)
        return self._replace(basis=found.basis, path=found.path, scores=found.scores)

    def pays(self) -> bool:
        return self.online.sums.share + self.kept.sums.share > 0

    def findings(self) -> dict[str, Any]:
        """The plain learner's losses are not those of a model that uses the terms."""
        return {"compared_rows": 0, "played_loss": None, "kept_loss": None} if self.pays() else {}

    def is_sound(self) -> bool:
        sizes = len(self.basis.slot_of), len(self.window.since), len(self.pairs.fields)
        return (
            self.path.shape == (*DIALS.shape, len(self.basis.weights))
            and self.scores.shape == DIALS.shape
            and set(sizes) == {self.scratch_points.shape[1]}
            and 0 <= self.seen.searched < self.seen.due
        )
