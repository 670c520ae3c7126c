"""A user's file as the world of an environment, for `play` and `compare`."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import attrs

from olframe.data.inputs import Input
from olframe.data.reader import Reader
from olframe.data.schema import Schema
from olframe.errors import InputError
from olframe.geometry.domains import Domain
from olframe.model.settings import games, resolved
from olframe.model.stepping import coordinate_names
from olframe.options import ModelOptions, TableOptions
from olframe.protocol.batch import Batch
from olframe.protocol.environment import World
from olframe.protocol.loss import Loss


def file_world(
    path: str | os.PathLike[str],
    *,
    experts: bool = False,
    loss: Any = None,
    intercept: bool | None = None,
    domain: Domain | None = None,
    label: float | None = None,
    **options: Any,
) -> World:
    """A file's rows in order, read as `learn` reads them or, with `experts=True`, as `aggregate`.

    The options are those commands' own, for the table. The file is read once to fix the dimension,
    and again each time that the world's batches are drawn. A file with no target needs the `label`
    that every row has.
    """
    given = {name: value for name, value in options.items() if value}
    settings = resolved(ModelOptions(loss=loss, no_intercept=intercept is False), experts)
    schema = Schema.new(experts, TableOptions(**given), settings.loss)
    (game,) = games(settings, experts)
    batches = _Batches(Path(path), schema, game.loss, label, tuple(given))
    rounds, features = sum(map(len, batches)), schema.features
    dim = max(features.width, 1) + game.intercept
    game = attrs.evolve(game, dim=dim, domain=domain or settings.domain, horizon=rounds)
    if game.classes:
        game = attrs.evolve(game, classes=max(len(schema.classes.names), 1))
    if not features.listed().all():
        return World(game, batches)
    return World(game, batches, names=tuple(coordinate_names(features, game.intercept, range(dim))))


@attrs.frozen
class _Batches:
    path: Path
    schema: Schema
    loss: Loss
    label: float | None
    typed: tuple[str, ...]

    def __iter__(self) -> Iterator[Batch]:
        with Input(self.path, self.schema.options, self.typed) as data:
            if data.is_pipe:
                raise InputError("an environment reads its rows more than once, so it needs a file")
            reader = Reader(data, self.schema, self.loss, label=self.label)
            texts = [name for name, kind in reader.roles.left_out.items() if kind == "text"]
            if texts and self.label is not None:  # No summary would say that it was left out.
                raise InputError(f"{reader.name}, column {texts[0]!r} holds text, and not numbers")
            for rows in reader:
                yield rows.batch
