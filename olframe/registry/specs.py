"""Specs, `name:key=value,key=value`, and the plugin objects that they stand for.

A value that is itself a spec with commas goes in parentheses, and so does a list of specs, parted
by semicolons: `mix:members=(ogd:step=1,schedule=sqrt;adagrad)`.
"""

import hashlib
import importlib
import importlib.util
import re
import sys
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from olframe.errors import InputError
from olframe.geometry.domains import Domain
from olframe.protocol.environment import Environment
from olframe.protocol.feature import Feature
from olframe.protocol.learner import Learner
from olframe.protocol.loss import Loss
from olframe.protocol.meter import Meter
from olframe.protocol.parameters import convert, parameters_of
from olframe.registry.plugins import SINGULAR, Kind, installed

BASES: dict[Kind, type] = {
    "learners": Learner,
    "environments": Environment,
    "meters": Meter,
    "losses": Loss,
    "domains": Domain,
    "features": Feature,
}
FILE_MODULE = "_olframe_file_"
"""How the names of modules that were loaded by their paths begin."""
_SPEC = re.compile(r"([^=]*?\.py:\w+|[^:]*)(?::(.*))?", re.DOTALL)


def parse(spec: str) -> tuple[str, list[tuple[str, str]]]:
    """A spec's name and its settings, in order. A key may repeat."""
    name, rest = _SPEC.fullmatch(spec.strip()).groups()  # type: ignore[union-attr]
    settings = []
    for setting in _split(rest, ",") if rest else ():
        key, equals, value = setting.partition("=")
        if not (key.strip() and equals):
            raise InputError(f"in {spec!r}, {setting!r} should read key=value")
        settings.append((key.strip().replace("-", "_"), value.strip()))
    return name.strip(), settings


def _split(text: str, separator: str) -> list[str]:
    """At the separators outside groups. A parenthesis opens a group only where a value begins."""
    parts, depth = [""], 0
    for character in text:
        if character == separator and not depth:
            parts.append("")
            continue
        if character == "(" and (depth or parts[-1].rstrip()[-1:] in ("", "=")):
            depth += 1
        elif character == ")" and depth:
            depth -= 1
        parts[-1] += character
    if depth:
        raise InputError(f"in {text!r}, a parenthesis is not closed")
    return parts


def _ungrouped(value: Any, annotation: Any) -> Any:
    """`(a;b)` as a list of specs, or `(a)` as one, if the parameter takes plugins."""
    options = typing.get_args(annotation) or (annotation,)
    takes_plugins = any(
        isinstance(it, type) and issubclass(it, tuple(BASES.values())) for it in options
    )
    if not (takes_plugins and isinstance(value, str)):
        return value
    if value.startswith("(") and value.endswith(")"):
        value = value[1:-1]
    if typing.get_origin(annotation) not in (tuple, list):
        return value
    return _split(value, ";") if value.strip() else []


def resolve(kind: Kind, spec: Any) -> Any:
    """The plugin object for a spec, a plugin class or a plugin object."""
    if isinstance(spec, str):
        name, settings = parse(spec)
        if len(dict(settings)) < len(settings):
            raise InputError(f"{spec!r} sets a parameter twice; only `compare` takes a grid")
        return build(find_class(kind, name), dict(settings))
    if isinstance(spec, type) and issubclass(spec, BASES[kind]):
        return build(spec, {})
    if isinstance(spec, BASES[kind]):
        return spec
    raise InputError(f"{spec!r} is neither a spec nor an olframe.{BASES[kind].__name__}")


