"""Carries what revision 1 of `auto` and its members had learned into their present states."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

import olframe
from olframe import Array
from olframe_learners.auto import filters, row_log, scales
from olframe_learners.auto.opening import Opening
from olframe_learners.combinators.autocorrect import COUNT, ErrorModel
from olframe_learners.combinators.clip import Clipping
from olframe_learners.experts.consensus import MedianWeights
from olframe_learners.experts.inverse_loss import LossRatios
from olframe_learners.experts.ml_poly import MLPolyRule
from olframe_learners.experts.regression import BIAS, FIRST_EXPERT, SLOPE, ExpertFilter
from olframe_learners.parts import horizon_rule
from olframe_learners.parts.constants import DECISIVE, DOUBT, HORIZONS, MOST_EXPERTS, OPENING
from olframe_learners.parts.horizon_rule import STEADY, HorizonRule
from olframe_learners.parts.label_guard import LabelGuard
from olframe_learners.parts.margins import Margins

Saved = dict[str, Any]

# On experts, revision 1 had these lanes, and its filters had these inputs after the intercept.
OLD_POLY, OLD_MEAN, OLD_MEDIAN, OLD_FILTERS = range(4)
OLD_LEVEL, OLD_LAST_LABEL, OLD_DISAGREEMENT, OLD_FIRST_EXPERT = range(1, 5)
OLD_STEADY_FILTER = 1
REACH = 4.0
"""Revision 1 kept no extremes. They are taken to lie this many standard deviations out."""


def migrate_features(state: Any, saved: Saved) -> Any:
    """The members keep their coefficients, and the rules start from the old weights."""
    old = saved.get("blend", saved)
    weights = np.array(old["master"]["rule"]["weights"])
    if "blend" in saved:
        weights *= saved["seen"]["share"]
        weights[0] += 1 - saved["seen"]["share"]
    state = _carried(state, old | {"panel": old["panel"]["member"], "scales": {}})
    _carried(state.surrogate_scale, old["teacher"])
    _carry_scales(state.scales, old["panel"]["scales"])
    _settle(state.guard, old)
    state.labels.seen.rose = state.labels.seen.fell = old["labels"]["seen"]["rounds"] > 0
    state.seen.clipping_votes = DECISIVE if old["seen"]["saved_by_clipping"] > 0 else 0.0
    for bank in _parts(state, filters.Filters):
        bank.seen.residual_squares = math.inf if bank.seen.rounds else 0.0
        for lane in np.flatnonzero(bank.lanes[:, filters.LEVEL_DRIFT] == 0):
            bank.belief(lane).remove(filters.HINT)
    weights = np.pad(weights, (0, len(state.rule.kept) - len(weights)))
    steady = weights * state.rule.steady
    _start_rules(state.rule, old, weights, steady if steady.any() else state.rule.kept)
    if "blend" in saved:  # Its gate stood between the active set and the rest, as two now do.
        for gate in state.rule.gates[0], state.rule.gates[STEADY]:
            gate[horizon_rule.SHARE] = saved["seen"]["share"]
            lead = 2 * saved["seen"]["share"] - 1
            gate[horizon_rule.LEAD] = lead * DECISIVE * old["seen"]["loss"]
    return state


def _carry_scales(new: scales.Scales, old: Saved) -> None:
    used = np.flatnonzero(old["table"][:, 0])
    count, missing, mean, variance = old["table"][used].T
    # A heavy tail can put one of n values √n deviations out.
    reach = np.sqrt(variance * np.maximum(REACH**2, count / REACH))
    fields = missing, mean, variance, count, mean - reach, mean + reach
    new.records.cells[used, : scales.CODE] = np.transpose(fields)
    _carried(new.seen, old["seen"])
    new.seen.reach = used.max(initial=0) + 1


def migrate_experts(state: Any, old: Saved) -> Any:
    """Each regression starts from the weights and the bias that the old filters gave."""
    panel, labels = old["panel"], old["labels"]["seen"]
    rounds, master = panel["seen"]["rounds"], np.array(old["master"]["rule"]["weights"])
    if not rounds:
        return state
    error = math.sqrt(labels["squared_error"])
    last_label = panel["seen"]["last_label"]
    _settle(state.labels, old)
    state.seen.rounds, state.seen.last_label = rounds, last_label
    state.seen.error = max(error, panel["seen"]["spread"])
    for rule in _parts(state, MLPolyRule):
        _carried(rule, panel["poly"]["rule"])
    for median in _parts(state, MedianWeights):
        median.usage[:] = panel["median_usage"]
    for ratios in _parts(state, LossRatios):
        ratios.own[:] = ratios.common[:] = panel["met"] * min(rounds, OPENING) * old["seen"]["loss"]
    for clipping in _parts(state, Clipping):
        _carried(clipping.seen, labels)
    (rule,) = _parts(state, HorizonRule)
    steady = np.zeros(len(rule.kept))
    steady[:2] = master[OLD_POLY] + master[OLD_MEDIAN], master[OLD_MEAN]
    if len(master) == OLD_FILTERS:
        _start_rules(rule, old, [0.0, *master[OLD_MEAN:], master[OLD_POLY]], steady)
        return state

    lanes, bank = master[OLD_FILTERS:], panel["filters"]
    drifts = bank["lanes"][:, filters.LEVEL_DRIFT] > 0
    kept, following = _parts(state, ExpertFilter)
    _start_regression(kept, old, np.eye(len(lanes))[OLD_STEADY_FILTER], error)
    groups = [_shares(lanes, ~drifts), _shares(lanes, drifts)]
    _start_regression(following, old, groups[1], error)
    for model, shares in zip(_parts(state, ErrorModel), groups, strict=True):
        carry = np.clip(shares @ bank["means"][:, OLD_LAST_LABEL], 0.0, 1.0)
        distance = max(bank["slots"][filters.SCALE, OLD_LAST_LABEL], error)
        _carried(model.seen, {"rounds": rounds, "error": error, "distance": distance})
        model.seen.last_label, model.means[0, COUNT - 1] = last_label, carry
        model.covariances[0] /= min(rounds, OPENING)
        # The further the last label lay from the forecasts, the better its coefficient is known.
        model.covariances[0, COUNT - 1, COUNT - 1] *= (error / (distance + 1e-300)) ** 2
    for margin in _parts(state, Margins):
        share = _shares(lanes, np.ones(len(lanes), bool))
        margin.multiple[0] = share @ old["margins"]["multiple"][OLD_FILTERS:]
        margin.error[0] = share @ old["margins"]["error"][OLD_FILTERS:]
        _carried(margin.seen, old["margins"]["seen"])
    steady[2], corrected = lanes.sum(), (lanes @ ~drifts, lanes @ drifts)
    weights = [
        0.0,
        master[OLD_MEAN],
        0.0,
        master[OLD_MEDIAN],
        master[OLD_POLY],
        *corrected,
    ]
    _start_rules(rule, old, weights, steady)
    return state


def _shares(weights: Array, among: Array) -> Array:
    own = weights * among if weights @ among > 0 else 1.0 * among
    return own / own.sum()


def _start_regression(new: ExpertFilter, old: Saved, shares: Array, error: float) -> None:
    """From the old filters, mixed in these shares."""
    panel, bank = old["panel"], old["panel"]["filters"]
    theta = shares @ bank["means"]
    rounds, experts = panel["seen"]["rounds"], len(panel["met"])
    poly, median = panel["poly"]["rule"]["weights"], panel["median_usage"] / rounds
    centres = bank["slots"][filters.CENTRE]
    mean_error = max(error, panel["seen"]["spread"], 1e-100)
    variance = bank["slots"][filters.SCALE, OLD_LEVEL] ** 2
    _carried(
        new.seen,
        {
            "rounds": rounds,
            "level": centres[OLD_LEVEL],
            "level_variance": variance,
            "mean_error": mean_error,
            "error": error,
            "noise": error**2,
            "spread": panel["seen"]["spread"],
        },
    )
    bias = theta[0] - theta[OLD_LAST_LABEL : len(centres)] @ centres[OLD_LAST_LABEL:]
    new.mean[BIAS] = bias / mean_error
    new.mean[SLOPE] = theta[OLD_LEVEL] * math.sqrt(variance + mean_error**2) / mean_error
    new.priors[:FIRST_EXPERT] = new.prior
    new.covariance[BIAS, BIAS] = new.covariance[SLOPE, SLOPE] = min(
        new.prior, 1 / rounds + math.sqrt(new.drift)
    )
    if experts > MOST_EXPERTS:
        return
    own = slice(OLD_FIRST_EXPERT, OLD_FIRST_EXPERT + experts)
    # The old inputs were distances from an anchor, which took the weight that the others left.
    anchor = (poly + median) / 2
    change = np.eye(experts) - anchor[:, None]
    weights = change @ theta[own] + anchor + theta[OLD_DISAGREEMENT] * (poly - median)
    met = panel["met"] / panel["met"].sum()
    slots = slice(FIRST_EXPERT, FIRST_EXPERT + experts)
    new.mean[slots], new.priors[slots] = weights - met, new.prior * met
    covariance = error**2 * np.tensordot(shares, bank["covariances"][:, own, own], 1)
    covariance = change @ covariance @ change.T
    new.covariance[slots, slots] = (covariance + covariance.T) / 2
    new.covariance[:] += np.diag(new.drift * OPENING * new.priors)


def _start_rules(rule: HorizonRule, old: Saved, played: Any, steady: Array) -> None:
    """Give each rule the regrets from which the old weights follow."""
    rounds = old["labels"]["seen"]["rounds"]
    _carried(rule.seen, old["seen"] | {"rounds": rounds, "steady_loss": old["seen"]["loss"]})
    squares = old["master"]["rule"]["squared_regret"]
    deviation, widest = math.sqrt(np.median(squares)), math.sqrt(np.max(squares))
    if not deviation > 0:
        return
    rule.kept[:] = steady / steady.sum()
    for band in range(HORIZONS + 1):
        weights = np.append(rule.kept, 0.0) if band == STEADY else np.append(0.0, played)
        table, gate = rule.rules[band, :, : len(weights)], rule.gates[band]
        # Those without weight start as the furthest behind did.
        table[horizon_rule.WEIGHT] = weights
        table[horizon_rule.SQUARES] = np.where(weights > 0, deviation, widest) ** 2
        table[horizon_rule.REGRET] = np.where(
            weights > 0, deviation * (DOUBT + weights), -deviation
        )
        gate[horizon_rule.LARGEST] = deviation / math.sqrt(min(rounds, OPENING))
        gate[horizon_rule.ROUNDS], gate[horizon_rule.SHARE] = rounds, 1.0
        gate[horizon_rule.LEAD] = 2 * DECISIVE * old["seen"]["loss"]


def _settle(guard: LabelGuard, old: Saved) -> None:
    """The first labels are gone, so they are not audited."""
    seen = old["labels"]["seen"]
    guard.seen.rounds = max(seen["rounds"], OPENING + 1) if seen["rounds"] else 0
    guard.seen.largest = REACH * math.sqrt(seen["squared_error"])


def _carried(new: Any, old: Any) -> Any:
    """`new`, with whatever `old` holds under the same names. Arrays are filled in place."""
    if isinstance(new, np.record):
        for name in old.keys() & set(new.dtype.names or ()):
            new[name] = old[name]
    elif isinstance(new, Opening):
        return _carried_opening(new, old)
    elif isinstance(new, tuple):
        parts = new._asdict()  # type: ignore[attr-defined]
        if "table" in old:
            old = old | {"records": {"cells": old["table"]}}
        carried = {name: _carried(parts[name], old[name]) for name in parts.keys() & old.keys()}
        return new._replace(**carried)  # type: ignore[attr-defined]
    elif isinstance(new, np.ndarray):
        corner = tuple(map(slice, np.minimum(new.shape, old.shape)))
        new[corner] = old[corner]
    return new


def _carried_opening(new: Opening, old: Saved) -> Opening:
    """Revision 1 kept its rows whole, end to end, with each feature at its own coordinate."""
    seen, log = old["seen"], new.log
    count, width = seen["rows"], seen["width"]
    log.seen.closed = seen["closed"]
    if seen["closed"] or not count:
        return new
    kept = old["numbers"][: count * width].reshape(count, width)
    columns = np.flatnonzero(kept.any(axis=0))
    log.places[columns], log.seen.reach = np.arange(1, len(columns) + 1), len(columns)
    values, spare = kept[kept != 0], (0, log.most_features)
    rows = np.zeros((max(seen["next_refit"], count + 1), log.rows.shape[1]))
    rows[:count, row_log.END] = np.count_nonzero(kept, axis=1).cumsum()
    rows[:count, row_log.TARGET] = old["targets"][:count]
    rows[:count, row_log.WEIGHT] = old["weights"][:count]
    log.seen.rows, log.seen.entries = count, len(values)
    entry_places = np.pad(log.places[kept.nonzero()[1]], spare)
    log = log._replace(values=np.pad(values, spare), entry_places=entry_places, rows=rows)
    return new._replace(log=log)


def _parts(state: Any, kind: type) -> Iterator[Any]:
    if isinstance(state, kind):
        yield state
    elif isinstance(state, tuple) and not isinstance(state, olframe.Attached):
        for part in state:
            yield from _parts(part, kind)
