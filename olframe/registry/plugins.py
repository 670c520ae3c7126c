"""The installed plugins."""

import difflib
import functools
import itertools
import sys
import threading
from collections.abc import Callable, Iterable, Mapping
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType
from typing import Any, Literal, NamedTuple, get_args

import attrs
import pluggy

from olframe.errors import InputError
from olframe.protocol import hookspecs

Kind = Literal["learners", "environments", "meters", "losses", "domains", "features"]
KINDS: tuple[Kind, ...] = get_args(Kind)
SINGULAR = {kind: kind.removesuffix("s") for kind in KINDS} | {"losses": "loss"}


@attrs.define(eq=False)
class Plugin:
    """An entry point of the group `olframe`, with what it gave and what went wrong."""

    module: str
    distribution: str
    provides: list[str] = attrs.Factory(list)
    problems: list[str] = attrs.Factory(list)


class _Offer(NamedTuple):
    """What one plugin's hooks give. They are called apart from the others', in case they fail."""

    module: Any
    classes: dict[Kind, dict[str, Any]]
    wrappers: dict[Kind, list[Callable[..., Any]]]
    subscribes: bool


class _Manager(pluggy.PluginManager):
    def __init__(self) -> None:
        super().__init__("olframe")
        self.add_hookspecs(hookspecs)

    def parse_hookimpl_opts(self, plugin: Any, name: str) -> Any:
        """Take a hook by its name too: a forgotten `@hookimpl` would otherwise pass in silence."""
        if options := super().parse_hookimpl_opts(plugin, name):
            return options
        return {} if name.startswith("olframe_") and callable(getattr(plugin, name)) else None


class Registry:
    """Plugin classes by kind and name. A faulty plugin is noted, and stops nothing else."""

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.classes: dict[Kind, dict[str, Any]] = {kind: {} for kind in KINDS}
        # Built-ins come first, so that no other package can take their names.
        ordered = sorted(points, key=lambda it: (_distribution(it) != "olframe", it.value))
        self.plugins = [Plugin(point.value, _distribution(point)) for point in ordered]
        self._waiting = dict(zip(self.plugins, ordered, strict=True))
        self._offers: dict[Plugin, _Offer] = {}
        self._loading = threading.RLock()
        self._complete = False

    def load(self) -> None:
        """Take in every plugin that can be imported now.

        A module may ask for a name while it is imported. It is then given the other plugins' names,
        and its own are taken in by a later call, once it has defined them.
        """
        if self._complete:
            return
        with self._loading:
            for plugin, point in list(self._waiting.items()):
                if plugin in self._waiting and not _is_being_imported(point.module):
                    del self._waiting[plugin]
                    try:
                        self._offers[plugin] = _offer(point.load())
                    except (Exception, SystemExit) as error:
                        plugin.problems.append(f"failed to load: {_described(error)}")
            for plugin in self._offers:
                plugin.provides, plugin.problems = [], []
            self.classes = {kind: self._collect(kind) for kind in KINDS}
            settled = (plugin in self._offers or plugin.problems for plugin in self.plugins)
            self._complete = all(settled)

    def _collect(self, kind: Kind) -> dict[str, Any]:
        """The plugins' answers, less the names already taken, and then through their wrappers."""
        offers = {plugin: self._offers[plugin] for plugin in self.plugins if plugin in self._offers}
        hook, classes, implementations = f"olframe_{kind}", dict[str, Any](), []
        for plugin, offer in offers.items():
            for name in (name for name in offer.classes[kind] if name in classes):
                plugin.problems.append(f"the {SINGULAR[kind]} name {name} is already taken")
            if new := {
                name: cls for name, cls in offer.classes[kind].items() if name not in classes
            }:
                plugin.provides += new
                classes |= new
                implementations.append(_plugin_with(hook, lambda new=new: dict(new)))
        for plugin, offer in offers.items():
            for wrapper in offer.wrappers[kind]:
                wrapped = [*implementations, _plugin_with(hook, wrapper)]
                try:
                    answers = _merged(reversed(getattr(_manager(wrapped).hook, hook)()))
                except (Exception, SystemExit) as error:
                    plugin.problems.append(f"its wrapper of {hook} failed: {_described(error)}")
                    continue
                plugin.provides += [name for name in answers if name not in classes]
                classes, implementations = answers, wrapped
        return classes

    def find(self, kind: Kind, name: str) -> Any:
        if name in self.classes[kind]:
            return self.classes[kind][name]
        close = difflib.get_close_matches(name, self.classes[kind])
        hint = f"Did you mean {' or '.join(close)}?" if close else f"See `olframe list {kind}`."
        if broken := [plugin.module for plugin in self.plugins if plugin.problems]:
            hint += f" See also `olframe list plugins`, about {', '.join(broken)}."
        raise InputError(f"no {SINGULAR[kind]} is named {name!r}. {hint}")

    def hooks(self, subscribers: Iterable[Any]) -> Any:
        """The hooks of one run: those of the installed plugins, and of its own subscribers."""
        offers = (self._offers.get(plugin) for plugin in self.plugins)
        always = [offer.module for offer in offers if offer and offer.subscribes]
        try:
            return _manager([*always, *subscribers]).hook
        except pluggy.PluginValidationError as error:
            raise InputError(str(error)) from error


def _manager(plugins: Iterable[Any]) -> _Manager:
    manager = _Manager()
    for number, plugin in enumerate(plugins):
        manager.register(plugin, f"{getattr(plugin, '__name__', type(plugin).__name__)} {number}")
    manager.check_pending()
    return manager


def _offer(module: Any) -> _Offer:
    manager, classes, wrappers = _manager([module]), {}, {}
    for kind in KINDS:
        hooks = getattr(manager.hook, f"olframe_{kind}").get_hookimpls()
        wrappers[kind] = [hook.function for hook in hooks if hook.wrapper or hook.hookwrapper]
        classes[kind] = _merged(it.function() for it in hooks if it.function not in wrappers[kind])
    names = {caller.name for caller in manager.get_hookcallers(module) or ()}
    return _Offer(module, classes, wrappers, bool(names - {f"olframe_{kind}" for kind in KINDS}))


def _plugin_with(hook: str, function: Callable[..., Any]) -> ModuleType:
    setattr(plugin := ModuleType(hook), hook, function)
    return plugin


def _merged(answers: Iterable[Mapping[str, Any] | None]) -> dict[str, Any]:
    return {name: cls for answer in answers for name, cls in (answer or {}).items()}


def _is_being_imported(module: str) -> bool:
    """Whether the module, or a package around it, has yet to reach its last line."""
    names = itertools.accumulate(module.split("."), "{}.{}".format)
    specs = (getattr(sys.modules.get(name), "__spec__", None) for name in names)
    return any(getattr(spec, "_initializing", False) for spec in specs)


def _described(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _distribution(point: EntryPoint) -> str:
    return point.dist.name if point.dist else ""


def installed() -> Registry:
    (registry := _registry()).load()
    return registry


@functools.cache
def _registry() -> Registry:
    return Registry(entry_points(group="olframe"))
