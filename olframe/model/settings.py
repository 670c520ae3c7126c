"""From the options to the games that a series' models play."""

from typing import Any

import attrs

from olframe.errors import InputError
from olframe.geometry.domains import Everywhere, Simplex
from olframe.options import ModelOptions
from olframe.protocol.game import Game
from olframe.registry.specs import describe, resolve
from olframe.state.plugins import export_plugin, import_plugin


def resolved(options: ModelOptions, experts: bool) -> ModelOptions:
    """With a plugin in the place of each spec, and the default where none is given."""
    loss = resolve("losses", options.loss or ("pinball" if options.quantiles else "square"))
    if options.quantiles and describe(loss) != "pinball":
        raise InputError("--quantiles sets the loss to pinball at each level: leave out --loss")
    if experts and loss.multinomial:
        raise InputError("the softmax loss is for `learn`: an expert forecasts one number")
    learner = resolve("learners", options.learner or "auto")
    domain = resolve("domains", options.domain or (Simplex() if experts else Everywhere()))
    settings = attrs.evolve(options, learner=learner, loss=loss, domain=domain)
    game = attrs.evolve(games(settings, experts)[0], dim=2)
    if options.domain and domain.bounded and not learner.plays_in(game).bounded:
        raise InputError(f"{describe(learner)} would not stay in {domain}: choose another learner")
    return settings


def games(settings: ModelOptions, experts: bool) -> list[Game]:
    """One, or one for each quantile. Each player has its own dimension."""
    losses = [resolve("losses", f"pinball:tau={level}") for level in settings.quantiles]
    return [
        Game(
            dim=1,
            domain=settings.domain,
            loss=loss.for_experts() if experts else loss,
            experts=experts,
            classes=int(loss.multinomial),
            intercept=not (experts or settings.no_intercept),
        )
        for loss in losses or [settings.loss]
    ]


def export_settings(settings: ModelOptions) -> dict[str, Any]:
    return {name: export_plugin(it) for name, it in attrs.asdict(settings, recurse=False).items()}


def import_settings(saved: dict[str, Any]) -> ModelOptions:
    return ModelOptions(**{name: import_plugin(value) for name, value in saved.items()})