def build(cls: type, settings: Mapping[str, Any]) -> Any:
    """A plugin object. Each setting is a value, or text to convert to its parameter's type."""
    parameters, name = parameters_of(cls), name_of(cls)
    if unknown := [key for key in settings if key not in parameters]:
        known = f"Its parameters: {', '.join(parameters)}" if parameters else "It has none"
        raise InputError(f"{name} has no parameter {unknown[0]!r}. {known}")
    for key, field in parameters.items():
        if field.default is attrs.NOTHING and key not in settings:
            raise InputError(f"{name} needs the parameter {key}")
    try:
        types = {key: parameters[key].type for key in settings}
        values = {key: _ungrouped(value, types[key]) for key, value in settings.items()}
        return cls(**{key: convert(key, it, types[key], _member) for key, it in values.items()})
    except (TypeError, ValueError) as error:
        # attrs' validators put the field and the options after the message.
        raise InputError(f"{name}: {error.args[0] if error.args else error}") from error


def _member(cls: type, value: Any) -> Any:
    kind = next((kind for kind, base in BASES.items() if issubclass(cls, base)), None)
    return NotImplemented if kind is None else resolve(kind, value)


def find_class(kind: Kind, name: str) -> Any:
    """The class for an installed name, `module.Class` or `path/to/file.py:Class`."""
    if "." not in name or name in installed().classes[kind]:
        return installed().find(kind, name)
    source, _, attribute = name.rpartition(":" if ".py:" in name else ".")
    if name.endswith(".py"):
        raise InputError(f"name the class too, as in {name}:MyClass")
    try:
        module = _load_file(Path(source)) if ".py:" in name else importlib.import_module(source)
    except Exception as error:
        raise InputError(f"cannot load {source}: {type(error).__name__}: {error}") from error
    cls = getattr(module, attribute, None)
    if not (isinstance(cls, type) and issubclass(cls, BASES[kind])):
        raise InputError(f"{source} has no {SINGULAR[kind]} class named {attribute}")
    return cls


def _load_file(path: Path) -> Any:
    path = path.expanduser().resolve()
    return load_source(path, path.read_bytes())


def load_source(path: Path, text: bytes) -> Any:
    """Run a file's text as a module, once for each version of it."""
    name = FILE_MODULE + hashlib.sha256(bytes(path) + text).hexdigest()[:16]
    if name not in sys.modules:
        module = importlib.util.module_from_spec(importlib.util.spec_from_file_location(name, path))  # type: ignore[arg-type]
        sys.modules[name], vars(module)["__source__"] = module, text
        try:
            exec(compile(text, path, "exec"), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def name_of(cls: type) -> str:
    """The name under which `find_class` finds a class."""
    for classes in installed().classes.values():
        for name, candidate in classes.items():
            if candidate is cls:
                return name
    if cls.__module__.startswith(FILE_MODULE) and cls.__module__ in sys.modules:
        return f"{sys.modules[cls.__module__].__file__}:{cls.__qualname__}"
    return f"{cls.__module__}.{cls.__qualname__}"


def describe(plugin: Any) -> str:
    """A spec as it stands, or one for a plugin: its name and the settings that are not defaults."""
    if isinstance(plugin, str):
        return plugin
    if isinstance(plugin, type):
        return name_of(plugin)
    settings = [
        f"{key}={show(value)}"
        for key, field in parameters_of(type(plugin)).items()
        if not _is_default(value := getattr(plugin, field.name), field)
    ]
    return name_of(type(plugin)) + (":" + ",".join(settings) if settings else "")


def default_of(field: Any) -> Any:
    factory = getattr(field.default, "factory", None)
    return factory() if factory and not field.default.takes_self else field.default


def _is_default(value: Any, field: Any) -> bool:
    return not isinstance(value, np.ndarray) and value == default_of(field)


def show(value: Any) -> str:
    """A parameter's value as a spec writes it."""
    if isinstance(value, tuple(BASES.values())):
        spec = describe(value)
        return f"({spec})" if "," in spec else spec
    if isinstance(value, tuple) and all(isinstance(it, tuple(BASES.values())) for it in value):
        return f"({';'.join(map(describe, value))})"
    if isinstance(value, np.ndarray | list | tuple):
        return f"<{len(value)} items>"
    return str(value).lower() if isinstance(value, bool | None) else str(value).removesuffix(".0")
