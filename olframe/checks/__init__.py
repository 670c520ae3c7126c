"""Checks that a plugin keeps the protocol, for `olframe check` and for a package's own tests."""

import contextlib
import difflib
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import attrs

from olframe import jit
from olframe.checks import domains, environments, features, learners, losses, meters
from olframe.checks.trials import Candidate
from olframe.checks.verdicts import CheckFailed, NotApplicable
from olframe.errors import InputError
from olframe.jit.interpreter import at_most
from olframe.jit.mistakes import culprit
from olframe.protocol.parameters import parameters_of
from olframe.registry.plugins import KINDS, Kind, installed
from olframe.registry.specs import BASES, describe, find_class, parse, resolve

__all__ = ["Case", "CheckFailed", "NotApplicable", "Verdict", "cases"]

CHECKS: dict[Kind, tuple[Callable[[Any], None], ...]] = {
    "learners": learners.CHECKS,
    "environments": environments.CHECKS,
    "meters": meters.CHECKS,
    "losses": losses.CHECKS,
    "domains": domains.CHECKS,
    "features": features.CHECKS,
}


Mode = Literal["interpreted", "compiled"]
MODES: tuple[Mode, ...] = "interpreted", "compiled"
INTERPRETED_STEPS = 500_000
"""Where a check also runs compiled, this keeps a heavy learner from being interpreted for hours."""


class Verdict(NamedTuple):
    status: Literal["passed", "failed", "skipped"]
    reason: str = ""


@attrs.frozen
class Case:
    """One check of one plugin."""

    plugin: str
    check: Callable[[Any], None]
    subject: Any
    modes: Sequence[Mode] = MODES

    @property
    def name(self) -> str:
        return self.check.__name__.replace("_", " ")

    def __str__(self) -> str:
        return f"{self.plugin} {self.name}"

    def run(self) -> None:
        """Raise `CheckFailed`, or `NotApplicable`, which pytest counts as a skip."""
        if "compiled" not in self.modes:
            with jit.interpreted():
                return self.check(self.subject)
        if "interpreted" in self.modes:
            # This finds by line a bad index, with which compiled code would crash or pass.
            with jit.interpreted(), at_most(INTERPRETED_STEPS):
                self.check(self.subject)
        return self.check(self.subject)

    def outcome(self) -> Verdict:
        """Run the check. Whatever the plugin raises is a failure."""
        try:
            self.run()
        except NotApplicable as error:
            return Verdict("skipped", str(error))
        except Exception as error:
            reason = str(error) if isinstance(error, CheckFailed) else _explain(error)
            return Verdict("failed", " ".join([reason, *getattr(error, "__notes__", ())]).strip())
        return Verdict("passed")


def cases(*plugins: Any, kinds: int | None = None, modes: Sequence[Mode] = MODES) -> list[Case]:
    """Every check of these plugins, each a spec, a class or an object. Nothing runs yet.

    A learner is tried in every kind of game that it accepts. Each kind of row compiles apart
    (hidden, dense, sparse, experts', an opponent's), so `kinds` can keep to the first few.
    By default a check runs interpreted, for a few seconds at most, and then compiled. With one of
    the two `modes` it runs whole in that one.

        @pytest.mark.parametrize("case", cases("my-learner", "my-loss"), ids=str)
        def test_conformance(case):
            case.run()
    """
    if not modes or set(modes) - set(MODES):
        raise InputError(f"modes is a list of one or both of {' and '.join(MODES)}")
    found = []
    for spec in plugins:
        for kind in _kinds_of(spec):
            plugin = resolve(kind, spec)
            subject = Candidate(plugin, kinds) if kind == "learners" else plugin
            subject = plugin.for_one_class() if kind == "losses" else subject
            found += [Case(describe(spec), check, subject, modes) for check in CHECKS[kind]]
    return found


def _kinds_of(spec: Any) -> list[Kind]:
    if not isinstance(spec, str):
        cls = spec if isinstance(spec, type) else type(spec)
        return [kind for kind in KINDS if issubclass(cls, BASES[kind])] or ["learners"]
    name, kinds = parse(spec)[0], []
    for kind in KINDS:
        with contextlib.suppress(InputError):
            find_class(kind, name)
            kinds.append(kind)
    if kinds:
        # Kinds may share a name, and then its parameters say which is meant.
        keys = {key for key, _ in parse(spec)[1]}
        return [it for it in kinds if keys <= parameters_of(find_class(it, name)).keys()] or kinds
    # Resolving it as the kind of the nearest name gives the most helpful refusal.
    known = {each: kind for kind in KINDS for each in installed().classes[kind]}
    return [known[each] for each in difflib.get_close_matches(name, known, 1)] or ["learners"]


def _explain(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    place = culprit(error)
    return f"{type(error).__name__} at {place.filename}:{place.lineno}: {error}\n    {place.line}\n"
