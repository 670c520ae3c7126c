"""The terms that a kept model has beside its linear part, and their names."""

import math
from collections.abc import Iterable
from typing import Any

from olframe.data.features import Features
from olframe.engine.player import Player
from olframe.protocol.feature import Factor, Term


def kept_terms(player: Player) -> list[list[Term]]:
    """A list, or one for each class. Their coordinates do not count the intercept."""
    states = player.state.members if player.game.classes else [player.state]
    return [terms_of(state, player.game.intercept) for state in states]


def terms_of(state: Any, intercept: bool) -> list[Term]:
    merged: dict[tuple[Factor, ...], float] = {}
    for factors, coefficient in getattr(state, "terms", list)():
        key = tuple(sorted(Factor(at - intercept, *ramp) for at, *ramp in factors))
        merged[key] = merged.get(key, 0.0) + coefficient
    return [Term(*it) for it in merged.items() if it[1]]


def term_names(terms: Iterable[Term], features: Features) -> list[str]:
    """Such as `ramp(area, 40, 65) * town=Bern * missing(age)`."""
    factors = [term.factors for term in terms]
    places = sorted({it.coordinate for own in factors for it in own})
    names = dict(zip(places, features.names(places), strict=True))
    numbers: Any = names if features.nameless else set(features.numbers.values())

    def named(at: int, low: float, high: float, gap: float) -> str:
        if low == high:
            return f"missing({names[at]})"
        if at not in numbers and {low, high} == {0, 1}:
            return f"not {names[at]}" if low else names[at]
        return f"ramp({names[at]}, {low:.12g}, {high:.12g})"

    return [" * ".join(named(*it) for it in own) for own in factors]


def shortened(term: Term) -> Term:
    """For people to read: each ramp's ends keep only the digits that count beside its length."""

    def short(at: int, low: float, high: float, gap: float) -> Factor:
        digits = 2 - math.floor(math.log10(abs(high - low) or 1))
        return Factor(at, round(low, digits) + 0.0, round(high, digits) + 0.0, gap)

    return Term(tuple(short(*it) for it in term.factors), term.coefficient)


def named_terms(terms: list[Term], features: Features) -> dict[str, float]:
    named: dict[str, float] = {}
    for name, term in zip(term_names(terms, features), terms, strict=True):
        named[name] = named.get(name, 0.0) + term.coefficient
    return named
